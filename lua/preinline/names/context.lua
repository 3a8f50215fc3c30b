-- How messages, logs and reports show a context and a call.
local core = require("preinline.core")

local context = {}

-- Spelling out every context of a very deep chain would take quadratic time and room.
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

---Whether only the last frames of a context are given.
---@param spelt string
---@return boolean
function context.is_cut(spelt)
  return spelt:find("^%.%.%. @ ") ~= nil
end

---The fields of a call that are shown: the plain ones but `id`, which follows the order of the input's records.
---@return string[]
function context.call_fields()
  local fields = {}
  for _, field in ipairs(core.call_fields) do
    fields[#fields + 1] = field ~= "id" and field or nil
  end
  return fields
end

return context
