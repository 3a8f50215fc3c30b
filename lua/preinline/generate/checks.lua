-- Judges the figures of a generation, and says what to do about them.
local files = require("preinline.base.files")
local places = require("preinline.generate.places")
local text = require("preinline.base.text")

local checks = {}

local RECORD <const> = "perf record -b --call-graph fp"
local SCRIPTS <const> =
  { branches = "perf script -F ip,brstack --show-mmap-events", stacks = "perf script --show-mmap-events" }

-- In the right build, next to no branch starts from an instruction that is none.
local MISFITS_TO_FAIL <const>, MISFITS_TO_WARN <const> = 0.5, 0.01
-- No program gives this many samples without a jump or a return.
local CALL_LISTS_TO_FAIL <const> = 16
local SHARE_TO_WARN <const> = 0.05
local CUT_STACKS_TO_WARN <const> = 0.01
-- LLVM's threshold.
local GOOD_DENSITY <const> = 50

---What follows a number of samples that were left out, in the order of a summary.
---@type { cause: string, words: string, stacks?: string }[]
checks.causes = {
  { cause = "outside_binaries", words = "with no branch in the binaries", stacks = "outside the binaries" },
  { cause = "in_kernel", words = "in the kernel" },
  {
    cause = "other_event",
    words = "of events that tell worse how often code runs",
    stacks = "of events that tell no time",
  },
  { cause = "prologue_or_epilogue", words = "taken in a prologue or epilogue (only --no-mend leaves them out)" },
  { cause = "no_stack", words = "with no stack" },
  { cause = "no_branches", words = "with no branch records" },
  { cause = "other_process", words = "of other processes" },
  { cause = "other_build", words = "of another build" },
  { cause = "malformed", words = "damaged" },
  { cause = "cut_short", words = "cut short by the end of the file" },
}

checks.trace_advice = "it holds a hardware trace, such as Intel PT, Arm SPE or ETM, which only perf can decode; "
  .. "turn it into samples with `perf inject --itrace=i100usl --strip -i IN -o OUT`, or for SPE with `--itrace=i1i`"

local function names_of(binaries)
  local names = {}
  for i, binary in ipairs(binaries) do
    names[i] = files.name(binary.path)
  end
  return table.concat(names, " or ")
end

local function describe_misfits(part, binary, source)
  local words = source == "stacks" and "%s of the samples lie where %s starts no instruction"
    or "%s of the sampled branches start where %s has no branch"
  return words:format(text.percent(part.misfits, part.branches), binary.path)
end

---@param recording preinline.Recording
---@param binaries { path: string }[]
---@return string? problem
function checks.wrong_build(recording, binaries)
  for i, part in ipairs(recording[recording.source].binaries) do
    local evidence = part.used == 0 and part.other_build
      or part.misfits > part.branches * MISFITS_TO_FAIL and describe_misfits(part, binaries[i], recording.source)
    if evidence and not part.other_build and part.assumed > 0 then
      return evidence
        .. ", and no line says where it was loaded; print the samples with `perf script --show-mmap-events`, "
        .. "and give the binary that was recorded"
    elseif evidence then
      return ("the samples are of another build: %s; give the binary that was recorded, or record again"):format(
        evidence
      )
    end
  end
  return nil
end

---Text does not say how it was recorded, but its branches show it.
---@param recording preinline.Recording
---@return string? problem
function checks.call_stacks(recording)
  local call_lists, histories = 0, 0
  for _, part in ipairs(recording.branches.binaries) do
    call_lists, histories = call_lists + part.call_lists, histories + part.histories
  end
  if call_lists < CALL_LISTS_TO_FAIL or histories > call_lists * SHARE_TO_WARN then
    return nil
  end
  return "its branches are all calls, as with `--call-graph lbr`, which records the call stack in their place; "
    .. ("record with `%s`"):format(RECORD)
end

---@param recording preinline.Recording
---@param binaries { path: string }[]
---@param options preinline.GenerateOptions
---@return string[]
function checks.warnings(recording, binaries, options)
  local warnings = {}
  if recording.lost > 0 then
    warnings[1] = ("perf lost %s; record at a lower rate, or with a larger buffer (-m)"):format(
      text.plural(recording.lost, "record")
    )
  end
  local account = recording[recording.source]
  if recording.outliers > 0 and recording.source == "stacks" then
    warnings[#warnings + 1] = (
      "in %s the period is over 100 times that of all the rest, so it was taken for damaged, and replaced by "
      .. "the longest of those"
    ):format(text.plural(recording.outliers, "sample"))
  end
  if account.cut_stacks > account.used * CUT_STACKS_TO_WARN and options.contexts ~= false then
    warnings[#warnings + 1] = (
      "in %s of the samples the stack was cut at %d frames, so their outer callers are lost or guessed; raise the "
      .. "limit with `sysctl kernel.perf_event_max_stack=N`, and give no lower one to perf (`--call-graph fp,N`, "
      .. "`--max-stack N`)"
    ):format(text.percent(account.cut_stacks, account.used), account.cut_depth)
  end
  for i, part in ipairs(account.binaries) do
    if part.other_build and account.left_out.other_build > 0 then
      warnings[#warnings + 1] = "some samples are of another build: " .. part.other_build
    end
    if part.misfits > part.branches * MISFITS_TO_WARN then
      warnings[#warnings + 1] = describe_misfits(part, binaries[i], recording.source)
        .. "; check that it is the build that was recorded"
    end
    if part.assumed > 0 then
      warnings[#warnings + 1] = (
        "no line says where %s was loaded, so %s took it to lie where it was linked; "
        .. "print them with `perf script --show-mmap-events`"
      ):format(binaries[i].path, text.plural(part.assumed, "sample"))
    end
  end
  return warnings
end

---Samples of other events or processes, and those in the kernel, say nothing of why the rest were left out.
local function commonest_cause(left_out)
  local commonest, all = nil, 0.0
  for _, entry in ipairs(checks.causes) do
    local count = left_out[entry.cause]
    local is_telling = entry.cause ~= "other_event" and entry.cause ~= "in_kernel" and entry.cause ~= "other_process"
    if is_telling and count > (commonest and left_out[commonest.cause] or 0) then
      commonest = entry
    end
    all = all + count
  end
  return commonest, all
end

local function why_outside(recording)
  local script, sampled = SCRIPTS[recording.source], places.describe(recording.places)
  local was_mapped, is_kernel = false, false
  for _, part in ipairs(recording[recording.source].binaries) do
    was_mapped, is_kernel = was_mapped or part.was_mapped, is_kernel or part.is_kernel
  end
  if is_kernel and recording.places.in_kernel > 0 and not was_mapped then
    return ("nothing says where the kernel was loaded; record as root, and print text with `%s`"):format(script)
  elseif recording.places.in_kernel == recording.places.all and not is_kernel then
    return "all are in the kernel; give its vmlinux with -b, or record user code, with `-e cpu-clock:u`"
  elseif recording.places.in_binaries > 0 then
    return ("it was loaded, but no %s lies in its code; check that it is the build that was recorded"):format(
      recording.source == "stacks" and "sample" or "branch"
    )
  elseif sampled and was_mapped then
    return ("it was loaded, but the samples are in %s; give those that you build with -b too"):format(sampled)
  elseif sampled then
    return ("the recording is of %s; give the binary that was recorded with -b"):format(sampled)
  elseif was_mapped then
    return "it was loaded, but the samples lie elsewhere; record it while it works"
  elseif recording.has_mappings then
    return "no mapping is of that file; give the binary that was recorded with -b"
  elseif recording.is_text then
    return ("nothing says where it was loaded; print it with `%s`"):format(script)
  end
  return "nothing says where it was loaded; with `--overwrite`, end the recording while the program still runs"
end

---@param recording preinline.Recording One that gave no sample.
---@param binaries { path: string }[]
---@param options preinline.GenerateOptions
---@return string
function checks.why_unused(recording, binaries, options)
  local account = recording[recording.source]
  local left_out, names = account.left_out, names_of(binaries)
  local commonest, all = commonest_cause(left_out)
  if account.used > 0 then
    return "its samples have no branch records, unlike the others, and were left out; "
      .. "give --no-branches to estimate from the stacks of all"
  elseif recording.has_trace and all == left_out.other_event then
    return checks.trace_advice
  elseif all == 0 then
    return "it holds no samples; record for longer with `perf record -g`"
  elseif all == left_out.other_event then
    return ("it has %s, and their event does not tell how often code runs; "):format(text.plural(all, "sample"))
      .. "record with `-e cpu-clock:u` or `-e cycles:u`"
  elseif left_out.other_process > 0 and (recording.is_text or recording.places.all == 0) then
    return ("process %d has no sample in %s; check --pid"):format(options.pid, names)
  elseif commonest and commonest.cause ~= "outside_binaries" then
    return ("all of its samples were left out, %s of them %s"):format(
      text.count(left_out[commonest.cause]),
      commonest.words
    )
  end
  local others = left_out.other_event > 0
    and (", %s of them of events that are left out"):format(text.count(left_out.other_event))
  return ("it has %s%s, and no sample is in %s: %s"):format(
    text.plural(all, "sample"),
    others or "",
    names,
    why_outside(recording)
  )
end

---@param figures preinline.Generated
---@param branches integer How many the used samples had in the binaries.
---@return string
function checks.why_empty(figures, branches)
  local remedy = "build the sampled code with `-g -fpseudo-probe-for-profiling`"
  if figures.source == "branches" and branches <= figures.samples_used then
    remedy = "each has one branch there, as from Arm SPE, and a count needs the code between two; "
      .. "give --no-branches to estimate from where the samples lie"
  end
  return ("the %s in %s give no record; %s"):format(
    text.plural(figures.samples_used, "sample"),
    names_of(figures.binaries),
    remedy
  )
end

local function advise_on_binary(notes, binary, made, was_mapped)
  if binary.samples_used == 0 then
    local words = was_mapped and "no sample is in %s, though it was loaded"
      or "warning: no sample is in %s, and no recording shows that it was loaded"
    notes[#notes + 1] = words:format(binary.path)
  end
  if made.unplaced > 0 and made.unplaced >= made.ranges * MISFITS_TO_WARN then
    notes[#notes + 1] = (
      "%s of what ran in %s is in no record, since that code or a caller of it was built without "
      .. "probes or -g"
    ):format(text.percent(made.unplaced, made.ranges), binary.path)
  end
  if made.lacks_call_probes then
    notes[#notes + 1] = (
      "warning: no call in %s has a probe, so the profile has neither callers nor call targets; build with `-g`, "
      .. "and for branch records from AArch64 do not give --no-mend"
    ):format(binary.path)
  end
  if made.misnamed > 0 then
    notes[#notes + 1] = (
      "warning: the DWARF of %s lacks the mangled names of %s, so the compiler will not find their records; "
      .. 'build with `-fdebug-info-for-profiling`, or in Cargo with `debug = "limited"`'
    ):format(binary.path, text.plural(made.misnamed, "sampled function"))
  end
  if made.unknown_bytes > 0 then
    notes[#notes + 1] = (
      "warning: %s of the sampled code of %s did not decode, and may be instructions newer than "
      .. "Zydis knows, such as APX; counts near them can be lost"
    ):format(text.plural(made.unknown_bytes, "byte"), binary.path)
  end
end

local function times_as_long(density)
  return ("about %.1f times as long"):format(math.max(GOOD_DENSITY / math.max(density, 0.01), 1.1))
end

---Contexts split a function's counts, so they need more samples than it does.
local function advise_on_density(figures)
  if figures.density >= GOOD_DENSITY then
    return nil
  end
  local advice = ("the density is %.1f, below the %d that LLVM advises; record for longer, %s"):format(
    figures.density,
    GOOD_DENSITY,
    times_as_long(figures.density)
  )
  if not figures.has_contexts then
    return advice
  end
  local by_function = figures.function_density
  return ("%s, for steady counts in each hot context (%s for each hot function)"):format(
    advice,
    by_function >= GOOD_DENSITY and "this is enough" or times_as_long(by_function)
  )
end

---@param figures preinline.Generated
---@param made preinline.Made
---@param was_mapped boolean[] For each binary.
---@return string[]
function checks.binary_advice(figures, made, was_mapped)
  local notes = {}
  for i, binary in ipairs(figures.binaries) do
    advise_on_binary(notes, binary, made.binaries[i], was_mapped[i])
  end
  return notes
end

---@param figures preinline.Generated
---@param wants_contexts boolean
---@return string[]
function checks.branch_advice(figures, wants_contexts)
  local notes, used = {}, figures.samples_used
  if not figures.has_contexts and wants_contexts then
    notes[#notes + 1] = ("the samples have no stacks, so the profile has no contexts; record with `%s`"):format(RECORD)
  end
  if figures.samples_broken > used * SHARE_TO_WARN then
    notes[#notes + 1] = (
      "warning: in %s of the samples the branches do not follow from each other, so callers were "
      .. "lost; record one mode alone, with `-j any,u`, or for a kernel `-j any,k`"
    ):format(text.percent(figures.samples_broken, used))
  end
  if figures.samples_skewed > used * SHARE_TO_WARN then
    notes[#notes + 1] = (
      "warning: in %s of the samples the stack and the newest branch are in different functions, so "
      .. "their callers may be wrong; record a precise event, with `:upp`"
    ):format(text.percent(figures.samples_skewed, used))
  end
  notes[#notes + 1] = advise_on_density(figures)
  return notes
end

return checks
