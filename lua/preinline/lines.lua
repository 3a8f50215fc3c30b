-- Files that list one entry a line.
local files = require("preinline.files")

local lines = {}

---Reads the entries, trimmed, passing over blank lines and those that start with `#`.
---@param path string `-` is standard input.
---@return { text: string, number: integer }[]? entries
---@return string? message
function lines.read(path)
  local content, message = files.read(path)
  if not content then
    return nil, message
  elseif content:find("\0", 1, true) then
    return nil, path .. ": holds NUL bytes, so it is UTF-16 or binary; a list must be UTF-8 text"
  end
  local entries, number = {}, 0
  for line in (content:gsub("^\u{FEFF}", ""):gsub("\r\n?", "\n") .. "\n"):gmatch("([^\n]*)\n") do
    number = number + 1
    local start = line:find("%S")
    if start and line:sub(start, start) ~= "#" then
      entries[#entries + 1] = { text = line:match("^.*%S", start), number = number }
    end
  end
  return entries
end

return lines
