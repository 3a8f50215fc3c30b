-- The policy `balanced`: asks clang to inline the calls that gain most for each byte that they add, under one size
-- budget for the whole program. LLVM's pre-inliner gives each function its own budget, and so pays for lukewarm calls
-- in large functions while it starves small hot ones.
--
-- The method is the greedy solution of a knapsack problem. `setup` surveys all calls to find a cutoff on the gain per
-- byte, as low as the budget allows. `should_inline` then accepts the calls at or above the cutoff. Counts are used as
-- shares of all samples, so the length of the recording does not matter.
--
-- The order of the calls comes from the policy `llvm`. docs/reference/policy-api.md describes the hooks, and the fields
-- of `call` and `run`. docs/reference/policies.md compares it with `lean`.

-- The resolution of the cutoff: the histogram in `find_cutoff` has this many buckets for each doubling of gain per
-- byte.
local STEPS_PER_DOUBLING <const> = 8

---Returns the callee's size. For a callee with no code of its own, such as a thin wrapper, llvm-profgen reports an
---unrelated function's size, called a stand-in. Such a callee costs nothing.
---@param call preinline.Call
local function cost(call)
  return call.size_from == "stand-in" and 0 or call.size
end

---Returns the benefit of inlining a call, in millionths of all samples. Inlining saves each execution of the call
---(`call.sampled`), and lets clang specialise the callee's body (`call.total` samples) for its arguments.
---@param call preinline.Call
---@param run preinline.Run
local function gain(call, run)
  return 1e6 * (call.sampled / run.samples + run.params.body_weight * (call.total / run.samples))
end

---Returns the cutoff, as a gain for each unit of `call.size`. The calls' sizes are summed in a logarithmic histogram of
---that ratio, and the budget is filled from the top bucket down. The top bucket is accepted even if it does not fit.
---The program's size is taken to be the sum of each callee's largest copy.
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
    budget = 3.25, -- The sizes of the inlined calls may add up to this many times the program's size.
    min_gain = 0.09, -- Each byte must gain this many millionths of all samples, however much budget is left.
    min_count = 5.0, -- A call with fewer millionths of all samples is cold, however small its callee.
    body_weight = 0.005, -- The gain from a sample inside the callee, where one execution of the call gains 1.
    bytes_per_line = 8, -- Without a binary, sizes are profiled lines, and each is taken for this many bytes.
  },
  -- The values that `preinline tune` tries.
  ranges = {
    budget = { 0.25, 16, scale = "log" },
    min_gain = { 0.005, 5, scale = "log" },
    min_count = { 0.2, 500, scale = "log" },
    body_weight = { 0.0002, 0.1, scale = "log" },
  },
  -- A gap is a context with no samples of its own. "bridge" has the policy asked about gaps too, so that hot calls
  -- below it can be reached.
  gaps = "bridge",
  -- The output keeps the input's profile summary. Inlining splits counts among copies, so a new summary would lower
  -- clang's hot threshold, and clang's ordinary inliner would add more code.
  summary = "input",
  size = cost,
}

function policy.setup(run)
  if run.params.min_gain <= 0 or run.params.bytes_per_line <= 0 then
    error("min_gain and bytes_per_line must be above 0")
  end
  run.unit = run.binary and 1 or run.params.bytes_per_line -- The bytes in one unit of `call.size`.
  -- The engine visits callers before callees, and to find that order it ignores call graph edges whose count is at most
  -- `run.cold`. This value, about a quarter of a millionth of all samples, ignores only calls that were hardly ever
  -- seen. It is not clang's cold threshold.
  run.cold = run.samples / 2 ^ 22
  run.cutoff = run.samples > 0 and find_cutoff(run) or math.huge
end

---No function has a size limit of its own, since the cutoff holds the whole program to its budget.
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
