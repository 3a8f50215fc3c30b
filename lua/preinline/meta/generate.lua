---@meta
-- The C steps of preinline.generate, which are private to it.

---An open file or pipe. Reading it uses it up.
---@class preinline.Input
---@field close fun(self: preinline.Input)

---What one recording gave in one binary. csrc/generate/unwind.h explains the counts.
---@class preinline.RecordingPart
---@field used integer
---@field broken integer
---@field skewed integer
---@field assumed integer
---@field branches integer
---@field misfits integer
---@field call_lists integer
---@field histories integer
---@field other_build? string Describes a mapped file of the binary's name with another build id.

---@class preinline.Recording
---@field used integer
---@field left_out table<string, integer> Every cause.
---@field branchless_inside integer
---@field lost integer
---@field has_mappings boolean
---@field programs string The first few that were recorded.
---@field notes string[]
---@field binaries preinline.RecordingPart[]

---@class preinline.Made
---@field contexts integer
---@field has_contexts boolean
---@field density number
---@field function_density number
---@field binaries { ranges: integer, unplaced: integer, unknown_bytes: integer }[]

---A failure of either step closes it, and so does `finish`.
---@class preinline.Generator
---@field read fun(self: preinline.Generator, input: preinline.Input): preinline.Recording?, string?
---@field finish fun(self: preinline.Generator): preinline.Profile?, preinline.Made|string
---@field close fun(self: preinline.Generator)

---@class preinline.core
---@field same_file fun(a: string, b: string): boolean
---It also says whether the input holds samples, and whether `perf record --threads` put them in files beside it.
---@field open_input fun(path: string): preinline.Input?, boolean|string, boolean?
---@field generator fun(binaries: preinline.Binary[], options: preinline.GenerateOptions): preinline.Generator?, string?
---@field name_profile fun(binaries: preinline.Binary[], profile: preinline.Profile): integer?, integer|string
