-- Formats a calling context, such as `main:3 @ parse` for `parse` when called at line offset 3 of `main`. Also lists
-- the fields of a call (an inline candidate) that users see. Messages, the decision log, `--explain`, `verify` and the
-- report all use this module, so that their texts agree.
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

---Returns the names of the fields that are shown for a call. `id` is left out, since it depends on the order of the
---input's records.
---@return string[]
function context.call_fields()
  local fields = {}
  for _, field in ipairs(core.call_fields) do
    fields[#fields + 1] = field ~= "id" and field or nil
  end
  return fields
end

return context
