-- What can become of a context, as `result:fate` names it.
local fates = {}

---By the policy's answer.
---@type table<preinline.Answer, string>
fates.of_answer = { [true] = "inlined", [false] = "declined", duplicate = "duplicated", never = "forbidden" }

---Those that leave a mark.
---@type table<string, true>
fates.inlined = { inlined = true, duplicated = true }

---A call's fate, or "undone" for a gap that stays one though the policy was asked about it.
---@param fate preinline.Fate
---@param was_asked boolean
---@return string
function fates.kind(fate, was_asked)
  return fate == "gap" and was_asked and "undone" or fate
end

---Each kind in words.
---@type table<string, string>
fates.why = {
  inlined = "the policy inlined it",
  duplicated = "the policy inlined it, and kept a copy of its samples in the callee's own profile",
  declined = "the policy declined it",
  forbidden = "the policy declined it, and forbade clang's own inliner to take it",
  blocked = "clang would not inline it, so it was folded whatever the policy said",
  budget = "never asked: the budget of the function being grown ran out first",
  callee_first = "never asked: the callee's turn came before its caller's, as in a call cycle or over a cold edge",
  parent_empty = "never asked: its caller has no samples in this context",
  gap = "never asked: it has no samples of its own",
  base = "not a call: this is the function's profile with no context",
  dropped = "never asked: its samples were left out of the profile",
  undone = "the policy inlined it, but that was undone, as it has no samples and nothing inlined below",
}

return fates
