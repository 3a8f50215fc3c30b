-- What a tuning is after: one figure at its best, and others within limits.
local core = require("preinline.core")
local figures = require("preinline.experiment.figures")
local tables = require("preinline.base.tables")

local goal = {}

---@class preinline.Limit
---@field text string As in `instructions<=1.005x`.
---@field name string
---@field relation "<="|">="
---@field factor? number Of the baseline's figure, if the limit is relative.
---@field bound number Of a relative limit, known once the baseline is measured.

---@class preinline.Goal
---@field name string The figure to improve.
---@field sign integer -1 if more of it is better.
---@field limits preinline.Limit[]
---@field private scales table<string, number>
local Goal = {}
Goal.__index = Goal

-- 1.005 times 1000 comes out a hair below 1005.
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

---The figure to improve, then those of the limits.
---@return string[]
function Goal:names()
  local names = { self.name }
  for index, limit in ipairs(self.limits) do
    names[index + 1] = limit.name
  end
  return names
end

---@param values preinline.FigureValues
---@return string? message If a figure that the goal needs is missing.
function Goal:check_figures(values)
  for _, name in ipairs(self:names()) do
    if not values[name] then
      return core.unknown("figure", name, tables.sorted_keys(values))
    end
  end
end

---Fixes the relative limits, and the figures' magnitudes.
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

---@param values preinline.FigureValues
---@param is_baseline? boolean They are the baseline's own, measured again, so they move the relative limits with them.
---@return string[] missed The texts of the limits that these figures do not meet.
function Goal:missed(values, is_baseline)
  local missed = {}
  for _, limit in ipairs(self.limits) do
    local is_met = (is_baseline and limit.factor) or sign_of(limit) * (values[limit.name] - tolerant_bound(limit)) <= 0
    missed[#missed + 1] = not is_met and limit.text or nil
  end
  return missed
end

---How much better `values` are than `others`.
---@param values preinline.FigureValues
---@param others preinline.FigureValues
---@return number
function Goal:gain(values, others)
  return self.sign * (others[self.name] + 0.0 - values[self.name])
end

-- A logarithm for figures near the baseline's, that also takes 0 and less.
local function asinh_scale(value, scale)
  local ratio = math.min(math.abs(value / scale), 1e100)
  return (value < 0 and -1 or 1) * math.log(ratio + math.sqrt(ratio * ratio + 1))
end

---The figures as a search takes them.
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
