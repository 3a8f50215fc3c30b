-- Formats a calling context, such as `main:3 @ parse` for `parse` when called at line offset 3 of `main`. The
-- decision log, `--explain` and `verify` follow the same rule in C, so that all their texts agree.
--
-- A context of thousands of frames is elided to `... @ ` and its last two frames. Otherwise, printing each context of
-- a deep recursion would take quadratic time and space.
local core = require("preinline.core")

local context = {}

---Returns a node's context, elided if it is very deep.
context.of = core.elided_context

---Returns a call's context, elided if it is very deep. The call must be the one that is being decided, since the node
---of an earlier call may have been merged away.
---@param call preinline.Call
---@return string
function context.of_call(call)
  return call.depth < core.MAX_UNELIDED_FRAMES and call.context or context.of(call.node)
end

---Returns whether a formatted context is elided, and so cannot be looked up in a profile.
---@param text string
---@return boolean
function context.is_elided(text)
  return text:sub(1, #core.ELIDED_FRAMES) == core.ELIDED_FRAMES
end

return context
