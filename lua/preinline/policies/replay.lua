-- Inlines what the profiled binary had inlined, within llvm's budget: llvm-profgen's --csspgo-replay-preinline.

---@type preinline.PolicySource
return {
  should_inline = function(call)
    return call.was_inlined, call.was_inlined and "inlined in the profiled binary" or "a call in the profiled binary"
  end,
}
