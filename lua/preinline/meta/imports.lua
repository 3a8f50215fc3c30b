---@meta
-- The types of the C functions behind `preinline.imports` and `preinline.symbols`, which predict the functions that a
-- ThinLTO build imports into one module because of a profile. A build system needs them to know which other
-- modules that one depends on. All of this is internal.
-- csrc/binding/imports.c implements it, and lua/preinline/imports/ has the public types.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---@class preinline.core
local core = {}

---Lists the functions that an ELF file defines, and the names that it leaves undefined.
---@param bytes string The file's content.
---@return string[]? defined
---@return string[]|string declared The undefined names, or else the message.
function core.object_symbols(bytes) end

---Creates a model of clang's sample profile loader for one module. The model works on a copy of the profile.
---@param profile preinline.Profile
---@return preinline.Loader loader
---@return boolean keeps_unique_names Whether the profile's names have `.__uniq.` suffixes, which clang then keeps.
function core.loader(profile) end

---A model of clang's sample profile loader. `add` and `route` describe the module, and `run` can then be called once.
---@class preinline.Loader
local Loader = {}

---Tells the model that the module defines or declares a function, that clang always or never inlines it, or that it is
---a constructor or a destructor ("structor").
---@param role "defined"|"declared"|"inline"|"noinline"|"structor"
---@param name string
function Loader:add(role, name) end

---Tells the model that a caller's code names a callee of the profile by another symbol, as happens with C++
---constructors. The loader does not inline through an "alias". A "twin" is the other variant of a constructor or
---destructor (C1 for C2), and under that name the loader does not find the context at all.
---@param caller? string Nil stands for every other caller.
---@param callee string
---@param route "alias"|"twin"
function Loader:route(caller, callee, route) end

---Runs the model, which calls `hotness` whenever the loader must decide whether something is hot.
---@param hotness preinline.Hotness
---@param options {use_marks: boolean?, hot_threshold: integer?}
---@return table? prediction The settings that were used, and the list `events` of what the loader would do.
---@return any error The error that `hotness` raised, if there is no prediction.
function Loader:run(hotness, options) end
