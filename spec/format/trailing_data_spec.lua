local core = require("preinline.core")
local formats = require("spec.support.formats")
local generate = require("preinline.generate")
local generating = require("spec.support.generating")
local perf_data = require("spec.support.perf_data")
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local wire = require("spec.support.wire")

local plain = formats.convert(samples.plain)
local raw = formats.convert(samples.plain, { format = "binary" })

local function without(bytes, ...)
  for _, type in ipairs({ ... }) do
    bytes = wire.change(bytes, type, { payload = "" })
  end
  return bytes
end

describe("bytes that are no part of a profile", function()
  local GCOV_END <const> = string.pack("<I4I4I4I4I4c1536", 0xae000000, 0, 0, 0xaf000000, 384, "")

  it("are refused if they are a second profile", function()
    for _, first in ipairs({ plain, raw, samples.gcov, samples.gcov .. GCOV_END }) do
      for _, second in ipairs({ plain, raw, samples.gcov }) do
        assert.matches(("in.prof: byte %d: a second profile"):format(#first), formats.refusal(first .. second), 1, true)
      end
    end
  end)

  it("get a warning after its end", function()
    for _, bytes in ipairs({ plain, samples.gcov, samples.gcov .. GCOV_END }) do
      assert.equal("", formats.notes(bytes))
      assert.equal(formats.text(bytes), formats.text(bytes .. "g:5:0\n"))
      assert.matches(
        ("^warning: string: byte %d: 6 bytes are no part"):format(#bytes),
        formats.notes(bytes .. "g:5:0\n")
      )
    end
  end)

  it("get a warning between two sections", function()
    local sections = wire.unpack(plain)
    table.insert(sections, 2, { type = 77, flags = 0, payload = "gap" })
    local bytes = wire.pack(sections)
    assert.matches("^warning: .* unknown type 77 is left out", formats.notes(bytes))
    local hidden = bytes:gsub("M\0\0\0\0\0\0\0" .. ("."):rep(24), ("\0"):rep(32), 1)
    assert.matches(("^warning: string: byte %d: 3 bytes"):format(bytes:find("gap") - 1), formats.notes(hidden))
  end)

  it("cannot be in two sections", function()
    local sections = wire.unpack(plain)
    sections[#sections + 1] = { type = 77, flags = 0, payload = "?" }
    local bytes = wire.pack(sections):gsub("(M\0\0\0\0\0\0\0........)(........)", function(before, offset)
      return before .. string.pack("<I8", string.unpack("<I8", offset) - 1)
    end, 1)
    assert.matches("the sections overlap", formats.refusal(bytes))
  end)
end)

describe("records that are missing", function()
  it("are an error when the summary counts samples", function()
    local names = wire.section(plain, wire.NAMES).payload
    for _, bytes in ipairs({
      wire.change(plain, wire.RECORDS, { type = 90 }),
      wire.change(without(plain, wire.NAMES, wire.OFFSETS), wire.RECORDS, { type = 90 }),
      without(plain, wire.RECORDS, wire.OFFSETS),
      raw:sub(1, select(2, raw:find(names, 1, true))),
    }) do
      assert.matches("the summary counts %d+ samples, but there is no record", formats.refusal(bytes))
      assert.matches("there is no record", formats.refusal(bytes, { functions = { "main" } }))
    end
  end)

  it("are an error when the offset table lists them", function()
    local sections = wire.unpack(formats.convert("f:2:0\n 1: g:2\n  1: 2\nh:1:0\n 1: 1\n", { split = true }))
    sections[6].type = 90
    local bytes = wire.pack(sections)
    assert.matches("lists 1 record that no profile section holds", formats.refusal(bytes))
    assert.matches("lists 1 record that no", formats.refusal(bytes, { functions = { "h" } }))
  end)

  it("are an error when zeros have taken their place", function()
    local records = wire.section(plain, wire.RECORDS).payload
    for _, bytes in ipairs({
      wire.change(plain, wire.RECORDS, { payload = ("\0"):rep(100) }),
      raw:sub(1, #raw - #records) .. ("\0"):rep(100),
    }) do
      assert.matches("zeros where a record should be", formats.refusal(bytes))
    end
  end)

  it("get a warning in a raw file that names functions which it does not use", function()
    local bytes = formats.convert("f:2:0\n 1: 2\ng:1:0\n", { format = "binary" })
    assert.matches("^warning: string holds 1 of the 2 functions", formats.notes(bytes:sub(1, -6)))
  end)

  it("are expected in a part of a profile", function()
    for _, input in ipairs({ samples.plain, plain, raw }) do
      for _, functions in ipairs({ { "main" }, { "absent" } }) do
        assert.same({}, formats.parse(input, { functions = functions }):notes())
      end
    end
    assert.equal("", formats.notes(formats.parse(plain, { functions = { "main" } }):serialize()))
    local nothing = formats.parse(plain, { functions = {} }):serialize()
    assert.equal("warning: string: the profile has no samples", formats.notes(nothing))
  end)
end)

describe("a profile with no samples", function()
  it("gets a warning in every format", function()
    local zeros = "f:0:0\n 1: 0 g:0\n"
    for _, bytes in ipairs({
      zeros,
      formats.convert(zeros),
      formats.convert(zeros, { format = "binary" }),
      preinline.new():serialize(),
      wire.gcov({}, {}),
    }) do
      assert.equal("warning: string: the profile has no samples", formats.notes(bytes))
    end
    assert.equal("", formats.notes("f:0:0\n 1: 0\n 2: 1\n"))
  end)
end)

describe("a file that changes while it is read", function()
  local scratch = support.scratch()
  teardown(function()
    scratch:close()
  end)

  -- Opening an input reads its first mebibyte.
  local function open_and_replace(bytes, replacement)
    local path = scratch:write("changing", bytes)
    local input = assert(core.open_input(path))
    support.write(path, replacement)
    return input, path
  end

  local names, text = {}, {}
  for i = 1, 3 do
    names[i] = ("n"):rep(500000) .. i
    text[i] = names[i] .. ":1:0\n 1: 1\n"
  end
  for format, bytes in pairs({
    text = table.concat(text),
    extbinary = formats.convert(table.concat(text)),
    raw = formats.convert(table.concat(text), { format = "binary" }),
    gcov = wire.gcov(names, { { name = 2, head = 1 } }),
  }) do
    it("is an error in " .. format, function()
      for _, replacement in ipairs({ "", bytes:sub(1, -7), bytes .. "\n" }) do
        local input, path = open_and_replace(bytes, replacement)
        assert.same({ nil, path .. ": the file changed while it was read" }, { preinline.read(input) })
      end
    end)
  end
end)

describe("a recording #llvm", function()
  local bench = generating("probes", 20)
  teardown(function()
    bench:close()
  end)

  it("is refused if another follows it", function()
    local records = bench:records()
    for _, bytes in ipairs({
      perf_data.file(records),
      perf_data.file(records, { build_ids = { ["/bin/other"] = ("\7"):rep(20) } }),
      perf_data.file(records, { killed = true }),
      perf_data.pipe(records),
    }) do
      assert.matches(("byte %d: a second recording starts here"):format(#bytes), bench:refusal(bytes .. bytes))
    end
  end)

  it("is an error if it is cut while it is read", function()
    for _, bytes in ipairs({ perf_data.pipe({ table.concat(bench:records()):rep(200) }), bench:script():rep(200) }) do
      local path = bench.scratch:write("shrinking", bytes)
      local generation <close> = assert(generate.start({ binaries = { bench.program.path } }))
      local input = assert(core.open_input(path))
      support.write(path, "")
      assert.same({ nil, path .. ": the file changed while it was read" }, { generation:read(input, path) })
    end
  end)

  it("gets a warning if anything else follows it", function()
    local bytes = perf_data.file(bench:records())
    assert.matches(("byte %d: the recording ends here"):format(#bytes), select(3, bench:make(bytes .. "?")))
  end)
end)
