-- The `run` that a policy's hooks are given, and the strictness of all that they see: a misspelt field is an error.
local core = require("preinline.core")
local tables = require("preinline.base.tables")

local run_state = {}

---@class preinline.Run
---@field params table<string, any>
---@field profile preinline.Profile Read it freely; it can be changed only in `finish`.
---@field binary? preinline.Binary The first of `binaries`.
---@field binaries preinline.Binary[]
---@field base preinline.Policy The policy that this one extends.
---@field hot number
---@field cold number The call graph ignores edges at or below this.
---@field samples integer The sum of the input's line counts.
---@field percentile fun(run: preinline.Run, millionths: integer): integer
---@field calls fun(run: preinline.Run): preinline.Call[] Every context, before anything is decided. For `setup`.
---@field each_call fun(run: preinline.Run): fun(): preinline.Call? The same, one at a time.
---@field [string] any What the policy itself stored.

---@class preinline.Function
---@field name string
---@field size integer
---@field size_from string
---@field entry integer
---@field total integer
---@field node preinline.Node

local THRESHOLDS <const> = { hot = true, cold = true }

---A metatable for tables that hold all their fields.
---@param what string
function run_state.strict(what)
  return {
    __index = function(fields, key)
      error(core.unknown(what, key, tables.sorted_keys(fields)), 0)
    end,
  }
end

---Each policy of the chain has its own view of one shared state, so that `run.base` is right in all of them.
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

local PARAMS <const> = run_state.strict("parameter")
PARAMS.__newindex = PARAMS.__index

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
  -- A policy may keep its own values in `run`, even nil ones, once it has assigned them.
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
