-- verify and its feedback on a chain too deep to spell out each context, and the entry counts that imports keeps.
local binaries = require("spec.support.binaries")
local json = require("preinline.base.json")
local preinline = require("preinline")
local support = require("spec.support")

describe("a verdict on a deep chain", function()
  local DEPTH <const> = 1002
  local scratch, verdict

  local function chain()
    local profile = assert(preinline.parse("[main]:9:9\n 1: 9\n"))
    for depth = 1, DEPTH do
      local node = profile:add("main" .. (":1 @ mid"):rep(depth))
      node:set_count("1", 9)
      node:set_total(9)
    end
    return profile
  end

  setup(function()
    scratch = support.scratch()
    scratch:write("app.c", "int mid(int x) { return x * 3; } int main(int c, char **v) { return mid(c); }")
    binaries.run(scratch, "gcc -O2 -g app.c -o app")
    local profile <close> = chain()
    assert(preinline.run(profile, "all"))
    local binary <close> = assert(preinline.binary(scratch:path("app")))
    verdict = assert(preinline.verify(profile, binary))
  end)
  teardown(function()
    scratch:close()
  end)

  it("spells contexts as a decision log does", function()
    assert.equal(DEPTH, #verdict.refused)
    assert.equal("main" .. (":1 @ mid"):rep(999), verdict.refused[999].context)
    assert.equal("... @ mid:1 @ mid", verdict.refused[1000].context)
    assert.equal("main:1 @ mid", verdict.refused[DEPTH].because_of)
  end)

  it("answers a policy about the calls whose contexts it cut, and no others", function()
    local report = json.encode({ refused = { verdict.refused[DEPTH] } })
    local earlier = assert(preinline.read_verdict(scratch:write("refused.json", report)))
    local depths = {}
    local profile <close> = chain()
    assert(preinline.run(profile, "all", {
      on_decision = function(call)
        depths[#depths + 1] = earlier:refused(call) and call.depth or nil
      end,
    }))
    assert.same({ 1000, 1001, 1002 }, depths)
  end)
end)

describe("an entry count in imports", function()
  it("includes what was added to the context after it was first needed", function()
    local profile <close> = assert(preinline.parse([[
main:60:1
 1: first:30
  1: shared:30
   1: leaf:30
    1: 30
 2: second:30
  1: shared:30
   1: leaf:30
    1: 30
]]))
    profile:set_flags({ preinlined = true })
    local entries = {}
    assert(preinline.imports(profile, {
      symbols = { defined = { "main", "first", "second", "shared", "leaf" } },
      hotness = function(question)
        entries[question.context] = question.entry
      end,
    }))
    assert.same({ 30, 60 }, { entries["main:1 @ first"], entries["shared:1 @ leaf"] })
  end)
end)
