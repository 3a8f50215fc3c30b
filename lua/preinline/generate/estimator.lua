-- The settings of the estimate from stacks. docs/estimating.md gives the method, and how it measures.
local core = require("preinline.core")
local tables = require("preinline.base.tables")

local estimator = {}

---A flow is in samples for each instruction, and a prior or a trust is in samples.
---Each setting is its default, its least value and its greatest.
---@type table<string, [number, number, number]>
local SETTINGS <const> = {
  -- Counts are in one unit whatever the period, so that the profiles of several hosts add up.
  cycles_per_nanosecond = { 3, 0.001, 1000 }, -- For cpu-clock and task-clock.
  cycles_per_count = { 1000, 1, 1e12 }, -- A block that took this many for each of its instructions has a count of 1.
  unknown_period = { 100000, 1, 1e12 }, -- In cycles, for text that gives none.
  least_sample_count = { 10, 1, 1e6 }, -- A sample counts for this much, however short its period.

  fit = { 1, 0, 1 }, -- With 0, a block's count is its own samples over its instructions, and PLAIN gives the defaults.
  rounds = { 3, 1, 100 }, -- Each fit takes its costs, stalls and trusts from the one before.
  cold_share = { 2.5e-6, 0, 1e-3 }, -- An instruction that is this share of all that run takes about twice as long,
  cold_cost = { 20, 0.001, 1e3 }, -- and the rarest ones this many times longer.
  stall_samples = { 2, 1, 1e12 }, -- An instruction keeps this many samples,
  stall_ratio = { 4, 0, 1e12 }, -- plus this many times those expected,
  stall_share = { 0.05, 0, 1 }, -- plus this share of the rest.
  block_trust = { 20, 0.01, 1e6 }, -- The most that one block's samples count for,
  call_trust = { 10, 1e-9, 1e6 }, -- and the same for a callee's, as to how often it was called.
  unsampled_callee_cost = { 15, 0, 1e6 }, -- In instructions.

  branch_prior = { 0.1, 0, 3 }, -- For each way of a branch.
  thin_flow = { 0.02, 1e-6, 1e6 }, -- Below this flow, that prior fades.
  seen_prior = { 0.03, 0, 3 }, -- For a call that was on a stack.
  least_flow = { 0.003, 0, 1e6 }, -- An unsampled block with less in all contexts together gets a count of 0,
  loop_flow = { 0.1, 0, 1e12 }, -- unless it is on the way to a block with this much.

  shape_prior = { 2, 1e-6, 1e6 }, -- For the belief that a context is like the function's others.
  entry_trust = { 8, 0, 1e6 }, -- For the belief that it is entered as often as its call runs.
  least_unsampled_call = { 0.3, 0.001, 1e12 }, -- A callee that should have had this many samples gets a context anyway,
  unsampled_depth = { 3, 0, 100 }, -- up to this many calls deep.
}

local PLAIN <const> = {
  rounds = 1,
  cold_share = 0,
  stall_share = 1,
  call_trust = 1e-9,
  unsampled_callee_cost = 0,
  branch_prior = 0,
  seen_prior = 0,
  shape_prior = 1e-6,
  entry_trust = 0,
  unsampled_depth = 0,
}

---@return table<string, { default: number, least: number, most: number }>
function estimator.describe()
  local described = {}
  for name, setting in pairs(SETTINGS) do
    described[name] = { default = setting[1], least = setting[2], most = setting[3] }
  end
  return described
end

---@param changes? table<string, number|string>
---@return table<string, number>? settings Every one.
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
