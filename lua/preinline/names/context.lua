-- How messages, logs and reports show a context and a call.
local core = require("preinline.core")

local context = {}

---The node's context, or only its last two frames if it has too many.
context.of = core.elided_context

---The same for a call, during its decision.
---@param call preinline.Call
---@return string
function context.of_call(call)
  return call.depth < core.MAX_UNELIDED_FRAMES and call.context or context.of(call.node)
end

---Whether only the last frames of a context are given.
---@param spelt string
---@return boolean
function context.is_cut(spelt)
  return spelt:sub(1, #core.ELIDED_FRAMES) == core.ELIDED_FRAMES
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
