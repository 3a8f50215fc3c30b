-- Specs of callchains that are not plain lists of return addresses: those that perf unwound from DWARF, those that the
-- kernel deferred to a later record, and those that it cut at its limit of frames. Each makes up a recording, and
-- checks the profile that `generate` makes of it.
local generating = require("spec.support.generating")
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local stories = require("spec.support.stories")
local walk = require("spec.support.walk")

local run, as_data, as_text = stories.run, stories.as_data, stories.as_text

local DEEP <const> = [[
  #define APART __attribute__((noinline))
  volatile int sink;
  APART void leaf(void) { sink++; sink++; sink++; }
  APART void down(int depth) { if (depth) down(depth - 1); else leaf(); sink++; }
  APART void pong(int depth);
  APART void ping(int depth) { if (depth) pong(depth - 1); else leaf(); sink++; }
  APART void pong(int depth) { ping(depth); sink++; }
  APART void shared(int depth) { if (depth) shared(depth - 1); else leaf(); sink++; }
  APART void outer(void) { down(sink); ping(sink); shared(sink); sink++; }
  void top(void) { for (;;) { outer(); shared(sink); } }]]

describe("a call chain #llvm", function()
  local bench, app, stacks, story, estimated

  lazy_setup(function()
    bench = generating("probes", 300)
    app, stacks = bench.mapping, stories.stacks_of(bench.program, 1500)
    story = run({ { load = app } }, app, stacks)
    estimated = bench:make(as_data(story))
  end)

  lazy_teardown(function()
    bench:close()
  end)

  describe("that perf unwound from DWARF", function()
    local function unwound(form)
      local lessened = {}
      for i, stack in ipairs(stacks) do
        lessened[i] = { stack[1] }
        for j = 2, #stack do
          lessened[i][j] = stack[j] - 1
        end
      end
      return as_text(run({ { load = app } }, app, lessened), form)
    end

    local function outermost_callers(text)
      local found = {}
      for name in text:gmatch("%f[^\n%z]%[([%w_]+)") do
        found[name] = true
      end
      return found
    end

    it("gives the contexts of its return addresses", function()
      for _, form in ipairs(stories.FORMS) do
        local made = bench:make(unwound(form))
        for name in pairs(outermost_callers(made)) do
          assert.is_true(outermost_callers(estimated)[name], name)
        end
        assert.matches("%[top:5 @ even:3 @ odd:6 @ leaf%]:[1-9]", made)
        assert.equal(made, (bench:make((unwound(form):gsub("(\t *%x+) f", "%1 g+0x1c (inlined)\n%0")))))
      end
    end)

    it("keeps an indirect caller of a function that has no frame pointer", function()
      local source = "volatile int sink; void leaf(void) { sink++; } void (*volatile hook)(void) = leaf;"
        .. "void top(void) { for (;;) hook(); }"
      local flags = "-static -fomit-frame-pointer " .. walk.FLAGS.probes
      local program = walk.build(bench.scratch, "bare", flags, bench.scratch:write("bare.c", source))
      local call = program.at[program.functions.top]
      while call.flow ~= "call" do
        call = program.at[call.next]
      end
      local frames = { { program.functions.leaf, "/bin/bare" }, { call.next - 1, "/bin/bare" } }
      local text = perf_script.mmap(program.mapping) .. perf_script.plain(frames, {}):rep(20)
      assert.matches("%[top:%d+ @ leaf%]:[1-9]", (bench:make(text, { binaries = { program.path } })))
    end)

    it("is found by its symbols where perf marks every line as inlined, and so names no file", function()
      local program, text = bench.program, unwound("offsets")
      local marked = text:gsub("(\t *(%x+)) f%+0x1c %(/bin/app%)", function(lead, digits)
        local address = tonumber(digits, 16) - app.offset + program.mapping.start
        local start = address
        while not program.names[start] do
          start = start - 1
        end
        local line = ("%s %%s+0x%x (inlined)"):format(lead, address - start)
        return line:format("helper") .. "\n" .. line:format(program.names[start])
      end)
      assert.equal(bench:make(text), (bench:make(marked)))
    end)
  end)

  describe("that is deferred", function()
    local OPTIONS <const> = { fields = perf_data.STACK_FIELDS, defers = true }

    -- Each chain comes `delay` samples after its own, or before it if that is negative.
    local function deferred(delay, count)
      local records = { perf_data.mmap(app) }
      local function addresses(i)
        return perf_script.move(
          { stack = stacks[(i - 1) % #stacks + 1], branches = {} },
          { start = app.offset, size = app.size },
          app.start
        ).stack
      end
      for i = 1 + math.min(delay, 0), count + math.max(delay, 0) do
        local late = i - delay
        if i >= 1 and i <= count then
          local at = { fields = OPTIONS.fields, cookie = i, time = 10 + i }
          records[#records + 1] = perf_data.sample({ stack = addresses(i) }, at)
        end
        if late >= 1 and late <= count then
          records[#records + 1] = perf_data.deferred_chain(late, addresses(late), { time = 11 + math.max(i, late) })
        end
        records[#records + 1] = i % 500 == 0 and perf_data.round() or nil
      end
      return perf_data.file(records, OPTIONS)
    end

    it("joins its sample in perf.data, however far apart they lie #threads", function()
      local eight = { { load = app } }
      for _ = 1, 8 do
        run(eight, app, stacks)
      end
      local expected = bench:make(as_data(eight))
      for _, delay in ipairs({ 0, -300, 4000 }) do
        assert.equal(expected, (bench:make(deferred(delay, 8 * #stacks), { threads = 2 })))
      end
    end)

    it("leaves the sampled address if it never comes", function()
      local address = stories.address_of({ app, stacks[1][1] })
      local sample = perf_data.sample({ address = address }, { fields = OPTIONS.fields, cookie = 5 })
      assert.equal(1, select(2, bench:make(perf_data.file({ perf_data.mmap(app), sample }, OPTIONS))).samples_used)
    end)

    it("joins its sample in text that prints them apart", function()
      local cookie, late = 0xb00000000, {}
      local text = as_text(story, "offsets"):gsub("(u: \n)(\t.-\n)\n", function(heading, frames)
        cookie = cookie + 1
        table.insert(late, 1, ("%sDEFERRED CALLCHAIN [cookie: %x]\n%s\n"):format(perf_script.lead({}), cookie, frames))
        return ("%s\t%16x (cookie) ([unknown])\n\n"):format(heading, cookie)
          .. (table.remove(late, math.min(#late + 1, 3)) or "")
      end) .. table.concat(late)
      for _, variant in ipairs({ text, (text:gsub("\n", " \r\n")) }) do
        local made, figures = bench:make(variant)
        assert.equal(estimated, made)
        assert.equal(#stacks, figures.samples_read)
      end
      local orphan = perf_script.plain({}, {}):gsub("\n", "\n\t5 (cookie) ([unknown])\n", 1)
      assert.equal(#stacks + 1, select(2, bench:make(text .. orphan)).samples_read)
      assert.matches("%-%-no%-merge%-callchains", bench:refusal((text:gsub(" %(cookie%)[^\n]*", ""))))
    end)
  end)

  describe("that is cut", function()
    local program, options

    lazy_setup(function()
      local flags = "-static -mno-omit-leaf-frame-pointer " .. walk.FLAGS.probes
      program = walk.build(bench.scratch, "deep", flags, bench.scratch:write("deep.c", DEEP))
      options = { binaries = { program.path } }
    end)

    local function after_call(caller, callee)
      local instruction = program.at[program.functions[caller]]
      while instruction.target ~= program.functions[callee] or instruction.flow ~= "call" do
        instruction = program.at[instruction.next]
      end
      return instruction.next
    end

    -- Samples in `leaf`, under the recursion through `cycle`, of which the innermost `depth` frames are kept.
    local function recording(cycle, depth, data_options)
      local leaf = program.at[program.at[program.functions.leaf].next].next
      local stack = { leaf, after_call(cycle[1], "leaf") }
      for i = 1, depth - 2 do
        stack[#stack + 1] = after_call(cycle[i % #cycle + 1], cycle[(i - 1) % #cycle + 1])
      end
      local records = { perf_data.mmap(program.mapping) }
      for i = 1, 20 do
        records[i + 1] = perf_data.sample({ stack = stack }, { fields = perf_data.STACK_FIELDS })
      end
      return perf_data.file(records, stories.moved({ fields = perf_data.STACK_FIELDS }, data_options or {}))
    end

    local function callers_of_leaf(made)
      return (made:match("%[([^\n]*) @ leaf%]"):gsub(":[%d.]+", ""))
    end

    it("is counted, gets back the only callers that it can have had, and is warned of", function()
      local made, figures, notes = bench:make(recording({ "down" }, 127), options)
      assert.equal(20, figures.samples_cut)
      assert.equal("top @ outer @ down @ down", callers_of_leaf(made))
      assert.matches("in 100.0%% of the samples the stack was cut at 127 frames.*perf_event_max_stack", notes)
    end)

    it("gets back its callers wherever in a recursion of several functions it ends", function()
      for _, depth in ipairs({ 126, 127 }) do
        assert.matches(
          "^top @ outer @ ping",
          callers_of_leaf((bench:make(recording({ "ping", "pong" }, depth), options)))
        )
      end
    end)

    it("gets no callers if several can have led there", function()
      assert.equal("shared @ shared", callers_of_leaf((bench:make(recording({ "shared" }, 127), options))))
    end)

    it("is known by the limit that the recording gives", function()
      local _, figures, notes = bench:make(recording({ "down" }, 3, { max_stack = 3 }), options)
      assert.equal(20, figures.samples_cut)
      assert.matches("cut at 3 frames", notes)
      assert.equal(0, select(2, bench:make(recording({ "down" }, 3), options)).samples_cut)
    end)

    it("is not seen in whole stacks, however deep", function()
      local whole = { table.unpack(stacks[1]) }
      for _ = 1, 300 do
        table.insert(whole, 2, whole[2])
      end
      local _, figures, notes = bench:make(as_data(run({ { load = app } }, app, { whole, whole })))
      assert.equal(0, figures.samples_cut)
      assert.not_matches("cut at", notes)
    end)
  end)
end)
