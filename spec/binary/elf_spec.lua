-- Opening ELF binaries: damaged files, separate debug files, and the checks of a binary against a profile.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")

describe("a binary", function()
  local scratch
  before_each(function()
    scratch = support.scratch()
  end)
  after_each(function()
    scratch:close()
  end)

  local function run(line)
    return binaries.run(scratch, line)
  end

  local function refusal(path, options)
    local binary, message = preinline.binary(path, options)
    assert.is_nil(binary)
    return message
  end

  local function size_of_part(path, options)
    local found, notes = binaries.measure(path, binaries.sized_profile(false), options)
    return found["top:2 @ part"], notes
  end

  it("must be a whole, linked ELF file", function()
    local whole = support.read(binaries.build_sized(scratch, "app", "-g", "gcc"))
    binaries.build_sized(scratch, "app.o", "-c", "gcc")
    run("mkfifo pipe")
    scratch:write("text", "main:1:1\n")
    scratch:write("empty", "")
    scratch:write("cut", whole:sub(1, -100))
    for name, expected in pairs({
      missing = "No such file",
      text = "not an ELF file",
      empty = "not an ELF file",
      pipe = "a pipe",
      ["."] = "a folder",
      ["app.o"] = "an object file",
      cut = "cut short",
    }) do
      local message = refusal(scratch:path(name))
      assert.equal(1, (message:find(scratch:path(name), 1, true)))
      assert.matches(expected, message)
    end
  end)

  it("is sized or refused by name, whichever bytes are damaged #llvm", function()
    local whole = support.read(binaries.build_sized(scratch, "app", "-g " .. binaries.PROBES))
    local random, outcomes = support.random(5), { sized = 0, exact = 0, refused = 0 }
    for _ = 1, 400 do
      local damaged = whole
      for _ = 1, 6 do
        local at = random(#whole)
        damaged = damaged:sub(1, at - 1) .. string.char(random(0, 255)) .. damaged:sub(at + 1)
      end
      local binary <close>, message = preinline.binary(scratch:write("damaged", damaged))
      local profile <close> = binaries.sized_profile(true)
      local sizes
      if binary then
        sizes, message = binary:sizes(profile)
      end
      if sizes then
        -- The damage may have hit what the size is read from, and then only the form of the answer is certain.
        local bytes, source = sizes:of(profile:find("top:2 @ part"))
        assert.equal(source ~= "lines", math.type(bytes) == "integer" and bytes >= 0)
        outcomes.sized = outcomes.sized + 1
        outcomes.exact = outcomes.exact + (bytes == 400 and source == "context" and 1 or 0)
      else
        assert.matches("damaged: ", message, 1, true)
        outcomes.refused = outcomes.refused + 1
      end
    end
    assert.is_true(outcomes.sized > 50 and outcomes.refused > 10)
    assert.is_true(outcomes.exact > 0.8 * outcomes.sized, "most damage misses the inlinee, which has 400 bytes")
  end)

  for _, method in ipairs({ "zlib", "zstd" }) do
    it("is refused with the section's name when its " .. method .. " data is damaged #llvm", function()
      binaries.build_sized(scratch, "app", "-g")
      run(("llvm-objcopy-22 --compress-debug-sections=%s app packed"):format(method))
      local whole = support.read(scratch:path("packed"))
      local start = tonumber(run("llvm-readelf-22 -SW packed"):match("%.debug_info +PROGBITS +%x+ (%x+)"), 16)
      local size = string.unpack("<I8", whole, start + 9)
      for _, case in ipairs({
        { 0, "\9", "its method is neither zlib nor zstd" },
        { 8, string.pack("<I8", size - 1), "it is damaged" },
        { 8, string.pack("<I8", size + 1), "it is damaged" },
        { 8, string.pack("<i8", -1), "it is damaged" },
        { 24, "junk", "it is damaged" },
      }) do
        local at, bytes, cause = start + case[1], case[2], case[3]
        local path = scratch:write("bad", whole:sub(1, at) .. bytes .. whole:sub(at + #bytes + 1))
        assert.equal(path .. ": cannot inflate section .debug_info: " .. cause, refusal(path))
      end
    end)
  end

  it("is refused with the offset when its probes are cut short or nested without end #llvm", function()
    local path = binaries.build_sized(scratch, "app", "-g " .. binaries.PROBES)
    for content, expected in pairs({
      [string.pack("<I8", 1) .. "\2\0\1"] = "byte 11: the section ends inside a probe",
      [string.pack("<I8", 1) .. "\255\255\255\255\127"] = "too large",
      [(string.pack("<I8", 1) .. "\0\1\1"):rep(5000)] = "nested too deeply",
    }) do
      scratch:write("section", content)
      run("llvm-objcopy-22 --update-section .pseudo_probe=section app bad")
      assert.matches("bad: section %.pseudo_probe, .*" .. expected, refusal(scratch:path("bad")))
    end
    assert.same({ dwarf = true, probes = true }, assert(preinline.binary(path)):info())
  end)

  describe("with a separate debug file", function()
    local function split(flags)
      binaries.build_sized(scratch, "full", "-g " .. flags, "gcc")
      run("objcopy --only-keep-debug full app.debug && objcopy --strip-all --add-gnu-debuglink=app.debug full app")
      return scratch:path("app")
    end

    it("finds it by its link, beside it or in .debug", function()
      local path = split("-Wl,--build-id=none")
      assert.equal("400 context", (size_of_part(path)))
      run("mkdir .debug && mv app.debug .debug")
      assert.equal("400 context", (size_of_part(path)))
      assert.matches("/%.debug/app%.debug$", assert(preinline.binary(path)):info().debug_file)
    end)

    it("takes it by name, or from a folder by build id", function()
      local path = split("-Wl,--build-id=0xabcdef01")
      run("mkdir -p root/.build-id/ab empty && mv app.debug root/.build-id/ab/cdef01.debug")
      assert.equal("400 context", (size_of_part(path, { debug_file = scratch:path("root") })))
      assert.equal("400 context", (size_of_part(path, { debug_file = scratch:path("root/.build-id/ab/cdef01.debug") })))
      assert.matches("holds no debug file", refusal(path, { debug_file = scratch:path("empty") }))
      assert.matches("holds no DWARF", refusal(path, { debug_file = path }))
      local _, message = assert(preinline.binary(path)):sizes(binaries.sized_profile(false))
      assert.matches("it is stripped, so give its debug file", message)
    end)

    it("finds it by build id when the program has no section headers #llvm", function()
      split("-Wl,--build-id=0xabcdef01")
      run("mkdir -p root/.build-id/ab && mv app.debug root/.build-id/ab/cdef01.debug")
      run("llvm-objcopy-22 --strip-sections app bare")
      assert.equal("400 context", (size_of_part(scratch:path("bare"), { debug_file = scratch:path("root") })))
    end)

    it("does not inflate the DWARF that it replaces", function()
      split("-Wl,--build-id=sha1")
      run("objcopy --compress-debug-sections=zlib full packed")
      local whole = support.read(scratch:path("packed"))
      local stream = tonumber(run("readelf -SW packed"):match("%.debug_info +PROGBITS +%x+ (%x+)"), 16) + 24
      local path = scratch:write("bad", whole:sub(1, stream) .. "junk" .. whole:sub(stream + 5))
      assert.matches("cannot inflate section %.debug_info", refusal(path))
      assert.equal("400 context", (size_of_part(path, { debug_file = scratch:path("app.debug") })))
    end)

    for _, flags in ipairs({ "-Wl,--build-id=sha1", "-Wl,--build-id=none" }) do
      it("never uses one from another build, with " .. flags, function()
        split(flags)
        run("objcopy --strip-debug --add-gnu-debuglink=app.debug full app")
        local other = binaries.build_sized(scratch, "app.debug", "-g -fno-omit-frame-pointer " .. flags, "gcc")
        assert.matches("comes from another build", refusal(scratch:path("app"), { debug_file = other }))
        local size, notes = size_of_part(scratch:path("app"))
        assert.equal("nil lines", size)
        assert.matches("app%.debug was not used", notes)
      end)
    end
  end)

  it("falls back on symbols, with a warning, when its split DWARF is missing #llvm", function()
    local path = binaries.build_sized(scratch, "app", "-g -gsplit-dwarf " .. binaries.PROBES)
    run("rm *.dwo")
    local found, notes = binaries.measure(path, binaries.sized_profile(true))
    assert.equal(binaries.symbol_size(path, "apart") .. " symbol", found["top:5 @ apart"])
    assert.matches("split DWARF of 1 unit is missing, starting with .*sized%.dwo.*%.dwp", notes)
  end)

  it("gives hashed names their text, those of inlinees included", function()
    local binary <close> = assert(preinline.binary(binaries.build_sized(scratch, "app", "-g", "gcc")))
    local text = ("[%s:2 @ %s]:5:5\n 1: 5 %s:3 %s:2\n"):format(
      preinline.guid("top"),
      preinline.guid("part"),
      preinline.guid("apart"),
      preinline.guid("stranger")
    )
    local profile <close> = assert(preinline.parse(text))
    assert.same({ 3, 1 }, { binary:name_profile(profile) })
    local expected = ("[top:2 @ part]:5:5\n 1: 5 apart:3 %s:2\n"):format(preinline.guid("stranger"))
    assert.equal(expected, profile:serialize({ format = "text" }))
  end)

  it("is the wrong one if it shares only main, or the smaller part, with the profile", function()
    scratch:write("main.c", "int main(void) { return 0; }\n")
    local binary <close> = assert(preinline.binary(binaries.build_sized(scratch, "app", "-g main.c", "gcc")))
    local function judge(text)
      local profile <close> = assert(preinline.parse(text))
      local sizes, message = binary:sizes(profile)
      return sizes and table.concat(profile:notes(), "\n") or "error: " .. message
    end
    local strangers = ""
    for i = 1, 99 do
      strangers = strangers .. ("[f%d]:%d:1\n 1: %d\n"):format(i, i, i)
    end
    assert.matches("^error: .*only 1 of the profile's 2 functions is in", judge("[main:1 @ f]:1:1\n 1: 1\n"))
    assert.matches("^error: .*only 1 of the profile's 100 functions", judge("[top]:1:1\n 1: 1\n" .. strangers))
    assert.matches(
      "^warning: .*no trace of 99 of the profile's functions, with 4950 samples; the hottest is f99$",
      judge("[top]:9000:1\n 1: 9000\n" .. strangers)
    )
    assert.equal("", judge("[main]:1:1\n 1: 1\n"))
  end)

  it("warns of a stale checksum, with the function and its samples #llvm", function()
    local path = binaries.build_sized(scratch, "app", "-g " .. binaries.PROBES)
    local stale = "[apart]:70:1\n 1: 70\n !CFGChecksum: 99\n[unused:7 @ apart]:7:1\n 1: 7\n !CFGChecksum: 99\n"
    local _, notes = binaries.measure(path, binaries.sized_profile(true, stale))
    local expected = "warning: %s: the profile of apart is stale, with 77 samples at stake: "
      .. "its checksum is 99, and the binary's is %d"
    assert.equal(expected:format(path, binaries.checksum(1)), notes)
  end)

  it("warns when only one of it and the profile has probes #llvm", function()
    local _, notes = binaries.measure(binaries.build_sized(scratch, "app", "-g"), binaries.sized_profile(true))
    assert.matches("built without probes, but the profile has them", notes)
  end)
end)
