-- The Lua library's methods on profiles and nodes: reading them, editing one node, and editing a whole profile.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local parse, totals, of_counts = toolkit.parse, toolkit.totals, toolkit.of_counts

local CONTEXTS <const> = [[
[main]:30:1
 1: 10
 2.1: 20 f:15 g:5
 2.1: vtables _ZTV1A:7
[main:2.1 @ f]:100:15
 1: 100
 !Attributes: 3
[main:3 @ g:1 @ f]:7:0
 4: 7
]]
local NESTED <const> = "main:70:1\n 1: 10\n 2: f:60\n  1: 20\n  2: g:40\n   1: 40\n"

local listed = toolkit.contexts

local function named(nodes)
  local contexts = {}
  for i, node in ipairs(nodes) do
    contexts[i] = node:context()
  end
  return contexts
end

describe("reading a profile from Lua", function()
  it("refuses a path or a context that a NUL would cut short", function()
    local profile <close> = preinline.new()
    for _, call in ipairs({ { preinline.read }, { preinline.binary }, { profile.find, profile } }) do
      table.insert(call, "main\0more")
      assert.matches("holds a NUL byte", select(2, pcall(table.unpack(call))))
    end
  end)

  it("finds a context with or without brackets", function()
    local profile = parse(CONTEXTS)
    assert.equal(profile:find("[main:2.1 @ f]"), profile:find("main:2.1 @ f"))
    assert.equal(profile:find("main:2.1 @ f"), profile:find("main"):child("2.1", "f"))
    assert.is_nil(profile:find("main:2 @ f"))
    assert.is_nil(profile:find("stranger"))
    assert.is_false(profile:find("main:3 @ g"):has_samples())
    assert.equal("a::b:0 @ c::d", profile:add("a::b @ c::d"):context())
  end)

  it("refuses text that is no context", function()
    for text, cause in pairs({
      [""] = "a function's name is missing",
      ["[]"] = "a function's name is missing",
      ["[main"] = "lacks its closing ']'",
      ["a:x @ b"] = "'x' is not a site",
      ["a:65536 @ b"] = "'65536' is not a site",
      ["a:1. @ b"] = "'1.' is not a site",
      ["a:1 @ "] = "frame 2 has a bad site or name",
      ["a\0"] = "holds a NUL byte",
      ["a\nb"] = "cannot hold a line break",
    }) do
      assert.error_matches(function()
        preinline.new():add(text)
      end, cause, 1, true)
    end
  end)

  it("gives a node's figures and lines", function()
    local profile = parse(CONTEXTS)
    local main, f = profile:find("main"), profile:find("main:2.1 @ f")
    assert.same({ 100, 15, 15, 3, "2.1", 2 }, { f:total(), f:head(), f:entry(), f:attributes(), f:site(), f:depth() })
    assert.same({ true, true, false }, { f:marked(), f:was_inlined(), f:duplicated() })
    assert.equal(main, f:parent())
    assert.is_nil(main:parent())
    assert.same({ 10, 20, 0 }, { main:count(1), main:count("2.1"), main:count(2) })
    assert.same({ f = 15, g = 5 }, main:targets("2.1"))
    assert.same({
      { site = "1", count = 10, targets = {}, vtables = {} },
      { site = "2.1", count = 20, targets = { f = 15, g = 5 }, vtables = { _ZTV1A = 7 } },
    }, main:lines())
  end)

  it("lists nodes and functions in a fixed order", function()
    local profile = parse(CONTEXTS)
    assert.same({ "main", "main:2.1 @ f", "main:3 @ g", "main:3 @ g:1 @ f" }, listed(profile:walk()))
    assert.same({ "main", "main:2.1 @ f", "main:3 @ g:1 @ f" }, listed(profile:contexts()))
    assert.same({ "main:2.1 @ f", "main:3 @ g:1 @ f" }, listed(profile:contexts("f")))
    assert.same({}, listed(profile:contexts("stranger")))
    assert.same({ "main:2.1 @ f", "main:3 @ g" }, named(profile:bases()[1]:children()))
    assert.same({ name = "f", contexts = 2, marked = 1, samples = 107, head = 15 }, profile:functions()[1])
  end)

  it("ranks contexts, with ties in context order", function()
    local profile = of_counts({ z = 5, a = 5, m = 5, ["a:1 @ b"] = 900, ["z:1 @ b"] = 1 })
    assert.same({ "a:1 @ b", "a", "m" }, named(profile:hottest(3)))
    assert.same({ 0, 5 }, { #profile:hottest(0), #profile:hottest(99) })
    assert.same({ "main:2 @ f:2 @ g" }, named(parse(NESTED):hottest(1, "samples")))
    local rows, left_out = profile:outline({ limit = 3 })
    assert.same({ "a", 905, "a:1 @ b", "z", 2 }, {
      rows[1].node:context(),
      rows[1].weight,
      rows[2].node:context(),
      rows[3].node:context(),
      left_out,
    })
  end)
end)

describe("editing a node", function()
  it("builds a profile from nothing", function()
    local profile = preinline.new()
    local node = profile:add("main:1 @ f")
    node:set_lines({ { site = 1, count = 5 }, { site = "2.3", count = 4, targets = { g = 4 } } })
    node:set_head(5)
    node:set_checksum(-1)
    node:set_marked(true)
    local expected = "[main:1 @ f]:9:5\n 1: 5\n 2.3: 4 g:4\n !CFGChecksum: 18446744073709551615\n !Attributes: 2\n"
    assert.equal(expected, toolkit.text(profile))
    assert.is_true(profile:info().preinlined)
    node:set_target("2.3", "g", nil)
    node:set_count(1, nil)
    assert.same({ { site = "2.3", count = 4, targets = {}, vtables = {} } }, node:lines())
    assert.equal(4, node:total())
  end)

  it("keeps the totals of a nested profile's callers in step", function()
    local profile = parse(NESTED)
    profile:find("main:2 @ f:2 @ g"):set_count(1, 45)
    assert.same({ main = 75, ["main:2 @ f"] = 65, ["main:2 @ f:2 @ g"] = 45 }, totals(profile))
    assert.equal(45, profile:find("main:2 @ f:2 @ g"):remove())
    assert.same({ main = 30, ["main:2 @ f"] = 20 }, totals(profile))
    assert.same({ "dropped 45 samples (head count 0) in 1 context removed by a script" }, profile:notes())
    assert.equal(45, profile:info().dropped_samples)
  end)

  it("turns a promoted inlinee into a call", function()
    local profile = parse(NESTED)
    assert.equal("f", profile:find("main:2 @ f"):promote():context())
    assert.equal("f:60:20\n 1: 20\n 2: g:40\n  1: 40\nmain:30:1\n 1: 10\n 2: 20 f:20\n", toolkit.text(profile))
  end)

  it("adds a moved node to the one in its place, and ends its handle", function()
    local profile = of_counts({ ["a:1 @ b"] = 1, ["a:2 @ b"] = 2, ["a:2 @ c"] = 4 })
    local node = profile:find("a:1 @ b")
    node:set_site(2):set_name("c")
    assert.same({ ["a:2 @ c"] = 7 }, totals(profile))
    assert.error_matches(function()
      node:total()
    end, "merged into another")
  end)

  it("skips what is removed during a walk, and stops at a close", function()
    local profile, seen = parse(CONTEXTS), {}
    for node in profile:walk() do
      seen[#seen + 1] = node:name()
      profile:add(node:context() .. ":7 @ new")
      if node:name() == "g" then
        node:remove()
      end
    end
    assert.same({ "main", "f", "g" }, seen)
    assert.error_matches(function()
      for _ in profile:walk() do
        profile:close()
      end
    end, "profile is closed")
  end)
end)

describe("editing a whole profile", function()
  it("removes functions, keeping what they call unless told otherwise", function()
    local profile = parse(CONTEXTS)
    assert.same({ contexts = 0, samples = 0, heads = 0 }, profile:remove_functions({ "g", "stranger" }))
    assert.same({ main = 30, ["main:2.1 @ f"] = 100, f = 7 }, totals(profile))
    assert.same({ f = 15 }, profile:find("main"):targets("2.1"))
    profile = parse(NESTED)
    assert.equal(20, profile:remove_functions({ "f" }).samples)
    assert.equal("g:40:40\n 1: 40\nmain:10:1\n 1: 10\n", toolkit.text(profile))
    profile = parse(NESTED)
    profile:remove_functions({ "f" }, { with_callees = true })
    assert.same({ main = 10 }, totals(profile))
    assert.matches("dropped 60 samples", profile:notes()[1])
  end)

  it("renames all at once, and adds up what becomes equal", function()
    local profile = of_counts({ ["a:1 @ b"] = 1, ["b:1 @ a"] = 2, ["c:1 @ a"] = 4 })
    profile:find("a:1 @ b"):set_target(9, "a", 1)
    profile:set_symbols({ "c", "b", "z" })
    profile:rename({ a = "b", b = "a", c = "a" })
    assert.same({ ["b:1 @ a"] = 1, ["a:1 @ b"] = 6 }, totals(profile))
    assert.same({ b = 1 }, profile:find("b:1 @ a"):targets(9))
    assert.same({ "a", "z" }, profile:symbols())
    profile:rename(string.upper)
    assert.equal(6, profile:find("A:1 @ B"):total())
  end)

  it("scales to the nearest count, and warns at the limits", function()
    local profile = parse("f:7:3\n 1: 3 g:3\n 2: 3\n 3: g:1\n  1: 1\n")
    profile:scale(0.5)
    assert.equal("f:5:2\n 1: 2 g:2\n 2: 2\n 3: g:1\n  1: 1\n", toolkit.text(profile))
    profile:scale(0.3)
    assert.matches("1 line down to 0", profile:notes()[1])
    profile:scale(1e30)
    assert.matches("too large", profile:notes()[1])
  end)

  it("forgets a file's summary once it no longer holds", function()
    local profile = parse(assert(parse(NESTED):serialize()))
    profile:scale(2)
    profile:pin_summary()
    assert.equal(140, profile:stored_summary().total)
  end)

  it("trims only cold bases on request", function()
    local profile = of_counts({ a = 100, ["a:1 @ b"] = 1, b = 1, ["b:1 @ c"] = 50 })
    assert.equal(1, profile:trim_cold({ threshold = 2, bases_only = true }).samples)
    assert.same({ a = 100, ["a:1 @ b"] = 1, ["b:1 @ c"] = 50 }, totals(profile))
  end)

  local function compressed(context)
    local callers, leaf = {}, context:match("%S+$")
    for frame in context:gmatch("(%S+) @") do
      callers[#callers + 1] = frame
    end
    for length = 1, #callers // 2 do
      local at = length + 1
      while at + length - 1 <= #callers do
        if table.concat(callers, " ", at, at + length - 1) == table.concat(callers, " ", at - length, at - 1) then
          table.move(callers, at + length, #callers + length, at)
        else
          at = at + 1
        end
      end
    end
    callers[#callers + 1] = leaf
    return table.concat(callers, " @ ")
  end

  it("compresses recursion and limits depth as a plain model does", function()
    assert.equal("main:1 @ f:2 @ g:3 @ f", compressed("main:1 @ f:2 @ g:3 @ f:2 @ g:3 @ f"))
    assert.equal("f:1 @ f:2 @ f", compressed("f:1 @ f:2 @ f"))
    for seed = 1, 30 do
      local random, counts, short, shallow = support.random(seed), {}, {}, {}
      for _ = 1, 60 do
        local context = toolkit.random_context(random, 16):gsub("[%w_]+:", seed % 2 == 0 and "f:" or { ["g:"] = "f:" })
        counts[context] = random(100)
      end
      for context, count in pairs(counts) do
        local a, b = compressed(context), context:match("%S+ @ %S+ @ %S+$") or context
        short[a], shallow[b] = (short[a] or 0) + count, (shallow[b] or 0) + count
      end
      local first, second = of_counts(counts), of_counts(counts)
      first:compress_recursion()
      second:limit_depth(3)
      assert.same(short, totals(first))
      assert.same(shallow, totals(second))
    end
  end)

  it("shortens the contexts of a nested profile, which stays nested", function()
    local profile = parse("f:70:1\n 1: 10\n 2: f:60\n  1: 20\n  2: f:40\n   1: 40\n")
    assert.equal(1, profile:compress_recursion())
    assert.equal("f:110:1\n 1: 10\n 2: f:100\n  1: 60\n  2: 40 f:40\n", toolkit.text(profile))
  end)

  it("works on a context 10,000 frames deep", function()
    local profile = of_counts({ [("f:1 @ g:2 @ "):rep(5000) .. "f"] = 3 })
    assert.equal(10001, profile:hottest(1)[1]:depth())
    assert.is_true(profile:diff(profile).identical)
    profile:rename({ g = "h" })
    profile:compress_recursion()
    assert.same({ ["f:1 @ h:2 @ f"] = 3 }, totals(profile))
  end)

  it("accounts for every sample", function()
    for seed = 1, 60 do
      local random = support.random(seed)
      local profile = toolkit.random_profile(random, "contexts")
      local before = profile:info()
      profile:merge_cold({ threshold = random(30), frames = random(2), trim = true })
      profile:remove_functions({ "g" }, { with_callees = seed % 2 == 0 })
      profile:rename({ h = "f" })
      profile:limit_depth(3)
      local after = profile:info()
      assert.equal(before.samples, after.samples + after.dropped_samples)
      assert.equal(before.heads, after.heads + after.dropped_heads)
      assert.equal(after.dropped_samples > 0, #profile:notes() > 0)
    end
  end)
end)
