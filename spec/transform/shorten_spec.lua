-- Limiting the depth of contexts and compressing their recursion, above all in nested profiles.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local parse, text = toolkit.parse, toolkit.text

describe("shortening a nested profile", function()
  it("leaves alone a site that is both inlined and called", function()
    local main = "main:9100:1\n 1: 9000 f:9000\n 1: f:100\n  1: 100\n"
    for _, edit in ipairs({ { "limit_depth", 2 }, { "compress_recursion" } }) do
      local profile = parse(main .. "r:30:1\n 2: r:30\n  1: 10\n  2: r:20\n   1: 20\n")
      assert.equal(1, profile[edit[1]](profile, edit[2]))
      assert.equal(main .. "r:50:1\n 2: r:50\n  1: 30\n  2: 20 r:20\n", text(profile))
    end
  end)

  it("leaves the calls and unsampled lines of the record that an inlinee moves into", function()
    local profile =
      parse("g:90:5\n 2: 90 h:50 k:40\n 3: 0 k:7\nmain:23:1\n 1: g:23\n  2: h:20\n   1: 20\n  3: h:3\n   1: 3\n")
    profile:limit_depth(2)
    assert.equal(
      "g:113:5\n 2: 90 h:50 k:40\n 3: 0 k:7\n 2: h:20\n  1: 20\n 3: h:3\n  1: 3\n"
        .. "main:23:1\n 1: g:23\n  2: 20 h:20\n  3: 3 h:3\n",
      text(profile)
    )
  end)

  it("adds an inlinee without a checksum to a base with one", function()
    local profile = parse("f:9:2\n 1: 9\n !CFGChecksum: 7\nmain:4:1\n 1: f:4\n  1: 4\n !CFGChecksum: 8\n")
    profile:limit_depth(1)
    assert.same({ f = 13, main = 4 }, toolkit.totals(profile))
    assert.same({}, profile:notes())
  end)

  it("does not count twice an inlinee that its base counts already", function()
    local profile = parse("f:4:4\n 1: 4\nmain:4:1\n 1: f:4\n  1: 4\n  !Attributes: 4\n")
    profile:limit_depth(1)
    assert.equal("f:4:4\n 1: 4\nmain:4:1\n 1: 4 f:4\n", text(profile))
    assert.matches("dropped 4 samples of inlinees that their bases already count", profile:notes()[1])
  end)

  it("puts each record where shortening its context would", function()
    local function own_counts(profile)
      local counts = {}
      for node in profile:contexts() do
        counts[node:context()] = node:count(9)
      end
      return counts
    end
    for seed = 1, 60 do
      local random, counts = support.random(seed), {}
      for _ = 1, 25 do
        counts[toolkit.random_context(random, 9):gsub("[%w_]+", { main = "f", h = "g", _Z4leafi = "g" })] = random(99)
      end
      local nested = toolkit.of_counts(counts, "nested")
      local contexts, edit = nested:clone():unnest(), seed % 3 == 0 and "compress_recursion" or "limit_depth"
      assert.equal(contexts[edit](contexts, seed % 5 + 1), nested[edit](nested, seed % 5 + 1))
      assert.same(own_counts(contexts:nest()), own_counts(nested), "seed " .. seed)
    end
  end)
end)

describe("nesting", function()
  it("notes the calls that it takes beyond an inlinee's entries", function()
    local profile = parse("main:9100:1\n 1: 9000 f:9000\n 1: f:100\n  1: 100\n"):unnest()
    assert.same({}, profile:notes())
    assert.matches("nesting took 9000 more from the counts of calls", profile:nest():notes()[1])
    assert.same({}, profile:unnest():nest():notes())
  end)
end)

describe("compressing recursion", function()
  it("finds a repeat of any length, wherever it starts, and spares one that falls a frame short", function()
    for period = 1, 24 do
      local cycle = {}
      for i = 1, period do
        cycle[i] = ("f%d:1 @ "):format(i)
      end
      local counts, expected = {}, {}
      for start = 0, period do
        local outer = ""
        for i = 1, start do
          outer = ("%so%d:%d @ "):format(outer, i, start)
        end
        local once = outer .. table.concat(cycle)
        local nearly = once .. table.concat(cycle, "", 1, period - 1) .. "short"
        counts[once .. table.concat(cycle) .. "leaf"], counts[nearly] = 1, 2
        expected[once .. "leaf"], expected[nearly] = 1, 2
      end
      local profile <close> = toolkit.of_counts(counts)
      assert.equal(period + 1, profile:compress_recursion())
      assert.same(expected, toolkit.totals(profile))
    end
  end)

  it("folds a nested chain 2,000 frames deep", function()
    local profile <close> = preinline.new({ layout = "nested" })
    profile:add(("f:1 @ g:2 @ "):rep(999) .. "f:1 @ g"):set_count(9, 5)
    profile:compress_recursion()
    assert(profile:check())
    assert.equal(4, profile:info().contexts)
    assert.equal(5, profile:find("f:1 @ g:2 @ f:1 @ g"):count(9))
  end)
end)
