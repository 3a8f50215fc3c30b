-- The measuring loop of `tune`. It asks tune/search.lua for settings of an inlining policy's parameters, and runs the
-- policy with each. That gives a build: the files that the compiler would get. The tuner measures the builds that are
-- new, and reports their costs back to the search. It also accounts for the budget, which counts runs of the user's
-- measuring command.
--
-- Running a policy is cheap beside compiling a program, and many settings give the same output profile. So only a new
-- build costs budget, and the runs that give one build share one trial, which holds its results. A stored result is
-- charged as if it were measured again, so that a resumed tuning stops where an uninterrupted one would.
local figures = require("preinline.experiment.figures")
local search = require("preinline.experiment.tune.search")
local space = require("preinline.experiment.tune.space")
local tables = require("preinline.base.tables")

local tuner = {}

-- A miss is a proposal that gives no new build. After MISSES_TO_EXPLORE misses in a row, three proposals in four are
-- drawn at random from the whole space, and the fourth still comes from the model. After MISSES_TO_STOP, the batch
-- ends, and so does the search if the batch is empty.
local MISSES_TO_EXPLORE <const>, MISSES_TO_STOP <const> = 4, 60

-- A parameter may matter only together with others. So `Tuner:screen` varies it with the others at their defaults, and
-- then with the others at this many random settings.
local BACKGROUNDS <const> = 3

---One setting that a tuning measured.
---@class preinline.TuneRun: preinline.SeriesRun
---@field missed? string[] The limits that the run does not meet.
---@field again? preinline.SecondMeasurement The measurement that was taken to confirm the run as the winner.

---A measurement that is taken to confirm a winner.
---@class preinline.SecondMeasurement: preinline.Measurement
---@field error? string The reason why it has no figures.
---@field failure? string The reason why this measurement does not confirm the first.

---@class preinline.Tuner
---@field evaluation preinline.Evaluator
---@field goal preinline.Goal
---@field runs preinline.TuneRun[] The baseline if there is one, then the policy's defaults, then one run for each other
---build that the search found.
---@field defaults preinline.TuneRun
---@field baseline preinline.TuneRun The same as `defaults` if the user gave no baseline.
---@field spent integer The budget that is used up, in runs of the command.
---@field private policy any
---@field private start table<string, preinline.Param> The value of each parameter in the defaults' run.
---@field private charged table<preinline.Trial, integer> Each build's part of `spent`.
---@field private run_of table<preinline.Trial, preinline.TuneRun> The policy's first run that gave each build.
local Tuner = {}
Tuner.__index = Tuner

---Returns the setting for these parameters, labelled with those that differ from the defaults.
---@private
function Tuner:setting(params)
  local words = {}
  for _, name in ipairs(tables.sorted_keys(params)) do
    words[#words + 1] = params[name] ~= self.start[name] and ("%s=%s"):format(name, params[name]) or nil
  end
  return { policy = self.policy, params = params, label = words[1] and table.concat(words, ",") or "defaults" }
end

---Measures the runs' builds until each has `count` results, and charges the budget for each result or failure that has
---not been charged yet.
---@private
function Tuner:measure_and_charge(runs, count)
  local evaluation = self.evaluation
  local function charge(used)
    for _, run in ipairs(runs) do
      local trial = evaluation.trials[run]
      local total = math.min(used(trial), count)
      self.spent, self.charged[trial] = self.spent + total - (self.charged[trial] or 0), total
    end
    evaluation.done = self.spent
  end
  -- Stored results are charged first, so that the progress lines count on from them.
  charge(function(trial)
    return #trial.results
  end)
  local ok, message = evaluation:measure_runs(runs, count)
  charge(function(trial)
    return #trial.results + (trial.error and 1 or 0)
  end)
  return ok, message
end

---Measures the runs and gives them their figures. A run that lacks a figure of the goal gets an `error`.
---@private
function Tuner:measure(runs)
  local ok, message = self:measure_and_charge(runs, self.evaluation.repeats)
  for _, run in ipairs(ok and runs or {}) do
    self.evaluation:set_figures(run)
    run.error = run.error or self.goal:check_figures(run.measured)
  end
  return ok, message
end

---Appends a run to `runs`, and notes whether it gave the same build as the first. A run of the policy is also entered
---in `run_of`, so that a later setting with the same build reuses its figures. The baseline is not, so a setting that
---matches the baseline still gets a run of its own, and can win.
---@private
function Tuner:add_run(run)
  local trial = self.evaluation.trials[run]
  run.same_as = self.runs[1] and self.evaluation.trials[self.runs[1]] == trial and 1 or nil
  self.runs[#self.runs + 1], self.run_of[trial] = run, not run.baseline and run or nil
end

---Measures the baseline and the defaults. Every other run is judged against them, so a failure here ends the tuning.
---@param baseline? preinline.Setting
---@return true? ok
---@return string? message
function Tuner:begin(baseline)
  local settings = { baseline }
  settings[#settings + 1] = self:setting({})
  for _, setting in ipairs(settings) do
    local run, message = self.evaluation:evaluate(setting)
    if not run then
      return nil, message
    end
    self:add_run(run)
  end
  self.baseline, self.defaults = self.runs[1], self.runs[#self.runs]
  local ok, message = self:measure(self.runs)
  if not ok then
    return nil, message
  end
  for _, run in ipairs(self.runs) do
    if run.error then
      return nil, ("measuring the %s failed: %s"):format(run.baseline and "baseline" or "defaults", run.error)
    end
  end
  self.goal:set_baseline(self.baseline.measured)
  self.defaults.missed = self.goal:missed(self.defaults.measured)
  return true
end

---Separates the parameters that can change the build from those that seem unable to, by trying the ends of each range,
---or each choice. Screening only runs the policy, so it costs no budget.
---@param dimensions preinline.Dimension[]
---@return preinline.Dimension[] active
---@return string[] inert The names of the others.
function Tuner:screen(dimensions)
  local random, backgrounds, keys = space.generator(), { {} }, {}
  for index = 2, BACKGROUNDS + 1 do
    backgrounds[index] = {}
    for _, dimension in ipairs(dimensions) do
      backgrounds[index][dimension.name] = dimension.value(random())
    end
  end
  local function is_active(dimension)
    local steps = (dimension.choices or 2) - 1
    for index, params in ipairs(backgrounds) do
      keys[index] = keys[index] or self.evaluation:build_key(self:setting(params))
      for step = 0, steps do
        local changed = tables.extend(params, { [dimension.name] = dimension.value(step / steps) })
        if self.evaluation:build_key(self:setting(changed)) ~= keys[index] then
          return true
        end
      end
    end
  end
  local active, inert = {}, {}
  for _, dimension in ipairs(dimensions) do
    if is_active(dimension) then
      active[#active + 1] = dimension
    else
      inert[#inert + 1] = dimension.name
    end
  end
  return active, inert
end

---Reports a run's costs to the search, through its point. With no run, or a run whose measurement failed, the point is
---marked as failed. Also sets the run's `missed`.
---@private
function Tuner:tell(point, run)
  point.failed = not run or run.error ~= nil
  if not point.failed then
    point.costs, run.missed = self.goal:costs(run.measured), self.goal:missed(run.measured)
  end
end

---Asks the search for settings until they have given `size` new builds or no more can be found, and measures those
---builds together. Returns the number of new builds.
---@private
---@return integer? count
---@return string? message
function Tuner:run_batch(optimizer, size)
  local evaluation, runs, waiting, misses = self.evaluation, {}, {}, 0
  while #runs < size and misses < MISSES_TO_STOP do
    local is_stuck = misses >= MISSES_TO_EXPLORE and misses % MISSES_TO_EXPLORE ~= MISSES_TO_EXPLORE - 1
    local point = optimizer:propose(is_stuck)
    if not point then
      break
    end
    local run, message, is_setting_error = evaluation:evaluate(self:setting(point.params))
    local known = run and self.run_of[evaluation.trials[run]]
    misses = misses + 1
    if not run and not is_setting_error then
      return nil, message
    elseif not run then
      evaluation:note_once("settings are passed over where the policy fails: " .. tostring(message):match("[^\n]*"))
      self:tell(point)
    elseif known and (known.measured or known.error) then
      self:tell(point, known)
    elseif known then
      -- An earlier setting of this batch gave the same build, which has yet to be measured.
      waiting[point] = known
    else
      self:add_run(run)
      runs[#runs + 1], waiting[point], misses = run, run, 0
    end
  end
  local ok, message = self:measure(runs)
  for point, run in pairs(ok and waiting or {}) do
    self:tell(point, run)
  end
  return ok and #runs, message
end

---Runs batches until the budget is spent or the search finds no new build.
---@param dimensions preinline.Dimension[]
---@param budget integer The value that `spent` may reach.
---@param jobs integer The most builds in one batch.
---@return true? ok
---@return string? message
function Tuner:search(dimensions, budget, jobs)
  local function room()
    return (budget - self.spent) // self.evaluation.repeats
  end
  local optimizer, start = search.new(dimensions, self.start, room())
  self:tell(start, self.defaults)
  while room() > 0 do
    local count, message = self:run_batch(optimizer, math.min(jobs, room()))
    if not count then
      return nil, message
    elseif count == 0 then
      self.evaluation:note_once("the search ended early: it found no more settings that give a new profile")
      break
    end
  end
  return true
end

---Takes a second, independent set of repeats of a run, and stores their summary in `run.again`.
---@param run preinline.TuneRun
---@return true? ok
---@return string? message
function Tuner:measure_again(run)
  local repeats, trial = self.evaluation.repeats, self.evaluation.trials[run]
  local ok, message = self:measure_and_charge({ run }, 2 * repeats)
  local again = { error = trial.error }
  if trial.results[2 * repeats] then
    local summary = figures.summarize(table.move(trial.results, repeats + 1, 2 * repeats, 1, {}))
    again = { measured = summary.measured, spread = summary.spread, error = self.goal:check_figures(summary.measured) }
  end
  run.again = again --[[@as preinline.SecondMeasurement]]
  return ok, message
end

---Resets each parameter of a run to its default if the build stays the same, so that the winner lists only the changes
---that matter.
---@param run preinline.TuneRun
function Tuner:simplify(run)
  local evaluation, params = self.evaluation, run.params
  for _, name in ipairs(tables.sorted_keys(params)) do
    local simpler = params[name] ~= self.start[name] and tables.extend(params, { [name] = self.start[name] })
    params = simpler and evaluation:build_key(self:setting(simpler)) == evaluation.trials[run].key and simpler or params
  end
  -- If any parameter was reset, the policy runs once more, and the run gets the new label, parameters and totals. Its
  -- figures stay, since the build is the same.
  for field, value in pairs(params ~= run.params and evaluation:evaluate(self:setting(params)) or {}) do
    run[field] = value
  end
end

---@param evaluation preinline.Evaluator
---@param goal preinline.Goal
---@param policy any As for `preinline.run`.
---@param start table<string, preinline.Param> The values of all the policy's parameters at the start of the search.
---@return preinline.Tuner
function tuner.new(evaluation, goal, policy, start)
  local self = { evaluation = evaluation, goal = goal, policy = policy, start = start }
  self.runs, self.spent, self.charged, self.run_of = {}, 0, {}, {}
  return (setmetatable(self, Tuner))
end

return tuner
