-- Implements `preinline.compare` and the `compare` command: runs several inlining policies on one profile, and lists
-- the hottest calls that they decide differently, so that a user can choose between the policies or see what an edit of
-- one changed.
--
-- experiment/series.lua does the runs, and measures them if a command is given. Each run merges contexts in its own
-- way, so the outputs cannot be compared directly. Instead, engine/recorder.lua notes each decision under the contexts
-- of the unchanged input, which all runs share. A call's fate is what became of it in a run: inlined, declined, never
-- asked about, and so on.
local check_options = require("preinline.base.options").check
local context = require("preinline.names.context")
local extend = require("preinline.base.tables").extend
local fates = require("preinline.engine.fates")
local json = require("preinline.base.json")
local recorder = require("preinline.engine.recorder")
local report = require("preinline.report")
local report_options = require("preinline.report.options")
local series = require("preinline.experiment.series")

local DEFAULT_TOP <const> = 10
local SETTING_KEYS <const> = { label = "string", params = "table", policy = "any" }
local OPTIONS <const> = extend(series.OPTIONS, report_options.REPORT, { top = "number" })

---The options of `preinline.compare`.
---@class preinline.CompareOptions: preinline.SeriesOptions, preinline.ReportOptions
---@field top? integer The number of differences to list. The default is 10.

---A call that some of the policies inline and others do not.
---@class preinline.Difference
---@field context string The call's context in the input. A context of over 1,000 frames is shortened to its last two,
---except in the ten hottest differences.
---@field caller string The function that makes the call.
---@field site string The call's place in that function.
---@field callee string The function that is called.
---@field count integer The lowest count that any policy saw for the call. If every policy saw it merged with other
---contexts, this is the context's own entry count.
---@field decisions { fate: string, inlined: boolean, reason: string?, size: number? }[] One entry for each run. A
---baseline's entry is empty.

---What `preinline.compare` returns.
---@class preinline.Comparison: preinline.Series
---@field differences preinline.Difference[] The hottest comes first.
---@field differing integer The number of calls that differ, whether listed or not.

---Returns what one run decided about a context of the input.
---@param recorded preinline.RecordedRun
local function decision_on(node, recorded)
  local fate, number, size = recorded.trace:fate(node:id())
  return { fate = fate, inlined = fates.inlined[fate] or false, reason = recorded.reasons[number], size = size }
end

---Returns the `top` hottest differences, and the total number of differences. `baselines` is the number of baseline
---runs, which come first and are not recorded.
---@param recorded preinline.RecordedRun[]
---@return preinline.Difference[] hottest
---@return integer count
local function list_differences(recorded, baselines, top)
  if not recorded[1] then
    return {}, 0
  end
  local hottest, count = recorder.differences(recorded, top)
  local differences = {}
  for rank, found in ipairs(hottest) do
    local node, decisions = found.node, {}
    for index = 1, baselines do
      decisions[index] = json.object({})
    end
    for index, run in ipairs(recorded) do
      decisions[baselines + index] = decision_on(node, run)
    end
    differences[rank] = {
      context = rank <= DEFAULT_TOP and node:context() or context.of(node),
      caller = assert(node:parent()):name(),
      site = node:site(),
      callee = node:name(),
      count = found.count,
      decisions = decisions,
    }
  end
  return differences, count
end

---Runs each policy on a clone of the profile, compares the decisions, and writes a report if the options ask for one.
---@param profile preinline.Profile
---@param policies (string|preinline.Setting)[] Each is a policy's name or path, or a policy with parameters.
---@param options? preinline.CompareOptions
---@return preinline.Comparison? comparison
---@return string? message
local function compare(profile, policies, options)
  options = check_options(options, OPTIONS)
  local settings = {}
  for index, policy in ipairs(policies) do
    local setting = type(policy) == "table" and policy.policy and policy or { policy = policy }
    settings[index] = check_options(setting, SETTING_KEYS, "key of a setting")
  end

  local page <close>, problem = report.open(options)
  if problem then
    return nil, problem
  end
  -- A run replaces MD5 hashes with the binaries' names, so the input that it is recorded against needs those names too.
  local named <close> = recorder.named_copy(profile, options)
  local input, recorded = named or profile, {}
  local outcome, message = series.run(profile, settings, options, function()
    recorded[#recorded + 1] = recorder.new(input)
    return recorded[#recorded].on_decision, recorded[#recorded].on_end
  end)
  if not outcome then
    return nil, message
  end

  local top = math.floor(math.max(math.min(options.top or DEFAULT_TOP, math.maxinteger), 0)) -- `top` may be math.huge.
  local baselines = #outcome.runs - #recorded
  local differences, differing = list_differences(recorded, baselines, top)
  local comparison = { runs = outcome.runs, notes = outcome.notes, differences = differences, differing = differing }
  if not page then
    return comparison
  end
  local labels = {}
  for index = 1, #recorded do
    labels[index] = outcome.runs[baselines + index].label
  end
  page:add_comparison(input, recorded, labels)
  page:add_runs(outcome, series.facts(outcome, settings, options, {}))
  return page:publish(table.concat(labels, " against "), comparison)
end

return compare
