---@meta

---@class preinline.ReadOptions
---@field functions? string[] Load only these functions' records and what lies below them, as a compiler would.
---@field fs_discriminators? boolean Take the discriminators as flow-sensitive, which only extbinary can say itself.
---@field fs_pass? "base"|"pass1"|"pass2"|"pass3"|"last" Keep flow-sensitive discriminators' bits up to this pass.

---@class preinline.ParseOptions: preinline.ReadOptions
---@field name? string What messages call the input.

---@class preinline.WriteOptions
---@field format? "extbinary"|"text"|"binary" The default is extbinary.
---@field layout? "keep"|"nested"|"contexts"|"flat" Converts a clone. The default is keep.
---@field compress? boolean Compress every section with zlib.
---@field md5? boolean Store names as their MD5.
---@field split? boolean Set the functions without inlinees apart.

---@class preinline.core
local core = {}

---Reads a profile in any format.
---@param path string|preinline.Input "-" is standard input.
---@param options? preinline.ReadOptions
---@return preinline.Profile? profile
---@return string? message
function core.read(path, options) end

---Reads a profile in any format from a string.
---@param bytes string
---@param options? preinline.ParseOptions
---@return preinline.Profile? profile
---@return string? message
function core.parse(bytes, options) end

---Replaces a file whole or not at all.
---@param path string "-" is standard output.
---@param text string
---@return true? ok
---@return string? message
function core.write_file(path, text) end

---Starts a file that replaces `path` once it is committed.
---@param path string "-" is standard output.
---@return preinline.Output? output
---@return string? message
function core.open_output(path) end

---@class preinline.Profile
local Profile = {}

---Replaces a file whole or not at all. What the format cannot hold is named in `notes()`.
---@param path string "-" is standard output.
---@param options? preinline.WriteOptions
---@return true? ok
---@return string? message
function Profile:write(path, options) end

---Returns the bytes that `write` would write.
---@param options? preinline.WriteOptions
---@return string? bytes
---@return string? message
function Profile:serialize(options) end

---@class preinline.Output
local Output = {}

---A failure shows when the output is committed.
---@param ... string|number
---@return preinline.Output self
function Output:write(...) end

---Puts the file in place, and closes the output.
---@return true? ok
---@return string? message
function Output:commit() end

---Discards the output unless it was committed.
function Output:close() end
