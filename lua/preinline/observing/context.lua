-- Spelling out every context of a very deep chain would take quadratic time and room.
local context = {}

local MOST_FRAMES <const> = 1000

---The node's context, or only its last two frames if it has too many.
---@param node preinline.Node
---@param frames integer
---@return string
function context.of(node, frames)
  if frames <= MOST_FRAMES then
    return node:context()
  end
  return ("... @ %s:%s @ %s"):format(assert(node:parent()):name(), node:site(), node:name())
end

---The same for a call, during its decision.
---@param call preinline.Call
---@return string
function context.of_call(call)
  return call.depth < MOST_FRAMES and call.context or context.of(call.node, call.depth + 1)
end

return context
