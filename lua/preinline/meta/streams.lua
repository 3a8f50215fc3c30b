---@meta
-- The types of the inputs and outputs through which the library reads and writes files. An output replaces its file
-- atomically, so a failed or killed command leaves the old file intact. All of this is internal.
-- csrc/binding/system/streams.c implements it. In every path here, "-" is the standard stream.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---@class preinline.core
local core = {}

---An open file or pipe. Passing it to `core.read` or `generator:read` consumes it. Internal.
---@class preinline.Input
---@field close fun(self: preinline.Input)

---Opens a file or a pipe, and detects a perf recording from its first bytes, without consuming them.
---@param path string
---@return preinline.Input? input
---@return boolean|string holds_samples Whether it is perf.data or the text of `perf script`, or else the message.
---@return boolean? has_parts Whether `perf record --threads` put its samples in files beside it.
function core.open_input(path) end

---Replaces a file atomically with the text.
---@param path string
---@param text string
---@return true? ok
---@return string? message
function core.write_file(path, text) end

---Starts a new file, which replaces `path` when it is committed.
---@param path string
---@return preinline.Output? output
---@return string? message
function core.open_output(path) end

---Opens a standard stream, for output that is too large to pass to `write_stream`. The commit flushes it.
---@param stream "output"|"error"
---@return preinline.Output? output
---@return string? message
function core.open_stream(stream) end

---Returns a value as JSON with no white space. csrc/binding/system/json.c says how tables are written.
---@param value any
---@return string
function core.encode_json(value) end

---Parses text that holds one JSON value and nothing more.
---@param text string
---@return any value The value, which is nil for `null` as well as on failure.
---@return string? problem What is wrong, and on which line.
function core.decode_json(text) end

---Defers the replacement of a file. From now on, `write_file` and `output:commit` for this path only hand their new
---file to the output that is returned, and committing that one puts the file in place.
---@param path string
---@return preinline.Output
function core.hold_output(path) end

---Writes the whole text to a standard stream. Unlike `print`, it reports a failure.
---@param stream "output"|"error"
---@param text string
---@return true? ok
---@return string? message
function core.write_stream(stream, text) end

---Returns whether what is written to the path would mix with what is printed, as it would for `-` and `/dev/stdout`.
---@param path string
---@return boolean
function core.is_standard_output(path) end

---A file that is being written.
---@class preinline.Output
local Output = {}

---Appends the values. A failure is reported later, by `commit`.
---@param ... string|number
---@return preinline.Output self
function Output:write(...) end

---Appends a value as indented JSON. A list whose records are made on demand streams out.
---@param value any
---@return preinline.Output self
function Output:write_json(value) end

---Puts the file in place, and closes the output.
---@return true? ok
---@return string? message
function Output:commit() end

---Closes the output, and discards what was written unless it was committed.
function Output:close() end
