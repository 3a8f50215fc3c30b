-- Predicts one figure from a few measurements, and says how sure it is: a Gaussian process. It expects a slope and a
-- bend along each parameter, a little interplay between them, and jitter. How much there is of each, and how much each
-- parameter matters, is fitted to the measurements, with a pull towards the usual that keeps a few from misleading it.
local model = {}

-- The part of a range over which a figure's bend is much the same.
local BEND_LENGTH <const> = 0.45

-- The usual variances, beside that of a slope, and how far their logarithms stray.
local USUAL <const> = { bend = 0.3, interplay = 0.2, jitter = 0.003 }
local STRAY <const> = { bend = 1.0, interplay = 1.5, jitter = 2.0, weight = 1.5 }
local TERMS <const> = { "bend", "interplay", "jitter" }
local LEVEL_VARIANCE <const> = 4.0
local FITTING_STEPS <const> = { 2.0, 1.0, 1.0, 0.5 }

---@class preinline.Model
---@field private dimensions preinline.Dimension[]
---@field private places number[][]
---@field private shape table The weight of each dimension, and the variance of each term.
---@field private factor number[][] The Cholesky factor of the places' covariances.
---@field private whitened number[] The values less `level`, solved against `factor`.
---@field private level number
---@field private scale number The standard deviation that a variance of 1 stands for.
local Model = {}
Model.__index = Model

local exp, log, sqrt = math.exp, math.log, math.sqrt

local function covariance(dimensions, shape, a, b)
  local sum, distance, bend = LEVEL_VARIANCE, 0.0, shape.bend
  for index = 1, #a do
    local x, y, weight = a[index], b[index], shape[index]
    local gap, slope = (x - y) ^ 2, (x - 0.5) * (y - 0.5)
    if dimensions[index].choices then
      gap, slope = x == y and 0 or 0.5, x == y and 0.1 or 0
    end
    sum = sum + weight * (slope + bend * exp(gap * (-0.5 / BEND_LENGTH ^ 2)))
    distance = distance + weight * gap
  end
  return sum + shape.interplay * exp(-distance)
end

-- Returns the row that a place would add to the factor, the value expected there, and the variance that is left.
local function condition(self, place)
  local dimensions, shape, places, factor, whitened =
    self.dimensions, self.shape, self.places, self.factor, self.whitened
  local row, mean, variance = {}, 0.0, covariance(dimensions, shape, place, place)
  for i = 1, #places do
    local sum, known = covariance(dimensions, shape, place, places[i]), factor[i]
    for j = 1, i - 1 do
      sum = sum - row[j] * known[j]
    end
    sum = sum / known[i]
    row[i], mean, variance = sum, mean + sum * whitened[i], variance - sum * sum
  end
  return row, mean, math.max(variance, 0.0)
end

---Takes in a measurement. With no value it takes its own prediction, and so only grows surer there.
---@param place number[]
---@param value? number
function Model:add(place, value)
  local row, mean, variance = condition(self, place)
  local count = #row + 1
  row[count] = sqrt(variance + self.shape.jitter + 1e-9)
  self.places[count], self.factor[count] = place, row
  self.whitened[count] = value and (value - self.level - mean) / row[count] or 0.0
end

---@param place number[]
---@return number mean
---@return number deviation Of the trend.
---@return number jitter The deviation of a measurement from the trend.
function Model:predict(place)
  local _, mean, variance = condition(self, place)
  return self.level + mean, self.scale * sqrt(variance + 1e-12), self.scale * sqrt(self.shape.jitter)
end

-- Returns the model with these logarithms of its shape over the usual one, and how unlikely it makes the values.
local function build(dimensions, places, values, strays)
  local shape, misfit, level = {}, 0.0, 0.0
  for index, stray in ipairs(strays) do
    local term = TERMS[index - #dimensions]
    shape[term or index] = (USUAL[term] or 1) * exp(stray)
    misfit = misfit + 0.5 * (stray / STRAY[term or "weight"]) ^ 2
  end
  for _, value in ipairs(values) do
    level = level + value / #values
  end
  local self = { dimensions = dimensions, shape = shape, level = level, places = {}, factor = {}, whitened = {} }
  local squares = 1e-12
  for index, place in ipairs(places) do
    Model.add(self, place, values[index])
    squares, misfit = squares + self.whitened[index] ^ 2, misfit + log(self.factor[index][index])
  end
  self.scale = sqrt(squares / math.max(#values - 1, 1))
  return setmetatable(self, Model), misfit + (#values - 1) * log(self.scale)
end

---@param dimensions preinline.Dimension[]
---@param places number[][]
---@param values number[] One for each place.
---@return preinline.Model
function model.fit(dimensions, places, values)
  local strays = {}
  for index = 1, #dimensions + #TERMS do
    strays[index] = 0.0
  end
  local best, least = build(dimensions, places, values, strays)
  for _, step in ipairs(FITTING_STEPS) do
    for index, start in ipairs(strays) do
      for sign = -1, 1, 2 do
        strays[index] = start + sign * step
        local fitted, misfit = build(dimensions, places, values, strays)
        if misfit < least then
          best, least = fitted, misfit
          break
        end
        strays[index] = start
      end
    end
  end
  return best
end

return model
