-- Specs of the reader of perf.data (csrc/perf/data). Each writes the samples of a small program in one of the forms
-- that perf can give a recording, and checks the profile, the counts of samples used and left out, or the error.
local generating = require("spec.support.generating")
local perf_data = require("spec.support.perf_data")
local support = require("spec.support")

describe("perf.data #llvm", function()
  local bench, once, twice

  lazy_setup(function()
    bench = generating("probes", 600)
    once, twice = bench:make(bench:script()), bench:make(bench:script():rep(2))
  end)

  lazy_teardown(function()
    bench:close()
  end)

  describe("is read", function()
    it("as a file, and in the form for pipes", function()
      assert.equal(once, (bench:make(perf_data.file(bench:records()))))
      assert.equal(once, (bench:make(perf_data.pipe(bench:records()))))
    end)

    it("compressed, with records that span the pieces", function()
      for _, is_second_form in ipairs({ false, true }) do
        local pieces = perf_data.compressed(table.concat(bench:records()), 1001, is_second_form)
        assert.equal(once, (bench:make(perf_data.file(pieces))))
      end
    end)

    it("past records of unknown types, and payloads that lie outside their records", function()
      local records = bench:records()
      table.insert(records, 2, perf_data.record(200, ("\9"):rep(16)))
      table.insert(records, 9, perf_data.record(66, string.pack("<I4I4", 24, 0)) .. ("\9"):rep(24))
      table.insert(records, 20, perf_data.record(71, string.pack("<i8", 300000)) .. ("\9"):rep(300000))
      assert.equal(once, (bench:make(perf_data.pipe(records))))
    end)

    it("with a mapping that comes a round after its samples", function()
      local records = bench:records({}, nil, { time = 50 })
      table.move({ perf_data.round(), perf_data.mmap(bench.mapping), perf_data.round() }, 1, 3, #records + 1, records)
      assert.equal(once, (bench:make(perf_data.file(records))))
    end)

    it("from a folder of `perf record --threads`", function()
      local folder = bench.scratch:path("threads")
      support.must({ "mkdir", folder })
      local header = perf_data.header(8, {})
      local listed = header:sub(1, 72) .. string.pack("<i8", 1 << 24) .. header:sub(81)
      support.write(folder .. "/data", listed .. perf_data.round() .. string.pack("<i8i8i8", #header + 24, 8, 1))
      support.write(folder .. "/data.0", table.concat(bench:records({})))
      support.write(folder .. "/data.1", table.concat(bench:records()))
      local result = support.preinline("generate", folder, "-b", bench.program.path, "--format", "text", "-o", "-")
      assert.equal(twice, result.stdout)
      assert(os.rename(folder .. "/data.1", folder .. "/data.2"))
      result = support.preinline("generate", folder, "-b", bench.program.path, "-o", "-")
      assert.matches("error: .*data%.1: cannot read", result.stderr)
    end)

    it("with several events, and says that it added them up", function()
      local records = bench:records(bench:records(), nil, { event = 2 })
      local made, _, notes = bench:make(perf_data.file(records, { events = 2 }))
      assert.equal(twice, made)
      assert.matches("the samples of 2 events were added together", notes)
    end)

    it("with lost records, and reports them", function()
      local _, figures, notes =
        bench:make(perf_data.file(bench:records({ perf_data.mmap(bench.mapping), perf_data.lost(7) })))
      assert.equal(7, figures.lost_records)
      assert.matches("perf lost 7 records", notes)
    end)
  end)

  describe("keeps mappings", function()
    it("by process", function()
      local other, samples = bench:place(0x7f0000400000, { pid = 2 })
      local records = bench:records({ perf_data.mmap(bench.mapping), perf_data.mmap(other) })
      local bytes = perf_data.file(bench:records(records, samples, { pid = 2 }))
      assert.equal(twice, (bench:make(bytes)))
      local made, figures = bench:make(bytes, { pid = 2 })
      assert.equal(once, made)
      assert.equal(#samples, figures.left_out.other_process)
      assert.matches("process 3 has no sample in app; check %-%-pid", bench:refusal(bytes, { pid = 3 }))
    end)

    it("through a fork, and not through an exec", function()
      local records = { perf_data.mmap(bench.mapping), perf_data.fork({ pid = 2, parent = 1, time = 2 }) }
      bench:records(records, nil, { pid = 2, time = 3 })
      records[#records + 1] = perf_data.comm({ pid = 2, exec = true, time = 4 })
      local made, figures = bench:make(perf_data.file(bench:records(records, nil, { pid = 2, time = 5 })))
      assert.equal(once, made)
      assert.equal(#bench.samples, figures.left_out.outside_binaries)
    end)

    it("until another file covers them, whatever the order of the records", function()
      local cover = perf_data.mmap((bench:place(bench.mapping.start, { path = "/lib/other.so", time = 10 })))
      local records = bench:records({ cover }, nil, { time = 11 })
      bench:records(records, nil, { time = 9 })[#records + 1] = perf_data.mmap(bench.mapping)
      assert.equal(once, (bench:make(perf_data.file(records))))
    end)

    it("of code alone, and by file offset whatever the size of a page", function()
      local code = bench.mapping
      local wide = { start = code.start - code.offset, size = 0x10000, offset = 0, path = code.path }
      local data = bench:place(code.start + 0x40, { protection = "r--p" })
      assert.equal(once, (bench:make(perf_data.file(bench:records({ perf_data.mmap(wide), perf_data.mmap(data) })))))
    end)
  end)

  describe("matches a binary", function()
    local OTHER_ID <const> = ("\7"):rep(20)

    it("by build id, under any name", function()
      local mapping = bench:place(bench.mapping.start, { path = "/old/name (deleted)" })
      local listed = { build_ids = { ["/old/name"] = bench.program.build_id } }
      assert.equal(once, (bench:make(perf_data.file(bench:records({ perf_data.mmap(mapping) }), listed))))
      mapping.build_id = bench.program.build_id
      assert.equal(once, (bench:make(perf_data.pipe(bench:records({ perf_data.mmap(mapping) })))))
    end)

    it("and refuses another build of its name", function()
      local late = bench:records()
      late[#late + 1] = perf_data.build_id("/bin/app", OTHER_ID)
      local listed = perf_data.file(bench:records(), { build_ids = { ["/bin/app"] = OTHER_ID } })
      for _, bytes in ipairs({ listed, perf_data.pipe(late) }) do
        assert.matches("another build: .*build id 0707.*give the binary that was recorded", bench:refusal(bytes))
      end
    end)

    it("and leaves out another build that ran beside it", function()
      local other, samples = bench:place(0x7f0000400000, { pid = 2, build_id = OTHER_ID })
      local records =
        bench:records(bench:records({ perf_data.mmap(bench.mapping), perf_data.mmap(other) }), samples, { pid = 2 })
      local made, figures, notes = bench:make(perf_data.file(records))
      assert.equal(once, made)
      assert.equal(#samples, figures.left_out.other_build)
      assert.matches("some samples are of another build", notes)
    end)
  end)

  describe("that is not whole", function()
    it("gives the whole records before a cut, with a warning", function()
      local records = bench:records()
      local bytes, half = perf_data.file(records), { table.unpack(bench.samples, 1, 300) }
      local cut = #perf_data.file({ table.unpack(records, 1, 301) }) + 13
      local made, _, notes = bench:make(bytes:sub(1, cut))
      assert.equal(bench:make(bench:script(half)), made)
      assert.matches("warning: .*input: the file is cut short at byte " .. cut, notes)
    end)

    it("gives all that a killed perf wrote, with a warning", function()
      local made, _, notes = bench:make(perf_data.file(bench:records(), { killed = true }) .. ("\0"):rep(5000))
      assert.equal(once, made)
      assert.matches("perf was killed", notes)
    end)

    it("leaves out a sample whose count leads past its record", function()
      local records = bench:records()
      records[#records + 1] = records[2]:sub(1, 48) .. string.pack("<i8", 1 << 61) .. records[2]:sub(57)
      local made, figures, notes = bench:make(perf_data.file(records))
      assert.equal(once, made)
      assert.equal(1, figures.left_out.malformed)
      assert.matches("1 sample is damaged, the first at byte %d+", notes)
    end)

    it("gives a profile or names the file, wherever it is cut or changed", function()
      local bytes =
        perf_data.file(bench:records(nil, { table.unpack(bench.samples, 1, 6) }), { build_ids = { ["/x"] = "1" } })
      local random = support.random(5)
      for round = 1, 300 do
        local at = random(round % 2 == 0 and 400 or #bytes)
        local tail = round % 3 == 0 and "" or string.char(random(0, 255)) .. bytes:sub(at + 1)
        local made, outcome = bench:try(bytes:sub(1, at - 1) .. tail)
        assert(made or outcome:find("/input: ") or outcome:find("give no record"), outcome)
      end
    end)
  end)

  describe("is refused, with the remedy, if it was recorded with", function()
    for name, options in pairs({
      ["`--call-graph lbr`"] = { branches = 1 << 11 | 1 },
      ["`--call-graph dwarf`"] = { fields = perf_data.FIELDS | 1 << 12 | 1 << 13 },
    }) do
      it(name, function()
        local message = bench:refusal(perf_data.file(bench:records(), options))
        assert.matches(name, message, 1, true)
        assert.matches("--call-graph fp", message, 1, true)
      end)
    end

    it("only calls", function()
      assert.matches("only some kinds of branch", bench:refusal(perf_data.file(bench:records(), { branches = 1 << 4 })))
    end)
  end)

  describe("from perf itself #slow", function()
    it("has as many samples in the program as perf finds there, and gives what its text gives #perf", function()
      local folder = support.quote(bench.scratch.folder)
      local source = "int main(void) { fork(); for (volatile int i = 0; i < 30000000; i++); wait(0); _exit(0); }"
      bench.scratch:write("spin.c", "#include <sys/wait.h>\n#include <unistd.h>\n" .. source)
      -- `main` is the file's only code: perf would list a sample in the PLT under the program, and we count it outside.
      local alone = "-fno-plt -nostartfiles -Wl,-e,main -mstackrealign"
      local build = "cd %s && clang-22 -g -fno-omit-frame-pointer %s -Wl,--build-id spin.c -o spin"
      support.must(build:format(folder, alone))
      for _, flags in ipairs({ "-o real", "-z -o real", "-e task-clock -o real", "-o - >real" }) do
        support.must(("cd %s && rm -f real && perf record -q -N -e cpu-clock -g %s ./spin"):format(folder, flags))
        local listed = support.must(("cd %s && perf script -i real -G -F ip,dso"):format(folder))
        local all, inside = select(2, listed:gsub("%)\n", "")), select(2, listed:gsub("/spin%)\n", ""))
        local options = { binaries = { bench.scratch:path("spin") } }
        local made, figures = bench:make(support.read(bench.scratch:path("real")), options)
        assert.same({ all, inside }, { figures.samples_read, figures.samples_used })
        local text = support.must(("cd %s && perf script -i real --show-mmap-events"):format(folder))
        assert.equal(made, (bench:make(text, options)))
      end
    end)
  end)
end)
