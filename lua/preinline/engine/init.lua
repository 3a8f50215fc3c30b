-- `preinline.run`: the driver of the pre-inliner, the counterpart of the main loop of llvm-profgen's `CSPreInliner`. It
-- decides before the build which calls clang is to inline, and rewrites the profile to match, so that each function
-- that stays out of line has the counts of just the calls that will still reach it.
--
-- A run visits the functions of a context-sensitive sample profile top-down, callers first. It keeps each function's
-- calls in a priority queue, and asks a policy (a table of Lua hooks, see engine/policy.lua) about the best one until
-- the function's size budget is spent. A call that is accepted gets a mark, LLVM's `ShouldBeInlined` attribute, and its
-- own calls join the queue. Any other is folded: its context is merged into the callee's base, the record with no
-- caller.
--
-- The loop is here and each of its steps is in C (csrc/inline/engine.h), so a policy's error never unwinds through the
-- core. Unless the option `mend` is false, the run also corrects the policy's answers (engine/guard.lua) and the
-- finished profile (engine/thresholds.lua).
local call_fields = require("preinline.engine.call_fields")
local check_options = require("preinline.base.options").check
local compiler_settings = require("preinline.engine.compiler_settings")
local context = require("preinline.names.context")
local core = require("preinline.core")
local errors = require("preinline.base.errors")
local extend = require("preinline.base.tables").extend
local fates = require("preinline.engine.fates")
local guard = require("preinline.engine.guard")
local json = require("preinline.base.json")
local policies = require("preinline.engine.policy")
local run_state = require("preinline.engine.run_state")
local thresholds = require("preinline.engine.thresholds")

local engine = {}

---The options of `preinline.run`.
---@class preinline.RunOptions
---@field binary? preinline.Binary The profiled binary, which gives sizes in bytes. Without one, a size is a number of
---body lines.
---@field binaries? preinline.Binary[] In place of `binary`: a program and its shared libraries.
---@field params? table<string, preinline.Param> Values for the policy's parameters. Strings are converted, as for
---`--set`.
---@field layout? "keep"|"nested"|"contexts" The layout to leave the profile in. Unlike the command, a run keeps the
---input's by default, so give "nested" for a profile that goes to clang.
---@field mend? boolean False takes the policy's answers and thresholds as they are, as llvm-profgen would.
---@field lto? boolean The rebuild will use LTO, though the profiled build shows none.
---@field on_decision? fun(call: preinline.Call, answer: preinline.Answer, reason: string?) Sees each decision.

---One decision, as the summary of a run shows it.
---@class preinline.Decision
---@field context string The call, as in `main:3 @ parse`.
---@field count integer How often it ran.
---@field size number The size that the policy saw.
---@field answer preinline.Answer The answer that took effect.
---@field fate preinline.Fate What became of the call.
---@field reason? string The reason that the policy gave, or the reason for correcting its answer.

---What a run returns.
---@class preinline.Result: preinline.Figures
---@field policy string The policy's name or path.
---@field params table<string, preinline.Param> The values that its parameters had.
---@field hot number The final value of `run.hot`, a count.
---@field cold number The final value of `run.cold`, a count.
---@field growth number `size_after` divided by `size_before`.
---@field size_unit "bytes"|"lines" The unit of `size_before` and `size_after`: bytes with a binary, and otherwise
---lines.
---@field own_sizes? true The policy has a `size` hook.
---@field hottest preinline.Decision[] The few decisions with the highest counts.
---@field compiler preinline.CompilerSettings The settings that the profile passes to clang.
---@field corrections string[] Each way in which those settings differ from the policy's, and why.
---@field call_count_for_lto integer The part of `call_count` that was blocked only for lack of LTO.
---@field notes string[] Remarks on the policy and the kind of input. The profile keeps the notes on its samples.
---@field generated? preinline.Generated Set by the command line, if it read samples.
---@field flags? string[] Set by the command line: clang's arguments, as from `preinline.flags`.
---@field link_flags? string[] Set by the command line: what a link with LTO needs beside the profile.
---@field seconds table<string, number> The time that each phase took.
---@field fate fun(result: preinline.Result, id: integer): preinline.Fate, integer `result:fate(id)` returns what became
---of the input's node of that id, and the node that was decided in its place. The profile must still be open.
---@field prohibitions fun(result: preinline.Result): string?, string[]|string `result:prohibitions()` returns the text
---of the forbid file, and notes on it. The profile and the binaries must still be open.

-- stylua: ignore
engine.OPTIONS = {
  binary = "userdata", binaries = "table", params = "table", layout = "string", on_decision = "function",
  mend = "boolean", lto = "boolean",
}

-- Whether each value of the option `layout` nests the output.
local NESTED <const> = { nested = true, contexts = false }
-- The number of decisions in a result's `hottest`.
local HOTTEST_KEPT <const> = 5
local STRICT_FUNCTION <const> = run_state.strict("func field")

-- With these flags, llvm-profgen keeps every context and decides nothing.
local RAW_FLAGS <const> = "--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0"

---Returns a note if the input is nested or pre-inlined. Such a profile has only the contexts that were chosen for
---inlining before, which leaves the policy less to decide.
---@param kind preinline.InputKind
---@return string[]
local function describe_input(kind)
  local advice = "; to keep every context, use samples with their stacks, or run llvm-profgen with " .. RAW_FLAGS
  if kind.is_autofdo then
    return {
      "this AutoFDO or nested profile has no marks, so its inlinees are the candidates. The output is flagged as "
        .. "pre-inlined, which switches the compiler's loader to following marks"
        .. advice,
    }
  elseif kind.is_preinlined or kind.is_nested then
    return { ("this profile is already %s"):format(kind.is_preinlined and "pre-inlined" or "nested") .. advice }
  end
  return {}
end

-- The metatable of an error whose message needs no file and line added to it.
local Located = {}

local function fail(format, ...)
  error(setmetatable({ message = format:format(...) }, Located))
end

---Raises an error about a hook's result. The hook has returned and is not on the stack, so the error points at the line
---where the hook is defined.
local function fail_at_hook(hook, problem)
  local info = debug.getinfo(hook, "S")
  if info.what == "C" then
    error(problem, 0)
  end
  fail("%s:%d: %s", info.source:match("^@(.*)") or info.short_src, info.linedefined, problem)
end

local function bad_result(hook, name, value, wanted)
  local shown = value ~= value and "NaN" or (type(value) == "string" and ("%q"):format(value) or tostring(value))
  fail_at_hook(hook, ("%s returned %s, but must return %s"):format(name, shown, wanted))
end

---Inserts a decision into the sorted list `hottest`. Returns the count that the next decision must exceed to be kept,
---which is -1 until the list is full.
local function keep_hottest(hottest, call, answer, fate, reason)
  local at = #hottest + 1
  while at > 1 and hottest[at - 1].count < call.count do
    at = at - 1
  end
  table.insert(hottest, at, {
    context = context.of_call(call),
    count = call.count,
    size = call.size,
    answer = answer,
    fate = fate,
    reason = reason,
  })
  hottest[HOTTEST_KEPT + 1] = nil
  return hottest[HOTTEST_KEPT] and hottest[HOTTEST_KEPT].count or -1
end

---Calls the policy's `should_inline`, and checks its answer.
---@param should_inline function
---@param call preinline.Call
---@param run preinline.Run
---@return preinline.Answer answer
---@return string? reason
local function ask(should_inline, call, run)
  local answer, reason = should_inline(call, run)
  if answer and answer ~= true and not fates.of_answer[answer] then
    bad_result(should_inline, "should_inline", answer, 'true, false, "duplicate" or "never"')
  end
  return answer or false, reason ~= nil and tostring(reason) or nil
end

---The state of one run.
---@class preinline.RunJob
---@field steps preinline.Engine
---@field policy preinline.Policy
---@field views table<preinline.Policy, preinline.Run> The argument `run` for the hooks of each policy in the chain.
---@field input? preinline.InputFacts This field and `guard` are nil if the option `mend` is false.
---@field guard? preinline.Guard
---@field on_decision? function
---@field hottest preinline.Decision[] The few decisions with the highest counts.
---@field subject? preinline.Call|preinline.Function What a hook is being asked about, for error messages.

---Decides the calls of each function in turn. Each step in C returns either `unranked`, a newly exposed call that needs
---a size and a priority before it is queued, or `best`, the head of the queue, which needs an answer. It returns
---neither when the function is done. This loop runs for every call in the profile, so it keeps what it needs in locals.
---@param job preinline.RunJob
local function decide_all(job)
  local steps, policy, on_decision = job.steps, job.policy, job.on_decision
  local function hook(name)
    return policy[name], job.views[policy.owners[name]]
  end
  local size_of, size_run = hook("size")
  local priority_of, priority_run = hook("priority")
  local budget_of, budget_run = hook("budget")
  local should_inline, answer_run = hook("should_inline")
  local resizes, rank, decide, type = size_of ~= policies.measured_size, steps.rank, steps.decide, type
  local hottest_floor, active_guard = -1, job.guard
  -- Once a function's budget is spent, the policy is asked no more. But the guard may still have to block or mark the
  -- calls that are left, so then the queue is drained.
  local drains_queue = active_guard and (active_guard.input.has_binary or active_guard.has_rust)

  for func, size in steps.next_function, steps do
    job.subject = setmetatable(func, STRICT_FUNCTION)
    local budget = budget_of(func, budget_run)
    if type(budget) ~= "number" or budget ~= budget then
      bad_result(budget_of, "budget", budget, "a number")
    end
    local size_limit, unranked, best = drains_queue and math.huge or budget, nil, nil
    if size < size_limit then
      unranked, best = steps:step()
    end
    while unranked or best do
      job.subject = unranked or best
      if unranked then
        if resizes then
          local cost = size_of(unranked, size_run)
          if type(cost) ~= "number" or cost - cost ~= 0 then -- An infinity or NaN.
            bad_result(size_of, "size", cost, "a finite number")
          end
          steps:resize(unranked, cost)
        end
        local priority = priority_of(unranked, priority_run)
        if type(priority) ~= "number" or priority ~= priority then
          bad_result(priority_of, "priority", priority, "a number")
        end
        unranked, best = rank(steps, unranked, priority)
      else
        ---@cast best -nil
        local is_asked = not drains_queue or best.root_size < budget
        ---@type preinline.Answer|"blocked", string?
        local answer, reason = false, nil
        if is_asked then
          answer, reason = ask(should_inline, best, answer_run)
        end
        if active_guard then
          answer, reason = active_guard:check(best, answer --[[@as preinline.Answer]], reason)
        end
        if is_asked or answer then
          -- To observers, a blocked call is one more that is not inlined.
          local shown = answer ~= "blocked" and answer
          if best.count > hottest_floor then
            hottest_floor = keep_hottest(job.hottest, best, shown, fates.of_answer[answer] or answer, reason)
          end
          if on_decision then
            on_decision(best, shown, reason)
          end
          unranked, best = decide(steps, best, answer, size_limit)
        else -- The call is over budget and the guard has no objection, so it is left undecided.
          unranked, best = steps:step()
        end
      end
    end
  end
  job.subject = nil
end

---Calls the hook `setup` or `finish` of each policy in the chain of `extends`, the extended policy first.
local function call_chain(policy, hook, views)
  if policy.base then
    call_chain(policy.base, hook, views)
  end
  if policy[hook] then
    policy[hook](views[policy])
  end
end

---Runs `setup`, orders the functions, decides every call, and leaves the profile in its final layout.
---@param job preinline.RunJob
---@param nested boolean
---@param end_phase fun(phase: string)
local function run_job(job, nested, end_phase)
  local policy, run = job.policy, job.views[job.policy]
  call_chain(policy, "setup", job.views)
  end_phase("policy")
  -- The top-down order ignores call graph edges that weigh at most `run.cold`, so the lightest that it keeps is the
  -- next whole number. As in LLVM, a threshold of 0 keeps every edge, even one that weighs nothing.
  local lightest_edge = run.cold > 0 and (math.tointeger(run.cold // 1 + 1.0) or math.maxinteger) or 0
  -- In Rust code the guard must see every call, even those in call cycles and below contexts with no samples.
  local offers_all = job.guard ~= nil and job.guard.has_rust
  job.steps:start(lightest_edge, {
    defer_cycles = policy.cycles == "defer" or offers_all,
    bridge_gaps = policy.gaps == "bridge" or offers_all,
    keep_summary = policy.summary == "input",
    forget_zeros = job.input ~= nil and thresholds.has_unreliable_zeros(job.input),
    size_unasked = job.on_decision ~= nil,
  })
  end_phase("order")
  decide_all(job)
  end_phase("policy")
  job.steps:finish(nested)
  end_phase("nest")
end

---Calls the `finish` hooks, which may edit the profile, and moves the samples and head counts that they removed from
---the result's `_out` figures to its `_dropped` ones.
---@param job preinline.RunJob
---@param profile preinline.Profile
---@param result preinline.Result
local function finish_job(job, profile, result)
  local policy = job.policy
  while policy and not policy.finish do
    policy = policy.base
  end
  if not policy then
    return
  end
  local before = profile:info()
  call_chain(policy, "finish", job.views)
  local after = profile:info()
  result.contexts_out = after.contexts
  for _, kind in ipairs({ "samples", "heads" }) do
    local out, dropped = kind .. "_out", kind .. "_dropped"
    local removed = math.min(after["dropped_" .. kind] - before["dropped_" .. kind], result[out])
    result[out], result[dropped] = result[out] - removed, result[dropped] + removed
  end
end

---Calls the policy's `compiler` hook, and stores its settings in the profile. This step comes last, since `finish` can
---change the counts.
---@param job preinline.RunJob
---@param result preinline.Result
local function apply_compiler_hook(job, profile, binaries, result)
  local hook = job.policy.compiler --[[@as function]]
  local settings = hook(job.views[job.policy.owners.compiler]) or {}
  if type(settings) ~= "table" then
    bad_result(hook, "compiler", settings, "a table")
  end
  local problem = compiler_settings.check(settings)
  if problem then
    fail_at_hook(hook, "in the result of compiler: " .. problem)
  end
  local applied, message = compiler_settings.apply(settings, profile, binaries, result.notes)
  if not applied then
    fail("%s", message)
  end
  result.compiler = json.object(applied --[[@as table]])
end

---Calls `work`. If that fails, returns a message with the policy's file and line, and the context being decided.
---@param job preinline.RunJob
---@return string?
local function attempt(job, work, ...)
  local succeeded, message = errors.check_memory(xpcall(work, function(failure)
    local message = getmetatable(failure) == Located and failure.message or policies.locate(failure, job.policy.name)
    local subject = job.subject
    return subject and ("%s\n  while deciding on [%s]"):format(message, subject.node) or message
  end, ...))
  return not succeeded and message or nil
end

---Collects what engine/guard.lua and engine/thresholds.lua need to know of the input, before the run changes it.
---@param steps preinline.Engine
---@param profile preinline.Profile
---@param kind preinline.InputKind
---@param has_binary boolean
---@return preinline.InputFacts
local function gather_input_facts(steps, profile, kind, has_binary)
  return extend(kind, {
    info = profile:info(),
    functions = profile:functions(),
    has_binary = has_binary,
    hot = steps:percentile(core.clang.HOT_CUTOFF),
    recursion = steps:recursion(),
    max_count = steps:max_count(),
  })
end

---Returns the options `binary` and `binaries` as one list.
---@param options { binary: preinline.Binary?, binaries: preinline.Binary[]? }
---@return preinline.Binary[]
function engine.binaries_in(options)
  local binaries, more = { options.binary or nil }, options.binaries or {}
  return table.move(more, 1, #more, #binaries + 1, binaries)
end

---Runs a policy, and changes the profile in place. After a failure the profile can no longer be written.
---@param profile preinline.Profile
---@param source string|preinline.PolicySource|function As for `preinline.policy`.
---@param options? preinline.RunOptions
---@return preinline.Result?
---@return string? message
function engine.run(profile, source, options)
  options = check_options(options, engine.OPTIONS)
  if options.layout and options.layout ~= "keep" and NESTED[options.layout] == nil then
    error(core.unknown("value of layout", options.layout, { "keep", "nested", "contexts" }), 2)
  end
  local policy, message = policies.load(source)
  local params
  if policy then
    params, message = policies.params(policy, options.params or {})
  end
  if not policy or not params then
    return nil, message
  end

  local started = core.clock()
  local binaries = engine.binaries_in(options)
  local steps <close>, sizing_seconds = core.engine(profile, binaries[1] and binaries, call_fields.new(options.lto))
  if not steps then
    return nil, sizing_seconds --[[@as string]]
  end
  -- The first phase to end is "order". Its time includes that of measuring sizes, which is therefore taken off.
  local seconds = { sizes = sizing_seconds, order = -sizing_seconds, policy = 0, nest = 0 }
  local function end_phase(phase)
    local now = core.clock()
    seconds[phase], started = seconds[phase] + now - started, now
  end
  local views = run_state.new(policy, steps, { params = params, profile = profile, binaries = binaries })
  local job = { steps = steps, policy = policy, views = views, on_decision = options.on_decision, hottest = {} }
  local kind = steps:input()
  local input = options.mend ~= false and gather_input_facts(steps, profile, kind, binaries[1] ~= nil) or nil
  job.input, job.guard = input, input and guard.new(input, options.lto)
  local notes, nested = describe_input(kind), NESTED[options.layout]
  if nested == nil then
    nested = kind.is_nested
  end
  end_phase("order")

  message = attempt(job, run_job, job, nested, end_phase)
  if message then
    return nil, message
  end
  local result = steps:figures() --[[@as preinline.Result]]
  result.notes = notes
  message = attempt(job, finish_job, job, profile, result)
    or attempt(job, apply_compiler_hook, job, profile, binaries, result)
  if message then
    steps:invalidate()
    return nil, message
  end
  result.corrections = input and thresholds.mend(profile, input, result.compiler) or {}
  result.call_count_for_lto = job.guard and job.guard.call_count_for_lto or 0
  local warnings = policies.warnings(policy)
  table.move(warnings, 1, #warnings, #notes + 1, notes)
  result.policy, result.params, result.hot, result.cold = policy.name, params, views[policy].hot, views[policy].cold
  result.growth = result.size_before > 0 and result.size_after / result.size_before or 1.0
  result.size_unit = binaries[1] and "bytes" or "lines"
  result.own_sizes = policy.size ~= policies.measured_size or nil
  result.hottest, result.seconds = job.hottest, seconds
  local function fate(_, id)
    return steps:fate(id)
  end
  local function prohibitions()
    return compiler_settings.prohibitions(steps, result, binaries[1] ~= nil)
  end
  setmetatable(result, { __index = { fate = fate, prohibitions = prohibitions }, steps = steps })
  return result
end

---Returns the C engine behind a result, for C code that reads the fates of all nodes at once.
---@param result preinline.Result
---@return preinline.Engine
function engine.steps_of(result)
  return getmetatable(result).steps
end

return engine
