-- Code generation gives each copy of a line a discriminator above the low 8 bits. clang adds them up before it inlines.
local preinline = require("preinline")
local toolkit = require("spec.support.toolkit")

local function parse(text, options)
  return assert(preinline.parse(text, options or { fs_discriminators = true }))
end

local function calls_of(profile)
  local calls = {}
  assert(preinline.run(profile, function(call)
    calls[call.context] = { call.count, call.entry, call.max, call.size }
    return true
  end))
  return calls
end

describe("a flow-sensitive profile", function()
  local NESTED <const> = "main:990:10\n 1: 10\n 3: step:980\n  1: 0\n  1.1: 80\n  1.256: 500\n  1.16384: 400\n"

  it("adds up the copies of an inlinee's first line", function()
    assert.equal(900, parse(NESTED):find("main:3 @ step"):entry())
    assert.equal(1, parse(NESTED, {}):find("main:3 @ step"):entry())
    assert.same({ step = 900 }, parse(NESTED):unnest():find("main"):targets(3))
    assert.equal(900, parse(NESTED):flatten():find("step"):head())
    assert.equal(900, parse(NESTED):find("main:3 @ step"):promote():head())
  end)

  it("orders lines and inlinees by their base discriminators", function()
    local function entry(body)
      return parse("main:99:1\n 1: f:99\n" .. body):find("main:1 @ f"):entry()
    end
    assert.equal(7, entry("  1.1: 5\n  1.256: 7\n"))
    assert.equal(7, entry("  1.256: 7\n  1.1: g:5\n   1: 5\n"))
    assert.equal(12, entry("  1: g:5\n   1: 5\n  1.512: h:7\n   1: 7\n"))
  end)

  it("shows a policy the calls that it would see at the base pass", function()
    local CONTEXTS <const> = "[main]:70:1\n 2: 10 f:10\n 2.256: 60 f:60\n[main:2 @ f]:9:0\n 1: 4\n 1.256: 5\n"
    assert.same({ ["main:2 @ f"] = { 70, 9, 9, 1 } }, calls_of(parse(CONTEXTS)))
    for _, text in ipairs({ NESTED, CONTEXTS }) do
      assert.same(calls_of(parse(text, { fs_discriminators = true, fs_pass = "base" })), calls_of(parse(text)))
    end
  end)

  it("keeps every discriminator through a run", function()
    local profile = parse(NESTED)
    calls_of(profile)
    assert.matches("1.256: 500\n  1.16384: 400\n", toolkit.text(profile), 1, true)
  end)

  it("is added to another kind only with a note", function()
    local profile = parse(NESTED)
    assert(profile:merge(parse(NESTED)))
    assert.same({}, profile:notes())
    assert(profile:merge(parse(NESTED, {})))
    assert.matches("only some of the profiles have flow%-sensitive", profile:notes()[1])
  end)

  it("gets a summary of the lines that reading added up", function()
    local profile = parse(assert(parse(NESTED):serialize()), { fs_pass = "base" })
    assert.equal(900, parse(assert(profile:serialize()), {}):stored_summary().max_count)
  end)
end)
