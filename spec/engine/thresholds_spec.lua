-- A run corrects the thresholds, the symbol list and the counts that would make clang build a slower program.
local preinline = require("preinline")
local support = require("spec.support")

local function recorded(samples)
  return ("# preinline: source=stacks samples_used=%d\n"):format(samples)
end

local ONE_LOOP <const> = recorded(50000) .. "[add]:20000000:0\n 0: 0\n 1: 10000000\n 2: 10000000\n"

-- A thousand functions of one line, with counts from 1,000 to 1,000,000.
local function many_counts()
  local records = { recorded(10000000) }
  for index = 1, 1000 do
    records[index + 1] = ("[f%d]:%d:%d\n 1: %d\n"):format(index, 1000 * index, 1000 * index, 1000 * index)
  end
  return table.concat(records)
end

local function telling(settings)
  return {
    extends = "none",
    compiler = function()
      return settings
    end,
  }
end

-- What clang reads from the file, the result, and the profile as it is read back.
local function run(text, policy, options)
  local profile <close> = assert(preinline.parse(text))
  profile:set_symbols(options and options.symbols or {})
  local result = assert(preinline.run(profile, policy, { mend = options and options.mend }))
  assert(profile:check())
  local written, read = assert(preinline.parse((assert(profile:serialize())))), {}
  for _, at in ipairs(written:stored_summary().cutoffs) do
    if at.cutoff == 990000 then
      read.hot, read.is_large = at.min_count, at.num_counts > 12500
    end
    read.cold = at.min_count
  end
  return read, result, written
end

describe("hot code", function()
  it("is above the cold threshold when one loop has all the samples", function()
    assert.equal(10000000, run(ONE_LOOP, "llvm", { mend = false }).cold)
    assert.same({ hot = 10000000, cold = 5000000, is_large = false }, (run(ONE_LOOP, "llvm")))
  end)

  it("is above a cold threshold that a policy chooses, which may have the rest", function()
    assert.equal(20000, run(many_counts(), telling({ cold = 20000 })).cold)
    local read, result = run(many_counts(), telling({ hot = 900000, cold = 900000 }))
    assert.same({ 900000, 50000, 50000 }, { read.hot, read.cold, result.compiler.cold })
    assert.matches("lowered the cold threshold from 900,000", result.corrections[1])
  end)

  it("is not entered by a cold call", function()
    local text = many_counts() .. "[once]:90000002:2\n 1: 2\n 2: 90000000\n"
    assert.same({ 1000, 1 }, { run(text, "llvm", { mend = false }).cold, run(text, "llvm").cold })
  end)

  it("is above the hot threshold of a large working set, and otherwise that is the policy's to choose", function()
    local function hot(working_set, asked)
      return run(many_counts(), telling({ hot = asked, cold = 0, working_set = working_set })).hot
    end
    assert.same({ 158000, 150000, 900000 }, { hot("large", 900000), hot("huge", 150000), hot("small", 900000) })
  end)

  it("is in a small working set if it is only a few lines", function()
    local read, result = run(ONE_LOOP, "lean")
    assert.same({ false, "small" }, { read.is_large, result.compiler.working_set })
    assert.is_true(run(many_counts(), "lean").is_large)
  end)

  it("is in a huge working set, which spares all that ran, if it is a few lines that call themselves", function()
    local text = recorded(50000) .. "[fib]:15000:10000\n 1: 10000\n 2: 5000 fib:5000\n"
    local read, result = run(text, "llvm")
    assert.same({ 1, "huge" }, { read.hot, result.compiler.working_set })
    assert.is_false(run(text, telling({ working_set = "small" })).is_large)
  end)

  it("keeps a summary that a script has pinned", function()
    local profile <close> = assert(preinline.parse(ONE_LOOP))
    profile:set_thresholds({ hot = 30000000, cold = 20000000 })
    assert.same({}, assert(preinline.run(profile, "llvm")).corrections)
  end)

  it("keeps its vectors under every shipped policy, and loses them to --no-mend #llvm", function()
    local scratch <close> = support.scratch()
    local source =
      scratch:write("a.c", "void add(int *a, int *b, int n) {\nfor (int i = 0; i < n; i++)\na[i] += b[i];\n}")
    local raw = scratch:write("raw", recorded(50000) .. "[add]:20000000:10\n 0: 10\n 1: 10000000\n 2: 10000000\n")
    local function is_vectorised(...)
      support.json("-o", scratch:path("a.prof"), ...)
      local use = "-fprofile-sample-use=" .. scratch:path("a.prof")
      return support.must({ "clang-22", "-O2", "-g", "-S", "-o", "-", use, source }):find("paddd") ~= nil
    end
    for _, policy in ipairs(require("preinline.engine.policy").shipped) do
      assert.is_true(is_vectorised(policy, raw), policy)
    end
    assert.is_true(is_vectorised("lean", raw, "--set", "hot_factor=8"))
    assert.is_false(is_vectorised("lean", raw, "--set", "hot_factor=8", "--no-mend"))
  end)
end)

describe("what has no samples", function()
  -- `functions` equally hot functions, each with a block that has no samples.
  local function equally_hot(functions, samples)
    local records = { samples and recorded(samples) or "" }
    for index = 1, functions do
      records[index + 1] = ("[f%d]:100:100\n 1: 100\n 2: 0\n 3: 0 g:0\n"):format(index)
    end
    return table.concat(records)
  end

  local function is_cold(text, mend)
    local _, result, written = run(text, telling({ unsampled = "cold" }), { symbols = { "idle" }, mend = mend })
    assert.equal(written:symbols()[1] and "cold" or "unknown", result.compiler.unsampled)
    return { written:symbols()[1] ~= nil, #written:find("f1"):lines() == 3 }
  end

  it("is cold after a long recording", function()
    assert.same({ true, true }, is_cold(equally_hot(50, 5000)))
  end)

  it("is unknown after a short one, in functions and in blocks, unless nothing is mended", function()
    assert.same({ false, false }, is_cold(equally_hot(50, 500)))
    assert.same({ true, true }, is_cold(equally_hot(50, 500), false))
  end)

  it("is unknown if many functions were seen only once, since as many were missed", function()
    assert.same({ false, false }, is_cold(equally_hot(4000, 5000)))
  end)

  it("is judged by the counts if the profile does not tell its samples", function()
    assert.same({ false, true }, is_cold(equally_hot(50)))
    assert.same({ true, true }, is_cold(equally_hot(500)))
  end)
end)

describe("counts past 32 bits", function()
  local function branch(often, seldom)
    return ("[main]:%d:1\n 1: 1\n 2: %d\n 3: %d\n 4: 0\n"):format(often + seldom + 1, often, seldom)
  end

  local function counts(profile)
    local found = {}
    for index, line in ipairs(profile:find("main"):lines()) do
      found[index] = line.count
    end
    return found
  end

  it("are divided by a power of two, and what ran stays above 0", function()
    local _, result, written = run(branch(85 << 34, 15 << 34), "llvm")
    assert.same({ 1, 85 << 24, 15 << 24, 0 }, counts(written))
    assert.matches("divided the counts by 1,024", result.corrections[1])
  end)

  it("take the policy's thresholds with them", function()
    local read, result = run(branch(85 << 34, 15 << 34), telling({ hot = 1 << 36, cold = 1 << 20 }))
    assert.same({ 1 << 26, 1 << 10 }, { read.hot, read.cold })
    assert.same({ hot = 1 << 26, cold = 1 << 10 }, result.compiler)
  end)

  it("include those that clang would add up from a function's contexts", function()
    local text = ("[main]:1:1\n 1: 1\n[main:1 @ f]:M:M\n 1: M\n[main:2 @ f]:M:M\n 1: M\n"):gsub("M", 3 << 30)
    assert.equal(3 << 28, select(3, run(text, "all")):find("main:1 @ f"):total())
  end)

  it("stay as they are if they fit, or if nothing is mended", function()
    assert.same({ 1, (1 << 32) - 1, 7, 0 }, counts(select(3, run(branch((1 << 32) - 1, 7), "llvm"))))
    assert.same({ 1, 1 << 40, 7, 0 }, counts(select(3, run(branch(1 << 40, 7), "llvm", { mend = false }))))
  end)
end)
