-- What messages call a file, and reading a small one whole.
local core = require("preinline.core")
local text = require("preinline.base.text")

local files = {}

---@param path string
---@return string
function files.label(path)
  return path == "-" and "standard input" or path
end

---The label without its folders.
---@param path string
---@return string
function files.name(path)
  return files.label(path):match("^.*/(.*)") or files.label(path)
end

---Labels the progress meter, until `core.progress()` clears it.
---@param verb string As in "reading".
---@param path string
function files.show_progress(verb, path)
  core.progress(path == "-" and verb or verb .. " " .. text.one_line(text.printable(files.name(path))))
end

---Whether one of `paths` names the same file.
---@param path string
---@param paths string[]
---@return boolean
function files.is_among(path, paths)
  for _, other in ipairs(paths) do
    if core.same_file(path, other) then
      return true
    end
  end
  return false
end

local function read_all(file, path)
  local bytes, problem = file:read("a")
  return bytes, problem and ("%s: %s"):format(files.label(path), problem)
end

---@param path string `-` is standard input.
---@return string? bytes
---@return string? message
function files.read(path)
  if path == "-" then
    return read_all(io.stdin, path)
  end
  local file <close>, message = io.open(path, "rb")
  if not file then
    return nil, message
  end
  return read_all(file, path)
end

---The same for text, without its byte order mark, and with each line break as "\n".
---@param path string
---@param what string As in "a list".
---@return string? text
---@return string? message
function files.read_text(path, what)
  local content, message = files.read(path)
  if not content then
    return nil, message
  elseif content:find("\0", 1, true) then
    return nil, ("%s: holds NUL bytes, so it is UTF-16 or binary; %s must be UTF-8 text"):format(path, what)
  end
  return (content:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n"))
end

return files
