-- llvm-profgen 22's pre-inliner, exactly. Every other policy extends this one unless it says otherwise.

-- LLVM knows its counts only at these cutoffs, and takes the first that is not below the one asked for.
-- stylua: ignore
local CUTOFFS <const> = {
  10000, 100000, 200000, 300000, 400000, 500000, 600000, 700000,
  800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999,
}
local TOP_CUTOFF <const> = 100000

---@type preinline.PolicySource
local policy = {
  params = {
    hot_threshold = 1500, -- A hundredth of the size allowed to the hottest calls.
    cold_threshold = 0, -- The size allowed to cold calls.
    previous_multiplier = 100, -- For calls that the profiled binary had inlined.
    growth_limit = 12, -- A function may grow to this many times its size,
    limit_min = 100, -- but always to this size,
    limit_max = 50000, -- and never past this one.
    cold_cutoff = 999999, -- The lines that are not cold hold this many millionths of the samples.
  },
  ranges = {
    hot_threshold = { 10, 10000, scale = "log" },
    cold_threshold = { 0, 60 },
    previous_multiplier = { 1, 1000, scale = "log" },
    growth_limit = { 1, 100, scale = "log" },
    limit_min = { 10, 10000, scale = "log" },
    limit_max = { 1000, 200000, scale = "log" },
    cold_cutoff = { values = { 900000, 950000, 990000, 999000, 999900, 999990, 999999 } },
  },
}

function policy.setup(run)
  run.top = run:percentile(TOP_CUTOFF)
  for _, cutoff in ipairs(CUTOFFS) do
    if cutoff >= run.params.cold_cutoff then
      run.cold = run:percentile(cutoff)
      return
    end
  end
  error("cold_cutoff is in millionths, and at most 999999")
end

-- A callee of size 0 takes none of the budget, so it goes first.
function policy.priority(call)
  return call.size == 0 and math.huge or call.count
end

function policy.budget(func, run)
  local params = run.params
  return math.max(math.min(1.0 * func.size * params.growth_limit, params.limit_max), params.limit_min)
end

function policy.should_inline(call, run)
  local params, count, cold = run.params, call.count, run.cold
  if count <= cold then
    local fits = call.size < params.cold_threshold
    return fits, fits and "cold but small" or "cold"
  end
  local hotness = (count - cold) / (run.top - cold)
  local threshold = (params.hot_threshold * (hotness > 1 and 1.0 or hotness) * 100 + params.cold_threshold + 1) // 1
  local size = call.size
  if size < threshold * (call.was_inlined and params.previous_multiplier or 1) then
    return true, size < threshold and "small for its hotness" or "inlined in the profiled binary"
  end
  return false, "too large for its hotness"
end

return policy
