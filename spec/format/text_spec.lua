local formats = require("spec.support.formats")
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local wire = require("spec.support.wire")

local function field(name)
  return support.read(support.fixture("field/" .. name))
end

describe("the text format", function()
  for _, kind in ipairs({ "plain", "nested", "contexts" }) do
    local text = samples[kind]

    it("writes a " .. kind .. " profile as it was read", function()
      assert.equal(text, formats.text(text))
      assert.equal("", formats.notes(text, { format = "text" }))
    end)

    it("reads a " .. kind .. " profile as editors save it", function()
      for _, saved in ipairs({
        (text:gsub("\n", "\r\n")),
        (text:gsub("\n", " \t \n")),
        (text:gsub("\n", "\n\n   \n  # a comment\n\t\r\n")),
        "\xef\xbb\xbf# a comment\n" .. text,
        text:sub(1, -2),
      }) do
        assert.equal(text, formats.text(saved))
      end
    end)
  end

  it("reads the field's files with CRLF and a byte order mark", function()
    assert.equal(formats.text(field("chain.prof")), formats.text(field("chain-crlf.prof")))
    assert.equal(formats.text(field("chain.prof")), formats.text(field("chain-bom.prof")))
  end)

  for _, case in ipairs({
    { "a frame with no site", "[a @ b]:1:0\n", "[a:0 @ b]:1:0\n" },
    { "the largest site", "[a:65535.4294967295 @ b]:0:0\n 65535: 0\n" },
    { "C++ names in a context", "[a::b:1 @ c::d<x, y> @ e::f]:1:0\n", "[a::b:1 @ c::d<x, y>:0 @ e::f]:1:0\n" },
    { "an @ inside a name", "[f@plt:1 @ ?g@@YAXXZ]:1:0\n" },
    { "a colon in the last frame's name", "[a.c:f:1 @ b.c:g:0]:1:0\n" },
    { "extra spaces around a frame", "[ a:1  @  b ]:1:0\n", "[a:1 @ b]:1:0\n" },
    { "a target twice on one line", "f:9:0\n 1: 9 g:4 g:5\n", "f:9:0\n 1: 9 g:9\n" },
    { "a target beside its MD5", "f:9:0\n 1: 9 15822663052811949562:4 main:5\n", "f:9:0\n 1: 9 main:9\n" },
    { "targets with colons and spaces", "f:9:0\n 1: 9 z:4:5  x::y<char *>:3\n", "f:9:0\n 1: 9 z:4:5 x::y<char *>:3\n" },
    { "any spacing after a site", "f:9:0\n 1:25\n 2:  7\n 3:\t8\n", "f:9:0\n 1: 25\n 2: 7\n 3: 8\n" },
    { "repeats, which add up", "f:1:2\n 1: 3\n 1: 4\nf:5:6\n 1: 7\n", "f:6:8\n 1: 14\n" },
    { "a line after an inlinee", "f:3:0\n 2: g:2\n  1: 2\n 1: 1\n", "f:3:0\n 1: 1\n 2: g:2\n  1: 2\n" },
    {
      "attributes before a checksum",
      "f:0:0\n !Attributes: 2\n !CFGChecksum: 5\n",
      "f:0:0\n !CFGChecksum: 5\n !Attributes: 2\n",
    },
    { "files that were joined", "\xef\xbb\xbff:2:0\n !Flat\n\xef\xbb\xbfg:1:0\n", "f:2:0\ng:1:0\n" },
    { "a first name like another file's signature", "PERFILE2_open:1:0\n" },
  }) do
    it("reads " .. case[1], function()
      assert.equal(case[3] or case[2], formats.text(case[2]))
    end)
  end

  for _, case in ipairs({
    { "a site that is no number", "[a:x.y @ b]:1:0\n", 1, "'x.y' is not a site" },
    { "a negative site", "[a:-1 @ b]:1:0\n", 1, "'-1' is not a site" },
    { "a frame's site that is too large", "[f]:1:0\n[a:65536 @ b]:1:0\n", 2, "'65536' is not a site" },
    { "a line's site that is too large", "f:1:0\n 65536.1: 1\n", 2, "'65536.1' is not a site" },
    { "a discriminator that is too large", "f:1:0\n 1.4294967296: 1\n", 2, "is not a site" },
    { "a site on the last frame", "[a:1 @ b:7]:1:0\n", 1, "takes no site" },
    { "an @ without its spaces", "[main:2@left]:1:0\n", 1, "expected ' @ '" },
    { "an inner @ without its spaces", "[main:2@left:1 @ leaf]:1:0\n", 1, "expected ' @ '" },
    { "an @ with one space", "[main @left]:1:0\n", 1, "expected ' @ '" },
    { "an empty context", "[]:1:0\n", 1, "name is missing" },
    { "an empty frame", "[a:1 @ ]:1:0\n", 1, "name is missing" },
    { "an open bracket", field("open-bracket.prof"), 1, "no closing ']'" },
    { "a NUL in a name", "f:1:0\n 1: 1 g\0h:1\n", 2, "NUL byte" },
    { "a NUL in a count", "f:1:0\n 1: 1\0\n", 2, "NUL byte" },
    { "a NUL in a comment", "f:1:0\n# \0\n", 2, "NUL byte" },
    { "lines that end in CR alone", "f:1:0\r 1: 1\rg:1:0\r", 1, "carriage return" },
    { "a line hidden behind a CR in a comment", "f:1:0\n# a\r 1: 1\n", 2, "carriage return" },
    { "two checksums", "[f]:1:0\n !CFGChecksum: 1\n[f]:1:0\n !CFGChecksum: 2\n", 4, "two checksums, 1 and 2" },
    { "a plain record among contexts", "[f]:1:0\n\ng:1:0\n", 3, "cannot be mixed" },
    { "a context among plain records", "g:1:0\n[f]:1:0\n", 2, "cannot be mixed" },
    { "an inlinee in a context", "[f]:1:0\n 1: g:1\n", 2, "inlinee inside a context" },
    { "a tab indent", "f:1:0\n\t1: 1\n", 2, "tab" },
    { "a count past 64 bits", "f:1:0\n 1: 18446744073709551616\n", 2, "expected a count up to" },
    { "a total past 64 bits", "f:18446744073709551616:0\n", 1, "is not a whole number" },
    { "a target with no count", "f:1:0\n 1: 1 g\n", 2, "expected 'name:count'" },
    { "an unknown key", "f:1:0\n !Checksum: 1\n", 2, "not '!Checksum: 1'" },
    { "attributes past 32 bits", "f:1:0\n !Attributes: 4294967296\n", 2, "32 bits" },
    { "a lost header", "f:1:0\n !CFGChecksum: 1\n 1: 1\n", 3, "header may be missing" },
    { "a line before any header", " 1: 1\n", 1, "expected a header" },
    { "terminal escapes, without repeating them", "\27[2J\n", 1, "not '?[2J'" },
  }) do
    it("refuses " .. case[1], function()
      local message = formats.refusal(case[2])
      assert.matches("^in%.prof:" .. case[3] .. ": ", message)
      assert.matches(case[4], message, 1, true)
    end)
  end

  it("reads back what it prints from a nested MD5 profile", function()
    local hashed = formats.convert(samples.plain, { md5 = true })
    local text = formats.text(hashed)
    assert.matches("\n 3: " .. preinline.guid("left") .. ":557\n", text, 1, true)
    assert.equal(formats.convert(hashed), formats.convert(text))
    assert.matches("MD5 names", formats.notes(hashed, { format = "text" }))
  end)

  it("writes a site's vtable counts once, though it has a line and an inlinee", function()
    local text = "f:2:0\n 1: 1\n 1: vtables v:1 \n 1: g:1\n 2: vtables w:1 \n"
    assert.equal(text, formats.text(text))
  end)

  it("marks functions without inlinees in the split layout", function()
    local text = "f:2:0\n 1: g:1\nh:1:0\n"
    assert.equal(text .. " !Flat\n", formats.convert(text, { format = "text", split = true }))
  end)

  it("refuses to write a name that would read back as something else", function()
    local cases = {
      ["NAME:1:0\n"] = { "[a", "#a", " a", "a\nb", "adcg*704", wire.RAW, "\xef\xbb\xbfa" },
      ["[NAME]:1:0\n"] = { "a @ b", "a:1@b", "a ", "a:" },
      ["f:1:0\n 1: NAME:1\n"] = { "3d", "vtables a" },
      ["f:1:0\n 1: 1 NAME:1\n"] = { "a:1 b" },
    }
    for text, names in pairs(cases) do
      local bytes = formats.convert(text)
      for _, name in ipairs(names) do
        local payload = wire.section(bytes, wire.NAMES).payload:gsub("NAME", { NAME = name })
        local profile = formats.parse(wire.change(bytes, wire.NAMES, { payload = payload }))
        assert.matches("cannot hold the name", select(2, profile:serialize({ format = "text" })))
      end
    end
  end)

  it("warns that LLVM misreads a colon in a context's name", function()
    assert.matches("'a::b' at its colon", formats.notes("[a::b]:1:0\n", { format = "text" }))
  end)
end)

describe("a file of another kind", function()
  local utf16 = samples.plain:gsub(".", "%0\0")
  for _, case in ipairs({
    { "an empty file", field("empty.prof"), "the file is empty" },
    { "a file of comments", "# nothing\n\n", "the file is empty" },
    { "UTF-16", "\xff\xfe" .. utf16, "UTF-16" },
    { "UTF-16 with no mark", utf16, "UTF-16" },
    { "big-endian UTF-16", "\xfe\xff\0" .. utf16, "UTF-16" },
    { "gzip", "\x1f\x8b\8\0\0\0\0\0\0\3", "gzip" },
    { "perf.data", "PERFILE2h\0\0\0\0\0\0\0", "perf.data" },
    { "a program", "\127ELF\2\1\1\0", "ELF binary" },
    { "a raw instrumentation profile", "\x81rforpl\xff\10\0\0\0", "instrumentation profile" },
    { "an indexed instrumentation profile", "\xfflprofi\x81\12\0\0\0", "instrumentation profile" },
    { "an IR instrumentation profile as text", "# IR level\n:ir\nmain\n", "instrumentation profile" },
    { "a front-end instrumentation profile as text", "main\n# Func Hash:\n7\n", "instrumentation profile" },
    { "the compact binary format", "\x82" .. wire.EXTBINARY:sub(2), "compact binary" },
    { "a newer gcov file", "adcg\2\0\0\0\0\0\0\0", "gcov version 2" },
  }) do
    it("is named when it is " .. case[1], function()
      local message = formats.refusal(case[2])
      assert.matches("^in%.prof: ", message)
      assert.matches(case[3], message, 1, true)
    end)
  end
end)
