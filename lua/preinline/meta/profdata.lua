---@meta
-- What scripts for llvm-profdata ask for.

---@class preinline.ListingOptions
---@field json? boolean The records as JSON.
---@field name? string Only this function's record. As in LLVM, it is empty in a profile of contexts.
---@field md5? boolean Names as their MD5, even where they are known.
---@field symbols? boolean Then the symbol list,
---@field summary? boolean the summary,
---@field hot? boolean and the records that hold a hot line.
---@field limit? integer How many of those; all by default.

---@class preinline.core
local core = {}

---Writes what `llvm-profdata show --sample` prints.
---@param profile preinline.Profile
---@param path string "-" is standard output.
---@param options? preinline.ListingOptions
---@return true? ok
---@return string? message
function core.write_listing(profile, path, options) end

---The table of sections as llvm-profdata lists it, if the bytes start as extbinary does.
---@param bytes string
---@return string?
function core.describe_sections(bytes) end

---Removes all but the first records of the profile's file, with a note. An inlinee goes with its base.
---@param profile preinline.Profile
---@param count integer
function core.keep_hottest(profile, count) end
