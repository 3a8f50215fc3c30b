---@meta
-- What the compiler did. docs/verify.md describes it.

---@class preinline.core
local core = {}

---@alias preinline.RefusalCause
---| "not-given"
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

---@alias preinline.ProfileUse "used"|"unused"|"unknown"

---@class preinline.VerifiedBuild
---@field path string
---@field compiler? string As in "clang 22".
---@field profile_use preinline.ProfileUse Whether it was compiled with the profile.

---@alias preinline.ProblemKind
---| "no-profile"
---| "no-profile-at-link"
---| "partly-built"
---| "no-lto"
---| "no-inlining"
---| "static-names"
---| "not-given"
---| "other-compiler"
---| "stale"

---@class preinline.Problem
---@field kind preinline.ProblemKind
---@field message string What is wrong, and the flag that puts it right.
---@field binary? string Its path, if the problem is that of one binary.
---@field is_guess? true A sound build can look the same.

---@class preinline.Verdict
---@field builds preinline.VerifiedBuild[] One for each binary.
---@field problems preinline.Problem[] The command prints each as a warning, or a guess as a note.
---@field evidence? preinline.BuildEvidence Only from the core.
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

---Numbers of marks in one binary, by what became of them.
---@class preinline.MarkFates
---@field honoured integer
---@field indirect integer
---@field other_module integer
---@field never_inlined integer
---@field unknown integer

---csrc/verify/placement.h describes the first five.
---@class preinline.BinaryEvidence
---@field functions_moved integer
---@field hot_among_cold integer
---@field calls_unsorted integer
---@field jumps_over_cold integer
---@field jumps_to_cold integer
---@field repeats preinline.MarkFates Calls that the profiled build had inlined too.
---@field adds preinline.MarkFates Calls that it had not.
---@field imports preinline.MarkFates Calls into another source file, which the other two leave out.
---@field promotes preinline.MarkFates Indirect calls that a run expected clang to promote, which all three leave out.

---Functions of the profile that the binaries lack for one reason. csrc/verify/absences.h has the reasons.
---@class preinline.Absence
---@field functions integer
---@field samples integer
---@field hottest string

---@class preinline.BuildEvidence
---@field binaries preinline.BinaryEvidence[]
---@field inlines_nothing boolean
---@field renumbered integer The stale functions that have as many calls and edges as before.
---@field elsewhere? preinline.Absence
---@field other_path? preinline.Absence
---@field suffix_lost? preinline.Absence
---@field suffix_gained? preinline.Absence

---The core of `preinline.verify`. Its verdict has `evidence` in place of `builds` and `problems`.
---@param profile preinline.Profile
---@param binaries preinline.Binary|preinline.Binary[]
---@param options? preinline.VerifyOptions
---@return preinline.Verdict? verdict
---@return string? message
---@return integer? place That of a bad context in `calls`.
function core.verify(profile, binaries, options) end
