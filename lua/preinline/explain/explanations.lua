-- Implements `--explain`, which answers a user's question of why a call was or was not inlined. For each call that
-- matches a pattern, it gives the call's fate (what became of it in a run of the pre-inliner) and the reason.
--
-- The module makes an observer, which is told of each decision of the policy (the Lua hooks that decide) and of the
-- run's end. The observer adds each decision to a trace (csrc/trace), and copies what the policy saw of the calls that
-- may match. Afterwards the trace groups the input's contexts into calls: below a call that is not inlined, contexts
-- lose their outer frames, and those that become equal are decided together. Each group gives one explanation.
local context = require("preinline.names.context")
local core = require("preinline.core")
local engine = require("preinline.engine")
local fates = require("preinline.engine.fates")
local memoize = require("preinline.base.tables").memoize
local pattern = require("preinline.names.pattern")

---What became of one call, which stands for all the contexts that were decided together.
---@class preinline.Explanation
---@field context string The context that the policy saw or, if it was never asked, the hottest of `contexts`.
---@field callee string
---@field readable string The callee's demangled name.
---@field fate string The same as `result:fate` gives.
---@field why string The fate in words.
---@field count integer
---@field size? number The size that the policy saw or, if it was never asked, the measured one.
---@field size_from? string
---@field root? string The function that the call would be inlined into, if the policy was asked or the budget ran out.
---@field reason? string The reason that the policy gave.
---@field call? table<string, any> The fields of the call, as the policy saw them.
---@field contexts string[] The hottest few of the input's matching contexts that were decided as this one call.
---@field context_count integer The number of all such contexts.
---@field cuts { context: string, fate: string }[] The calls above `contexts` that were not inlined, where those
---contexts lost their outer frames.

---Turns one of the trace's groups into an explanation.
---@param group preinline.CallGroup
---@param asked { call: table?, context: string?, reason: string? } Empty if the policy was never asked about the call.
---@param describe_cut fun(cut: preinline.TracedContext): table
---@param demangle fun(name: string): string
---@return preinline.Explanation
local function explanation(group, asked, describe_cut, demangle)
  local contexts, cuts = {}, {}
  for index, member in ipairs(group.hottest) do
    contexts[index] = context.of(member.node)
    cuts[#cuts + 1] = member.cut and describe_cut(member.cut)
  end
  local callee = group.hottest[1].node:name()
  return {
    context = asked.context or contexts[1],
    callee = callee,
    readable = demangle(callee),
    fate = group.fate,
    why = fates.why[fates.kind(group.fate, group.decision ~= nil)],
    count = group.count,
    size = group.size,
    size_from = group.size_from,
    root = group.root,
    reason = asked.reason,
    call = asked.call,
    contexts = contexts,
    context_count = group.context_count,
    cuts = cuts,
  }
end

---Returns an observer that gives the run's result its `explanations`.
---@param input preinline.Profile The profile as it is before the run.
---@param text string A pattern, as names/pattern.lua reads it.
---@return preinline.Observer
local function new_observer(input, text)
  local trace, fields, asked, observer = core.trace(input), context.call_fields(), {}, {}
  trace:select(pattern.frames(text, trace:functions()))

  function observer.on_decision(call, _, reason)
    local number, selected = trace:add(call)
    if selected then
      local seen = {}
      for _, field in ipairs(fields) do
        seen[field] = call[field]
      end
      asked[number] = { call = seen, context = context.of_call(call), reason = reason }
    end
  end

  -- A cut is a call that was not inlined, at which the contexts below it lost their outer frames. Many calls lie below
  -- each cut, and share one description of it.
  local cuts = {}
  local function describe_cut(cut)
    local id = cut.node:id()
    cuts[id] = cuts[id] or { context = context.of(cut.node), fate = trace:fate(id) }
    return cuts[id]
  end

  function observer.finish(result)
    trace:finish(engine.steps_of(result))
    local explanations, demangle = {}, memoize(core.demangle)
    for rank = 1, trace:group() do
      local group = trace:call(rank)
      explanations[rank] = explanation(group, asked[group.decision] or {}, describe_cut, demangle)
    end
    result.explanations = explanations
  end

  return observer
end

return new_observer
