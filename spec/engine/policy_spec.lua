local preinline = require("preinline")
local support = require("spec.support")

local PROFILE <const> = [[
[main]:1100:100
 1: 100
 2: 1000 left:600 right:300 elsewhere:100
[main:2 @ left]:1500:500
 1: 600
 3.1: 900 left:900
 !Attributes: 1
[main:2 @ left:3.1 @ left]:900:900
 1: 900
[main:2 @ right]:300:300
 1: 300
[main:5 @ gap:1 @ right]:40:40
 1: 40
]]

local function run(policy, options)
  local profile = assert(preinline.parse(PROFILE))
  local result, message = preinline.run(profile, policy, options)
  return result, message, profile
end

local function fields(call)
  local copy = {}
  for name, value in pairs(call) do
    copy[name] = value
  end
  copy.id = nil
  return copy
end

describe("a policy", function()
  it("sees each field of a call, and may keep the call", function()
    local calls = {}
    assert(run(function(call)
      calls[call.context] = call
      return true
    end))
    assert.same({
      callee = "left",
      caller = "main",
      root = "main",
      site = "2",
      depth = 1,
      count = 600,
      sampled = 600,
      entry = 500,
      total = 1500,
      max = 900,
      size = 2,
      size_from = "lines",
      lines = 2,
      root_size = 2,
      was_inlined = true,
      recursive = false,
      gap = false,
      share = 0.6,
      site_count = 600,
      callee_contexts = 2,
      callee_count = 1500,
      callee_total = 2400,
      callee_sites = 2,
      callee_name = "left",
      caller_name = "main",
      site_rank = 1,
    }, fields(calls["main:2 @ left"]))
    local inner = calls["main:2 @ left:3.1 @ left"]
    assert.same(
      { "left", "main", "3.1", 2, true, 4 },
      { inner.caller, inner.root, inner.site, inner.depth, inner.recursive, inner.root_size }
    )
    assert.equal(900, inner.node:total())
    assert.is_nil(inner.same_module)
  end)

  it("can list every context in setup, gaps too, and take exact percentiles", function()
    local seen, figures = {}, nil
    assert(run({
      setup = function(state)
        for _, call in ipairs(state:calls()) do
          seen[call.context] = call.gap and -call.count or call.count
        end
        figures = { state:percentile(500000), state:percentile(850000), state.hot, state.cold, state.samples }
      end,
    }))
    assert.same({
      ["main:2 @ left"] = 600,
      ["main:2 @ left:3.1 @ left"] = 900,
      ["main:2 @ right"] = 300,
      ["main:5 @ gap"] = -40,
      ["main:5 @ gap:1 @ right"] = 40,
    }, seen)
    assert.same({ 1000, 900, 100, 100, 3840 }, figures)
  end)

  it("ranks by priority, and stops when its sizes spend its budget", function()
    local asked, grown = {}, nil
    assert(run({
      size = function()
        return 2.5
      end,
      priority = function(call)
        return -call.count
      end,
      budget = function(func)
        grown = func.name == "main" and { func.size, func.entry, func.total, func.node:context() } or grown
        return func.name == "main" and 7 or 0
      end,
      should_inline = function(call)
        asked[#asked + 1] = call.callee .. " " .. call.root_size
        return true
      end,
    }))
    assert.same({ "right 2", "left 4.5" }, asked)
    assert.same({ 2, 100, 1100, "main" }, grown)
  end)

  it("extends files, each with its own run.base, and sets up after them", function()
    local scratch <close> = support.scratch()
    scratch:write(
      "middle.lua",
      [[return {
      extends = "all",
      params = { skip = "left", strict = false },
      setup = function(run) run.trail = "middle" end,
      should_inline = function(call, run)
        return call.callee ~= run.params.skip and run.base.should_inline(call, run)
      end,
    }]]
    )
    local top = scratch:write("top.lua", "\239\187\191" .. ([[return {
      extends = "middle.lua",
      params = { skip = "nothing" },
      setup = function(run) run.trail = run.trail .. " top" end,
      should_inline = function(call, run) return call.depth == 1 and run.base.should_inline(call, run) end,
      finish = function(run) assert(run.trail == "middle top" and run.params.strict == true) end,
    }]]):gsub("\n", "\r\n"))
    local result = assert(run(top, { params = { skip = "right", strict = "true", growth_limit = "3" } }))
    assert.same({ 1, 3 }, { result.inlined, result.params.growth_limit })
  end)

  it("cannot change or close the profile while it decides, and a failed run cannot be written", function()
    for method, complaint in pairs({ flatten = "cannot be changed", close = "cannot be closed" }) do
      local result, message, profile = run(function(_, state)
        state.profile[method](state.profile)
      end)
      assert.is_nil(result)
      assert.matches(complaint, message)
      assert.error_matches(function()
        profile:serialize()
      end, "half changed")
    end
  end)

  it("is warned of a parameter that it never reads and that looks like an inherited one", function()
    local policy = { params = { growht_limit = 3, limit_mid = 7, spare = 1 } }
    function policy.setup(state)
      assert.equal(7, state.params.limit_mid)
    end
    assert.same(
      { "warning: policy never read its parameter 'growht_limit'; did you mean 'growth_limit'?" },
      run(policy).notes
    )
  end)

  it("requires the modules beside it, apart from another policy's of the same name", function()
    for answer, inlined in pairs({ ["true"] = 3, ["false"] = 0 }) do
      local scratch <close> = support.scratch()
      scratch:write("answer.lua", "return " .. answer)
      scratch:write("rules.lua", "require('preinline')\nreturn function() return require('answer') end")
      assert.equal(inlined, assert(run(scratch:write("policy.lua", "return require('rules')"))).inlined)
      local rules = scratch:write("rules.lua", "return function(call)\n  return call.cuont\nend")
      assert.matches(rules .. ":2: unknown call field", select(2, run(scratch:path("policy.lua"))), 1, true)
    end
  end)

  it("has what its finish removes counted in the result", function()
    local result, _, profile = run({
      extends = "none",
      finish = function(state)
        state.profile:find("right"):remove()
      end,
    })
    assert.same(
      { 2, 3500, 340, 340 },
      { result.contexts_out, result.samples_out, result.samples_dropped, result.heads_dropped }
    )
    profile:close()
  end)

  it("may yield, when the run is in a coroutine", function()
    local next_callee = coroutine.wrap(function()
      run(function(call)
        return coroutine.yield(call.callee)
      end)
    end)
    assert.same({ "left", "left", "right" }, { next_callee(), next_callee(true), next_callee(true) })
  end)

  describe("that is faulty exits 1 with its file and line, and replaces no output:", function()
    local faults = {
      { "return function(call)\n  error('no')\nend", ":2: no\n  while deciding on %[main:2 @ left%]" },
      { "return function(call)\n  error({})\nend", ":2: table" },
      { "return function(call)\n  return call.cuont > 1\nend", ":2: unknown call field 'cuont'; did you mean 'count'" },
      { "return function(_, run)\n  return run.hott\nend", ":2: unknown run field 'hott'; did you mean 'hot'" },
      {
        "return function(_, run)\n\n  return run.params.growth\nend",
        ":3: unknown parameter 'growth'; did you mean 'growth_limit'",
      },
      {
        "return {\n  budget = function(func)\n    return func.sise\n  end }",
        ":3: unknown func field 'sise'; did you mean 'size'",
      },
      {
        "return {\n  -- shuld_inline = a comment\n  shuld_inline = print }",
        ":3: unknown key 'shuld_inline'; did you mean 'should_inline'",
      },
      { "return {\n  cycles = 'defr' }", ":2: unknown value of cycles 'defr'; did you mean 'defer'" },
      { "return {\n  extends = 'lvm' }", ":2: unknown policy 'lvm'; did you mean 'llvm'" },
      { "return {\n  extends = 'policy.lua' }", ":2: the policies extend each other in a circle" },
      { "return {\n  priority = function() return 0 / 0 end }", ":2: priority returned NaN" },
      { "return {\n  size = function() end }", ":2: size returned nil" },
      { "return {\n  budget = function() return '9' end }", ':2: budget returned "9"' },
      { "\nreturn function() return 0 end", ":2: should_inline returned 0" },
      { "return function(call)\n  call.size = 1\nend", ":2: a call cannot be changed" },
      { "return {\n  finish = function() error('late') end }", ":2: late" },
      { "return {\n  = }", ":2: unexpected symbol" },
      { "return function()\n  error({ message = 'mine' })\nend", ":2: mine" },
      { "return function(_, run)\n  return run.percentile(9) > 1\nend", ":2: run:percentile takes whole millionths" },
      { "return function(_, run)\n  return run:percentile(0.99) > 1\nend", ":2: run:percentile takes .* not 0.99" },
      {
        "return function(_, run)\n  return #run:calls() > 1\nend",
        ":2: run:calls%(%) and run:each_call%(%) work only in `setup`",
      },
      { "return {\n  setup = function(run) run.cold = nil end }", ":2: run.cold must be a number, not nil" },
      { "return {\n  setup = function(run) run.hot = 0 / 0 end }", ":2: run.hot must be a number, not NaN" },
      { "return { priority = math.abs }", ": bad argument" },
      { "return { priority = type }", ': priority returned "userdata"' },
      { "return { params = {\n  hook = print } }", ":2: parameter hook must be a number, a string or a boolean" },
      { "return { params = {\n  growth_limit = '3' } }", ":2: parameter growth_limit must be a number, as in llvm" },
      {
        "return {\n  setup = function(run) run.params.growht_limit = 3 end }",
        ":2: unknown parameter 'growht_limit'; did you mean 'growth_limit'",
      },
      { "return {\n  finish = function(run) run.profile:close() end }", ":2: the profile cannot be closed" },
      { "local forgot = {}", ":1: a policy must return a table" },
    }
    for _, fault in ipairs(faults) do
      it(fault[2]:match("^[^\n]*"), function()
        local scratch <close> = support.scratch()
        local output, policy = scratch:write("out.prof", "old"), scratch:write("policy.lua", fault[1])
        local result = support.preinline(policy, scratch:write("in.prof", PROFILE), "-o", output)
        assert.equal(1, result.status)
        assert.matches(policy:gsub("%p", "%%%0") .. fault[2], result.stderr)
        assert.equal("old", support.read(output))
      end)
    end
  end)
end)
