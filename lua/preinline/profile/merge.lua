-- The work of `preinline merge` and `preinline.merge`, our counterpart of `llvm-profdata merge --sample`. clang reads
-- one profile for a build, so this is how a user combines several, and cuts the sum down to a useful size.
--
-- profile/inputs.lua adds up the inputs. This module then applies the optional transforms in a fixed order: it renames
-- functions, shortens calling contexts, merges or trims cold ones, converts the layout (whether an inlined callee's
-- record lies inside its caller's), filters, and shrinks the result to a size limit. The C core does each transform;
-- this file checks the options and sequences them.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local errors = require("preinline.base.errors")
local inputs = require("preinline.profile.inputs")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local merge = {}

---The options of a merge. The transforms run in the order of these fields.
---@class preinline.MergeSteps: preinline.LoadOptions
---@field rename? table<string, string>|fun(name: string): string? Maps an old name of a function to its new one.
---@field compress_recursion? boolean Collapses repeated runs of frames in each context.
---@field max_depth? integer Keeps this many innermost frames of each context.
---@field merge_cold? boolean Shortens cold contexts, and adds up those that become equal.
---@field trim_cold? boolean Deletes cold contexts.
---@field cold_frames? integer The number of innermost frames that `merge_cold` keeps.
---@field cold_count? integer A context whose total is below this count is cold.
---@field cold_cutoff? integer In place of `cold_count`: the percentile, in millionths, whose count is the threshold.
---@field on_cold? fun(threshold: integer) Gets the cold threshold that was used.
---@field layout? "keep"|"nested"|"contexts"|"flat" Converts the sum to this layout. The default is "keep".
---@field copy_to_bases? boolean With the nested layout, also counts each inlinee in its function's base: the top-level
---record, which has no calling context.
---@field filter? { keep: string?, drop: string? } The regular expressions that select records.
---@field cut? string[] Keeps only what clang would load for a module with these functions.
---@field drop_symbols? boolean Leaves out the inputs' symbol lists.
---@field add_symbols? string[] Names to add to the symbol list.
---@field drop_vtables? boolean Leaves out the vtable counts.
---@field partial? boolean Flags the profile as partial.
---@field summary_from? preinline.Profile Stores this profile's summary in place of the sum's own.
---@field size_limit? integer Drops the coldest records until the file has at most this many bytes.
---@field write? preinline.WriteOptions How the file will be written, so that `size_limit` can measure it.

local OPTIONS <const> = tables.extend(inputs.OPTIONS, {
  rename = "table|function",
  compress_recursion = "boolean",
  max_depth = "integer",
  merge_cold = "boolean",
  trim_cold = "boolean",
  cold_frames = "integer",
  cold_count = "integer",
  cold_cutoff = "integer",
  on_cold = "function",
  layout = "string",
  copy_to_bases = "boolean",
  filter = "table",
  cut = "table",
  drop_symbols = "boolean",
  add_symbols = "table",
  drop_vtables = "boolean",
  partial = "boolean",
  summary_from = "userdata",
  size_limit = "integer",
  write = "table",
})

-- The method of a profile that converts it to each layout.
local CONVERSIONS <const> = { keep = false, nested = "nest", contexts = "unnest", flat = "flatten" }

---Returns what is wrong with the options beyond their types, so that a mistake shows before any input is read.
---@return string?
local function check_combination(options)
  local uses_cold = options.merge_cold or options.trim_cold
  if options.layout and CONVERSIONS[options.layout] == nil then
    return core.unknown("layout", options.layout, tables.sorted_keys(CONVERSIONS))
  elseif options.size_limit and options.size_limit < 1 then
    return "option 'size_limit' must be at least 1"
  elseif options.cold_count and options.cold_cutoff then
    return "give 'cold_count' or 'cold_cutoff', not both"
  elseif (options.cold_count or options.cold_cutoff) and not uses_cold then
    return "'cold_count' and 'cold_cutoff' need 'merge_cold' or 'trim_cold'"
  elseif options.cold_frames and not options.merge_cold then
    return "'cold_frames' needs 'merge_cold'"
  elseif options.copy_to_bases and options.layout ~= "nested" then
    return "'copy_to_bases' needs the layout 'nested'"
  elseif options.write and not options.size_limit then
    return "'write' only says how to measure 'size_limit'; write the result with its own method"
  end
  return options.filter and merge.check_filter(options.filter) or nil
end

---Returns what is wrong with a filter's regular expressions, by trying them on an empty profile.
---@param filter { keep: string?, drop: string? } The regular expressions that select records.
---@return string? message
function merge.check_filter(filter)
  local empty <close> = core.new()
  local ok, message = errors.try(empty.filter, empty, filter)
  return not ok and tostring(message) or nil
end

---Whether the reader may skip the records that the option `cut` does not need. That is quick, but right only if no
---transform comes first, since a transform can change which records the module needs.
local function can_cut_while_reading(options)
  local has_transform = options.rename
    or options.compress_recursion
    or options.max_depth
    or options.merge_cold
    or options.trim_cold
    or CONVERSIONS[options.layout or "keep"]
    or options.filter
  return not has_transform and not options.samples and not (options.read or {}).functions
end

---Tells the user of each option that can have no effect on this kind of profile.
local function note_ineffective_options(profile, options)
  local fs_pass = (options.read or {}).fs_pass
  if not options.on_note or not (fs_pass or options.merge_cold or options.copy_to_bases) then
    return
  end
  local info = profile:info()
  if fs_pass and not info.fs_discriminators then
    options.on_note("the choice of a pass does nothing, since the discriminators are not flow-sensitive")
  end
  if options.merge_cold and info.layout == "nested" then
    options.on_note("merging cold contexts does nothing, since the profile is not context-sensitive")
  end
  if options.copy_to_bases and info.layout == "nested" then
    options.on_note("copying to bases does nothing, since the profile is nested already")
  end
end

---Applies the transforms that change the records.
local function transform_records(profile, options)
  if options.rename then
    profile:rename(options.rename)
  end
  if options.compress_recursion then
    profile:compress_recursion()
  end
  if options.max_depth then
    profile:limit_depth(options.max_depth)
  end
  local cold = { threshold = options.cold_count or nil, cutoff = options.cold_cutoff or nil }
  if options.merge_cold then
    cold.frames, cold.trim = options.cold_frames or nil, options.trim_cold
  end
  local result = options.merge_cold and profile:merge_cold(cold) or options.trim_cold and profile:trim_cold(cold)
  if result and options.on_cold then
    options.on_cold(result.threshold)
  end
  local conversion = CONVERSIONS[options.layout or "keep"]
  if conversion then
    profile[conversion](profile, options.copy_to_bases and { copy_to_bases = true } or nil)
  end
  if options.filter then
    profile:filter(options.filter)
  end
end

---Applies the options for the symbol list, the vtable counts, the flags and the summary.
local function set_file_properties(profile, options)
  if options.drop_symbols then
    profile:set_symbols({})
  end
  if options.add_symbols then
    local names = profile:symbols()
    profile:set_symbols(table.move(options.add_symbols, 1, #options.add_symbols, #names + 1, names))
  end
  if options.drop_vtables then
    profile:remove_vtables()
  end
  if options.partial then
    profile:set_flags({ partial = true })
  end
  if options.summary_from then
    profile:pin_summary(options.summary_from)
  end
end

---Drops the coldest records until the written profile has at most `limit` bytes. The steps are llvm-profdata's, so that
---both keep the same records: each multiplies the number of records by (limit / size)^2. The square allows for the
---coldest records being the smallest. The trials are made on a clone, so that the notes of each trial do not reach the
---user.
---@return true? ok
---@return string? message
local function shrink_to_limit(profile, limit, write)
  local trial <close> = profile:clone()
  local info = trial:info()
  -- In a nested profile only top-level records (bases) are counted, since an inlinee goes with the record that holds
  -- it.
  local count = info.layout == "contexts" and info.contexts or info.bases
  repeat
    local bytes, message = trial:serialize(write)
    if not bytes then
      return nil, message
    elseif #bytes <= limit then
      if trial:info().contexts < info.contexts then
        core.keep_hottest(profile, count)
      end
      return true
    end
    local share = limit / #bytes
    count = math.min(count - 1, math.floor(count * share * share + 0.5))
    core.keep_hottest(trial, math.max(count, 0))
  until count < 1
  return nil, ("the size limit of %s leaves no record"):format(text.plural(limit, "byte"))
end

---Adds up the inputs, and applies the transforms that the options ask for.
---@param entries (string|preinline.MergeInput)[] Files and folders.
---@param options? preinline.MergeSteps
---@return preinline.Profile? sum
---@return (preinline.Generated|string)? figures The generator's statistics if any input was a recording, or the message
---of a failure.
function merge.files(entries, options)
  options = check_options(options, OPTIONS)
  local conflict = check_combination(options)
  if conflict then
    error(conflict, 2)
  end
  local loading = {}
  for name in pairs(inputs.OPTIONS) do
    loading[name] = options[name] or nil
  end
  local cuts_while_reading = options.cut and can_cut_while_reading(options)
  if cuts_while_reading then
    loading.read = tables.extend(options.read or {}, { functions = options.cut })
  end
  local profile, figures = inputs.files(entries, loading)
  if not profile then
    return nil, figures
  end

  note_ineffective_options(profile, options)
  transform_records(profile, options)
  if options.cut and not cuts_while_reading then
    profile:cut(options.cut)
  end
  set_file_properties(profile, options)
  if options.size_limit then
    local fits, problem = shrink_to_limit(profile, options.size_limit, options.write or nil)
    if not fits then
      profile:close()
      return nil, problem
    end
  end
  for _, note in ipairs(options.on_note and profile:notes() or {}) do
    options.on_note(note)
  end
  return profile, figures
end

return merge
