-- The optimization problem that `tune` solves: one figure (a number that the user's measuring command prints) to
-- minimize or maximize (the objective), subject to limits on others (the constraints), as in `--minimize text --limit
-- 'instructions<=1.005x'`. A limit that ends in `x` is a multiple of that figure in the baseline, which is the policy's
-- defaults unless the user names another run.
--
-- This module parses the problem, judges measurements against it, and turns them into the costs that tune/search.lua
-- models.
local core = require("preinline.core")
local figures = require("preinline.experiment.figures")
local tables = require("preinline.base.tables")

local goal = {}

---A bound on one figure of a tuning.
---@class preinline.Limit
---@field text string The limit as it is printed, such as `instructions<=1.005x`.
---@field name string The figure's name.
---@field relation "<="|">=" Whether the bound is the most or the least that the figure may be.
---@field factor? number For a relative limit, the multiple of the baseline's figure.
---@field bound number The absolute bound. A relative limit gets it once the baseline has been measured.

---@class preinline.Goal
---@field name string The figure to improve.
---@field sign integer 1 to minimize the figure, or -1 to maximize it.
---@field limits preinline.Limit[]
---@field private scales table<string, number> For each figure, a tenth of the baseline's magnitude, or 1 if that is 0.
---See `asinh_scale`.
local Goal = {}
Goal.__index = Goal

-- The relative tolerance of a limit. In floating point, 1.005 times 1000 is slightly less than 1005.
local ROUNDING <const> = 1e-13

local function parse_limit(word)
  local name, relation, amount, times = word:match("^%s*(.-)%s*([<>]=)%s*(.-)(x?)%s*$")
  local number = name and figures.is_name(name) and figures.decimal(amount)
  if not number then
    return nil, ("the limit '%s' should be like 'instructions<=1.005x', 'text<=400000' or 'score>=0.99x'"):format(word)
  end
  local limit = { text = name .. relation .. amount .. times, name = name, relation = relation }
  limit[times == "x" and "factor" or "bound"] = number
  return limit
end

---Parses the objective and the limits.
---@param options { minimize: string?, maximize: string?, limits: string[]? }
---@return preinline.Goal? goal
---@return string? message
function goal.new(options)
  local name, limits = options.minimize or options.maximize, {}
  if not name or (options.minimize and options.maximize) then
    return nil, "name one figure, to minimize or to maximize"
  elseif not figures.is_name(name) then
    return nil, ("'%s' cannot be the name of a figure"):format(name)
  end
  for index, word in ipairs(options.limits or {}) do
    local limit, message = parse_limit(word)
    if not limit then
      return nil, message
    end
    limits[index] = limit
  end
  return (setmetatable({ name = name, sign = options.minimize and 1 or -1, limits = limits, scales = {} }, Goal))
end

---Returns the name of the objective's figure, and then those of the limits' figures.
---@return string[]
function Goal:names()
  local names = { self.name }
  for index, limit in ipairs(self.limits) do
    names[index + 1] = limit.name
  end
  return names
end

---Checks that a measurement has every figure that the goal names.
---@param values preinline.FigureValues
---@return string? message Nil if none is missing.
function Goal:check_figures(values)
  for _, name in ipairs(self:names()) do
    if not values[name] then
      return core.unknown("figure", name, tables.sorted_keys(values))
    end
  end
end

---Computes the bounds of the relative limits, and the figures' scales, from the baseline's measurement.
---@param baseline preinline.FigureValues
function Goal:set_baseline(baseline)
  for _, limit in ipairs(self.limits) do
    limit.bound = limit.factor and (limit.factor + 0.0) * baseline[limit.name] or limit.bound
  end
  for _, name in ipairs(self:names()) do
    self.scales[name] = baseline[name] ~= 0 and math.abs(baseline[name] / 10) or 1
  end
end

local function sign_of(limit)
  return limit.relation == "<=" and 1 or -1
end

local function tolerant_bound(limit)
  return limit.bound + sign_of(limit) * math.abs(limit.bound * ROUNDING)
end

---Checks a measurement against the limits.
---@param values preinline.FigureValues
---@param is_baseline? boolean The values are the baseline's own, measured again. Relative limits then count as met,
---since they would compare the baseline with itself.
---@return string[] missed The texts of the limits that these figures do not meet.
function Goal:missed(values, is_baseline)
  local missed = {}
  for _, limit in ipairs(self.limits) do
    local is_met = (is_baseline and limit.factor) or sign_of(limit) * (values[limit.name] - tolerant_bound(limit)) <= 0
    missed[#missed + 1] = not is_met and limit.text or nil
  end
  return missed
end

---Returns by how much `values` beat `others` on the objective, in the figure's own unit. A loss is negative.
---@param values preinline.FigureValues
---@param others preinline.FigureValues
---@return number
function Goal:gain(values, others)
  return self.sign * (others[self.name] + 0.0 - values[self.name])
end

---Returns asinh(value / scale). The scale is a tenth of the baseline's value, so for figures near that value asinh acts
---as a logarithm, and the search models ratios. Unlike a logarithm, asinh is defined for zero and for negative figures.
---The ratio is capped so that its square cannot overflow.
local function asinh_scale(value, scale)
  local ratio = math.min(math.abs(value / scale), 1e100)
  return (value < 0 and -1 or 1) * math.log(ratio + math.sqrt(ratio * ratio + 1))
end

---Returns the costs that the search minimizes: first the objective, and then how far each limit is exceeded, which is 0
---or less if the limit is met.
---@param values preinline.FigureValues
---@return number[]
function Goal:costs(values)
  local costs = { self.sign * asinh_scale(values[self.name], self.scales[self.name]) }
  for index, limit in ipairs(self.limits) do
    local scale = self.scales[limit.name]
    costs[index + 1] = sign_of(limit)
      * (asinh_scale(values[limit.name], scale) - asinh_scale(tolerant_bound(limit), scale))
  end
  return costs
end

return goal
