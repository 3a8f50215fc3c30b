-- Inlines the calls that gain most for their bytes, under one budget for the whole program. It looks only at shares of
-- the profile, so the length of the recording does not matter. docs/lean.md has the reasons and the measurements.

local STEPS_PER_DOUBLING <const> = 8

-- A callee that owns no bytes is given an unrelated function's size.
---@param call preinline.Call
local function cost(call)
  return call.size_from == "stand-in" and 0 or call.size
end

-- In millionths of all samples. Inlining saves the call, and lets the body be fitted to its arguments.
---@param call preinline.Call
---@param run preinline.Run
local function gain(call, run)
  return 1e6 * (call.sampled / run.samples + run.params.body_weight * (call.total / run.samples))
end

-- The least gain for each unit of size at which the calls that reach it fit the budget.
---@param run preinline.Run
local function find_cutoff(run)
  local floor = run.params.min_gain * run.unit
  local size_by_step, top_step, largest, program_size = {}, 0, {}, 0
  for call in run:each_call() do
    local size, callee = cost(call), call.callee
    if size > (largest[callee] or 0) then
      program_size, largest[callee] = program_size + size - (largest[callee] or 0), size
    end
    local density = size > 0 and gain(call, run) / size or 0
    if density >= floor then
      local step = math.floor(STEPS_PER_DOUBLING * math.log(density / floor, 2))
      size_by_step[step], top_step = (size_by_step[step] or 0) + size, math.max(top_step, step)
    end
  end
  local room = run.params.budget * program_size
  for step = top_step, 0, -1 do
    room = room - (size_by_step[step] or 0)
    if room < 0 then
      return floor * 2 ^ (math.min(step + 1, top_step) / STEPS_PER_DOUBLING)
    end
  end
  return floor
end

---@type preinline.PolicySource
local policy = {
  params = {
    budget = 3.25, -- The calls chosen may add up to this many times the size of their callees.
    min_gain = 0.09, -- Millionths of all samples that each byte must gain, however much budget is left.
    min_count = 5.0, -- Millionths of all samples below which a call is cold, however small.
    body_weight = 0.005, -- What a sample inside the callee gains, if a call gains 1.
    bytes_per_line = 8, -- For sizes without a binary.
  },
  ranges = {
    budget = { 0.25, 16, scale = "log" },
    min_gain = { 0.005, 5, scale = "log" },
    min_count = { 0.2, 500, scale = "log" },
    body_weight = { 0.0002, 0.1, scale = "log" },
  },
  gaps = "bridge",
  summary = "input",
  size = cost,
}

function policy.setup(run)
  if run.params.min_gain <= 0 or run.params.bytes_per_line <= 0 then
    error("min_gain and bytes_per_line must be above 0")
  end
  run.unit = run.binary and 1 or run.params.bytes_per_line
  -- Only calls that were all but never seen are left out of the order of turns.
  run.cold = run.samples / 2 ^ 22
  run.cutoff = run.samples > 0 and find_cutoff(run) or math.huge
end

-- The cutoff holds the whole program to its budget, so a small hot caller is never starved.
function policy.budget()
  return math.huge
end

function policy.should_inline(call, run)
  if call.sampled == 0 or 1e6 * (call.sampled / run.samples) < run.params.min_count then
    return false, "cold"
  end
  local pays = gain(call, run) >= run.cutoff * call.size
  return pays, pays and "gains enough for its size" or "too large for its gain"
end

return policy
