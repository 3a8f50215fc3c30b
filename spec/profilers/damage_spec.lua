-- Files of gperftools and pprof that cannot be used are refused with the place and the cause, and no other kind of file
-- is taken for one.
local core = require("preinline.core")
local extend = require("preinline.base.tables").extend
local format_samples = require("spec.support.format_samples")
local formats = require("spec.support.formats")
local new_bench = require("spec.support.generating")
local preinline = require("preinline")
local profilers = require("spec.support.profilers")
local support = require("spec.support")

local field, integers, words = profilers.field, profilers.integers, profilers.words

describe("a profiler's file is refused #llvm", function()
  local bench, stacks, gperftools, pprof

  lazy_setup(function()
    bench = new_bench("probes", 3)
    stacks = bench.samples
    gperftools = profilers.gperftools(stacks, profilers.maps_line(bench.mapping))
    pprof = profilers.pprof(stacks, { bench.mapping })
  end)

  lazy_teardown(function()
    bench:close()
  end)

  local function assert_refused(offset, cause, bytes)
    assert.matches(("input: byte %s: .*%s"):format(offset, cause), bench:refusal(bytes))
  end

  it("if gperftools did not finish it", function()
    local maps_start = #gperftools - #profilers.maps_line(bench.mapping)
    for _, size in ipairs({ 24, 40, 61, maps_start - 24, maps_start - 1, #gperftools - 1 }) do
      assert_refused(size, "cut short.*killed", gperftools:sub(1, size))
    end
    assert_refused(maps_start, "lists no mappings", gperftools:sub(1, maps_start))
  end)

  it("if gperftools' words make no sense", function()
    assert_refused(24, "period is 0", words(0, 3, 0, 0, 0) .. gperftools:sub(41))
    local records = { words(0, 2, 1, 1), words(1, 0, 1), words(1, -1, 1), words(-1, 1, 1), words(1, 8193, 1) }
    for _, record in ipairs(records) do
      assert_refused(40, "a record has a count of", gperftools:sub(1, 40) .. record .. gperftools:sub(41))
    end
  end)

  it("if it is two files joined", function()
    assert_refused(#gperftools, "a file of its own", gperftools:rep(2))
    assert_refused("%d+", "a file of its own", pprof:rep(2))
  end)

  it("if its gzip data is damaged, or holds damage", function()
    local packed = profilers.gzip(pprof)
    assert_refused(#packed - 3, "gzip data is cut short", packed:sub(1, -4))
    assert_refused(12, "gzip data is cut short", packed:sub(1, 12))
    assert_refused("%d+", "gzip data is damaged", packed:sub(1, 10) .. "\7" .. packed:sub(12))
    assert_refused("%d+", "gzip data is damaged", packed:sub(1, -9) .. "\0\0\0\0" .. packed:sub(-4))
    assert_refused("48 of the inflated data", "cut short", profilers.gzip(gperftools:sub(1, 48)))
  end)

  it("if it inflates to more than 1 GiB #slow #long", function()
    local zeros = profilers.gzip(("\0"):rep(1 << 24))
    assert_refused("%d+", "limit of 1 GiB", profilers.gzip(gperftools) .. zeros:rep(64))
  end)

  for name, case in pairs({
    ["a field that is cut short"] = { field(2, "abc"):sub(1, -2), "malformed or cut short" },
    ["a field of no known type"] = { "\x17", "malformed" },
    ["a number in place of a message"] = { field(4, 1), "malformed" },
    ["a number that is cut short"] = { field(2, field(1, "\x80")), "malformed" },
    ["a mapping that ends before it starts"] = { field(3, integers(900, 9, 1)), "malformed" },
    ["a missing string"] = { field(3, integers(900, 1, 2, 0, 900)), "a string that is not there" },
    ["a missing mapping"] = { field(4, integers(900, 901, 1)), "a mapping that is not there" },
    ["a missing location"] = { field(2, field(1, 900)), "a location that is not there" },
    ["a location with no id"] = { field(4, ""), "an id that is 0" },
    ["too few values"] = { field(2, field(2, 1)), "one value for each type" },
    ["a negative value"] = { field(2, field(2, -1) .. field(2, -1)), "difference of two profiles" },
    ["too many frames"] = { field(2, field(1, ("\2"):rep(8193))), "more than 8,192 frames" },
  }) do
    it("if pprof's has " .. name, function()
      assert_refused(#pprof, case[2], pprof .. case[1])
    end)
  end

  it("if pprof's has too many sample types", function()
    assert_refused("%d+", "more than 128", pprof .. field(1, ""):rep(127))
  end)

  it("if pprof's is not of CPU time", function()
    for measure, options in pairs({
      ["inuse_space %(bytes%)"] = {
        types = { "inuse_objects/count", "inuse_space/bytes" },
        period_type = "space/bytes",
      },
      ["delay"] = { types = { "contentions/count", "delay/nanoseconds" }, period_type = "contentions/count" },
      ["wall"] = { types = { "samples/count" }, period_type = "wall/nanoseconds" },
    }) do
      local message = bench:refusal(profilers.pprof({}, {}, options))
      assert.matches("input: this pprof profile measures " .. measure .. ".*not CPU time", message)
    end
  end)

  it("if pprof's has no addresses", function()
    local bytes = profilers.pprof({ { stack = { 0 } } }, { extend(bench.mapping, { start = 0 }) })
    assert.matches("input: .*no addresses", bench:refusal(bytes))
  end)

  it("if it is gperftools' profile of the heap, or of a 32-bit program", function()
    local heap = "heap profile:      1:     8 [     1:     8] @ heapprofile\n     1:     8 [     1:     8] @ 0x401000\n"
    assert.matches("profile of the heap", bench:refusal(heap))
    assert.matches("32%-bit", bench:refusal(string.pack("<I4I4I4I4I4I4I4I4", 0, 3, 0, 100, 0, 0, 1, 0)))
  end)

  it("in place of one of LLVM's profiles", function()
    for name, bytes in pairs({ gperftools = gperftools, pprof = profilers.gzip(pprof) }) do
      local _, message = preinline.read(bench.scratch:write("input", bytes))
      assert.matches("format of " .. name .. ".*preinline generate", message)
    end
  end)

  it("or read, whatever byte is damaged", function()
    local random = support.random(1)
    for _ = 1, support.seeds(100) do
      local bytes = random(2) == 1 and pprof or gperftools
      local at = random(#bytes)
      local made, message = bench:try(bytes:sub(1, at - 1) .. string.char(random(0, 255)) .. bytes:sub(at + 1))
      assert.truthy(made or message:find("input", 1, true), message)
    end
  end)
end)

describe("no profile of LLVM's is taken for a profiler's file", function()
  local function holds_samples(bytes)
    local scratch <close> = support.scratch()
    local _ <close>, found = core.open_input(scratch:write("input", bytes))
    return found
  end

  it("in any format, gzipped or not", function()
    for _, format in ipairs({ "text", "binary", "extbinary" }) do
      local bytes = formats.convert(format_samples.plain, { format = format })
      assert.is_false(holds_samples(bytes))
      assert.is_false(holds_samples(profilers.gzip(bytes)))
    end
    assert.is_false(holds_samples(format_samples.gcov))
  end)

  it("whatever printable character its text starts with", function()
    for first = 33, 126 do
      local text = string.char(first) .. ("Hx"):rep(70) .. ":10:1\n 1: 10\n"
      assert.is_false(holds_samples(text))
      assert.is_false(holds_samples("\n" .. text))
    end
  end)
end)
