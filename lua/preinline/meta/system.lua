---@meta
-- The types of the C module's services that Lua's standard library lacks and that involve no profile: a clock, a
-- progress meter, folders, digests, subprocesses, and suggestions for misspelt names. All are internal.
-- csrc/binding/system/ implements them, except for the last two, which are in csrc/binding/common/options.c.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---@class preinline.core
---@field ENOMEM integer The `errno` value for a lack of memory, as Lua's `io` functions return it.
local core = {}

---Returns the time on a monotonic clock. Only differences between its values mean anything.
---@return number seconds
function core.clock() end

---Names the work that follows, for a progress meter. The meter appears only if standard error is a terminal, and not
---until half a second after the first call of this function.
---@param label? string With no label, the meter is erased and stays off.
function core.progress(label) end

---Lists the regular files at any depth below a folder, in the order of their names. Links are followed.
---@param path string
---@return string[]|false|nil paths False if the path is not a folder, and nil if a part of it cannot be read.
---@return string? message
function core.files_below(path) end

---Returns whether two paths name the same regular file, or will once that file is written.
---@param a string
---@param b string
---@return boolean
function core.same_file(a, b) end

---Returns whether a file exists, without opening it.
---@param path string
---@return boolean
function core.exists(path) end

---Returns whether both files exist, and the first was made or changed after the second was last written.
---@param a string
---@param b string
---@return boolean
function core.changed_since(a, b) end

---Copies a file. The copy has the permissions and the times of the file that it replaces, or else of the original.
---@param from string
---@param to string
---@return integer? bytes
---@return string? message
function core.copy_file(from, to) end

---Returns the SHA-256 of a string. A sweep uses it to recognise equal profiles.
---@param bytes string
---@return string digest The digest in hexadecimal.
function core.digest(bytes) end

---Returns the absolute path of a file that exists, with no symbolic links.
---@param path string
---@return string?
function core.real_path(path) end

---Makes Ctrl-C end the process at once, even in the middle of a long step in C.
function core.stop_on_interrupt() end

---Makes malloc give each freed block of a megabyte or more back to the system, for the whole process.
function core.return_large_blocks() end

---Occupies the descriptor of each standard stream that is closed, so that no file opened later can take its place.
function core.hold_closed_streams() end

---Runs a shell command, like `io.popen`. If this process ends while the file is open, or closes the file before all
---output has been read, every process that the command has started is terminated.
---csrc/binding/system/supervisor.h describes the options, which base/process.lua wraps.
---@param command string
---@param options? { output: "piped"|"shown"|"kept"|nil, ends_leftovers: boolean? }
---@return file*? output The command's standard output if that is piped, as by default, and otherwise a report.
---@return string? message
function core.start_command(command, options) end

---Returns the message for an unknown name. It suggests the nearest known name, or lists them all if none is near.
---@param what string The kind of name, as in "parameter".
---@param name any
---@param known string[]
---@return string message
function core.unknown(what, name, known) end

---Returns whether `name` is so close to `known` that it is probably a typing mistake for it.
---@param name string
---@param known string
---@return boolean
function core.is_likely_typo(name, known) end
