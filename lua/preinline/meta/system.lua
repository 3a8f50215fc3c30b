---@meta
-- What the C module does that is about no profile.

---@class preinline.core
local core = {}

---The message for a misspelt name: it suggests the nearest of `known`, or lists them if none is near.
---@param what string As in "parameter".
---@param name any
---@param known string[]
---@return string
function core.unknown(what, name, known) end

---Whether `name` could be a slip of the fingers for `known`.
---@param name string
---@param known string
---@return boolean
function core.is_slip(name, known) end
