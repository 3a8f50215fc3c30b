-- The tunable constants of the estimator, which infers block and call counts from timer samples when a recording has no
-- branch records (LBR). This module holds the default and the range of each, and checks the changes that a user gives
-- with `--estimator NAME=VALUE`. csrc/estimate/estimate.h has the equations in which they appear, and
-- csrc/estimate/constants.h has the constants that are fixed. docs/internals/estimator.md explains the method.
local core = require("preinline.core")
local tables = require("preinline.base.tables")

local estimator = {}

---Each setting's default, minimum and maximum. The C struct EstimatorSettings has a field for each. A flow is how often
---code ran, in samples for each instruction of ordinary cost. A setting whose name ends in `prior` or `trust` is in
---samples.
---@type table<string, [number, number, number]>
local SETTINGS <const> = {
  -- Counts have one unit whatever the sampling period, so that the profiles of several hosts add up.
  cycles_per_nanosecond = { 3, 0.001, 1000 }, -- This converts the periods of cpu-clock and task-clock to cycles.
  cycles_per_count = { 1000, 1, 1e12 }, -- A block that took this many cycles for each instruction gets a count of 1.
  unknown_period = { 100000, 1, 1e12 }, -- A sample whose text gives no period stands for this many cycles.
  least_sample_count = { 10, 1, 1e6 }, -- A unit of flow gets at least this count, however short the period.

  -- With `fit` at 0, a block's count is its own samples over its instructions, and PLAIN gives the other defaults.
  fit = { 1, 0, 1 },
  rounds = { 4, 1, 100 }, -- A fit has this many rounds. Each takes its exposures and weights from the one before.

  -- Code that seldom runs misses the caches, so it collects more samples for each run.
  cold_share = { 1.5e-6, 0, 1e-3 }, -- An instruction whose flow is this share of all samples takes about twice as long.
  cold_cost = { 20, 0.001, 1e3 }, -- The rarest instructions take this many times longer than hot ones.

  -- An instruction that stalls collects samples without running more often, so beyond some scale its samples count only
  -- by their logarithm.
  stall_samples = { 0.5, 0.01, 1e12 }, -- The scale starts at this many samples.
  stall_ratio = { 4, 0, 1e12 }, -- The scale rises by this many times the samples that the fit expects.
  stall_share = { 0, 0, 1 }, -- This share of the samples that are so discounted still counts.
  stall_weight = { 0.25, 0.01, 1 }, -- The weight of an instruction after a load, and of a block's first two.
  entry_cost = { 10, 0, 1e3 }, -- Entering a function takes as long as this many more instructions of that weight.

  block_trust = { 3, 0.01, 1e6 }, -- A block's samples count for at most this many for each of its instructions.
  outcome_trust = { 15, 1e-9, 1e6 }, -- The branch outcomes that one instruction shows count for at most this many.
  call_trust = { 15, 1e-9, 1e6 }, -- A callee's samples count for at most this many, as evidence for its call.
  unsampled_callee_cost = { 15, 0, 1e6 }, -- A callee on no stack is taken to run this many instructions for each call.

  branch_prior = { 0.1, 0, 3 }, -- Each edge out of a two-way branch gets this pseudo-count.
  thin_flow = { 0.02, 1e-6, 1e6 }, -- That pseudo-count fades for a branch whose flow is below this.
  seen_prior = { 0.03, 0, 3 }, -- A call that was on some stack gets this pseudo-count.
  least_flow = { 0.003, 0, 1e6 }, -- An unsampled block with less flow than this, over all contexts, gets a count of 0.
  loop_flow = { 0.1, 0, 1e12 }, -- The likeliest path to a block with this much flow keeps a count of at least 1.

  shape_prior = { 2, 1e-6, 1e6 }, -- A context is pulled towards its function's overall flow by this many samples.
  entry_trust = { 8, 0, 1e6 }, -- A context's entry is pulled towards the flow of its call by this many samples.
  least_unsampled_call = { 0.15, 0.001, 1e12 }, -- An unsampled call gets a context if so many samples were expected.
  unsampled_depth = { 3, 0, 100 }, -- Such contexts go at most this many calls deep.
}

-- The defaults when `fit` is 0, which turn off every refinement.
local PLAIN <const> = {
  rounds = 1,
  cold_share = 0,
  stall_share = 1,
  stall_weight = 1,
  entry_cost = 0,
  outcome_trust = 1e-9,
  call_trust = 1e-9,
  unsampled_callee_cost = 0,
  branch_prior = 0,
  seen_prior = 0,
  shape_prior = 1e-6,
  entry_trust = 0,
  unsampled_depth = 0,
}

---Lists the settings of the estimate from timer samples, with their defaults and ranges.
---@return table<string, { default: number, least: number, most: number }>
function estimator.describe()
  local described = {}
  for name, setting in pairs(SETTINGS) do
    described[name] = { default = setting[1], least = setting[2], most = setting[3] }
  end
  return described
end

---Returns the value of every setting after a user's changes, or a message if a name or a value is not allowed.
---@param changes? table<string, number|string>
---@return table<string, number>? settings
---@return string? message
function estimator.settings(changes)
  changes = changes or {}
  local values, is_plain = {}, tonumber(changes.fit) == 0
  for name, setting in pairs(SETTINGS) do
    values[name] = is_plain and PLAIN[name] or setting[1]
  end
  for _, name in ipairs(tables.sorted_keys(changes)) do
    local setting, value = SETTINGS[name], tonumber(changes[name])
    if not setting then
      return nil, core.unknown("estimator setting", name, tables.sorted_keys(SETTINGS))
    elseif not (value and value >= setting[2] and value <= setting[3]) then
      return nil, ("the estimator's %s must be a number from %g to %g"):format(name, setting[2], setting[3])
    end
    values[name] = value
  end
  return values
end

return estimator
