-- Follows one run, and keeps what the report and `compare` need of it.
local context = require("preinline.names.context")
local core = require("preinline.core")
local engine = require("preinline.engine")

local recorder = {}

---@class preinline.RecordedRun
---@field trace preinline.Trace
---@field reasons table<integer, string> By the number of the decision.
---@field contexts table<integer, string> Likewise, as the policy saw them. Empty unless they were asked for.
---@field result preinline.Result Once the run has ended.
---@field on_decision fun(call: preinline.Call, answer: preinline.Answer, reason: string?)
---@field on_end fun(result: preinline.Result) Needs the run's profile open.

---A run gives hashed names their text from the binaries, so the input that it is observed against needs that too.
---@param profile preinline.Profile
---@param options { binary: preinline.Binary?, binaries: preinline.Binary[]? }
---@return preinline.Profile? copy Nil if there is nothing to name.
function recorder.named_copy(profile, options)
  local binaries = engine.binaries_in(options)
  if binaries[1] and profile:info().md5 then
    local copy = profile:clone()
    -- The run will tell of a wrong binary.
    core.name_profile(binaries, copy)
    return copy
  end
end

---@param input preinline.Profile As it is before the run.
---@param keeps_contexts? boolean
---@return preinline.RecordedRun
function recorder.new(input, keeps_contexts)
  local trace, reasons, contexts = core.trace(input), {}, {}
  local recorded = { trace = trace, reasons = reasons, contexts = contexts }
  function recorded.on_decision(call, _, reason)
    local number = trace:add(call)
    reasons[number], contexts[number] = reason, keeps_contexts and context.of_call(call) or nil
  end
  function recorded.on_end(result)
    trace:finish(engine.steps_of(result))
    recorded.result = result
  end
  return recorded
end

---The calls on which some runs differ.
---@param recorded preinline.RecordedRun[] One at least.
---@param limit integer
---@return preinline.DifferingCall[] hottest
---@return integer count
function recorder.differences(recorded, limit)
  local others = {}
  for index = 2, #recorded do
    others[index - 1] = recorded[index].trace
  end
  return recorded[1].trace:differences(others, limit)
end

return recorder
