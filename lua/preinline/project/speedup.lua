-- Measures how much faster one build of a project runs its test than another, for `optimize --test`. `compare` and
-- `sweep` take their own rounds, and share the statistics.
--
-- The builds take turns in rounds, and each round gives one ratio of their times. The speed-up is the median of those
-- ratios. Its spread is the median's 95% confidence interval by the sign test, which assumes nothing about the
-- distribution of the times, so a few runs that the machine disturbed do not widen it.
local core = require("preinline.core")
local tables = require("preinline.base.tables")

-- Six is the fewest rounds whose range is a 95% interval for the median.
local speedup = { MIN_ROUNDS = 6 }

local MAX_ROUNDS <const> = 40
-- No round beyond the fewest starts after this many seconds. A result that seems slower gets three times as long,
-- since it makes `optimize` fail.
local BUDGET_SECONDS <const>, BUDGET_IF_SLOWER <const> = 30, 90
-- Nor does one start once swapping the builds' files has taken this many seconds, plus this share of the tests' time.
local SWAP_SECONDS <const>, SWAP_SHARE <const> = 0.5, 0.02
-- Any rebuild moves code, and with it the time by up to 1%, which no number of rounds can show. So the spread reaches
-- at least this far to each side, and the rounds stop once the interval is half as wide.
local LAYOUT_NOISE <const> = 0.01

---The timing of a test on a build with no profile, and on one with a profile.
---@class preinline.Speedup
---@field speedup number The first build's time divided by the second's, by the clock.
---@field spread { low: number, high: number } The 95% confidence interval of `speedup`.
---@field cpu_speedup number The same by the CPU time of all the test's processes.
---@field rounds integer How often each build was timed.

---Returns the median of the values, and the ends of its confidence interval.
---@param values number[]
---@return number median, number low, number high
local function median_interval(values)
  local median, sorted = tables.median(values)
  -- The number of values below the true median is binomial, and this is the normal approximation of its 2.5% quantile.
  local rank = math.max(math.floor((#values + 1) / 2 - 0.98 * math.sqrt(#values)), 1)
  return median, sorted[rank], sorted[#values + 1 - rank]
end

---Returns the speed-up and its spread from the rounds' ratios of two times.
---@param ratios number[]
---@return number speedup
---@return { low: number, high: number } spread
---@return boolean is_precise Whether more rounds would tell no more.
function speedup.of_ratios(ratios)
  local median, low, high = median_interval(ratios)
  return median,
    { low = math.min(low, median * (1 - LAYOUT_NOISE)), high = math.max(high, median * (1 + LAYOUT_NOISE)) },
    high - low <= median * LAYOUT_NOISE
end

---@param result preinline.Speedup
---@return boolean
function speedup.is_slower(result)
  return result.spread.high < 1
end

---Runs the test once on each build. The build that is in the tree goes first, so each goes first in every other round.
---@return preinline.Outcome[]? outcomes In the order of `snapshots`.
---@return string? message
local function run_round(project, test, snapshots, round)
  local outcomes = {}
  for _, index in ipairs(round % 2 == 1 and { 2, 1 } or { 1, 2 }) do
    local ok, message = project:install(snapshots[index])
    if ok then
      outcomes[index], message = project:test(test)
    end
    if not outcomes[index] then
      return nil, message
    end
  end
  return outcomes
end

---Times the test on two snapshots, and leaves the second in the tree, whose last build it must be.
---@param project preinline.Project
---@param test string
---@param before preinline.Snapshot
---@param after preinline.Snapshot
---@param rounds? integer By default the rounds go on until the result is precise, or their time is up.
---@return preinline.Speedup? result
---@return string? message
function speedup.measure(project, test, before, after, rounds)
  local started, testing, ratios, cpu_ratios, result = core.clock(), 0, {}, {}, nil
  for round = 1, rounds or MAX_ROUNDS do
    local outcomes, message = run_round(project, test, { before, after }, round)
    if not outcomes then
      return nil, message
    end
    local old, new = outcomes[1], outcomes[2]
    ratios[round], cpu_ratios[round] = old.seconds / new.seconds, old.cpu_seconds / math.max(new.cpu_seconds, 1e-6)
    local median, spread, is_precise = speedup.of_ratios(ratios)
    result = { speedup = median, spread = spread, cpu_speedup = (tables.median(cpu_ratios)), rounds = round }
    testing = testing + old.seconds + new.seconds
    local elapsed, is_slower = core.clock() - started, speedup.is_slower(result)
    local is_late = elapsed > (is_slower and BUDGET_IF_SLOWER or BUDGET_SECONDS)
      or not is_slower and elapsed - testing > SWAP_SECONDS + SWAP_SHARE * testing
    if not rounds and round >= speedup.MIN_ROUNDS and (is_precise or is_late) then
      break
    end
  end
  local ok, message = project:install(after)
  return ok and result, message
end

return speedup
