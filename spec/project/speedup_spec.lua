local support = require("spec.support")

local function program(scratch, name, body)
  local path = scratch:write(name, "#!/bin/sh\n" .. body .. "\n")
  support.must({ "chmod", "+x", path })
  return path
end

describe("`make speedup`", function()
  it("names every missing package, and builds nothing", function()
    local scratch <close> = support.scratch()
    support.must({
      "sh",
      "-c",
      'for tool in dirname readlink; do ln -s "$(command -v $tool)" "$0"; done',
      scratch.folder,
    })
    local result =
      support.shell({ "env", "PATH=" .. scratch.folder, "BUILD=" .. scratch:path("build"), "scripts/speedup", "js" })
    assert.equal(1, result.status)
    assert.matches("install clang%-22 lld%-22", result.stderr)
    assert.is_false(support.exists(scratch:path("build")))
  end)

  it("refuses an unknown workload", function()
    local result = support.shell({ "scripts/speedup", "nothing" })
    assert.equal(2, result.status)
    assert.matches("no workload named nothing", result.stderr)
  end)
end)

describe("workloads/race #slow", function()
  local scratch = support.scratch()
  local function counter(name, limit)
    return program(scratch, name, ('i=0; while [ $i -lt %d ]; do i=$((i + 1)); done; echo "$1"'):format(limit))
  end

  it("gives each binary's CPU time relative to the first one's", function()
    local table =
      support.must({ "workloads/race", "-n", 3, counter("it's slow", 20000), counter("fast", 1), "--", "a b" })
    assert.matches("%d%.%d%d%d  1%.000  1%.000 1%.000  [^\n]*it's slow\n", table)
    assert.is_true(tonumber(table:match("(%S+)  %S+ %S+  [^\n ]*fast\n")) < 0.5)
  end)

  it("runs the binaries at once on one core, through a command, and still tells their own times", function()
    local through = program(scratch, "through", 'grep Cpus_allowed_list /proc/self/status | grep -qw 0 && exec "$@"')
    local slow, fast = counter("slow", 20000), counter("fast", 1)
    local table = support.must({ "workloads/race", "-n", 3, "--together", 0, "--through", through, slow, fast })
    assert.is_true(tonumber(table:match("(%S+)  %S+ %S+  [^\n ]*fast\n")) < 0.5)
  end)

  it("fails if a binary fails or prints something else", function()
    for body, message in pairs({ ["echo other"] = "output of .*odd differs", ["echo; exit 3"] = "odd failed" }) do
      local result = support.shell({ "workloads/race", counter("fast", 1), program(scratch, "odd", body) })
      assert.same({ 1, "" }, { result.status, result.stdout })
      assert.matches(message, result.stderr)
    end
  end)
end)
