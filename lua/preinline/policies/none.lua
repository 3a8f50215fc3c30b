-- Inlines nothing, which leaves one record for each function.

---@type preinline.PolicySource
return {
  should_inline = function()
    return false, "nothing is inlined"
  end,
}
