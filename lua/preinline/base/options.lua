-- The one check of a table of options.
local text = require("preinline.base.text")

local options = {}

---Raises on an unknown option, or on a value of the wrong type.
---@generic T: table
---@param given? T
---@param types table<string, string> By name, as in "string" or "table|function". "integer" and "any" count too.
---@param what? string What messages call one. Default: "option".
---@return T given An empty table if none was given.
function options.check(given, types, what)
  what = what or "option"
  if given ~= nil and type(given) ~= "table" then
    error(("%ss must be a table, not a %s"):format(what, type(given)), 3)
  end
  for key, value in pairs(given or {}) do
    local wanted = types[key] and "|" .. types[key] .. "|"
    if not wanted then
      error(text.unknown(what, key, text.sorted_keys(types)), 3)
    elseif
      not (
        wanted == "|any|"
        or wanted:find("|" .. type(value) .. "|")
        or wanted:find("|" .. tostring(math.type(value)) .. "|")
      )
    then
      error(("%s '%s' must be a %s, not a %s"):format(what, key, types[key]:gsub("|", " or "), type(value)), 3)
    end
  end
  return given or {}
end

return options
