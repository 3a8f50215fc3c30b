-- What a policy told clang, through `merge`: kept, or else warned of.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local parse, sum = toolkit.parse, toolkit.sum

-- A stored profile with one loop in `name`, as a policy leaves it that tells clang `told`.
local function steered(name, count, told)
  local profile = parse(("[%s]:%d:1\n 1: 2\n 2: %d\n"):format(name, count + 2, count))
  profile:nest():set_flags({ preinlined = true })
  profile:set_thresholds({ hot = told.hot, cold = told.cold })
  profile:set_working_set(told.working_set or "small")
  return parse(assert(profile:serialize()))
end

-- The hot and cold thresholds and the number of hot lines, as clang will read them.
local function told_by(profile)
  local cutoffs = parse(assert(profile:serialize())):stored_summary().cutoffs
  return { cutoffs[12].min_count, cutoffs[16].min_count, cutoffs[12].num_counts }
end

local function warnings(profile)
  local found = {}
  for _, note in ipairs(profile:notes()) do
    found[#found + 1] = note:match("^warning: (.*)")
  end
  return found
end

describe("a sum of steered profiles", function()
  local LARGE <const> = 12501

  it("adds the thresholds up, and keeps a cold one of 0, the working set and the symbols", function()
    local monday = steered("f", 1000, { hot = 500, cold = 0, working_set = "large" })
    local tuesday = steered("f", 3000, { hot = 1500, cold = 0, working_set = "large" })
    monday:set_symbols({ "f", "unsampled" })
    local both = sum(monday, tuesday)
    assert.same({ 2000, 0, LARGE }, told_by(both))
    assert.same({ { "f", "unsampled" }, {} }, { both:symbols(), warnings(both) })
  end)

  it("leaves each loop hot when the parts ran different code", function()
    local told = { hot = 1000, cold = 0 }
    assert.same(
      { 1000, 0, 3 },
      told_by(sum(steered("f", 1000, told), steered("g", 1000, told), steered("h", 1000, told)))
    )
  end)

  it("carries the steering over to a part that told clang nothing", function()
    local told = steered("f", 1000, { hot = 500, cold = 0, working_set = "large" })
    local untold = steered("f", 3000, {})
    assert.same({ 500 * 4004 // 1002, 0, LARGE }, told_by(sum(untold, told)))
  end)

  it("warns if the working sets differ, and takes the smaller", function()
    local both = sum(steered("f", 1000, { working_set = "huge" }), steered("f", 1000, { working_set = "large" }))
    assert.equal(LARGE, told_by(both)[3])
    assert.matches("different working sets", warnings(both)[1])
  end)

  it("does not depend on the order of the inputs, whatever their weights", function()
    local scratch <close> = support.scratch()
    for seed = 1, 30 do
      local random, inputs = support.random(seed), {}
      for index = 1, 4 do
        local told = random(4) > 1 and { hot = random(10, 300), cold = random(0, 9) } or {}
        local bytes = steered(({ "f", "g" })[random(2)], random(10, 300), told):serialize()
        inputs[index] = { path = scratch:write(tostring(index), bytes), weight = random(5) }
      end
      local a, b, c, d = table.unpack(inputs)
      local expected = preinline.merge(inputs):serialize()
      assert.equal(expected, preinline.merge({ d, c, b, a }):serialize())
      assert.equal(expected, preinline.merge({ c, a, d, b }):serialize())
    end
  end)
end)

describe("a format that cannot hold the steering", function()
  local function warnings_as(format, profile)
    assert(profile:serialize({ format = format }))
    return warnings(profile)
  end

  it("warns of each thing that is lost", function()
    assert.same({
      "the text format cannot hold a summary, so clang's hot and cold thresholds will be 1000 and 2, not 500 and 0; "
        .. "use extbinary",
    }, warnings_as("text", steered("f", 1000, { hot = 500, cold = 0 })))
    assert.same(
      { "the text format cannot hold the working set that clang is told; use extbinary" },
      warnings_as("text", steered("f", 1000, { working_set = "large" }))
    )
    local listed = parse("f:5:0\n 1: g:5\n  1: 5\n  !Attributes: 2\n")
    listed:set_symbols({ "f" })
    assert.same({
      "the raw binary format cannot hold the symbol list; use extbinary",
      "the raw binary format cannot hold marks to inline; use extbinary",
    }, warnings_as("binary", listed))
  end)

  it("gives no warning if clang comes to the same by itself", function()
    local profile = steered("f", 1000, {})
    profile:set_thresholds({ hot = 1000, cold = 2 })
    profile:set_working_set("small")
    assert.same({}, warnings_as("text", profile))
    assert.same({}, warnings_as("binary", steered("f", 1000, { hot = 500, working_set = "huge" })))
  end)

  it("fails merge --strict, and leaves its output as it was #slow", function()
    local scratch <close> = support.scratch()
    local input, out = scratch:write("in", steered("f", 1000, { cold = 0 }):serialize()), scratch:write("out", "old")
    for _, last in ipairs({ "--text", "--json" }) do
      local result = support.preinline("merge", input, "--format", "text", "-o", out, "--strict", last)
      assert.same({ 1, "old" }, { result.status, support.read(out) })
    end
    assert.equal(0, support.preinline("merge", input, input, "-o", out, "--strict").status)
  end)

  it("warns when the summary that balanced keeps is not that of its records #slow", function()
    local scratch <close> = support.scratch()
    local input = scratch:write(
      "in",
      "[main]:200:1\n 1: 100 f:100\n 2: 100 f:100\n"
        .. "[main:1 @ f]:90000:100\n 1: 90000\n[main:2 @ f]:90000:100\n 1: 90000\n"
    )
    local result = support.preinline("balanced", input, "--format", "text", "-o", scratch:path("out"), "--strict")
    assert.equal(1, result.status)
    assert.matches("warning: the text format cannot hold a summary", result.stderr)
  end)
end)
