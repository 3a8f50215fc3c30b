local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local random_contexts = require("spec.support.random_contexts")
local steering = require("spec.support.steering")
local support = require("spec.support")

local function contexts(...)
  local records = {}
  for index, context in ipairs({ ... }) do
    records[index] = ("[%s]:100:100\n 1: 100\n"):format(context)
  end
  return table.concat(records)
end

-- The prohibitions as "CALLEE at STACK", with the notes and the result. `answers` goes by "CALLER>CALLEE", or by
-- "ROOT/CALLER>CALLEE".
local function forbid(text, answers)
  local profile <close> = assert(preinline.parse(text))
  local result = assert(preinline.run(profile, {
    extends = "all",
    should_inline = function(call)
      local key = call.caller .. ">" .. call.callee
      local answer = answers[call.root .. "/" .. key]
      return answer == nil and answers[key] or answer
    end,
  }))
  local file, notes = result:prohibitions()
  local lines = {}
  for line in file:gmatch("[^\n]+") do
    lines[#lines + 1] =
      table.concat({ line:match("^x: '(.-)' will not be inlined into '.-' at callsite (.*);$") }, " at ")
  end
  table.sort(lines)
  return lines, notes, result
end

describe('the answer "never"', function()
  local CHAIN <const> = contexts("main", "main:1 @ top", "main:1 @ top:2.4 @ mid", "main:1 @ top:2.4 @ mid:3 @ leaf")

  it("covers the longer stacks under which the call comes up again", function()
    local lines, notes, result = forbid(CHAIN, { ["mid>leaf"] = "never" })
    assert.same({ "leaf at mid:3", "leaf at mid:3 @ top:2", "leaf at mid:3 @ top:2 @ main:1" }, lines)
    assert.same({}, notes)
    assert.same({ 1, 100, 0 }, { result.forbidden, result.call_count_forbidden, result.inlined })
  end)

  it("stops at a caller that is forbidden itself", function()
    local lines = forbid(CHAIN, { ["mid>leaf"] = "never", ["main>top"] = "never" })
    assert.same({ "leaf at mid:3", "leaf at mid:3 @ top:2", "top at main:1" }, lines)
  end)

  it("leaves alone the stacks under which the call got another answer", function()
    local text = contexts("a", "a:1 @ mid", "a:1 @ mid:3 @ leaf", "b", "b:2 @ mid", "b:2 @ mid:3 @ leaf")
    assert.same({ "leaf at mid:3 @ a:1" }, (forbid(text, { ["a>mid"] = true, ["a/mid>leaf"] = "never" })))
    local lines = forbid(text, { ["a>mid"] = true, ["mid/mid>leaf"] = "never" })
    assert.same({ "leaf at mid:3", "leaf at mid:3 @ b:2" }, lines)
  end)

  it("covers a marked caller's own body if nothing was decided there, which ThinLTO optimises first", function()
    local lines = forbid(CHAIN, { ["main>top"] = true, ["top>mid"] = true, ["mid>leaf"] = "never" })
    assert.same({ "leaf at mid:3", "leaf at mid:3 @ top:2", "leaf at mid:3 @ top:2 @ main:1" }, lines)
  end)

  it("takes outer callers from call targets where the input has no contexts for them", function()
    local text = "main:100:0\n 7: 100 mid:100\nmid:200:100\n 1: 100\n 3: leaf:100\n  1: 100\n"
    assert.same({ "leaf at mid:3", "leaf at mid:3 @ main:7" }, (forbid(text, { ["mid>leaf"] = "never" })))
  end)

  it("writes a line above its function's first as clang prints it", function()
    assert.same({ "f at main:4294967294" }, (forbid(contexts("main", "main:65534 @ f"), { ["main>f"] = "never" })))
  end)

  it("grows no faster than a deep chain does", function()
    local function size(depth)
      local records, context = {}, "f0"
      for level = 1, depth do
        context = ("%s:1 @ f%d"):format(context, level)
        records[level] = contexts(context, context .. ":2 @ leaf")
      end
      local answers = setmetatable({}, {
        __index = function(_, key)
          return key:find("^f%d+>leaf") and "never" or nil
        end,
      })
      return #table.concat((forbid(contexts("f0") .. table.concat(records), answers)))
    end
    assert.is_true(size(200) < 2.5 * size(100))
  end)

  it("says which calls it cannot name: probes with no binary, hashed names, and names that clang would cut", function()
    for _, text in ipairs({
      contexts("main", "main:1 @ f") .. " !CFGChecksum: 7\n",
      contexts("main", "main:1 @ 12345678901234567890"),
      contexts("ma;in", "ma;in:1 @ f"),
    }) do
      local lines, notes =
        forbid(text, { ["main>f"] = "never", ["main>12345678901234567890"] = "never", ["ma;in>f"] = "never" })
      assert.same({}, lines)
      assert.matches("^warning: 1 of 1 forbidden call, with 100.0%% .* give it with %-b$", notes[1])
    end
  end)

  describe("on random profiles #slow", function()
    local SEEDS <const> = support.seeds(80)

    -- Returns the profile, the replay file, and the line that each forbidden call should have there.
    local function run_random(seed, refusal, options)
      local profile <close>, lines = assert(preinline.parse((random_contexts(seed, options)))), {}
      profile:set_flags({ probe_based = false })
      local function on_decision(call, answer)
        local frames = {}
        for frame in call.context:gmatch("(%S+:%d+)[.%d]* @") do
          table.insert(frames, 1, frame)
        end
        local line = "'%s' will not be inlined into '%s' at callsite %s;"
        lines[call.id] = answer == "never" and line:format(call.callee, call.root, table.concat(frames, " @ ")) or nil
      end
      local result = assert(preinline.run(profile, {
        cycles = seed % 2 == 0 and "defer" or "fold",
        gaps = seed % 3 == 0 and "bridge" or "fold",
        should_inline = function(call)
          return (call.count + call.depth) % 3 ~= 0 or refusal
        end,
      }, { on_decision = on_decision }))
      return { profile = profile:serialize({ format = "text" }), file = result:prohibitions(), lines = lines }
    end

    it("leaves the profile of a plain decline", function()
      for seed = 1, SEEDS do
        assert.equal(run_random(seed, false).profile, run_random(seed, "never").profile, "seed " .. seed)
      end
    end)

    it("gives the same file in any order of records", function()
      for seed = 1, SEEDS do
        assert.equal(run_random(seed, "never").file, run_random(seed, "never", { shuffle = 1 }).file, "seed " .. seed)
      end
    end)

    it("gives every forbidden call its line", function()
      local forbidden = 0
      for seed = 1, SEEDS do
        local run = run_random(seed, "never")
        for _, line in pairs(run.lines) do
          assert(run.file:find(line, 1, true), ("seed %d: %s"):format(seed, line))
          forbidden = forbidden + 1
        end
      end
      assert.is_true(forbidden > SEEDS)
    end)
  end)

  describe("on the command line", function()
    local scratch, policy, profile
    before_each(function()
      scratch = support.scratch()
      policy =
        scratch:write("never.lua", 'return function(call) return call.callee == "leaf" and "never", "why not" end')
      profile = scratch:write("raw.prof", CHAIN)
    end)
    after_each(function()
      scratch:close()
    end)

    it("warns when there is nowhere to write it", function()
      local result, errors = support.json(policy, profile)
      assert.matches('answered "never" for 1 call.*%-%-forbid%-file', errors)
      assert.matches("^warning: ", result.notes[1])
    end)

    it("prints the flags, quoted for a shell", function()
      local file = scratch:path("my list")
      local result = support.preinline(policy, profile, "-o", scratch:path("out"), "--forbid-file", file)
      assert.equal("", result.stderr)
      assert.matches("forbade +1 call, with 33.3%% of all call counts", result.stdout)
      assert.matches(("-mllvm '-cgscc-inline-replay=%s' -mllvm"):format(file), result.stdout, 1, true)
      assert.matches("-Wl,-plugin-opt=-cgscc-inline-replay-format=Line", result.stdout, 1, true)
    end)

    it("writes an empty file if nothing is forbidden, so that the build's flags need not change", function()
      local file = scratch:write("forbid", "old")
      assert.equal(10, #support.json("none", profile, "--forbid-file", file).flags)
      assert.equal("", support.read(file))
    end)

    it("keeps the old file if the profile cannot be written, and refuses one path for both", function()
      local file = scratch:write("forbid", "old")
      assert.equal(1, support.preinline(policy, profile, "-o", scratch:path("no/out"), "--forbid-file", file).status)
      assert.equal(2, support.preinline(policy, profile, "-o", file, "--forbid-file", file).status)
      assert.equal("old", support.read(file))
    end)

    it("replaces neither an input, nor the profile under another spelling of its path", function()
      local out = scratch:path("out")
      for _, file in ipairs({ profile, policy, scratch:path("./out") }) do
        assert.equal(2, support.preinline(policy, profile, "-o", out, "--forbid-file", file).status)
      end
      assert.same({ CHAIN, false }, { support.read(profile), support.exists(out) })
    end)

    it("shows in --explain, the log and the report", function()
      local log, page = scratch:path("log.csv"), scratch:path("page.html")
      local result = support.json(policy, profile, "--explain", "leaf", "--log", log, "--report", page)
      assert.same({ "forbidden", "why not" }, { result.explanations[1].fate, result.explanations[1].reason })
      assert.matches("mid:3 @ leaf,leaf,never,why not,", support.read(log))
      assert.matches('"kind":"forbidden"', support.read(page))
    end)
  end)

  for _, build in ipairs({
    { "probes", true },
    { "lines", false },
    { "probes and ThinLTO", true, true },
    { "lines and ThinLTO", false, true },
  }) do
    it("keeps clang from inlining just that call, with " .. build[1] .. " #llvm", function()
      local program <close> = steering.program(build[2], build[3])
      local function calls_left(refusal, marks_mid)
        local code = [[return { extends = "all", should_inline = function(call)
          return call.caller == "mid" and %s or call.callee == "mid" and %s
        end }]]
        local policy = program.scratch:write("policy.lua", code:format(refusal, marks_mid))
        local out, file = program.scratch:path("out.prof"), program.scratch:path("a,b")
        local result = support.json(policy, program.profile, "-b", program.binary, "-o", out, "--forbid-file", file)
        assert.equal(marks_mid and 1 or 0, result.inlined)
        local rebuilt = program:build("rebuilt", result.flags)
        assert.equal(0, steering.calls(rebuilt, "main", "mid") + steering.calls(rebuilt, "main", "other"))
        return steering.calls(rebuilt, "main", program.names.leaf)
      end
      assert.equal(0, calls_left("false", false))
      assert.equal(1, calls_left('"never"', false))
      assert.equal(1, calls_left('"never"', true))
    end)
  end

  it("finds a call that left no code in the profiled binary, and spares the one beside it #llvm", function()
    local scratch <close> = support.scratch()
    scratch:write(
      "lost.c",
      [[
volatile int sink;
int scaled(int x, int by) { return by == 1 ? x : (sink += x) * by; }
int main(int argc, char **argv) {
  int sum = scaled(argc, 3);

  sum = scaled(sum, 1);
  return sum;
}
]]
    )
    local clang = "clang-22 -O2 -g lost.c " .. binaries.PROBES
    binaries.run(scratch, clang .. " -o profiled")
    local profile = scratch:write(
      "raw.prof",
      ([[
[main]:9:9
 1: 9
 !CFGChecksum: %d
[main:3 @ scaled]:9:9
 1: 9
]]):format(binaries.checksum(2))
    )
    local policy =
      scratch:write("policy.lua", 'return { extends = "all", should_inline = function() return "never" end }')
    local result =
      support.json(policy, profile, "-b", scratch:path("profiled"), "--forbid-file", scratch:path("forbid"))
    binaries.run(scratch, ("%s %s -o rebuilt"):format(clang, table.concat(result.flags, " ")))
    assert.equal(1, steering.calls(scratch:path("rebuilt"), "main", "scaled"))
  end)

  local IN_MID <const> = 'return function(call) return call.caller == "mid" and "never" end'

  for _, lto in ipairs({ "-fno-lto", "-flto", "-flto=thin" }) do
    for _, linker in ipairs({ "bfd", "lld" }) do
      it(("gives flags that every step takes under -Werror, with %s and %s #llvm #long"):format(linker, lto), function()
        local program <close> = steering.program(false, lto ~= "-fno-lto", linker)
        local policy, file = program.scratch:write("policy.lua", IN_MID), program.scratch:path("forbid")
        local profiled = program:build("profiled", { lto })
        local flags = support.json(policy, program.profile, "-b", profiled, "--forbid-file", file).flags
        local clang = ("clang-22 -O2 -g -Werror %s %s "):format(lto, table.concat(flags, " "))
        local sources = lto == "-fno-lto" and "main.c" or "main.c library.c"
        binaries.run(program.scratch, ("%s -c %s && %s -fuse-ld=%s *.o -o app"):format(clang, sources, clang, linker))
        assert.equal(1, steering.calls(program.scratch:path("app"), "main", program.names.leaf))
      end)
    end
  end

  it("guesses no lines for probes in a binary with no debug information #llvm", function()
    local program <close> = steering.program(true)
    local policy, file = program.scratch:write("policy.lua", IN_MID), program.scratch:path("forbid")
    local _, errors =
      support.json(policy, program.profile, "-b", program:build("bare", { "-g0" }), "--forbid-file", file)
    assert.matches("warning: 1 of 1 forbidden call.* no debug information", errors)
    assert.equal("", support.read(file))
  end)
end)
