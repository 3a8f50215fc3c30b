local formats = require("spec.support.formats")
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local wire = require("spec.support.wire")

local function field(name)
  return support.read(support.fixture("field/" .. name))
end

local function assert_refused(bytes, cause)
  local message = formats.refusal(bytes)
  assert.matches("^in%.prof: byte %d+: ", message)
  assert.matches(cause, message, 1, true)
end

describe("extbinary", function()
  local plain, contexts = formats.convert(samples.plain), formats.convert(samples.contexts)

  for _, kind in ipairs({ "plain", "nested", "contexts" }) do
    it("holds all of a " .. kind .. " profile", function()
      for _, options in ipairs({ {}, { compress = true }, kind ~= "contexts" and { split = true } or nil }) do
        assert.equal(samples[kind], formats.text(formats.convert(samples[kind], options)))
        assert.equal("", formats.notes(samples[kind], options))
      end
    end)

    it("is refused when a " .. kind .. " profile is cut at any byte", function()
      for _, options in ipairs({ {}, { compress = true }, { md5 = true, split = kind ~= "contexts" } }) do
        local bytes = formats.convert(samples[kind], options)
        for size = 1, #bytes - 1 do
          assert.matches("^in%.prof: byte %d+: ", formats.refusal(bytes:sub(1, size)))
          assert.is_string(formats.refusal(bytes:sub(1, size), { functions = { "leaf" } }))
        end
      end
    end)
  end

  it("has the payloads and flags that LLVM gives it", function()
    local main = "[main]:30:1\n 2: 10 foo:10\n !CFGChecksum: 7\n"
    local bytes = formats.convert(main .. "[main:2 @ foo]:200:10\n 1: 200\n !CFGChecksum: 9\n !Attributes: 2\n")
    assert.equal(395, #bytes)
    assert.equal(0x1200000000, wire.section(bytes, wire.SUMMARY).flags)
    assert.same({
      { type = wire.NAMES, flags = 0, payload = "\2foo\0main\0" },
      { type = wire.CONTEXTS, flags = 0, payload = "\2\1\1\0\0\2\1\2\0\0\0\0" },
      { type = wire.OFFSETS, flags = 1 << 32, payload = "\2\0\11\1\0" },
      {
        type = wire.RECORDS,
        flags = 0,
        payload = wire.numbers(10, 1, 200, 1, 1, 0, 200, 0, 0, 1, 0, 30, 1, 2, 0, 10, 1, 0, 10, 0),
      },
      { type = wire.SYMBOLS, flags = 0, payload = "" },
      { type = wire.METADATA, flags = 3 << 32, payload = "\0\7\0\1\9\2" },
    }, { table.unpack(wire.unpack(bytes), 2) })
  end)

  it("holds numbers of every width", function()
    for bits = 0, 62 do
      local text = ("f:%d:%d\n 1: %d\n 2: 0\n 3: 0\n"):format(1 << bits, (1 << bits) - 1, 0x5a5a5a5a5a5a5a5a >> bits)
      assert.equal(text, formats.text(formats.convert(text)))
    end
  end)

  it("keeps attributes in a profile that is not pre-inlined", function()
    local text = "f:1:0\n 1: g:1\n  !Attributes: 1\n"
    assert.equal(text, formats.text(formats.convert(text)))
  end)

  it("keeps the symbol list and the flags, and says when another format cannot", function()
    local bytes = wire.change(plain, wire.SYMBOLS, { payload = "zeta\0cold\0zeta\0" })
    bytes = wire.add_flags(bytes, wire.SUMMARY, 1 << 32 | 1 << 34)
    local rewritten = formats.convert(bytes)
    assert.equal("cold\0zeta\0", wire.section(rewritten, wire.SYMBOLS).payload)
    assert.equal(1 << 32 | 1 << 34, wire.section(rewritten, wire.SUMMARY).flags)
    for _, format in ipairs({ "text", "binary" }) do
      assert.matches("symbol list.*partial flag.*flow%-sensitive", formats.notes(bytes, { format = format }))
    end
  end)

  it("keeps MD5 names, and the flag that clang needs for unique ones", function()
    local hashed = formats.convert(samples.nested, { md5 = true })
    assert.equal(7 << 32, wire.section(hashed, wire.NAMES).flags)
    assert.equal(7 << 32, wire.section(formats.convert(hashed), wire.NAMES).flags)
    assert.equal(formats.text(hashed), formats.text(formats.convert(hashed, { md5 = true })))
  end)

  it("reads MD5 names of variable length", function()
    local hashed = formats.convert("main:1:0\n", { md5 = true })
    local guid = string.unpack("<i8", wire.section(hashed, wire.NAMES).payload, 2)
    local bytes = wire.change(hashed, wire.NAMES, { flags = 1 << 32, payload = wire.numbers(1, guid) })
    assert.equal(preinline.guid("main") .. ":1:0\n", formats.text(bytes))
  end)

  it("takes a name and its MD5 as one function, in either order", function()
    for _, pair in ipairs({ { "chain.prof", "chain-md5.extbin" }, { "chain-md5.extbin", "chain.prof" } }) do
      local profile = formats.parse(field(pair[1]))
      assert(profile:merge(formats.parse(field(pair[2]))))
      assert.equal(field("chain-md5.expected.prof"), profile:serialize({ format = "text" }))
    end
  end)

  it("masks flow-sensitive discriminators to a pass, and adds up what collides", function()
    local text = "f:7:0\n 1.1: 1\n 1.257: 2\n 1.16385: 4\n 2.259: g:0\n  !CFGChecksum: 3\n !CFGChecksum: 2\n"
    local bytes = formats.parse(text, { fs_discriminators = true }):serialize()
    local base = "f:7:0\n 1.1: 7\n 2.3: g:0\n  !CFGChecksum: 3\n !CFGChecksum: 2\n"
    assert.equal(text, formats.text(bytes))
    assert.equal(base, formats.text(bytes, { fs_pass = "base" }))
    assert.equal(base, formats.text(text, { fs_pass = "base", fs_discriminators = true }))
    assert.matches("\n 1.1: 5\n 1.257: 2\n", formats.text(bytes, { fs_pass = "pass1" }), 1, true)
    assert.equal(text, formats.text(text, { fs_pass = "base" }))
  end)

  it("refuses to split contexts, which LLVM could not read back", function()
    assert.matches("split layout", select(2, formats.parse(contexts):serialize({ split = true })))
  end)

  it("reads metadata that is listed before the records", function()
    local sections = wire.unpack(contexts)
    table.insert(sections, 1, table.remove(sections))
    assert.equal(samples.contexts, formats.text(wire.pack(sections)))
  end)

  it("skips a section of an unknown type, with a note", function()
    local bytes = wire.change(plain, wire.SYMBOLS, { type = 77, payload = "?" })
    assert.equal(samples.plain, formats.text(bytes))
    assert.matches("unknown type 77", formats.notes(bytes))
  end)

  it("names what is wrong with the field's files", function()
    assert_refused(field("chain-cut.extbin"), "the metadata section runs past the end of the file")
    assert_refused(field("version-105.extbin"), "version 105 is not supported; only version 103 is")
  end)

  it("names an unknown flag", function()
    assert_refused(wire.add_flags(plain, wire.NAMES, 1 << 35), "the name table has the unknown flag 1<<35")
    assert_refused(wire.add_flags(plain, wire.RECORDS, 1 << 2), "the profile section has the unknown flag 1<<2")
  end)

  it("names the context layout of 2021", function()
    assert_refused(wire.change(contexts, wire.CONTEXTS, { payload = "" }), "2021 layout")
  end)

  local HUGE <const> = 1 << 60
  for _, case in ipairs({
    { "the count of names", plain, wire.NAMES, wire.numbers(HUGE), "runs past the end" },
    { "the count of contexts", contexts, wire.CONTEXTS, wire.numbers(HUGE), "runs past the end" },
    { "the count of offsets", plain, wire.OFFSETS, wire.numbers(HUGE), "runs past the end" },
    { "the count of lines", plain, wire.RECORDS, wire.numbers(0, 0, 0, HUGE), "runs past the end" },
    { "a name's index", plain, wire.RECORDS, wire.numbers(0, 99, 0, 0, 0), "outside the name table" },
    { "a context's index", contexts, wire.RECORDS, wire.numbers(0, 99, 0, 0, 0), "unexpected context 99" },
    { "a site", plain, wire.RECORDS, wire.numbers(0, 0, 0, 1, 65536, 0, 0, 0, 0), "65536.0 is too large" },
    { "a number's width", plain, wire.RECORDS, ("\xff"):rep(11), "does not fit in 64 bits" },
    { "a section's end", plain, wire.OFFSETS, "\0\0", "1 bytes too many" },
    { "the checksums", contexts, wire.METADATA, wire.numbers(0, 1, 0, 0, 2, 0), "two checksums" },
  }) do
    it("checks " .. case[1], function()
      assert_refused(wire.change(case[2], case[3], { payload = case[4] }), case[5])
    end)
  end

  it("checks the section table", function()
    assert_refused(wire.EXTBINARY .. string.pack("<I8", HUGE), "section table runs past the end")
    assert_refused(wire.pack({}), "no summary section")
    assert_refused(plain:sub(1, 34) .. string.pack("<i8", -1) .. plain:sub(43), "summary section runs past the end")
  end)

  it("refuses a damaged zlib stream", function()
    local bytes = formats.convert(samples.plain, { compress = true })
    local payload = wire.section(bytes, wire.RECORDS).payload
    payload = payload:sub(1, -2) .. string.char(payload:byte(-1) ~ 1)
    assert_refused(wire.change(bytes, wire.RECORDS, { payload = payload }), "compressed profile section is damaged")
  end)
end)

describe("the raw binary format", function()
  local bytes = formats.convert(samples.plain, { format = "binary" })

  it("holds a plain profile", function()
    assert.equal(wire.RAW, bytes:sub(1, #wire.RAW))
    assert.equal(samples.plain, formats.text(bytes))
  end)

  it("refuses contexts and probes, which would be misread", function()
    for text, kind in pairs({ ["[f]:1:0\n"] = "context-sensitive", [samples.nested] = "probe-based" }) do
      assert.matches(kind, select(2, formats.parse(text):serialize({ format = "binary" })), 1, true)
    end
  end)

  it("says that it leaves out attributes and vtable counts", function()
    local text = "f:1:0\n 1: 1\n 1: vtables v:1\n !Attributes: 1\n"
    assert.matches("attributes.*vtable counts", formats.notes(text, { format = "binary" }))
    assert.equal(formats.convert("f:1:0\n 1: 1\n", { format = "binary" }), formats.convert(text, { format = "binary" }))
  end)

  it("is refused, or noted, when it is cut at any byte", function()
    for size = 1, #bytes - 1 do
      local profile, message = preinline.parse(bytes:sub(1, size))
      assert.matches(profile and "may be cut short" or "byte %d+: ", message or profile:notes()[1])
    end
  end)
end)

describe("gcov", function()
  it("is read with totals summed from the counts", function()
    assert.equal(
      "main:1099511627801:4\n 2.1: 1099511627776 left:6\n 3: left:25\n  1: 20\n  1: leaf:5\n   0: 5\nleft:9:6\n 1: 9\n",
      formats.text(samples.gcov)
    )
  end)

  it("counts an alias's samples once, with a note", function()
    local func = { name = 0, head = 1, lines = { { site = 0, count = 9 } } }
    local bytes = wire.gcov({ "f" }, { func, func })
    assert.equal("f:9:2\n 0: 9\n", formats.text(bytes))
    assert.matches("the 9 samples of the repeats", formats.notes(bytes))
  end)

  it("is refused when it is cut at any byte", function()
    for size = 1, #samples.gcov - 1 do
      assert.is_string(formats.refusal(samples.gcov:sub(1, size)))
    end
  end)
end)

describe("a random profile", function()
  it("comes back the same from each format, whatever the order of its records", function()
    for seed = 1, 150 do
      local random = support.random(seed)
      local kind = samples.random_kind(random)
      local records = samples.random_records(random, kind)
      local original = table.concat(records)
      local text, binary = formats.text(original), formats.convert(original)
      local options = { compress = random(2) == 1, split = not kind.contexts and random(2) == 1 }
      assert.equal(text, formats.text(text), seed)
      assert.equal(text, formats.text(formats.convert(original, options)), seed)
      assert.equal(formats.parse(original):info().samples, formats.parse(binary):info().samples, seed)
      if not (kind.contexts or kind.probes or kind.attributes) then
        assert.equal(text, formats.text(formats.convert(original, { format = "binary" })), seed)
      end
      local hashed = formats.text(formats.convert(original, { md5 = true }))
      assert.equal(hashed, formats.text(hashed), seed)

      for i = #records, 2, -1 do
        local j = random(i)
        records[i], records[j] = records[j], records[i]
      end
      assert.equal(binary, formats.convert(table.concat(records)), seed)
    end
  end)
end)
