local preinline = require("preinline")
local steering = require("spec.support.steering")
local support = require("spec.support")

local CALLS <const> = require("spec.support.calls")

local function rewritten(profile)
  return assert(preinline.parse((assert(profile:serialize()))))
end

-- Returns the summary that a file would hold, its counts by cutoff, and the result.
local function stored(policy)
  local profile <close> = assert(preinline.parse(CALLS))
  local result = assert(preinline.run(profile, policy, { mend = false }))
  local copy <close>, counts = rewritten(profile), {}
  local summary = copy:stored_summary()
  for _, at in ipairs(summary.cutoffs) do
    counts[at.cutoff] = at.min_count
  end
  return counts, summary, result
end

local function telling(settings, more)
  local policy = more or {}
  function policy.compiler()
    return settings
  end
  return policy
end

describe("compiler(run)", function()
  it("sets both thresholds, and keeps the other cutoffs in order", function()
    local counts, summary, result = stored(telling({ hot = 950, cold = 300 }))
    assert.same({ 950, 300 }, { counts[990000], counts[999999] })
    assert.same({ hot = 950, cold = 300 }, result.compiler)
    for index = 2, #summary.cutoffs do
      assert.is_true(summary.cutoffs[index].min_count <= summary.cutoffs[index - 1].min_count)
    end
    assert.equal(1050, counts[10000])
  end)

  it("takes what it leaves out from the summary that the policy chose", function()
    for _, kind in ipairs({ "input", "output" }) do
      local plain, whole = stored({ summary = kind })
      assert.same(whole, (select(2, stored(telling(nil, { summary = kind })))))
      local counts, summary = stored(telling({ hot = 500 }, { summary = kind }))
      assert.same({ 500, plain[999999], whole.num_counts }, { counts[990000], counts[999999], summary.num_counts })
    end
  end)

  it("moves the other threshold only if they would cross", function()
    assert.same({ hot = 1, cold = 1 }, select(3, stored(telling({ hot = 1 }))).compiler)
    assert.same({ hot = 5000, cold = 5000 }, select(3, stored(telling({ cold = 5000 }))).compiler)
  end)

  it("moves the number of hot counts as far as the working set takes, and keeps the others in order", function()
    local profile <close> = assert(preinline.parse(CALLS))
    local before = stored({})
    for _, case in ipairs({ { "large", 12501 }, { "huge", 15001 }, { "large", 15000 }, { "small", 12500 } }) do
      profile:set_working_set(case[1])
      local copy <close>, previous = rewritten(profile), 0
      for _, at in ipairs(copy:stored_summary().cutoffs) do
        assert.is_true(at.num_counts >= previous and (at.cutoff ~= 990000 or at.num_counts == case[2]), case[1])
        previous = at.num_counts
      end
    end
    local counts, summary, result = stored(telling({ working_set = "huge" }))
    assert.same({ before, 15001, { working_set = "huge" } }, { counts, summary.num_counts, result.compiler })
  end)

  it("rounds so that no count changes sides", function()
    assert.same({ hot = 11, cold = 2 }, select(3, stored(telling({ hot = 10.2, cold = 2.9 }))).compiler)
    assert.equal(math.maxinteger, select(3, stored(telling({ hot = math.huge }))).compiler.hot)
  end)

  it("is inherited, comes after finish, and can ask its base", function()
    local base = telling({ hot = 700, cold = 7 })
    assert.equal(700, stored({ extends = base })[990000])
    local counts = stored({
      extends = base,
      finish = function(run)
        run.factor = 2
      end,
      compiler = function(run)
        return { hot = run.factor * run.base.compiler(run).hot }
      end,
    })
    assert.equal(1400, counts[990000])
  end)

  for answer, message in pairs({
    ["{ hott = 1 }"] = "key 'hott'.*hot",
    ["{ hot = -1 }"] = "hot must be a count of at least 0, not %-1",
    ["{ cold = 0/0 }"] = "cold must be a count of at least 0, not NaN",
    ["{ hot = 1, cold = 2 }"] = "cold %(2%) must not be above hot %(1%)",
    ['{ unsampled = "hot" }'] = "value of unsampled",
    ["{ working_set = 7 }"] = "value of working_set",
    ["7"] = "compiler returned 7, but must return a table",
  }) do
    it("refuses " .. answer .. ", with the file and line", function()
      local scratch <close> = support.scratch()
      local policy = scratch:write("p.lua", ("return {\n  compiler = function() return %s end,\n}"):format(answer))
      local result = support.preinline(policy, scratch:write("raw", CALLS), "-o", scratch:path("o"))
      assert.equal(1, result.status)
      assert.matches("p.lua:2: .*" .. message, result.stderr)
      assert.is_false(support.exists(scratch:path("o")))
    end)
  end

  it("keeps or drops the input's symbol list, and warns if there is none to be had", function()
    local function run(unsampled, symbols)
      local profile <close> = assert(preinline.parse(CALLS))
      profile:set_symbols(symbols)
      local result = assert(preinline.run(profile, telling({ unsampled = unsampled }), { mend = false }))
      return { profile:symbols(), result.compiler.unsampled, result.notes[1] }
    end
    assert.same({ { "idle" } }, run(nil, { "idle" }))
    assert.same({ { "idle" }, "cold" }, run("cold", { "idle" }))
    assert.same({ {}, "unknown" }, run("unknown", { "idle" }))
    local _, told, note = table.unpack(run("cold", {}))
    assert.equal("unknown", told)
    assert.matches("^warning: .*give it with %-b", note)
  end)

  for _, probes in ipairs({ true, false }) do
    it("is what clang goes by, with " .. (probes and "probes" or "lines") .. " #llvm", function()
      local program <close> = steering.program(probes)
      assert.is_string(program.names.hidden)
      local function attributes(settings)
        local code = ('return { extends = "none", compiler = function() return %s end }'):format(settings)
        local out = program.scratch:path("out.prof")
        support.json(
          program.scratch:write("p.lua", code),
          program.profile,
          "-b",
          program.binary,
          "--no-mend",
          "-o",
          out
        )
        local flags = { "-fprofile-sample-use=" .. out, "-Wl,-z,keep-text-section-prefix" }
        local symbols = support.must({ "objdump", "-t", program:build("rebuilt", flags) })
        return { symbols:match("(%.text%S*)[^\n]*slow"), (symbols:match("(%.text%S*)[^\n]* unsampled\n")) }
      end
      assert.same({ ".text.hot", ".text" }, attributes("{ hot = 500, cold = 0 }"))
      assert.same({ ".text", ".text.unlikely" }, attributes('{ hot = 9000, cold = 0, unsampled = "cold" }'))
      assert.same({ ".text.unlikely", ".text" }, attributes("{ hot = 9000, cold = 8000 }"))
    end)
  end

  it("has clang build a lukewarm loop for size, if the working set is not small #llvm", function()
    local scratch <close> = support.scratch()
    local source =
      scratch:write("a.c", "void add(int *a, int *b, int n) {\nfor (int i = 0; i < n; i++)\na[i] += b[i];\n}")
    local function vectorised(working_set)
      local profile <close> = assert(preinline.parse("[add]:2000:10\n 0: 10\n 1: 1000\n 2: 990\n"))
      assert(preinline.run(profile, telling({ hot = 5000, cold = 0, working_set = working_set }), { mend = false }))
      local use = "-fprofile-sample-use=" .. scratch:write("a.prof", (assert(profile:serialize())))
      return support.must({ "clang-22", "-O2", "-g", "-S", "-o", "-", use, source }):find("paddd") ~= nil
    end
    assert.same({ true, false, false }, { vectorised("small"), vectorised("large"), vectorised("huge") })
  end)
end)

describe("what a call says of clang", function()
  local function fields(profile, binary)
    local seen = {}
    assert(preinline.run(profile, {
      extends = "all",
      setup = function(run)
        for call in run:each_call() do
          seen[#seen + 1] = ("%s:%s>%s"):format(
            call.caller,
            call.site,
            call.callee:match("^_ZL%d(%a+)i%.") or call.callee
          ) .. (" %s %s"):format(call.indirect, call.callee_noinline)
        end
      end,
    }, { binary = binary }))
    table.sort(seen)
    return seen
  end

  for _, probes in ipairs({ true, false }) do
    it("comes from the binary, with " .. (probes and "probes" or "lines") .. " #llvm", function()
      local program <close> = steering.program(probes)
      local profile <close> = assert(preinline.read(program.profile))
      local binary <close> = assert(preinline.binary(program.binary))
      assert.same({
        "kept>slow false only call",
        "kept>tiny false small",
        "main>mid false false",
        "main>other false false",
        "main>kept false false",
        "main>other true false",
        "mid>leaf false false",
        "other>leaf false false",
      }, { (table.concat(fields(profile, binary), "\n"):gsub(":%d", "") .. "\n"):match(("(.-)\n"):rep(8)) })
    end)
  end

  it("tells a callee in another module, unless the build has LTO #llvm", function()
    for lto, expected in pairs({ ["-flto=thin"] = "false", [""] = "other module" }) do
      local program <close> = steering.program(true, true)
      local profile <close> = assert(preinline.read(program.profile))
      local binary <close> = assert(preinline.binary(program:build("again", { lto == "" and "-fno-lto" or lto })))
      assert.matches("main:2>mid false " .. expected, table.concat(fields(profile, binary), "\n"), 1, true)
    end
  end)

  it("is unknown with no binary, except that a probe with two callees is indirect", function()
    local text = "[a]:9:1\n 1: 9\n[a:1 @ f]:5:5\n 1: 5\n[a:1 @ g]:4:4\n 1: 4\n[a:2 @ g]:4:4\n 1: 4\n"
    assert.same({ "a:1>f nil nil", "a:1>g nil nil", "a:2>g nil nil" }, fields(assert(preinline.parse(text))))
    local probes = assert(preinline.parse(text .. " !CFGChecksum: 7\n"))
    assert.same({ "a:1>f true nil", "a:1>g true nil", "a:2>g nil nil" }, fields(probes))
  end)
end)
