-- The search space of `tune`: maps each parameter of an inlining policy to a coordinate from 0 to 1, and back. A
-- parameter's range is an interval, on a linear or logarithmic scale, or a list of values. The search (tune/search.lua)
-- and its Gaussian process work only on the coordinates, so one step size and one kernel suit parameters of any unit or
-- type. The search's random number generator is here too.
local space = {}

---The mapping for one parameter.
---@class preinline.Dimension
---@field name string
---@field choices? integer For a categorical parameter, whose values have no order, the number of values.
---@field value fun(position: number): preinline.Param Returns the allowed value for a coordinate, which is first
---clamped to 0 to 1.
---@field position fun(value: preinline.Param): number Returns a value's coordinate, which is outside 0 to 1 if the
---value is outside the range.

-- A default may lie outside its range. Its coordinate is at most this far outside 0 to 1, so that one distant point
-- does not dominate the model's linear term.
local MAX_OVERHANG <const> = 0.25

local function clamp(number, low, high)
  return math.max(low, math.min(high, number))
end

---Rounds to a multiple of the largest power of ten that is at most `precision`, so that the winner's values are short
---enough to read. If the division overflows, `multiple - multiple` is NaN, and the number is returned as it is.
local function round(number, precision)
  local exponent = math.floor(math.log(precision, 10))
  local multiple = number / 10.0 ^ exponent
  return multiple - multiple == 0 and tonumber(("%.0fe%d"):format(multiple, exponent)) + 0.0 or number
end

---Maps an interval. The values are integers if the default and both bounds are. A value is rounded in decimal, in steps
---of at most 1/200 of the range on its scale.
local function interval_dimension(range, default)
  local low, high, is_log = range[1], range[2], range.scale == "log"
  local is_whole = math.type(default) == "integer" and math.type(low) == "integer" and math.type(high) == "integer"
  local function scaled(number)
    return is_log and math.log(math.max(number, 0)) or number + 0.0
  end
  local origin, length = scaled(low), scaled(high) - scaled(low)
  local dimension = {}
  function dimension.position(value)
    return clamp((scaled(value) - origin) / length, -MAX_OVERHANG, 1 + MAX_OVERHANG)
  end
  function dimension.value(position)
    local number = position <= 0 and low or high
    if position > 0 and position < 1 then
      number = is_log and math.exp(origin + position * length) or origin + position * length
      number = round(number, (is_log and number * length or length) / 200)
    end
    return is_whole and clamp(math.floor(number + 0.5), low, high) or clamp(number, low, high) + 0.0
  end
  return dimension
end

---Maps a list of values to evenly spaced coordinates. Numbers are sorted, and other values are categorical. A default
---that is not listed lies halfway between its neighbours or, if it has only one or is categorical, outside 0 to 1. In
---the other direction, each value gets an equal slice of 0 to 1.
local function list_dimension(range, default)
  local values, is_ordered = table.move(range.values, 1, #range.values, 1, {}), type(default) == "number"
  if is_ordered then
    table.sort(values)
  end
  local dimension = { choices = not is_ordered and #values or nil }
  function dimension.position(value)
    for index, known in ipairs(values) do
      if known == value or (is_ordered and known > value) then
        return math.max((index - (known == value and 1 or 1.5)) / math.max(#values - 1, 1), -MAX_OVERHANG)
      end
    end
    return 1 + MAX_OVERHANG
  end
  function dimension.value(position)
    return values[clamp(math.floor(position * #values) + 1, 1, #values)]
  end
  return dimension
end

---Returns the mapping for a parameter with this range and default.
---@param name string
---@param range preinline.Range
---@param default preinline.Param
---@return preinline.Dimension
function space.dimension(name, range, default)
  local dimension = range.values and list_dimension(range, default) or interval_dimension(range, default)
  dimension.name = name
  return dimension
end

---Returns a SplitMix64 generator of uniform numbers from 0 to 1. The seed is fixed, so that a search is repeatable. A
---policy may call `math.random`, so the search cannot use that.
---@return fun(): number
function space.generator()
  local state = 0
  return function()
    state = state + 0x9e3779b97f4a7c15
    local bits = (state ~ (state >> 30)) * 0xbf58476d1ce4e5b9
    bits = (bits ~ (bits >> 27)) * 0x94d049bb133111eb
    -- The top 53 bits fill a double's mantissa.
    return ((bits ~ (bits >> 31)) >> 11) / 2 ^ 53
  end
end

return space
