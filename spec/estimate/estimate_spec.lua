-- The profile that `generate` estimates from samples with no branch records, against the true counts.
local estimating = require("spec.support.estimating")
local preinline = require("preinline")
local support = require("spec.support")
local timer = require("spec.support.timer")
local walk = require("spec.support.walk")

local shares_of, overlap, heads_of = estimating.shares_of, estimating.overlap, estimating.heads_of
local assert_ratio, every, changed = estimating.assert_ratio, estimating.every, estimating.changed
local estimate, run_of, BUILDS = estimating.estimate, estimating.run_of, estimating.BUILDS
local scratch = estimating.scratch

local function first_call(program, name)
  local at = program.at[program.functions[name]]
  while at.flow ~= "call" do
    at = program.at[at.next]
  end
  return at
end

describe("an estimate from stacks #llvm", function()
  lazy_teardown(function()
    scratch:close()
  end)

  for name in pairs(BUILDS) do
    describe("with " .. name, function()
      it("has nearly the true count of each line, in each context", function()
        local run = run_of(name)
        assert.same(
          { "stacks", #run.samples, true },
          { run.figures.source, run.figures.samples_used, run.figures.has_contexts }
        )
        assert.near(1, overlap(run.profile, run.truth, 0), 0.04)
        -- From branch records, a line-based profile has no frames for tail calls.
        assert.near(1, overlap(run.profile, run.truth, 1), name:find("lines") and 0.08 or 0.05)
      end)

      it("finds the callers that stacks lack: in prologues, in leaves and through tail calls", function()
        local run = run_of(name)
        local heads = heads_of(run.profile)
        for path in pairs(heads) do
          assert.matches("^top", path)
        end
        assert.is_true(run.figures.samples_frameless < #run.samples / 20)
        assert_ratio(3, heads["top @ thrice @ uneven"], heads["top @ uneven"])
        assert_ratio(3, heads["top @ thrice @ uneven @ tiny"], heads["top @ uneven @ tiny"], 0.3)
        assert.is_true(heads["top @ first_hop @ last_hop @ leaf"] > 0)
        assert_ratio(1, heads["top @ first_hop @ last_hop"], heads["top @ thrice"], 0.35)
      end)
    end)
  end

  it("counts an indirect call's targets by their calls, not by their time", function()
    local found
    for _, line in ipairs(run_of("probes").profile:find("top"):lines()) do
      found = line.targets and line.targets.long_leaf and line.targets or found
    end
    assert_ratio(3, found.leaf, found.long_leaf, 0.25)
  end)

  it("gives 0 to a path that never ran, and no record to its callee", function()
    local run, zeros = run_of("probes"), 0
    local ours = shares_of(run.profile, 0)
    for key, share in pairs(shares_of(run.truth, 0)) do
      zeros = zeros + (share == 0 and key:find("^uneven") and 1 or 0)
      assert.is_true(share > 0 or key == "top:1" or ours[key] == 0, key)
    end
    assert.is_true(zeros > 0)
    assert.is_nil(run.profile:contexts("never_runs")())
  end)

  it("counts the calls that must have run, though no sample fell beneath them", function()
    local run, kept = run_of("probes"), {}
    for _, sample in ipairs(every(run.samples, 40)) do
      local at, functions = sample.stack[1], run.program.functions
      local is_in_shallow_tiny = at >= functions.tiny and at < functions.never_runs and #sample.stack <= 4
      kept[#kept + 1] = not is_in_shallow_tiny and sample or nil
    end
    assert.is_true(heads_of((estimate(run, kept)))["top @ uneven @ tiny"] > 0)
    assert.is_nil(heads_of((estimate(run, kept, { estimator = { unsampled_depth = 0 } })))["top @ uneven @ tiny"])
    assert.near(1, overlap(estimate(run, kept), run.truth, 0), 0.15)
  end)

  it("discounts an instruction that stalls", function()
    local run = run_of("probes")
    local stalled = every(run.samples, 1)
    local stall = run.program.at[run.program.at[run.program.at[run.program.functions.long_leaf].next].next].next
    for _, sample in ipairs(run.samples) do
      for _ = 1, sample.stack[1] == stall and 100 or 0 do
        stalled[#stalled + 1] = sample
      end
    end
    local function excess(estimator)
      local shares = shares_of(estimate(run, stalled, { estimator = estimator }), 0)
      return shares["long_leaf:1"] / shares_of(run.truth, 0)["long_leaf:1"]
    end
    assert.is_true(excess({}) < 1.4)
    assert.is_true(excess({ stall_share = 1 }) > 2.5)
  end)

  it("sees no stalls if every block has all its samples at one instruction", function()
    local run, starts, previous = run_of("probes"), {}, nil
    for _, instruction in pairs(run.program.at) do
      starts[instruction.flow and instruction.target or 0] = true
      starts[instruction.flow and instruction.flow ~= "call" and instruction.next or 0] = true
    end
    local start_of, at = {}, run.program.at[run.program.functions.uneven]
    while at.address < run.program.functions.last_hop do
      previous = starts[at.address] and at.address or previous
      start_of[at.address], at = previous, run.program.at[at.next]
    end
    local samples = {}
    for _, sample in ipairs(run.samples) do
      samples[#samples + 1] = start_of[sample.stack[1]] and { stack = { start_of[sample.stack[1]] } }
    end
    local ours = shares_of(estimate(run, samples, { estimator = { unsampled_callee_cost = 0 } }), 0)
    local truth = shares_of(run.truth, 0)
    assert_ratio(truth["uneven:2"] / truth["uneven:3"], ours["uneven:2"], ours["uneven:3"], 0.3)
  end)

  it("shares a few samples among only a few of the calls that could have led to them", function()
    local source = "volatile int sink; __attribute__((noinline)) void leaf(void) { sink++; }\n"
      .. ("void top(void) { %s sink++; }"):format(("leaf();"):rep(300))
    local program = walk.build(scratch, "calls", BUILDS.probes, scratch:write("calls.c", source))
    local in_top = program.at[program.at[program.functions.top].next].next
    local samples = { { stack = { in_top, 0x7f0000001000 } }, { stack = { program.functions.leaf, 0x7f0000001000 } } }
    local _, figures = estimate({ program = program }, samples)
    assert.is_true(figures.contexts > 1 and figures.contexts <= 5)
  end)

  it("believes a context's samples, though each of many calls on the way to it is rare", function()
    local lines = { "volatile int sink;", "__attribute__((noinline)) void f0(void) { sink++; sink++; sink++; }" }
    for i = 1, 12 do
      lines[#lines + 1] = ("__attribute__((noinline)) void f%d(void) { if (sink) f%d(); sink++; }"):format(i, i - 1)
    end
    lines[#lines + 1] = "void top(void) { f12(); sink++; }"
    local program =
      walk.build(scratch, "rare", "-O0 " .. BUILDS.probes, scratch:write("rare.c", table.concat(lines, "\n")))
    local function third_of(name)
      return program.at[program.at[program.functions[name]].next].next
    end
    local deep, samples = { third_of("f0") }, {}
    for i = 1, 13 do
      deep[#deep + 1] = first_call(program, i <= 12 and "f" .. i or "top").next
    end
    for i = 1, 12 * 500 do
      samples[i] = { stack = { third_of("f" .. i % 12 + 1), 0x7f0000001000 } }
    end
    for _ = 1, 200 do
      table.insert(samples, { stack = deep })
      table.insert(samples, { stack = { third_of("f0"), 0x7f0000001000 } })
    end
    local found = {}
    for node in estimate({ program = program }, samples):contexts("f0") do
      found[node:parent() and "deep" or "shallow"] = node:samples()
    end
    assert.is_true(found.deep > found.shallow / 3 and found.deep < found.shallow * 2)
  end)

  it("gives a function that was only on a stack no more than could have gone unsampled", function()
    local source = [[
      volatile int sink;
      __attribute__((noinline)) void leaf(void) { sink++; }
      __attribute__((noinline)) void looping(void) { do leaf(); while (sink); }
      void top(void) { for (;;) looping(); }]]
    local program = walk.build(scratch, "unsampled", BUILDS.probes, scratch:write("unsampled.c", source))
    local call = first_call(program, "top")
    local samples = { { stack = { 0x7f0000001000, first_call(program, "looping").next, call.next } } }
    for i = 2, 2000 do
      samples[i] = { stack = { i % 2 == 0 and call.address or call.next, 0x7f0000001000 } }
    end
    local profile = estimate({ program = program }, samples)
    assert.is_true(profile:contexts("looping")():samples() < profile:find("top"):samples() / 100)
  end)

  it("takes a function's cold part for the function itself", function()
    local source = [[
      volatile int sink;
      __attribute__((noinline, cold)) void rare(void) { sink++; }
      __attribute__((noinline)) int split(int x) { if (sink) { sink = 5; rare(); sink = 6; } return sink + x; }
      void top(void) { for (;;) sink = split(sink); }]]
    local path = scratch:path("split")
    local flags = "-O2 -g -fno-omit-frame-pointer -fno-shrink-wrap -nostdlib -static -Wl,-e,top,-z,separate-code"
    support.must(
      ("gcc %s %s -o %s"):format(flags, support.quote(scratch:write("split.c", source)), support.quote(path))
    )
    local program = walk.disassemble(path)
    program.mapping = walk.mapping_of(path)
    assert.truthy(program.functions["split.cold"])
    local paths = {}
    for node in estimate({ program = program }, (timer.run(program, 5000, 2))):contexts() do
      paths[#paths + 1] = node:context():gsub(":[%d.]+", "")
    end
    assert.same({ "top", "top @ split", "top @ split @ rare" }, paths)
  end)

  it("enters a loop that has all the samples", function()
    local run, looping, back = run_of("probes"), {}, nil
    local at = run.program.at[run.program.functions.uneven]
    while at.address < run.program.functions.last_hop do
      back = back or at.flow == "conditional" and at.target < at.address and at or nil
      at = run.program.at[at.next]
    end
    for _, sample in ipairs(run.samples) do
      looping[#looping + 1] = sample.stack[1] >= back.target and sample.stack[1] <= back.address and sample or nil
    end
    local loop = estimate(run, looping):find("top"):children()[2]:children()[1]
    assert.matches("^top:%d+ @ uneven:%d+ @ .*inlined", loop:context())
    assert.is_true(loop:samples() > 10000 and loop:head() > 0 and loop:parent():count(loop:site()) > 0)
  end)

  it("does better from few samples than each block's own samples do", function()
    local run = run_of("probes")
    local few = every(run.samples, 100)
    local plain = overlap(estimate(run, few, { estimator = { fit = 0 } }), run.truth, 1)
    assert.is_true(plain > 0.6 and overlap(estimate(run, few), run.truth, 1) > plain + 0.05)
    assert.near(1, overlap(estimate(run, nil, { estimator = { fit = 0 } }), run.truth, 0), 0.06)
  end)

  it("takes code that seldom runs to be slower", function()
    local run = run_of("probes")
    local rare = every(run.samples, 1)
    rare[#rare + 1] = { stack = { run.program.functions.never_runs } }
    local function count(cold_share)
      local settings = { cold_share = cold_share, cycles_per_count = 10 }
      return estimate(run, rare, { estimator = settings }):find("never_runs"):head()
    end
    assert.is_true(count(2.5e-6) > 0 and count(2.5e-6) < count(0) / 2 and count(nil) < count(0))
  end)

  it("folds recursion, or keeps as much as it is told to", function()
    local run = run_of("probes")
    local folded, whole = heads_of(run.profile), heads_of((estimate(run, nil, { compress_recursion = 0 })))
    assert.is_nil(folded["top @ recursive @ recursive @ recursive"])
    assert.is_true(whole["top @ recursive @ recursive @ recursive"] > 0)
    local truth = heads_of(run.truth)
    local expected = truth["top @ recursive @ recursive"] / truth["top @ recursive"]
    assert_ratio(expected, folded["top @ recursive @ recursive"], folded["top @ recursive"], 0.3)
    for node in estimate(run, nil, { max_depth = 1 }):contexts() do
      assert.is_true(node:depth() <= 2)
    end
  end)

  it("makes a plain profile with contexts = false", function()
    for _, name in ipairs({ "probes", "lines" }) do
      local run = run_of(name)
      local profile, figures = estimate(run, nil, { contexts = false })
      assert.same({ "nested", false }, { profile:info().layout, figures.has_contexts })
      assert.near(1, overlap(profile, estimate(run, run.branch_samples, { contexts = false, mend = true }), 0), 0.05)
    end
  end)

  it("gives the same bytes for any number of threads, and any order of the samples", function()
    for _, name in ipairs({ "probes", "lines" }) do
      local run, random, shuffled = run_of(name), support.random(3), {}
      local samples = changed(run.samples, function(sample)
        sample.period = random(50000, 150000)
      end)
      for i, sample in ipairs(samples) do
        local other = random(i)
        shuffled[i] = shuffled[other]
        shuffled[other] = sample
      end
      local expected = estimate(run, samples, { threads = 1 }):serialize()
      assert(expected == estimate(run, shuffled, { threads = 5 }):serialize())
    end
  end)

  it("gives profiles of hosts that add up to that of all their samples, whatever each one's period", function()
    local run, all, sum = run_of("probes"), {}, preinline.new({ layout = "contexts", probe_based = true })
    for host, step in ipairs({ 4, 8, 32 }) do
      local samples = changed(every(run.samples, step, host), function(sample)
        sample.period = timer.PERIOD * step
      end)
      local profile = estimate(run, samples)
      assert_ratio(1, profile:info().samples, run.profile:info().samples, 0.08)
      assert(sum:merge(profile))
      table.move(samples, 1, #samples, #all + 1, all)
    end
    local together = estimate(run, all)
    assert.near(1, overlap(sum, together, 2), 0.03)
    assert_ratio(1, sum:info().samples, together:info().samples, 0.03)
  end)

  it("loses no sampled function, however thin or damaged the samples", function()
    local run, random = run_of("probes, position-independent"), support.random(4)
    local starts = {}
    for address in pairs(run.program.names) do
      starts[#starts + 1] = address
    end
    table.sort(starts)
    for _ = 1, 40 do
      local samples = changed(every(run.samples, random(500, 20000), random(500)), function(sample)
        sample.period = 1 << random(0, 36)
        for i = 2, #sample.stack + random(0, 2) do
          local other = run.samples[random(#run.samples)].stack
          sample.stack[i] = random(3) > 1 and sample.stack[i] or other[random(#other)]
        end
      end)
      local profile, figures = estimate(run, samples)
      assert.equal(#samples, figures.samples_used)
      for _, sample in ipairs(samples) do
        local start = #starts
        while starts[start] > sample.stack[1] do
          start = start - 1
        end
        local name = run.program.names[starts[start]]
        assert.is_true(profile:contexts(name)():total() > 0, name)
      end
    end
  end)

  it("takes a large, tangled function block by block, and asks for as many samples as its size needs", function()
    local random, lines, states = support.random(5), { "volatile int sink;", "void top(void) {" }, 2000
    for i = 1, states do
      lines[#lines + 1] = ("s%d: sink += sink; if (sink) goto s%d; if (sink) return;"):format(i, random(states))
    end
    local source = scratch:write("tangled.c", table.concat(lines, "\n") .. "}")
    local program, samples = walk.build(scratch, "tangled", "-O0 -static " .. walk.FLAGS.probes, source), {}
    local at = program.at[program.functions.top]
    while at do
      samples[#samples + 1] = random(8) == 1 and { stack = { at.address, 0x7f0000001000 } } or nil
      at = program.at[at.next]
    end
    local profile, _, notes = estimate({ program = program }, samples)
    assert.matches("in 1 function the branches are too tangled", notes)
    assert.is_true(tonumber((notes:match("needs about ([%d,]+) more"):gsub(",", ""))) > 20000)
    assert.is_true(profile:find("top"):samples() > #samples * 10)
  end)

  it("tells two callers apart in a real recording of threads and a fork, as perf.data and as text #perf", function()
    scratch:write(
      "real.c",
      [[
      #include <pthread.h>
      #include <sys/wait.h>
      #include <unistd.h>
      __attribute__((noinline)) long work(long x) {
        for (int i = 0; i < 1000; i++) x = x * x + i;
        return x;
      }
      __attribute__((noinline)) long often(long x) { return work(work(work(x))) + 1; }
      __attribute__((noinline)) long seldom(long x) { return work(x) + 1; }
      void *run(void *unused) {
        for (volatile long i = 0, x = 0; i < 5000; i++) x = often(x) + seldom(x);
        return unused;
      }
      int main(void) {
        pthread_t thread;
        fork();
        pthread_create(&thread, 0, run, 0);
        run(0);
        pthread_join(thread, 0);
        wait(0);
      }]]
    )
    support.must(
      ("cd %s && clang-22 -O2 -g -fno-omit-frame-pointer -fpseudo-probe-for-profiling real.c -o real"):format(
        support.quote(scratch.folder)
      )
        .. " && perf record -q -N --no-bpf-event -e cpu-clock -F 20000 -g -o real.data ./real"
        .. " && perf script -i real.data --show-mmap-events >real.txt"
    )
    local options = { binaries = { scratch:path("real") } }
    local profile, figures = assert(preinline.generate(scratch:path("real.data"), options))
    assert.equal(profile:serialize(), assert(preinline.generate(scratch:path("real.txt"), options)):serialize())
    local samples = { often = 0, seldom = 0 }
    for node in profile:contexts("work") do
      local caller = node:parent() and node:parent():name() or ""
      samples[caller] = (samples[caller] or 0) + node:samples()
    end
    assert.equal("stacks", figures.source)
    assert_ratio(3, samples.often, samples.seldom, 0.4)
  end)
end)
