-- Writes the notes that come with a generated profile: what is weak about it, and which flag of perf or of the compiler
-- would improve it. Some notes are about a binary's debug information, some about counts from branch records (LBR), and
-- some about counts that were estimated from the stacks of timer samples. init.lua calls this once the profile is made.
local checks = require("preinline.generate.checks")
local outside_samples = require("preinline.generate.outside_samples")
local text = require("preinline.base.text")

local advice = {}

-- A note is given above these shares. UNPLACED is of the counts that are in no record, BAD_STACKS of the used samples
-- whose callers are wrong or absent, and FRAMELESS of those whose stacks have no caller for lack of frame pointers.
local UNPLACED_TO_NOTE <const>, BAD_STACKS_TO_NOTE <const>, FRAMELESS_TO_NOTE <const> = 0.01, 0.05, 0.25
-- A training run may touch dozens of plug-ins, so one that the user did not name needs this share of the used samples.
local FOUND_BINARY_TO_NOTE <const> = 0.01
-- llvm-profgen asks for more samples if a profile's density, the lowest mean count in its hot records, is below this.
local GOOD_DENSITY <const> = 50
-- An estimate needs this many samples, the fewest with which docs/internals/estimator.md reports a gain.
local ENOUGH_SAMPLES <const> = 20000
-- A large program needs more, until at most this share of its time is in blocks that have no sample.
local MAX_UNSAMPLED_SHARE <const> = 0.05

---Explains why the used samples gave a profile with no record.
---@param figures preinline.Generated
---@param branches integer The number of branches that the used samples had in the binaries.
---@return string
function advice.why_empty(figures, branches)
  local remedy = "build the sampled code with `preinline build`, which adds probes and debug info"
  if figures.source == "branches" and branches <= figures.samples_used then
    remedy = "each has one branch there, as from Arm SPE, and a count needs the code between two; "
      .. "give --no-branches to estimate from where the samples lie"
  end
  return ("the %s in %s give no record; %s"):format(
    text.plural(figures.samples_used, "sample"),
    checks.names_of(figures.binaries),
    remedy
  )
end

---Appends the notes on one binary, most of which are about what its debug information lacks. `made` is the core's
---statistics for that binary.
local function advise_on_binary(notes, binary, made, was_mapped)
  if binary.samples_used == 0 then
    local words = was_mapped and "no sample is in %s, though it was loaded"
      or "warning: no sample is in %s, and no recording shows that it was loaded"
    notes[#notes + 1] = words:format(binary.path)
  end
  if made.unplaced > 0 and made.unplaced >= made.ranges * UNPLACED_TO_NOTE then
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

---Says how much longer to record, since density grows in proportion to the samples. The factor is at least 1.1.
local function times_as_long(density)
  return ("about %.1f times as long"):format(math.max(GOOD_DENSITY / math.max(density, 0.01), 1.1))
end

---Returns a note if the profile's density is low. Contexts split a function's counts, so they need more samples than
---the function as a whole does.
local function advise_on_density(figures)
  if figures.density >= GOOD_DENSITY then
    return nil
  end
  local note = ("the density is %.1f, below the %d that LLVM advises; record for longer, %s"):format(
    figures.density,
    GOOD_DENSITY,
    times_as_long(figures.density)
  )
  if not figures.has_contexts then
    return note
  end
  local by_function = figures.function_density
  return ("%s, for steady counts in each hot context (%s for each hot function)"):format(
    note,
    by_function >= GOOD_DENSITY and "this is enough" or times_as_long(by_function)
  )
end

local function advise_on_branches(notes, figures, wants_contexts)
  local used = figures.samples_used
  if not figures.has_contexts and wants_contexts then
    local words = "the samples have no stacks, so the profile has no contexts; record with `%s`"
    notes[#notes + 1] = words:format(checks.record_command)
  end
  if figures.samples_broken > used * BAD_STACKS_TO_NOTE then
    notes[#notes + 1] = (
      "warning: in %s of the samples the branches do not follow from each other, so callers were "
      .. "lost; record one mode alone, with `-j any,u`, or for a kernel `-j any,k`"
    ):format(text.percent(figures.samples_broken, used))
  end
  if figures.samples_skewed > used * BAD_STACKS_TO_NOTE then
    notes[#notes + 1] = (
      "warning: in %s of the samples the stack and the newest branch are in different functions, so "
      .. "their callers may be wrong; record a precise event, with `:upp`"
    ):format(text.percent(figures.samples_skewed, used))
  end
  notes[#notes + 1] = advise_on_density(figures)
end

---Adds up one field over the binaries.
local function sum_of(made, key)
  local sum = 0.0
  for _, binary in ipairs(made.binaries) do
    sum = sum + binary[key]
  end
  return sum
end

---Returns how many samples a steady estimate needs. By the Good-Turing estimate, the blocks with no sample take as much
---time as the blocks with one. That share falls as a power of the number of samples, with the exponent 2 * paired /
---lone, where `lone` and `paired` count the blocks with one sample and with two. The exponent is kept between 0.5 and
---1. Nothing is extrapolated from under a tenth of ENOUGH_SAMPLES.
local function samples_wanted(used, made)
  local samples, lone = sum_of(made, "samples"), sum_of(made, "lone")
  if lone <= samples * MAX_UNSAMPLED_SHARE or used < ENOUGH_SAMPLES / 10 then
    return ENOUGH_SAMPLES
  end
  local exponent = math.min(math.max(2 * sum_of(made, "paired") / lone, 0.5), 1)
  return math.max(used * (lone / samples / MAX_UNSAMPLED_SHARE) ^ (1 / exponent), ENOUGH_SAMPLES)
end

---@param generation preinline.Generation
local function advise_on_estimate(generation, made, wants_contexts)
  local figures, stackless = generation.figures, generation.stackless
  local notes, used, is_from_perf = figures.notes, figures.samples_used, true
  for _, recording in ipairs(generation.recordings) do
    is_from_perf = is_from_perf and not recording.is_from_profiler
  end
  if wants_contexts and stackless > used * BAD_STACKS_TO_NOTE then
    notes[#notes + 1] = ("%s of the samples have no stack, so %s no contexts; record with %s"):format(
      text.percent(stackless, used),
      figures.has_contexts and "they give" or "the profile has",
      is_from_perf and "`perf record -g`" or "call stacks"
    )
  elseif wants_contexts and figures.samples_frameless > used * FRAMELESS_TO_NOTE then
    notes[#notes + 1] = (
      "warning: in %s of the samples the stack ends at once, so their callers are lost; keep frame pointers, "
      .. "as `preinline build` does with `-fno-omit-frame-pointer`"
    ):format(text.percent(figures.samples_frameless, used))
  end
  if not made.has_probes then
    notes[#notes + 1] = (
      "there are no probes, so all %s go by source line, which tells blocks apart less well; "
      .. "with clang, build with `-fpseudo-probe-for-profiling`"
    ):format(text.plural(used, "sample"))
  end
  local wanted, unfitted = samples_wanted(used, made), sum_of(made, "unfitted")
  if used < wanted then
    notes[#notes + 1] = (
      "too few samples: %s in the binaries, and a steady profile needs about %s more; "
      .. "record for longer, about %.1f times as long"
    ):format(text.count(used), text.count(math.ceil((wanted - used) / 100) * 100), math.max(wanted / used, 1.1))
  end
  if unfitted > 0 then
    local words = "in %s the branches are too tangled to follow, so each block goes by its own samples"
    notes[#notes + 1] = words:format(text.plural(math.floor(unfitted), "function"))
  end
end

---Appends the notes on a finished profile to the generation's figures. For an estimate, it also fills in their
---`samples_frameless`.
---@param generation preinline.Generation
---@param made preinline.GeneratedStats
function advice.add_notes(generation, made)
  local figures, wants_contexts = generation.figures, generation.options.contexts ~= false
  for i, binary in ipairs(figures.binaries) do
    if not generation.finds or binary.samples_used >= figures.samples_used * FOUND_BINARY_TO_NOTE then
      advise_on_binary(figures.notes, binary, made.binaries[i], generation.was_mapped[i])
    end
  end
  figures.notes[#figures.notes + 1] = outside_samples.advise(generation.recordings, generation.finds)
  if figures.source == "branches" then
    advise_on_branches(figures.notes, figures, wants_contexts)
  else
    local share = sum_of(made, "frameless") / sum_of(made, "samples")
    figures.samples_frameless = math.tointeger((figures.samples_used * share + 0.5) // 1) or figures.samples_used
    advise_on_estimate(generation, made, wants_contexts)
  end
end

return advice
