-- The trace behind `--explain` and `compare`: how it groups contexts into calls, and finds where runs differ.
local core = require("preinline.core")
local engine = require("preinline.engine")
local preinline = require("preinline")
local random_contexts = require("spec.support.random_contexts")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

local ANSWERS <const> = { true, true, true, false, "never", "duplicate" }
local REQUESTS <const> = { inlined = "mark", duplicated = "mark", forbidden = "prohibition" }
local SEEDS <const> = support.seeds(24)

-- Gives every answer, and runs out of budget.
local function erratic(seed)
  return {
    gaps = seed % 2 == 0 and "bridge" or nil,
    cycles = seed % 3 == 0 and "defer" or nil,
    budget = function(func)
      return func.size + seed % 5 * 8
    end,
    should_inline = function(call)
      return ANSWERS[(call.count + 3 * call.lines + call.depth + seed) % #ANSWERS + 1]
    end,
  }
end

local function random_profile(seed)
  local profile = assert(preinline.parse((random_contexts(seed))))
  if seed % 4 == 0 then
    profile:nest()
  end
  return profile
end

describe("the options of observe and compare", function()
  it("may be left out", function()
    local profile <close> = assert(preinline.parse(CALLS))
    assert.equal(5, assert(preinline.compare(profile, { "all", "none" })).differing)
    assert.equal(5, assert(preinline.observe(profile, "all")).inlined)
  end)

  it("are refused when misspelt or of the wrong type, before any file is made", function()
    local scratch <close> = support.scratch()
    local profile <close> = assert(preinline.parse(CALLS))
    assert.error_matches(function()
      preinline.observe(profile, "all", { log = scratch:path("log.csv"), explian = "leaf" })
    end, "unknown option 'explian'; did you mean 'explain'%?")
    assert.error_matches(function()
      preinline.observe(profile, "all", { explain = true })
    end, "option 'explain' must be a string")
    assert.error_matches(function()
      preinline.compare(profile, { "all", "none" }, { tops = 1 })
    end, "unknown option 'tops'; did you mean 'top'%?")
    assert.equal("", support.must({ "ls", "-A", scratch.folder }))
  end)
end)

describe("a pattern of --explain", function()
  local function callees(pattern)
    local profile <close> = preinline.new()
    for _, context in ipairs({ "main", "main:0 @ _Z1fB5cxx11v", "main:0 @ _Z1fB5cxx11v:1 @ g", "main:1 @ odd:3:0" }) do
      profile:add(context):set_count(1, 9)
    end
    local found = {}
    for index, call in ipairs(assert(preinline.observe(profile, "all", { explain = pattern })).explanations) do
      found[index] = call.callee
    end
    return found
  end

  it("may be a context as it is written in JSON, whatever its names", function()
    assert.same({ "odd:3" }, callees("main:1 @ odd:3:0"))
  end)

  it("may end in the site 0, or hold a readable name with a colon", function()
    assert.same({ "_Z1fB5cxx11v" }, callees("main:0"))
    assert.same({ "g" }, callees("f[abi:cxx11]() @ *"))
  end)

  it("may leave out template arguments, as the report does, or be a name's hash", function()
    local name = "_ZNSt6vectorIPcSaIS0_EE9push_backERKS0_"
    for _, pattern in ipairs({ "vector::push_back", "vector::push*", preinline.guid(name) }) do
      local profile <close> = assert(preinline.parse(("[main:1 @ %s]:9:9\n 1: 9\n"):format(name)))
      local found = assert(preinline.observe(profile, "all", { explain = pattern })).explanations
      assert.same({ 1, name }, { #found, found[1].callee })
    end
  end)
end)

describe("contexts grouped into calls", function()
  local function calls_of(input, policy)
    local profile <close> = input:clone()
    local trace, calls = core.trace(input), {}
    local function on_decision(call)
      trace:add(call)
    end
    trace:finish(engine.steps_of(assert(preinline.run(profile, policy, { on_decision = on_decision }))))
    for rank = 1, trace:group() do
      calls[rank] = trace:call(rank)
    end
    return calls
  end

  it("are cut off from their outer callers where the function that was grown begins", function()
    local function depth(text)
      return select(2, text:gsub(" @ ", "")) + 1
    end
    local cut_calls = 0
    for seed = 1, SEEDS do
      local profile <close> = random_profile(seed)
      for _, found in ipairs(assert(preinline.observe(profile, erratic(seed), { explain = "*" })).explanations) do
        if found.call and found.context_count == 1 then
          local cut = found.cuts[1] and depth(found.cuts[1].context) or 1
          assert.equal(found.call.depth, depth(found.contexts[1]) - cut, seed)
          cut_calls = cut_calls + #found.cuts
        end
      end
    end
    assert.is_true(cut_calls > 20)
  end)

  it("hold each context once, with those that were decided in one place", function()
    for seed = 1, SEEDS do
      local input <close> = random_profile(seed)
      local profile <close> = input:clone()
      local result = assert(preinline.observe(profile, erratic(seed * 2 + 1), { explain = "*" }))
      local groups, key_of = {}, {}
      for node in input:walk() do
        local key = table.concat({ result:fate(node:id()) }, " ")
        local group = groups[key] or { contexts = 0, entries = 0, hottest = -1 }
        group.contexts, group.entries = group.contexts + 1, group.entries + node:entry()
        if node:entry() > group.hottest then
          group.hottest, group.context = node:entry(), node:context()
        end
        groups[key], key_of[node:context()] = group, key
      end
      local last = math.huge
      for _, found in ipairs(result.explanations) do
        local key = key_of[found.contexts[1]]
        local group = groups[key]
        assert.same(
          { key:match("%S+"), group.context, group.contexts, found.call and found.call.count or group.entries, true },
          { found.fate, found.contexts[1], found.context_count, found.count, found.count <= last }
        )
        groups[key], last = nil, found.count
      end
      assert.same({}, groups)
    end
  end)

  it("name the function that was being grown, also when its budget ran out", function()
    local input <close> = assert(preinline.parse(CALLS))
    local function one_line_more(func)
      return func.size + 1
    end
    local function always()
      return true
    end
    local found = {}
    for _, call in ipairs(calls_of(input, { budget = one_line_more, should_inline = always })) do
      found[call.hottest.node:context()] = { call.fate, call.root, call.size }
    end
    assert.same({
      ["main"] = { "base" },
      ["main:1 @ hot"] = { "inlined", "main", 2 },
      ["main:1 @ hot:2 @ leaf"] = { "budget", "main", 1 },
      ["main:2 @ warm"] = { "budget", "main", 2 },
      ["main:2 @ warm:2 @ leaf"] = { "inlined", "warm", 1 },
      ["main:3 @ rare"] = { "budget", "main", 1 },
    }, found)
  end)

  it("blame only budgets that were spent", function()
    local blamed = 0
    for seed = 1, SEEDS do
      local policy, left, spent = erratic(seed), {}, {}
      local budget, should_inline = policy.budget, policy.should_inline
      function policy.budget(func)
        left[func.name] = budget(func) - func.size
        return budget(func)
      end
      function policy.should_inline(call)
        local answer = should_inline(call)
        spent[call.root] = (spent[call.root] or 0) + (answer and answer ~= "never" and call.size or 0)
        return answer
      end
      local input <close> = random_profile(seed)
      for _, call in ipairs(calls_of(input, policy)) do
        if call.fate == "budget" then
          blamed = blamed + 1
          assert((spent[call.root] or 0) >= left[call.root], ("seed %d: %s"):format(seed, call.hottest.node))
        end
      end
    end
    assert.is_true(blamed > 100)
  end)
end)

describe("the differences of compare", function()
  it("list once each call that the runs ask different things for", function()
    for seed = 1, SEEDS do
      local input <close> = random_profile(seed)
      local first <close>, policies = input:clone(), { erratic(2 * seed + 1), erratic(2 * seed + 3) }
      local second <close> = input:clone()
      local results = { assert(preinline.run(first, policies[1])), assert(preinline.run(second, policies[2])) }
      local function verdict(node)
        local fate, decider = results[1]:fate(node:id())
        local other_fate, other_decider = results[2]:fate(node:id())
        return REQUESTS[fate] ~= REQUESTS[other_fate] and decider .. " " .. other_decider, { fate, other_fate }
      end
      local expected, listed = {}, {}
      for node in input:contexts() do
        expected[verdict(node)] = 1
      end
      expected[false] = nil
      local comparison = assert(preinline.compare(input, policies, { top = math.huge }))
      for _, difference in ipairs(comparison.differences) do
        local key, fates = verdict(input:find(difference.context))
        listed[key] = (listed[key] or 0) + 1
        assert.same(fates, { difference.decisions[1].fate, difference.decisions[2].fate })
      end
      assert.same(expected, listed)
      assert.equal(#comparison.differences, comparison.differing)
    end
  end)

  it("shorten very deep contexts after the hottest ten", function()
    local input <close> = preinline.new({ layout = "nested" })
    local frames = {}
    for depth = 1, 1020 do
      frames[depth] = "f" .. depth
    end
    input:add(table.concat(frames, ":1 @ ")):set_count(1, 9)
    local function up_to(depth)
      local function should_inline(call)
        return tonumber(call.callee:sub(2)) <= depth
      end
      return { cycles = "defer", should_inline = should_inline }
    end
    local differences = assert(preinline.compare(input, { up_to(1020), up_to(1005) }, { top = 100 })).differences
    assert.equal(15, #differences)
    assert.equal(table.concat(frames, ":1 @ ", 1, 1015), differences[10].context)
    assert.equal("... @ f1015:1 @ f1016", differences[11].context)
  end)
end)

describe("the work done in Lua", function()
  -- In hundreds of instructions, with one decision and `unasked` contexts that no policy hears of.
  local function instructions(unasked, work)
    local input <close> = assert(preinline.parse("[main]:9:9\n 1: 9\n[main:1 @ hot]:9:9\n 1: 9\n"))
    for line = 1, unasked do
      input:add(("main:2 @ gap:%d @ cold"):format(line)):set_count(1, 1)
    end
    local count = 0
    debug.sethook(function()
      count = count + 1
    end, "", 100)
    local done = work(input)
    debug.sethook()
    assert(done)
    return count
  end

  for name, work in pairs({
    compare = function(input)
      return preinline.compare(input, { "all", "none" })
    end,
    explain = function(input)
      return preinline.observe(input, "all", { explain = "main @ hot" })
    end,
  }) do
    it(("by %s does not grow with the contexts that are neither decided nor shown"):format(name), function()
      local few = instructions(10, work)
      assert.is_true(instructions(5000, work) <= few + 10)
    end)
  end
end)
