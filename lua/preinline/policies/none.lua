-- The policy `none`: declines every call. Each calling context is then merged into its function's own record, so the
-- output has one record for each function and no `ShouldBeInlined` attribute. clang's ordinary inliner still inlines by
-- its own cost model, so this policy is the baseline that shows what pre-inlining adds.
--
-- A policy needs no more than `should_inline`, which returns an answer and a reason. Keys that are left out come from
-- the policy `llvm`. docs/reference/policies.md describes them all.

---@type preinline.PolicySource
return {
  should_inline = function()
    return false, "nothing is inlined"
  end,
}
