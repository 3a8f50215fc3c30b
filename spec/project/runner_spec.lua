-- spec/run, which `make test` calls, fails whenever a spec file did not run to a clean end.
local support = require("spec.support")

describe("the runner of the specs", function()
  local PASSING <const> = 'it("passes", function() assert.is_true(true) end)'

  local function run(source, ...)
    local scratch <close> = support.scratch()
    scratch:write("a_spec.lua", PASSING)
    scratch:write("b_spec.lua", source)
    local busted = "BUSTED=lua5.4 " .. support.must("command -v busted"):match("[^\n]*")
    local result = support.shell({ "env", busted, "spec/run", scratch.folder, ... })
    return result.status, result.stdout:match("([^\n]*) : %d+ seconds\n$")
  end

  it("adds up the files' tallies", function()
    assert.same({ 0, "2 successes / 0 failures / 0 errors / 0 pending" }, { run(PASSING) })
    local failing = 'it("fails", function() assert.is_true(false) end)'
    assert.same({ 1, "1 successes / 1 failures / 0 errors / 0 pending" }, { run(failing) })
  end)

  for ending, source in pairs({
    ["has a syntax error"] = "it(",
    ["exits early"] = 'it("exits", function() os.execute("kill $PPID") end)',
  }) do
    it("counts an error for a file that " .. ending, function()
      assert.same({ 1, "1 successes / 0 failures / 1 errors / 0 pending" }, { run(source) })
    end)
  end

  it("fails if no spec ran, or if a path has none", function()
    assert.equal(1, (run(PASSING, "--filter=nothing")))
    assert.equal(1, (run(PASSING, "docs")))
  end)
end)
