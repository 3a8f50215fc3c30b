-- Inlines every call, with no budget.

---@type preinline.PolicySource
return {
  -- Otherwise a callee whose turn comes first would be folded before its caller is asked.
  cycles = "defer",
  budget = function()
    return math.huge
  end,
  should_inline = function()
    return true, "everything is inlined"
  end,
}
