---@meta
-- The types of a profiled ELF binary, and of the sizes in bytes that it gives to a profile's functions and contexts. An
-- inlining policy weighs those sizes against the calls' counts. csrc/binding/binary.c implements them, and
-- docs/reference/binaries.md is the guide.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---@class preinline.core
local core = {}

---The options of `preinline.binary`.
---@class preinline.BinaryOptions
---@field debug_file? string|string[] A separate debug file, a .dwp or .dwo file, or a folder to search for those.

---Opens an ELF executable or shared object, and finds its debug information.
---@param path string
---@param options? preinline.BinaryOptions
---@return preinline.Binary? binary
---@return string? message
function core.binary(path, options) end

---@class preinline.ElfOutline
---@field code_bytes integer The size of its executable sections whose names start with `.text`.
---@field probe_bytes integer The size of its sections of pseudo-probes.
---@field has_probes boolean
---@field build_id? string In hexadecimal.

---Describes an ELF executable or shared object from its section headers, which is quick, and works on a stripped file
---too. Returns nil for any other file, and for one that cannot be read. Internal.
---@param path string
---@return preinline.ElfOutline?
function core.describe_elf(path) end

---An open ELF file. It can be a `<close>` variable.
---@class preinline.Binary
local Binary = {}

---Returns the path by which it was opened.
---@return string
function Binary:path() end

---Returns the warnings about its files, such as a missing part of its DWARF.
---@return string[]
function Binary:notes() end

---What `binary:info` returns.
---@class preinline.BinaryInfo
---@field dwarf boolean Whether it has DWARF debug information.
---@field probes boolean Whether it has pseudo-probes.
---@field debug_file? string The separate file that the DWARF came from, if there is one.
---@field missing_units? integer The number of units of split DWARF that were not found, if there are any.

---Returns what debug information the binary has.
---@return preinline.BinaryInfo
function Binary:info() end

---Returns how the binary was linked, which decides the flags for its next build. `names_statics_by_file` says that
---ThinLTO can safely be made to name static functions after their source files. Internal.
---@return { by_lld: boolean, lto: boolean, names_statics_by_file: boolean }
function Binary:link() end

---Returns the version strings that LLVM's compilers and lld left in the binary, one on each line. Internal.
---@return string
function Binary:producers() end

---Measures the profile's functions. Also recovers the names that the profile holds only as MD5 hashes, and adds any
---warnings to the profile's notes. Fails if the binary is not the program that was profiled.
---@param profile preinline.Profile
---@return preinline.Sizes? sizes
---@return string? message
function Binary:sizes(profile) end

---Recovers the names that the profile holds only as MD5 hashes. Fails if the binary is not the program that was
---profiled.
---@param profile preinline.Profile
---@return integer? named The number of names that were found.
---@return integer|string still_hashed The number that were not, or else the message.
function Binary:name_profile(profile) end

---Acts as `binary:name_profile`, for several binaries at once. Internal.
---@param binaries preinline.Binary[]
---@param profile preinline.Profile
---@return integer? named
---@return integer|string still_hashed
function core.name_profile(binaries, profile) end

---Closes its files. Any later use of the binary raises an error.
function Binary:close() end

---@class preinline.Profile
local Profile = {}

---Adds every function of the binaries to the profile's symbol list, including those that exist only inlined.
---@param binaries preinline.Binary|preinline.Binary[]
---@return true? ok
---@return string? message
function Profile:add_symbols(binaries) end

---Where a size came from.
---@alias preinline.SizeSource
---| "context" # The callee's bytes where the binary has it inlined in this context, or in the context's last frames.
---| "function" # The function's bytes out of line, or in some other context.
---| "symbol" # The function's size in the symbol table.
---| "lines" # The number of lines in its record, since no binary has a size for it.
---| "stand-in" # The size of an unrelated function, which llvm-profgen uses for a callee with no code of its own.

---The sizes of one profile's functions. They stay usable after their binary is closed.
---@class preinline.Sizes
local Sizes = {}

---Returns the bytes of machine code of a node's function in that node's context.
---@param node preinline.Node
---@return integer? bytes Nil if the source is "lines".
---@return preinline.SizeSource source
function Sizes:of(node) end

---What the binary shows of one function's size and linkage.
---@class preinline.SizeFacts
---@field symbol_bytes? integer The size of its out-of-line copy, with everything that was inlined into that.
---@field inlined_copies integer The number of times that it is inlined in the functions that the profile names.
---@field is_local boolean Whether it has internal linkage.
---@field module? integer A number that the functions of one source file share.

---Returns what the binary shows of a function, or nil if the profile does not have that name.
---@param name string
---@return preinline.SizeFacts?
function Sizes:facts(name) end

---Frees the sizes at once.
function Sizes:close() end
