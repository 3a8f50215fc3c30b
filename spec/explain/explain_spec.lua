-- What `--explain` says of each call, and what `--log` writes.
local dkjson = require("dkjson")
local preinline = require("preinline")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

local function explain(text, pattern, policy, params)
  local profile <close> = assert(preinline.parse(text))
  return assert(preinline.observe(profile, policy or "all", { explain = pattern, params = params })).explanations
end

local function contexts(...)
  local found = {}
  for index, explanation in ipairs(explain(...)) do
    found[index] = explanation.contexts[1]
  end
  return found
end

describe("--explain", function()
  it("gives what the policy saw, its answer and its reason, hottest first", function()
    local found = explain(CALLS, "leaf", function(call)
      return call.count > 160, "count " .. call.count
    end)
    assert.equal(2, #found)
    assert.same(
      { "main:1 @ hot:2 @ leaf", "inlined", "count 900" },
      { found[1].context, found[1].fate, found[1].reason }
    )
    assert.same({ "declined", "count 150", {} }, { found[2].fate, found[2].reason, found[2].cuts })
    local call = found[2].call
    assert.same({ 150, 1, "warm", "main", false }, { call.count, call.size, call.caller, call.root, call.was_inlined })
  end)

  it("follows contexts that were folded together when their parents were declined", function()
    local text = CALLS
      .. "[main:3 @ rare:1 @ hot]:50:50\n 2: 50 leaf:50\n[main:3 @ rare:1 @ hot:2 @ leaf]:50:50\n 1: 50\n"
    local found = explain(text, "hot @ leaf", "none")
    assert.equal(1, #found)
    assert.same({ "hot:2 @ leaf", 950, 2 }, { found[1].context, found[1].count, found[1].context_count })
    assert.same({ context = "main:1 @ hot", fate = "declined" }, found[1].cuts[1])
    assert.same({ "main:1 @ hot:2 @ leaf", "main:3 @ rare:1 @ hot:2 @ leaf" }, found[1].contexts)
  end)

  it("says why a call was never asked about", function()
    local starved = explain(CALLS, "rare", "llvm", { growth_limit = 1, limit_min = 5 })[1]
    assert.same({ "budget", 100 }, { starved.fate, starved.count })
    assert.is_nil(starved.call)
    assert.equal("parent_empty", explain("[main:1 @ f]:9:9\n 1: 9\n", "f")[1].fate)
    assert.equal("gap", explain("[main:1 @ f]:9:9\n 1: 9\n", "main")[1].fate)
    assert.equal("base", explain(CALLS, "[main]")[1].fate)
    local cycle = "[a]:900:9\n 1: 900\n[a:1 @ b]:900:900\n 1: 900\n[b]:500:9\n 1: 500\n[b:1 @ a]:500:500\n 1: 500\n"
    assert.equal("callee_first", explain(cycle .. "[z]:2:1\n 1: 2\n", "b @ a", "llvm")[1].fate)
  end)

  it("gives the policy's answer for a context with no samples that was offered as a bridge", function()
    local text = "[main]:9:9\n 1: 9\n[main:1 @ mid:1 @ leaf]:9:9\n 1: 9\n"
    local function bridging(...)
      local inlined = table.concat({ ... }, " ")
      local function should_inline(call)
        return inlined:find(call.callee) ~= nil, "by name"
      end
      local found = explain(text, "mid", { gaps = "bridge", should_inline = should_inline })[1]
      assert.same({ "by name", true }, { found.reason, found.call.gap })
      return found.fate, found.why
    end
    assert.equal("declined", (bridging()))
    assert.equal("inlined", (bridging("mid", "leaf")))
    assert.matches("undone", select(2, bridging("mid")))
  end)

  it("matches names, parts of names and the ends of contexts", function()
    local hot, warm = "main:1 @ hot:2 @ leaf", "main:2 @ warm:2 @ leaf"
    assert.same({ hot, warm }, contexts(CALLS, "ea"))
    assert.same({ hot, warm }, contexts(CALLS, "l*f"))
    assert.same({ warm }, contexts(CALLS, "warm @ leaf"))
    assert.same({ warm }, contexts(CALLS, "[" .. warm .. "]"))
    assert.same({ warm }, contexts(CALLS, "main:2.0 @ * @ *"))
    assert.same({ "main:3 @ rare" }, contexts(CALLS, "main:3"))
    assert.same({}, contexts(CALLS, "warm:1 @ leaf"))
    assert.same({}, contexts(CALLS, "l.*[%"))
  end)

  it("prefers a function of exactly that name", function()
    local text = "[m]:2:1\n 1: 2\n[m:1 @ f]:2:2\n 1: 2\n[m:2 @ off]:1:1\n 1: 1\n"
    assert.same({ "m:1 @ f" }, contexts(text, "f"))
  end)

  it("takes C++ names as they are written, or mangled", function()
    local name = "_ZNSt6vectorIPcSaIS0_EEixEm"
    local text = ("[m]:2:1\n 1: 2\n[m:1 @ %s]:2:2\n 1: 2\n"):format(name)
    for _, pattern in ipairs({ name, preinline.demangle(name), "operator[](unsigned long)", "m:1 @ vector<char*" }) do
      assert.same({ "m:1 @ " .. name }, contexts(text, pattern))
    end
  end)

  it("abbreviates the contexts of a very deep chain", function()
    local profile <close> = preinline.new({ layout = "nested" })
    profile:add(("f:1 @ "):rep(1100) .. "leaf"):set_count(1, 9)
    assert.equal("... @ f:1 @ leaf", explain(assert(profile:serialize()), "leaf")[1].contexts[1])
  end)

  it("finds a hashed function by its name", function()
    local profile <close> = assert(preinline.parse(CALLS))
    assert.equal(100, explain(assert(profile:serialize({ md5 = true })), "rare")[1].count)
  end)

  it("gives the size of a call that was never asked about, and whose budget ran out", function()
    local scratch <close> = support.scratch()
    local words = { "llvm", scratch:write("calls.prof", CALLS), "--set", "growth_limit=1", "--set", "limit_min=5" }
    local out = support.preinline("--explain", "main @ warm", table.unpack(words)).stdout
    assert.matches("entry count: 200\n  size: 2, from lines\n  the budget was that of main\n", out)
  end)

  it("prints after the summary, and leaves the output as it would be", function()
    local scratch <close> = support.scratch()
    local profile = scratch:write("calls.prof", CALLS)
    local result = support.preinline("none", profile, "--explain", "warm @ leaf", "-o", "-")
    assert.equal(support.preinline("none", profile, "-o", "-").stdout, result.stdout)
    assert.matches(
      "\nwarm:2 @ leaf\n  the policy declined it.* count=150 .* at main:2 @ warm %(declined%)\n$",
      result.stderr
    )
    local value, stderr = support.json("none", profile, "--explain", "absent")
    assert.same({}, value.explanations)
    assert.matches("no function or context matches 'absent'", stderr)
  end)
end)

describe("--log", function()
  local scratch

  before_each(function()
    scratch = support.scratch()
  end)

  after_each(function()
    scratch:close()
  end)

  local function log(text, name, policy)
    local profile <close> = assert(preinline.parse(text))
    local result, message = preinline.observe(profile, policy, { log = scratch:path(name) })
    return result and support.read(scratch:path(name)), message
  end

  it("writes a line of JSON for each decision, with each field of the call", function()
    local seen, written = {}, {}
    local text = log(CALLS, "log.jsonl", function(call)
      local row = { context = call.context, readable = call.callee, answer = call.count > 160, reason = 'a "b"\n' }
      for field, value in pairs(call) do
        row[field] = value
      end
      seen[#seen + 1], row.id = row, nil
      return row.answer, row.reason
    end)
    for line in text:gmatch("[^\n]+") do
      written[#written + 1] = assert(dkjson.decode(line))
    end
    assert.equal(5, #written)
    assert.same(seen, written)
  end)

  it("writes CSV in which text stays text", function()
    local text = log("[=cmd]:2:1\n 1: 2\n[=cmd:1 @ _Z1fii]:9:9\n 1: 9\n", "log.CSV", function()
      return false, '-1 "x"\n\xff'
    end)
    local header, row = text:match("^([^\n]*)\n(.*)$")
    assert.matches("^context,readable,answer,reason,callee,caller,root,site,depth,count,", header)
    local start = '\'=cmd:1 @ _Z1fii,"f(int, int)",false,"\'-1 ""x""\n\u{FFFD}",_Z1fii,\'=cmd,\'=cmd,1,1,9,'
    assert.equal(start, row:sub(1, #start))
    assert.equal(select(2, header:gsub(",", "")), select(2, row:gsub('%b""', ""):gsub(",", "")))
  end)

  it("keeps the old log when the run fails", function()
    scratch:write("log.csv", "old")
    local _, message = log(CALLS, "log.csv", function(call)
      return assert(call.callee ~= "rare", "stop")
    end)
    assert.matches("stop", message)
    assert.equal("old", support.read(scratch:path("log.csv")))
    assert.equal("log.csv\n", support.must({ "ls", "-A", scratch.folder }))
  end)

  it("refuses an unknown extension or a missing folder", function()
    local profile = scratch:write("calls.prof", CALLS)
    assert.equal(2, support.preinline("llvm", profile, "--log", profile).status)
    local result = support.preinline("llvm", profile, "--log", scratch:path("no/log.csv"))
    assert.equal(1, result.status)
    assert.matches("no/log.csv", result.stderr, 1, true)
  end)
end)
