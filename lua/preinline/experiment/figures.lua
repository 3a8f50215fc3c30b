-- The `name=number` figures of a measurement, and what several measurements of one build add up to.
local tables = require("preinline.base.tables")

local figures = {}

---@alias preinline.FigureValues table<string, number>

---@class preinline.Measurement
---@field measured? preinline.FigureValues The medians, if there are repeats.
---@field spread? table<string, { low: number, high: number }> The least and the most, if there are repeats.

---@param name string
---@return boolean
function figures.is_name(name)
  return name:find("^[A-Za-z_][A-Za-z0-9_.:/-]*$") ~= nil
end

---A plain, finite number.
---@param text string
---@return number?
function figures.decimal(text)
  local number = text:find("^[-+]?[%d.]+[eE]?[-+]?%d*$") and tonumber(text)
  return number and math.abs(number) < math.huge and number or nil
end

---@param words string[]
---@return preinline.FigureValues? values Nil if there is none.
---@return string[] ignored The words that only nearly were figures, such as `time=3s`.
function figures.read(words)
  local values, ignored = {}, {}
  for _, word in ipairs(words) do
    -- A comma may part two pairs, but `size=1,234` must not be read as 1.
    for pair in word:gsub("^\u{FEFF}", ""):gsub("[,;]$", ""):gsub("[,;]([A-Za-z_])", " %1"):gmatch("[^ ]+") do
      local name, value = pair:match("^(.-)=(.*)$")
      name = name and figures.is_name(name) and name
      if name and figures.decimal(value) then
        values[name] = figures.decimal(value)
      elseif name and value:find("^[-+.]?%d") then
        ignored[#ignored + 1] = pair
      end
    end
  end
  return next(values) and values or nil, ignored
end

---A figure counts only if every repeat has it.
---@param repeats preinline.FigureValues[] At least one.
---@return preinline.Measurement
function figures.summarize(repeats)
  local measured, spread = {}, {}
  for name in pairs(repeats[1]) do
    local sorted = {}
    for _, values in ipairs(repeats) do
      sorted[#sorted + 1] = values[name]
    end
    if #sorted == #repeats then
      table.sort(sorted)
      local below, above = sorted[(#sorted + 1) // 2], sorted[#sorted // 2 + 1]
      measured[name] = below == above and below or below / 2 + above / 2
      spread[name] = { low = sorted[1], high = sorted[#sorted] }
    end
  end
  return { measured = measured, spread = #repeats > 1 and spread or nil }
end

---@param measurement preinline.Measurement
---@param name string
---@return number? low
---@return number? high
function figures.bounds(measurement, name)
  local spread, value = (measurement.spread or {})[name], (measurement.measured or {})[name]
  return spread and spread.low or value, spread and spread.high or value
end

---Whether two builds cannot be told apart on a figure that both have.
---@param a preinline.Measurement
---@param b preinline.Measurement
---@param name string
---@return boolean
function figures.overlap(a, b, name)
  local low, high = figures.bounds(a, name)
  local other_low, other_high = figures.bounds(b, name)
  return low ~= nil and other_low ~= nil and low <= other_high and other_low <= high
end

---@param runs preinline.Measurement[]
---@return string[]
function figures.names(runs)
  local seen = {}
  for _, run in ipairs(runs) do
    for name in pairs(run.measured or {}) do
      seen[name] = true
    end
  end
  return tables.sorted_keys(seen)
end

---As a command would print them.
---@param values preinline.FigureValues
---@return string
function figures.describe(values)
  local words = {}
  for name, value in pairs(values) do
    words[#words + 1] = name .. "=" .. value
  end
  table.sort(words)
  return table.concat(words, " ")
end

return figures
