---@meta
-- The types of the methods that rewrite a whole profile in place: merging, changing the layout, scaling, renaming,
-- filtering, and trimming or shortening contexts. `preinline merge` is built from them, and scripts may call them too.
-- csrc/binding/profile/transform.c implements them. The samples that they delete are added to `info().dropped_samples`
-- and reported in `notes()`, except by `cut`. A base is a function's record with no caller.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---What an edit deleted.
---@class preinline.Drop
---@field contexts integer The number of records.
---@field samples integer The sum of their line counts.
---@field heads integer The sum of their head counts.

---What `merge_cold` and `trim_cold` return.
---@class preinline.ColdResult: preinline.Drop
---@field threshold integer The count that divided cold contexts from the others.
---@field moved integer? The number of contexts that `merge_cold` shortened.

---@class preinline.Profile
local Profile = {}

---Adds another profile's counts to this one. Fails if the two are of kinds that cannot be added.
---`mix_units` allows adding counts that were estimated from stacks to counts from branch records (LBR).
---@param other preinline.Profile
---@param weight? integer The factor for the other profile's counts. The default is 1.
---@param options? { mix_units?: boolean }
---@return true? ok
---@return string? message
function Profile:merge(other, weight, options) end

---Converts to the nested layout, in which each callee's record lies inside its caller's. With `copy_to_bases`, the
---counts of an inlinee are also added to its function's base.
---@param options? { copy_to_bases?: boolean }
---@return preinline.Profile self
function Profile:nest(options) end

---Converts to the layout "contexts", in which each context has a record of its own.
---@return preinline.Profile self
function Profile:unnest() end

---Adds every context to its function's base, which leaves one record for each function.
---@return preinline.Profile self
function Profile:flatten() end

---Removes every context of some functions. The contexts that they call move to the callees' bases, unless
---`with_callees` removes those too. Call targets that name the functions are removed, unless `keep_targets` is set.
---@param names string[]|fun(name: string): any A list, or a function that is true for the names to remove.
---@param options { with_callees: boolean?, keep_targets: boolean? }?
---@return preinline.Drop
function Profile:remove_functions(names, options) end

---Renames functions, call targets, vtables and symbols, all at once. Contexts that become equal are added up.
---@param names table<string, string>|fun(name: string): string? Maps an old name to a new one, or to nil to keep it.
function Profile:rename(names) end

---Keeps only what a compiler loads for a module that has these functions. Pins the whole profile's summary, so that
---clang's thresholds stay the same.
---@param names string[]|fun(name: string): any A list, or a function that is true for the module's names.
function Profile:cut(names) end

---Multiplies every count, and rounds it to the nearest integer. A total that was the sum of its parts still is.
---@param factor number
---@param options? { keep_nonzero: boolean? } With `keep_nonzero`, a count that would be rounded to 0 becomes 1.
function Profile:scale(factor, options) end

---Removes the records whose context matches `drop`, or does not match `keep`. An inlinee stays or goes with its base.
---Both are POSIX extended regular expressions. A pattern that is a whole name also matches that name's MD5 hash.
---@param patterns { keep: string?, drop: string? }
---@return preinline.Drop
function Profile:filter(patterns) end

---Removes the vtable counts, which LLVM reads only from version 22.
function Profile:remove_vtables() end

---Removes the records whose total is below `threshold`. By default that is the count at the percentile `cutoff`, which
---is in millionths and defaults to 999999. `bases_only` removes only bases, which keeps a pre-inliner's decisions.
---@param options { threshold: integer?, cutoff: integer?, bases_only: boolean? }?
---@return preinline.ColdResult
function Profile:trim_cold(options) end

---Shortens each cold context to its innermost `frames`, by default 1, and adds up those that become equal. `threshold`
---and `cutoff` are as for `trim_cold`. With `trim`, whatever is still cold afterwards is removed.
---@param options { threshold: integer?, cutoff: integer?, frames: integer?, trim: boolean? }?
---@return preinline.ColdResult
function Profile:merge_cold(options) end

---Shortens every context to its innermost frames, and adds up those that become equal.
---@param frames integer
---@return integer moved The number of contexts that were shortened.
function Profile:limit_depth(frames) end

---Compresses recursion in every context, by dropping each sequence of caller frames that repeats the one before it.
---@return integer moved The number of contexts that were shortened.
function Profile:compress_recursion() end

---@class preinline.core
local core = {}

---Removes all but the `count` records that come first in the profile's file, which are the hottest. An inlinee goes
---with its base. Internal.
---@param profile preinline.Profile
---@param count integer
function core.keep_hottest(profile, count) end
