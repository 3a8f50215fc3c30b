-- What verify says of the calls that were not marked, and of the rows of a decision log.
local binaries = require("spec.support.binaries")
local dkjson = require("dkjson")
local preinline = require("preinline")
local steering = require("spec.support.steering")
local support = require("spec.support")

-- Clang can inline all but `slow` and `tiny`.
local POLICY <const> = [[
return {
  extends = "all",
  should_inline = function(call)
    return call.caller == "mid" and "never" or call.callee == "mid"
  end,
}
]]

describe("verify, on a build by clang,", function()
  for _, build in ipairs({ { "probes", true }, { "lines", false }, { "probes and ThinLTO", true, true } }) do
    it("tells a forbidden call from one inlined anyway, with " .. build[1] .. " #llvm", function()
      local program <close> = steering.program(build[2], build[3])
      local scratch, names = program.scratch, program.names
      local out, log, labels = scratch:path("out.prof"), scratch:path("log.jsonl"), scratch:path("labels.jsonl")
      local words = { "-b", program.binary, "-o", out, "--log", log, "--forbid-file", scratch:path("forbid") }
      local result = support.json(scratch:write("policy.lua", POLICY), program.profile, table.unpack(words))
      local rebuilt = program:build("rebuilt", result.flags)
      assert.equal(1, steering.calls(rebuilt, "main", names.leaf))
      local verdict = support.json("verify", out, rebuilt, "--join", log, "-o", labels)

      local outcomes = {}
      for line in io.lines(labels) do
        local row = dkjson.decode(line)
        local key = ("%s %s"):format(row.context:gsub("_ZL%d(%a+)i[%w._]*", "%1"):gsub(":%d+", ""), row.answer)
        outcomes[key] = outcomes[key] and outcomes[key] ~= row.outcome and "both" or row.outcome
      end
      assert.same({
        ["main @ mid true"] = "inlined",
        ["main @ mid @ leaf never"] = "call",
        ["main @ other false"] = "both", -- The second call is through a pointer.
        ["other @ leaf false"] = "inlined",
        ["main @ kept false"] = "inlined",
        ["kept @ slow false"] = "call",
        ["kept @ tiny false"] = "call",
      }, outcomes)
      assert.same({ rows = 1, count = 1000 }, verdict.joined.answers.never.call)
      assert.same({}, verdict.stale)
    end)
  end
end)

describe("verify, on a caller with several copies,", function()
  it("goes by those that the recorded calls ran in #llvm", function()
    local scratch <close> = support.scratch()
    scratch:write(
      "copies.c",
      [[
volatile int sink;
int leaf(int x) { return sink += x; }
int mid(int x) {
  return leaf(x) + 1;
}
int main(int argc, char **argv) {
  return mid(argc) * 2;
}
]]
    )
    local flags = preinline.flags({
      forbid_file = scratch:write("forbid", "x: 'leaf' will not be inlined into 'mid' at callsite mid:1;\n"),
    })
    binaries.run(scratch, "clang-22 -O2 -g copies.c -o app " .. table.concat(flags, " "))
    local function inlined_anyway(calls_of_mid)
      local text = ("main:9:1\n 0: 9\n 1: %d\nmid:50:50\n 1: 50 leaf:50\n"):format(calls_of_mid)
      return support.json("verify", scratch:write("app.prof", text), scratch:path("app")).inlined_anyway
    end
    assert.same({}, inlined_anyway(0))
    assert.same(
      { { context = "mid:1 @ leaf", callee = "leaf", count = 50, copies_inlined = 1, copies_called = 1 } },
      inlined_anyway(9)
    )
  end)
end)

describe("verify", function()
  local SOURCE <const> = [[
volatile int sink;
static inline __attribute__((always_inline)) int small(int x) { return sink += x; }
__attribute__((noinline)) int apart(int x) { return sink * x; }
int main(int argc, char **argv) {
  int first = small(argc);
  int second = apart(first);
  return second + 1;
}
]]
  local PROFILE <const> = "main:75:1\n 1: 30 small:30\n 2: 40 apart:40\n 3: 5 apart:5\n"
  local LOG <const> = [[
context,answer,reason,count
main:1 @ small,never,"cold, and ""large""",30
main:2 @ apart,never,"two
lines",90
main:3 @ apart,false,,5
... @ main:1 @ small,true,,1
]]
  local LABELLED <const> = [[
context,answer,reason,count,outcome,copies_inlined,copies_called
main:1 @ small,never,"cold, and ""large""",30,inlined,1,0
main:2 @ apart,never,"two
lines",90,call,0,1
main:3 @ apart,false,,5,gone,0,0
... @ main:1 @ small,true,,1,unknown,0,0
]]
  local JSON_LOG <const> = '{"context":"main:1 @ small","share":0.50,"answer":false,"count":30}\n'

  local scratch, profile, app
  setup(function()
    scratch = support.scratch()
    scratch:write("app.c", SOURCE)
    binaries.run(scratch, "gcc -O2 -g app.c -o app")
    profile, app = scratch:write("app.prof", PROFILE), scratch:path("app")
  end)
  teardown(function()
    scratch:close()
  end)

  -- The labelled log, or nil and the message.
  local function label(name, content)
    local read <close> = assert(preinline.read(profile))
    local binary <close> = assert(preinline.binary(app))
    local output = scratch:path("labelled-" .. name)
    local verdict, message = preinline.join_log(read, binary, scratch:write(name, content), output)
    return verdict and support.read(output), message
  end

  it("lists the calls that the profile leaves out of line and the binary has inlined", function()
    local verdict = support.json("verify", profile, app)
    assert.same(
      { { context = "main:1 @ small", callee = "small", count = 30, copies_inlined = 1, copies_called = 0 } },
      verdict.inlined_anyway
    )
    assert.same({ 3, 75, 30 }, { verdict.unmarked, verdict.unmarked_count, verdict.unmarked_inlined_count })
    local report = support.preinline("verify", profile, app).stdout
    assert.matches("\ncalls +75 +30 +45 +40.0%%\n.*\n +30 +1 of 1 +main:1 @ small\n", report)
  end)

  it("reads a context that the log guarded against a spreadsheet's formulas #llvm", function()
    scratch:write(
      "odd.c",
      [[
volatile int sink;
void small(void) { sink = 1; }
void top(void) __asm__("+top");
void top(void) {
  small();
}
]]
    )
    binaries.run(scratch, "clang-22 -O2 -g -shared -fPIC -fno-semantic-interposition odd.c -o odd")
    local raw, log =
      scratch:write("odd.prof", "[+top]:9:9\n 1: 9\n[+top:1 @ small]:9:9\n 0: 9\n"), scratch:path("odd.csv")
    support.json("all", raw, "--log", log)
    assert.matches("\n'%+top:1", support.read(log))
    assert.equal(1, support.json("verify", raw, scratch:path("odd"), "--join", log).joined.answers["true"].inlined.rows)
  end)

  it("gives the shares of each answer's outcomes, by count", function()
    local report = support.preinline("verify", profile, app, "--join", scratch:write("log.csv", LOG)).stdout
    assert.matches("\nnever +2 +120 +25.0%% +75.0%% +0.0%% +0.0%%\n", report)
  end)

  it("adds labels to a log and leaves the rest of each row as it was", function()
    assert.equal(LABELLED, label("log.csv", LOG))
    assert.equal(
      JSON_LOG:sub(1, -3) .. ',"copies_called":0,"copies_inlined":1,"outcome":"inlined"}\n',
      label("log.jsonl", JSON_LOG)
    )
  end)

  it("reads a log that an editor or a spreadsheet has saved", function()
    local function saved(content)
      return "\u{FEFF}\r\n" .. content:gsub("([%d}t])\n", "%1  \n\n"):gsub("\n", "\r\n")
    end
    assert.equal(LABELLED, label("log.csv", saved(LOG)))
    assert.equal(label("log.jsonl", JSON_LOG), (label("log.jsonl", saved(JSON_LOG))))
    assert.matches(
      "\n7;FALSE;main:2 @ apart;call;0;1\n",
      label("log.csv", "Count;Answer;Context\n7;FALSE;main:2 @ apart")
    )
  end)

  it("takes the keys of JSON as they are spelled, with their escapes", function()
    local log = JSON_LOG:gsub('"count":30', '"c\\u006funt":3e1,"Count":999,"Answer":true,"Outcome":"mine"')
    local words = { "verify", profile, app, "--join", scratch:write("log.jsonl", log), "-o", scratch:path("out.jsonl") }
    assert.same({ rows = 1, count = 30 }, support.json(table.unpack(words)).joined.answers["false"].inlined)
  end)

  it("sends a pipe nothing of a labelled log that then fails", function()
    local header, rows = LOG:match("^(.-\n)(.*)$")
    local log = scratch:write("long.csv", header .. rows:rep(5000) .. "main,true,,1\n")
    support.must({ "ln", "-sf", "/dev/stdout", scratch:path("pipe.csv") })
    local line = ("%s verify %s %s --join %s -o %s | wc -c"):format(
      support.command,
      profile,
      app,
      log,
      scratch:path("pipe.csv")
    )
    assert.equal("0\n", support.shell(line).stdout)
  end)

  it("reads a long log, wherever in a row or a line break its buffer ends", function()
    local header, rows = LOG:match("^(.-\n)(.*)$")
    local labelled_header, labelled_rows = LABELLED:match("^(.-\n)(.*)$")
    local COPIES <const> = 2500
    for blank_bytes = 0, #rows + 8, support.sanitizer and 16 or 1 do
      local log = (" "):rep(blank_bytes) .. ("\n" .. header .. rows:rep(COPIES)):gsub("\n", "\r\n")
      assert(label("log.csv", log) == labelled_header .. labelled_rows:rep(COPIES), blank_bytes)
    end
    local _, message = label("log.csv", header .. rows:rep(COPIES) .. "main,true,,1")
    assert.matches(("log.csv:%d: "):format(2 + 5 * COPIES), message)
  end)

  it("gives the same verdict as tables and on demand", function()
    local read <close> = assert(preinline.read(profile))
    local binary <close> = assert(preinline.binary(app))
    local lazy = assert(preinline.verify(read, binary, { lazy = true })).inlined_anyway
    assert.same({ 1, assert(preinline.verify(read, binary)).inlined_anyway }, { #lazy, { lazy[1] } })
  end)

  it("names the file and line of a bad row", function()
    for _, case in ipairs({
      { "log.csv", "", ":1: the file has no header" },
      { "log.csv", "callee,count\n", ":1: the header has no column 'context'" },
      { "log.csv", "context,answer,count,count\n", ":1: two columns" },
      { "log.csv", LOG .. "main:1 @ small,true", ":7: the row has 2 cells, and the header 4" },
      { "log.csv", LOG .. 'main:1 @ small,true,"cut', ":7: a quoted cell is never closed" },
      { "log.csv", LOG .. 'main:1 @ small,true,"a"b,1', ":7: text follows the quote" },
      { "log.csv", LOG .. 'main:1 @ small,true,,"1,000"', ":7: the count '1,000' is not a whole number" },
      { "log.csv", LOG .. "main:1 @ small,true,,1.000", ":7: the count '1.000'" },
      { "log.csv", LOG .. "main:1 @ small,nevr,,1", ":7: unknown answer 'nevr'" },
      { "log.csv", LOG .. "main:x @ small,true,,1", ":7: frame 1 has a bad site" },
      { "log.csv", LOG .. "main,true,,1", ":7: a call's context looks like" },
      { "log.csv", LOG:gsub(".", "%0\0"), ": holds NUL bytes" },
      { "log.csv", LABELLED, ": it has a column 'outcome' already" },
      { "log.jsonl", JSON_LOG .. JSON_LOG:sub(1, 30), ":2: the line is not one JSON object" },
      { "log.csv", LOG .. "main:1 @ small,true,,28\u{202F}518", ":7: the count '28\u{202F}518'" },
      { "log.jsonl", JSON_LOG:gsub("30", '"30.000"'), ":1: the count '30.000'" },
      { "log.jsonl", JSON_LOG .. '{"answer":true}', ":2: the row has no context" },
    }) do
      local labelled, message = label(case[1], case[2])
      assert.is_nil(labelled)
      assert.matches(case[1] .. case[3], message, 1, true)
    end
  end)

  it("warns of a log that is empty, or another program's", function()
    local empty = scratch:write("empty.jsonl", "")
    assert.matches("warning: .* has no rows", support.preinline("verify", profile, app, "--join", empty).stderr)
    local log = scratch:write("other.csv", "context,answer,count\nstart:1 @ work,true,1\n")
    assert.matches("says nothing of 1 of its 1 row", support.preinline("verify", profile, app, "--join", log).stderr)
  end)

  it("refuses an output with no log, or in another format", function()
    assert.equal(2, support.preinline("verify", profile, app, "-o", "labels.csv").status)
    assert.equal(2, support.preinline("verify", profile, app, "--join", "log.csv", "-o", "labels.jsonl").status)
  end)
end)
