---@meta
-- The C functions behind `preinline.imports` and `preinline.symbols`.

---@class preinline.core
local core = {}

---Lists the functions that an ELF file defines, and its undefined names.
---@param image string The file's bytes.
---@return string[]? defined
---@return string[]|string declared_or_message
function core.object_symbols(image) end

---Starts a model of the compiler's loader on a copy of the profile.
---@param profile preinline.Profile
---@return preinline.Loader loader
---@return boolean keeps_unique_names
function core.loader(profile) end

---@class preinline.Loader
local Loader = {}

---@param role "defined"|"declared"|"inline"|"noinline"|"structor"
---@param name string
function Loader:add(role, name) end

---@param caller? string Nil for any.
---@param callee string
---@param route "alias"|"twin"
function Loader:route(caller, callee, route) end

---Runs once. Returns nil and the error if `hotness` raises one.
---@param hotness preinline.Hotness
---@param options {use_marks: boolean?, hot_threshold: integer?}
---@return table? outcome
---@return any error
function Loader:run(hotness, options) end
