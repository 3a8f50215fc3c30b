---@meta
-- Binaries and their sizes. docs/binaries.md describes them.

---@class preinline.core
local core = {}

---@class preinline.BinaryOptions
---@field debug_file? string|string[] A separate debug file, a .dwp or .dwo file, or a folder to search for those.

---Opens an ELF executable or shared object.
---@param path string
---@param options? preinline.BinaryOptions
---@return preinline.Binary? binary
---@return string? message
function core.binary(path, options) end

---@class preinline.Binary
local Binary = {}

---@return string
function Binary:path() end

---The warnings about its files, such as a missing part of its DWARF.
---@return string[]
function Binary:notes() end

---@class preinline.BinaryInfo
---@field dwarf boolean
---@field probes boolean
---@field debug_file? string The separate file that the DWARF came from.
---@field missing_units? integer How many units of split DWARF were not found, if any.

---@return preinline.BinaryInfo
function Binary:info() end

---How it was linked; not for scripts.
---@return { by_lld: boolean, lto: boolean, names_statics_by_file: boolean }
function Binary:link() end

---What LLVM's compilers and lld say of themselves in it, one a line; not for scripts.
---@return string
function Binary:producers() end

---Measures the profile's functions. Gives hashed names their text, and adds notes to the profile.
---Fails if the binary is another program.
---@param profile preinline.Profile
---@return preinline.Sizes? sizes
---@return string? message
function Binary:sizes(profile) end

---Gives the profile's hashed names their text. Fails if the binary is another program.
---@param profile preinline.Profile
---@return integer? named
---@return integer|string still_hashed_or_message
function Binary:name_profile(profile) end

function Binary:close() end

---Stays usable after its binary is closed.
---@class preinline.Sizes
local Sizes = {}

---The bytes of a node's function in that context. They are nil with the source "lines": the binary has no size.
---@param node preinline.Node
---@return integer? bytes
---@return "context"|"function"|"symbol"|"lines"|"stand-in" source
function Sizes:of(node) end

---@class preinline.FunctionFacts
---@field symbol_bytes? integer Its out-of-line copy, with all that was inlined into it.
---@field inlined_copies integer How many times it is inlined in the functions that the profile names.
---@field is_local boolean It has internal linkage.
---@field module? integer Equal for functions of one source file.

---@param name string
---@return preinline.FunctionFacts? facts nil for a name that the profile does not hold.
function Sizes:facts(name) end

function Sizes:close() end
