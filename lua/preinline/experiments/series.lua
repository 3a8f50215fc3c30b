-- What `compare` and `sweep` share: several runs on one profile, each of them perhaps measured.
local bench = require("preinline.experiments.bench")
local engine = require("preinline.engine")
local json = require("preinline.json")
local pareto = require("preinline.experiments.pareto")
local plural = require("preinline.text").plural
local policies = require("preinline.policy")

---@class preinline.Setting
---@field policy string|table|function As for preinline.run.
---@field params? table<string, any>
---@field label? string

---@class preinline.SeriesOptions
---@field binary? preinline.Binary
---@field binaries? preinline.Binary[]
---@field params? table<string, any> For every run, unless its setting says otherwise.
---@field measure? preinline.MeasureOptions
---@field on_note? fun(text: string) Hears of progress, and of what went wrong without ending the work.

---@class preinline.SeriesRun: preinline.Result A result's plain fields, and these.
---@field label string
---@field profile? string The path of the profile that was measured.
---@field measured? table<string, number>
---@field error? string Why there are no figures.
---@field pareto? boolean No other run beats it on all figures.
---@field resumed? boolean The figures come from an earlier sweep.
---@field same_as? integer The first run that gave the same profile.

local series = {}

local function merged(...)
  local all = {}
  for _, source in ipairs({ ... }) do
    for key, value in pairs(source) do
      all[key] = value
    end
  end
  return all
end

local function params_of(setting, options)
  return merged(options.params or {}, setting.params or {})
end

---Finds a missing policy or a wrong parameter without running anything.
---@param settings preinline.Setting[]
---@param options preinline.SeriesOptions
---@return true? ok
---@return string? message
local function check(settings, options)
  local loaded = {}
  for _, setting in ipairs(settings) do
    local policy, message = loaded[setting.policy], nil
    if not policy then
      policy, message = policies.load(setting.policy)
    end
    if policy then
      loaded[setting.policy], message = policy, select(2, policies.params(policy, params_of(setting, options)))
    end
    if message then
      return nil, message
    end
  end
  return true
end

local function describe(trial)
  local words = {}
  for name, value in pairs(trial.measured or {}) do
    words[#words + 1] = name .. "=" .. value
  end
  table.sort(words)
  return trial.measured and table.concat(words, " ") or "failed: " .. trial.error
end

local function measure(workbench, runs, trials, maximize, note)
  local first, resumed, told = {}, 0, {}
  for index, trial in ipairs(trials) do
    runs[index].same_as = first[trial]
    resumed = resumed + (trial.resumed and not first[trial] and 1 or 0)
    first[trial] = first[trial] or index
  end
  local reused = resumed > 0 and (", with stored results for %d (--fresh measures again)"):format(resumed) or ""
  note(("%s gave %s%s"):format(plural(#runs, "run"), plural(#workbench.trials, "distinct profile"), reused))

  local ok, message = workbench:run(function(trial, done, total)
    told[trial] = true
    note(("[%d/%d] %s: %s"):format(done, total, runs[first[trial]].label, describe(trial)))
    if #trial.ignored > 0 then
      note("ignored, since the value is not a plain number: " .. table.concat(trial.ignored, " "))
    end
  end, note)
  if not ok then
    return nil, message
  end

  for index, trial in ipairs(trials) do
    local run = runs[index]
    run.profile, run.measured, run.error, run.resumed = trial.path, trial.measured, trial.error, trial.resumed
    if trial.error and not told[trial] and not run.same_as then
      note(run.label .. ": " .. describe(trial))
    end
  end
  pareto.mark(runs, maximize)

  local figures = " " .. table.concat(pareto.figures(runs), " ") .. " "
  for _, name in ipairs(maximize) do
    if not figures:find(" " .. name .. " ", 1, true) then
      note(("'%s' is to be maximized, but no measurement printed it"):format(name))
    end
  end
  return runs
end

---Runs each setting on a clone of the profile. Nothing is measured until all have run, so a mistake shows at once.
---@param profile preinline.Profile
---@param settings preinline.Setting[]
---@param options preinline.SeriesOptions
---@param watch? fun(index: integer): function, fun(result: preinline.Result) Gives a run's `on_decision`, and what to
---call at its end, while the result's profile is still open.
---@return preinline.SeriesRun[]? runs
---@return string? message
function series.run(profile, settings, options, watch)
  local sound, problem = check(settings, options)
  if not sound then
    return nil, problem
  end
  local note = options.on_note or function(_) end
  local workbench, message
  local runs, trials, noted = {}, {}, {}
  for index, setting in ipairs(settings) do
    local clone <close> = profile:clone()
    local on_decision, on_end
    if watch then
      on_decision, on_end = watch(index)
    end
    local result, failure = engine.run(clone, setting.policy, {
      binary = options.binary,
      binaries = options.binaries,
      params = params_of(setting, options),
      layout = options.measure and options.measure.layout or "nested",
      on_decision = on_decision,
    })
    if not result then
      return nil, ("%s\n  in run %d%s"):format(failure, index, setting.label and ", " .. setting.label or "")
    end
    if on_end then
      on_end(result)
    end
    runs[index] = merged(result, { label = setting.label or result.policy })
    -- Timings would make equal sweeps print different bytes.
    runs[index].seconds, runs[index].hottest, runs[index].notes = nil, nil, nil
    json.object(runs[index].params)

    if options.measure then
      if not workbench then
        workbench, message = bench.open(options.measure)
      end
      if workbench then
        trials[index], message = workbench:add(clone)
      end
      if not trials[index] then
        return nil, message
      end
    end
    for _, notes in ipairs({ result.notes, clone:notes() }) do
      for _, text in ipairs(notes) do
        if not noted[text] then
          noted[text] = true
          note(text)
        end
      end
    end
  end
  if not workbench then
    return runs
  end
  return measure(workbench, runs, trials, options.measure.maximize or {}, note)
end

return series
