-- Specs of code that does not lie where an ordinary mmap event before its samples says: code that a program moved to
-- huge pages, mappings that perf wrote last, and a kernel that KASLR relocated. Each must give the ordinary profile.
local generating = require("spec.support.generating")
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local stories = require("spec.support.stories")
local support = require("spec.support")
local walk = require("spec.support.walk")

local moved, run, as_data, as_text = stories.moved, stories.run, stories.as_data, stories.as_text

describe("a recording #llvm", function()
  local bench, app, stacks, estimated, counted

  lazy_setup(function()
    bench = generating("probes", 300)
    app, stacks = bench.mapping, stories.stacks_of(bench.program, 1500)
    estimated, counted = bench:make(as_data(run({ { load = app } }, app, stacks))), bench:make(bench:script())
  end)

  lazy_teardown(function()
    bench:close()
  end)

  local function assert_gives(expected, bytes, options)
    local made, _, notes = bench:make(bytes, options)
    assert.equal(expected, made)
    assert.not_matches("warning: [^\n]*input:", notes)
  end

  local function with_pids(text)
    return (text:gsub("\t.-\n\n", "    1 \n%0"))
  end

  local function piped(bytes)
    local line = "cat %s | %s generate - -b %s --format text -o -"
    local input = support.quote(bench.scratch:write("piped", bytes))
    return support.must(line:format(input, support.command, support.quote(bench.program.path)))
  end

  describe("of a program that moved its code", function()
    -- Returns the mapping's record, and what the samples in it are offsets of.
    local function copy(path, printed)
      return moved(app, { path = path, offset = 0 }), moved(app, { path = path, printed = printed })
    end

    for _, path in ipairs({ "//anon", "/anon_hugepage (deleted)", "/memfd:text (deleted)", "/dev/hugepages/text" }) do
      it("to " .. path .. " gives the same profile #threads", function()
        local mapping, code = copy(path, path:find("anon") and "/tmp/perf-1.map" or nil)
        local story = run({ { load = app }, { load = mapping } }, code, stacks, { tid = 2 })
        assert_gives(estimated, as_data(story), { threads = 3 })
        assert_gives(estimated, as_text(story, "addresses"), { threads = 1 })
        local records = bench:records({ perf_data.mmap(app), perf_data.mmap(mapping) })
        assert_gives(counted, perf_data.file(records))
        local text = perf_script.mmap(app) .. perf_script.mmap(mapping) .. perf_script.samples(bench.samples)
        assert_gives(counted, text)
        assert_gives(counted, with_pids(text))
      end)
    end

    it("to another file gives the same from text that holds offsets in that file", function()
      local mapping, in_copy = copy("/memfd:text (deleted)"), {}
      for i, stack in ipairs(stacks) do
        in_copy[i] = {}
        for j, offset in ipairs(stack) do
          in_copy[i][j] = offset - app.offset
        end
      end
      assert_gives(estimated, as_text(run({ { load = app }, { load = mapping } }, mapping, in_copy), "offsets"))
    end)

    it("in part, or before perf attached to it, gives the same", function()
      local whole, code = copy("//anon", "/tmp/perf-1.map")
      local head, rest = moved(app, { size = 64 }), moved(whole, { start = app.start + 64 })
      local wide = moved(whole, { start = app.start & -(2 << 20), size = 2 << 20 })
      for _, loads in ipairs({ { head, rest }, { app, wide }, { app, rest, rest } }) do
        local story = {}
        for i, mapping in ipairs(loads) do
          story[i] = { load = mapping }
        end
        assert_gives(estimated, as_data(run(story, code, stacks)))
      end
      local attached = run({ { load = whole }, { load = stories.LIBC } }, code, stacks)
      assert_gives(estimated, as_data(attached))
      assert_gives(estimated, as_text(attached, "offsets"))
    end)

    it("is not confused with a JIT compiler's code in the place of an unloaded file", function()
      local mapping, code = copy("//anon", "/tmp/perf-1.map")
      local random, jitted = support.random(3), {}
      for i = 1, 200 do
        jitted[i] = { app.offset + random(200) }
      end
      local story = run({ { load = app } }, app, stacks)
      story[#story + 1] = { load = mapping }
      run(story, code, jitted)
      for _, bytes in ipairs({ as_data(story), as_text(story, "offsets") }) do
        assert_gives(estimated, bytes)
        assert.same({ outside_binaries = 200 }, select(2, bench:make(bytes)).left_out)
      end
    end)
  end)

  describe("whose mappings come last", function()
    -- Several rounds of samples, each more than the reader takes at a time.
    local function rounds(last)
      local records = {}
      for round = 1, 4 do
        bench:records(records, nil, { time = 10 * round, pid = round % 2 + 1 })
        records[#records + 1] = perf_data.round()
      end
      table.insert(records, 1, perf_data.fork({ pid = 2, parent = 1, time = 2 }))
      records[#records + 1] = last
      return records
    end

    it("gives the same from perf.data, compressed or through a pipe", function()
      local records, expected = rounds(perf_data.mmap(moved(app, { time = 0 }))), bench:make(bench:script():rep(4))
      assert_gives(expected, perf_data.file(records))
      assert_gives(expected, perf_data.file(perf_data.compressed(table.concat(records), 30000)))
      assert_gives(expected, perf_data.pipe(records, { event_last = true }))
      assert.equal(expected, piped(perf_data.pipe(records, { event_last = true })))
    end)

    it("gives the same from text with branches, but with --no-mend leaves them out as llvm-profgen does", function()
      local samples = perf_script.samples(bench.samples):rep(8)
      local expected = bench:make(perf_script.mmap(app) .. samples)
      assert_gives(expected, samples .. perf_script.mmap(app))
      assert_gives(expected, with_pids(samples) .. perf_script.mmap(app))
      assert.equal(expected, piped(samples .. perf_script.mmap(app)))
      assert.matches("no sample is in app", bench:refusal(samples .. perf_script.mmap(app), { mend = false }))
    end)

    it("gives the same from plain text, in which perf knew no file for the early samples", function()
      local story = run({}, moved(app, { printed = "[unknown]" }), { table.unpack(stacks, 1, 1400) })
      story[#story + 1] = { load = app }
      assert_gives(estimated, as_text(run(story, app, { table.unpack(stacks, 1401) }), "offsets"))
    end)

    it("does not take the samples of a program that lay there before", function()
      local other = perf_script.mmap(moved(app, { path = "/bin/other" })) .. perf_script.samples(bench.samples)
      assert_gives(counted, other .. bench:script())
    end)
  end)

  describe("of a relocated kernel", function()
    -- The samples come from a walk through a twin of the kernel, which is linked at a low address.
    local LINKED <const>, LOADED <const>, TWIN <const> = 0xffffffff81000000, 0xffffffff9b000000, 0x1000000
    local kernel, walked, options

    lazy_setup(function()
      local function link(name, start)
        local script = "SECTIONS { . = 0x%x; .text : { _text = .; . += 0x2000; _stext = .; . += 64; *(.text*) } }"
        local flags = "-static -fPIE -fno-asynchronous-unwind-tables " .. walk.FLAGS.lines
        return walk.build(
          bench.scratch,
          name,
          flags .. " -Wl,-T," .. bench.scratch:write("layout", script:format(start))
        )
      end
      kernel, walked = link("vmlinux", LINKED), walk.samples(link("twin", TWIN), 200)
      options = { binaries = { kernel.path } }
    end)

    local function samples_at(start)
      local samples = {}
      for i, sample in ipairs(walked) do
        samples[i] = perf_script.move(sample, { start = TWIN, size = 1 << 24 }, start)
      end
      return samples
    end

    local function relocated(symbol, distance)
      local samples, start = samples_at(LOADED), LOADED + distance
      return { pid = -1, start = start, size = 1 << 24, offset = start, path = "[kernel.kallsyms]" .. symbol }, samples
    end

    local function as_kernel_data(mapping, samples)
      local records = { perf_data.mmap(moved(mapping, { pid = 0xffffffff, time = 0 })) }
      return perf_data.file(bench:records(records, samples, { pid = 7 }))
    end

    it("gives the profile of one that lies where it was linked", function()
      local expected = bench:make(perf_script.samples(samples_at(LINKED)), options)
      for symbol, distance in pairs({ _text = 0, _stext = 0x2000 }) do
        local mapping, samples = relocated(symbol, distance)
        assert_gives(expected, perf_script.mmap(mapping) .. perf_script.samples(samples), options)
        assert_gives(expected, perf_script.mmap(mapping) .. with_pids(perf_script.samples(samples)), options)
        assert_gives(expected, as_kernel_data(mapping, samples), options)
      end
    end)

    it("gives an estimate from its stacks, as perf.data and as plain text", function()
      local mapping, samples = relocated("_text", 0)
      local lines = { perf_script.mmap(mapping) }
      for i, sample in ipairs(samples) do
        local frames = {}
        for j, address in ipairs(sample.stack) do
          frames[j] = { address, "[kernel.kallsyms]" }
        end
        lines[i + 1], sample.branches = perf_script.plain(frames, {}), {}
      end
      local records = bench:records({ perf_data.mmap(moved(mapping, { pid = 0xffffffff })) }, samples)
      local made, figures = bench:make(perf_data.file(records, { kinds = { { 0, 0 } } }), options)
      assert.equal(200, figures.samples_used)
      assert_gives(made, table.concat(lines), options)
    end)

    it("is refused if it is of another build, or does not say where the kernel lay", function()
      local mapping, samples = relocated("_text", 0)
      mapping.build_id = ("\7"):rep(20)
      assert.matches("another build", bench:refusal(as_kernel_data(mapping, samples), options))
      assert.matches("nothing says where the kernel was loaded", bench:refusal(perf_script.samples(samples), options))
      assert.matches("all are in the kernel; give its vmlinux", bench:refusal(as_kernel_data(mapping, samples)))
    end)
  end)
end)
