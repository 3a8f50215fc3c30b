-- The policy `llvm`: the heuristic of llvm-profgen 22's pre-inliner (`CSPreInliner`), exactly. A policy is a table of
-- Lua hooks that choose the calls that a sample profile asks clang to inline. This one is the baseline for the others.
-- Every other policy extends this one unless it says otherwise, and inherits the hooks and parameters that it leaves
-- out.
--
-- The engine visits functions top-down, and offers each function's calls in the order of `priority`, until the function
-- has grown to its `budget`. A call that `should_inline` accepts gets the attribute `ShouldBeInlined`, which asks clang
-- to inline it, and the callee's own calls are offered next. Here, the hotter a call is, the larger its callee may be.
--
-- If the user names the profiled binary, sizes are bytes of its machine code. Without a binary, a callee's size is the
-- number of its lines in the profile. docs/reference/policy-api.md describes the hooks, and the fields of `call` and
-- `run`.

-- The cutoffs of LLVM's profile summary, in millionths of all samples. To find the count at a cutoff, add up the line
-- counts from the largest down until they hold that share: it is the last count added. `run:percentile` does that for
-- any share. LLVM knows only these cutoffs, and rounds any other up to the next of them.
-- stylua: ignore
local CUTOFFS <const> = {
  10000, 100000, 200000, 300000, 400000, 500000, 600000, 700000,
  800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999,
}
-- A call's hotness runs from 0 to 1, and is 1 if its count reaches the count at this cutoff, 10%. LLVM uses that count
-- because it is more stable than the single largest count in the profile.
local TOP_CUTOFF <const> = 100000

---@type preinline.PolicySource
local policy = {
  params = {
    -- The size limit for the hottest calls is 100 times this (--sample-profile-hot-inline-threshold).
    hot_threshold = 1500,
    -- The size limit for cold calls (--sample-profile-cold-inline-threshold).
    cold_threshold = 0,
    -- Multiplies the size limit of a call that is not cold, if the profiled binary had inlined it
    -- (--csspgo-preinliner-multiplier-for-previous-inlining).
    previous_multiplier = 100,
    -- A function's budget is this many times its own size (--sample-profile-inline-growth-limit).
    growth_limit = 12,
    -- The least and the greatest budget (--sample-profile-inline-limit-min and -max).
    limit_min = 100,
    limit_max = 50000,
    -- A call is cold if its count is at most the count at this cutoff (--profile-summary-cutoff-cold).
    cold_cutoff = 999999,
  },
  -- The values that `preinline tune` tries.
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

---Runs once, before any decision, and finds the two counts between which hotness is measured: `run.cold` and `run.top`.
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

---Hotter calls are offered first. A callee of size 0 takes none of the budget, so it goes before all others.
function policy.priority(call)
  return call.size == 0 and math.huge or call.count
end

---Returns the size to which a function may grow. The factor 1.0 makes the product a float, which cannot wrap.
function policy.budget(func, run)
  local params = run.params
  return math.max(math.min(1.0 * func.size * params.growth_limit, params.limit_max), params.limit_min)
end

---Accepts a call whose callee is smaller than a limit. That limit rises linearly with the call's hotness, which is 0 at
---the cold count and 1 from the top count up. It is multiplied by `previous_multiplier` for a call that is not cold and
---that the profiled binary had inlined. The second result says why, in words that `--explain` and `--log` show.
function policy.should_inline(call, run)
  local params, count, cold = run.params, call.count, run.cold
  if count <= cold then
    local fits = call.size < params.cold_threshold
    return fits, fits and "cold but small" or "cold"
  end
  local hotness = (count - cold) / (run.top - cold)
  -- This is LLVM's formula. The + 1 keeps the limit above 0, and `// 1` rounds down as LLVM's integer does.
  local threshold = (params.hot_threshold * (hotness > 1 and 1.0 or hotness) * 100 + params.cold_threshold + 1) // 1
  local size = call.size
  if size < threshold * (call.was_inlined and params.previous_multiplier or 1) then
    return true, size < threshold and "small for its hotness" or "inlined in the profiled binary"
  end
  return false, "too large for its hotness"
end

return policy
