-- Text for /bin/sh.
local shell = {}

---Quotes `text` as one word. A word that needs no quotes gets none.
---@param text string
---@return string
function shell.quote(text)
  if text:find("^[A-Za-z0-9_./-]+$") then
    return text
  end
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

return shell
