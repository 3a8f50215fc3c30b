-- Parameters as coordinates. A search sees each range as a line from 0 to 1, and never a parameter's own values.
local space = {}

---@class preinline.Dimension
---@field name string
---@field choices? integer The number of values, if they have no order: two places are then only equal or not.
---@field value fun(place: number): preinline.Param The value nearest to a place from 0 to 1.
---@field position fun(value: preinline.Param): number Outside 0 to 1 for a value that is outside the range.

-- However far outside its range a default lies, the model is not to draw a line through it.
local MAX_OVERHANG <const> = 0.25

local function clamp(number, low, high)
  return math.max(low, math.min(high, number))
end

-- To a multiple of the largest power of ten within `precision`, so that the winner is short enough to read.
local function round(number, precision)
  local exponent = math.floor(math.log(precision, 10))
  local multiple = number / 10.0 ^ exponent
  return multiple - multiple == 0 and tonumber(("%.0fe%d"):format(multiple, exponent)) + 0.0 or number
end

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

---@param name string
---@param range preinline.Range
---@param default preinline.Param
---@return preinline.Dimension
function space.dimension(name, range, default)
  local dimension = range.values and list_dimension(range, default) or interval_dimension(range, default)
  dimension.name = name
  return dimension
end

---A generator of numbers from 0 to 1 that gives the same ones every time, and shares no state with a policy's.
---@return fun(): number
function space.generator()
  local state = 0
  return function()
    -- SplitMix64
    state = state + 0x9e3779b97f4a7c15
    local bits = (state ~ (state >> 30)) * 0xbf58476d1ce4e5b9
    bits = (bits ~ (bits >> 27)) * 0x94d049bb133111eb
    return ((bits ~ (bits >> 31)) >> 11) / 2 ^ 53
  end
end

return space
