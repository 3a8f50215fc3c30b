---@meta
-- What the C module does that is about no profile.

---@class preinline.core
local core = {}

---From now on, committing `open_output` or `write_file` to this path only hands the file to the output that is
---returned, whose own commit puts it in place.
---@param path string
---@return preinline.Output
function core.hold_output(path) end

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

---Writes all of the text, or says why it could not.
---@param stream "output"|"error"
---@param text string
---@return true?
---@return string? message
function core.write_stream(stream, text) end

---Whether what is written to the path would mix with what is printed, as for `-` and `/dev/stdout`.
---@param path string
---@return boolean
function core.is_standard_output(path) end

---Keeps any file from taking the place of a standard stream that is closed.
function core.hold_closed_streams() end

---Like `io.popen`, but all that the command has started ends if this process does, or if the file is closed early.
---@param command string
---@return file*?
---@return string? message
function core.start_command(command) end

---@param path string
---@return boolean
function core.exists(path) end
