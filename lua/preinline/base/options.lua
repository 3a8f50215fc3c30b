-- Checks the table of options that a script passes to a library function, such as `preinline.run`. Lua would silently
-- ignore a misspelt key, so each public function lists its options with their types and calls `options.check` first.
-- The messages have the same wording as those of the C module's own check.
local core = require("preinline.core")
local tables = require("preinline.base.tables")

local options = {}

---The type of each option by its name: a Lua type, "integer" or "any", or several of these, as in "table|function".
---@alias preinline.OptionTypes table<string, string>

local function has_type(value, wanted)
  for name in wanted:gmatch("%a+") do
    local is_integer = name == "integer" and math.type(value) and math.tointeger(value)
    local is_callable = name == "function" and type(value) == "table" and (getmetatable(value) or {}).__call
    if name == "any" or name == type(value) or is_integer or is_callable then
      return true
    end
  end
  return false
end

---Raises an error on an unknown option, or on a value of the wrong type. The error's position is in the script that
---called the library. Any option may be `false`, so that a script can write `flag and value`.
---@generic T: table
---@param given? T
---@param types preinline.OptionTypes
---@param what? string The word for a key in messages. The default is "option".
---@return T given The options, or an empty table if none were given.
function options.check(given, types, what)
  what = what or "option"
  if given and type(given) ~= "table" then
    error(("%ss must be a table, not a %s"):format(what, type(given)), 3)
  end
  for key, value in pairs(given or {}) do
    if not types[key] then
      error(core.unknown(what, key, tables.sorted_keys(types)), 3)
    elseif value and not has_type(value, types[key]) then
      local wanted = types[key]:gsub("|", " or "):gsub("integer", "whole number")
      error(("%s '%s' must be a %s, not a %s"):format(what, key, wanted, type(value)), 3)
    end
  end
  return given or {}
end

return options
