-- The text of `perf script`, as each version prints it and as users save it.
local generating = require("spec.support.generating")
local perf_script = require("spec.support.perf_script")
local support = require("spec.support")

local it = support.has_llvm and it or pending

describe("the text of perf script", function()
  local bench, clean, once, twice

  lazy_setup(function()
    if support.has_llvm then
      bench = generating("probes", 600)
      clean = bench:script()
      once, twice = bench:make(clean), bench:make(clean:rep(2))
    end
  end)

  lazy_teardown(function()
    return bench and bench:close()
  end)

  -- Each is the arguments of a gsub.
  for name, change in pairs({
    ["CRLF"] = { "\n", "\r\n" },
    ["a byte order mark"] = { "^", "\xef\xbb\xbf" },
    ["trailing spaces"] = { "\n", "  \n" },
    ["no blank lines"] = { "\n\n", "\n" },
    ["more blank lines"] = { "\n\n", "\n\n \n\n" },
    ["no last line feed"] = { "%s+$", "" },
    ["spaces for tabs"] = { "\t", "    " },
    ["the comments of --header"] = { "^", "# ========\n# cmdline : perf record -b ./app\n#\n" },
    ["symbols after the frames"] = { "(\t *%x+)\n", "%1 f<a/b>::g(int)+0x1c (/bin/app)\n" },
    ["a heading above each stack"] = { "\n\n\t", "\n\napp  7 [001] 12.5: 1000 cycles:u:\n\t" },
    ["a short pid above each stack"] = { "\t.-\n\n", "   71 \n%0" },
    ["a long pid above each stack"] = { "\t.-\n\n", "234567 \n%0" },
    ["a period above each stack"] = { "\t.-\n\n", "      1000 \n%0" },
    ["text before the mapping"] = { "^", "app 7 12.5: " },
    ["the branch types of perf 6.1"] = { "/P/%-/%-/0 ", "/P/-/-/0/ " },
    ["the branch fields of later versions"] = { "/P/%-/%-/0 ", "/MN/-/-/12/COND/SPEC_CORRECT_PATH " },
    ["the older form of mapping"] = { "MMAP2 (.-) fe:00 109 192%]: r%-xp", "MMAP %1]: x" },
  }) do
    it("reads the same with " .. name, function()
      local changed = clean:gsub(table.unpack(change))
      assert.are_not.equal(clean, changed)
      local made, figures, notes = bench:make(changed)
      assert.equal(once, made)
      assert.equal(#bench.samples, figures.samples_read)
      assert.not_matches("warning", notes)
    end)
  end

  it("counts a sample as often as the number above it says", function()
    local made, figures = bench:make((clean:gsub("\t.-\n\n", "2\n%0")))
    assert.equal(twice, made)
    assert.equal(2 * #bench.samples, figures.samples_read)
  end)

  it("reads addresses of any width", function()
    for _, start in ipairs({ 0x1000, 0xfffff800, 0xffffffff81000000 }) do
      local mapping, samples = bench:place(start)
      assert.equal(once, (bench:make(perf_script.mmap(mapping) .. perf_script.samples(samples))))
    end
  end)

  it("reads stacks that hold file offsets, as perf 6.1 prints them", function()
    local _, offsets = bench:place(bench.mapping.offset)
    for i, sample in ipairs(offsets) do
      sample.branches = bench.samples[i].branches
    end
    local made, _, notes = bench:make(bench:script(offsets))
    assert.equal(once, made)
    assert.matches("its stacks hold file offsets", notes)
  end)

  it("keeps the mappings of several processes, and takes one's with pid", function()
    local other, samples = bench:place(0x7f0000400000, { pid = 2 })
    local text = perf_script.mmap(other) .. clean .. perf_script.samples(samples)
    assert.equal(twice, (bench:make(text)))
    local made, figures = bench:make(text, { pid = 2 })
    assert.equal(once, made)
    assert.equal(#samples, figures.left_out.other_process)
  end)

  it("warns if another process has code at the same addresses", function()
    local other = perf_script.mmap((bench:place(bench.mapping.start, { pid = 2, path = "/bin/other" })))
    for _, text in ipairs({ other .. clean, clean .. other }) do
      assert.matches("process 2 has code at the binary's addresses.*give perf.data", select(3, bench:make(text)))
    end
    assert.matches("process 2 has", select(3, bench:make(clean .. other:gsub("other", "app"), { pid = 1 })))
    assert.not_matches("warning", select(3, bench:make(clean .. other:gsub("other", "app"))))
  end)

  it("finds a sample's mapping among those of many processes, up to a limit #slow", function()
    local function crowd(count)
      local lines = {}
      for i = 1, count do
        lines[i] =
          perf_script.mmap({ pid = i, start = 0x7f0000000000 + (i << 16), size = 4096, offset = 0, path = "/app" })
      end
      return table.concat(lines)
    end
    assert.equal(once, (bench:make(crowd(1000) .. clean)))
    assert.matches("up to 50000 places; give perf.data", bench:refusal(crowd(50010) .. clean))
  end)

  it("takes a binary with no mapping to lie where it was linked, with a warning", function()
    local made, _, notes = bench:make(perf_script.samples(bench.linked))
    assert.equal(once, made)
    assert.matches("no line says where .*app was loaded.*%-%-show%-mmap%-events", notes)
    assert.matches("no sample is in app.*%-%-show%-mmap%-events", bench:refusal(perf_script.samples(bench.samples)))
  end)

  it("keeps the samples before a cut, with a warning", function()
    local last = perf_script.samples({ bench.samples[1] })
    for _, length in ipairs({ 9, 18, #last - 200, #last - 9 }) do
      local made, figures, notes = bench:make(clean .. last:sub(1, length))
      assert.equal(once, made)
      assert.equal(1, figures.left_out.cut_short)
      assert.matches("the text ends inside a sample", notes)
    end
  end)

  it("ends a list at a malformed branch, and says where", function()
    local sample = { stack = bench.samples[1].stack, branches = { table.unpack(bench.samples[1].branches, 1, 5) } }
    local text = perf_script.samples({ sample })
    local made, _, notes = bench:make(clean .. text:gsub("\n\n", " 0x12g4/0x1/P/-/-/0  0x5/0x6/P/-/-/0\n\n"))
    assert.equal(bench:make(clean .. text), made)
    assert.matches("1 sample is damaged, the first at byte " .. #clean + 18 * #sample.stack, notes)
  end)

  it("refuses branches that are all calls, as from --call-graph lbr", function()
    local samples = {}
    for i, sample in ipairs(bench.linked) do
      samples[i] = { stack = sample.stack, branches = {} }
      for _, branch in ipairs(sample.branches) do
        table.insert(samples[i].branches, bench.program.at[branch[1]].flow == "call" and branch or nil)
      end
    end
    assert.matches("--call-graph lbr", bench:refusal(perf_script.samples(samples)), 1, true)
  end)

  it("refuses at once a line with no end", function()
    assert.matches("no sample ends within 16 MiB", bench:refusal(clean .. (" 0x1/0x2/P/-/-/0"):rep(3 << 20)))
  end)

  it("names the cause for other encodings and line ends, a compressed file and a profile", function()
    assert.matches("lines end with LF or CRLF", bench:refusal((clean:gsub("\n", "\r"))))
    assert.matches("UTF%-16", bench:refusal("\xff\xfe" .. clean:sub(1, 500):gsub(".", "%0\0")))
    assert.matches("compressed with gzip", bench:refusal("\x1f\x8b\8\0"))
    assert.matches("neither perf.data nor the text", bench:refusal("main:10:1\n 1: 10\n"))
  end)
end)
