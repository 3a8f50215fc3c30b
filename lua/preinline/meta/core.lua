---@meta preinline.core
-- Types of the C module. The other files of this folder add to these classes.

---clang's defaults. csrc/profile/summary.h explains each.
---@class preinline.ClangDefaults
---@field HOT_CUTOFF integer
---@field COLD_CUTOFF integer
---@field LARGE_WORKING_SET integer
---@field MAX_PROMOTED_TARGETS integer

---@class preinline.core
---@field clang preinline.ClangDefaults
---@field OUT_OF_MEMORY string The value that is raised when memory runs out, in C or in Lua.
---@field ENOMEM integer
---@field UNIQUE_SUFFIX string `.__uniq.`
---@field PROMOTED_SUFFIX string `.llvm.`
---@field MAX_UNELIDED_FRAMES integer The deepest context that `elided_context` gives whole.
---@field ELIDED_FRAMES string What stands for the outer frames of a deeper one.
local core = {}

---@param options? { layout?: "contexts"|"nested", probe_based?: boolean }
---@return preinline.Profile
function core.new(options) end

---The name's GUID, in decimal.
---@param name string
---@return string
function core.guid(name) end

---A C++ name as people write it; any other name unchanged.
---@param name string
---@return string
function core.demangle(name) end

---Returns the name under which the compiler looks a function up in a profile: without `.llvm.N` and `.part.N`.
---@param name string
---@param strip_unique? boolean Also drop `.__uniq.N`, as the compiler does for a profile that has no such names.
---@return string
function core.canonical_name(name, strip_unique) end

---The node's context, or `... @ ` and its last two frames if it is very deep.
---@param node preinline.Node
---@return string
function core.elided_context(node) end

---Names the work that follows, for a meter that shows on a terminal if it takes long. No label clears it.
---@param label? string
function core.progress(label) end

---@return number seconds
function core.clock() end

function core.stop_on_interrupt() end

---@class preinline.Info
---@field layout "contexts"|"nested"
---@field contexts integer Records, inlinees included.
---@field functions integer
---@field bases integer
---@field marked integer
---@field samples integer The sum of the line counts.
---@field heads integer
---@field dropped_samples integer
---@field dropped_heads integer
---@field probe_based boolean
---@field preinlined boolean
---@field partial boolean
---@field fs_discriminators boolean
---@field md5 boolean
---@field source? "branches"|"stacks"|"mixed" What the counts were made from, if the profile says.
---@field samples_used? integer Likewise: the profiler's samples behind the counts. A part that does not say adds none.

---@class preinline.Summary
---@field total integer
---@field max_count integer
---@field max_head integer
---@field num_counts integer
---@field num_functions integer
---@field cutoffs { cutoff: integer, min_count: integer, num_counts: integer }[]

---@class preinline.Profile
local Profile = {}

---A copy with the same node ids.
---@return preinline.Profile
function Profile:clone() end

function Profile:close() end

---@param id integer
---@return preinline.Node?
function Profile:node(id) end

---The notes and warnings gathered since the last call.
---@return string[]
function Profile:notes() end

---@return preinline.Info
function Profile:info() end

---Tests the trie, that every drop has a note, and that no sample has gone astray since the previous check.
---@return true? sound
---@return string? fault
function Profile:check() end

---@return preinline.Summary
function Profile:summary() end

---The summary that a binary file held, or that a policy or a script chose.
---@return preinline.Summary?
function Profile:stored_summary() end

---Makes writers keep the summary that `source`, or else this profile, has now. Only `scale` changes it.
---@param source? preinline.Profile
function Profile:pin_summary(source) end

---The smallest of the largest line counts that make up this share of all samples.
---@param millionths integer
---@return integer
function Profile:percentile(millionths) end

---Fails if the two do not belong together. `mix_units` allows an estimate and a count of branch records.
---@param other preinline.Profile
---@param weight? integer
---@param options? { mix_units?: boolean }
---@return true?
---@return string? message
function Profile:merge(other, weight, options) end

---Unlike `profile:info()`, this reads no samples.
---@param profile preinline.Profile
---@return boolean has_records
---@return boolean tells_unit Whether it says what its counts came from.
function core.merge_traits(profile) end

---@param options? { copy_to_bases?: boolean }
---@return preinline.Profile self
function Profile:nest(options) end

---@return preinline.Profile self
function Profile:unnest() end

---@return preinline.Profile self
function Profile:flatten() end

---@class preinline.Node
local Node = {}

---@return integer
function Node:id() end

---@return string
function Node:name() end

---As in `main:3 @ leaf`.
---@return string
function Node:context() end

---The regular files below a folder, by name; false if the path is no folder.
---@param path string
---@return string[]|false|nil
---@return string? message
function core.files_below(path) end

return core
