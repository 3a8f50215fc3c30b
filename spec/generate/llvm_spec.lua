-- Generated profiles against llvm-profgen 22's, from the same samples.
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local preinline = require("preinline")
local support = require("spec.support")
local walk = require("spec.support.walk")

local RAW <const> = "--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0"

-- Our options, and LLVM's flag for the same.
local CONTEXTS <const> = { {}, "" }
local PLAIN <const> = { { contexts = false }, "--ignore-stack-samples" }
local OTHERS <const> = {
  { { max_depth = 0 }, "--csprof-max-context-depth=0" },
  { { max_depth = 2 }, "--csprof-max-context-depth=2" },
  { { compress_recursion = 0 }, "--compress-recursion=0" },
  { { compress_recursion = 1 }, "--compress-recursion=1" },
  { { symbol_list = true }, "--populate-profile-symbol-list" },
}

describe("generate, beside llvm-profgen 22", function()
  local scratch

  lazy_setup(function()
    scratch = support.scratch()
  end)

  lazy_teardown(function()
    scratch:close()
  end)

  local function run_llvm(script, binary, flags, output)
    local line = "llvm-profgen-22 --perfscript=%s --binary=%s -o %s --show-density %s %s"
    local printed = support.must(line:format(script, binary, output, RAW, flags))
    return tonumber(printed:match("density >= ([%d.]+)"))
  end

  local function assert_same(ours, theirs)
    local result = support.shell({ support.root .. "/workloads/same-profile", ours, theirs })
    assert(result.status == 0, result.stdout .. result.stderr)
  end

  -- Returns our profile's bytes.
  local function compare(script, binary, setting)
    local options = { binaries = { binary }, mend = false }
    for key, value in pairs(setting[1]) do
      options[key] = value
    end
    local profile <close>, figures = assert(preinline.generate(script, options))
    local ours, theirs = scratch:path("ours"), scratch:path("theirs")
    assert(profile:write(ours))
    local density = run_llvm(script, binary, setting[2], theirs)
    assert_same(ours, theirs)
    assert.near(density, figures.density, 0.051)
    local llvm <close> = assert(preinline.read(theirs))
    assert.same(llvm:symbols(), profile:symbols())
    return support.read(ours), figures
  end

  describe("on a recorded program #llvm #valgrind #x86", function()
    local PROBES <const>, LINES <const> = walk.FLAGS.probes, walk.FLAGS.lines
    -- With probes, clang 22 cannot assemble a split function that has inlinees.
    local SPLIT_HANDLERS <const> = "-fno-inline -fsplit-machine-functions -mllvm -mfs-split-ehcode"
    local BUILDS <const> = {
      { "PIE with probes", PROBES .. " -fPIE -pie" },
      { "PIE with lines", LINES .. " -fPIE -pie" },
      { "non-PIE with probes and split functions", PROBES .. " -fno-pie -no-pie " .. SPLIT_HANDLERS, has = "%.cold" },
      { "non-PIE with lines and split functions", LINES .. " -fno-pie -no-pie", has = "%.cold", is_split = true },
      { "shared object with probes", PROBES, is_shared = true },
      { "shared object with lines", LINES, is_shared = true },
      { "ThinLTO with probes and folding", PROBES .. " -flto=thin -Wl,--icf=all", has = "%.llvm%." },
      { "ThinLTO with lines", LINES .. " -flto=thin", has = "%.llvm%." },
      { "flow-sensitive discriminators", LINES .. " -mllvm -enable-fs-discriminator", has = "fs_discriminator" },
      { "line tables alone, where some inlinees have no name", "-gline-tables-only" },
      { "probes and no DWARF", PROBES .. " -g0" },
      { "GCC", "", compiler = "g++" },
    }

    local function compile(build, output, sources)
      local line = "cd %s && %s -O2 -g -fno-omit-frame-pointer %s %s -o %s"
      local compiler = build.compiler or "clang++-22 -fuse-ld=lld -Wl,-z,separate-code"
      support.must(line:format(support.quote(support.fixture("samples")), compiler, build[2], sources, output))
      return output
    end

    local function record(program, library, script, period)
      local tool, recorder = "TOOL=" .. scratch:path("tool"), support.root .. "/workloads/record"
      support.must({
        "env",
        tool,
        "LIBRARY=" .. (library or ""),
        "PERIOD=" .. (period or 700),
        recorder,
        script,
        program,
      })
      return script
    end

    -- Valgrind cannot load a library that has DWARF 5.
    local function build_with_library(build)
      local library = compile(build, scratch:path("libtangle.so"), "-gdwarf-4 -fPIC -shared tangle.cpp mix.cpp")
      return compile(
        build,
        scratch:path("app"),
        ("main.cpp -L%s -Wl,-rpath,%s -ltangle"):format(scratch.folder, scratch.folder)
      ),
        library
    end

    for index, build in ipairs(BUILDS) do
      it("agrees for " .. build[1] .. (index > 1 and " #long" or ""), function()
        local program, library
        if build.is_shared then
          program, library = build_with_library(build)
        else
          program = compile(build, scratch:path("app"), "main.cpp tangle.cpp mix.cpp")
        end
        if build.is_split then
          local profile = scratch:path("trained")
          support.json("llvm", record(program, nil, scratch:path("script")), "-b", program, "-o", profile)
          compile(
            build,
            program,
            "main.cpp tangle.cpp mix.cpp -fsplit-machine-functions -fprofile-sample-use=" .. profile
          )
        end
        local binary, script = library or program, record(program, library, scratch:path("script"))
        assert.matches(build.has or "tangle", support.must({ "nm", binary }))
        perf_data.convert(script, scratch:path("data"))
        for _, setting in ipairs({ CONTEXTS, PLAIN }) do
          local from_text, figures = compare(script, binary, setting)
          assert.is_true(figures.samples_used > 1000)
          local options = { binaries = { binary }, contexts = setting[1].contexts, mend = false }
          local from_data <close> = assert(preinline.generate(scratch:path("data"), options))
          assert(from_data:serialize() == from_text, "perf.data gives another profile than its text")
        end
      end)
    end

    it("makes one profile of a program and its library, as merging LLVM's two does #long", function()
      local program, library = build_with_library({ "", PROBES })
      local both = support.read(record(program, library, scratch:path("script")))
      -- The program itself takes only some hundred branches, which a long period may miss altogether.
      local own = support.read(record(program, nil, scratch:path("script"), 20))
      local script = scratch:write("script", own:match("[^\n]*\n") .. both .. own:match("\n(.*)"))
      local first, second, theirs = scratch:path("first"), scratch:path("second"), scratch:path("theirs")
      run_llvm(script, program, "", first)
      run_llvm(script, library, "", second)
      support.must({ "llvm-profdata-22", "merge", "--sample", "--extbinary", first, second, "-o", theirs })
      local figures =
        support.json("generate", script, "--no-mend", "-b", program, "-b", library, "-o", scratch:path("ours"))
      assert_same(scratch:path("ours"), theirs)
      assert.is_true(figures.binaries[1].samples_used > 0 and figures.binaries[2].samples_used > 1000)
    end)
  end)

  describe("on made-up samples #llvm", function()
    local function write_script(program, samples)
      return scratch:write("script", perf_script.mmap(program.mapping) .. perf_script.samples(samples))
    end

    -- Puts other addresses in a few places. No return is made to land amiss, where LLVM's result is by chance.
    local function damage(program, samples, random)
      local function other(address)
        return ({ 0x7f0000001000, address + 1, program.functions.leaf, program.functions.odd })[random(4)]
      end
      for _, sample in ipairs(samples) do
        local frame, place = random(#sample.stack), random(#sample.branches)
        local branch = { table.unpack(sample.branches[place]) }
        sample.branches[place] = branch
        sample.stack[frame] = random(4) == 1 and other(sample.stack[frame]) or sample.stack[frame]
        local side = program.at[branch[1]].flow == "return" and 1 or random(2)
        branch[side] = random(3) == 1 and other(branch[side]) or branch[side]
      end
      return samples
    end

    it("agrees on split DWARF 4 and 5", function()
      local flags = "--target=x86_64-linux-gnu -static -gsplit-dwarf -fsplit-dwarf-inlining " .. walk.FLAGS.lines
      for _, version in ipairs({ " -gdwarf-4", " -gdwarf-5" }) do
        local program = walk.build(scratch, "split", flags .. version)
        compare(write_script(program, walk.samples(program, 500)), program.path, CONTEXTS)
      end
    end)

    for _, target in ipairs({ "x86_64", "aarch64" }) do
      for _, kind in ipairs({ "probes", "lines" }) do
        describe(("for %s with %s"):format(target, kind), function()
          local program

          lazy_setup(function()
            local flags = ("--target=%s-linux-gnu -static %s"):format(target, walk.FLAGS[kind])
            program = walk.build(scratch, "app", flags)
          end)

          it("agrees under each option" .. (target == "aarch64" and " #long" or ""), function()
            local script = write_script(program, walk.samples(program, 1500))
            for _, setting in ipairs({ CONTEXTS, PLAIN, table.unpack(OTHERS) }) do
              compare(script, program.path, setting)
            end
          end)

          it("agrees on damaged samples", function()
            local script = write_script(program, damage(program, walk.samples(program, 1500, 2), support.random(3)))
            assert.is_true(select(2, compare(script, program.path, CONTEXTS)).samples_broken > 50)
            compare(script, program.path, PLAIN)
          end)

          it("agrees on samples that have no stacks", function()
            local samples = walk.samples(program, 300, 4)
            for _, sample in ipairs(samples) do
              sample.stack = nil
            end
            assert.is_false(select(2, compare(write_script(program, samples), program.path, CONTEXTS)).has_contexts)
          end)
        end)
      end
    end
  end)
end)
