---@meta
-- The types of the functions on the text of function names and of calling contexts such as `main:3 @ leaf`. They let
-- Lua code hash, demangle and parse names exactly as the C core does. `guid` and `demangle` are public, and the rest is
-- internal. csrc/binding/profile/names.c implements them.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---@class preinline.core
---@field UNIQUE_SUFFIX string `.__uniq.`, which `-funique-internal-linkage-names` adds to a static function's name.
---@field PROMOTED_SUFFIX string `.llvm.`, which ThinLTO adds to a static function that another module uses.
---@field MAX_UNELIDED_FRAMES integer The most frames that `elided_context` gives in full.
---@field ELIDED_FRAMES string The text that stands for the outer frames of a deeper context.
local core = {}

---Returns a function's GUID, the 64 bits of its name's MD5 by which LLVM identifies it.
---@param name string
---@return string guid A decimal number. It is a string since it may not fit a Lua integer.
function core.guid(name) end

---Returns a mangled name as it would be written in the source, and any other name unchanged.
---@param name string
---@return string
function core.demangle(name) end

---Returns the name under which the compiler looks a function up in a profile: without `.llvm.N` and `.part.N`.
---@param name string
---@param strip_unique? boolean Also drops `.__uniq.N`, as the compiler does for a profile that has no such names.
---@return string
function core.canonical_name(name, strip_unique) end

---Returns the node's context. A very deep one is shortened to `... @ ` and its last two frames.
---@param node preinline.Node
---@return string
function core.elided_context(node) end

---One function of a calling context.
---@class preinline.Frame
---@field name string
---@field site? string The site at which it calls the next frame. Absent in the last frame, and where none is written.

---Splits a context into its frames, outermost first, by the same grammar as `profile:find` and the text format. Each
---frame is made when it is indexed.
---@param context string
---@return preinline.Frame[]? frames
---@return string? message
function core.frames(context) end

---Replaces each outermost list in a demangled name, brackets included, by the rules of csrc/symbol/brackets.h.
---@param name string
---@param opener "<"|"("
---@param filler string
---@return string
function core.replace_lists(name, opener, filler) end
