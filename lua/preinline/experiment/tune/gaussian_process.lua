-- Predicts one figure from a few measurements, and says how sure it is: a Gaussian process. It expects a slope and a
-- bend along each parameter, a little interplay between them, and jitter. How much there is of each, and how much each
-- parameter matters, is fitted to the measurements, with a pull towards the usual that keeps a few from misleading it.
local gaussian_process = {}

-- The part of a range over which a figure's bend is much the same.
local RBF_LENGTH_SCALE <const> = 0.45

-- The usual variances, beside that of a slope, and how far their logarithms stray.
local PRIOR_MEDIAN <const> = { rbf = 0.3, interaction = 0.2, noise = 0.003 }
local PRIOR_LOG_DEVIATION <const> = { rbf = 1.0, interaction = 1.5, noise = 2.0, weight = 1.5 }
local TERMS <const> = { "rbf", "interaction", "noise" }
local CONSTANT_VARIANCE <const> = 4.0
local FITTING_STEPS <const> = { 2.0, 1.0, 1.0, 0.5 }

---@class preinline.GaussianProcess
---@field private dimensions preinline.Dimension[]
---@field private positions number[][]
---@field private hyperparameters table The weight of each dimension, and the variance of each term.
---@field private cholesky number[][] The Cholesky factor of the places' covariances.
---@field private whitened number[] The values less `level`, solved against `factor`.
---@field private prior_mean number
---@field private scale number The standard deviation that a variance of 1 stands for.
local GaussianProcess = {}
GaussianProcess.__index = GaussianProcess

local exp, log, sqrt = math.exp, math.log, math.sqrt

local function covariance(dimensions, hyperparameters, a, b)
  local sum, distance, rbf = CONSTANT_VARIANCE, 0.0, hyperparameters.rbf
  for index = 1, #a do
    local x, y, weight = a[index], b[index], hyperparameters[index]
    local squared, linear = (x - y) ^ 2, (x - 0.5) * (y - 0.5)
    if dimensions[index].choices then
      squared, linear = x == y and 0 or 0.5, x == y and 0.1 or 0
    end
    sum = sum + weight * (linear + rbf * exp(squared * (-0.5 / RBF_LENGTH_SCALE ^ 2)))
    distance = distance + weight * squared
  end
  return sum + hyperparameters.interaction * exp(-distance)
end

-- Returns the row that a place would add to the factor, the value expected there, and the variance that is left.
local function condition(self, position)
  local dimensions, hyperparameters, positions, cholesky, whitened =
    self.dimensions, self.hyperparameters, self.positions, self.cholesky, self.whitened
  local row, mean, variance = {}, 0.0, covariance(dimensions, hyperparameters, position, position)
  for i = 1, #positions do
    local sum, known = covariance(dimensions, hyperparameters, position, positions[i]), cholesky[i]
    for j = 1, i - 1 do
      sum = sum - row[j] * known[j]
    end
    sum = sum / known[i]
    row[i], mean, variance = sum, mean + sum * whitened[i], variance - sum * sum
  end
  return row, mean, math.max(variance, 0.0)
end

---Takes in a measurement. With no value it takes its own prediction, and so only grows surer there.
---@param position number[]
---@param value? number
function GaussianProcess:add(position, value)
  local row, mean, variance = condition(self, position)
  local count = #row + 1
  row[count] = sqrt(variance + self.hyperparameters.noise + 1e-9)
  self.positions[count], self.cholesky[count] = position, row
  self.whitened[count] = value and (value - self.prior_mean - mean) / row[count] or 0.0
end

---@param position number[]
---@return number mean
---@return number deviation Of the trend.
---@return number jitter The deviation of a measurement from the trend.
function GaussianProcess:predict(position)
  local _, mean, variance = condition(self, position)
  return self.prior_mean + mean, self.scale * sqrt(variance + 1e-12), self.scale * sqrt(self.hyperparameters.noise)
end

-- Returns the model with these logarithms of its shape over the usual one, and how unlikely it makes the values.
local function build(dimensions, positions, values, log_ratios)
  local hyperparameters, neg_log_posterior, prior_mean = {}, 0.0, 0.0
  for index, log_ratio in ipairs(log_ratios) do
    local term = TERMS[index - #dimensions]
    hyperparameters[term or index] = (PRIOR_MEDIAN[term] or 1) * exp(log_ratio)
    neg_log_posterior = neg_log_posterior + 0.5 * (log_ratio / PRIOR_LOG_DEVIATION[term or "weight"]) ^ 2
  end
  for _, value in ipairs(values) do
    prior_mean = prior_mean + value / #values
  end
  local self = {
    dimensions = dimensions,
    hyperparameters = hyperparameters,
    prior_mean = prior_mean,
    positions = {},
    cholesky = {},
    whitened = {},
  }
  local squares = 1e-12
  for index, position in ipairs(positions) do
    GaussianProcess.add(self, position, values[index])
    squares, neg_log_posterior =
      squares + self.whitened[index] ^ 2, neg_log_posterior + log(self.cholesky[index][index])
  end
  self.scale = sqrt(squares / math.max(#values - 1, 1))
  return setmetatable(self, GaussianProcess), neg_log_posterior + (#values - 1) * log(self.scale)
end

---@param dimensions preinline.Dimension[]
---@param positions number[][]
---@param values number[] One for each place.
---@return preinline.GaussianProcess
function gaussian_process.fit(dimensions, positions, values)
  local log_ratios = {}
  for index = 1, #dimensions + #TERMS do
    log_ratios[index] = 0.0
  end
  local best, lowest = build(dimensions, positions, values, log_ratios)
  for _, step in ipairs(FITTING_STEPS) do
    for index, start in ipairs(log_ratios) do
      for sign = -1, 1, 2 do
        log_ratios[index] = start + sign * step
        local fitted, neg_log_posterior = build(dimensions, positions, values, log_ratios)
        if neg_log_posterior < lowest then
          best, lowest = fitted, neg_log_posterior
          break
        end
        log_ratios[index] = start
      end
    end
  end
  return best
end

return gaussian_process
