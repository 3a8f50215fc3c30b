local dkjson = require("dkjson")
local generating = require("spec.support.generating")
local helpers = require("spec.record.record_support")
local perf_data = require("spec.support.perf_data")
local support = require("spec.support")

describe("a perf that cannot record", function()
  local REFUSED <const> =
    "echo 'Error:\nNo permission to enable the event. See perf_event_paranoid and perf_event_mlock_kb.' >&2; exit 255"

  -- Returns what `record` says on a machine with this body for `perf`, and these facts in /proc.
  local function refusal(machine, words)
    local scratch <close> = support.scratch()
    support.must({ "mkdir", "-p", scratch:path("sys/kernel"), scratch:path("self"), scratch:path("bin") })
    if machine.paranoid ~= false then
      scratch:write("sys/kernel/perf_event_paranoid", (machine.paranoid or 2) .. "\n")
    end
    scratch:write("self/status", ("CapEff:\t%016x\nSeccomp:\t%d\n"):format(machine.caps or 0, machine.seccomp or 0))
    local path = machine.perf and helpers.stand_in(scratch, machine.perf) or "PATH=" .. scratch:path("bin")
    support.must(
      "for tool in env lua5.4 mkfifo mktemp rm sleep; do ln -s $(command -v $tool) " .. scratch:path("bin") .. "; done"
    )
    local line = "%s PREINLINE_PROC=%s %s record -o %s %s"
    local result = support.shell(
      line:format(path, scratch.folder, support.command, scratch:path("raw"), words or "--sampler perf -- echo ran")
    )
    assert.same({ 1, "" }, { result.status, result.stdout })
    return result.stderr
  end

  it("is missing, or is Ubuntu's for another kernel", function()
    assert.matches("perf is not installed%.\n.*install linux%-perf", refusal({}))
    local said = refusal({ perf = "echo 'WARNING: perf not found for kernel 6.8.0' >&2; exit 2" })
    assert.matches("not installed for this kernel.*linux%-tools%-", said)
  end)

  it("needs a lower perf_event_paranoid", function()
    for level = 3, 4 do
      local said = refusal({ perf = REFUSED, paranoid = level })
      assert.matches("No permission.*paranoid is " .. level .. ".*sysctl kernel.perf_event_paranoid=2", said)
      assert.not_matches("PERFMON", said)
    end
  end)

  it("is blocked by a container's filter, and by the host's setting only if that is too high as well", function()
    local said = refusal({ perf = REFUSED, seccomp = 2 })
    assert.matches("seccomp filter.*%-%-cap%-add PERFMON.*seccomp=unconfined", said)
    assert.not_matches("sysctl", said)
    assert.matches("paranoid=2.*seccomp filter", refusal({ perf = REFUSED, seccomp = 2, paranoid = 4 }))
  end)

  it("needs CAP_PERFMON only if that is missing", function()
    assert.matches("lacks CAP_PERFMON", refusal({ perf = REFUSED, paranoid = -1 }))
    assert.matches("SELinux", refusal({ perf = REFUSED, caps = 1 << 38 }))
  end)

  it("has a kernel with no perf events, too little locked memory, or an unknown failure", function()
    assert.matches("CONFIG_PERF_EVENTS", refusal({ perf = REFUSED, paranoid = false }))
    local locked = "echo 'Permission error mapping pages. See perf_event_mlock_kb' >&2; exit 255"
    assert.matches("sysctl kernel.perf_event_mlock_kb=", refusal({ perf = locked }))
    assert.matches("It says:\n    disk full\n$", refusal({ perf = "echo disk full >&2; exit 1" }))
    assert.matches("failed with status 1, and gave no reason", refusal({ perf = "exit 1" }))
    assert.matches("ended before it had recorded", refusal({ perf = "exit 0" }))
  end)

  it("leaves no way to attach", function()
    assert.matches(
      "only perf can attach.*paranoid=2",
      refusal({ perf = REFUSED, paranoid = 4 }, "--pid $$ --seconds 1")
    )
  end)
end)

describe("the choice of a sampler #llvm #perf #slow", function()
  local bench, app

  lazy_setup(function()
    bench = generating("probes", 300)
    bench.mapping.path = bench.program.path
    app = helpers.build(bench.scratch, "timed")
    bench.scratch:write("branches", perf_data.pipe(bench:records()))
    local empty = {}
    for i, sample in ipairs(bench.samples) do
      empty[i] = { stack = sample.stack, branches = {} }
    end
    bench.scratch:write("empty", perf_data.pipe(bench:records(nil, empty)))
    bench.scratch:write("elsewhere", perf_data.pipe(bench:records({})))
  end)

  lazy_teardown(function()
    bench:close()
  end)

  local function try(body, words)
    local line = "cd %s && %s %s %s record --json -o raw --samples 500 %s -- %s plain 60"
    local folder, path = bench.scratch.folder, helpers.stand_in(bench.scratch, body)
    return support.shell(
      line:format(folder, words and words.env or "", path, support.command, words and words[1] or "", app)
    )
  end

  local function record(body, words)
    local result = try(body, words)
    assert(result.status == 0, result.stderr)
    return dkjson.decode(result.stdout), result.stderr, support.read(bench.scratch:path("perf.calls"))
  end

  -- A perf for which only one event gives branch records. The probe gets the file `first`, and later calls `later`.
  local function with_branches(event, first, later)
    local body = [[case "$*" in
      *"-e %s -j any,u -c "*) case "$*" in *loop*) cat %s ;; *) cat %s ;; esac; run "$@" ;;
      *"-j any"*) exit 129 ;;
      *) exec "$real" "$@" ;;
    esac]]
    return body:format(event, later, first)
  end

  for _, event in ipairs({ "br_inst_retired.near_taken:upp", "cpu/event=0xc4/u" }) do
    it("takes branch records from " .. event, function()
      local figures = record(with_branches(event, "elsewhere", "branches"))
      assert.same({ "perf", "branches" }, { figures.sampler, figures.source })
      assert.matches("branch records.*" .. event, figures.description)
      assert.is_nil(figures.why_not_better)
      assert.equal(bench.program.path, figures.binaries[1].path)
    end)
  end

  it("takes the timer if perf accepts the event but its branch records are empty", function()
    local figures, stderr = record(with_branches("cpu/event=0xc4/u", "empty", "branches"))
    assert.same({ "stacks", "this machine gives no branch records" }, { figures.source, figures.why_not_better })
    assert.matches("recording with perf's timer, [%d,]+ Hz, since this machine gives no branch records", stderr)
  end)

  for _, later in ipairs({ "empty", "elsewhere" }) do
    it("falls back to the timer if the command's branch records are " .. later, function()
      local figures = record(with_branches("cpu/event=0xc4/u", "elsewhere", later))
      assert.same({ "stacks", "the branch records were of no use" }, { figures.source, figures.why_not_better })
      assert.same({ app }, { figures.binaries[1].path, figures.binaries[2] })
    end)
  end

  it("does without what an old perf refuses, and keeps to the kernel's limits #long", function()
    local proc = bench.scratch:path("proc")
    support.must({ "mkdir", "-p", proc .. "/sys/kernel", proc .. "/self" })
    support.write(proc .. "/sys/kernel/perf_event_max_sample_rate", "3000\n")
    support.write(proc .. "/sys/kernel/perf_event_mlock_kb", "516\n")
    support.write(proc .. "/self/limits", "Max locked memory         2097152    2097152    bytes\n")
    support.write(proc .. "/stat", "cpu 1\ncpu0 1\ncpu1 1\n")
    local figures, _, calls = record(
      [[case "$*" in
        *-j\ any*) exit 129 ;;
        *--user-regs=ax*) echo 'Unknown register "ax"' >&2; exit 129 ;;
        *--buildid-mmap*) echo "Error: unknown option 'buildid-mmap'" >&2; exit 129 ;;
      esac; exec "$real" "$@"]],
      { env = "PREINLINE_PROC=" .. proc }
    )
    assert.equal("perf's timer, 3,000 Hz", figures.description)
    assert.matches("-F 3000 --user-callchains --no-bpf-event --mmap-pages=1024K --", calls, 1, true)
  end)

  it("gives both causes and remedies if there is no sampler at all", function()
    local result = try("echo out of luck >&2; exit 1", { env = "PREINLINE_PROFILER=/nowhere" })
    assert.equal(1, result.status)
    assert.matches("no sampler works here.*out of luck.*/nowhere.*install gperftools", result.stderr)
  end)

  local FAILS_LATER <const> =
    'case "$*" in *loop*) "$real" "$@"; echo out of luck >&2; exit 1 ;; esac; exec "$real" "$@"'

  it("reports a perf that fails after its probe, if no other sampler may be used", function()
    local result = try(FAILS_LATER, { "--sampler perf" })
    assert.equal(1, result.status)
    assert.matches("error: perf failed with status 1", result.stderr)
  end)

  for when, body in pairs({ ["at once"] = "echo out of luck >&2; exit 1", ["after its probe"] = FAILS_LATER }) do
    it("takes gperftools if perf fails " .. when .. " #gperftools", function()
      local figures = record(body)
      assert.same({ "gperftools", app }, { figures.sampler, figures.binaries[1].path })
      assert.matches("gperftools takes the samples, since perf failed.*out of luck", table.concat(figures.notes, "\n"))
    end)
  end
end)
