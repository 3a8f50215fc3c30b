-- Implements `preinline.tune` and the `tune` command: searches the parameters of an inlining policy for the build that
-- measures best, within a budget of measurements. Each measurement compiles and runs the user's program, so the search
-- is Bayesian optimization, which needs few of them. A setting is a value for each parameter, a figure is a number that
-- the measuring command prints, and the baseline is the run that relative limits refer to.
-- docs/reference/experiments.md is the user's guide.
--
-- This file checks the options, runs the steps in order, and assembles the result:
--
--   1. Measure the baseline and the policy's defaults (tuner.lua), which gives relative limits their bounds (goal.lua).
--   2. Drop the parameters that change no output profile when they are tried at their extremes (tuner.lua).
--   3. Propose and measure settings (search.lua, gaussian_process.lua, space.lua) until the budget is nearly spent.
--   4. Measure the best setting again to confirm it (winner.lua), and write it as a policy (policy_file.lua).
local check_options = require("preinline.base.options").check
local evaluator = require("preinline.experiment.evaluator")
local figures = require("preinline.experiment.figures")
local goals = require("preinline.experiment.tune.goal")
local json = require("preinline.base.json")
local policies = require("preinline.engine.policy")
local policy_file = require("preinline.experiment.tune.policy_file")
local ranges = require("preinline.engine.ranges")
local report = require("preinline.report")
local report_options = require("preinline.report.options")
local space = require("preinline.experiment.tune.space")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")
local tuners = require("preinline.experiment.tune.tuner")
local winners = require("preinline.experiment.tune.winner")

local tuning = {}

---The options of `preinline.tune`.
---@class preinline.TuneOptions: preinline.EvaluatorOptions, preinline.PageOptions
---@field measure preinline.MeasureOptions Its `jobs` is also the number of settings that are proposed at once.
---@field budget integer The most times that the measuring command may run.
---@field minimize? string The figure to lower.
---@field maximize? string The figure to raise, in place of `minimize`.
---@field limits? string[] Constraints, such as `instructions<=1.005x`.
---@field baseline? string|preinline.Setting The run that a limit's `x` refers to. Without one, `x` refers to the
---defaults.
---@field ranges? table<string, preinline.Range> Ranges that add to the policy's or replace them. A parameter that is
---set in `params` stays fixed, unless it has a range here.
---@field output? string The path at which the winner is written as a policy.
---@field may_write? fun(path: string): boolean Called just before the output is written, which it can prevent.

---What `preinline.tune` returns.
---@class preinline.Tuning
---@field outcome preinline.TuningOutcome How the search ended.
---@field verdict string The outcome in words.
---@field runs preinline.TuneRun[] Every setting that was measured, in order.
---@field winner? integer The winner's index in `runs`.
---@field params? table<string, preinline.Param> The winner's parameters that differ from the policy's defaults.
---@field searched string[] The names of the parameters that were searched.
---@field limits preinline.Limit[] The limits that a winner had to meet.
---@field measurements integer The number of runs of the command. A reused stored result counts as one.
---@field output? string The file that was written.
---@field notes string[] The notes and warnings of all runs.

-- stylua: ignore
local OPTIONS <const> = tables.extend(evaluator.OPTIONS, report_options.PAGE, {
  baseline = "any", budget = "integer", limits = "table", maximize = "string", may_write = "function",
  minimize = "string", output = "string", ranges = "table",
})

-- If the figures are noisy and the budget covers at least this many builds, the search leaves enough of the budget to
-- confirm the second-best setting too, in case the best fails its second measurement.
local MIN_BUDGET_FOR_RUNNER_UP <const> = 10

---Returns the message for a programming error in the options, which the caller raises.
local function find_misuse(source, options)
  if not options.measure then
    return "tune needs options: at least measure, budget, and minimize or maximize"
  elseif options.measure.maximize then
    return "tune takes maximize beside measure, not inside it"
  elseif options.output and type(source) ~= "string" then
    return "an output can extend only a policy that is given by its name or path"
  elseif (options.budget or 0) < 1 then
    return "budget must be a whole number of at least 1"
  end
end

---Returns the goal, which is the objective and the limits, and checks it and the budget. The options must have the
---right types. The command calls this early, to refuse bad arguments before it reads the profile.
---@param options preinline.TuneOptions
---@return preinline.Goal? goal
---@return string? message
function tuning.plan(options)
  -- The least that can be measured is the defaults, one setting, the winner again, and the baseline if there is one.
  local min_budget = (options.baseline and 4 or 3) * (options.measure.repeats or 1)
  if options.budget < min_budget then
    local message =
      "a budget of %d is too small: %sthe defaults, one setting and the winner's second measurement take %d"
    return nil, message:format(options.budget, options.baseline and "the baseline, " or "", min_budget)
  elseif options.output == "" or options.output == "-" then
    return nil, "the winner needs a file, since its `extends` is a path from there"
  end
  return goals.new(options)
end

---Returns the ranges with each listed value converted to its parameter's type, since the command line gives strings.
local function convert_values(policy, given)
  local converted = {}
  for name, range in pairs(given) do
    converted[name] = range
    -- The last test says that `values` is the only key. A malformed range stays as it is, for `ranges.check` to report.
    if type(range) == "table" and type(range.values) == "table" and next(range, (next(range))) == nil then
      converted[name] = { values = {} }
      for index, value in pairs(range.values) do
        converted[name].values[index] = (policies.params(policy, { [name] = value }) or { [name] = value })[name]
      end
    end
  end
  return converted
end

---Returns the dimensions of the search: one for each parameter that has a range in the options, or that has one in the
---policy and is not set in `options.params`.
---@param policy preinline.Policy
---@param options preinline.TuneOptions
---@return preinline.Dimension[]? dimensions
---@return string? message
local function find_dimensions(policy, options)
  local given, dimensions = convert_values(policy, options.ranges or {}), {}
  local problem = ranges.check(given, policy.params)
  if problem then
    return nil, ("%s: %s"):format(policy.name, problem)
  end
  for _, name in ipairs(tables.sorted_keys(policy.params)) do
    local range = given[name] or ((options.params or {})[name] == nil and policy.ranges[name])
    dimensions[#dimensions + 1] = range and space.dimension(name, range, policy.params[name]) or nil
  end
  return dimensions[1] and dimensions,
    policy.name .. ": no parameter is left with a range, so there is nothing to search"
end

---Drops the dimensions that change no output, and searches the others. Enough budget is left to measure the winner
---again. Returns the names of the parameters that were searched.
---@param tuner preinline.Tuner
---@param options preinline.TuneOptions
---@return string[]? searched
---@return string? message
local function explore(tuner, dimensions, options)
  local evaluation, is_noisy, searched = tuner.evaluation, false, {}
  local active, inert = tuner:screen(dimensions)
  if inert[1] then
    evaluation:note_once("not searched, since they changed no profile: " .. table.concat(inert, ", "))
  end
  for index, dimension in ipairs(active) do
    searched[index] = dimension.name
  end
  for _, name in ipairs(tuner.goal:names()) do
    local low, high = figures.bounds(tuner.defaults, name)
    is_noisy = is_noisy or low ~= high
  end
  if not active[1] then
    return searched
  end
  local reserved = is_noisy and options.budget >= MIN_BUDGET_FOR_RUNNER_UP * evaluation.repeats and 2 or 1
  local ok, message = tuner:search(active, options.budget - reserved * evaluation.repeats, options.measure.jobs or 1)
  return ok and searched, message
end

---Returns the comment lines for the winner's policy file: what it was tuned for, and what was measured.
---@param tuner preinline.Tuner
---@param verdict preinline.TuningVerdict
local function describe(tuner, verdict)
  local goal, limits, winner = tuner.goal, {}, assert(verdict.winner)
  for index, limit in ipairs(goal.limits) do
    limits[index] = (index == 1 and " with " or " and ") .. limit.text
  end
  local objective = ("%s %s%s"):format(goal.sign > 0 and "least" or "most", goal.name, table.concat(limits))
  local lines = { ("Tuned for the %s, in %s."):format(objective, text.plural(tuner.spent, "measurement")) }
  local function add(label, measurement, suffix)
    lines[#lines + 1] = ("  %-9s %s%s"):format(label, figures.describe(measurement.measured), suffix or "")
  end
  if tuner.baseline ~= tuner.defaults then
    add("baseline", tuner.baseline, (" (%s)"):format(tuner.baseline.label))
  end
  add("defaults", tuner.defaults)
  if winner ~= tuner.defaults then
    add("winner", winner)
  end
  add("again", winner.again)
  lines[#lines + 1] = winner == tuner.defaults and verdict.verdict or nil
  return lines
end

---Builds the result that the caller gets and that `--json` prints.
---@param tuner preinline.Tuner
---@param verdict preinline.TuningVerdict
---@param policy preinline.Policy
---@return preinline.Tuning
local function summarize(tuner, verdict, policy, searched)
  local result = {
    outcome = verdict.outcome,
    verdict = verdict.verdict,
    runs = tuner.runs,
    searched = searched,
    limits = tuner.goal.limits,
    measurements = tuner.spent,
    notes = tuner.evaluation.notes,
  }
  for index, run in ipairs(tuner.runs) do
    if run == verdict.winner then
      result.winner, result.params = index, json.object({})
      for name, value in pairs(run.params) do
        if value ~= policy.params[name] then
          -- A parameter keeps its default's type, since a later search would treat an integer's range as whole numbers.
          local is_float = math.type(policy.params[name]) == "float"
          result.params[name] = is_float and value + 0.0 or value
        end
      end
    end
  end
  return result
end

---Searches a policy's ranges for the setting that measures best within the limits. The profile is left as it is.
---@param profile preinline.Profile
---@param source string|preinline.PolicySource|function As for `preinline.policy`.
---@param options preinline.TuneOptions
---@return preinline.Tuning? tuning The result has no `winner` if no setting met the limits and was confirmed.
---@return string? message
function tuning.run(profile, source, options)
  options = check_options(options, OPTIONS)
  local evaluation, misuse = evaluator.new(profile, options), find_misuse(source, options)
  if misuse then
    error(misuse, 2)
  end
  local goal, message = tuning.plan(options)
  if not goal then
    return nil, message
  end
  local baseline = options.baseline and evaluator.baseline(options.baseline)
  message = evaluation:check({ policy = source }) or (baseline and evaluation:check(baseline))
  if message then
    return nil, message
  end
  local policy = assert(policies.load(source))
  local dimensions, extends
  dimensions, message = find_dimensions(policy, options)
  if dimensions and options.output then
    extends, message = policy_file.extends(policy, options.output)
  end
  if not dimensions or (options.output and not extends) then
    return nil, message
  end

  local page <close>, problem = report.open(options)
  if problem then
    return nil, problem
  end

  evaluation.total = options.budget
  evaluation:name_experiment("tune " .. goal.name, { { policy = source }, baseline or nil })
  local tuner = tuners.new(evaluation, goal, source, assert(policies.params(policy, options.params or {})))
  local begun, searched, verdict
  begun, message = tuner:begin(baseline)
  if begun then
    searched, message = explore(tuner, dimensions, options)
  end
  if searched then
    verdict, message = winners.confirm(tuner, options.budget)
  end
  evaluation:finish(verdict and (verdict.winner or tuner.defaults))
  if not verdict then
    return nil, message
  end

  local result = summarize(tuner, verdict, policy, searched)
  if extends and result.params and (not options.may_write or options.may_write(options.output)) then
    local written, failure = policy_file.write(options.output, extends, result.params, describe(tuner, verdict))
    if not written then
      return nil, failure
    end
    result.output = options.output
  end
  if not page then
    return result
  end
  page:add_runs(result, {
    figures = figures.names(result.runs),
    varied = result.searched,
    given = options.params,
    maximize = { options.maximize or nil },
    goal = goal.name,
  })
  return page:publish("a tuning of " .. policy.name, result)
end

return tuning
