---@meta
-- The grammar of contexts.

---@class preinline.core
local core = {}

---@class preinline.Frame
---@field name string
---@field site? string Where it calls the next frame. Absent in the last, and where none is written.

---Splits a context as `profile:find` and the text reader do, outermost frame first.
---@param context string
---@return preinline.Frame[]?
---@return string? message
function core.frames(context) end
