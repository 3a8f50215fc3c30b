---@meta
-- The types of the verdict that `preinline.verify` returns and `verify --json` prints: what clang did with a profile
-- when it rebuilt a program. csrc/binding/verify.c makes most of it, and docs/reference/verify.md is the guide.
--
-- A mark asks clang to inline a context, and clang either honours or refuses it. In the verdict, a field that ends in
-- `_count` sums how often calls ran, and one that ends in `_samples` sums the callees' own line counts.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---@class preinline.core
local core = {}

---The likely reason why clang refused a mark. The first that applies is given.
---@alias preinline.RefusalCause
---| "not-given" # The context's outermost function is in a binary that `verify` was not given.
---| "no-caller" # The outermost function has no code.
---| "caller-refused" # The context that makes the call was not inlined itself.
---| "stale" # The caller's source was edited after it was profiled.
---| "call-gone" # Neither the call nor the callee's code is there.
---| "recursive" # The callee is the outermost function.
---| "indirect" # The call still goes through a pointer.
---| "external" # The callee is not defined in the caller's binary.
---| "other-module" # The callee is in another source file, and the build shows no sign of LTO.
---| "never-inlined" # The callee is inlined nowhere, as if it were `noinline`, weak or huge.
---| "base-merged" # Another context of the outermost function stayed a call, so clang ignored the marks in its base.
---| "unknown" # None of these applies.

---A mark that clang did not follow.
---@class preinline.Refusal
---@field context string The marked context, as in `main:3 @ leaf`.
---@field callee string The function that was not inlined.
---@field count integer How often the context was entered.
---@field samples integer The sum of the callee's own line counts in the context.
---@field cause preinline.RefusalCause The likely reason.
---@field because_of? string The context of the refusal that led to this one, unless this one is a root cause.

---A refusal that no other refusal led to.
---@class preinline.RootCause: preinline.Refusal
---@field entailed integer The number of other refusals that it led to.
---@field entailed_count integer How often those calls ran.
---@field entailed_samples integer The line counts inside them.

---What became of a call in each copy of its caller. A caller has one copy of its own, and one wherever it was inlined.
---@class preinline.Copies
---@field copies_inlined integer The number of the caller's copies that have the callee inlined.
---@field copies_called integer The number that still make the call.

---A call that has no mark, and that clang inlined in some copy of the caller.
---@class preinline.InlinedAnyway: preinline.Copies
---@field context string The call, as in `main:3 @ leaf`.
---@field callee string The function that was inlined.
---@field count integer How often the call ran.

---What became of a call.
---@alias preinline.OutcomeKind
---| "inlined" # Some copy of the caller has the callee inlined.
---| "call" # Every copy makes the call.
---| "gone" # The caller has neither the call nor the callee's code.
---| "unknown" # The caller left no trace in the binaries.

---What became of one of the calls that the option `calls` names.
---@class preinline.CallOutcome: preinline.Copies
---@field outcome preinline.OutcomeKind Whether it was inlined.

---Whether a binary was compiled with the profile. A very small one may not show it.
---@alias preinline.ProfileUse "used"|"unused"|"unknown"

---How one of the binaries was built.
---@class preinline.VerifiedBuild
---@field path string The binary's path.
---@field compiler? string The compiler that built it, as in "clang 22".
---@field profile_use preinline.ProfileUse Whether it was compiled with the profile.

---A mistake in the build.
---@alias preinline.ProblemKind
---| "no-profile" # Hot code is not placed as it would be with the profile.
---| "no-profile-at-link" # The link with LTO does not seem to have had the profile.
---| "partly-built" # Only some of the code was compiled with the profile.
---| "no-lto" # Marks into other source files were refused, and there is no sign of LTO.
---| "no-inlining" # Not even what the profiled build had inlined is inlined.
---| "static-names" # Static functions have other names than in the profile.
---| "not-given" # Some of the profile's functions are in a binary that was not given.
---| "other-compiler" # The profile seems to be of a build by another version of clang.
---| "stale" # The source was edited after it was profiled.

---A mistake that the rebuilt binaries show.
---@class preinline.Problem
---@field kind preinline.ProblemKind Which mistake it is.
---@field message string What is wrong, and the flag that puts it right.
---@field binary? string The path of the binary, if only one has the problem.
---@field is_guess? true Set if a sound build can look the same.

---What clang did with a profile, as the rebuilt binaries show it. A field that ends in `_count` sums how often calls
---ran, and one that ends in `_samples` sums the line counts inside their callees.
---@class preinline.Verdict
---@field builds preinline.VerifiedBuild[] One entry for each binary.
---@field problems preinline.Problem[] The command prints each as a warning, or as a note if it is a guess.
---@field evidence? preinline.BuildEvidence Internal: only `core.verify` returns it.
---@field by_cause? table<string, { marks: integer, count: integer }> Internal too: the refusals, by their root's cause.
---@field marked integer The number of marked contexts.
---@field honoured integer The number of those that clang inlined.
---@field marked_count integer How often the marked calls ran.
---@field honoured_count integer How often those ran that clang inlined.
---@field marked_samples integer The line counts inside the marked calls.
---@field honoured_samples integer The line counts inside those that clang inlined.
---@field refused preinline.Refusal[] Every refused mark, hottest first.
---@field root_causes preinline.RootCause[] The refusals that no other led to, hottest first with what they led to.
---@field unmarked integer The number of calls that the profile leaves out of line.
---@field unmarked_count integer How often those calls ran.
---@field unmarked_inlined integer The number of those that clang inlined anyway.
---@field unmarked_inlined_count integer How often the ones that it inlined ran.
---@field inlined_anyway preinline.InlinedAnyway[] Those calls, hottest first.
---@field samples integer The sum of the profile's line counts.
---@field stale_samples integer The part of that sum in functions whose source has changed.
---@field stale { name: string, samples: integer }[] Those functions, hottest first.
---@field outcomes? preinline.CallOutcome[] One entry for each context of the option `calls`.
---@field joined? preinline.Joined Only `preinline.join_log` adds this field.
---@field notes? string[] The notes about the inputs. Only the command line adds this field.

---The options of `preinline.verify`.
---@class preinline.VerifyOptions
---@field calls? string[] The contexts of calls whose outcomes are wanted. The profile need not hold them.
---@field lazy? boolean Makes each entry of the verdict's four lists only when it is indexed, which needs the profile to
---be still open and unchanged. A large verdict then takes little memory.

---The numbers of one kind of marks in one binary: those honoured, and those refused for a cause that flags can change.
---@class preinline.MarkFates
---@field honoured integer
---@field indirect integer
---@field other_module integer
---@field never_inlined integer
---@field unknown integer

---The signs of how one binary was built. Internal. csrc/verify/placement.h explains the first five fields.
---@class preinline.BinaryEvidence
---@field functions_moved integer The profiled functions that lie where only a profile would put them.
---@field hot_among_cold integer The hot functions that are in plain `.text`, and not in `.text.hot`.
---@field calls_unsorted integer The calls with counts whose functions lld left in their original order.
---@field jumps_over_cold integer The hot branches that jump over their cold side, as they do without a profile.
---@field jumps_to_cold integer The hot branches that jump to their cold side, as they do with one.
---@field repeats preinline.MarkFates The marks on calls that the profiled build had inlined too.
---@field adds preinline.MarkFates The marks on calls that it had not inlined.
---@field imports preinline.MarkFates The marks on calls into another source file, which the two above leave out.
---@field promotes preinline.MarkFates The marks on indirect calls that clang should promote, which all three leave out.

---The functions of the profile that the binaries lack for one reason. Internal.
---@class preinline.Absence
---@field functions integer The number of those functions.
---@field samples integer The sum of their line counts.
---@field hottest string The name of the hottest.

---The evidence from which `preinline.verify` infers `builds` and `problems`. Internal.
---@class preinline.BuildEvidence
---@field binaries preinline.BinaryEvidence[] One entry for each binary.
---@field inlines_nothing boolean Whether the binaries show no inlining at all.
---@field renumbered integer The stale functions that have as many calls and edges as before.
---@field elsewhere? preinline.Absence The functions that are in a binary that was not given.
---@field other_path? preinline.Absence The static functions that the binaries have with another `.__uniq.` suffix.
---@field suffix_lost? preinline.Absence Those that have the suffix only in the profile.
---@field suffix_gained? preinline.Absence Those that have it only in the binaries.

---The part of `preinline.verify` that is in C. Its verdict has `evidence` in place of `builds` and `problems`, and lazy
---lists.
---@param profile preinline.Profile
---@param binaries preinline.Binary|preinline.Binary[]
---@param calls? string[]
---@param log? preinline.Input A decision log, which is read for the verdict's `joined`.
---@param is_csv? boolean Whether that log is CSV, and not JSON Lines.
---@param labelled? preinline.Output It gets the log's rows with their outcomes.
---@return preinline.Verdict? verdict
---@return string? message
---@return integer? index The index in `calls` of the context that the message is about, if it is about one.
function core.verify(profile, binaries, calls, log, is_csv, labelled) end
