-- Several policies on one profile, and the hottest calls on which they differ.
local check_options = require("preinline.base.options").check
local context = require("preinline.names.context")
local extend = require("preinline.base.tables").extend
local fates = require("preinline.engine.fates")
local json = require("preinline.base.json")
local recorder = require("preinline.engine.recorder")
local report = require("preinline.report")
local series = require("preinline.experiment.series")

local DEFAULT_TOP <const> = 10
local SETTING_KEYS <const> = { label = "string", params = "table", policy = "any" }
local OPTIONS <const> = extend(series.OPTIONS, report.OPTIONS, { top = "number" })

---@class preinline.CompareOptions: preinline.SeriesOptions, preinline.ReportOptions
---@field top? integer How many differences to list. Default 10.

---@class preinline.Difference
---@field context string In the input. After the hottest ten, one of over 1,000 frames is shortened.
---@field caller string
---@field site string
---@field callee string
---@field count integer The least that a policy was shown, or its entry if all saw it summed with other contexts.
---@field decisions { fate: string, inlined: boolean, reason: string?, size: number? }[] One for each run; a
---baseline's is empty.

---@class preinline.Comparison: preinline.Series
---@field differences preinline.Difference[] Hottest first.
---@field differing integer How many calls differ in all.

---@param recorded preinline.RecordedRun
local function decision_on(node, recorded)
  local fate, number, size = recorded.trace:fate(node:id())
  return { fate = fate, inlined = fates.inlined[fate] or false, reason = recorded.reasons[number], size = size }
end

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

---Runs each policy on a clone of the profile.
---@param profile preinline.Profile
---@param policies (string|preinline.Setting)[] Names or paths, or settings.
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
  local named <close> = recorder.named_copy(profile, options)
  local input, recorded = named or profile, {}
  local outcome, message = series.run(profile, settings, options, function()
    recorded[#recorded + 1] = recorder.new(input)
    return recorded[#recorded].on_decision, recorded[#recorded].on_end
  end)
  if not outcome then
    return nil, message
  end

  local top = math.floor(math.max(math.min(options.top or DEFAULT_TOP, math.maxinteger), 0)) -- It may be math.huge.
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
