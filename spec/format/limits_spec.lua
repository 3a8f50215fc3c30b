local formats = require("spec.support.formats")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local wire = require("spec.support.wire")

local MAX_DEPTH <const>, MAX_NAME_BYTES <const> = 32768, 1 << 20
local MAX_COUNT <const> = "18446744073709551615"

local function deep_context(frames)
  return "[" .. ("f:1 @ "):rep(frames - 1) .. "g]:1:1\n 1: 1\n"
end

-- As text, the indents of such a profile would take the square of its depth.
local function deep_inlinees(frames)
  local record = wire.numbers(0, 0) .. wire.numbers(1, 0, 1, 1, 0, 0):rep(frames - 1) .. wire.numbers(1, 0, 0)
  return wire.change(formats.convert("f:1:0\n"), wire.RECORDS, { payload = record })
end

describe("the limits of the formats", function()
  it("allow a context 10,000 frames deep, and one at the limit", function()
    for _, frames in ipairs({ 10000, MAX_DEPTH }) do
      local text = deep_context(frames)
      assert.is_true(text == formats.text(formats.convert(text)))
    end
  end)

  it("allow inlinees nested to the limit", function()
    for _, format in ipairs({ "extbinary", "binary" }) do
      assert.equal(
        MAX_DEPTH,
        formats.parse(formats.convert(deep_inlinees(MAX_DEPTH), { format = format })):info().contexts
      )
    end
    assert.equal(2000, formats.parse(formats.text(deep_inlinees(2000))):info().contexts)
  end)

  it("refuse one frame more", function()
    local context = wire.numbers(1, MAX_DEPTH + 1) .. ("\0\0\0"):rep(MAX_DEPTH + 1)
    local nest = string.pack("<I4I4I4I4", 0, 1, 0, 0):rep(MAX_DEPTH) .. ("\0"):rep(8)
    for _, bytes in ipairs({
      deep_context(MAX_DEPTH + 1),
      deep_inlinees(MAX_DEPTH + 1),
      wire.change(formats.convert("[f]:1:0\n"), wire.CONTEXTS, { payload = context }),
      wire.gcov({ "f" }, { { name = 0, head = 0 } }):sub(1, -9) .. nest,
    }) do
      assert.matches("limit of " .. MAX_DEPTH, formats.refusal(bytes))
    end
  end)

  it("allow a name at the limit, and refuse one byte more", function()
    local name = ("n"):rep(MAX_NAME_BYTES)
    local bytes = formats.convert(name .. ":1:0\n")
    assert.is_true(name .. ":1:0\n" == formats.text(bytes))
    for _, longer in ipairs({
      name .. "n:1:0\n",
      wire.change(bytes, wire.NAMES, { payload = "\1n" .. name .. "\0" }),
      wire.gcov({ name .. "n" }, {}),
    }) do
      assert.matches("limit of " .. MAX_NAME_BYTES .. " bytes", formats.refusal(longer))
    end
  end)

  it("refuse a compressed section by the size that it claims", function()
    local function claiming(size, stream)
      local payload = wire.numbers(size, #stream) .. stream
      return wire.change(formats.convert(samples.plain), wire.RECORDS, { flags = 1, payload = payload })
    end
    assert.matches("past its limit of 536870912", formats.refusal(claiming((1 << 29) + 1, ("x"):rep(2 << 20))))
    assert.matches("past its limit", formats.refusal(claiming(-1, "x")))
    assert.matches("too small to inflate", formats.refusal(claiming(1 << 28, "x")))
  end)

  it("stop a sum at the largest count, with a warning", function()
    local record = ("f:N:N\n 1: N g:N\n"):gsub("N", MAX_COUNT)
    local bytes = formats.convert(record)
    local twice = wire.change(bytes, wire.RECORDS, { payload = wire.section(bytes, wire.RECORDS).payload:rep(2) })
    for _, input in ipairs({ record:rep(2), twice }) do
      assert.equal(record, formats.text(input))
      assert.matches(MAX_COUNT, formats.notes(input))
    end
  end)

  it("keep the counts when only the summary's total is too large", function()
    local text = support.read(support.fixture("field/total-wraps.prof"))
    local bytes = formats.convert(text)
    assert.equal(text, formats.text(bytes))
    assert.equal(-1, wire.decode(wire.section(bytes, wire.SUMMARY).payload)[1])
    assert.matches(MAX_COUNT, formats.notes(text, {}))
  end)

  it("allow a long body in falling order, and many callees at one site", function()
    local lines = { "f:0:0" }
    for i = 20000, 1, -1 do
      lines[#lines + 1] = (" %d: 1\n 0: 1 g%d:1\n 0: h%d:1\n  1: 1"):format(i, i, i)
    end
    local info = formats.parse(formats.text(formats.convert(table.concat(lines, "\n")))):info()
    assert.same({ 20001, 60000 }, { info.contexts, info.samples })
  end)
end)
