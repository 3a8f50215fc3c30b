---@meta
-- Finding, listing, changing and comparing the contexts of a profile.

---@class preinline.FunctionSums
---@field name string
---@field contexts integer
---@field marked integer How many of its contexts are marked for inlining.
---@field samples integer
---@field head integer

---@class preinline.OutlineRow
---@field node preinline.Node
---@field depth integer
---@field weight integer The samples of the subtree.

---@class preinline.Drop
---@field contexts integer
---@field samples integer
---@field heads integer

---@class preinline.ColdResult: preinline.Drop
---@field threshold integer
---@field moved integer? Contexts that were shortened.

---@class preinline.Change
---@field context string
---@field status "added"|"removed"|"changed"
---@field weight integer
---@field samples_a integer
---@field samples_b integer
---@field marked_a boolean
---@field marked_b boolean
---@field differences ("lines"|"targets"|"vtables"|"total"|"head"|"checksum"|"attributes")[]

---@class preinline.Diff
---@field similarity number From 0 to 1: the share of samples on the same line of the same context, at equal scale.
---@field identical boolean The records are.
---@field settings ("thresholds"|"working_set"|"symbols"|"summary")[] What differs beside the records.
---@field summary { figure: string, cutoff: integer?, a: integer?, b: integer? }[] The stored figures that differ.
---@field nested boolean The layouts differed, so both were compared in nested form.
---@field same integer
---@field changed integer
---@field added integer
---@field removed integer
---@field samples_a integer
---@field samples_b integer
---@field marks_a integer
---@field marks_b integer
---@field decisions_changed integer
---@field contexts preinline.Change[] Heaviest first, by the sum of the differences of their lines.
---@field decisions preinline.Change[] Contexts marked on one side alone, those with most samples first.
---@field notes? string[] From the command line.

---@class preinline.Profile
local Profile = {}

---The node may be a gap. Raises if the text is no context.
---@param context string As "main:3 @ leaf", with or without brackets. A bare name is a base.
---@return preinline.Node?
function Profile:find(context) end

---Finds a record, or makes an empty one. In the nested layout its callers get records too.
---@param context string
---@return preinline.Node
function Profile:add(context) end

---Iterates over every node and its depth, gaps too, parents first and siblings by site and name.
---It visits the nodes that were there at the start and still are, so the profile may be edited meanwhile.
---@return fun(): preinline.Node, integer
function Profile:walk() end

---As `walk`, but only over nodes with a record.
---@param name string? Only this function's.
---@return fun(): preinline.Node, integer
function Profile:contexts(name) end

---The nodes of depth 1, gaps too, by name.
---@return preinline.Node[]
function Profile:bases() end

---Every function with a record, by name.
---@return preinline.FunctionSums[]
function Profile:functions() end

---@param count integer
---@param by "total"|"samples"|"head"? "total" by default
---@return preinline.Node[]
function Profile:hottest(count, by) end

---The heaviest subtrees, parents first and heavier siblings first.
---With a `name`, only that function's contexts, what leads to them and what lies below them.
---@param options { limit: integer?, name: string? }?
---@return preinline.OutlineRow[]
---@return integer left_out
function Profile:outline(options) end

---Removes every context of some functions, and the call targets that name them.
---What they call moves to the callees' bases, unless it is to go `with_callees`.
---@param names string[]|fun(name: string): any
---@param options { with_callees: boolean?, keep_targets: boolean? }?
---@return preinline.Drop
function Profile:remove_functions(names, options) end

---Renames functions, targets, vtables and symbols, all at once. Contexts that become equal are added up.
---@param names table<string, string>|fun(name: string): string?
function Profile:rename(names) end

---Removes the records whose context matches `drop` or fails to match `keep`. An inlinee goes with its base.
---Both are POSIX extended regular expressions; a whole name also matches its MD5.
---@param patterns { keep: string?, drop: string? }
---@return preinline.Drop
function Profile:filter(patterns) end

---Multiplies every count, rounding to the nearest.
---@param factor number
---@param options? { keep_nonzero: boolean? } With `keep_nonzero`, a count that would be rounded to 0 becomes 1.
function Profile:scale(factor, options) end

---Removes the records whose total is below the threshold: by default the count at `cutoff` 999999.
---@param options { threshold: integer?, cutoff: integer?, bases_only: boolean? }?
---@return preinline.ColdResult
function Profile:trim_cold(options) end

---Cuts cold contexts to their innermost `frames` (1). With `trim`, what is then still cold is removed.
---@param options { threshold: integer?, cutoff: integer?, frames: integer?, trim: boolean? }?
---@return preinline.ColdResult
function Profile:merge_cold(options) end

---Drops each run of caller frames that repeats the run before it.
---@return integer moved
function Profile:compress_recursion() end

---Keeps the innermost frames of each context.
---@param frames integer
---@return integer moved
function Profile:limit_depth(frames) end

---Removes the vtable counts, which LLVM cannot read before version 22.
function Profile:remove_vtables() end

---Keeps what a compiler loads for a module with these functions, and pins the summary of the whole profile.
---@param names string[]|fun(name: string): any
function Profile:cut(names) end

---`info` reads them back.
---@param flags { preinlined: boolean?, partial: boolean?, probe_based: boolean?, fs_discriminators: boolean? }
function Profile:set_flags(flags) end

---The profiled binary's functions, sorted.
---@return string[]
function Profile:symbols() end

---@param names string[]
function Profile:set_symbols(names) end

---Adds every function of the binaries to the symbol list, those that they only have inlined too.
---@param binaries preinline.Binary|preinline.Binary[]
---@return true? ok
---@return string? message
function Profile:add_symbols(binaries) end

---Pins a summary from which clang takes these thresholds. One that is left out moves only to keep `cold` <= `hot`.
---@param thresholds { hot: integer?, cold: integer? }
---@return integer hot
---@return integer cold
function Profile:set_thresholds(thresholds) end

---Pins a summary from which clang concludes that the program has this much hot code.
---@param size "small"|"large"|"huge"
function Profile:set_working_set(size) end

---Compares this profile, A, with another, B.
---@param other preinline.Profile
---With `brief`, a context of over 1,000 frames is shortened to its last two.
---@param options { limit: integer?, brief: boolean? }? `limit` is the length of the two lists.
---@return preinline.Diff
function Profile:diff(other, options) end
