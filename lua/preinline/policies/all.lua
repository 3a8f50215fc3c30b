-- The policy `all`: asks clang to inline every call in the profile, with no limit on a function's size.
--
-- A policy decides which calling contexts of a sample profile get LLVM's `ShouldBeInlined` attribute. This one and
-- `none` are the two extremes, and serve as baselines in `preinline compare`. Keys that are left out come from the
-- policy `llvm`. docs/reference/policies.md describes them all.

---@type preinline.PolicySource
return {
  -- Functions are visited callers first, but in a call cycle a callee may come before its caller. By default the
  -- callee's contexts are then merged into its out-of-line record, and the policy is not asked. "defer" makes them wait
  -- for the caller's decision.
  cycles = "defer",
  budget = function()
    return math.huge
  end,
  should_inline = function()
    return true, "everything is inlined"
  end,
}
