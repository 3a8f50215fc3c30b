-- Validates the `ranges` of an inlining policy, which give the values that `preinline tune` may try for each parameter.
-- A range is a numeric interval, on a linear or a logarithmic scale, or a list of values.
--
-- engine/policy.lua checks the ranges of every policy that it loads, and the tuner checks those that a user gives it.
-- So the search itself can assume that each range is well formed and has its parameter's type.
local core = require("preinline.core")
local tables = require("preinline.base.tables")

local ranges = {}

---The values that `tune` tries for one parameter: `{ LOW, HIGH }` with an optional scale, or `{ values = { ... } }`.
---@class preinline.Range
---@field [integer] number The least and the greatest value. Only whole numbers are tried if these and the default are
---whole.
---@field scale? "linear"|"log" With "log", each doubling gets an equal share of the search. The default is "linear".
---@field values? preinline.Param[] A list of the values to try, in place of bounds.

local FORMS <const> = "must be { LOW, HIGH } or { values = { ... } }"
local SCALES <const> = { linear = true, log = true }

---Returns what is wrong with a list of values, as the end of a sentence about the range, or nothing.
local function list_problem(range, default)
  local values, seen = range.values, {}
  if #tables.keys_by_text(range) > 1 then
    return "has values, so it takes no bounds and no scale"
  elseif type(values) ~= "table" or #values < 2 or #tables.keys_by_text(values) ~= #values then
    return "needs a list of at least two values"
  end
  for _, value in ipairs(values) do
    if type(value) ~= type(default) or value ~= value then
      return ("has the value '%s', which is not a %s"):format(value, type(default))
    elseif seen[value] then
      return ("has the value '%s' twice"):format(value)
    end
    seen[value] = true
  end
end

---Like `list_problem`, for an interval. The width is computed in floats, since integers would wrap. A width that
---differs from itself is NaN.
local function interval_problem(range, default)
  local low, high, max_keys = range[1], range[2], range.scale == nil and 2 or 3
  if type(default) ~= "number" then
    return ("needs values, since the parameter is a %s"):format(type(default))
  elseif type(low) ~= "number" or type(high) ~= "number" or #tables.keys_by_text(range) > max_keys then
    return FORMS
  elseif high + 0.0 - low == math.huge or high + 0.0 - low ~= high + 0.0 - low then
    return "needs finite bounds"
  elseif high + 0.0 - low <= 0 then
    return "needs its low bound first, and below the high one"
  elseif range.scale ~= nil and not SCALES[range.scale] then
    return "has an " .. core.unknown("scale", range.scale, tables.sorted_keys(SCALES))
  elseif range.scale == "log" and low <= 0 then
    return "needs bounds above 0 for a log scale"
  end
end

local function problem_of(range, default)
  if type(range) ~= "table" then
    return FORMS
  end
  for _, key in ipairs(tables.keys_by_text(range)) do
    if type(key) == "string" and key ~= "scale" and key ~= "values" then
      return "has an " .. core.unknown("key", key, { "scale", "values" })
    end
  end
  return (range.values ~= nil and list_problem or interval_problem)(range, default)
end

---Returns the first problem in a table of ranges, or nothing if all are valid for the given parameters.
---@param given any
---@param params table<string, preinline.Param>
---@return string? problem
---@return string? key The key at fault, so that the caller can find its line.
function ranges.check(given, params)
  local has_string_keys = type(given) == "table"
  for name in pairs(has_string_keys and given or {}) do
    has_string_keys = has_string_keys and type(name) == "string"
  end
  if not has_string_keys then
    return "ranges must be a table from parameters' names to their ranges", "ranges"
  end
  for _, name in ipairs(tables.sorted_keys(given)) do
    if params[name] == nil then
      return "a range for an " .. core.unknown("parameter", name, tables.sorted_keys(params)), name
    end
    local problem = problem_of(given[name], params[name])
    if problem then
      return ("the range of %s %s"):format(name, problem), name
    end
  end
end

return ranges
