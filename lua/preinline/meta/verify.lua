---@meta
-- What the compiler did. docs/verify.md describes it.

---@class preinline.core
local core = {}

---@alias preinline.RefusalCause
---| "no-caller"
---| "caller-refused"
---| "stale"
---| "call-gone"
---| "recursive"
---| "indirect"
---| "external"
---| "other-module"
---| "never-inlined"
---| "base-merged"
---| "unknown"

---@class preinline.Refusal
---@field context string As in `main:3 @ leaf`.
---@field callee string
---@field count integer How often the context was entered.
---@field samples integer In the callee's own lines.
---@field cause preinline.RefusalCause
---@field because_of? string The context of the root cause, unless this is one.

---A refusal that no other led to.
---@class preinline.RootCause: preinline.Refusal
---@field entailed integer The other refusals that it led to.
---@field entailed_count integer
---@field entailed_samples integer

---@class preinline.Copies
---@field copies_inlined integer The copies of the caller that have the callee inlined.
---@field copies_called integer Those that still make the call.

---@class preinline.InlinedAnyway: preinline.Copies
---@field context string
---@field callee string
---@field count integer

---@alias preinline.OutcomeKind "inlined"|"call"|"gone"|"unknown"

---@class preinline.CallOutcome: preinline.Copies
---@field outcome preinline.OutcomeKind

---@class preinline.Verdict
---@field marked integer
---@field honoured integer
---@field marked_count integer
---@field honoured_count integer
---@field marked_samples integer
---@field honoured_samples integer
---@field refused preinline.Refusal[] Hottest first.
---@field root_causes preinline.RootCause[] Hottest first, with what they entailed.
---@field unmarked integer The calls that the profile leaves out of line.
---@field unmarked_count integer
---@field unmarked_inlined integer
---@field unmarked_inlined_count integer
---@field inlined_anyway preinline.InlinedAnyway[] Hottest first.
---@field samples integer
---@field stale_samples integer
---@field stale { name: string, samples: integer }[] Hottest first.
---@field outcomes? preinline.CallOutcome[] One for each of the option `calls`.
---@field joined? preinline.Joined From `preinline.join_log`.
---@field notes? string[] From the command line.

---@class preinline.VerifyOptions
---@field calls? string[] Contexts to ask about, which the profile need not hold.

---Finds what the compiler did with the profile's calls, in a binary that was built with it.
---@param profile preinline.Profile
---@param binary preinline.Binary
---@param options? preinline.VerifyOptions
---@return preinline.Verdict? verdict
---@return string? message
---@return integer? place That of a bad context in `calls`.
function core.verify(profile, binary, options) end
