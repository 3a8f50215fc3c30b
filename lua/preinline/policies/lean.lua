-- The policy `lean`: aims at the speed of LLVM's pre-inliner with less code. Start with this one.
--
-- It asks clang to inline a call only if the call's gain pays for the bytes that it adds, at a fixed price per byte.
-- Counts are used as shares of all samples, so the length of the recording does not matter. Its `compiler` hook also
-- has clang optimise for size all code that is not hot.
--
-- A policy is a table of hooks that the engine calls. Any hook that is not defined here, such as `priority`, which
-- orders the calls, comes from the policy `llvm`. docs/reference/policy-api.md describes the hooks, and the fields of
-- `call` and `run`. docs/internals/measurements.md says what each rule is worth.

---@type preinline.PolicySource
local policy = {
  params = {
    min_gain = 0.1, -- Each added byte must gain this many millionths of all samples.
    min_count = 2.0, -- A call with fewer millionths of all samples is declined as "cold", however small its callee.
    body_weight = 0.002, -- The gain from a sample inside the callee, where one execution of the call gains 1.
    call_bytes = 20, -- The size of the call sequence, which inlining removes.
    import_factor = 2.5, -- Multiplies min_gain for a callee that ThinLTO must import from another module.
    hot_factor = 1.0, -- Multiplies the hot threshold that clang is given.
    working_set = "large", -- Told that there is much hot code, clang optimises all other code for size.
    unsampled = "cold", -- Functions with no samples go in the profile's symbol list, so clang takes them as cold.
    bytes_per_line = 8, -- Without a binary, sizes are profiled lines, and each is taken for this many bytes.
  },
  -- The values that `preinline tune` tries.
  ranges = {
    min_gain = { 0.01, 2, scale = "log" },
    min_count = { 0.2, 200, scale = "log" },
    body_weight = { 0.0002, 0.1, scale = "log" },
    import_factor = { 1, 20, scale = "log" },
    hot_factor = { 0.125, 8, scale = "log" },
    working_set = { values = { "small", "large", "huge" } },
    unsampled = { values = { "cold", "unknown" } },
  },
  -- A gap is a context with no samples of its own. "bridge" has the policy asked about gaps too, so that hot calls
  -- below it can be reached.
  gaps = "bridge",
  -- The output keeps the input's profile summary. Inlining splits counts among copies, so a new summary would lower
  -- clang's hot threshold, and clang's ordinary inliner would add more code.
  summary = "input",
}

function policy.setup(run)
  run.unit = run.binary and 1 or run.params.bytes_per_line -- The bytes in one unit of `call.size`.
  -- The engine visits callers before callees, and to find that order it ignores call graph edges whose count is at most
  -- `run.cold`. This value, about a quarter of a millionth of all samples, ignores only calls that were hardly ever
  -- seen. It is not clang's cold threshold.
  run.cold = run.samples / 2 ^ 22
end

---Returns the bytes that inlining adds. `call.size` has only the callee's own, since its hot inlinees are calls that
---are decided later. But its cold inlinees come along unasked, and in C++ they are most of its code. So a callee that
---the profiled build called out of line costs the whole of that copy.
---
---For a callee with no code of its own, such as a thin wrapper, llvm-profgen reports an unrelated function's size,
---called a stand-in. Such a callee costs nothing.
function policy.size(call)
  if call.size_from == "stand-in" then
    return 0
  end
  return call.was_inlined and call.size or math.max(call.size, call.callee_bytes or 0)
end

---No function has a size limit, since each call pays for itself. LLVM's limit would starve a small hot caller.
function policy.budget()
  return math.huge
end

---Accepts a call whose gain covers its added bytes. Inlining saves each execution of the call (`call.sampled`), and
---lets clang specialise the callee's body (`call.total` samples) for its arguments.
function policy.should_inline(call, run)
  local params, count = run.params, call.sampled
  if count == 0 or 1e6 * (count / run.samples) < params.min_count then
    return false, "cold"
  elseif call.callee_noinline then
    return false, "clang is likely to refuse it"
  end
  local gain = 1e6 * (count / run.samples + params.body_weight * (call.total / run.samples))
  local needed = params.min_gain * (call.same_module == false and params.import_factor or 1)
  if gain < needed * (call.size * run.unit - params.call_bytes) then
    return false, "too large for its gain"
  end
  return true, "gains enough for its size"
end

---Chooses the count thresholds that clang will read from the profile. clang's cold threshold is set to 0, because a low
---count from timer samples may be bad luck.
function policy.compiler(run)
  local params = run.params
  -- clang finds its hot threshold by adding up the line counts from the largest down, until they hold 99% of the
  -- samples, and taking the last one. With a large working set, it optimises for size all code at or below that count.
  -- If the sum passes both 98% and 99% within the equal counts of one loop, that busy loop would be among such code. So
  -- the threshold is capped at three quarters of the count at 98%.
  local hot = params.hot_factor * math.min(run:percentile(990000), 0.75 * run:percentile(980000))
  -- Only the binary can list the functions with no samples. Without one, the input's own symbol list is left as it is.
  local unsampled = (run.binary or params.unsampled ~= "cold") and params.unsampled or nil
  return { hot = hot, cold = 0, unsampled = unsampled, working_set = params.working_set }
end

return policy
