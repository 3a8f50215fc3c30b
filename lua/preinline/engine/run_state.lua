-- Builds `run`, the table that every hook of an inlining policy receives. It holds the policy's parameters, the
-- profile, the count thresholds, the hooks of the extended policy (`run.base`), and whatever the policy stores in it.
--
-- A misspelt field would read as nil in plain Lua, and silently change the decisions. So these tables are strict:
-- reading an unknown field raises an error that suggests the nearest name. engine/init.lua is the caller, and
-- docs/reference/policy-api.md describes the fields.
local core = require("preinline.core")
local tables = require("preinline.base.tables")

local run_state = {}

---The state of one run, which every hook is given. A policy may store its own values in it, as in `run.limit = 10`.
---Reading a field that was never set is an error.
---@class preinline.Run
---@field params table<string, any> The policy's parameters, after `--set`.
---@field profile preinline.Profile The profile that is being decided. Any hook may read it, but only `finish` may
---change it.
---@field binary? preinline.Binary The first of `binaries`.
---@field binaries preinline.Binary[] The programs and libraries of `-b`, or those that the samples named. The list may
---be empty.
---@field base preinline.Policy The policy that this one extends. Call its hooks to keep its rules, as in
---`run.base.should_inline(call, run)`. It has only `name`, `params`, `cycles`, `gaps`, `summary`, and the hooks other
---than `setup` and `finish`.
---@field hot number A count from which the policy's own rules may take a call as hot. It starts as
---`run:percentile(990000)`, and `setup` may change it. It is not clang's threshold, which the hook `compiler` sets.
---@field cold number The same for cold, which starts as `run:percentile(999999)`. The order of the functions' turns
---ignores calls whose count is no higher. `lean` sets it to nearly 0.
---@field samples integer The sum of all line counts in the input. Divide a count by it, and a rule no longer depends on
---the length of the recording.
---@field percentile fun(run: preinline.Run, millionths: integer): integer `run:percentile(990000)` adds up the line
---counts from the largest down, until they make 99% of `samples`, and returns the last one added. The argument is in
---millionths. Each function's contexts are summed first.
---@field calls fun(run: preinline.Run): preinline.Call[] `run:calls()` lists every context of the input as a call. Only
---`setup` may use it.
---@field each_call fun(run: preinline.Run): fun(): preinline.Call? `run:each_call()` gives the same calls to `setup`
---from an iterator, and so needs less memory.
---@field [string] any What the policy itself stored.

---The function whose calls are about to be decided, as the hook `budget` sees it.
---@class preinline.Function
---@field name string Its name as the profile has it, which is mangled.
---@field size integer Its own size before any inlining: in bytes with a binary, and otherwise in lines.
---@field size_from string How that was measured, as for `call.size_from`.
---@field entry integer How often its out-of-line copy was entered.
---@field total integer The samples in that copy.
---@field node preinline.Node Its base in the profile.

-- The engine reads these fields of `run` back, so a policy may assign only numbers to them.
local THRESHOLDS <const> = { hot = true, cold = true }

---Returns a metatable that makes reading a missing key an error. `what` is the word for a key in the error message.
---@param what string
function run_state.strict(what)
  return {
    __index = function(fields, key)
      error(core.unknown(what, key, tables.sorted_keys(fields)), 0)
    end,
  }
end

---Makes the `run` of a policy and of each policy that it extends. These views are proxies for one shared `state`. They
---differ only in `run.base`, through which a hook calls the hook that it overrides. The chain ends in the engine's own
---defaults, which use no `run` and so get no view.
---@param policy preinline.Policy
---@param state table
---@param views table<preinline.Policy, preinline.Run>
local function add_view(policy, state, views)
  local base = policy.base
  if not base then
    return
  end
  add_view(base, state, views)
  ---@type table<string, any>
  local inherited =
    { name = base.name, params = base.params, cycles = base.cycles, gaps = base.gaps, summary = base.summary }
  for _, hook in ipairs({ "size", "priority", "budget", "should_inline" }) do
    inherited[hook] = base[hook]
      and function(subject)
        return base[hook](subject, views[base.owners[hook]])
      end
  end
  function inherited.compiler()
    return base.compiler(views[base.owners.compiler]) or {}
  end
  views[policy] = setmetatable({ base = setmetatable(inherited, run_state.strict("key of run.base")) }, {
    __index = state,
    __newindex = function(_, key, value)
      if THRESHOLDS[key] and (type(value) ~= "number" or value ~= value) then
        error(("run.%s must be a number, not %s"):format(key, value ~= value and "NaN" or type(value)), 0)
      end
      state[key] = value
    end,
    __pairs = function()
      return next, state
    end,
  })
end

-- A hook may change a parameter, but may not add one.
local PARAMS <const> = run_state.strict("parameter")
PARAMS.__newindex = PARAMS.__index

---Returns the `run` for each policy in the chain of `extends`.
---@param policy preinline.Policy
---@param engine preinline.Engine
---@param fields { params: table, profile: preinline.Profile, binaries: preinline.Binary[] }
---@return table<preinline.Policy, preinline.Run> views
function run_state.new(policy, engine, fields)
  local state = {
    params = setmetatable(tables.extend(fields.params), PARAMS),
    profile = fields.profile,
    binary = fields.binaries[1],
    binaries = fields.binaries,
    samples = engine:figures().samples_in,
    hot = engine:percentile(core.clang.HOT_CUTOFF),
    cold = engine:percentile(core.clang.COLD_CUTOFF),
    percentile = function(_, millionths)
      local whole = type(millionths) == "number" and math.tointeger(millionths)
      if not whole or whole < 0 or whole > 1000000 then
        error(("run:percentile takes whole millionths, as in run:percentile(990000), not %s"):format(millionths), 0)
      end
      return engine:percentile(millionths)
    end,
    each_call = function()
      return engine:each_call()
    end,
    calls = function()
      local calls = {}
      for call in engine:each_call() do
        calls[#calls + 1] = call
      end
      return calls
    end,
  }
  -- These keys may be nil without an error. A policy's own keys join them once it has assigned them.
  local assigned = { binary = true, base = true }
  setmetatable(state, {
    __newindex = function(_, key, value)
      assigned[key] = true
      rawset(state, key, value)
    end,
    __index = function(_, key)
      if not assigned[key] then
        error(core.unknown("run field", key, { "base", "binary", table.unpack(tables.sorted_keys(state)) }), 0)
      end
    end,
  })
  local views = {}
  add_view(policy, state, views)
  return views
end

return run_state
