-- Each rule of `lean` and `balanced` has a case here that fails without it.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local random_contexts = require("spec.support.random_contexts")
local steering = require("spec.support.steering")
local support = require("spec.support")

local function recorded(name)
  return assert(preinline.read(("%s/workloads/profiles/%s.prof"):format(support.root, name)))
end

-- A profile of a billion samples. A record is its context, its count in millionths of them, and perhaps its `lines`
-- and the millionths `inside` it. The function `rest` has the other samples.
local function billion(records, probes)
  local parts, rest = {}, 1000000000
  local function add(context, count, inside, lines)
    parts[#parts + 1] = ("[%s]:%d:%d\n 1: %d\n"):format(context, count + inside, count, count)
    for line = 2, lines do
      parts[#parts + 1] = (" %d: %d\n"):format(line, line == 2 and inside or 0)
    end
    parts[#parts + 1] = probes and (" !CFGChecksum: %d\n"):format(binaries.checksum(probes[context] or 0)) or nil
  end
  for _, record in ipairs(records) do
    local count, inside = math.floor(1000 * record[2]), 1000 * (record.inside or 0)
    add(record[1], count, inside, record.lines or 2)
    rest = rest - count - inside
  end
  add("rest", rest, 0, 1)
  return assert(preinline.parse(table.concat(parts)))
end

-- The fate of each of the input's calls, by its context, and the result. It is the policy's own, with nothing mended.
local function fates(profile, policy, params, path)
  local binary <close> = path and assert(preinline.binary(path))
  local result, found =
    assert(preinline.observe(profile, policy, { params = params, binary = binary, explain = "*", mend = false })), {}
  for _, call in ipairs(result.explanations) do
    found[call.context] = call.fate ~= "base" and call.fate or nil
  end
  return found, result
end

local function stored_summary(profile)
  local copy <close> = assert(preinline.parse((assert(profile:serialize()))))
  return copy:stored_summary()
end

for _, policy in ipairs({ "lean", "balanced" }) do
  describe("the " .. policy .. " policy #slow", function()
    -- The marked contexts, in order, and the result.
    local function marks(profile)
      local result, marked = assert(preinline.run(profile, policy)), {}
      for node in profile:contexts() do
        marked[#marked + 1] = node:marked() and node:context() or nil
      end
      profile:close()
      return marked, result
    end

    it("decides the same when every count is multiplied by 1,000", function()
      local declined = 0
      for seed = 1, 150 do
        local marked, result = marks(assert(preinline.parse((random_contexts(seed)))))
        local scaled = assert(preinline.parse((random_contexts(seed, { scale = 1000 }))))
        assert.same(marked, (marks(scaled)), "seed " .. seed)
        declined = declined + result.candidates - result.inlined
      end
      assert.is_true(declined > 100)
      for _, name in ipairs({ "js", "docs-lines", "image" }) do
        local scaled = recorded(name)
        scaled:scale(1000)
        assert.same(marks(recorded(name)), (marks(scaled)), name)
      end
    end)

    it("asks a gain of each byte, counts the samples inside, and takes a line for 8 bytes", function()
      local profile <close> = billion({
        { "main", 500 },
        { "main:1 @ often", 85, lines = 100 },
        { "main:2 @ seldom", 60, lines = 100 },
        { "main:3 @ busy", 60, lines = 100, inside = 12000 },
        { "main:4 @ short", 60, lines = 50 },
      })
      assert.same({
        ["main:1 @ often"] = "inlined",
        ["main:2 @ seldom"] = "declined",
        ["main:3 @ busy"] = "inlined",
        ["main:4 @ short"] = "inlined",
      }, (fates(profile, policy)))
    end)

    it("declines a call that was never seen, however busy its callee", function()
      local profile <close> = billion({ { "main", 500 }, { "main:1 @ loop", 0, inside = 50000 } })
      assert.same({ ["main:1 @ loop"] = "declined" }, (fates(profile, policy, { min_count = 0 })))
    end)

    it("declines a rare call, however small", function()
      local profile <close> = billion({ { "main", 500 }, { "main:1 @ rare", 1.9 }, { "main:2 @ common", 6 } })
      assert.same({ ["main:1 @ rare"] = "declined", ["main:2 @ common"] = "inlined" }, (fates(profile, policy)))
    end)

    it("inlines hot callees into a small caller, which llvm's budget for each function starves", function()
      local records = { { "tiny", 5000 } }
      for site = 1, 3 do
        records[site + 1] = { ("tiny:%d @ callee%d"):format(site, site), 5000, lines = 60 }
      end
      assert.equal(2, select(2, fates(billion(records), "llvm", { cold_threshold = 99 })).inlined)
      assert.equal(3, #marks(billion(records)))
    end)

    it("reaches a hot context whose parent has no samples", function()
      local profile <close> = billion({ { "main", 500 }, { "main:1 @ gap:1 @ leaf", 500 } })
      assert.equal("inlined", fates(profile, policy)["main:1 @ gap:1 @ leaf"])
    end)

    it("gives a caller its turn before its callee, though the call is among the rarest", function()
      for _, names in ipairs({ { "a", "b" }, { "b", "a" } }) do
        local call = table.concat(names, ":1 @ ")
        local profile <close> = billion({ { names[1], 10 }, { call, 10 } })
        assert.same({ [call] = "inlined" }, (fates(profile, policy)))
      end
    end)

    it("keeps the input's summary, in which a function's copies add up", function()
      local profile <close> = billion({ { "main", 9 }, { "main:1 @ leaf", 400000 }, { "main:2 @ leaf", 400000 } })
      assert.equal(2, assert(preinline.run(profile, policy, { layout = "nested" })).inlined)
      assert.equal(800000000, stored_summary(profile).max_count)
    end)

    it("takes sizes from the binary as bytes, and a stand-in as none #llvm", function()
      local scratch <close> = support.scratch()
      local binary = binaries.build_sized(scratch, "lines", "-g")
      local function declined(count, params)
        local profile <close> = billion({
          { "top", 500 },
          { "top:2 @ part", count },
          { "top:4 @ nothing", count },
        })
        local found = fates(profile, policy, params, binary)
        return { found["top:2 @ part"] == "declined", found["top:4 @ nothing"] == "declined" }
      end
      assert.same({ false, false }, declined(40))
      assert.same({ true, false }, declined(30, { min_gain = 100 }))
    end)

    it("accepts a profile with no samples", function()
      assert.same({}, (marks(assert(preinline.parse("[main]:0:0\n 1: 0\n[main:1 @ f]:0:0\n 1: 0\n")))))
    end)
  end)
end

describe("only balanced", function()
  it("spends a budget, in copies of each callee, on the calls that gain most, and always takes the best", function()
    local function inlined(budget)
      local records, sites = { { "main", 500 } }, {}
      for site = 1, 5 do
        records[site + 1] = { ("main:%d @ leaf"):format(site), 6400 >> site, lines = 50 }
      end
      local profile <close> = billion(records)
      local found = fates(profile, "balanced", { budget = budget })
      for site = 1, 5 do
        sites[#sites + 1] = found[records[site + 1][1]] == "inlined" and site or nil
      end
      return sites
    end
    assert.same({ { 1 }, { 1, 2, 3 }, { 1, 2, 3, 4, 5 } }, { inlined(0.5), inlined(), inlined(5) })
  end)

  it("gives a stand-in's size no part in that budget #llvm", function()
    local scratch <close> = support.scratch()
    local lesser = "top:3 @ wrapper:2 @ part"
    local profile <close> = billion({
      { "top", 500 },
      { "top:2 @ part", 9000 },
      { "top:3 @ wrapper", 1 },
      { lesser, 10 },
      { "top:4 @ nothing", 1 },
    })
    local _, result =
      fates(profile, "balanced", { budget = 1, min_count = 0 }, binaries.build_sized(scratch, "lines", "-g"))
    assert.same({ 4, 3 }, { result.candidates, result.inlined })
  end)

  it("refuses a gain or a line of nothing", function()
    for _, name in ipairs({ "min_gain", "bytes_per_line" }) do
      local profile <close> = billion({})
      assert.matches("must be above 0", (select(2, preinline.run(profile, "balanced", { params = { [name] = 0 } }))))
    end
  end)
end)

describe("only lean", function()
  it("does not charge for the bytes of the call itself", function()
    local profile <close> =
      billion({ { "main", 500 }, { "main:1 @ five", 2.5, lines = 5 }, { "main:2 @ eight", 2.5, lines = 8 } })
    assert.same({ ["main:1 @ five"] = "inlined", ["main:2 @ eight"] = "declined" }, (fates(profile, "lean")))
  end)

  it("gives clang the input's hot threshold, no cold count but 0, and a large working set", function()
    local records = { { "main", 11000 }, { "main:1 @ leaf", 4000 }, { "main:2 @ leaf", 7 } }
    local function told(params)
      local profile <close> = billion(records)
      return select(2, fates(profile, "lean", params)).compiler
    end
    assert.same({ hot = 11000000, cold = 0, working_set = "large" }, told())
    assert.same(
      { hot = 22000000, cold = 0, unsampled = "unknown", working_set = "huge" },
      told({ hot_factor = 2, unsampled = "unknown", working_set = "huge" })
    )
  end)

  it("puts the hot threshold below a count that holds over a hundredth of the samples", function()
    local profile <close> = billion({ { "main", 40000 } })
    assert.equal(30000000, select(2, fates(profile, "lean")).compiler.hot)
  end)

  it("declines a callee that clang is likely to refuse #llvm", function()
    local program <close> = steering.program(true)
    local profile <close> = assert(preinline.read(program.profile))
    local found = fates(profile, "lean", nil, program.binary)
    assert.same(
      { "inlined", "declined" },
      { found["main:4 @ kept"], found["main:4 @ kept:2 @ " .. program.names.slow] }
    )
  end)

  it("asks more of a callee in another module #llvm", function()
    local program <close> = steering.program(true, true)
    local function decide(factor)
      local profile <close> = assert(preinline.read(program.profile))
      local found = fates(profile, "lean", { call_bytes = 0, import_factor = factor }, program.binary)
      local leaf = "mid:2 @ " .. program.names.leaf
      return { found["main:2 @ mid"], found["main:2 @ " .. leaf] or found[leaf] }
    end
    assert.same({ "inlined", "inlined" }, decide(1))
    assert.same({ "declined", "inlined" }, decide(1e9))
  end)

  it("charges a callee that was called out of line for its inlinees too, though they never ran #llvm", function()
    local scratch <close> = support.scratch()
    scratch:write(
      "a.c",
      [[
      volatile int fails;
      __attribute__((always_inline)) static void report(void) { __asm__ volatile(".skip 4000, 0x90"); }
      __attribute__((noinline)) void checked(void) { if (fails) report(); __asm__ volatile(".skip 100, 0x90"); }
      __attribute__((noinline)) void plain(void) { __asm__ volatile(".skip 100, 0x90"); }
      int main(void) { checked(); plain(); }
    ]]
    )
    binaries.run(scratch, ("clang-22 -O2 -g a.c -o app %s"):format(binaries.PROBES))
    local profile <close> = billion({ { "main", 500 }, { "main:2 @ checked", 50 }, { "main:3 @ plain", 50 } })
    local found = fates(profile, "lean", nil, scratch:path("app"))
    assert.equal("declined", found["main:2 @ checked"])
    assert.is_true(found["main:3 @ plain"] ~= "declined")
  end)
end)
