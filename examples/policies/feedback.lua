-- Declines the calls that the compiler refused in an earlier build, so that their samples reach the callee's base.
--
--   preinline verify first.prof app-rebuilt --json > refused.json
--   preinline examples/policies/feedback.lua raw.prof -b app --set reports=refused.json -o second.prof
local preinline = require("preinline")

local policy = {
  extends = "llvm",
  params = {
    -- A call that is declined is missing from the next report, so give those of all rounds, separated by colons.
    reports = "refused.json",
    -- Also declines, in every context, a callee that was refused and inlined nowhere.
    everywhere = false,
  },
}

---@type preinline.Feedback
local earlier

---@param run preinline.Run
function policy.setup(run)
  local paths = {}
  for path in run.params.reports:gmatch("[^:]+") do
    paths[#paths + 1] = path
  end
  earlier = assert(preinline.read_verdict(paths))
end

---@param call preinline.Call
---@param run preinline.Run
function policy.should_inline(call, run)
  local cause = earlier:refused(call) or (run.params.everywhere and earlier:refused_everywhere(call))
  if cause then
    return false, "the compiler refused it: " .. cause
  end
  return run.base.should_inline(call, run)
end

return policy
