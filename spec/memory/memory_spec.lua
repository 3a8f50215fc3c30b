local binaries = require("spec.support.binaries")
local dkjson = require("dkjson")
local generating = require("spec.support.generating")
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local profilers = require("spec.support.profilers")
local support = require("spec.support")

describe("when any one allocation fails, there is a right result or an error that says so, and no leak, in", function()
  local scratch
  setup(function()
    scratch = support.scratch()
    local headers = "-I" .. (os.getenv("LUA_INCDIR") or "/usr/include/lua5.4")
    local flags = { "-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", headers }
    support.must({ "cc", "spec/memory/allocator.c", "-o", scratch:path("allocator.so"), table.unpack(flags) })
  end)
  teardown(function()
    scratch:close()
  end)

  local function try(group)
    -- The allocator must come before a sanitizer's runtime, to which it passes each call. It finds leaks itself, and
    -- the sanitizer would take the dynamic loader's blocks for some.
    local output = support.must({
      "env",
      "LD_PRELOAD=" .. scratch:path("allocator.so"),
      "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0",
      "LUA_PATH_5_4=" .. package.path,
      "LUA_CPATH_5_4=" .. scratch:path("?.so;") .. package.cpath,
      "lua5.4",
      "spec/memory/try.lua",
      group,
      scratch.folder,
    })
    local faults, refusals = {}, 0
    for line in output:gmatch("[^\n]+") do
      local report = assert(dkjson.decode(line), line)
      faults[report.name], refusals = report.faults[1] and report.faults, refusals + report.refusals
    end
    assert.same({}, faults)
    assert.is_true(refusals > 20)
  end

  for _, group in ipairs({ "reading", "writing", "merging", "editing", "running", "observing", "commands" }) do
    it(group == "reading" and "reading #long" or group, function()
      try(group)
    end)
  end

  local function record(kind)
    local bench = generating(kind, 12)
    local stacks, plain = { perf_data.mmap(bench.mapping) }, { perf_script.mmap(bench.mapping) }
    for i, sample in ipairs(bench.samples) do
      local frames = {}
      for depth, address in ipairs(sample.stack) do
        frames[depth] = { address, bench.mapping.path }
      end
      stacks[i + 1] = perf_data.sample(sample, { fields = perf_data.STACK_FIELDS })
      plain[i + 1] = perf_script.plain(frames, {})
    end
    support.must({ "mkdir", scratch:path(kind) })
    local compression = "--compress-debug-sections=" .. (kind == "lines" and "zlib" or "zstd")
    support.must({ "llvm-objcopy-22", compression, bench.program.path, scratch:path(kind .. "/app") })
    scratch:write(kind .. "/data", perf_data.file(perf_data.compressed(table.concat(bench:records()), 4000)))
    scratch:write(kind .. "/script", bench:script())
    scratch:write(kind .. "/stacks", perf_data.file(stacks, { fields = perf_data.STACK_FIELDS }))
    scratch:write(kind .. "/plain", table.concat(plain))
    scratch:write(kind .. "/gperftools", profilers.gperftools(bench.samples, profilers.maps_line(bench.mapping)))
    scratch:write(kind .. "/pprof", profilers.gzip(profilers.pprof(bench.samples, { bench.mapping })))
    scratch:write(kind .. "/profile", (bench:make(bench:script())))
    bench:close()
    return bench
  end

  local function record_together(benches)
    local forms = { data = {}, plain = {}, fallback = {} }
    for i, kind in ipairs({ "probes", "lines", "gone" }) do
      local path = scratch:path(kind .. "/app")
      local mapping, samples = (benches[kind] or benches.lines):place(i << 40, { path = path })
      for _, records in ipairs({ forms.data, kind ~= "probes" and forms.fallback or nil }) do
        benches.lines:records(records, samples, { fields = records == forms.fallback and perf_data.STACK_FIELDS })
        table.insert(records, 1, perf_data.mmap(mapping))
      end
      for _, sample in ipairs(samples) do
        table.insert(forms.plain, perf_script.plain({ { sample.stack[1] - mapping.start + mapping.offset, path } }, {}))
      end
    end
    support.must({ "mkdir", scratch:path("finding") })
    scratch:write("finding/data", perf_data.file(forms.data))
    scratch:write("finding/fallback", perf_data.file(forms.fallback, { fields = perf_data.STACK_FIELDS }))
    scratch:write("finding/plain", table.concat(forms.plain))
  end

  local function split_dwarf()
    binaries.run(scratch, "mkdir split packed")
    binaries.build_sized(scratch, "split/app", "-gdwarf-4 -gsplit-dwarf")
    binaries.build_sized(scratch, "packed/app", "-g -gsplit-dwarf")
    binaries.run(
      scratch,
      "llvm-dwp-22 -e packed/app -o packed/app.dwp && cd packed && rm *.dwo && objcopy --only-keep-debug app app.debug"
        .. " && objcopy --strip-all --add-gnu-debuglink=app.debug app"
    )
  end

  describe("work on a binary:", function()
    lazy_setup(function()
      record_together({ probes = record("probes"), lines = record("lines") })
      split_dwarf()
    end)
    for _, group in ipairs({ "sizing", "verifying", "generating", "finding" }) do
      it(group .. " #llvm", function()
        try(group)
      end)
    end
  end)
end)
