---@meta
-- The C steps of preinline.generate, which are private to it.

---An open file or pipe. Reading it uses it up.
---@class preinline.Input
---@field close fun(self: preinline.Input)

---What one recording gave in one binary. csrc/unwind/unwind.h explains the counts.
---@class preinline.RecordingPart
---@field used integer
---@field broken integer
---@field skewed integer
---@field stackless integer
---@field assumed integer
---@field branches integer
---@field misfits integer
---@field call_lists integer
---@field histories integer
---@field is_kernel boolean
---@field was_mapped boolean
---@field other_build? string Describes a mapped file of the binary's name with another build id.

---What becomes of a recording's samples if the profile has one source or the other.
---@class preinline.Account
---@field used integer
---@field cut_stacks integer Of those used: their stacks end at the limit,
---@field cut_depth integer which is this many frames.
---@field left_out table<string, integer> Every cause.
---@field binaries preinline.RecordingPart[]

---Where the samples were taken. Those that have no branches and whose event tells no time are not counted.
---@class preinline.SamplePlaces
---@field all integer
---@field in_binaries integer
---@field in_kernel integer
---@field others { path: string, samples: integer }[] The few files with the most, in that order.

---@class preinline.Recording
---@field branches preinline.Account
---@field stacks preinline.Account
---@field source "branches"|"stacks" The one that it suits. This and the label are added in Lua.
---@field label string
---@field lost integer
---@field is_text boolean
---@field has_mappings boolean
---@field has_trace boolean It holds a hardware trace, which only perf can decode.
---@field outliers integer Of the samples used for an estimate: their periods were absurd.
---@field places preinline.SamplePlaces
---@field notes string[]

---csrc/generate/estimate.h explains the last five.
---@class preinline.MadePart
---@field ranges integer
---@field unplaced integer
---@field lacks_call_probes boolean
---@field misnamed integer
---@field unknown_bytes integer
---@field samples number
---@field frameless number
---@field lone number
---@field paired number
---@field unfitted integer

---@class preinline.Made
---@field contexts integer
---@field has_contexts boolean
---@field has_probes boolean
---@field density number
---@field function_density number
---@field binaries preinline.MadePart[]

---A failure of either step closes it, and so does `finish`.
---@class preinline.Generator
---@field read fun(self: preinline.Generator, input: preinline.Input): preinline.Recording?, string?
---@field finish fun(self: preinline.Generator): preinline.Profile?, preinline.Made|string
---@field close fun(self: preinline.Generator)

---@class preinline.core
---@field same_file fun(a: string, b: string): boolean
---It also says whether the input holds samples, and whether `perf record --threads` put them in files beside it.
---@field open_input fun(path: string): preinline.Input?, boolean|string, boolean?
---@field generator fun(binaries: preinline.Binary[], options: table, estimator: table): preinline.Generator?, string?
---@field name_profile fun(binaries: preinline.Binary[], profile: preinline.Profile): integer?, integer|string
