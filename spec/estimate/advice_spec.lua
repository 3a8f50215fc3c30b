-- When `generate` estimates, what it then tells the user, and the settings that it takes.
local estimating = require("spec.support.estimating")
local perf_data = require("spec.support.perf_data")
local preinline = require("preinline")
local support = require("spec.support")
local timer = require("spec.support.timer")
local walk = require("spec.support.walk")

local overlap, assert_ratio, every = estimating.overlap, estimating.assert_ratio, estimating.every
local changed, estimate, run_of = estimating.changed, estimating.estimate, estimating.run_of
local BUILDS, scratch = estimating.BUILDS, estimating.scratch

describe("an estimate #llvm", function()
  lazy_teardown(function()
    scratch:close()
  end)

  describe("is chosen by what the samples hold:", function()
    local function both(options)
      local run = run_of("probes")
      options.binaries = { run.program.path }
      local timed = scratch:write("timed", timer.data(run.program, run.samples))
      local branched = scratch:write("branched", timer.data(run.program, run.branch_samples))
      return run, assert(preinline.generate({ timed, branched }, options))
    end

    it("branch records win, and the other samples are left out with a note", function()
      local run, profile, figures = both({ mend = true })
      assert.same({ "branches", { no_branches = #run.samples } }, { figures.source, figures.left_out })
      assert.equal(run.truth:serialize(), profile:serialize())
      assert.matches("timed: its samples have no branch records.*%-%-no%-branches", table.concat(figures.notes))
    end)

    it("unless they are to be ignored", function()
      local run, _, figures = both({ branches = false })
      assert.same({ "stacks", #run.samples + #run.branch_samples }, { figures.source, figures.samples_used })
    end)
  end)

  describe("says what to change", function()
    local function notes_of(change, fields)
      local run = run_of("probes")
      local _, figures, notes = estimate(run, changed(run.samples, change), nil, fields)
      return notes, figures
    end

    it("only if something is amiss", function()
      assert.equal("", run_of("probes").notes)
    end)

    it("with too few samples", function()
      local run = run_of("probes")
      local notes = select(3, estimate(run, { table.unpack(run.samples, 1, 2000) }))
      assert.matches("too few samples: 2,000 .* about 18,000 more; .* 10.0 times as long", notes)
    end)

    it("without -g", function()
      local notes, figures = notes_of(function() end, perf_data.ADDRESS_FIELDS)
      assert.matches(
        "^100.0%% of the samples have no stack, so the profile has no contexts; .*perf record %-g`$",
        notes
      )
      assert.is_false(figures.has_contexts)
    end)

    it("without frame pointers", function()
      local run = run_of("no frames", BUILDS.probes .. " -fomit-frame-pointer")
      local samples = changed(run.samples, function(sample, i)
        sample.stack = { sample.stack[1], i % 2 == 0 and 0x1234 or nil }
      end)
      local profile, figures, notes = estimate(run, samples)
      assert.matches("in 100.0%% of the samples the stack ends at once.*%-fno%-omit%-frame%-pointer", notes)
      assert.equal(#samples, figures.samples_frameless)
      assert.near(1, overlap(profile, run.truth, 0), 0.1)
    end)

    it("but not of frame pointers, if only a library that calls the binary lacks them", function()
      local run = run_of("probes")
      local _, figures, notes = estimate(run, { { stack = { run.program.functions.leaf } } })
      assert.same({ 0 }, { figures.samples_frameless, (notes:find("frame")) })
    end)

    it("with probes but no debug information", function()
      local notes = run_of("no DWARF", BUILDS.probes .. " -g0").notes
      assert.matches("no call in .* has a probe.*build with `%-g`", notes)
    end)

    it("without probes", function()
      local run = run_of("lines")
      assert.matches("no probes, so all [%d,]+ samples go by source line.*%-fpseudo%-probe%-for%-profiling", run.notes)
    end)

    it("without mangled names in the DWARF", function()
      local flags = "-static -gline-tables-only -funique-internal-linkage-names"
      local source = [[
        static int inlined(volatile int x) { return x; }
        static __attribute__((noinline)) int apart(int x) { return inlined(x); }
        int top(int x) { return apart(x) + inlined(x); }]]
      local program = walk.build(scratch, "short", flags, scratch:write("short.c", source))
      local samples = {}
      for address in pairs(program.names) do
        samples[#samples + 1] = { stack = { address } }
      end
      local notes = select(3, estimate({ program = program }, samples))
      assert.matches("lacks the mangled names of 1 sampled function,.*%-fdebug%-info%-for%-profiling", notes)
      assert.not_matches("mangled", run_of("lines").notes)
    end)

    for place, case in pairs({
      ["in libraries"] = { 0x7f0000001000, "outside_binaries", "with %-b" },
      ["in the kernel"] = { 0xffffffff81000000, "in_kernel", "cpu%-clock:u" },
    }) do
      it("with most of the time " .. place, function()
        local notes, figures = notes_of(function(sample, i)
          sample.stack[1] = i % 4 > 0 and case[1] or sample.stack[1]
        end)
        assert.matches("75.0%% of the samples are outside the binaries.*" .. case[3], notes)
        assert.same({ [case[2]] = figures.samples_read - figures.samples_used }, figures.left_out)
      end)
    end

    it("with another build", function()
      local run, other = run_of("probes"), run_of("no frames", BUILDS.probes .. " -fomit-frame-pointer")
      local input = scratch:write("perf.data", timer.data(run.program, run.samples))
      support.must({ "install", "-D", other.program.path, scratch:path("other/probes") })
      local profile, message = preinline.generate(input, { binaries = { scratch:path("other/probes") } })
      assert.is_nil(profile)
      assert.matches("another build: [%d.]+%% of the samples lie where .* starts no instruction", message)
    end)
  end)

  describe("has settings", function()
    it("that a script and the command line change alike", function()
      local run = run_of("probes")
      local coarse = estimate(run, nil, { estimator = { cycles_per_count = 10000 } })
      assert_ratio(10, run.profile:info().samples, coarse:info().samples, 0.02)
      local arguments = { scratch:path("perf.data"), "-b", run.program.path, "--estimator", "cycles_per_count=10000" }
      table.move({ "--estimator", "entry_cost=" .. timer.ENTRY_COST }, 1, 2, #arguments + 1, arguments)
      assert.equal(coarse:serialize(), support.preinline("generate", "-o", "-", table.unpack(arguments)).stdout)
      assert.equal("stacks", support.json("llvm", table.unpack(arguments)).generated.source)
    end)

    it("that are checked", function()
      local path = run_of("probes").program.path
      for setting, message in pairs({ ["round=2"] = "rounds", ["rounds=0"] = "from 1 to", ["rounds=x"] = "number" }) do
        local result = support.preinline("generate", "perf.data", "-b", path, "--estimator", setting)
        assert.same({ 2, message }, { result.status, result.stderr:match(message) })
      end
      assert.error_matches(function()
        preinline.generate("perf.data", { binaries = { path }, estimator = { rounds = 0 / 0 } })
      end, "rounds must be a number")
    end)

    it("that give sane counts at either end of their ranges", function()
      local run = run_of("probes")
      local samples = every(run.samples, 50)
      for name, setting in pairs(preinline.estimator_settings()) do
        for _, value in ipairs({ setting.least, setting.most }) do
          local samples_in_all = estimate(run, samples, { estimator = { [name] = value } }):info().samples
          assert.is_true(samples_in_all > 0 and samples_in_all < 1e15, name .. "=" .. value)
        end
      end
    end)
  end)
end)
