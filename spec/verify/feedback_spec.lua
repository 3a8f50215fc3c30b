local preinline = require("preinline")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

describe("the feedback example", function()
  it("declines just the refused context, whether names are spelled out or hashed", function()
    local scratch <close> = support.scratch()
    local report = '{"refused": [{"callee": "leaf", "context": "main:2 @ warm:2 @ leaf", "cause": "unknown"}]}'
    local params = { reports = scratch:write("refused.json", report) }
    for _, md5 in ipairs({ false, true }) do
      local profile <close> = assert(preinline.parse(assert(preinline.parse(CALLS)):serialize({ md5 = md5 })))
      local declined = {}
      local function on_decision(call, answer, reason)
        declined[#declined + 1] = not answer and { call.count, reason } or nil
      end
      assert(preinline.run(profile, "examples/policies/feedback.lua", { params = params, on_decision = on_decision }))
      assert.same({ { 150, "the compiler refused it: unknown" } }, declined)
    end
  end)
end)

describe("preinline.read_verdict", function()
  local REPORT <const> = [[
{
  "refused": [{ "context": "main:2 @ warm:2 @ leaf", "cause": "never-inlined" }],
  "inlined_anyway": [{ "context": "main:2 @ warm" }]
}
]]
  local scratch
  before_each(function()
    scratch = support.scratch()
  end)
  after_each(function()
    scratch:close()
  end)

  -- The sorted contexts for which a method has an answer.
  local function ask(earlier, method)
    local profile <close>, found = assert(preinline.parse(CALLS)), {}
    assert(preinline.run(profile, "all", {
      on_decision = function(call)
        found[#found + 1] = earlier[method](earlier, call) and call.context or nil
      end,
    }))
    table.sort(found)
    return found
  end

  it("answers for a call in its context, however an editor saved the file", function()
    for _, content in ipairs({ REPORT, "\u{FEFF}" .. REPORT:gsub("\n", "  \r\n\r\n") }) do
      local earlier = assert(preinline.read_verdict(scratch:write("verdict.json", content)))
      assert.same({ "main:2 @ warm:2 @ leaf" }, ask(earlier, "refused"))
      assert.same({ "main:2 @ warm" }, ask(earlier, "inlined_anyway"))
    end
  end)

  it("suspects a callee everywhere until some round shows it inlined", function()
    local first = scratch:write("first.json", REPORT)
    local second = scratch:write("second.json", '{"refused": [], "inlined_anyway": [{"context": "f:1 @ leaf"}]}')
    assert.is_true(#ask(assert(preinline.read_verdict(first)), "refused_everywhere") > 1)
    local both = assert(preinline.read_verdict({ first, second }))
    assert.same({}, ask(both, "refused_everywhere"))
    assert.same({ "main:2 @ warm:2 @ leaf" }, ask(both, "refused"))
  end)

  it("says which file is bad, and where", function()
    for content, message in pairs({
      [REPORT:gsub('"never%-inlined"', "never")] = "line 2",
      [REPORT .. REPORT] = "more follows the first value, at line 5",
      [REPORT:gsub("main:2 @ warm:2 @ ", "")] = "entry 1 of 'refused' lacks a call's context",
      [REPORT:gsub(".", "%0\0")] = "UTF%-16",
      ["[]"] = "no list 'refused'",
      [""] = "expected a JSON value, at line 1",
    }) do
      local earlier, problem = preinline.read_verdict(scratch:write("bad.json", content))
      assert.is_nil(earlier)
      assert.matches("bad%.json.*" .. message, problem)
    end
    assert.matches("absent.json", select(2, preinline.read_verdict(scratch:path("absent.json"))))
    assert.error_matches(preinline.read_verdict, "a path or a list of paths expected")
  end)
end)
