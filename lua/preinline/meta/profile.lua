---@meta
-- The types of a sample profile as one object: creating and closing it, its totals and flags, its symbol list and its
-- summary. csrc/binding/profile/profile.c implements these methods. A profile has more of them in formats.lua
-- (writing), query.lua (finding and comparing) and transform.lua (editing), and docs/reference/library.md is the guide.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---@class preinline.core
local core = {}

---How a profile holds calling contexts. In "contexts", each context has a record of its own, as in LLVM's
---context-sensitive profiles. In "nested", an inlined callee's record lies inside its caller's, as in AutoFDO.
---@alias preinline.ProfileLayout "contexts"|"nested"

---Creates an empty profile. By default its layout is "contexts", and its sites are lines and not pseudo-probes.
---@param options? { layout?: preinline.ProfileLayout, probe_based?: boolean }
---@return preinline.Profile
function core.new(options) end

---An LLVM sample profile, held as a tree of calling contexts. It can be a `<close>` variable.
---@class preinline.Profile
local Profile = {}

---Returns an independent copy, in which every node has the same id.
---@return preinline.Profile
function Profile:clone() end

---Frees the profile's memory at once. Any later use of the profile or of its nodes raises an error.
function Profile:close() end

---Returns the notes and warnings that have gathered since the last call, such as what an edit dropped.
---@return string[]
function Profile:notes() end

---The totals and flags of a profile.
---@class preinline.Info
---@field layout preinline.ProfileLayout How the profile holds its contexts.
---@field contexts integer The number of records, including those of inlinees.
---@field functions integer The number of distinct functions that have a record.
---@field bases integer The number of records with no caller.
---@field marked integer The number of contexts that ask clang to inline them.
---@field samples integer The sum of all line counts.
---@field heads integer The sum of the records' head counts.
---@field dropped_samples integer The samples that have been deleted since the profile was read or made.
---@field dropped_heads integer The head counts that have been deleted.
---@field probe_based boolean Whether sites are pseudo-probe indices and not line offsets.
---@field preinlined boolean Whether the profile is flagged as holding a pre-inliner's decisions.
---@field partial boolean Whether it is flagged as partial, so that code with no samples is not known to be cold.
---@field fs_discriminators boolean Whether its discriminators are flow-sensitive.
---@field md5 boolean Whether its names were stored as MD5 hashes.
---@field source? "branches"|"stacks"|"mixed" What the counts were made from, if the profile records that.
---@field samples_used? integer With `source`, the number of perf samples used, in the inputs that record it.

---Returns the profile's totals and flags. It takes a pass over all samples.
---@return preinline.Info
function Profile:info() end

---Returns two facts that merging needs, without the pass over all samples that `info` takes. Internal.
---@param profile preinline.Profile
---@return boolean has_records
---@return boolean has_provenance Whether the profile records what its counts were made from.
function core.merge_traits(profile) end

---Checks the profile's invariants: that its tree is well formed, that every deletion has a note, and that no sample
---has appeared or vanished unaccounted for since the previous check.
---@return true? ok
---@return string? message
function Profile:check() end

---Sets the flags that are given, and leaves the others. `info` describes them and reads them back.
---@param flags { preinlined: boolean?, partial: boolean?, probe_based: boolean?, fs_discriminators: boolean? }
function Profile:set_flags(flags) end

---Returns the profile's symbol list, sorted. It names the profiled binary's functions, so that clang can tell a
---function that never ran from one that is new.
---@return string[]
function Profile:symbols() end

---Replaces the symbol list.
---@param names string[]
function Profile:set_symbols(names) end

---One percentile of a summary.
---@class preinline.SummaryCutoff
---@field cutoff integer A share of all samples, in millionths.
---@field min_count integer The last line count needed to reach that share, adding them from the largest down.
---@field num_counts integer The number of those line counts.

---LLVM's profile summary, from which clang takes its hot and cold thresholds.
---@class preinline.Summary
---@field total integer The sum of the line counts.
---@field max_count integer The largest line count.
---@field max_head integer The largest head count of a function.
---@field num_counts integer The number of line counts.
---@field num_functions integer The number of records with no caller, or of all records in the layout "contexts".
---@field cutoffs preinline.SummaryCutoff[] The percentiles, from the smallest share up.

---Computes the summary of the records as they are.
---@return preinline.Summary
function Profile:summary() end

---Returns the summary that the profile's file held, or that a policy or a script chose, or nil if there is none.
---@return preinline.Summary?
function Profile:stored_summary() end

---Adds up the line counts from the largest down until they reach a share of all samples, and returns the last one.
---@param millionths integer The share, from 0 to 1000000.
---@return integer count
function Profile:percentile(millionths) end

---Pins a summary, which means that writers store it whatever happens to the records later. Of the edits to the records,
---only `scale` changes it.
---@param source? preinline.Profile The profile whose present summary is taken. The default is this one.
function Profile:pin_summary(source) end

---Pins a summary from which clang takes these thresholds, which are counts. One that is left out keeps its value,
---unless it must move to keep `cold` at or below `hot`.
---@param thresholds { hot: integer?, cold: integer? }
---@return integer hot
---@return integer cold
function Profile:set_thresholds(thresholds) end

---Pins a summary from which clang concludes that the program has this much hot code. With "large", clang optimises
---all code that is not hot for size, and with "huge" it also stops peeling loops.
---@param size "small"|"large"|"huge"
function Profile:set_working_set(size) end
