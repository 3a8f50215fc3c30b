-- Says what became of each call that matches a pattern, and why.
local context = require("preinline.names.context")
local core = require("preinline.core")
local engine = require("preinline.engine")
local fates = require("preinline.engine.fates")
local memoize = require("preinline.base.tables").memoize
local pattern = require("preinline.names.pattern")

---@class preinline.Explanation
---@field context string As the policy saw it. For a call that was never asked about, the hottest of `contexts`.
---@field callee string
---@field readable string
---@field fate string As from result:fate.
---@field why string The fate in words.
---@field count integer
---@field size? number What the policy saw or, if it was never asked, what was measured.
---@field size_from? string
---@field root? string The function being grown when it was asked about, or whose budget ran out.
---@field reason? string The policy's own.
---@field call? table<string, any> What the policy saw.
---@field contexts string[] The hottest few of the input's matching contexts that were decided as this one call.
---@field context_count integer How many there are in all.
---@field cuts { context: string, fate: string }[] Where `contexts` lost their outer frames: parents not inlined.

---Returns a function that describes a cut. Many calls lie below each, and share its description.
---@param trace preinline.Trace
local function cut_describer(trace)
  local known = {}
  return function(cut)
    local id = cut.node:id()
    known[id] = known[id] or { context = context.of(cut.node), fate = trace:fate(id) }
    return known[id]
  end
end

---@param group preinline.CallGroup
---@param asked { call: table?, context: string?, reason: string? }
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

---@param input preinline.Profile The profile as it is before the run.
---@param text string
---@return preinline.Observer
local function explain(input, text)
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

  function observer.finish(result)
    trace:finish(engine.steps_of(result))
    local explanations, describe_cut, demangle = {}, cut_describer(trace), memoize(core.demangle)
    for rank = 1, trace:group() do
      local group = trace:call(rank)
      explanations[rank] = explanation(group, asked[group.decision] or {}, describe_cut, demangle)
    end
    result.explanations = explanations
  end

  return observer
end

return explain
