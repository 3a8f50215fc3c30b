-- Corrects the count thresholds, the symbol list and the scale of a finished profile, wherever they would make clang
-- build a slower program. engine/init.lua calls this module after the pre-inliner's policy (its Lua hooks) has decided.
-- These corrections and those of engine/guard.lua are called mending, and `--no-mend` turns them off.
-- docs/reference/mending.md lists the rules.
--
-- clang optimises a block for size if its count is at most the cold threshold or, in a program with a large working set
-- (many hot lines), at most the hot threshold. Both thresholds are percentiles of the counts, which it reads from the
-- profile summary. That suits a program with thousands of different counts. But where one loop holds most samples,
-- every percentile is that loop's own count, and the hottest code would be built for size.
local clang = require("preinline.core").clang
local counts = require("preinline.base.counts")
local text = require("preinline.base.text")

local thresholds = {}

-- Two cutoffs of the profile summary, in millionths of all samples. The hot threshold is kept below the counts that
-- hold 90% of the samples, and clang's own cold threshold below those that hold 99.9%.
local VERY_HOT_CUTOFF <const>, WARM_CUTOFF <const> = 900000, 999000
-- clang recomputes a block's count from branch probabilities, and may get a lower one. So a threshold's limit is the
-- count that it must stay under, divided by this factor.
local MARGIN <const> = 2
-- With fewer hot lines than this, each holds too much of the time for a percentile to tell hot code from the rest.
local MIN_HOT_COUNTS <const> = 200
-- A function is hot if it holds 1% of the samples. A program is recursive if its hot functions that call themselves
-- hold 10%.
local HOT_FUNCTION_SHARE <const>, RECURSIVE_SHARE <const> = 0.01, 0.1

-- Functions with no samples may be called cold only if the profiler took at least this many samples.
local MIN_SAMPLES <const> = 1000
-- The functions that the profiler missed must also hold at most this share of the time. As in the Good-Turing estimate,
-- their share is taken to be that of the functions that were seen once.
local MAX_UNSEEN_SHARE <const> = 0.02
-- A function counts as seen once if its line counts sum to at most what this many samples add on average.
local ABOUT_ONCE <const> = 1.5
-- One sample adds about this much to the counts, whether it is from the timer at 25,000 Hz or from branch records. The
-- figure is used for a profile that does not say how many samples it was made from.
local COUNTS_PER_SAMPLE <const> = 20

-- LLVM's branch weights have 32 bits. Scaling leaves one bit spare, since clang's count inference can raise a count.
local MAX_BRANCH_WEIGHT <const> = (1 << 32) - 1

---What the corrections need to know of a run's input.
---@class preinline.InputFacts: preinline.InputKind
---@field functions preinline.FunctionSums[]
---@field info preinline.Info
---@field recursion table<string, "direct"|"mutual"> The functions whose contexts stand for deeper calls too.
---@field hot integer The hot threshold that clang would take from the input.
---@field max_count integer The count of the hottest line, with each function's contexts summed.
---@field has_binary boolean

---A run's output while it is being corrected.
---@class preinline.MendedOutput
---@field profile preinline.Profile
---@field settings preinline.CompilerSettings The settings that the profile passes to clang, kept up to date.
---@field corrections string[] A description of each change, for the run's summary.

---Returns the summary's entry for a cutoff, or its last entry if it has none so high.
---@param summary preinline.Summary
---@param millionths integer
local function cutoff_at(summary, millionths)
  return counts.cutoff_at(summary, millionths) or summary.cutoffs[#summary.cutoffs]
end

---Returns the hot and cold thresholds that clang takes from a summary.
---@param summary preinline.Summary
local function hot_and_cold(summary)
  return cutoff_at(summary, clang.HOT_CUTOFF).min_count, cutoff_at(summary, clang.COLD_CUTOFF).min_count
end

---@param output preinline.MendedOutput
local function record(output, format, ...)
  table.insert(output.corrections, format:format(...))
end

---@param input preinline.InputFacts
---@return preinline.FunctionSums[]
local function hot_functions(input)
  local hot = {}
  for _, func in ipairs(input.functions) do
    hot[#hot + 1] = func.samples >= HOT_FUNCTION_SHARE * input.info.samples and func or nil
  end
  return hot
end

---@param input preinline.InputFacts
---@return boolean
local function is_recursive(input)
  local samples = 0.0
  for _, func in ipairs(hot_functions(input)) do
    samples = samples + (input.recursion[func.name] == "direct" and func.samples or 0)
  end
  return samples >= RECURSIVE_SHARE * input.info.samples
end

---Returns the highest cold threshold that keeps hot code from being called cold.
---@param summary preinline.Summary The summary of the output's own counts.
---@param input preinline.InputFacts
---@param is_from_policy boolean Whether the policy chose the threshold. A policy may call all but the hot code cold.
---@return integer
local function max_cold_threshold(summary, input, is_from_policy)
  if is_from_policy then
    return cutoff_at(summary, clang.HOT_CUTOFF).min_count // MARGIN
  end
  -- clang's own threshold is meant for code that hardly ran. A function with a hot loop may be called only once. A cold
  -- call is not inlined, so the loop would not be specialised for its arguments. The threshold must therefore also be
  -- below each hot function's mean entry count for one context.
  local limit = cutoff_at(summary, WARM_CUTOFF).min_count // MARGIN
  for _, func in ipairs(hot_functions(input)) do
    limit = func.head > 0 and math.min(limit, math.max(func.head // func.contexts - 1, 0)) or limit
  end
  return limit
end

---Changes the working set size if it does not suit the program. Returns the limit for the hot threshold. A large or
---huge working set needs one, since all code up to that threshold is then optimised for size.
---@param output preinline.MendedOutput
---@param summary preinline.Summary
---@param input preinline.InputFacts
---@return integer
local function choose_working_set(output, summary, input)
  local profile, settings = output.profile, output.settings
  local hot_counts = cutoff_at(summary, clang.HOT_CUTOFF).num_counts
  local is_large = cutoff_at(profile:stored_summary() or summary, clang.HOT_CUTOFF).num_counts > clang.LARGE_WORKING_SET
  if hot_counts >= MIN_HOT_COUNTS then
    return is_large and cutoff_at(summary, VERY_HOT_CUTOFF).min_count // MARGIN or math.maxinteger
  elseif settings.working_set ~= "small" and is_recursive(input) then
    -- clang turns a function's last call of itself into a loop, and peels it if the profile shows few trips. That
    -- costs every level of the recursion a register or two, and only a huge working set prevents it.
    settings.working_set = "huge"
    profile:set_working_set("huge")
    record(output, "called the working set huge, so that clang peels no loop around a recursive call")
    return 1 -- This hot threshold keeps the huge working set from having code that ran built for size.
  elseif is_large then
    settings.working_set = "small"
    profile:set_working_set("small")
    record(output, "kept the working set small, as it is only %s", text.plural(hot_counts, "hot line"))
  end
  return math.maxinteger
end

---Lowers the hot and cold thresholds that clang will read, if either is above its limit.
---@param output preinline.MendedOutput
---@param summary preinline.Summary
---@param input preinline.InputFacts
local function lower_thresholds(output, summary, input)
  local profile, settings = output.profile, output.settings
  local old_hot, old_cold = hot_and_cold(profile:stored_summary() or summary)
  local hot = math.min(old_hot, choose_working_set(output, summary, input))
  local cold = math.min(old_cold, hot, max_cold_threshold(summary, input, settings.cold ~= nil))
  if hot < old_hot then
    record(output, "lowered the hot threshold from %s, or hot code would be built for size", text.count(old_hot))
  end
  if cold < old_cold then
    record(output, "lowered the cold threshold from %s, or hot code would count as cold", text.count(old_cold))
  end
  if hot < old_hot or cold < old_cold then
    settings.hot, settings.cold = profile:set_thresholds({ hot = hot, cold = cold })
  end
end

---Whether the recording is long enough to show that the code that it missed hardly runs.
---@param input preinline.InputFacts
---@return boolean
local function has_enough_samples(input)
  local total = input.info.samples
  local samples = input.info.samples_used or total // COUNTS_PER_SAMPLE
  if samples < MIN_SAMPLES then
    return false
  end
  local seen_once = 0.0
  for _, func in ipairs(input.functions) do
    seen_once = seen_once + (func.samples <= ABOUT_ONCE * total / samples and func.samples or 0)
  end
  return seen_once <= MAX_UNSEEN_SHARE * total
end

---Whether a block's count of 0 may only mean that the timer missed the block. The engine then leaves such lines out of
---the profile, since clang would take them for code that never runs.
---@param input preinline.InputFacts
---@return boolean
function thresholds.has_unreliable_zeros(input)
  return input.info.source == "stacks" and not has_enough_samples(input)
end

---Divides all counts by a power of two, if the largest would overflow a branch weight.
---@param output preinline.MendedOutput
---@param max_count integer
local function scale_to_branch_weights(output, max_count)
  if max_count <= MAX_BRANCH_WEIGHT then
    return
  end
  local divisor, settings = 1, output.settings
  while max_count // divisor > MAX_BRANCH_WEIGHT // 2 do
    divisor = 2 * divisor
  end
  output.profile:scale(1 / divisor, { keep_nonzero = true })
  if settings.hot then
    settings.hot, settings.cold = hot_and_cold(assert(output.profile:stored_summary()))
  end
  record(output, "divided the counts by %s, to fit clang's 32-bit branch weights", text.count(divisor))
end

---Applies all the corrections to a run's output.
---@param profile preinline.Profile The output, with the policy's compiler settings stored in it.
---@param input preinline.InputFacts
---@param settings preinline.CompilerSettings The compiler settings, which are updated to match the corrections.
---@return string[] corrections What was changed, and why.
function thresholds.mend(profile, input, settings)
  local output, summary = { profile = profile, settings = settings, corrections = {} }, profile:summary()
  -- A profile with no binary and no recorded source may be an example written by hand. Such an example is text, which
  -- cannot hold a threshold, so a correction would only give a warning that it is lost. Such a profile keeps clang's
  -- thresholds.
  local is_real_profile = input.has_binary or input.info.source
  if summary.total > 0 and not input.is_pinned and (is_real_profile or settings.hot or settings.working_set) then
    lower_thresholds(output, summary, input)
  end
  if not has_enough_samples(input) and profile:symbols()[1] then
    profile:set_symbols({})
    settings.unsampled = "unknown"
    record(output, "left functions with no samples unknown, as too few samples show that they are cold")
  end
  if thresholds.has_unreliable_zeros(input) then
    record(output, "left blocks with no samples unknown, as too few samples show that they never run")
  end
  scale_to_branch_weights(output, math.max(summary.max_count, input.max_count))
  return output.corrections
end

return thresholds
