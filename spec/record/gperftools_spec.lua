-- The sampler that needs no permission leaves a program's behaviour alone, and gives a true profile or a refusal.
-- Each program of spec/fixtures/sampled checks its own behaviour, and spends a quarter of its work in `light`.
local gperftools = require("preinline.record.gperftools")
local process = require("preinline.base.process")
local support = require("spec.support")

local FRAME_POINTERS <const> = "-fno-omit-frame-pointer"
-- Each record ends with the registers.
local REGISTER_BYTES <const> = 18 * 8

describe("the gperftools sampler #gperftools #x86", function()
  local scratch, sampler, habits, plugins

  local function compile(name, source, ...)
    local compiler = source:find("cpp$") and "g++" or "gcc"
    local path = scratch:path(name)
    support.must({
      compiler,
      "-O1",
      "-g",
      "-no-pie",
      "-pthread",
      "-o",
      path,
      support.fixture("sampled/" .. source),
      ...,
    })
    return path
  end

  setup(function()
    scratch, sampler = support.scratch(), assert(gperftools.find())
    habits = compile("habits", "habits.c", FRAME_POINTERS)
    plugins = { compile("a.so", "plugin.c", "-shared", "-fPIC"), compile("b.so", "plugin.c", "-shared", "-fPIC") }
  end)

  teardown(function()
    scratch:close()
  end)

  -- Adds the stacks in a file of gperftools to a list. Each also gets the name of the file that it was sampled in.
  local function add_stacks(stacks, bytes)
    local first, at = #stacks + 1, 41
    while string.unpack("<I8", bytes, at) ~= 0 do
      local stack = { string.unpack(("<I8"):rep((string.unpack("<I8", bytes, at + 8))), bytes, at + 16) }
      at = table.remove(stack) + REGISTER_BYTES
      stacks[#stacks + 1] = stack
    end
    for low, high, file in bytes:sub(at + 24):gmatch("(%x+)%-(%x+) [^\n/]*([^\n]*)") do
      for i = first, #stacks do
        local is_inside = tonumber(low, 16) <= stacks[i][1] and stacks[i][1] < tonumber(high, 16)
        stacks[i].file = is_inside and file or stacks[i].file
      end
    end
  end

  -- Returns the outcome with the field `stacks`, or nil and the refusal.
  local function record(line, env, on_read)
    local stacks = {}
    local outcome, message = sampler:record(line, { env = env, ends_leftovers = true }, scratch.folder, function(path)
      add_stacks(stacks, support.read(path))
      return true, on_read and on_read()
    end)
    if outcome then
      outcome.stacks = stacks
    end
    return outcome, message
  end

  -- Returns a function that names the program's function at an address.
  local function namer(program)
    local symbols = {}
    for start, size, name in support.must({ "nm", "-S", program }):gmatch("(%x+) (%x+) [tT] (%S+)") do
      symbols[#symbols + 1] = { start = tonumber(start, 16), size = tonumber(size, 16), name = name }
    end
    return function(address)
      for _, symbol in ipairs(symbols) do
        if symbol.start <= address and address < symbol.start + symbol.size then
          return symbol.name
        end
      end
      return "?"
    end
  end

  local function assert_quarter(light, heavy)
    assert(light + heavy > 500, ("only %d samples"):format(light + heavy))
    assert.near(0.25, light / (light + heavy), 0.06)
  end

  -- Records a line, which must print "ok" and nothing else, and checks the split of the program's samples.
  local function assert_true_profile(program, line, env)
    local outcome = assert(record(line, env))
    assert.same({ "ok\n", 0 }, { outcome.output, outcome.status })
    local name_at, counts = namer(program), { light = 0, heavy = 0 }
    for _, stack in ipairs(outcome.stacks) do
      local name = stack.file == program and name_at(stack[1]) or "?"
      counts[name] = (counts[name] or 0) + 1
    end
    assert_quarter(counts.light, counts.heavy)
    return counts, outcome.stacks
  end

  for index, case in ipairs({
    { "threads", "more threads than cores, which block every signal" },
    { "forks", "children that end by _exit, SIGTERM and SIGKILL" },
    { "execs", "a program that replaces itself, with an empty environment" },
    { "starts", "programs that clear the environment, and start the next in each of libc's ways" },
    { "jumps", "a program that leaves a wait by longjmp" },
    { "bursts", "short bursts of work between sleeps" },
    { "sleeps", "a program whose waits and writes must not be cut short" },
    { "idles", "a program with idle threads, which it does not wake" },
    { "alarms", "a program that uses SIGALRM and SIGPROF" },
    { "daemonizes", "a daemon that closes its files, resets its signals and changes user" },
  }) do
    it("gives a true profile of " .. case[2] .. (index > 3 and " #long" or ""), function()
      assert_true_profile(habits, habits .. " " .. case[1])
    end)
  end

  it("leaves out the kernel's time in page faults #long", function()
    local counts = assert_true_profile(habits, habits .. " faults")
    assert.is_true((counts.touch or 0) < counts.light / 2)
  end)

  it("keeps the samples of a server that is left running", function()
    local line = "cd %s; mkfifo ready; { ./habits plain; echo >ready; exec sleep 100; } & read -r _ <ready"
    assert_true_profile(habits, line:format(scratch.folder))
  end)

  for _, flag in ipairs({ FRAME_POINTERS, "-fomit-frame-pointer" }) do
    it("gives the callers in a build with " .. flag, function()
      local program = compile("callers", "habits.c", flag, "-O0")
      local _, stacks = assert_true_profile(program, program .. " plain")
      local name_at, whole, all = namer(program), 0, 0
      for _, stack in ipairs(stacks) do
        if name_at(stack[1]) == "heavy" then
          all, whole = all + 1, whole + (name_at(stack[2]) == "plain" and name_at(stack[3]) == "main" and 1 or 0)
        end
      end
      assert.near(1, whole / all, 0.01)
    end)

    it("survives exceptions, dlopen and fork in threads, in a build with " .. flag .. " #slow #long", function()
      local program = compile("throws", "throws.cpp", flag)
      assert_true_profile(program, program .. " " .. plugins[1])
    end)
  end

  it("tells apart two libraries that were loaded at one address", function()
    local counts = {}
    for _, stack in ipairs(assert(record(("%s loads %s %s"):format(habits, table.unpack(plugins)))).stacks) do
      counts[stack.file] = (counts[stack.file] or 0) + 1
    end
    assert_quarter(counts[plugins[1]], counts[plugins[2]])
  end)

  it("hands over a long run's samples while it runs #slow #long", function()
    local outcome = assert(record(habits .. " recurses " .. scratch:path("was-read"), nil, function()
      scratch:write("was-read", "")
    end))
    assert.equal("ok\n", outcome.output)
  end)

  it("makes no recording of the system's short programs", function()
    local outcome = assert(record("for i in 1 2 3 4 5 6 7 8; do echo $i | sed s/8/ok/; done | tail -1; exit 3"))
    assert.same({ "ok\n", 3, {} }, { outcome.output, outcome.status, outcome.stacks })
  end)

  it("gives a program no descriptor of its own", function()
    local line = "ls /proc/self/fd"
    assert.equal(process.run(line).output, assert(record(line)).output)
  end)

  it("keeps the user's LD_PRELOAD", function()
    local outcome = assert(record("grep -c 'r-xp.*/a.so' /proc/self/maps", { LD_PRELOAD = plugins[1] }))
    assert.equal("1\n", outcome.output)
  end)

  it("lets a static tool run beside the program", function()
    local tool = compile("tool", "habits.c", "-static")
    assert_true_profile(habits, ("%s; %s plain"):format(tool, habits))
  end)

  it("refuses a static program, also one that is found on PATH", function()
    local program = compile("static", "habits.c", "-static")
    local on_path = ("PATH=%s:$PATH env static heavy_only"):format(scratch.folder)
    for _, line in ipairs({ program .. " heavy_only", on_path }) do
      assert.matches(program .. " is linked statically", select(2, record(line)), 1, true)
    end
  end)

  it("refuses a program with a sanitizer", function()
    local program = compile("sanitized", "habits.c", "-fsanitize=address")
    assert.matches(program .. " was built with a sanitizer", select(2, record(program)), 1, true)
  end)

  it("refuses a program that uses its signal, or cannot write its samples", function()
    assert.matches("habits uses signal 64", select(2, record(habits .. " takes_signal")))
    assert.matches("habits could not write its samples", select(2, record(habits .. " lacks_descriptors")))
  end)

  it("refuses a program whose stdio on a socket it has disturbed", function()
    assert.matches("habits uses stdio on a socket with a timeout", select(2, record(habits .. " streams_socket")))
  end)

  it("stops with the reader's message", function()
    local outcome, message = sampler:record(habits .. " plain", {}, scratch.folder, function()
      return nil, "unreadable"
    end)
    assert.same({ nil, "unreadable" }, { outcome, message })
  end)

  describe("in `preinline record`", function()
    local function run(variable, habit)
      local line = "%s %s record --sampler gperftools --samples 500 -o %s -- %s %s"
      return support.shell(line:format(variable, support.command, scratch:path("raw.prof"), habits, habit or "plain"))
    end

    it("works where TMPDIR has a space and a colon, and leaves nothing there", function()
      local folder = scratch:path("a b:c")
      support.must({ "mkdir", folder })
      local result = run("TMPDIR=" .. support.quote(folder))
      assert(result.status == 0, result.stderr)
      assert.matches("heavy", support.preinline("show", scratch:path("raw.prof")).stdout)
      assert.equal("", support.must({ "ls", "-A", folder }))
    end)

    it("follows `system` and `popen` where TMPDIR has a quote", function()
      local folder = scratch:path("it's")
      support.must({ "mkdir", folder })
      local result = run("TMPDIR=" .. support.quote(folder), "starts")
      assert(result.status == 0, result.stderr)
      assert.matches("heavy", support.preinline("show", scratch:path("raw.prof")).stdout)
    end)

    it("says how to install gperftools", function()
      local result = run("PREINLINE_PROFILER=" .. scratch:path("missing.so"))
      assert.equal(1, result.status)
      assert.matches("missing.so, which does not exist; install gperftools", result.stderr)
    end)
  end)
end)
