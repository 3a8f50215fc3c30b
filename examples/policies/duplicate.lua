-- Hedges the marks that the compiler may refuse. Such a context is marked and also counted in its callee's base, so the
-- out-of-line copy has the samples either way.
--
--   preinline examples/policies/duplicate.lua raw.prof -b app -o app.prof
local policy = { extends = "llvm" }

---@param call preinline.Call
---@return string? doubt
local function find_doubt(call)
  if call.was_inlined then
    return nil -- The compiler has shown that it can.
  elseif call.recursive then
    return "recursive"
  elseif call.share < 1 then
    return "one target of several"
  elseif call.same_module == false then
    return "in another module"
  elseif call.callee_inlined_copies == 0 then
    return "inlined nowhere in the profiled binary"
  end
end

---@param call preinline.Call
---@param run preinline.Run
function policy.should_inline(call, run)
  local answer, reason = run.base.should_inline(call, run)
  local doubt = answer and find_doubt(call)
  if doubt then
    return "duplicate", "doubtful: " .. doubt
  end
  return answer, reason
end

return policy
