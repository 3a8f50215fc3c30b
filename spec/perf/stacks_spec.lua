-- Specs of recordings that have callchains and no branch stacks. The text of `perf script` must give the same profile
-- as the perf.data that it was printed from, so most cases write one made-up recording in both forms and compare them.
local generating = require("spec.support.generating")
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local stories = require("spec.support.stories")
local walk = require("spec.support.walk")

local LIBC, KERNEL, FORMS = stories.LIBC, stories.KERNEL, stories.FORMS
local moved, run, address_of, stacks_of = stories.moved, stories.run, stories.address_of, stories.stacks_of
local as_data, as_text, without_mappings = stories.as_data, stories.as_text, stories.without_mappings

describe("a recording of stacks #llvm", function()
  local bench, app, stacks, few, simple, once

  lazy_setup(function()
    bench = generating("probes", 1)
    app, stacks = bench.mapping, stacks_of(bench.program, 300)
    few = { table.unpack(stacks, 1, 40) }
    simple = run({ { load = app }, { load = LIBC } }, app, stacks)
    once = bench:make(as_data(simple))
  end)

  lazy_teardown(function()
    bench:close()
  end)

  local function assert_same(expected, expected_figures, text, options)
    local made, figures, notes = bench:make(text, options)
    assert.equal(expected, made)
    assert.same(expected_figures.left_out, figures.left_out)
    assert.equal(expected_figures.samples_used, figures.samples_used)
    assert.not_matches("warning: [^\n]*input:", notes)
  end

  -- Returns the figures.
  local function assert_text_agrees(story, options, data_options)
    local made, figures = bench:make(as_data(story, data_options), options)
    for _, form in ipairs(FORMS) do
      assert_same(made, figures, as_text(story, form), options)
    end
    assert_same(made, figures, without_mappings(as_text(story, "offsets")), options)
    return figures
  end

  describe("has periods", function()
    it("that weigh its samples", function()
      local story = run(run({ { load = app } }, app, stacks, { period = 1000 }), app, few, { period = 900000 })
      assert.are_not.equal(
        bench:make(as_data(run(run({ { load = app } }, app, stacks), app, few))),
        (bench:make(as_data(story)))
      )
      assert_text_agrees(story)
    end)

    it("in its event, if they are fixed", function()
      local fixed = as_data(simple, { fields = perf_data.FIXED_PERIOD_FIELDS, period = 700000 })
      assert.equal(bench:make(as_data(run({ { load = app } }, app, stacks, { period = 700000 }))), (bench:make(fixed)))
    end)

    for name, kind in pairs({
      ["cpu-clock:u"] = { 1, 0 },
      ["task-clock/period=1000/"] = { 1, 1 },
      ["cycles:ppp"] = { 0, 0 },
      ["cpu_atom/cycles/u"] = { 0, 10 << 32 },
      ["instructions"] = { 0, 1 },
      ["ref-cycles"] = { 0, 9 },
      ["r003c:u"] = { 4, 0x3c },
    }) do
      it("of time with " .. name, function()
        local story = run({ { load = app } }, app, few, { event = name, period = 250000 })
        assert_text_agrees(story, nil, { kinds = { kind } })
      end)
    end

    for name, kind in pairs({
      ["page-faults:u"] = { 1, 2 },
      ["context-switches"] = { 1, 3 },
      ["cache-misses"] = { 0, 3 },
      ["cpu_core/branch-misses/"] = { 0, 4 << 32 | 5 },
      ["L1-dcache-load-misses"] = { 3, 1 << 16 },
      ["sched:sched_switch"] = { 2, 316 },
      ["mem:0x1000:w"] = { 5, 0 },
    }) do
      it("of no time with " .. name, function()
        local story = run(run({ { load = app } }, app, few), app, few, { event = name, id = 2 })
        local figures = assert_text_agrees(story, nil, { events = 2, kinds = { { 0, 0 }, kind } })
        assert.equal(#few, figures.left_out.other_event)
      end)
    end

    it("of several events, and warns unless they are those of a hybrid processor", function()
      local function warnings(name, kind)
        local story = run({ { load = app } }, app, stacks, { event = "cpu_core/cycles/" })
        run(story, app, few, { event = name, id = 2 })
        local data = as_data(story, { events = 2, kinds = { { 0, 4 << 32 }, kind } })
        local notes = select(3, bench:make(data))
        assert.equal(notes, (select(3, bench:make(as_text(story, "offsets")))))
        return notes
      end
      assert.matches("2 events were added together, 300 of one and 40 .*record only", warnings("cpu-clock", { 1, 0 }))
      assert.not_matches("added together", warnings("cpu_atom/cycles/", { 0, 10 << 32 }))
    end)
  end)

  it("gives the sampled address in perf.data if the stack is empty", function()
    local records = { perf_data.mmap(app) }
    for i, stack in ipairs(stacks) do
      records[i + 1] = perf_data.sample(
        { address = address_of({ app, stack[1] }) },
        { fields = perf_data.STACK_FIELDS }
      )
    end
    assert.equal(
      bench:make(as_data(simple, { fields = perf_data.ADDRESS_FIELDS })),
      (bench:make(perf_data.file(records, { fields = perf_data.STACK_FIELDS })))
    )
  end)

  it("is refused with `-g` as the remedy if it has `--call-graph dwarf`", function()
    assert.matches("record with `%-g`$", bench:refusal(as_data(simple, { fields = perf_data.STACK_FIELDS | 3 << 12 })))
  end)

  describe("gives the same as text", function()
    it("with threads, and forks that do not exec", function()
      local story = run({ { load = app } }, app, stacks, { tid = 2, command = "add 12 3.5: a:" })
      story[#story + 1] = { fork = { pid = 3, parent = 1 } }
      run(story, app, few, { pid = 3, command = "beef" })
      assert_text_agrees(run(story, app, few, { pid = 3, tid = 4, command = "#1 [2]" }))
    end)

    it("with kernel frames, and a library's at offsets that the binary has too", function()
      local story = run({ { load = app }, { load = LIBC } }, app, stacks)
      run(story, LIBC, few)
      for _, stack in ipairs(few) do
        table.insert(run(story, app, { stack })[#story].frames, 1, { KERNEL, 0x13e })
      end
      local left_out = assert_text_agrees(story).left_out
      assert.same({ #few, #few }, { left_out.in_kernel, left_out.outside_binaries })
    end)

    it("with several binaries, one of them a shared library", function()
      local library = walk.build(bench.scratch, "libwalked.so", "-fPIC -shared -Wl,-Bsymbolic " .. walk.FLAGS.probes)
      local loaded = moved(library.mapping, { start = 0x7f0000400000 })
      local story = run(run({ { load = app }, { load = loaded } }, app, stacks), loaded, stacks_of(library, 100))
      local figures = assert_text_agrees(story, { binaries = { bench.program.path, library.path } })
      assert.equal(100, figures.binaries[2].samples_used)
    end)

    it("with programs that lie at the same fixed addresses", function()
      local fixed = walk.build(bench.scratch, "fixed", "-static " .. walk.FLAGS.probes)
      local own, other = fixed.mapping, moved(fixed.mapping, { pid = 5, path = "/bin/other" })
      local own_stacks, options = stacks_of(fixed, 100), { binaries = { fixed.path } }
      local story = run(run({ { load = own }, { load = other } }, own, own_stacks, { tid = 7 }), other, own_stacks)
      local figures = assert_text_agrees(story, options)
      assert.equal(100, figures.left_out.outside_binaries)
      assert_same(bench:make(as_data(story), options), figures, without_mappings(as_text(story, "addresses")), options)
    end)

    it("with many processes whose mappings overlap, on any number of threads #threads", function()
      local story = {}
      for pid = 1, 1200 do
        story[pid] = { load = moved(app, { pid = 2 * pid, start = app.start + pid % 5 * 64 + (pid // 5 << 24) }) }
      end
      for pid = 1, 1200 do
        run(story, story[pid].load, { stacks[pid % #stacks + 1] })
      end
      assert_text_agrees(story, { threads = 1 })
      assert_text_agrees(story, { threads = 4 })
    end)

    it("with more mappings than text with branches may have #slow", function()
      local lines = {}
      for i = 1, 50010 do
        lines[i] = ("PERF_RECORD_MMAP %d/0: [0x7f%x000000(0x1000) @ 0]: x /bin/app\n"):format(i + 1, i + 0x1000)
      end
      assert.equal(once, (bench:make(table.concat(lines) .. as_text(simple, "addresses"))))
    end)

    it("without -g", function()
      local story = run(run({ { load = app } }, app, stacks), app, few, { tid = 2, command = "a 1 2.000000: b" })
      local made, figures = bench:make(as_data(story, { fields = perf_data.ADDRESS_FIELDS }))
      local text = as_text(story, "one line")
      assert_same(made, figures, text)
      assert_same(made, figures, text:sub(1, -2))
      assert_same(made, figures, (text:gsub("[^\n]*cycles:u: ([^\n]*) f%+[^\n]*", "      1000 %1")))
      assert.equal(1, select(2, bench:make(text:sub(1, -8))).left_out.cut_short)
    end)

    it("with another build beside the right one, and a renamed one", function()
      local renamed = moved(app, { path = "/old/name", build_id = bench.program.build_id })
      local other = moved(app, { pid = 5, start = 0x7f0000400000, build_id = ("\7"):rep(20) })
      local story =
        run(run({ { load = renamed }, { load = other } }, renamed, stacks), other, few, { pid = 5, tid = 6 })
      for _, form in ipairs(FORMS) do
        local made, figures = bench:make(as_text(story, form))
        assert.equal(once, made)
        assert.equal(#few, figures.left_out.other_build)
      end
    end)
  end)

  describe("as text", function()
    -- Each is the arguments of a gsub.
    for name, change in pairs({
      ["CRLF"] = { "\n", "\r\n" },
      ["a byte order mark"] = { "^", "\xef\xbb\xbf" },
      ["trailing spaces"] = { "\n", "  \n" },
      ["no trailing spaces"] = { " \n", "\n" },
      ["more blank lines"] = { "\n\n", "\n\n \n\n" },
      ["no blank lines between samples"] = { "\n\napp", "\napp" },
      ["no blank line at the end"] = { "\n\n$", "\n" },
      ["no line feed at the end"] = { "\n\n$", "" },
      ["times in milliseconds"] = { "911525:", "911:" },
      ["0x before the frames"] = { "\t *", "\t0x" },
      ["spaces for tabs"] = { "\t", "    " },
      ["no padding"] = { "\t *", "" },
      ["the comments of --header"] = { "^", "# ========\n# cmdline : perf record -g ./app\n# nrcpus online : 16\n#\n" },
      ["perf's own messages"] = { "^", "Warning:\nProcessed 9 events and lost 1 chunks!\n\n" },
      ["processes and processors"] = { "app     1 ", "app     1/1     [003] " },
      ["times in nanoseconds"] = { "911525:", "911525123:" },
      ["only periods above the stacks"] = { "app[^\n]*: ( *1000 )cycles:u: ", "%1" },
      ["symbols of C++"] = { " f%+", " (anonymous namespace)::f<void (int), a/b>::operator()(int (*) [2]) const+" },
      ["unknown symbols"] = { " f%+0x1c", " [unknown]" },
      ["no symbols"] = { " f%+0x1c", "" },
      ["odd paths"] = { "/bin/app", "/a (b) c/0x1/app (deleted)" },
      ["offsets after the paths"] = { "/app%)", "/app+0x1c)" },
      ["source lines"] = { "%)\n", ")\n  walked.c:12\n" },
      ["inlined functions"] = { "(\t *%x+) f", "%1 g+0x1c (inlined)\n%1 h+0x1c (inlined)\n%0" },
    }) do
      it("reads the same with " .. name, function()
        local _, figures = bench:make(as_data(simple))
        for _, form in ipairs(FORMS) do
          local clean = as_text(simple, form)
          local changed = clean:gsub(table.unpack(change))
          assert.are_not.equal(clean, changed)
          assert_same(once, figures, changed)
        end
      end)
    end

    it("finds by its address a frame whose every line is marked as inlined", function()
      local text = as_text(simple, "addresses"):gsub("(\t *%x+) f%+0x1c %(/bin/app%)", "%1 g (inlined)\n%1 f (inlined)")
      assert.equal(once, (bench:make(text)))
    end)

    it("reads frames that name no file, with a warning if they are offsets", function()
      for _, form in ipairs(FORMS) do
        local made, _, notes = bench:make((as_text(simple, form):gsub(" f%+[^\n]*", "")))
        assert.equal(once, made)
        assert.equal(form == "offsets", notes:find("in 300 samples the stack holds file offsets.*no %-F") ~= nil)
      end
    end)

    it("reads frames that have only an indent and a symbol", function()
      assert.equal(once, (bench:make((as_text(simple, "addresses"):gsub("\t *(%x+) f%+[^\n]*", "  %1 f")))))
    end)

    it("counts a sample that is empty, damaged or cut short", function()
      local clean, last = as_text(simple, "offsets"), as_text({ simple[#simple] }, "offsets")
      for length = 1, #last - 1, 7 do
        local made, figures, notes = bench:make(clean .. last:sub(1, length))
        local is_at_line_end = last:sub(1, length):find("%)\n?$") ~= nil
        assert.equal(not is_at_line_end, made == once)
        assert.equal(not is_at_line_end and 1 or nil, figures.left_out.cut_short)
        assert.equal(not is_at_line_end, notes:find("the text ends inside a sample") ~= nil)
      end
      local made, figures, notes = bench:make(clean .. last:gsub("\t ", "\t?", 1) .. perf_script.plain({}, {}))
      assert.equal(once, made)
      assert.equal(#stacks + 2, figures.samples_read)
      assert.matches("1 sample is damaged, the first at byte " .. #clean, notes)
    end)

    it("gives a thread to the likeliest process, with a warning unless its birth is shown", function()
      local rival = moved(app, { pid = 9, start = app.start - 64 })
      local story = run(
        { { load = app }, { load = rival }, { fork = { pid = 1, tid = 3, parent = 1 } } },
        app,
        stacks,
        { tid = 3 }
      )
      local made, _, notes = bench:make(as_text(story, "addresses"))
      assert.equal(once, made)
      assert.matches("several processes fit.*%-%-show%-task%-events", notes)
      assert_same(once, select(2, bench:make(as_data(story))), as_text(story, "addresses", true))
    end)

    it("takes one process with pid, and says if it cannot tell whose a thread is", function()
      local other = moved(app, { pid = 5, start = 0x7f0000400000 })
      local story = run({ { load = app }, { load = other }, { fork = { pid = 1, tid = 2, parent = 1 } } }, app, stacks)
      run(run(story, other, few), app, few, { tid = 2 })
      local made, figures = bench:make(as_data(story), { pid = 1 })
      local text = as_text(story, "offsets")
      assert_same(made, figures, as_text(story, "offsets", true), { pid = 1 })
      assert_same(made, figures, text:gsub("app     ([12]) ", "app     1/%1     "), { pid = 1 })
      local partial, _, notes = bench:make(text, { pid = 1 })
      assert.equal(once, partial)
      assert.matches("in 40 samples the text names a thread and not its process.*%-F %+pid", notes)
      assert.matches("which %-%-pid needs.*%-F %+pid", bench:refusal(text:gsub("app[^\n]*u: ", ""), { pid = 1 }))
    end)

    it("is refused, with the remedy, if it lacks addresses or the mappings for them", function()
      local unplaced = without_mappings(as_text(simple, "addresses"))
      assert.matches("no line says where the binary was loaded.*%-%-show%-mmap%-events", bench:refusal(unplaced))
      assert.matches("have no addresses.*no %-F", bench:refusal((unplaced:gsub("\t[^\n]*\n", ""))))
      local elsewhere = moved(app, { pid = 5, start = 0x7f0000400000 })
      local _, _, notes = bench:make(unplaced .. as_text(run({ { load = elsewhere } }, elsewhere, few), "addresses"))
      assert.matches("in 300 samples a frame counts as outside the binary", notes)
    end)
  end)
end)
