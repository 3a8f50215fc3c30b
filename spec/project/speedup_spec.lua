local support = require("spec.support")

local function program(scratch, name, body)
  local path = scratch:write(name, "#!/bin/sh\n" .. body .. "\n")
  support.must({ "chmod", "+x", path })
  return path
end

describe("the check before `make speedup`", function()
  local REFUSED <const> =
    "echo 'Error:\nNo permission to enable the event. See perf_event_paranoid and perf_event_mlock_kb.' >&2; exit 255"
  local TOOLS <const> = "awk bash cat dirname grep head make mktemp readlink rm sed uname"

  -- A machine with only those tools, this body for `perf`, and these facts in /proc.
  local function run_on(machine, ...)
    local scratch <close> = support.scratch()
    support.must(
      ("cd %s && mkdir -p bin sys/kernel self && for tool in %s; do ln -s $(command -v $tool) bin; done"):format(
        support.quote(scratch.folder),
        TOOLS
      )
    )
    if machine.perf then
      program(scratch, "bin/perf", machine.perf)
    end
    if machine.paranoid ~= false then
      scratch:write("sys/kernel/perf_event_paranoid", (machine.paranoid or 2) .. "\n")
      scratch:write("sys/kernel/perf_event_max_sample_rate", (machine.rate or 100000) .. "\n")
    end
    scratch:write("self/status", ("CapEff:\t%016x\nSeccomp:\t%d\n"):format(machine.caps or 0, machine.seccomp or 0))
    return support.shell({ "env", "-i", "PATH=" .. scratch:path("bin"), "PREINLINE_PROC=" .. scratch.folder, ... })
  end

  local function refusal(machine)
    local result = run_on(machine, "scripts/perf-rate")
    assert.same({ 1, "" }, { result.status, result.stdout })
    return result.stderr
  end

  it("names every missing package, and builds nothing", function()
    local scratch <close> = support.scratch()
    local result = run_on({}, "make", "speedup", "BUILD=" .. scratch:path("build"))
    assert.not_equal(0, result.status)
    assert.matches("perf is not installed.*install linux%-perf.*install clang%-22 lld%-22", result.stderr)
    assert.is_false(support.exists(scratch:path("build")))
  end)

  it("refuses an unknown workload", function()
    local result = support.shell({ "scripts/speedup", "--check", "nothing" })
    assert.equal(2, result.status)
    assert.matches("no workload named nothing", result.stderr)
  end)

  it("knows Ubuntu's perf that is for another kernel", function()
    local said = refusal({ perf = "echo 'WARNING: perf not found for kernel 6.8.0' >&2; exit 2" })
    assert.matches("not installed for this kernel.*linux%-tools%-%d", said)
  end)

  for _, level in ipairs({ 3, 4 }) do
    it("asks to lower perf_event_paranoid from " .. level, function()
      local said = refusal({ perf = REFUSED, paranoid = level })
      assert.matches("No permission.*paranoid is " .. level .. ".*sysctl kernel.perf_event_paranoid=2", said)
      assert.not_matches("PERFMON", said)
    end)
  end

  it("blames a container's filter, and the host's setting only if that is too high as well", function()
    local said = refusal({ perf = REFUSED, seccomp = 2 })
    assert.matches("seccomp filter.*%-%-cap%-add PERFMON.*seccomp=unconfined", said)
    assert.not_matches("sysctl", said)
    assert.matches("paranoid=2.*seccomp filter", refusal({ perf = REFUSED, seccomp = 2, paranoid = 4 }))
  end)

  it("asks for CAP_PERFMON only if it is missing", function()
    assert.matches("lacks CAP_PERFMON", refusal({ perf = REFUSED, paranoid = -1 }))
    assert.matches("SELinux", refusal({ perf = REFUSED, caps = 1 << 38 }))
  end)

  it("tells a kernel with no perf events, too little locked memory, and an unknown failure apart", function()
    assert.matches("CONFIG_PERF_EVENTS", refusal({ perf = REFUSED, paranoid = false }))
    local locked = "echo 'Permission error mapping pages. See perf_event_mlock_kb' >&2; exit 255"
    assert.matches("sysctl kernel.perf_event_mlock_kb=", refusal({ perf = locked }))
    assert.matches("It says:\n  disk full\n$", refusal({ perf = "echo disk full >&2; exit 1" }))
  end)

  it("goes by whether perf records, and lowers the rate to the kernel's limit", function()
    local allowed = run_on({ perf = "exit 0", paranoid = 4, seccomp = 2 }, "scripts/perf-rate")
    assert.same({ status = 0, stdout = "25000\n", stderr = "" }, allowed)
    local slow = run_on({ perf = 'case "$*" in *"-F 3000 "*) ;; *) exit 1 ;; esac', rate = 3000 }, "scripts/perf-rate")
    assert.same({ status = 0, stdout = "3000\n", stderr = "" }, slow)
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

  it("fails if a binary fails or prints something else", function()
    for body, message in pairs({ ["echo other"] = "output of .*odd differs", ["echo; exit 3"] = "odd failed" }) do
      local result = support.shell({ "workloads/race", counter("fast", 1), program(scratch, "odd", body) })
      assert.same({ 1, "" }, { result.status, result.stdout })
      assert.matches(message, result.stderr)
    end
  end)
end)
