-- Says what became of each call that matches a pattern, and why.
local core = require("preinline.core")
local pattern = require("preinline.experiments.pattern")

local CONTEXTS_LISTED <const> = 3

local WHY <const> = {
  inlined = "the policy inlined it",
  duplicated = "the policy inlined it, and kept a copy of its samples in the callee's own profile",
  declined = "the policy declined it",
  budget = "never asked: the budget of the function being grown ran out first",
  callee_first = "never asked: the callee's turn came before its caller's, as in a call cycle or over a cold edge",
  parent_empty = "never asked: its caller has no samples in this context",
  gap = "never asked: it has no samples of its own",
  base = "not a call: this is the function's profile with no context",
  dropped = "never asked: its samples were left out of the profile",
}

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
---@field folded boolean Some of them lost their outer frames first, because a caller there was not inlined.

local function by_count(a, b)
  if a.count ~= b.count then
    return a.count > b.count
  end
  return a.place < b.place
end

local function explanation(group, asked)
  table.sort(group.members, by_count)
  local contexts = {}
  for index = 1, math.min(#group.members, CONTEXTS_LISTED) do
    contexts[index] = group.members[index].node:context()
  end
  local callee, context = group.members[1].node:name(), asked.context or contexts[1]
  return {
    context = context,
    callee = callee,
    readable = core.demangle(callee),
    fate = group.fate,
    why = WHY[group.fate],
    count = group.count,
    reason = asked.reason,
    call = asked.call,
    contexts = contexts,
    context_count = #group.members,
    folded = #group.members > 1 or context ~= contexts[1],
  }
end

---@param input preinline.Profile The profile as it is before the run.
---@param text string
---@return preinline.Observer
local function explain(input, text)
  local nodes, callees = pattern.find(input, text)
  local asked, observer = {}, {}

  function observer.on_decision(call, _, reason)
    if callees[call.callee] then
      local fields = {}
      for name, value in pairs(call) do
        fields[name] = value
      end
      fields.id = nil -- It follows the order of the input's records.
      asked[call.id] = { call = fields, context = call.context, reason = reason }
    end
  end

  function observer.finish(result)
    local groups, by_decider = {}, {}
    for place, node in ipairs(nodes) do
      local fate, decider = result:fate(node:id())
      local key = fate .. decider
      if not by_decider[key] then
        local was_asked = fate == "inlined" or fate == "duplicated" or fate == "declined"
        by_decider[key] = { fate = fate, asked = was_asked and asked[decider] or {}, members = {}, place = place, count = 0 }
        groups[#groups + 1] = by_decider[key]
      end
      local group, count = by_decider[key], node:entry()
      table.insert(group.members, { node = node, count = count, place = place })
      group.count = group.asked.call and group.asked.call.count or group.count + math.min(count, math.maxinteger - group.count)
    end
    table.sort(groups, by_count)
    result.explanations = {}
    for index, group in ipairs(groups) do
      result.explanations[index] = explanation(group, group.asked)
    end
    return true
  end

  return observer
end

return explain
