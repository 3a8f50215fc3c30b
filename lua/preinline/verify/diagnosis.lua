-- Explains a poor result of `verify` by a mistake in the build, and names the compiler flag that puts it right.
--
-- The C core gathers evidence from the rebuilt binaries: how hot code is laid out, and which marks (the profile's
-- requests to inline a call) clang honoured or refused. The heuristics here read that evidence. Marks are counted by
-- kind: `repeats` on calls that the profiled build had inlined too, `adds` on other calls, `imports` across source
-- files, and `promotes` on indirect calls. The heuristics detect a build without the profile, without LTO, without the
-- profile at link time or with inlining off, and also renamed static functions and a stale profile. verify/verdicts.lua
-- is the caller, and docs/reference/verify.md lists the problems.
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")
local toolchain = require("preinline.engine.toolchain")

local diagnosis = {}

-- Given a profile, clang moves a hot branch's cold side out of line, so the hot path falls through. Without a profile,
-- 10 to 30% of such branches jump over their cold side; with one, under 1% do. A share up to the first of these limits
-- shows a profile, and a share from the second up shows none.
local PROFILED_JUMP_SHARE <const>, UNPROFILED_JUMP_SHARE <const> = 0.01, 0.05
-- To rule out chance, that share must be of at least 60 branches. Marks on calls that were not inlined before are
-- evidence from 3 up.
local MIN_BRANCHES <const>, MIN_NEW_MARKS <const> = 60, 3
-- With the profile at link time, clang refuses at most this share of the marks on calls into another source file.
-- Without it, clang refuses about a tenth.
local USUAL_REFUSED_IMPORTS <const> = 0.02
-- clang leaves up to half of the indirect calls that it seemed sure to promote to direct calls. So a missing flag is
-- blamed only if there are this many such calls, and none was promoted.
local MIN_PROMOTIONS <const> = 6
-- Refusals point to a mistake in the build if there are more than this many for each honoured mark.
local REFUSAL_RATIO <const> = 4
-- Without LTO, a run may mark a stray call into another source file, from a function of a header. So a missing LTO is
-- blamed for certain only if it cost at least this share of the marked calls' counts.
local MIN_SHARE_FOR_LTO <const> = 0.01
-- A library that was not given is worth a warning only if it has marks, or over this share of the samples.
local MIN_LIBRARY_SHARE <const> = 0.01

-- The advice for each way in which a static function's unique name (`.__uniq.N`) can differ between two builds.
local RENAMED <const> = {
  other_path = "have other names in this build, since those hash the source file's path; give the compiler the same "
    .. "paths as in the profiled build, or make them equal with -ffile-prefix-map",
  suffix_lost = "have unique names only in the profiled build; compile with -funique-internal-linkage-names",
  suffix_gained = "have unique names only in this build; compile with -fno-unique-internal-linkage-names, or profile "
    .. "again with -funique-internal-linkage-names",
}

---Returns the number of refused marks of one kind, leaving out those that were refused because the call is indirect.
---@param fates preinline.MarkFates
---@return integer
local function refused(fates)
  return fates.other_module + fates.never_inlined + fates.unknown
end

---@param imports preinline.MarkFates
---@return string
local function across_files(imports)
  return text.plural(refused(imports), "marked call") .. " into other source files"
end

---Decides whether a binary was built with the profile. Any sign that it was outweighs the signs that it was not, since
---a linker script or an option can keep functions in their order even in a build with the profile.
---@param seen preinline.BinaryEvidence
---@param sorts_calls boolean Whether lld would have been told which calls have counts.
---@return preinline.ProfileUse
local function judge_use(seen, sorts_calls)
  local branches = seen.jumps_over_cold + seen.jumps_to_cold
  local jump_share = seen.jumps_over_cold / math.max(branches, 1)
  local has_profiled_layout = branches >= MIN_BRANCHES and jump_share <= PROFILED_JUMP_SHARE
  -- A new mark is one on a call that the profiled build had not inlined. If the profile does not record what that build
  -- inlined, every mark looks new. So new marks count only if an honoured repeat shows that the profile records it.
  local follows_new_marks = seen.repeats.honoured > 0 and seen.adds.honoured >= MIN_NEW_MARKS * (1 + refused(seen.adds))
  if seen.functions_moved > 0 or has_profiled_layout or follows_new_marks then
    return "used"
  end
  local is_misplaced = seen.hot_among_cold > 0 or (sorts_calls and seen.calls_unsorted > 0)
  return (is_misplaced or jump_share >= UNPROFILED_JUMP_SHARE) and "unused" or "unknown"
end

---Detects an LTO link that was not given the profile. In such a link, marks on calls into other source files are
---followed only by chance, and no indirect call is promoted for its marks.
---@param seen preinline.BinaryEvidence
---@return string? advice
---@return boolean? is_guess
local function find_profile_missing_at_link(seen)
  local imports, promotes = seen.imports, seen.promotes
  local advice = "was linked with LTO, but clang refused %s; %sgive the link -fprofile-sample-use=PROFILE too"
  if promotes.honoured == 0 and promotes.indirect >= MIN_PROMOTIONS then
    return advice:format(("all %s through pointers"):format(text.plural(promotes.indirect, "marked call")), "")
  end
  -- A refusal is evidence only if the callee is inlined somewhere else, since any other callee may be `noinline`.
  local is_guess = imports.unknown <= USUAL_REFUSED_IMPORTS * imports.honoured
  if not is_guess or refused(imports) > imports.honoured then
    return advice:format(across_files(imports), is_guess and "unless the callees are noinline, " or ""), is_guess
  end
end

---What is known of one rebuilt binary.
---@class preinline.BuildFacts
---@field seen preinline.BinaryEvidence
---@field use preinline.ProfileUse
---@field has_lto boolean
---@field needs_lto boolean Whether the marks that were refused for lack of LTO matter.
---@field inlines_nothing boolean
---@field ignores_layout boolean Whether its compiler ignores all marks in a profile of this layout.

---Returns the first mistake that fits the evidence, or nothing. The tests go from the grossest mistake to the finest.
---@param facts preinline.BuildFacts
---@return preinline.ProblemKind? kind
---@return string? advice The rest of a sentence that starts with the binary's name.
---@return boolean? is_guess
local function find_missing_flag(facts)
  local seen, adds = facts.seen, facts.seen.adds
  local optimise = "compile with -O2, and without -O0 or -fno-inline"
  local compile_all = "compile every file anew with -fprofile-sample-use=PROFILE"
  local lacks_lto = seen.imports.other_module > 0 and not facts.has_lto
  local no_lto = ("shows no sign of LTO, so clang refused %s; "):format(across_files(seen.imports))
  local use_lto = "give `preinline build` --lto, or compile and link with -flto=thin and -fprofile-sample-use=PROFILE"
  -- This sign is only a guess, since a program whose functions are all `noinline` looks the same.
  local may_have_inlining_off = facts.inlines_nothing and adds.never_inlined > 1
  if seen.repeats.never_inlined > REFUSAL_RATIO * (seen.repeats.honoured + adds.honoured + seen.imports.honoured) then
    return "no-inlining", "was built with inlining off; " .. optimise
  elseif facts.use == "unused" then
    return "no-profile",
      "was not built with this profile, since its hot code is not placed as hot; "
        .. compile_all
        .. (may_have_inlining_off and ", and " .. optimise or "")
  elseif facts.ignores_layout and refused(adds) > 0 then
    return "other-compiler",
      "was built by a clang that ignores the marks of nested extbinary; give the run the profiled binary with -b"
  elseif lacks_lto and facts.needs_lto then
    return "no-lto", no_lto .. use_lto
  elseif adds.unknown >= MIN_NEW_MARKS and refused(adds) > REFUSAL_RATIO * adds.honoured then
    return "partly-built",
      "follows few of the marks that ask for new inlining, as if most files lacked the profile; " .. compile_all
  elseif may_have_inlining_off then
    return "no-inlining", "has nothing inlined; unless the marked callees are noinline, " .. optimise, true
  elseif lacks_lto then
    return "no-lto", no_lto .. "their counts are too few to matter, but to have them inlined, " .. use_lto, true
  elseif facts.has_lto then
    local advice, is_guess = find_profile_missing_at_link(seen)
    return advice and "no-profile-at-link", advice, is_guess
  end
end

---@param absence preinline.Absence
---@param what string
local function describe_absence(absence, what, verdict)
  return ("%s, with %s of the samples, such as %s,"):format(
    text.plural(absence.functions, what),
    text.percent(absence.samples, verdict.samples),
    text.name(absence.hottest)
  )
end

---Reports the profiled functions that the binaries lack, because they are in another binary or have been renamed.
---@param verdict preinline.Verdict
---@param evidence preinline.BuildEvidence
---@param report fun(kind: preinline.ProblemKind, message: string)
local function explain_absences(verdict, evidence, report)
  local elsewhere, hides_marks = evidence.elsewhere, verdict.by_cause["not-given"] ~= nil
  if elsewhere and (hides_marks or elsewhere.samples > MIN_LIBRARY_SHARE * verdict.samples) then
    local advice = " must be in a library or program that was not given; name all of them after the profile"
    report("not-given", describe_absence(elsewhere, "function", verdict) .. advice)
  end
  for _, reason in ipairs(tables.sorted_keys(RENAMED)) do
    if evidence[reason] then
      report("static-names", describe_absence(evidence[reason], "static function", verdict) .. " " .. RENAMED[reason])
    end
  end
end

---Formats the share of the samples that lie in functions that have changed since they were profiled.
---@param verdict preinline.Verdict
---@return string
function diagnosis.stale_share(verdict)
  local share = text.percent(verdict.stale_samples, verdict.samples)
  return share == "0.0%" and "under 0.1%" or share
end

---Distinguishes an edited source from a change of compiler, both of which change a function's pseudo-probe checksum.
---LLVM's versions number probes in different ways, but keep the numbers of calls and edges. An edit seldom keeps those
---numbers. So the compiler is blamed if over half of the stale functions kept them.
---@param verdict preinline.Verdict
---@param evidence preinline.BuildEvidence
---@param tools preinline.Toolchain
---@return preinline.ProblemKind, string
local function explain_staleness(verdict, evidence, tools)
  local share = diagnosis.stale_share(verdict)
  if evidence.renumbered <= #verdict.stale / 2 then
    return "stale", ("%s of the samples are in functions that have changed; profile again"):format(share)
  end
  local message = "%s of the samples are in functions whose probes %s numbers otherwise, so it %s their records; "
    .. "unless their source has changed, the profiled build was by another version, so profile one by this compiler"
  local fate = toolchain.has(tools.llvm, "stale_matching") and "can only guess at" or "drops"
  return "other-compiler", message:format(share, tools.compiler or "the compiler", fate)
end

---Replaces the `evidence` of the core's verdict with its `builds` and `problems`.
---@param verdict preinline.Verdict
---@param profile preinline.Profile
---@param binaries preinline.Binary[]
function diagnosis.add(verdict, profile, binaries)
  local evidence = verdict.evidence --[[@as preinline.BuildEvidence]]
  verdict.evidence, verdict.builds, verdict.problems = nil, {}, {}
  -- Of the formats that hold marks, only extbinary stores a summary.
  local found, is_nested_extbinary = {}, profile:info().layout == "nested" and profile:stored_summary() ~= nil
  local function report(kind, message, path, is_guess)
    verdict.problems[#verdict.problems + 1] =
      { kind = kind, message = message, binary = path, is_guess = is_guess or nil }
    found[kind] = true
  end
  local across_files_count = (verdict.by_cause["other-module"] or { count = 0 }).count
  for index, binary in ipairs(binaries) do
    local seen, tools, has_lto = evidence.binaries[index], toolchain.of_binary(binary), binary:link().lto
    local sorts_calls = not has_lto or toolchain.has(tools.lld, "full_lto_call_graph")
    local build = { path = binary:path(), compiler = tools.compiler, profile_use = judge_use(seen, sorts_calls) }
    local kind, advice, is_guess = find_missing_flag({
      seen = seen,
      use = build.profile_use,
      has_lto = has_lto,
      needs_lto = across_files_count >= MIN_SHARE_FOR_LTO * verdict.marked_count,
      inlines_nothing = evidence.inlines_nothing,
      ignores_layout = is_nested_extbinary and toolchain.layout(tools) ~= "nested",
    })
    if kind then
      report(kind, ("%s %s"):format(build.path, advice), build.path, is_guess)
    end
    -- Unoptimised code is laid out alike with a profile and without, so its layout proves nothing.
    build.profile_use = kind == "no-inlining" and build.profile_use == "unused" and "unknown" or build.profile_use
    verdict.builds[index] = build
  end
  explain_absences(verdict, evidence, report)
  -- A build with inlining off, or with renamed static functions, makes unchanged functions look stale.
  if verdict.stale[1] and not (found["no-inlining"] or found["static-names"]) then
    report(explain_staleness(verdict, evidence, toolchain.oldest(binaries)))
  end
end

return diagnosis
