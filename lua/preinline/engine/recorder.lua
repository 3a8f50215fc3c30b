-- Records the decisions of one run of the pre-inliner, for the HTML report and for `compare`.
--
-- A run changes its profile in place, and merges the contexts that it does not inline. To show what became of each
-- original context, a recorder keeps a trace (csrc/trace) over an untouched copy of the input. It adds each decision to
-- the trace as the run makes it, and keeps beside it the reasons, Lua strings that the inlining policy gives with its
-- answers.
local context = require("preinline.names.context")
local core = require("preinline.core")
local engine = require("preinline.engine")

local recorder = {}

---The record of one run, and the two callbacks that fill it.
---@class preinline.RecordedRun
---@field trace preinline.Trace
---@field reasons table<integer, string> The policy's reason for each decision, by the decision's number.
---@field contexts table<integer, string> The context of each decision, as the policy saw it. This table is filled only
---on request.
---@field result preinline.Result The run's result, which `on_end` sets.
---@field on_decision fun(call: preinline.Call, answer: preinline.Answer, reason: string?)
---@field on_end fun(result: preinline.Result) Must be called while the run's profile is still open.

---Returns a copy of an MD5 profile, with each hash replaced by the function's name from the binaries. A run does the
---same to its own profile, and the input that the trace refers to must have the same names.
---@param profile preinline.Profile
---@param options { binary: preinline.Binary?, binaries: preinline.Binary[]? }
---@return preinline.Profile? copy Nil if there is no binary, or the profile's names are not hashed.
function recorder.named_copy(profile, options)
  local binaries = engine.binaries_in(options)
  if binaries[1] and profile:info().md5 then
    local copy = profile:clone()
    -- A failure means a wrong binary, which the run itself will report.
    core.name_profile(binaries, copy)
    return copy
  end
end

---Starts an empty record.
---@param input preinline.Profile A copy of the run's input, which the run does not change.
---@param keeps_contexts? boolean Whether to fill `contexts`.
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

---Returns the `limit` hottest calls that the runs decided differently, and the number of all such calls.
---@param recorded preinline.RecordedRun[] One or more runs on the same input.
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
