-- Implements `preinline.sweep` and the `sweep` command: a grid search over the parameters of one inlining policy, which
-- shows a user how they affect the decisions and the compiled program. Each axis is a parameter with a list of values,
-- and every combination of values is one setting. This module only enumerates the grid and adds the report.
-- experiment/series.lua runs and measures the settings.
local check_options = require("preinline.base.options").check
local extend = require("preinline.base.tables").extend
local report = require("preinline.report")
local report_options = require("preinline.report.options")
local series = require("preinline.experiment.series")

local MAX_SETTINGS <const> = 10000
local OPTIONS <const> = extend(series.OPTIONS, report_options.PAGE, { vary = "table" })
local AXIS_KEYS <const> = { name = "string", values = "table" }

---One parameter that a sweep varies.
---@class preinline.Axis
---@field name string The name of one of the policy's parameters.
---@field values any[] The values to try.

---The options of `preinline.sweep`.
---@class preinline.SweepOptions: preinline.SeriesOptions, preinline.PageOptions
---@field vary preinline.Axis[] The axes of the grid. The last one changes fastest.

local sweep = {}

---Checks the axes, and counts their combinations.
---@param axes preinline.Axis[]
---@return integer? size The number of settings in the grid.
---@return string? message
function sweep.size(axes)
  local size, seen = 1, {}
  for _, axis in ipairs(axes) do
    if seen[axis.name] then
      return nil, ("'%s' is varied twice"):format(axis.name)
    elseif #axis.values == 0 then
      return nil, ("'%s' is varied over no values"):format(axis.name)
    end
    seen[axis.name], size = true, size * #axis.values
    if size > MAX_SETTINGS then
      return nil, ("the grid has more than %d settings"):format(MAX_SETTINGS)
    end
  end
  return size
end

---Returns one setting of the grid. `ordinal` counts from 0, and is read as a mixed-radix number with a digit for each
---axis. The last axis is the lowest digit, so the loop starts there.
local function setting_at(policy, axes, ordinal)
  local params, words = {}, {}
  for index = #axes, 1, -1 do
    local name, values = axes[index].name, axes[index].values
    params[name] = values[ordinal % #values + 1]
    table.insert(words, 1, name .. "=" .. tostring(params[name]))
    ordinal = ordinal // #values
  end
  return { policy = policy, params = params, label = table.concat(words, ",") }
end

---Runs a policy with every combination of the values in `options.vary`. The profile is left as it is.
---@param profile preinline.Profile
---@param policy string|table|function
---@param options preinline.SweepOptions
---@return preinline.Series? sweep
---@return string? message
function sweep.run(profile, policy, options)
  options = check_options(options, OPTIONS)
  local is_grid = options.vary and options.vary[1]
  for _, axis in ipairs(options.vary or {}) do
    local checked = check_options(axis, AXIS_KEYS, "key of an axis")
    is_grid = is_grid and checked.name and checked.values
  end
  if not is_grid then
    error("options.vary must be a list of { name = ..., values = { ... } }", 2)
  end
  local size, problem = sweep.size(options.vary)
  if not size then
    return nil, problem
  end
  local settings = {}
  for ordinal = 1, size do
    settings[ordinal] = setting_at(policy, options.vary, ordinal - 1)
  end
  local page <close>, message = report.open(options)
  local outcome
  if not message then
    outcome, message = series.run(profile, settings, options)
  end
  if not outcome or not page then
    return outcome, message
  end
  local varied = {}
  for index, axis in ipairs(options.vary) do
    varied[index] = axis.name
  end
  page:add_runs(outcome, series.facts(outcome, settings, options, varied))
  return page:publish("a sweep of " .. outcome.runs[#outcome.runs].policy, outcome)
end

return sweep
