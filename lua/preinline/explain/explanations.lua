-- Implements `--explain`, which answers a user's question of why a call was or was not inlined. For each call that
-- matches a pattern, it gives the call's fate (what became of it in a run of the pre-inliner) and the reason.
--
-- The module makes an observer, which is told of each decision of the policy (the Lua hooks that decide) and of the
-- run's end. The observer adds each decision to a trace (csrc/trace), which keeps what the policy saw of the calls that
-- may match. Afterwards the trace groups the input's contexts into calls: below a call that is not inlined, contexts
-- lose their outer frames, and those that become equal are decided together. Each group gives one explanation,
-- which csrc/binding/explanations.c makes when it is wanted.
local core = require("preinline.core")
local engine = require("preinline.engine")
local fates = require("preinline.engine.fates")
local pattern = require("preinline.names.pattern")
local tables = require("preinline.base.tables")

local explanations = {}

---What became of one call, which stands for all the contexts that were decided together.
---@class preinline.Explanation
---@field context string The context that the policy saw or, if it was never asked, the hottest of `contexts`.
---@field callee string The callee's name as the profile has it.
---@field readable string The callee's demangled name.
---@field fate string The same as `result:fate` gives.
---@field why string The fate in words.
---@field count integer How often the call ran.
---@field size? number The size that the policy saw or, if it was never asked, the measured one.
---@field size_from? string How that size was measured.
---@field root? string The function that the call would be inlined into, if the policy was asked or the budget ran out.
---@field reason? string The reason that the policy gave.
---@field call? table<string, any> The fields of the call, as the policy saw them.
---@field contexts string[] The hottest few of the input's matching contexts that were decided as this one call.
---@field context_count integer The number of all such contexts.
---@field cuts { context: string, fate: string }[] The calls above `contexts` that were not inlined, where those
---contexts lost their outer frames.

---Returns the description of each fate, for the calls that the policy was asked about, or for the others.
---@param was_asked boolean
local function descriptions(was_asked)
  local why = {}
  for fate in pairs(fates.why) do
    why[fate] = fates.why[fates.kind(fate, was_asked)]
  end
  return why
end

---Returns an observer that gives the run's result its `explanations`.
---@param input preinline.Profile The profile as it is before the run. The run may then change it.
---@param text string A pattern, as names/pattern.lua reads it.
---@param is_lazy? boolean
---@return preinline.Observer
function explanations.observer(input, text, is_lazy)
  local trace, reasons, observer = core.trace(input), {}, {}
  trace:select(pattern.frames(text, trace:functions()))

  function observer.on_decision(call, _, reason)
    reasons[trace:add(call)] = reason
  end

  function observer.finish(result)
    local steps = engine.steps_of(result)
    trace:finish(steps)
    trace:group()
    local explainer = core.explainer(trace, steps, reasons, descriptions(true), descriptions(false))
    getmetatable(result).explainer = explainer
    result.explanations = is_lazy and explainer:records() or tables.copy_list(explainer:records())
  end

  return observer
end

---Returns the source of a result's `explanations`, which can also sketch them for printing.
---@param result preinline.ObservedResult
---@return preinline.Explainer
function explanations.explainer_of(result)
  return getmetatable(result).explainer
end

return explanations
