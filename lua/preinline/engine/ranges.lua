-- Checks the ranges that a policy declares for its parameters, which `tune` searches.
local core = require("preinline.core")
local text = require("preinline.base.text")

local ranges = {}

---`{ LOW, HIGH }`, perhaps with a scale, or a list of values.
---@class preinline.Range
---@field [integer] number
---@field scale? "linear"|"log"
---@field values? preinline.Param[]

local FORMS <const> = "must be { LOW, HIGH } or { values = { ... } }"
local SCALES <const> = { linear = true, log = true }

local function count_keys(map)
  local count = 0
  for _ in pairs(map) do
    count = count + 1
  end
  return count
end

local function list_problem(range, default)
  local values, seen = range.values, {}
  if count_keys(range) > 1 then
    return "has values, so it takes no bounds and no scale"
  elseif type(values) ~= "table" or #values < 2 or count_keys(values) ~= #values then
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

local function interval_problem(range, default)
  local low, high = range[1], range[2]
  if type(default) ~= "number" then
    return ("needs values, since the parameter is a %s"):format(type(default))
  elseif type(low) ~= "number" or type(high) ~= "number" or count_keys(range) > (range.scale == nil and 2 or 3) then
    return FORMS
  elseif high + 0.0 - low == math.huge or high + 0.0 - low ~= high + 0.0 - low then
    return "needs finite bounds"
  elseif high + 0.0 - low <= 0 then
    return "needs its low bound first, and below the high one"
  elseif range.scale ~= nil and not SCALES[range.scale] then
    return "has an " .. core.unknown("scale", range.scale, text.sorted_keys(SCALES))
  elseif range.scale == "log" and low <= 0 then
    return "needs bounds above 0 for a log scale"
  end
end

local function problem_of(range, default)
  if type(range) ~= "table" then
    return FORMS
  end
  local unknown = {}
  for key in pairs(range) do
    unknown[#unknown + 1] = type(key) == "string" and key ~= "scale" and key ~= "values" and key or nil
  end
  table.sort(unknown)
  if unknown[1] then
    return "has an " .. core.unknown("key", unknown[1], { "scale", "values" })
  end
  return (range.values ~= nil and list_problem or interval_problem)(range, default)
end

---@param given any
---@param params table<string, preinline.Param>
---@return string? problem
---@return string? key The one at fault.
function ranges.check(given, params)
  local is_named = type(given) == "table"
  for name in pairs(is_named and given or {}) do
    is_named = is_named and type(name) == "string"
  end
  if not is_named then
    return "ranges must be a table from parameters' names to their ranges", "ranges"
  end
  for _, name in ipairs(text.sorted_keys(given)) do
    if params[name] == nil then
      return "a range for an " .. core.unknown("parameter", name, text.sorted_keys(params)), name
    end
    local problem = problem_of(given[name], params[name])
    if problem then
      return ("the range of %s %s"):format(name, problem), name
    end
  end
end

return ranges
