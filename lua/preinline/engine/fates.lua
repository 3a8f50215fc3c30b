-- The names and descriptions of fates. A fate is what became of one calling context in a run of the pre-inliner: the
-- policy (the Lua hooks that decide) inlined or declined it, engine/guard.lua blocked it as a call that clang cannot
-- inline, or it was never offered to the policy, for one of several reasons.
--
-- The C engine records a fate for every node, and `result:fate` returns its name. `--explain`, `compare` and the HTML
-- report use these tables to group and describe them. To fold a context is to merge it into its function's base, the
-- record with no caller. A gap is a context with no samples of its own.
local fates = {}

---The fate that each answer of `should_inline` gives.
---@type table<preinline.Answer, string>
fates.of_answer = { [true] = "inlined", [false] = "declined", duplicate = "duplicated", never = "forbidden" }

---The fates that leave a mark in the profile, which asks clang to inline the call.
---@type table<string, true>
fates.inlined = { inlined = true, duplicated = true }

---Returns the key of `fates.why` for a call. That is its fate, or "undone" for a gap that the policy was asked about,
---but that stayed a gap because nothing below it was inlined.
---@param fate preinline.Fate
---@param was_asked boolean
---@return string
function fates.kind(fate, was_asked)
  return fate == "gap" and was_asked and "undone" or fate
end

---The description of each fate, as users see it.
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
