local preinline = require("preinline")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

local function at_least(count)
  return function(call)
    return call.count >= count, "at least " .. count
  end
end

describe("compare", function()
  local scratch, profile

  setup(function()
    scratch = support.scratch()
    profile = scratch:write("calls.prof", CALLS)
  end)

  teardown(function()
    scratch:close()
  end)

  it("gives each policy the figures of a run of its own", function()
    local runs = support.json("compare", "all", "llvm:growth_limit=1,limit_min=5", "--profile", profile).runs
    local alone = support.json("llvm", profile, "--set", "growth_limit=1", "--set", "limit_min=5")
    alone.seconds, alone.hottest, alone.notes, alone.label = nil, nil, nil, "llvm:growth_limit=1,limit_min=5"
    alone.flags, alone.link_flags = nil, nil
    assert.same(alone, runs[2])
    assert.same({ "all", 5, 2 }, { runs[1].policy, runs[1].inlined, runs[2].inlined })
  end)

  it("lets a policy's own settings win over --set", function()
    local runs = support.json("compare", "llvm", "llvm:limit_min=5", "--set", "limit_min=9", "-p", profile).runs
    assert.same({ 9, 5 }, { runs[1].params.limit_min, runs[2].params.limit_min })
  end)

  it("lists the calls that differ, hottest first, with each policy's reason", function()
    local input <close> = assert(preinline.parse(CALLS))
    local comparison = assert(preinline.compare(input, { at_least(120), at_least(950) }, { top = 2 }))
    assert.equal(3, comparison.differing)
    assert.equal(2, #comparison.differences)
    assert.same({
      context = "main:1 @ hot:2 @ leaf",
      caller = "hot",
      site = "2",
      callee = "leaf",
      count = 900,
      decisions = {
        { fate = "inlined", inlined = true, reason = "at least 120", size = 1 },
        { fate = "declined", inlined = false, reason = "at least 950", size = 1 },
      },
    }, comparison.differences[1])
    assert.equal("main:2 @ warm", comparison.differences[2].context)
  end)

  it("finds a call that was decided in the place of a context with no samples", function()
    local input <close> = assert(preinline.parse([[
[a]:900:9
 1: 900 b:900
[a:1 @ b]:500:900
 2: 500 c:500
[a:1 @ b:2 @ c]:500:500
 1: 500
[b:2 @ c:1 @ d]:5:5
 1: 5
]]))
    local function only_c(call)
      return call.callee == "c"
    end
    local comparison = assert(preinline.compare(input, { "none", only_c }))
    assert.same({ 0, 1, 1 }, { comparison.runs[1].inlined, comparison.runs[2].inlined, comparison.differing })
    assert.same({ "a:1 @ b:2 @ c", 500 }, { comparison.differences[1].context, comparison.differences[1].count })
  end)

  it("prints a table and the differences", function()
    local out =
      support.preinline("compare", "all", "llvm:growth_limit=0,limit_min=0", "-p", profile, "--top", "1").stdout
    assert.matches("\nall +5 +5 +100.0%%", out)
    assert.matches("differ on 5 calls.*main:1 @ hot  %(count 1,000%)\n +all +inlined.*not asked: out of budget\n$", out)
    assert.matches("inline the same calls", support.preinline("compare", "all", "all", "-p", profile).stdout)
  end)

  it("prints a size with its fraction, and any reason as plain text on one line", function()
    local path = scratch:write(
      "odd.lua",
      [[return { size = function() return 0.4 end, should_inline = function() return false, "a\nb\t\27\u{9b}" end }]]
    )
    local reason = "a b \\x1b\\x9b"
    assert.matches("size 0.4  " .. reason, support.preinline("compare", path, "all", "-p", profile).stdout, 1, true)
    local out = support.preinline(path, profile, "--explain", "rare").stdout
    assert.matches("0.4  declined  main:1 @ hot (" .. reason, out, 1, true)
    assert.matches("declined it: " .. reason, out, 1, true)
  end)

  it("measures as a sweep does", function()
    local options = { "-p", profile, "--state", scratch:path("state"), "--format", "text" }
    local command = "echo marks=$(grep -c 'Attributes: 2' {})"
    local runs = support.json("compare", "all", "none", "--measure", command, table.unpack(options)).runs
    assert.same(
      { 5, false, 0, true },
      { runs[1].measured.marks, runs[1].pareto, runs[2].measured.marks, runs[2].pareto }
    )
  end)

  it("takes a file whose name looks like settings", function()
    local path = scratch:write("odd:name=1.lua", "return function() return true end")
    assert.equal(5, support.json("compare", path, "-p", profile).runs[1].inlined)
  end)

  it("names the policy that fails", function()
    local path = scratch:write("broken.lua", "return function()\n error('no') end")
    local result = support.preinline("compare", "all", path, "-p", profile)
    assert.same({ 1, "" }, { result.status, result.stdout })
    assert.matches("broken.lua:2: no.*in run 2", result.stderr)
    assert.equal(2, support.preinline("compare", "all", "none").status)
  end)
end)
