-- The policy `replay`: asks clang to inline exactly the calls that were inlined in the profiled binary, as
-- llvm-profgen's --csspgo-replay-preinline does. `call.was_inlined` is LLVM's context attribute `WasInlined`.
--
-- The order of the calls and each function's size budget come from the policy `llvm`, which this one extends by
-- default. docs/guide/writing-a-policy.md tells how to write a policy.

---@type preinline.PolicySource
return {
  should_inline = function(call)
    return call.was_inlined, call.was_inlined and "inlined in the profiled binary" or "a call in the profiled binary"
  end,
}
