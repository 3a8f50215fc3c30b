---@meta
-- The types of the functions that read and write profiles in LLVM's file formats, and that list a profile as
-- llvm-profdata does. They are how a profile gets into a script, and out again to clang. csrc/binding/profile/formats.c
-- implements them, and docs/reference/formats.md describes the formats.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---The options of `preinline.read`.
---@class preinline.ReadOptions
---@field functions? string[] Loads only these functions' records and what lies below them, as a compiler would.
---@field fs_discriminators? boolean Treats the discriminators as flow-sensitive, which only extbinary can record.
---@field fs_pass? "base"|"pass1"|"pass2"|"pass3"|"last" Keeps flow-sensitive discriminators' bits up to this pass.

---The options of `preinline.parse`.
---@class preinline.ParseOptions: preinline.ReadOptions
---@field name? string The name by which messages refer to the input.

---The options of `profile:write` and `profile:serialize`.
---@class preinline.WriteOptions
---@field format? "extbinary"|"text"|"binary" The default is "extbinary".
---@field layout? "keep"|"nested"|"contexts"|"flat" Writes a copy in this layout. The default is "keep".
---@field compress? boolean Compresses every section with zlib.
---@field md5? boolean Stores each name as its MD5 hash.
---@field split? boolean Puts the functions that have no inlinees in sections of their own.

---@class preinline.core
local core = {}

---Reads a profile from a file, whose format is detected.
---@param path string|preinline.Input "-" is standard input.
---@param options? preinline.ReadOptions
---@return preinline.Profile? profile
---@return string? message
function core.read(path, options) end

---Reads a profile from a string, whose format is detected.
---@param bytes string
---@param options? preinline.ParseOptions
---@return preinline.Profile? profile
---@return string? message
function core.parse(bytes, options) end

---@class preinline.Profile
local Profile = {}

---Writes the profile, replacing the file atomically. Whatever the format cannot hold is reported in `notes()`.
---@param path string "-" is standard output.
---@param options? preinline.WriteOptions
---@return true? ok
---@return string? message
function Profile:write(path, options) end

---Returns the bytes that `write` would put in a file.
---@param options? preinline.WriteOptions
---@return string? bytes
---@return string? message
function Profile:serialize(options) end

---The options of `preinline.show.write_listing`.
---@class preinline.ListingOptions
---@field json? boolean Lists the records as JSON.
---@field name? string Lists only this function's record. As in LLVM, that is empty in a profile of contexts.
---@field md5? boolean Prints each name as its MD5 hash, even if its text is known.
---@field symbols? boolean Adds the symbol list.
---@field summary? boolean Adds the summary.
---@field hot? boolean Adds the table of the records that have a hot line.
---@field limit? integer The most rows in that table. By default it has all.

---Writes what `llvm-profdata show --sample` prints.
---@param profile preinline.Profile
---@param path string "-" is standard output.
---@param options? preinline.ListingOptions
---@return true? ok
---@return string? message
function core.write_listing(profile, path, options) end

---Lists the sections of an extbinary file as llvm-profdata does.
---@param bytes string The file's content.
---@return string? text Nil unless the bytes start as an extbinary file does.
function core.describe_sections(bytes) end
