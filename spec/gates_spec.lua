-- The options that turn a finding into an exit status.
local dkjson = require("dkjson")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

describe("a gate:", function()
  local scratch, profile
  before_each(function()
    scratch = support.scratch()
    profile = scratch:write("calls.prof", CALLS)
  end)
  after_each(function()
    scratch:close()
  end)

  it("diff --exit-code fails if the profiles differ, after saying how", function()
    local other = scratch:write("other.prof", CALLS .. "[extra]:1:1\n 1: 1\n")
    assert.equal(0, support.preinline("diff", profile, profile, "--exit-code").status)
    assert.equal(0, support.preinline("diff", profile, other).status)
    local result = support.preinline("diff", profile, other, "--exit-code", "--json")
    assert.same({ 1, false }, { result.status, dkjson.decode(result.stdout).identical })
  end)

  it("--strict is an option of every command", function()
    local commands = support.preinline("--help").stdout:match("Other commands[^\n]*(.*)")
    assert.matches("verify", commands)
    for name in commands:gmatch("\n +(%a+)") do
      assert.matches("--strict", support.preinline(name, "--help").stdout, 1, true)
    end
  end)

  it("--strict lets a mere note pass", function()
    local nested, out = scratch:write("nested.prof", "main:9:1\n 1: f:9\n  1: 9\n"), scratch:path("out")
    local result = support.preinline("all", nested, "-o", out, "--strict")
    assert.matches("note: ", result.stderr)
    assert.same({ 0, true }, { result.status, support.exists(out) })
  end)

  it("--strict fails on a warning, and leaves a run's outputs as they were", function()
    local policy =
      scratch:write("cold.lua", 'return { extends = "none", compiler = function() return { unsampled = "cold" } end }')
    local out, forbid = scratch:write("out", "old"), scratch:write("forbid", "old")
    local words = { policy, profile, "-o", out, "--forbid-file", forbid, "--strict", "--json" }
    for last = #words - 1, #words do
      local result = support.preinline(table.unpack(words, 1, last))
      assert.same({ 1, "old", "old" }, { result.status, support.read(out), support.read(forbid) })
      assert.matches("error: 1 warning under %-%-strict; nothing was written to .*out", result.stderr)
      assert.equal(last == #words, dkjson.decode(result.stdout) ~= nil)
    end
    assert.equal(0, support.preinline(table.unpack(words, 1, #words - 2)).status)
  end)

  it("--strict fails the toolkit's commands too", function()
    local probes, out = scratch:write("probes.prof", "[main]:1:1\n 1: 1\n !CFGChecksum: 7\n"), scratch:path("out")
    local huge = scratch:write("huge.prof", ("main:18446744073709551615:1\n 1: 18446744073709551615\n"):rep(2))
    for _, words in ipairs({
      { "diff", profile, probes },
      { "merge", huge, "-o", out },
      { "show", huge, "-o", out },
      { "compare", "none", "all", "-p", huge },
      {
        "tune",
        "llvm",
        huge,
        "-o",
        out,
        "--measure=echo n=1",
        "--minimize=n",
        "--budget=4",
        "--state",
        scratch.folder,
      },
    }) do
      local result = support.preinline(words[1], "--strict", table.unpack(words, 2))
      assert.same({ 1, false }, { result.status, support.exists(out) }, words[1])
      assert.matches("under %-%-strict", result.stderr)
      assert.equal(0, support.preinline(table.unpack(words)).status)
      os.remove(out)
    end
  end)
end)
