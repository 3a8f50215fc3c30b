-- Evaluates the settings of an experiment, for `compare`, `sweep` and `tune`. A setting is an inlining policy with
-- values for its parameters.
--
-- Evaluation has two steps. `evaluate` runs the policy on a clone of the profile, which gives a build: the output
-- profile, and the prohibitions (an inline replay file of the calls that the policy forbade). `measure_runs` then has
-- the user's command compile and measure the builds (experiment/measurer.lua), which gives figures such as size or
-- time. Measuring takes far longer than running a policy, so runs that give the same build share one trial, the record
-- of that build's measurements. A baseline is a setting that the others are compared with.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local engine = require("preinline.engine")
local figures = require("preinline.experiment.figures")
local files = require("preinline.base.files")
local job = require("preinline.experiment.job")
local json = require("preinline.base.json")
local measurer = require("preinline.experiment.measurer")
local policies = require("preinline.engine.policy")
local tables = require("preinline.base.tables")
local toolchain = require("preinline.engine.toolchain")

local evaluator = {}

-- stylua: ignore
evaluator.OPTIONS = {
  binary = "userdata", binaries = "table", lto = "boolean", measure = "table",
  mend = "boolean", on_note = "function", params = "table",
}

local BASELINE_KEYS <const> = { label = "string", params = "table", policy = "any", profile = "string|boolean" }

---A policy to run, with its parameters. A baseline may have a finished `profile` in place of a policy.
---@class preinline.Setting
---@field policy? string|table|function As for `preinline.run`.
---@field params? table<string, any> Values for the policy's parameters.
---@field profile? string|false The path of a finished profile, or false for none.
---@field label? string The name of its row.
---@field is_baseline? boolean The experiment's shared `params` do not apply to a baseline.

---@class preinline.EvaluatorOptions
---@field binary? preinline.Binary The profiled binary, which gives sizes in bytes.
---@field binaries? preinline.Binary[] In place of `binary`: a program and its shared libraries.
---@field params? table<string, any> Parameters for every run but a baseline. A setting's own parameters win.
---@field mend? boolean As for `preinline.run`, in every run. False turns off its corrections.
---@field lto? boolean As for `preinline.run`, in every run.
---@field measure? preinline.MeasureOptions How each run's profile is built and measured. Without it, nothing is built.
---@field on_note? fun(text: string, is_progress?: true) Receives progress, and problems that do not end the experiment.

---One run of an experiment. It also has the plain fields of the policy's result, if a policy ran.
---@class preinline.SeriesRun: preinline.Result, preinline.Measurement
---@field label string The name of its row.
---@field baseline? true Set if the run is a baseline.
---@field profile? string The path of the profile that was measured.
---@field forbid_file? string The path of the inline replay file that was measured with the profile.
---@field error? string The reason why the run has no figures.
---@field speedup? number In `compare` and `sweep`, with a test that is timed 6 times or more: the first run's time
---divided by this one's, as the median over the rounds.
---@field speedup_spread? { low: number, high: number } The 95% confidence interval of `speedup`.
---@field pareto? boolean The run is on the Pareto front: no other run beats it on all figures.
---@field resumed? boolean The figures come from an earlier experiment.
---@field built? true The project's tree was left built with this run's profile.
---@field same_as? integer The index of the first run that gave the same build.

---A function that starts recording a run's decisions. It returns the run's `on_decision` hook, and a function that is
---called with the run's result before the output profile is closed.
---@alias preinline.RecorderFactory fun(): function, fun(result: preinline.Result)

---@class preinline.Evaluator
---@field note fun(text: string, is_progress?: true)
---@field notes string[] The notes and warnings so far, without the progress.
---@field repeats integer The number of times that each build is measured.
---@field trials table<preinline.SeriesRun, preinline.Trial> Runs that give the same build have one trial.
---@field done integer The number of measurements so far, for the progress lines. `tune` counts stored results too.
---@field total? integer The most measurements that the experiment will take, for the progress lines.
---@field private profile preinline.Profile
---@field private options preinline.EvaluatorOptions
---@field private binaries preinline.Binary[] The program, and then its shared libraries.
---@field private experiment string The experiment's identity, which is the same when it starts again after an
---interruption.
---@field private measurer? preinline.Measurer Opened when the first build needs it.
---@field private noted table<string, true> The notes that are not to be repeated.
---@field private loaded table<any, any> The policies that `check` has loaded, by their source.
local Evaluator = {}
Evaluator.__index = Evaluator

---Turns a user's baseline into a setting. Raises an error on misuse.
---@param given any A policy as for `preinline.run`, or a setting.
---@return preinline.Setting
function evaluator.baseline(given)
  local is_setting = type(given) == "table" and (given.policy or given.profile ~= nil)
  local setting = is_setting and given or { policy = given }
  check_options(setting, BASELINE_KEYS, "key of a baseline")
  if setting.profile ~= nil and (setting.policy or setting.params or setting.profile == true) then
    error("a baseline has either a policy, or a profile that is a path or false", 0)
  end
  return tables.extend(setting, { is_baseline = true })
end

---Returns the experiment's shared parameters, overridden by the setting's own. A baseline gets only its own.
---@private
function Evaluator:params_of(setting)
  return tables.extend(not setting.is_baseline and self.options.params or {}, setting.params or {})
end

---Reports each note that has not been reported before, and adds it to `notes`.
---@param ... string
function Evaluator:note_once(...)
  for _, note in ipairs({ ... }) do
    if not self.noted[note] then
      self.noted[note], self.notes[#self.notes + 1] = true, note
      self.note(note)
    end
  end
end

---Returns why a baseline cannot be used with these measuring options, if it cannot. No file is read.
---@param setting preinline.Setting
---@param measure? preinline.MeasureOptions
---@return string? message
function evaluator.check_baseline(setting, measure)
  if not setting.policy and not measure then
    return "a baseline that is no policy can only be measured, and there is no command to do that"
  elseif setting.profile == false and measure and job.uses(measure.command or "", "{}") then
    return "the baseline with no profile has no path to put for {}: give the command {flags} instead"
  end
end

---Finds a missing policy, a wrong parameter or a baseline that cannot be measured, without running anything.
---@param setting preinline.Setting
---@return string? problem
function Evaluator:check(setting)
  if not setting.policy then
    return evaluator.check_baseline(setting, self.options.measure)
  end
  local message
  if not self.loaded[setting.policy] then
    self.loaded[setting.policy], message = policies.load(setting.policy)
  end
  return message or (select(2, policies.params(self.loaded[setting.policy], self:params_of(setting))))
end

---Sets the text by which an interrupted experiment finds its stored results: its kind, and the settings that it starts
---with. A folder on disk is named by the text's digest (experiment/measurer.lua), so the text's form must not change.
---@param kind string
---@param settings preinline.Setting[]
function Evaluator:name_experiment(kind, settings)
  local words = { kind }
  for _, setting in ipairs(settings) do
    local params, subject = self:params_of(setting), setting.policy or setting.profile
    words[#words + 1] = type(subject) == "string" and subject or type(subject)
    for _, name in ipairs(tables.sorted_keys(params)) do
      words[#words + 1] = ("%s=%s"):format(name, params[name])
    end
  end
  self.experiment = table.concat(words, "\0")
end

---Returns the text of a run's inline replay file, and warns if the measuring command cannot pass that file to clang, or
---to a link with LTO.
---@private
---@param result preinline.Result
---@return string? prohibitions
---@return string? message
function Evaluator:prohibitions_of(result)
  local prohibitions, notes = result:prohibitions()
  if not prohibitions then
    return nil, notes --[[@as string]]
  end
  ---@cast notes string[]
  -- The notes differ only in their numbers from one setting to the next, so each is given once for each policy.
  for _, note in ipairs(notes) do
    local template = result.policy .. "\0" .. note:gsub("[%d,.]+", "")
    if not self.noted[template] then
      self.noted[template] = true
      self:note_once(("%s (in the first such run of %s)"):format(note, result.policy))
    end
  end
  local command = self.options.measure.command
  if prohibitions ~= "" and command and not job.uses(command, "{flags}") then
    local warning = "warning: %s forbids calls, but the command has no {flags}, so clang will not hear of that"
    self:note_once(warning:format(result.policy))
  elseif prohibitions ~= "" and not self.binaries[1] then
    self:note_once("warning: without -b, {flags} lacks what a link with LTO needs to obey the prohibitions")
  end
  return prohibitions
end

---Runs a setting's policy on a clone of the profile, and serializes the build if it is to be measured.
---@private
---@return table? run
---@return string? message
---@return preinline.Build? build Nil if nothing is measured.
function Evaluator:run_policy(setting, new_recorder)
  local options, on_decision, on_end = self.options, nil, nil
  local clone <close> = self.profile:clone()
  local measure, tools = options.measure or {}, toolchain.oldest(self.binaries)
  toolchain.drop_unsupported(tools, clone)
  if new_recorder then
    on_decision, on_end = new_recorder()
  end
  local result, message = engine.run(clone, policies.fresh_source(setting.policy), {
    binary = options.binary,
    binaries = options.binaries,
    mend = options.mend,
    lto = options.lto,
    params = self:params_of(setting),
    layout = measure.layout or toolchain.layout(tools, measure.format),
    on_decision = on_decision,
  })
  if not result then
    return nil, message
  end
  if on_end then
    on_end(result)
  end
  self:note_once(table.unpack(result.notes))
  local run, build = tables.extend(result, { label = setting.label or result.policy }), nil
  -- Timings are removed, or equal experiments would print different bytes. Notes are reported once for all runs.
  run.seconds, run.hottest, run.notes = nil, nil, nil
  json.object(run.params)

  if options.measure then
    build = {}
    build.prohibitions, message = self:prohibitions_of(result)
    if build.prohibitions then
      build.profile, message = clone:serialize({ format = options.measure.format })
    end
    if not build.profile then
      return nil, message
    end
  end
  self:note_once(table.unpack(clone:notes()))
  return run, nil, build
end

---Like `run_policy`, for a baseline that is a finished profile or no profile. The file's bytes are measured as they
---are. They are parsed only so that a wrong file is refused before anything is compiled.
local function read_finished_profile(setting)
  local bytes, message
  if setting.profile then
    bytes, message = files.read(setting.profile)
  end
  if bytes then
    local parsed <close>, problem = core.parse(bytes, { name = files.label(setting.profile) })
    message = not parsed and problem or nil
  end
  if message then
    return nil, message
  end
  return { label = setting.label or setting.profile or "no-profile" }, nil, { profile = bytes, prohibitions = "" }
end

---Runs a setting and registers its build with the measurer. Nothing is measured until `measure_runs`.
---@param setting preinline.Setting
---@param new_recorder? preinline.RecorderFactory
---@return preinline.SeriesRun? run
---@return string? message
---@return true? is_setting_error Only this setting failed, so other settings may still succeed.
function Evaluator:evaluate(setting, new_recorder)
  local run, message, build
  if setting.policy then
    run, message, build = self:run_policy(setting, new_recorder)
  else
    run, message, build = read_finished_profile(setting)
  end
  if not run then
    return nil, message, true
  end
  run.baseline = setting.is_baseline
  local options = self.options
  if not options.measure then
    return run
  elseif not self.measurer then
    self.measurer, message = measurer.open(options.measure, self.binaries, options.lto, self.experiment)
  end
  if self.measurer then
    self.trials[run], message = self.measurer:add(build --[[@as preinline.Build]])
  end
  local trial = self.trials[run]
  if not trial then
    return nil, message
  end
  if trial.stored > 0 and not options.measure.state then
    self:note_once("resuming an interrupted run with the results that it stored (--fresh measures again)")
  end
  run.profile, run.forbid_file, trial.label = trial.path, trial.forbid_file, trial.label or run.label
  return run
end

---Returns the key (a digest) of the build that a setting gives, or nil if its policy fails. Nothing is written or
---noted, so the tuner can learn cheaply whether two settings differ.
---@param setting preinline.Setting
---@return string?
function Evaluator:build_key(setting)
  local _, _, build = evaluator.new(self.profile, tables.extend(self.options, { on_note = false })):run_policy(setting)
  return build and measurer.key(build)
end

---Measures the runs' builds until each has `count` results or has failed. Repeats go in rounds, so that drift in the
---machine's speed affects every build alike, and so that no two measurements of one build run at once.
---@param runs preinline.SeriesRun[]
---@param count integer
---@return true? ok
---@return string? message
function Evaluator:measure_runs(runs, count)
  local trials, labels = {}, {}
  for _, run in ipairs(runs) do
    local trial = self.trials[run]
    trials[#trials + 1] = not labels[trial] and trial or nil
    labels[trial] = labels[trial] or run.label
  end
  local function on_done(trial)
    self.done = self.done + 1
    local outcome = trial.error and "failed: " .. trial.error or figures.describe(trial.results[#trial.results])
    self.note(("[%d/%d] %s: %s"):format(self.done, self.total, labels[trial], outcome), true)
  end
  for round = 1, count do
    local waiting = {}
    for _, trial in ipairs(trials) do
      waiting[#waiting + 1] = #trial.results < round and not trial.error and trial or nil
    end
    if waiting[1] then
      local ok, message = self.measurer:run(waiting, on_done, self.note)
      if not ok then
        return nil, message
      end
    end
    for _, trial in ipairs(waiting) do
      if trial.ignored[1] then
        self:note_once("ignored, since the value is not a plain number: " .. table.concat(trial.ignored, " "))
      end
    end
  end
  return true
end

---Gives a run the median and the spread (lowest to highest) of each figure, or else an `error`. Only the first
---`repeats` results count, since a trial may have more that were stored.
---@param run preinline.SeriesRun
function Evaluator:set_figures(run)
  local repeats, trial = self.repeats, self.trials[run]
  local summary = trial.results[repeats] and figures.summarize(table.move(trial.results, 1, repeats, 1, {}))
  if not summary then
    run.error = trial.error
  elseif not next(summary.measured) then
    run.error = "the repeats have no figure in common"
  else
    run.measured, run.spread, run.resumed = summary.measured, summary.spread, trial.stored >= repeats or nil
  end
end

---Ends the experiment, and must be called even after a failure. An experiment that never gets here counts as
---interrupted, and the next identical one reuses its results.
---@param best? preinline.SeriesRun With `measure.build`, the run for which the tree is left built.
function Evaluator:finish(best)
  local is_built = self.measurer
    and self.measurer:finish(self.trials[best], function(note)
      self:note_once(note)
    end)
  if best and is_built then
    best.built = true
  end
end

---@param profile preinline.Profile The evaluator does not change it.
---@param options preinline.EvaluatorOptions
---@return preinline.Evaluator
function evaluator.new(profile, options)
  if options.measure then
    measurer.check(options.measure)
  end
  return setmetatable({
    profile = profile,
    options = options,
    binaries = engine.binaries_in(options),
    note = options.on_note or function(_, _) end,
    repeats = options.measure and options.measure.repeats or 1,
    done = 0,
    trials = {},
    notes = {},
    noted = {},
    loaded = {},
  }, Evaluator)
end

return evaluator
