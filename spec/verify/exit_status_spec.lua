-- The options that turn a finding into an exit status.
local dkjson = require("dkjson")
local preinline = require("preinline")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

describe("a gate: #slow", function()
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

  it("diff --exit-code fails if only what the compiler is told differs", function()
    local function written(name, edit)
      local copy <close> = assert(preinline.read(profile))
      edit(copy)
      assert(copy:write(scratch:path(name)))
      return scratch:path(name)
    end
    local plain = written("plain", function() end)
    assert.equal(0, support.preinline("diff", profile, plain, "--exit-code").status)
    for setting, edit in pairs({
      thresholds = function(copy)
        copy:set_thresholds({ cold = 0 })
      end,
      working_set = function(copy)
        copy:set_working_set("large")
      end,
      symbols = function(copy)
        copy:set_symbols({ "unsampled" })
      end,
    }) do
      local other = written(setting, edit)
      assert.equal(0, support.preinline("diff", other, other, "--exit-code").status)
      assert.same({ setting }, support.json("diff", plain, other).settings)
      local result = support.preinline("diff", other, profile, "--exit-code")
      assert.equal(1, result.status)
      assert.matches("100.00%%\n.*Settings +differ in " .. setting:gsub("_", " "), result.stdout)
    end
  end)

  it("--strict fails if the format cannot hold what the policy tells the compiler", function()
    local words = { "--set", "unsampled=unknown", "--format", "text" }
    local result = support.preinline("lean", profile, "-o", scratch:path("out"), table.unpack(words))
    assert.matches("warning: the text format cannot hold", result.stderr)
    assert.not_matches("told clang", result.stdout)
    result = support.preinline(
      "sweep",
      "lean",
      profile,
      "--vary",
      "min_gain=1,2",
      "--measure",
      "echo n=1 # {}",
      "--state",
      scratch:path("state"),
      "--strict",
      table.unpack(words)
    )
    assert.equal(1, result.status)
    assert.matches("warning: the text format cannot hold", result.stderr)
  end)

  it("--strict prints no profile to standard output if writing it warns", function()
    local result = support.preinline("lean", profile, "--format", "text", "-o", "-", "--strict")
    assert.same({ 1, "" }, { result.status, result.stdout })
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

  it("--strict keeps a log and a report back until the command has succeeded", function()
    local huge = scratch:write("huge.prof", ("main:18446744073709551615:1\n 1: 18446744073709551615\n"):rep(2))
    local out, log, page = scratch:path("out"), scratch:path("log.csv"), scratch:path("page.html")
    for _, case in ipairs({
      { words = { "all", "-o", out, "--log", log, "--report", page }, outputs = { out, log, page } },
      { words = { "all", "--log", log, "--json" }, outputs = { log } },
      { words = { "compare", "none", "all", "--report", page, "-p" }, outputs = { page } },
      { words = { "sweep", "llvm", "--vary", "growth_limit=1,2", "--report", page }, outputs = { page } },
    }) do
      for input, status in pairs({ [huge] = 1, [profile] = 0 }) do
        for _, path in ipairs(case.outputs) do
          support.write(path, "old")
        end
        local words = { table.unpack(case.words) }
        words[#words + 1], words[#words + 2] = input, "--strict"
        local result = support.preinline(table.unpack(words))
        assert.equal(status, result.status, result.stderr)
        for _, path in ipairs(case.outputs) do
          assert.equal(status == 1, support.read(path) == "old", path)
        end
      end
    end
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
