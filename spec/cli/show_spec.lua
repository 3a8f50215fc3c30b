local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local CHAIN <const> = support.fixture("field/chain.prof")
local NESTED <const> = support.fixture("field/chain.expected.prof")

local function printed(...)
  local result = support.preinline(...)
  assert(result.status == 0, result.stderr)
  return result.stdout, result.stderr
end

local function column(rows, key)
  local values = {}
  for i, row in ipairs(rows) do
    values[i] = row[key]
  end
  return values
end

describe("show", function()
  local scratch = support.scratch()
  local cpp = scratch:write("cpp", "[main:1 @ _Z1fi]:9:0\n 1: 9\n[_Z1fd]:4:0\n 1: 4\n[_Z4leafv]:2:0\n 1: 2\n")

  it("gives the summary, the thresholds and the hottest contexts", function()
    local shown = support.json("show", CHAIN, "--top", "2")
    assert.same({ 5, 4, 51000, 3000, 3000 }, { shown.contexts, shown.functions, shown.samples, shown.hot, shown.cold })
    assert.same({ "main:2 @ left", "main" }, column(shown.hottest, "context"))
    assert.matches("18,000 +18,000 +35.3%% +9,000 +main:2 @ left\n", printed("show", CHAIN))
  end)

  it("makes C++ names readable, and finds a function by such a name", function()
    assert.matches("main:1 @ f(int)", printed("show", cpp), 1, true)
    assert.matches("main:1 @ _Z1fi", printed("show", cpp, "--mangled"), 1, true)
    assert.equal("_Z4leafv", support.json("show", cpp, "--function", "leaf")["function"])
    assert.equal("_Z1fd", support.json("show", cpp, "--function", "f(double)")["function"])
    assert.matches("any of _Z1fd, _Z1fi", support.preinline("show", cpp, "--function", "f").stderr)
    assert.equal(1, support.preinline("show", cpp, "--function", "stranger").status)
  end)

  it("lists a function's contexts, whether they are records, hashed or inlined", function()
    for _, path in ipairs({ CHAIN, support.fixture("field/chain-md5.extbin"), NESTED }) do
      local contexts = support.json("show", path, "--function", "leaf").contexts
      assert.same({ 9000, 3000 }, column(contexts, "total"))
      assert.equal(9000, contexts[1].lines[1].count)
    end
  end)

  it("draws the heaviest part of the tree, and says what it left out", function()
    local tree, note = support.json("show", CHAIN, "--tree", "--top", "3")
    assert.same({ 51000, 27000, 9000 }, column(tree.tree, "subtree_samples"))
    assert.matches("2 lighter contexts left out", note)
    assert.matches("    2: left  [inline]\n", printed("show", NESTED, "--tree"), 1, true)
  end)

  it("prints stacks for flame graphs", function()
    assert.equal("main;right 6000\nmain;right;leaf 3000\n", (printed("show", CHAIN, "--folded", "--function", "right")))
    local profile = toolkit.of_counts({ a = 1, ["a:1 @ b"] = 2 }):nest({ copy_to_bases = true })
    assert(profile:write(scratch:path("copied"), { format = "text" }))
    assert.equal("a 1\nb 2\n", (printed("show", scratch:path("copied"), "--folded")))
  end)

  it("keeps a name as text in every view", function()
    local path = scratch:write("odd", 'a"];x\\\27[31m&amp;:5:0\n 1: 5\n')
    assert.matches([[label="a\"];x\\\\x1b[31m&amp;amp;\n5 of 5 samples"]], printed("show", path, "--dot"), 1, true)
    assert.equal('a"]:x\\\\x1b[31m&amp: 5\n', (printed("show", path, "--folded")))
    for _, view in ipairs({ "--cutoffs", "--tree", "--lines" }) do
      assert.not_matches("\27", printed("show", path, view))
    end
  end)

  it("names an MD5 profile from the binary #llvm", function()
    local app, hashed = scratch:path("app"), support.fixture("field/chain-md5.extbin")
    support.must({ "clang-22", "-O2", "-g", "-fpseudo-probe-for-profiling", support.fixture("field/app.c"), "-o", app })
    assert.equal((printed("show", CHAIN, "--tree")), (printed("show", hashed, "--tree", "-b", app)))
  end)
end)

describe("diff", function()
  it("finds a profile the same as its nested form", function()
    for seed = 1, 20 do
      local profile = toolkit.random_profile(support.random(seed), "contexts")
      local nested = toolkit.parse(toolkit.text(profile:clone():nest()))
      assert.is_true(profile:diff(nested).identical and nested:diff(profile).identical)
      assert.equal(1, nested:diff(profile).similarity)
    end
  end)

  it("measures shares of samples, whatever the scale", function()
    local a = toolkit.of_counts({ f = 30, g = 10 })
    assert.equal(1, a:diff(toolkit.of_counts({ f = 300, g = 100 })).similarity)
    assert.equal(0.5, a:diff(toolkit.of_counts({ f = 1, g = 3 })).similarity)
    assert.equal(0, a:diff(toolkit.of_counts({ h = 1 })).similarity)
    assert.equal(0, a:diff(preinline.new()).similarity)
  end)

  it("lists what differs by weight", function()
    local a, b = toolkit.of_counts({ f = 30, g = 10, h = 1 }), toolkit.of_counts({ f = 25, h = 1, ["h:1 @ k"] = 70 })
    b:find("h"):set_target(9, "k", 1)
    local changes = a:diff(b).contexts
    assert.same({ "h:1 @ k", "g", "f", "h" }, column(changes, "context"))
    assert.same({ "added", "removed", "changed", "changed" }, column(changes, "status"))
    assert.same({ 70, 10, 5, 0 }, column(changes, "weight"))
    assert.same({ "targets" }, changes[4].differences)
  end)

  it("shows the decisions that a pre-inliner made", function()
    local diff = support.json("diff", CHAIN, NESTED)
    assert.same({ "main:2 @ left", "main:2 @ left:2 @ leaf" }, column(diff.decisions, "context"))
    assert.matches("inlined only in B  main:2 @ left\n", printed("diff", CHAIN, NESTED))
    assert.matches("100.00% (identical)", printed("diff", CHAIN, support.fixture("field/chain-md5.extbin")), 1, true)
  end)
end)
