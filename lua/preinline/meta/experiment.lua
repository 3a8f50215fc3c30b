---@meta

---@class preinline.core
local core = {}

---@param bytes string
---@return string sha256 In hexadecimal.
function core.digest(bytes) end
