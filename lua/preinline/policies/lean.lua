-- Little code at LLVM's speed: it marks only the calls that pay for their bytes, and has clang build what is not hot
-- for size. It looks only at shares of the profile. docs/lean.md has the reasons and the measurements.

---@type preinline.PolicySource
local policy = {
  params = {
    min_gain = 0.08, -- Millionths of all samples that each byte must gain.
    min_count = 2.0, -- Millionths of all samples below which a call is cold, however small.
    body_weight = 0.002, -- What a sample inside the callee gains, if a call gains 1.
    call_bytes = 20, -- What the call itself takes, and inlining gives back.
    import_factor = 2.5, -- Multiplies min_gain for a callee in another module.
    hot_factor = 1.0, -- Multiplies clang's hot threshold.
    duplicate_bytes = 500, -- Up to this size, a callee that was never inlined keeps the samples in its base too.
    working_set = "large",
    unsampled = "cold",
    bytes_per_line = 8, -- For sizes without a binary.
  },
  ranges = {
    min_gain = { 0.01, 2, scale = "log" },
    min_count = { 0.2, 200, scale = "log" },
    body_weight = { 0.0002, 0.1, scale = "log" },
    import_factor = { 1, 20, scale = "log" },
    hot_factor = { 0.125, 8, scale = "log" },
    duplicate_bytes = { 10, 10000, scale = "log" },
    working_set = { values = { "small", "large", "huge" } },
    unsampled = { values = { "cold", "unknown" } },
  },
  gaps = "bridge",
  summary = "input",
}

function policy.setup(run)
  run.unit = run.binary and 1 or run.params.bytes_per_line
  -- Only calls that were all but never seen are left out of the order of turns.
  run.cold = run.samples / 2 ^ 22
end

-- A callee that owns no bytes is given an unrelated function's size.
function policy.size(call)
  return call.size_from == "stand-in" and 0 or call.size
end

-- Each call pays for itself, so a small hot caller is never starved.
function policy.budget()
  return math.huge
end

-- Other sizes mean that the binary has no debug information on the callee, and so nothing on where it was inlined.
local IS_FROM_DEBUG_INFO <const> = { context = true, ["function"] = true }

---@param call preinline.Call
local function was_never_inlined(call)
  return call.callee_inlined_copies == 0 and IS_FROM_DEBUG_INFO[call.size_from]
end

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
  elseif call.size <= params.duplicate_bytes and was_never_inlined(call) and call.lines > 0 and not call.indirect then
    return "duplicate", "gains enough, but has never been inlined"
  end
  return true, "gains enough for its size"
end

-- Any count above 0 is kept from being cold: from timer samples, a low count is as likely to be bad luck.
function policy.compiler(run)
  local params = run.params
  -- Where the last of the hot counts is a whole loop's, the threshold must lie below it, or it is built for size.
  local hot = params.hot_factor * math.min(run:percentile(990000), 0.75 * run:percentile(980000))
  -- Without a binary, only a list that the input has already can name the functions with no samples.
  local unsampled = (run.binary or params.unsampled ~= "cold") and params.unsampled or nil
  return { hot = hot, cold = 0, unsampled = unsampled, working_set = params.working_set }
end

return policy
