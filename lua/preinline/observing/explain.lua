-- Says what became of each call that matches a pattern, and why.
local context = require("preinline.observing.context")
local core = require("preinline.core")
local fates = require("preinline.engine.fates")
local pattern = require("preinline.observing.pattern")
local ranking = require("preinline.base.ranking")

local CONTEXTS_LISTED <const> = 3

local WHY <const> = {
  inlined = "the policy inlined it",
  duplicated = "the policy inlined it, and kept a copy of its samples in the callee's own profile",
  declined = "the policy declined it",
  forbidden = "the policy declined it, and forbade clang's own inliner to take it",
  budget = "never asked: the budget of the function being grown ran out first",
  callee_first = "never asked: the callee's turn came before its caller's, as in a call cycle or over a cold edge",
  parent_empty = "never asked: its caller has no samples in this context",
  gap = "never asked: it has no samples of its own",
  base = "not a call: this is the function's profile with no context",
  dropped = "never asked: its samples were left out of the profile",
}
local IDLE_BRIDGE <const> = "the policy inlined it, but that was undone, as it has no samples and nothing inlined below"

---@class preinline.Explanation
---@field context string As the policy saw it. For a call that was never asked about, the hottest of `contexts`.
---@field callee string
---@field readable string
---@field fate string As from result:fate.
---@field why string The fate in words.
---@field count integer
---@field reason? string The policy's own.
---@field call? table<string, any> What the policy saw.
---@field contexts string[] The hottest few of the input's matching contexts that were decided as this one call.
---@field context_count integer How many there are in all.
---@field cuts { context: string, fate: string }[] Where `contexts` lost their outer frames: parents not inlined.

-- The nearest caller that was not inlined: its subtree moved to its base, and was decided there.
-- `known` remembers the answer for each caller passed, with false for none.
local function cut_above(member, result, known)
  local caller, passed, cut = member.node:parent(), {}, nil
  for depth = member.depth - 1, 2, -1 do
    local id = caller:id()
    local fate = result:fate(id)
    passed[#passed + 1], cut = id, known[id]
    if cut == nil and not fates.inlined[fate] then
      cut = { context = context.of(caller, depth), fate = fate }
    end
    if cut ~= nil then
      break
    end
    caller = caller:parent()
  end
  for _, id in ipairs(passed) do
    known[id] = cut or false
  end
  return cut or nil
end

local function explanation(group, result, known_cuts)
  ---@type { node: preinline.Node, depth: integer }[]
  local members = ranking.hottest_first(group.members)
  local asked, contexts, cuts = group.asked, {}, {}
  for index = 1, math.min(#members, CONTEXTS_LISTED) do
    local member = members[index]
    contexts[index], cuts[#cuts + 1] = context.of(member.node, member.depth), cut_above(member, result, known_cuts)
  end
  local callee = members[1].node:name()
  return {
    context = asked.context or contexts[1],
    callee = callee,
    readable = core.demangle(callee),
    fate = group.fate,
    why = group.fate == "gap" and asked.call and IDLE_BRIDGE or WHY[group.fate],
    count = group.count,
    reason = asked.reason,
    call = asked.call,
    contexts = contexts,
    context_count = #members,
    cuts = cuts,
  }
end

---@param input preinline.Profile The profile as it is before the run.
---@param text string
---@return preinline.Observer
local function explain(input, text)
  local matches, callees = pattern.find(input, text)
  local asked, observer = {}, {}

  function observer.on_decision(call, answer, reason)
    if callees[call.callee] then
      local fields = {}
      for name, value in pairs(call) do
        fields[name] = value
      end
      fields.id = nil -- It follows the order of the input's records.
      asked[call.id] = { call = fields, context = context.of_call(call), answer = answer, reason = reason }
    end
  end

  function observer.finish(result)
    local groups, by_decider, known_cuts = {}, {}, {}
    for _, match in ipairs(matches) do
      local node = match.node
      local fate, decider = result:fate(node:id())
      -- Under gaps = "bridge", the policy is asked about a context with no samples too.
      local bridge = fate == "gap" and asked[decider] and asked[decider].call.gap
      if bridge and not fates.inlined[fates.of_answer[asked[decider].answer]] then
        fate = fates.of_answer[asked[decider].answer]
      end
      local key = fate .. decider
      if not by_decider[key] then
        by_decider[key] = {
          fate = fate,
          asked = (fates.asked[fate] or bridge) and asked[decider] or {},
          members = {},
          count = 0,
        }
        groups[#groups + 1] = by_decider[key]
      end
      local group, count = by_decider[key], node:entry()
      table.insert(group.members, { node = node, depth = match.depth, count = count })
      group.count = group.asked.call and group.asked.call.count
        or group.count + math.min(count, math.maxinteger - group.count)
    end
    result.explanations = {}
    for index, group in ipairs(ranking.hottest_first(groups)) do
      result.explanations[index] = explanation(group, result, known_cuts)
    end
    return true
  end

  return observer
end

return explain
