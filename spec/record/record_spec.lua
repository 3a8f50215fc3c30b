local dkjson = require("dkjson")
local helpers = require("spec.record.record_support")
local preinline = require("preinline")
local repeats = require("preinline.record.repeats")
local support = require("spec.support")

describe("record's arguments", function()
  for words, message in pairs({
    ["-o raw"] = "either a command or",
    ["-o raw --pid 1 --seconds 1 -- true"] = "either a command or",
    ["-o raw --pid 1"] = "go together",
    ["-o raw --seconds 1 -- true"] = "go together",
    ["-o raw --pid 1 --seconds 0"] = "above 0",
    ["-o raw --pid 1 --seconds 1 --samples 5"] = "only for a command",
    ["-o raw --pid 1 --seconds 1 --sampler gperftools"] = "gperftools cannot attach",
    ["-- true"] = "with %-o",
  }) do
    it("refuses " .. words, function()
      local result = support.shell(support.command .. " record " .. words)
      assert.equal(2, result.status)
      assert.matches(message, result.stderr)
    end)
  end

  it("raises in the library", function()
    assert.error_matches(function()
      preinline.record({ command = "true", sampler = "prf" })
    end, "unknown sampler.*perf")
    assert.error_matches(function()
      preinline.record({})
    end, "either a command or")
  end)

  it("refuses an output that cannot be written, and a process that does not exist, before it records", function()
    local result = support.preinline("record", "-o", "/nowhere/raw", "--", "echo", "ran")
    assert.same({ 1, "" }, { result.status, result.stdout })
    assert.matches("/nowhere/raw", result.stderr)
    assert.same({ nil, "there is no process 99999999" }, { preinline.record({ pid = 99999999, seconds = 1 }) })
  end)
end)

describe("record #llvm #perf #slow", function()
  local scratch, app

  lazy_setup(function()
    scratch = support.scratch()
    app = helpers.build(scratch, "app")
  end)

  lazy_teardown(function()
    scratch:close()
  end)

  -- Runs a line in the scratch folder, where `record` is the command, and writes `raw` as text.
  local function shell(line)
    local record = support.command .. " record --format text -o raw"
    return support.shell(("cd %s && rm -f log served && %s"):format(scratch.folder, line:gsub("%f[%w]record", record)))
  end

  local function record(line)
    local result = shell(line:gsub("%f[%w]record", "record --json"))
    assert(result.status == 0, result.stderr)
    return assert(dkjson.decode(result.stdout)), result.stderr
  end

  local function logged()
    return select(2, support.read(scratch:path("log")):gsub("\n", ""))
  end

  -- Records through the library, with other limits.
  local function record_within(limits, options)
    local usual = repeats.limits
    repeats.limits = setmetatable(limits, { __index = usual })
    local _ <close> = setmetatable({}, {
      __close = function()
        repeats.limits = usual
      end,
    })
    local _ <close>, figures = preinline.record(options)
    return figures
  end

  it("repeats a short command in few starts of perf, shows its first run, and leaves nothing behind", function()
    local path = helpers.stand_in(scratch, 'exec "$real" "$@"')
    support.must({ "mkdir", scratch:path("home") })
    local result = shell(
      path .. " HOME=$PWD/home TMPDIR=$PWD/home record --samples 4000 -- sh -c 'echo said; echo >>log; ./app plain 5'"
    )
    assert.equal(0, result.status, result.stderr)
    assert.matches("^said\nsampler +perf's .*\nran +%d+ times.*\nsamples .* used\n.*\nwrote +raw\n", result.stdout)
    assert.equal(logged(), tonumber(result.stdout:match("ran +(%d+)")))
    assert.is_true(tonumber((result.stdout:match("read, ([%d,]+)"):gsub(",", ""))) >= 4000)
    assert.matches("recording with perf's.*repeating the command for 4,000", result.stderr)
    assert.not_matches("said", result.stderr)
    local _, batches = support.read(scratch:path("perf.calls")):gsub("\n", "")
    assert.is_true(logged() > 2 * batches)
    assert.equal("", support.must({ "ls", "-A", scratch:path("home") }))
  end)

  it("runs a long command once, and prints the options that decide its profile", function()
    local odd = helpers.build(scratch, "it's an app")
    local figures, stderr =
      record([[record --samples 10 -- sh -c 'echo >>log; "./it'\''s an app" plain 100; echo end']])
    assert.same({ 1, 1, "perf", odd }, { logged(), figures.runs, figures.sampler, figures.binaries[1].path })
    assert.matches("\nend\n", stderr)
    assert.is_true(figures.command_seconds > 0)
    support.must(("%s lean %s %s"):format(support.command, scratch:path("raw"), figures.binary_options))
  end)

  it("keeps the command's output out of a profile on standard output", function()
    local result = support.preinline("record", "-o", "-", "--samples", 10, "--", "sh", "-c", "echo x; $0 plain 20", app)
    assert(preinline.parse(result.stdout)):close()
    assert.matches("\nx\n.*decide with", result.stderr)
  end)

  it("gives the command the user's environment, whatever perf's configuration", function()
    scratch:write("perfconfig", "[call-graph]\nrecord-mode = dwarf\n[record]\nbuild-id = nonsense\n[broken\n")
    local line =
      "PERF_CONFIG=perfconfig PREFIX='a b' %s sh -c 'env | grep -v \"^_=\\|LD_PRE\\|SHLVL\" | sort >%s; ./app plain 20'"
    shell(line:format("", "expected"))
    record(line:format("record --samples 10 --", "seen"))
    assert.equal(support.read(scratch:path("expected")), support.read(scratch:path("seen")))
  end)

  for _, mode in ipairs({ "threads", "forks", "sleeps", "alarms" }) do
    it("finds the true split of time in a program that has " .. mode, function()
      local figures = record(("record --samples 1500 -- ./app %s 250"):format(mode))
      assert.equal(0, figures.lost_records)
      assert.near(0.75, helpers.heavy_share(scratch:path("raw")), 0.1)
    end)
  end

  for sampler, tag in pairs({ perf = "", gperftools = " #gperftools" }) do
    it("samples a daemon, and ends it before the next run, with " .. sampler .. tag, function()
      scratch:write(
        "serve",
        "[ ! -e served ] || ! kill -0 $(cat served) || exit 9\n"
          .. "rm -f served; ./app daemon 50; until [ -e served ]; do sleep 0.01; done"
      )
      local figures = record("record --samples 2000 --sampler " .. sampler .. " -- sh serve")
      assert.is_true(figures.runs > 2)
      assert.near(0.75, helpers.heavy_share(scratch:path("raw")), 0.1)
      assert.is_false(support.exists("/proc/" .. support.read(scratch:path("served")):match("%d+")))
    end)
  end

  it("gives each run a file on standard input, and stops if the repeats lack a pipe's input #long", function()
    scratch:write("lines", "a\nb\n")
    assert.is_true(record("record --samples 2000 -- ./app input 25 <lines").samples_used >= 2000)
    local figures = record("cat lines | record --samples 2000 -- ./app input 25")
    assert.matches("warning: only .* standard input; give that as a file", table.concat(figures.notes, "\n"))
  end)

  it("says which run failed, with the end of its output, and keeps the old profile", function()
    scratch:write("raw", "old")
    local result = shell("record -- sh -c 'echo >>log; ./app plain 5; [ $(wc -l <log) != 3 ] || { echo oh; exit 7; }'")
    assert.same({ 1, 3 }, { result.status, logged() })
    assert.matches(
      "run 3 of the command failed with status 7. Its output ends:\n +oh\n.*not be repeatable",
      result.stderr
    )
    assert.matches("error: the command failed with status 127", shell("record -- ./missing").stderr)
    assert.equal("old", support.read(scratch:path("raw")))
    assert.matches(
      "^the command failed with status 139 %(signal 11%). Its output ends:\n +last words",
      select(2, preinline.record({ command = "echo last words; kill -SEGV $$" }))
    )
  end)

  it("fails if the command never enters built code, and says where it was", function()
    local busy = "i=0; while [ $i -lt 9000 ]; do i=$((i + 1)); done"
    local message = record_within({ idle_seconds = 0.5 }, { command = { "bash", "-c", busy } })
    assert.matches("bash", message)
    assert.matches("preinline build", message)
  end)

  it("stops repeating a command that mostly sleeps, with a warning #long", function()
    local figures = record_within({ seconds = 1 }, { command = app .. " plain 5; sleep 0.1" })
    assert.matches("^warning: only [%d,]+ samples of the [%d,]+ .* give it more work", figures.notes[#figures.notes])
  end)

  it("goes beyond the least samples only while the profile is not steady #long", function()
    local options = { command = { app, "plain", "10" }, output = scratch:path("library.prof") }
    local limits = { least_samples = 500, most_samples = 3000, branch_sample_worth = 1, steady_share = 0.5 }
    assert.near(1500, record_within(limits, options).samples_used, 1000)
    assert(preinline.read(options.output)):close()
    limits.steady_share = -1
    assert.is_true(record_within(limits, options).samples_used >= 3000)
  end)

  it("leaves perf's timer for threads that are too short for it, or warns if it must not #gperftools #long", function()
    local figures = record("record --samples 1500 -- ./app tasks 100")
    assert.equal("gperftools", figures.sampler)
    assert.near(0.75, helpers.heavy_share(scratch:path("raw")), 0.1)
    figures = record("record --samples 100 --sampler perf -- ./app tasks 100")
    assert.matches("warning: perf's timer undercounts short threads, and [%d,]+ started", table.concat(figures.notes))
  end)

  it("says that a command or a process gave no samples #gperftools #long", function()
    local message = record_within({ idle_seconds = 0.1 }, { command = "true", sampler = "gperftools" })
    assert.matches("^the command gave no samples; .*give it work", message)
    local result = shell("{ sleep 99 >/dev/null 2>&1 & }; sleep 0.2; record --pid $! --seconds 0.1; kill $!")
    assert.matches("gave no samples, so it was idle", result.stderr)
  end)

  describe("refuses a binary that differs only in its build id #long", function()
    lazy_setup(function()
      support.must({ "mkdir", scratch:path("other") })
      helpers.build(scratch, "other/app", "-Wl,--build-id=0x1234567890abcdef")
    end)

    for sampler, tag in pairs({ [""] = "", ["--sampler gperftools"] = "under gperftools #gperftools" }) do
      it("if it is given " .. tag, function()
        local result = shell(("record %s -b other/app -- ./app plain 50"):format(sampler))
        assert.equal(1, result.status)
        assert.matches("another build.*1234567890abcdef", result.stderr)
        assert.equal(sampler ~= "", result.stderr:find("gperftools") ~= nil)
      end)
    end

    it("if it takes the place of the one that ran #gperftools", function()
      local result = shell("record --sampler gperftools -- 'cp app gone; ./gone plain 50; rm gone; cp other/app gone'")
      assert.equal(1, result.status)
      assert.matches("gone: it was rebuilt since the recording", result.stderr)
    end)

    it("if it took the place of a running process's, but not a copy of the same build", function()
      local line = "rm -f server; cp app server; { ./server plain 100000 >/dev/null 2>&1 & }; "
        .. "until [ /proc/$!/exe -ef server ]; do sleep 0.01; done; "
        .. "rm server; cp %s server; record -b server --pid $! --seconds 0.2; status=$?; kill $!; exit $status"
      assert.matches("runs another build of .*/server.*1234567890abcdef", shell(line:format("other/app")).stderr)
      assert.equal(0, shell(line:format("app")).status)
    end)
  end)

  it("attaches to all threads of a process, and leaves it running", function()
    local result = shell(
      "{ ./app threads 100000 >/dev/null 2>&1 & }; record --json --pid $! --seconds 0.3; kill $! && echo alive >&2"
    )
    assert.matches("alive", result.stderr)
    assert.equal(0, dkjson.decode(result.stdout).runs)
    assert.near(0.5, helpers.heavy_share(scratch:path("raw")), 0.45)
  end)

  -- Defines `await CONDITION`, which fails the line if the condition does not come true.
  local AWAIT <const> = [[await() { timeout 30 sh -c "until $1; do sleep 0.05; done" >/dev/null || exit; }; ]]

  it("stops when the attached process ends #long", function()
    -- The process works once perf's command has started, which is when perf has attached.
    scratch:write("waits", AWAIT .. [[await "pgrep -fx 'sleep 3601000e-3'"; exec ./app plain 99]])
    local figures = record("{ sh waits >/dev/null 2>&1 & }; record --pid $! --seconds 3601")
    assert.equal(app, figures.binaries[1].path)
  end)

  it("ends its command on Ctrl-C, but not an attached process", function()
    -- A shell starts a job with SIGINT ignored, so `timeout` passes the signal on, to the whole group as Ctrl-C does.
    local function interrupt(words, child)
      local line = [[{ timeout -s INT 60 record %s >/dev/null 2>&1 & }; runs="pgrep -fx '%s'"
        await "$runs"; kill -INT $!; wait $!; await "! $runs"; ]]
      return line:format(words, child)
    end
    local result = shell(
      "rm -f raw; "
        .. AWAIT
        .. interrupt("-- ./app plain 98765", "./app plain 98765")
        .. "{ ./app plain 100000 >/dev/null 2>&1 & }; server=$!; "
        .. interrupt("--pid $server --seconds 3602", "sleep 3602000e-3")
        .. "kill $server && [ ! -e raw ]"
    )
    assert.equal(0, result.status, result.stderr)
  end)
end)
