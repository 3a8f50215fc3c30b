-- Reading only some functions of a profile, as a compiler does for one module.
local formats = require("spec.support.formats")
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local wire = require("spec.support.wire")

local function keys(bytes, functions)
  local found = {}
  for key in ("\n" .. formats.text(bytes, { functions = functions })):gmatch("\n(%S[^\n]-):%d+:%d+%f[\n]") do
    found[#found + 1] = key
  end
  return found
end

describe("selective loading", function()
  local contexts = formats.convert(samples.contexts)
  local LEFT <const> = { "[main:2 @ left]", "[main:2 @ left:1.3 @ leaf]", "[main:4 @ right:0 @ left]" }

  it("takes a function's contexts and all that lie below them", function()
    assert.same(LEFT, keys(contexts, { "left" }))
    assert.same(LEFT, keys(samples.contexts, { "left", "absent" }))
    assert.equal(samples.contexts, formats.text(contexts, { functions = { "main" } }))
    assert.same({}, keys(contexts, {}))
  end)

  it("takes nothing below a frame that has no record, like the compiler", function()
    assert.same({}, keys(contexts, { "right" }))
  end)

  it("takes a nested function with its inlinees, and not its own inlined copies", function()
    local bytes = formats.convert(samples.nested, { split = true })
    assert.equal(samples.nested:match("^.-\n !CFGChecksum: 1\n"), formats.text(bytes, { functions = { "main" } }))
    assert.same({ "left" }, keys(bytes, { "left" }))
  end)

  it("matches names and their MD5 both ways", function()
    assert.equal(3, #keys(formats.convert(samples.contexts, { md5 = true }), { "left" }))
    assert.same(LEFT, keys(contexts, { preinline.guid("left") }))
  end)

  it("keeps the whole profile's summary and flags", function()
    local whole = formats.convert(samples.nested)
    for _, input in ipairs({ samples.nested, whole }) do
      local part = formats.parse(input, { functions = { "left" } }):serialize()
      local summary = wire.section(part, wire.SUMMARY)
      assert.equal(wire.section(whole, wire.SUMMARY).payload, summary.payload)
      assert.equal(1 << 36, summary.flags)
      assert.equal(1 << 34, wire.section(part, wire.NAMES).flags)
    end
  end)

  it("does not decode the other records", function()
    local records = wire.section(formats.convert("f:2:0\n 1: 2\ng:1:0\n"), wire.RECORDS).payload
    local bytes =
      wire.change(formats.convert("f:2:0\n 1: 2\ng:1:0\n"), wire.RECORDS, { payload = "\0\99" .. records:sub(3) })
    assert.matches("outside the name table", formats.refusal(bytes))
    assert.same({ "g" }, keys(bytes, { "g" }))
  end)

  it("loses nothing when the offset table is unsorted or missing", function()
    local entries = wire.decode(wire.section(contexts, wire.OFFSETS).payload)
    local reversed = wire.numbers(entries[1])
    for i = #entries - 1, 2, -2 do
      reversed = reversed .. wire.numbers(entries[i], entries[i + 1])
    end
    assert.same(LEFT, keys(wire.change(contexts, wire.OFFSETS, { payload = reversed, flags = 0 }), { "left" }))
    local missing = wire.change(contexts, wire.OFFSETS, { payload = "" })
    assert.same(LEFT, keys(missing, { "left" }))
    assert.matches("no offset table", formats.notes(missing))
  end)

  it("refuses offsets that lead to the wrong place", function()
    local bytes = formats.convert("f:2:0\ng:1:0\n")
    for _, table in ipairs({ wire.numbers(1, 1, 0), wire.numbers(1, 1, 1000), wire.numbers(2, 1, 5, 1, 5) }) do
      local message = formats.refusal(wire.change(bytes, wire.OFFSETS, { payload = table }), { functions = { "g" } })
      assert.matches("the offset table is wrong", message)
    end
  end)

  it("raises unless it is given a list of names", function()
    for _, functions in ipairs({ "main", { main = true }, { 1 } }) do
      assert.error_matches(function()
        preinline.parse(contexts, { functions = functions })
      end, "must be a list of names")
    end
  end)

  it("gives the same from extbinary as from text, on random profiles", function()
    for seed = 1, 150 do
      local random = support.random(seed)
      local kind = samples.random_kind(random)
      local text = table.concat(samples.random_records(random, kind))
      local options = { functions = { ({ "main", "left", "right" })[random(3)], "leaf" } }
      local bytes = formats.convert(text, { compress = random(2) == 1, split = not kind.contexts and random(2) == 1 })
      assert.equal(formats.parse(text, options):serialize(), formats.parse(bytes, options):serialize(), seed)
    end
  end)
end)
