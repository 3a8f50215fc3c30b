-- Files that list one entry a line.
local files = require("preinline.base.files")

local lines = {}

---Reads the entries, trimmed, passing over blank lines and those that start with `#`.
---@param path string `-` is standard input.
---@return { text: string, number: integer }[]? entries
---@return string? message
function lines.read(path)
  local content, message = files.read_text(path, "a list")
  if not content then
    return nil, message
  end
  local entries, number = {}, 0
  for line in (content .. "\n"):gmatch("([^\n]*)\n") do
    number = number + 1
    local start = line:find("%S")
    if start and line:sub(start, start) ~= "#" then
      entries[#entries + 1] = { text = line:match("^.*%S", start), number = number }
    end
  end
  return entries
end

return lines
