-- Runs a fixed list of settings (inlining policies with values for their parameters) on one profile, which is the
-- common part of `compare` and `sweep`. `tune` differs in that it chooses each setting from the results so far.
--
-- All the settings are checked first, and then all are run through experiment/evaluator.lua. Each gives a build: the
-- files that the compiler would get. Only then are the distinct builds compiled and measured, if the user gave a
-- command for that. So a mistake in the last setting shows in seconds, and not after hours of compiling.
local evaluator = require("preinline.experiment.evaluator")
local figures = require("preinline.experiment.figures")
local pareto = require("preinline.experiment.pareto")
local plural = require("preinline.base.text").plural
local speedup = require("preinline.project.speedup")
local tables = require("preinline.base.tables")

---@class preinline.SeriesOptions: preinline.EvaluatorOptions
---@field baselines? (string|preinline.Setting)[] Settings to compare the others with. Their runs come first.

---The runs of an experiment.
---@class preinline.Series
---@field runs preinline.SeriesRun[] One entry for each policy or setting, baselines first.
---@field notes string[] The notes and warnings of all runs.

local series = {}

series.OPTIONS = tables.extend(evaluator.OPTIONS, { baselines = "table" })

-- A project's test is timed this often by default, since one time says nothing of the noise.
local PROJECT_REPEATS <const> = 7

---Returns the run whose test took the least time, or one with no figures if none was timed. A run's speed-up, if
---it has one, tells that better than its own median does.
---@param runs preinline.SeriesRun[]
---@return preinline.SeriesRun?
local function fastest(runs)
  return tables.largest_first(runs, function(run)
    return -(run.speedup and runs[1].measured.seconds / run.speedup or (run.measured or {}).seconds or math.huge)
  end, 1)[1]
end

---Gives each timed run its speed-up over the first. The builds took turns, so the ratios within each round are free of
---the machine's drift, and show a difference that the ranges of the times would hide.
---@param evaluation preinline.Evaluator
---@param runs preinline.SeriesRun[]
local function add_speedups(evaluation, runs)
  local first = evaluation.trials[runs[1]]
  for _, run in ipairs(runs) do
    local trial, ratios = evaluation.trials[run], {}
    if trial ~= first and run.measured and runs[1].measured then
      -- A stored result may be of another experiment, and so was not timed in turns with the other build's.
      for round = math.max(first.stored, trial.stored) + 1, evaluation.repeats do
        ratios[#ratios + 1] = first.results[round].seconds / trial.results[round].seconds
      end
      if #ratios >= speedup.MIN_ROUNDS then
        run.speedup, run.speedup_spread = speedup.of_ratios(ratios)
      elseif evaluation.repeats >= speedup.MIN_ROUNDS then
        evaluation:note_once("stored times give no speed-up, since their builds did not take turns; give --fresh")
      end
    end
  end
end

---Measures each distinct build, gives every run its figures (the numbers that the command printed), and flags the runs
---on the Pareto front. Runs with the same build share one trial, which holds the results.
---@param evaluation preinline.Evaluator
local function measure(evaluation, runs, maximize)
  local note, first, distinct, resumed, missing = evaluation.note, {}, 0, 0, 0
  for index, run in ipairs(runs) do
    local trial = evaluation.trials[run]
    run.same_as = first[trial]
    if not first[trial] then
      first[trial], distinct = index, distinct + 1
      resumed = resumed + (trial.stored > 0 and 1 or 0)
      missing = missing + math.max(evaluation.repeats - trial.stored, 0)
    end
  end
  local reused = resumed > 0 and (", with stored results for %d (--fresh measures again)"):format(resumed) or ""
  note(("%s gave %s%s"):format(plural(#runs, "run"), plural(distinct, "distinct profile"), reused))

  evaluation.total = missing
  local ok, message = evaluation:measure_runs(runs, evaluation.repeats)
  if not ok then
    return nil, message
  end
  for _, run in ipairs(runs) do
    evaluation:set_figures(run)
  end
  pareto.mark(runs, maximize)

  local printed = figures.names(runs)
  for _, name in ipairs(maximize) do
    if not tables.contains(printed, name) then
      evaluation:note_once(("'%s' is to be maximized, but no measurement printed it"):format(name))
    end
  end
  return true
end

---Runs each setting in turn, and stops at the first that fails.
---@param evaluation preinline.Evaluator
---@param settings preinline.Setting[]
---@param new_recorder? preinline.RecorderFactory
---@return preinline.SeriesRun[]? runs
---@return string? message
local function evaluate_all(evaluation, settings, new_recorder)
  local runs = {}
  for index, setting in ipairs(settings) do
    local run, message, is_setting_error = evaluation:evaluate(setting, not setting.is_baseline and new_recorder or nil)
    if not run then
      local label = setting.label and ", " .. setting.label or ""
      return nil, is_setting_error and ("%s\n  in run %d%s"):format(message, index, label) or message
    end
    runs[index] = run
  end
  return runs
end

---Runs the baselines and then the settings, and measures them all if `options.measure` is given.
---@param profile preinline.Profile
---@param settings preinline.Setting[]
---@param options preinline.SeriesOptions
---@param new_recorder? preinline.RecorderFactory Called before the run of each setting that is not a baseline, so that
---`compare` can record its decisions.
---@return preinline.Series? outcome
---@return string? message
function series.run(profile, settings, options, new_recorder)
  if options.measure and options.measure.build then
    options = tables.extend(options, { measure = tables.extend({ repeats = PROJECT_REPEATS }, options.measure) })
  end
  local evaluation, all = evaluator.new(profile, options), {}
  for index, baseline in ipairs(options.baselines or {}) do
    all[index] = evaluator.baseline(baseline)
  end
  table.move(settings, 1, #settings, #all + 1, all)
  for _, setting in ipairs(all) do
    local problem = evaluation:check(setting)
    if problem then
      return nil, problem
    end
  end
  evaluation:name_experiment("list", all)
  local runs, message = evaluate_all(evaluation, all, new_recorder)
  if runs and options.measure then
    message = select(2, measure(evaluation, runs, options.measure.maximize or {}))
    if options.measure.build and not message then
      add_speedups(evaluation, runs)
    end
  end
  local best = fastest(runs or {})
  evaluation:finish(best and best.measured and best)
  if message then
    return nil, message
  end
  return { runs = runs, notes = evaluation.notes }
end

---Returns what the HTML report needs to plot the runs: the figures' names, and the parameters that were varied or set.
---@param outcome preinline.Series
---@param settings preinline.Setting[]
---@param options preinline.SeriesOptions
---@param varied string[]
---@return preinline.ExperimentFacts
function series.facts(outcome, settings, options, varied)
  local given = options.params or {}
  for _, setting in ipairs(settings) do
    given = tables.extend(given, setting.params or {})
  end
  local maximize = (options.measure or {}).maximize or {}
  return { figures = figures.names(outcome.runs), varied = varied, given = given, maximize = maximize }
end

return series
