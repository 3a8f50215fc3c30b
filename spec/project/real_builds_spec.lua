-- The recipes of docs/guide/by-hand.md, on real recordings.
local preinline = require("preinline")
local support = require("spec.support")

local quote = support.quote

describe("a real build #slow #llvm #perf #long", function()
  local scratch = support.scratch()
  local command = scratch:write("preinline", ('#!/bin/sh\nexec %s "$@"\n'):format(support.command))
  support.must({ "chmod", "+x", command })

  local function run(folder, line)
    local start = "export PATH=%s:$PATH && cd %s && unset MAKEFLAGS MAKELEVEL BUILD CFLAGS LDFLAGS && %s"
    return support.must(start:format(quote(scratch.folder), quote(folder), line))
  end

  local function checkout(name)
    support.must({ "cp", "-r", support.root .. "/examples/builds", scratch:path(name) })
    support.must({ "rm", "-rf", scratch:path(name .. "/build"), scratch:path(name .. "/rust/target") })
    return scratch:path(name)
  end

  -- About 3,000 samples.
  local function record(binary, name)
    local output = scratch:path(name)
    local rate = math.min(25000, tonumber(support.read("/proc/sys/kernel/perf_event_max_sample_rate")))
    local thousands = 2500 * 25000 // rate
    support.must({ "perf", "record", "-N", "-e", "cpu-clock:u", "-F", rate, "-g", "-o", output, binary, thousands })
    return output
  end

  local function decide(policy, input, binary, output)
    support.json(policy, input, "-b", binary, "-o", output)
    return output
  end

  local function share_honoured(profile, binary)
    local report = support.json("verify", profile, binary)
    return report.honoured_count / report.marked_count, report
  end

  local function static_names(binary)
    local names = {}
    for name in support.read(binary):gmatch("_ZL[%w_]+%.__uniq%.%d+") do
      names[name] = true
    end
    assert.truthy(next(names))
    return names
  end

  -- With -O2 clang inlines all of this small program unasked. With -Os only a mark takes a call across files.
  local made
  local function profiled()
    if not made then
      local folder = checkout("recorded here")
      run(folder, "make CFLAGS=-Os")
      local binary = folder .. "/build/profiled/words"
      local recording = record(binary, "perf.data")
      -- Whether `lean` marks the calls across files here depends on the recording.
      local profile = decide("balanced", recording, binary, scratch:path("words.prof"))
      made = { binary = binary, recording = recording, profile = profile }
    end
    return made.binary, made.profile, made.recording
  end

  -- `build` returns what it printed, in which `compiled` and `linked` find the steps.
  local function check_rebuilds(folder, build, binary, compiled, linked)
    local recorded, profile, recording = profiled()
    local function steps()
      local output = build()
      return { select(2, output:gsub(compiled, "")), (select(2, output:gsub(linked, ""))) }
    end
    local given = support.write(folder .. "/my words.prof", support.read(profile))
    assert.same({ 3, 1 }, steps())
    assert.same(static_names(recorded), static_names(binary))
    assert.is_true(share_honoured(profile, recorded) < 0.7)
    assert.equal(1, (share_honoured(profile, binary)))
    assert.equal(support.must({ recorded, 10 }), support.must({ binary, 10 }))

    assert.same({ 0, 0 }, steps())
    support.write(given, support.read(profile))
    assert.same({ 0, 0 }, steps())
    support.json("generate", recording, "-b", recorded, "-o", given)
    assert.same({ 3, 1 }, steps())
  end

  it("with Make follows marks across files, and rebuilds only for a different profile", function()
    local folder = checkout("made there")
    check_rebuilds(folder, function()
      return run(folder, "make CFLAGS=-Os 'PROFILE=my words.prof'")
    end, folder .. "/build/optimised/words", " %-c src/", "%-o build/optimised/words")
  end)

  it("with CMake and Ninja does so too, with the profile from Make #cmake", function()
    local folder, build = checkout("configured there"), scratch:path("built apart")
    local configure = "cmake -G Ninja -B %s -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=MinSizeRel -DPROFILE=%s"
    check_rebuilds(folder, function()
      if not support.exists(build) then
        run(folder, configure:format(quote(build), quote(folder .. "/my words.prof")))
      end
      return run(build, "ninja")
    end, build .. "/words", "Building C object", "Linking C executable")
  end)

  it("needs the profile at the link, which no dependency file says", function()
    -- With the samples of duplicated marks in their bases, ordinary importing would often follow every mark.
    local binary, _, recording = profiled()
    local profile = scratch:path("unmended.prof")
    support.json("balanced", recording, "-b", binary, "--no-mend", "-o", profile)
    local folder = checkout("linked without")
    run(folder, "make CFLAGS=-Os PROFILE=" .. quote(profile))
    run(folder, "clang-22 -Os -flto=thin -fuse-ld=lld build/optimised/*.o -o words")
    local share, report = share_honoured(profile, folder .. "/words")
    assert.is_true(share < 0.5)
    assert.matches("-fprofile-sample-use", report.problems[1].message, 1, true)
    assert.not_matches("%.prof", support.read(folder .. "/build/optimised/main.d"))
  end)

  it("gives static functions other names for an absolute path, unless -ffile-prefix-map removes it", function()
    local folder = checkout("named")
    local function names(arguments)
      run(folder, "clang-22 -g -fpseudo-probe-for-profiling -c -o table.o " .. arguments)
      return static_names(folder .. "/table.o")
    end
    local relative = names("src/table.c")
    assert.same(relative, names('"$PWD/src/table.c" "-ffile-prefix-map=$PWD/="'))
    assert.not_same(relative, names('"$PWD/src/table.c" "-fdebug-prefix-map=$PWD/="'))
    assert.not_same(relative, names('"$PWD/src/table.c" "-ffile-prefix-map=$PWD=."'))
  end)

  it("on a fleet merges the hosts that answer, and names the others #parallel", function()
    local binary, _, first = profiled()
    local second, out = record(binary, "host's two.data"), scratch:path("fleet raw.prof")
    local function gather(hosts)
      local list = scratch:write("hosts", hosts)
      return support.shell({ "env", "PREINLINE=" .. command, "examples/scripts/gather-fleet", list, binary, out })
    end

    local result = gather(("# two of three\n: %s\n: gone.data\n: %s\n"):format(first, second))
    assert.equal(0, result.status, result.stderr)
    assert.matches("left out : gone.data.*2 of 3 recordings", result.stderr)
    for name, recording in pairs({ a = first, b = second }) do
      support.json("generate", recording, "-b", binary, "-o", scratch:path(name))
    end
    support.json("merge", scratch:path("a"), scratch:path("b"), "-o", scratch:path("both"))
    assert.equal(support.read(scratch:path("both")), support.read(out))
    assert.is_true(assert(preinline.run(assert(preinline.read(out)), "lean")).inlined > 0)

    assert.equal(1, gather(": gone.data\n").status)
  end)

  it("with Cargo follows marks across crates #rust", function()
    local folder = checkout("rust there") .. "/rust"
    run(folder, "./build")
    local binary = folder .. "/target/profiled/release/words"
    local profile = decide("lean", record(binary, "rust.data"), binary, folder .. "/words.prof")
    local remarks = run(folder, "./build words.prof -Cllvm-args=-pass-remarks=sample-profile-inline 2>&1")
    assert.matches("5Table5count[^']*' inlined into '[^']*4main'[^\n]*preinliner", remarks)
    assert.is_true(share_honoured(profile, folder .. "/target/optimised/release/words") > 0.9)
  end)
end)
