-- Parses and summarizes the figures of an experiment. A figure is a `name=number` pair that the user's measuring
-- command prints, such as `text=48210` or `seconds=1.52`.
--
-- When a build (the program, compiled with one output profile) is measured several times, each figure is reported as
-- its median, and its spread is the range from the lowest repeat to the highest. Two builds differ on a figure only if
-- their spreads do not overlap. The tables, the Pareto front and the tuner all use this one test of noise.
local tables = require("preinline.base.tables")

local figures = {}

---The figures of one measurement, by name.
---@alias preinline.FigureValues table<string, number>

---The summary of all repeats of one build.
---@class preinline.Measurement
---@field measured? preinline.FigureValues The median of each figure. Nil if the measurement failed.
---@field spread? table<string, { low: number, high: number }> The range of each figure. Nil if the build was measured
---only once.

---Whether a text can be a figure's name.
---@param name string
---@return boolean
function figures.is_name(name)
  return name:find("^[A-Za-z_][A-Za-z0-9_.:/-]*$") ~= nil
end

---Parses a finite decimal number. Unlike `tonumber`, it refuses hexadecimal and surrounding spaces.
---@param text string
---@return number?
function figures.decimal(text)
  local number = text:find("^[-+]?[%d.]+[eE]?[-+]?%d*$") and tonumber(text)
  return number and math.abs(number) < math.huge and number or nil
end

---Picks the figures out of the words that a command printed. If a name occurs twice, its last value wins.
---@param words string[]
---@return preinline.FigureValues? values Nil if the words hold no figure.
---@return string[] ignored The pairs whose value starts like a number but is not one, such as `time=3s`.
function figures.read(words)
  local values, ignored = {}, {}
  for _, word in ipairs(words) do
    -- A byte order mark and a final comma or semicolon are dropped. A comma or semicolon also separates two pairs, but
    -- only before a name, since `size=1,234` must not be read as 1.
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

---Returns the median and the spread of each figure that every repeat has.
---@param repeats preinline.FigureValues[] At least one.
---@return preinline.Measurement
function figures.summarize(repeats)
  local measured, spread = {}, {}
  for name in pairs(repeats[1]) do
    local all = {}
    for _, values in ipairs(repeats) do
      all[#all + 1] = values[name]
    end
    if #all == #repeats then
      local median, sorted = tables.median(all)
      measured[name] = median
      spread[name] = { low = sorted[1], high = sorted[#sorted] }
    end
  end
  return { measured = measured, spread = #repeats > 1 and spread or nil }
end

---Returns the ends of a figure's spread. If the build was measured only once, both are the figure's value.
---@param measurement preinline.Measurement
---@param name string
---@return number? low
---@return number? high
function figures.bounds(measurement, name)
  local spread, value = (measurement.spread or {})[name], (measurement.measured or {})[name]
  return spread and spread.low or value, spread and spread.high or value
end

---Whether both builds have the figure and their spreads overlap, so that any difference may be noise.
---@param a preinline.Measurement
---@param b preinline.Measurement
---@param name string
---@return boolean
function figures.overlap(a, b, name)
  local low, high = figures.bounds(a, name)
  local other_low, other_high = figures.bounds(b, name)
  return low ~= nil and other_low ~= nil and low <= other_high and other_low <= high
end

---Returns the sorted names of the figures that any of the runs has.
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

---Formats figures as `name=number` words, in sorted order.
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
