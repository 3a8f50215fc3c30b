-- Profiles of code that the compiler, the linker or BOLT has reshaped, from timer samples and from branch records.
local estimating = require("spec.support.estimating")
local preinline = require("preinline")
local support = require("spec.support")
local timer = require("spec.support.timer")
local walk = require("spec.support.walk")

local heads_of, assert_ratio = estimating.heads_of, estimating.assert_ratio

local INSTRUCTIONS <const>, GAP <const> = 60000, 5
local X86 <const> = "--target=x86_64-linux-gnu -static -mno-omit-leaf-frame-pointer "
local TIMED <const>, RESHAPED <const> = support.fixture("samples/timed.c"), support.fixture("samples/reshaped.c")

describe("generate, on reshaped code #slow #llvm", function()
  local scratch

  lazy_setup(function()
    scratch = support.scratch()
  end)

  lazy_teardown(function()
    scratch:close()
  end)

  local function build(kind, flags, source, compiler)
    return walk.build(scratch, "app", X86 .. walk.FLAGS[kind] .. " " .. flags, source, compiler)
  end

  -- Returns the profile, its figures, and its warnings as one text.
  local function generate(program, samples, options)
    options = options or {}
    options.binaries, options.estimator = { program.path }, { entry_cost = timer.ENTRY_COST }
    local profile, figures = assert(preinline.generate(scratch:write("data", timer.data(program, samples)), options))
    local notes = table.concat(figures.notes, "\n") .. "\n" .. table.concat(profile:notes(), "\n")
    local warnings = {}
    for warning in notes:gmatch("warning: [^\n]*") do
      warnings[#warnings + 1] = warning
    end
    return profile, figures, table.concat(warnings, "\n")
  end

  -- The timer samples, and then the branch records.
  local function recordings_of(program)
    return { timer.run(program, INSTRUCTIONS, GAP) }
  end

  -- The contexts that have counts, sorted. A static function goes by its name in the source.
  local function contexts_of(profile, with_sites)
    local seen, list = {}, {}
    for node in profile:contexts() do
      local path = node:context():gsub("_ZL%d+([%a_]+)i%.__uniq%.%d+", "%1")
      path = with_sites and path or path:gsub(":[%d.]+", "")
      list[#list + 1] = node:total() > 0 and not seen[path] and path or nil
      seen[path] = seen[path] or node:total() > 0
    end
    table.sort(list)
    return list
  end

  -- Nothing in timed.c calls itself but `recursive`, and all of it runs below `top`.
  local function assert_true_contexts(profile)
    for _, path in ipairs(contexts_of(profile)) do
      assert.matches("^top", path)
      assert.not_matches("%.", path)
      assert.not_matches("thunk", path)
      assert.is_true(path:find("recursive") ~= nil or not (path .. " "):find("%f[%w_]([%w_]+) @ %1 "), path)
    end
    local heads = heads_of(profile)
    assert_ratio(3, heads["top @ thrice @ uneven"], heads["top @ uneven"], 0.2)
    assert.is_true(heads["top @ uneven @ tiny"] > 0 and heads["top @ cases @ long_leaf"] > 0)
  end

  describe("keeps the contexts of a function that is split", function()
    local function check(program, fragment)
      assert.is_number(program.functions[fragment])
      local samples, branch_samples = table.unpack(recordings_of(program))
      local estimated, estimate_figures, warnings = generate(program, samples)
      local counted, figures = generate(program, branch_samples)
      assert_true_contexts(estimated)
      assert_true_contexts(counted)
      assert.near(1, estimating.overlap(estimated, counted, 0), 0.06)
      assert.same({ "", 0 }, { warnings, figures.samples_skewed })
      assert.not_matches("in no record", table.concat(estimate_figures.notes))
    end

    it("into a section for each block", function()
      check(build("lines", "-fno-jump-tables -fbasic-block-sections=all", TIMED), "uneven.__part.1")
    end)

    it("into a hot and a cold section, with the cold one first", function()
      local old = scratch:write("old.prof", "uneven:100000:1000\n 1: 1000\n 2: 0\n 4: 1000\n 6: 1000\n 8: 1000\n")
      local order = scratch:write("order", "uneven.cold\n")
      local flags = "-w -fno-jump-tables -ffunction-sections -fsplit-machine-functions -fprofile-sample-use=%s "
        .. "-Wl,--symbol-ordering-file=%s"
      local program = build("lines", flags:format(old, order), TIMED)
      assert.is_true(program.functions["uneven.cold"] < program.functions.uneven)
      check(program, "uneven.cold")
    end)

    for _, case in ipairs({
      { "probes", "-update-debug-sections" },
      { "lines", "-update-debug-sections" },
      { "probes", "" },
    }) do
      it(("by BOLT, with %s %s #bolt #long"):format(table.unpack(case)), function()
        local input, output = build(case[1], "-fno-jump-tables -Wl,-q", TIMED).path, scratch:path("bolted")
        support.must(("llvm-bolt-22 %s -o %s -split-functions -split-strategy=all %s"):format(input, output, case[2]))
        local program = walk.disassemble(output)
        program.mapping = walk.mapping_of(output, program.functions.top)
        check(program, "uneven.cold.1")
      end)
    end

    for kind in pairs(walk.FLAGS) do
      it("by outlining, with " .. kind, function()
        local whole = build(kind, "-DOUTLINED", RESHAPED)
        local expected = contexts_of(generate(whole, recordings_of(whole)[2]), true)
        local program = build(kind, "-DOUTLINED -mllvm -hot-cold-split", RESHAPED)
        assert.is_number(program.functions["work.cold.1"])
        for _, samples in ipairs(recordings_of(program)) do
          local profile, _, warnings = generate(program, samples)
          assert.same({ expected, "" }, { contexts_of(profile, true), warnings })
        end
      end)
    end
  end)

  describe("looks through", function()
    -- Walks the program as if it had no thunks, and then puts the branches through them into the samples.
    local function run_through_thunks(program)
      local thunks = {}
      for address, instruction in pairs(program.at) do
        local name = program.names[instruction.target] or ""
        if name:find("^__llvm_retpoline") or name:find("^__x86") then
          local inner = program.at[instruction.target].target
          thunks[address] = { start = instruction.target, inner = inner, last = program.at[inner].next }
          instruction.flow, instruction.target = name:find("return") and "return" or instruction.flow, nil
        end
      end
      local samples, branch_samples = timer.run(program, INSTRUCTIONS, GAP)
      for _, sample in ipairs({ table.unpack(samples) }) do
        local thunk = thunks[sample.stack[1]]
        samples[#samples + 1] = thunk and { stack = { thunk.last, table.unpack(sample.stack, 2) } } or nil
      end
      local detoured = {}
      for i, sample in ipairs(branch_samples) do
        local branches = {}
        for _, branch in ipairs(sample.branches) do
          local thunk = thunks[branch[1]]
          local steps = thunk
            and { { thunk.last, branch[2] }, { thunk.start, thunk.inner }, { branch[1], thunk.start } }
          table.move(steps or { branch }, 1, 3, #branches + 1, branches)
        end
        detoured[i] = { stack = sample.stack, branches = branches }
      end
      return samples, detoured
    end

    local EXTERNAL <const> = "-mretpoline-external-thunk -mfunction-return=thunk-extern "
      .. support.quote(support.fixture("samples/thunks.s"))
    for name, flags in pairs({ retpolines = "-mretpoline", ["external thunks and return thunks"] = EXTERNAL }) do
      for kind in pairs(walk.FLAGS) do
        it(("%s, with %s"):format(name, kind), function()
          local program = build(kind, flags, TIMED)
          for _, samples in ipairs({ run_through_thunks(program) }) do
            local profile, figures, warnings = generate(program, samples)
            assert_true_contexts(profile)
            assert.same({ #samples, 0, "" }, { figures.samples_used, figures.samples_broken or 0, warnings })
            local targets
            for _, line in ipairs(profile:find("top"):lines()) do
              targets = line.targets and line.targets.long_leaf and line.targets or targets
            end
            assert_ratio(3, targets.leaf, targets.long_leaf, 0.4)
            assert.not_matches("__[lx]", profile:serialize({ format = "text" }))
          end
        end)
      end
    end

    it("a retpoline in which a sample was taken", function()
      local program, inside = build("probes", "-mretpoline", TIMED), {}
      for _, sample in ipairs((select(2, run_through_thunks(program)))) do
        if sample.branches[2][1] == program.functions.__llvm_retpoline_r11 then
          local branches = { table.unpack(sample.branches, 2) }
          inside[#inside + 1] = { stack = { branches[1][2], table.unpack(sample.stack, 3) }, branches = branches }
        end
      end
      local profile, figures = generate(program, inside)
      assert.is_true(#inside > 5)
      assert.equal(#inside, figures.samples_used)
      assert.is_true(heads_of(profile)["top @ cases"] > 0)
      assert.not_matches("\n%[[^t]", "\n" .. profile:serialize({ format = "text" }))
    end)
  end)

  describe("after identical code folding", function()
    -- The listing has one name for each address, and the walk sends its indirect calls to these two.
    local function build_folded(kind, compiler)
      local program = build(kind, "-DTWINS -ffunction-sections -Wl,--icf=all", RESHAPED, compiler)
      local functions = program.functions
      functions.leaf = functions.leaf or functions.spare_leaf or functions.long_leaf
      functions.long_leaf = functions.leaf
      return program
    end

    for _, case in ipairs({
      { "probes", "clang-22", "" },
      { "lines", "clang-22", "" },
      { "probes", "clang-14", " #clang14" },
    }) do
      it(
        ("gives each twin its own calls and a share of the others, with %s of %s%s"):format(table.unpack(case)),
        function()
          local program = build_folded(case[1], case[2])
          for _, samples in ipairs(recordings_of(program)) do
            local profile, _, warnings = generate(program, samples)
            assert.same({
              "leaf",
              "long_leaf",
              "spare_leaf",
              "top",
              "top @ busy_outer",
              "top @ busy_outer @ busy_inner",
              "top @ busy_outer @ busy_inner @ busy_step",
              "top @ calm_outer",
              "top @ calm_outer @ calm_inner",
              "top @ calm_outer @ calm_inner @ calm_step",
            }, contexts_of(profile))
            local heads = heads_of(profile)
            assert_ratio(3, heads["top @ busy_outer @ busy_inner"], heads["top @ calm_outer @ calm_inner"])
            assert_ratio(1, heads.leaf + heads.long_leaf + heads.spare_leaf, heads["top @ calm_outer"])
            assert.not_matches("idle", profile:serialize({ format = "text" }))
            assert.matches("identical functions that the linker folded.* %-%-icf", warnings)
          end
        end
      )
    end

    it("shares a profile without contexts by the calls that name each twin", function()
      local program = build_folded("probes")
      local profile = generate(program, recordings_of(program)[2], { contexts = false })
      assert_ratio(3, profile:find("busy_outer"):total(), profile:find("calm_outer"):total(), 0.05)
      assert.is_true(profile:find("idle_outer"):total() * 100 < profile:find("busy_outer"):total())
    end)
  end)

  describe("gives the version that ran a profile that clang finds and follows", function()
    -- The walk goes straight to the AVX2 versions, in the order of the calls, where a run would go through the PLT.
    local function resolve_ifuncs(program)
      local call = program.at[program.functions.top]
      for _, name in ipairs({ "cloned", "local", "picked" }) do
        repeat
          call = program.at[call.next]
        until call.flow == "call"
        for symbol, address in pairs(program.functions) do
          call.target = symbol:find(name .. ".*%.avx2") and address or call.target
        end
      end
    end

    for _, case in ipairs({ { "probes", "c" }, { "lines", "c" }, { "probes", "c++" } }) do
      it(("with %s, in %s"):format(table.unpack(case)), function()
        local flags = "-DVERSIONS -Wl,--unresolved-symbols=ignore-all -x " .. case[2]
        local program = build(case[1], flags, RESHAPED)
        resolve_ifuncs(program)
        local output = scratch:path("app.prof")
        for _, samples in ipairs(recordings_of(program)) do
          local profile, _, warnings = generate(program, samples)
          assert.matches("multiversioned functions .* such as [^ ]*%.avx2", warnings)
          assert(profile:write(output))
        end
        assert.not_matches("no trace", support.preinline("all", output, "-b", program.path, "-o", output .. "2").stderr)
        local line = "clang-22 -O2 -g -w %s %s %s -fprofile-sample-use=%s2 -S -emit-llvm %s -o -"
        local module, found =
          support.must(line:format(X86, walk.FLAGS[case[1]], flags, output, support.quote(RESHAPED))), 0
        for node in module:gmatch("\ndefine [^\n]*%.avx2[^\n]*!prof (!%d+)") do
          assert.is_true(tonumber(module:match("\n" .. node .. ' = !{!"function_entry_count", i64 (%-?%d+)')) > 100)
          found = found + 1
        end
        assert.equal(3, found)
      end)
    end
  end)

  describe("with probes past 65,535 #long", function()
    -- Compiling so large a function is slow, so this renumbers a function's probes, from `first` on.
    local function build_large(name, first)
      local line = "clang-22 -O2 -fno-omit-frame-pointer -w %s %s -S %s -o -"
      local assembly = support.must(line:format(X86, walk.FLAGS.probes, support.quote(TIMED)))
      assembly = assembly:gsub("(%.pseudoprobe%s+%d+ )(%d+)( %d %d " .. name .. "\n)", function(before, index, after)
        return before .. (tonumber(index) >= first and tonumber(index) + 70000 or index) .. after
      end)
      return build("probes", "-w", scratch:write("large.s", assembly))
    end

    it("keeps the other probes and functions, in a file that clang reads", function()
      local program = build_large("uneven", 3)
      for i, samples in ipairs(recordings_of(program)) do
        for _, options in ipairs({ {}, { contexts = false }, i == 2 and { mend = false } or nil }) do
          local profile, _, warnings = generate(program, samples, options)
          assert.matches("uneven has more than the 65,535 probes", warnings)
          assert(profile:write(scratch:path("large.prof")))
          support.must({ "llvm-profdata-22", "show", "--sample", scratch:path("large.prof") })
          local read <close> = assert(preinline.read(scratch:path("large.prof")))
          local lines = read:contexts("uneven")():lines()
          assert.same({ 2, true, true }, { #lines, lines[2].count > 0, read:find("tiny"):total() > 0 })
        end
      end
    end)

    it("leaves a function hot though only those probes are", function()
      local program = build_large("top", 2)
      local profile = generate(program, recordings_of(program)[2])
      local lines = profile:find("top"):lines()
      assert.same({ 1, "1" }, { #lines, tostring(lines[1].site) })
      assert_ratio(1, lines[1].count, profile:find("thrice"):head(), 0.1)
    end)
  end)
end)
