-- Several policies on one profile, and the hottest calls on which they differ.
local check_options = require("preinline.base.options").check
local context = require("preinline.base.context")
local core = require("preinline.core")
local engine = require("preinline.engine")
local extend = require("preinline.base.options").extend
local fates = require("preinline.engine.fates")
local json = require("preinline.base.json")
local run_list = require("preinline.searching.run_list")

local DEFAULT_TOP <const> = 10
local OPTIONS <const> = extend(run_list.OPTIONS, { top = "number" })
local SETTING_KEYS <const> = { label = "string", params = "table", policy = "any" }

---@class preinline.CompareOptions: preinline.SeriesOptions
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

---@param trace preinline.Trace
---@param reasons table<integer, string> By the number of the decision.
local function decision_on(node, trace, reasons)
  local fate, number, size = trace:fate(node:id())
  return { fate = fate, inlined = fates.inlined[fate] or false, reason = reasons[number], size = size }
end

---@param traces preinline.Trace[]
---@param reasons table<integer, string>[] For each trace.
---@return preinline.Difference[] hottest
---@return integer count
local function list_differences(traces, reasons, baselines, top)
  if not traces[1] then
    return {}, 0
  end
  local hottest, count = traces[1]:differences(table.move(traces, 2, #traces, 1, {}), top)
  local differences = {}
  for rank, found in ipairs(hottest) do
    local node, decisions = found.node, {}
    for index = 1, baselines do
      decisions[index] = json.object({})
    end
    for index, trace in ipairs(traces) do
      decisions[baselines + index] = decision_on(node, trace, reasons[index])
    end
    differences[rank] = {
      context = rank <= DEFAULT_TOP and node:context() or context.of(node, found.depth),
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

  local traces, reasons = {}, {}
  local outcome, message = run_list.run(profile, settings, options, function()
    local trace, given = core.trace(profile), {}
    traces[#traces + 1], reasons[#reasons + 1] = trace, given
    local function on_decision(call, _, reason)
      given[trace:add(call)] = reason
    end
    local function on_end(result)
      trace:finish(engine.steps_of(result))
    end
    return on_decision, on_end
  end)
  if not outcome then
    return nil, message
  end

  local top = math.floor(math.max(math.min(options.top or DEFAULT_TOP, math.maxinteger), 0)) -- It may be math.huge.
  local differences, differing = list_differences(traces, reasons, #outcome.runs - #traces, top)
  return { runs = outcome.runs, notes = outcome.notes, differences = differences, differing = differing }
end

return compare
