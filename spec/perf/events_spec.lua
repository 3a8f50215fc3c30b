-- Specs of the samples that must not count with the others, because of their event or an absurd period, and of the
-- messages that say where the samples outside the binaries lie. They cover perf.data and text alike.
local generating = require("spec.support.generating")
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local stories = require("spec.support.stories")
local support = require("spec.support")
local walk = require("spec.support.walk")

local moved, run, as_data, as_text = stories.moved, stories.run, stories.as_data, stories.as_text

describe("generate #llvm", function()
  local bench, app, stacks, few

  lazy_setup(function()
    bench = generating("probes", 300)
    app, stacks = bench.mapping, stories.stacks_of(bench.program, 1500)
    few = { table.unpack(stacks, 1, 100) }
  end)

  lazy_teardown(function()
    bench:close()
  end)

  describe("with branch records of two events", function()
    local TAKEN <const>, MISSED <const> = "br_inst_retired.near_taken:upp", "br_misp_retired.all_branches:upp"

    local function headed(event, samples)
      return (perf_script.samples(samples or bench.samples):gsub("\t.-\n\n", event .. ": \n%0"))
    end

    it("takes only those of taken branches from text, in either order", function()
      local mapping = perf_script.mmap(app)
      local once = bench:make(bench:script())
      for _, others in ipairs({ headed(MISSED):rep(8), headed("cycles:u"), headed("r00c5") }) do
        for _, text in ipairs({ headed(TAKEN) .. others, others .. headed(TAKEN) }) do
          local made, figures, notes = bench:make(mapping .. text)
          assert.equal(once, made)
          assert.same({ other_event = figures.samples_read - 300 }, figures.left_out)
          assert.not_matches("added together", notes)
        end
      end
    end)

    it("takes only those from text with no stacks", function()
      local lines, mixed = {}, {}
      for i, sample in ipairs(bench.samples) do
        lines[i] = perf_script.samples({ { branches = sample.branches } })
        mixed[i] = ("%32s: %s%32s: %s"):format(MISSED, lines[1], TAKEN, lines[i])
      end
      local mapping = perf_script.mmap(app)
      assert.equal(bench:make(mapping .. table.concat(lines)), (bench:make(mapping .. table.concat(mixed))))
    end)

    it("takes only those from perf.data", function()
      for _, kinds in ipairs({ { { 4, 0xc5 }, { 4, 0x20c4 } }, { { 0, 5 }, { 0, 0 } }, { { 0, 0 }, { 0, 4 } } }) do
        local records = bench:records(bench:records(nil, { bench.samples[1] }), nil, { event = 2 })
        local made, figures = bench:make(perf_data.file(records, { events = 2, kinds = kinds }))
        assert.equal(bench:make(bench:script()), made)
        assert.same({ other_event = 1 }, figures.left_out)
      end
    end)

    it("takes mispredictions if there is nothing else", function()
      assert.equal(bench:make(bench:script()), (bench:make(perf_script.mmap(app) .. headed(MISSED))))
    end)

    it("adds them up with a warning if they are of equal worth, or with --no-mend", function()
      local twice, mapping = bench:script():rep(2), perf_script.mmap(app)
      for _, case in ipairs({ { "cycles", "instructions", true }, { TAKEN, MISSED, false } }) do
        local made, _, notes = bench:make(mapping .. headed(case[1]) .. headed(case[2]), { mend = case[3] })
        assert.equal(bench:make(twice, { mend = case[3] }), made)
        assert.matches("the samples of 2 events were added together", notes)
      end
    end)

    it("adds up the two kinds of core of a hybrid processor with no warning", function()
      local records = bench:records(bench:records(), nil, { event = 2 })
      local kinds = { { 4, 0x20c4 }, { 10, 0xc0c4 } }
      local _, figures, notes = bench:make(perf_data.file(records, { events = 2, kinds = kinds }))
      assert.equal(600, figures.samples_used)
      assert.not_matches("added together", notes)
    end)
  end)

  describe("with periods", function()
    local function timed(period_of, count)
      local story = { { load = app } }
      for i = 1, count or #stacks do
        run(story, app, { stacks[i] }, { period = period_of(i) })
      end
      return story
    end

    it("replaces an absurd one, wherever it stands and on any number of threads #threads", function()
      local expected = bench:make(as_data(timed(function()
        return 40000
      end)))
      for threads, place in ipairs({ 1, 700, #stacks }) do
        local story = timed(function(i)
          return i == place and 40000 | 1 << 40 or i == 9 and 40000 | 1 << 24 or 40000
        end)
        for _, bytes in ipairs({ as_data(story), as_text(story, "offsets") }) do
          local made, _, notes = bench:make(bytes, { threads = threads })
          assert.equal(expected, made)
          assert.matches("warning: .*in 2 samples the period is over 100 times", notes)
        end
      end
    end)

    it("keeps those that vary as under -F, even in a recording that ends on its first steps", function()
      local RAMP <const> = { 1, 1, 1, 9, 220, 5800, 150000, 1700000 }
      for _, count in ipairs({ 5, 8, #stacks }) do
        local story = timed(function(i)
          return RAMP[i] or 1000 + i * i % 700000
        end, count)
        assert.not_matches("the period", (select(3, bench:make(as_data(story)))))
      end
    end)
  end)

  describe("with most samples in a file that was not given", function()
    local function beside(path, count)
      local other = moved(app, { start = 0x7f0000400000, path = path })
      local story = run({ { load = app }, { load = other } }, app, few)
      return run(story, other, { table.unpack(stacks, 1, count or 900) })
    end

    it("warns of a library by its path, from perf.data and from text, so that --strict fails", function()
      local story = beside("/opt/lib/libhot.so.1")
      local other, samples = bench:place(0x7f0000400000, { path = "/opt/lib/libhot.so.1" })
      local branches = bench:script() .. perf_script.mmap(other) .. perf_script.samples(samples):rep(9)
      for _, bytes in ipairs({ as_data(story), as_text(story, "offsets"), branches }) do
        assert.matches("warning: [^\n]* in /opt/lib/libhot.so.1 %(90.0%%%); give", (select(3, bench:make(bytes))))
      end
      local input = bench.scratch:write("input", as_data(story))
      assert.equal(1, support.preinline("generate", input, "-b", bench.program.path, "--strict").status)
    end)

    it("only notes a library of the system, or another program", function()
      for _, path in ipairs({ "/usr/lib/x86_64-linux-gnu/libz.so.1", "/opt/gcc/libstdc++.so.6", "/opt/driver" }) do
        local notes = select(3, bench:make(as_data(beside(path))))
        assert.matches("90.0% of the samples are outside the binaries, in " .. path:match("[^/]*$"), notes, 1, true)
        assert.not_matches("warning: [^\n]*outside", notes)
      end
    end)

    it("says nothing of a library with fewer samples than the binaries", function()
      assert.not_matches("libhot", (select(3, bench:make(as_data(beside("/opt/libhot.so", 60))))))
    end)
  end)

  describe("blames", function()
    it("the wrong binary, and names what was sampled, beside idle programs and a busier event", function()
      local story, busy = {}, moved(app, { pid = 50, path = "/bin/busy" })
      for pid = 2, 40 do
        story[#story + 1] = { load = moved(app, { pid = pid, path = "/bin/idle-" .. pid }) }
      end
      story[#story + 1] = { load = busy }
      story[#story + 1] = { fork = { pid = 51, parent = 50 } }
      run(run(story, busy, few, { pid = 51 }), busy, stacks, { pid = 50, id = 2, event = "page-faults" })
      story[#story + 1] = { load = moved(busy, { pid = 51, path = "/bin/later" }) }
      for _, bytes in ipairs({
        as_data(story, { events = 2, kinds = { { 0, 0 }, { 1, 2 } } }),
        as_text(story, "offsets"),
      }) do
        assert.matches("it has 1,600 samples, .*the recording is of busy; give the binary", bench:refusal(bytes))
      end
    end)

    it("the wrong binary, and not --pid, if that process has samples elsewhere", function()
      local other = moved(app, { pid = 5, path = "/bin/other" })
      local story = run(run({ { load = app }, { load = other } }, app, stacks), other, few)
      assert.matches("the samples are in other", bench:refusal(as_data(story), { pid = 5 }))
    end)

    it("nothing for a library that was loaded and has no samples", function()
      local library = walk.build(bench.scratch, "libidle.so", "-fPIC -shared " .. walk.FLAGS.probes)
      local story = run({ { load = app }, { load = moved(library.mapping, { start = 0x7f0000400000 }) } }, app, few)
      local notes = select(3, bench:make(as_data(story), { binaries = { bench.program.path, library.path } }))
      assert.matches("libidle.so, though it was loaded", notes)
      assert.not_matches("warning: no sample", notes)
    end)

    it("a hardware trace that has not been decoded", function()
      local trace = perf_data.record(71, string.pack("<i8", 64)) .. ("\0"):rep(64)
      assert.matches("hardware trace.*perf inject %-%-itrace", bench:refusal(perf_data.pipe({ trace })))
    end)

    it("samples of one branch each, and its remedy works", function()
      local lines = generating("lines", 300)
      local samples = {}
      for _, sample in ipairs(lines.samples) do
        local branch = sample.branches[1]
        local is_jump = lines.program.at[branch[1] - lines.mapping.start + lines.program.mapping.start].flow
          == "conditional"
        samples[#samples + 1] = is_jump and { branches = { branch } } or nil
      end
      assert.matches("each has one branch.*%-%-no%-branches", lines:refusal(lines:script(samples)))
      assert.equal(#samples, select(2, lines:make(lines:script(samples), { branches = false })).samples_used)
      lines:close()
    end)

    it("nothing for the padding after a whole file, but warns of more", function()
      local whole = perf_data.file(bench:records(), { build_ids = { ["/x"] = "1" } })
      for _, padding in ipairs({ ("\0"):rep(4), ("\1"):rep(8), ("\0"):rep(300000) }) do
        assert.not_matches("warning", (select(3, bench:make(whole .. padding))))
      end
      assert.matches("the rest of the file is left out", (select(3, bench:make(whole .. ("\1"):rep(64)))))
    end)

    it("no damage on the frame of a BPF program", function()
      local text = as_text(run({ { load = app } }, app, few), "offsets")
      local figures =
        select(2, bench:make((text:gsub("\n\t", "\n\tffffffffc09ace93 bpf_prog_1+0xb (bpf_prog_1)%0", 1))))
      assert.same({ in_kernel = 1 }, figures.left_out)
    end)
  end)
end)
