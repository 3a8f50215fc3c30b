-- Gaussian process regression, the surrogate model of the tuner's Bayesian optimization (tune/search.lua). From a few
-- measurements, it predicts one measured figure, such as code size, at any setting of an inlining policy's parameters,
-- with an uncertainty. A setting is a position x, with one coordinate from about 0 to 1 for each parameter. The model
-- of a measurement is
--
--   y(x) = m + s * (f(x) + e),   f ~ GP(0, k),   e ~ N(0, noise)
--
--   k(x, x') = c + sum_i w_i * ((x_i - 1/2) * (x'_i - 1/2) + rbf * exp(-d_i / (2 * l^2)))
--                + interaction * exp(-sum_i w_i * d_i),           where d_i = (x_i - x'_i)^2
--
-- So the kernel has a constant term, a linear and an RBF term for each parameter, and one RBF term over all parameters
-- for their interactions. The weight w_i is the relevance of parameter i. The mean m is that of the measurements, the
-- scale s is estimated from them in closed form, and c and l are constants.
--
-- The hyperparameters w_i, rbf, interaction and noise are maximum a posteriori estimates. They have log-normal priors,
-- because a dozen measurements alone would overfit them.
local gaussian_process = {}

-- The length scale l of each parameter's RBF kernel, as a fraction of the parameter's range.
local RBF_LENGTH_SCALE <const> = 0.45

-- The prior medians of the variances, relative to that of the linear term. Each weight has a median of 1.
local PRIOR_MEDIAN <const> = { rbf = 0.3, interaction = 0.2, noise = 0.003 }
-- The prior standard deviations of the log hyperparameters.
local PRIOR_LOG_DEVIATION <const> = { rbf = 1.0, interaction = 1.5, noise = 2.0, weight = 1.5 }
-- The fitted vector, `log_ratios`, has one weight for each dimension, and then these hyperparameters.
local TERMS <const> = { "rbf", "interaction", "noise" }
-- The variance c of the constant term, which lets the level of the prediction differ from the measurements' mean.
local CONSTANT_VARIANCE <const> = 4.0
-- The step of each pass of the coordinate search, in log hyperparameters.
local FITTING_STEPS <const> = { 2.0, 1.0, 1.0, 0.5 }

---@class preinline.GaussianProcess
---@field private dimensions preinline.Dimension[]
---@field private positions number[][] The positions of the observations.
---@field private hyperparameters table The weight of each dimension by its index, and each of TERMS by its name.
---@field private cholesky number[][] The rows of L, the Cholesky factor of the observations' covariance matrix, noise
---included.
---@field private whitened number[] The solution z of L z = y - m.
---@field private prior_mean number m, the mean of the observed values.
---@field private scale number s, the standard deviation that a variance of 1 stands for, in the unit of the values.
local GaussianProcess = {}
GaussianProcess.__index = GaussianProcess

local exp, log, sqrt = math.exp, math.log, math.sqrt

---Returns the kernel k(a, b).
local function covariance(dimensions, hyperparameters, a, b)
  local sum, distance, rbf = CONSTANT_VARIANCE, 0.0, hyperparameters.rbf
  for index = 1, #a do
    local x, y, weight = a[index], b[index], hyperparameters[index]
    local squared, linear = (x - y) ^ 2, (x - 0.5) * (y - 0.5)
    -- The values of a categorical parameter have no order, so only their equality counts. Any two different values are
    -- equally far apart, and the linear term becomes a constant for equal values.
    if dimensions[index].choices then
      squared, linear = x == y and 0 or 0.5, x == y and 0.1 or 0
    end
    sum = sum + weight * (linear + rbf * exp(squared * (-0.5 / RBF_LENGTH_SCALE ^ 2)))
    distance = distance + weight * squared
  end
  return sum + hyperparameters.interaction * exp(-distance)
end

---Conditions the process on its observations, by forward substitution. Returns the row that an observation at
---`position` would add to L, and the posterior mean and variance there, before m and s are applied.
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

---Adds an observation, which extends L by one row. With no value, the model observes its own prediction: the variance
---near the position shrinks, and the mean stays. That is the "kriging believer" way to handle a pending measurement.
---@param position number[]
---@param value? number
function GaussianProcess:add(position, value)
  local row, mean, variance = condition(self, position)
  local count = #row + 1
  -- The 1e-9 is jitter, which keeps the diagonal of L, a divisor, above zero.
  row[count] = sqrt(variance + self.hyperparameters.noise + 1e-9)
  self.positions[count], self.cholesky[count] = position, row
  self.whitened[count] = value and (value - self.prior_mean - mean) / row[count] or 0.0
end

---Returns the posterior distribution at a position.
---@param position number[]
---@return number mean
---@return number deviation The standard deviation of the underlying function, without noise.
---@return number noise The standard deviation of a measurement's noise.
function GaussianProcess:predict(position)
  local _, mean, variance = condition(self, position)
  return self.prior_mean + mean, self.scale * sqrt(variance + 1e-12), self.scale * sqrt(self.hyperparameters.noise)
end

---Returns the process for one choice of hyperparameters, and their negative log posterior, up to a constant. Each of
---`log_ratios` is the logarithm of a hyperparameter over its prior median.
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
  local squares = 1e-12 -- Not 0, so that equal values still give a scale whose logarithm is finite.
  for index, position in ipairs(positions) do
    GaussianProcess.add(self, position, values[index])
    squares = squares + self.whitened[index] ^ 2
    neg_log_posterior = neg_log_posterior + log(self.cholesky[index][index])
  end
  -- The mean was estimated from the same values, which leaves one degree of freedom fewer than their number.
  self.scale = sqrt(squares / math.max(#values - 1, 1))
  return setmetatable(self, GaussianProcess), neg_log_posterior + (#values - 1) * log(self.scale)
end

---Fits a process to observations. A coordinate search, which starts at the prior medians, minimizes the negative log
---posterior of the log hyperparameters.
---@param dimensions preinline.Dimension[]
---@param positions number[][]
---@param values number[] One value for each position.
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
