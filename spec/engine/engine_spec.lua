local extend = require("preinline.base.tables").extend
local preinline = require("preinline")
local random_contexts = require("spec.support.random_contexts")
local support = require("spec.support")

local function field(name)
  return support.read(support.fixture("field/" .. name .. ".prof"))
end

-- Returns the output as text, the result and the notes. These specs are of the engine's steps, so nothing is mended
-- unless `options` say so.
local function run(text, policy, options)
  local profile <close> = assert(preinline.parse(text))
  assert(profile:check())
  local result = assert(preinline.run(profile, policy, extend({ mend = false }, options or { layout = "nested" })))
  assert(profile:check())
  return assert(profile:serialize({ format = "text" })), result, table.concat(profile:notes(), "\n")
end

local function converted(text, layout)
  local profile <close> = assert(preinline.parse(text))
  return assert(profile:serialize({ format = "text", layout = layout }))
end

-- Adds up the text itself, so as not to trust the code under test.
local function sums(text)
  local samples, heads = 0, 0
  for count in text:gmatch("\n +[%d.]+: (%d+)") do
    samples = samples + count
  end
  for head in text:gmatch("%]:%d+:(%d+)\n") do
    heads = heads + head
  end
  return samples, heads
end

local function random_policy(seed, answers)
  local random = support.random(seed)
  return {
    cycles = random() < 0.5 and "defer" or "fold",
    gaps = random() < 0.5 and "bridge" or "fold",
    size = function()
      return random(0, 5)
    end,
    priority = function()
      return random(3)
    end,
    budget = function()
      return random(0, 40)
    end,
    should_inline = function()
      return answers[random(#answers)]
    end,
  }
end

describe("a run", function()
  for _, name in ipairs({ "self-recursion", "missing-parent", "two-targets" }) do
    it("gives the expected profile for " .. name, function()
      assert.equal(field(name .. ".expected"), (run(field(name), "llvm")))
    end)
  end

  it("names a conflict of checksums, and does not add the bodies", function()
    local output, result, notes = run(field("same-name"), "llvm")
    assert.equal("step:700:700\n 1: 700\n !CFGChecksum: 1111\n", output)
    assert.matches("step has two checksums, 1111 and 2222: dropped the 500 samples", notes)
    assert.same(
      { 1200, 700, 500, 200 },
      { result.samples_in, result.samples_out, result.samples_dropped, result.heads_dropped }
    )
  end)

  it("keeps every sample and head count under random policies", function()
    for seed = 1, 200 do
      local input = random_contexts(seed)
      local output, result = run(input, random_policy(seed, { true, true, false }), { layout = "contexts" })
      local samples, heads = sums(input)
      assert.same({ samples, heads }, { sums(output) }, "seed " .. seed)
      assert.same(
        { samples, samples, heads, heads },
        { result.samples_in, result.samples_out, result.heads_in, result.heads_out }
      )
      local _, contexts = output:gsub(" @ %w+%]", "")
      assert.equal(result.inlined, contexts, "only inlined contexts are left, seed " .. seed)
    end
  end)

  it("accounts for every sample of a nested profile, and for duplicates", function()
    for seed = 1, 100 do
      local input = seed % 2 == 0 and converted(random_contexts(seed), "nested") or random_contexts(seed)
      local output, result = run(input, random_policy(seed, { true, false, "duplicate" }), { mend = seed % 4 < 2 })
      assert.equal(sums(input), result.samples_out, "seed " .. seed)
      assert.equal(sums(input) + result.samples_restored + result.samples_duplicated, (sums(output)), "seed " .. seed)
    end
  end)

  it("does not depend on the order of the records", function()
    for seed = 1, 40 do
      local input, records = random_contexts(seed)
      local reversed = {}
      for i, record in ipairs(records) do
        reversed[#records + 1 - i] = record
      end
      local function output(text)
        return (run(text, random_policy(seed, { true, true, false, "duplicate" })))
      end
      assert.equal(output(input), output(table.concat(reversed)), "seed " .. seed)
    end
  end)

  it("handles a context 10,000 frames deep #slow", function()
    local deep = "[main]:9:9\n 1: 9\n[main:1 @ " .. ("f:1 @ "):rep(9998) .. "f]:9:9\n 1: 9\n"
    assert.equal(9999, select(2, run(deep, { extends = "all", gaps = "bridge" }, {})).inlined)
    assert.equal(18, select(2, run(deep, "llvm")).samples_out)
  end)

  describe("with deferred cycles", function()
    it("inlines both calls of a cycle of two", function()
      assert.equal(field("cycle-two.expected"), (run(field("cycle-two"), { cycles = "defer" })))
      assert.equal(1, select(2, run(field("cycle-two"), "llvm")).inlined)
    end)

    it("never folds a context because its callee went first", function()
      local function budget(func)
        return func.size + 12
      end
      for seed = 1, 30 do
        local profile <close> = assert(preinline.parse((random_contexts(seed))))
        local ids = {}
        for node in profile:contexts() do
          ids[#ids + 1] = node:id()
        end
        local result = assert(preinline.run(profile, { cycles = "defer", budget = budget }))
        for _, id in ipairs(ids) do
          assert.not_equal("callee_first", (result:fate(id)))
        end
      end
    end)

    it("decides a base again when a refused context makes its call hot", function()
      local input = "[a]:50:50\n 1: 50\n[a:1 @ b]:50:50\n 1: 50\n[a:1 @ b:2 @ c]:60:60\n 1: 60\n"
        .. "[b]:900:900\n 1: 900\n[b:1 @ a]:900:900\n 1: 900\n[b:2 @ c]:60:60\n 1: 60\n"
      local output = run(input, {
        cycles = "defer",
        setup = function(state)
          state.cold = 0
        end,
        should_inline = function(call)
          return call.callee == "c" and call.count > 100
        end,
      })
      assert.matches("\n 2: c:120\n", output)
    end)
  end)

  describe("with bridged gaps", function()
    it("reaches a hot context whose parent has no samples", function()
      local output, _, notes = run(field("missing-parent"), { gaps = "bridge" })
      assert.matches("\n 2: left:50000\n  2: leaf:50000\n", output)
      assert.matches("left has no samples and no known checksum", notes)
    end)

    it("leaves no empty record where nothing below was inlined", function()
      local function gaps_only(call)
        return call.gap
      end
      assert.equal(
        field("missing-parent.expected"),
        (run(field("missing-parent"), { gaps = "bridge", should_inline = gaps_only }))
      )
    end)
  end)

  it("can keep the input's summary, which inlining would otherwise lower", function()
    local function stored_maximum(summary)
      local profile <close> =
        assert(preinline.parse("[a:1 @ f]:30:1\n 1: 30\n[a:2 @ f]:20:1\n 1: 20\n[a]:1:1\n 0: 1\n"))
      assert(preinline.run(profile, { extends = "all", summary = summary }, { layout = "nested" }))
      local written <close> = assert(preinline.parse(assert(profile:serialize())))
      return written:stored_summary().max_count
    end
    assert.same({ 30, 50 }, { stored_maximum("output"), stored_maximum("input") })
  end)

  it('counts a call in its base too when the answer is "duplicate"', function()
    local output, result = run("[main]:9:2\n 1: 2\n 2: 7 f:7\n[main:2 @ f]:7:7\n 1: 7\n", function()
      return "duplicate"
    end)
    assert.equal("main:9:2\n 1: 2\n 2: f:7\n  1: 7\n  !Attributes: 6\nf:7:7\n 1: 7\n", output)
    assert.same({ 16, 7 }, { result.samples_out, result.samples_duplicated })

    local again, second, notes = run(output, "none")
    assert.equal("f:7:7\n 1: 7\nmain:2:2\n 1: 2\n", again)
    assert.equal(7, second.samples_dropped)
    assert.matches("dropped 7 samples of inlinees that their bases already count", notes)
  end)

  describe("on a nested profile", function()
    local function counts(text)
      return (text:gsub(" +!Attributes: %d+\n", ""))
    end

    it("keeps the tree under all, and flattens it under none", function()
      local function bodies(text)
        local records = {}
        for name, body in (counts(text) .. "end:"):gsub("\n(%a)", "\n\0%1"):gmatch("(%a+):[^\n]*([^\0]*)") do
          records[name] = body
        end
        return records
      end
      for seed = 1, 60 do
        local nested = converted(random_contexts(seed), "nested")
        assert.equal(counts(nested), counts((run(nested, "all"))), "seed " .. seed)
        assert.same(bodies(converted(nested, "flat")), bodies((run(nested, "none"))), "seed " .. seed)
      end
    end)

    it("lets hotness choose by entry, total or max", function()
      local wide = {}
      for line = 1, 30 do
        wide[line] = ("  %d: 10\n"):format(line)
      end
      local input = "main:100803:1\n 1: 1\n 2: entered:250\n  1: 250\n"
        .. " 3: loop:100001\n  1: 1\n  2: deep:100000\n   1: 100000\n"
        .. " 4: wide:300\n"
        .. table.concat(wide)
      local function chosen(by)
        local names = {}
        local output = run(input, "hotness", { params = { by = by, hot_cutoff = 997000 } })
        for name in output:match("main:.-\n%f[%a\0]"):gmatch("\n %d: (%a+):") do
          names[#names + 1] = name
        end
        return table.concat(names, " ")
      end
      assert.same(
        { "entered", "entered loop wide", "entered loop" },
        { chosen("entry"), chosen("total"), chosen("max") }
      )
    end)
  end)

  it("tells what became of each context of the input", function()
    local profile <close> = assert(preinline.parse([[
[main]:9000:9000
 1: 9000
[main:1 @ hot]:900:900
 1: 900
[main:2 @ big]:9000:9000
 1: 9000
[main:3 @ late]:800:800
 1: 800
[main:4 @ gap:1 @ orphan]:50:50
 1: 50
[main:5 @ cold]:1:1
 1: 1
]]))
    local ids = {}
    for _, context in ipairs({
      "main",
      "main:1 @ hot",
      "main:2 @ big",
      "main:3 @ late",
      "main:4 @ gap",
      "main:4 @ gap:1 @ orphan",
    }) do
      ids[#ids + 1] = profile:find(context):id()
    end
    local result = assert(preinline.run(profile, {
      params = { growth_limit = 2, limit_min = 0 },
      gaps = "fold",
      should_inline = function(call)
        return call.callee ~= "big"
      end,
    }))
    for i, id in ipairs(ids) do
      ids[i] = result:fate(id)
    end
    assert.same({ "base", "inlined", "declined", "budget", "gap", "parent_empty" }, ids)
  end)
end)

describe("a long run of gaps", function()
  it("is entered as often as the record at its end, after what has been folded into that", function()
    local path = ("g:1 @ "):rep(40) .. "leaf"
    local text = (
      "[main]:9:1\n 1: 9\n[main:1 @ f]:9:9\n 1: 9\n[f]:9:1\n 1: 9\n"
      .. "[main:1 @ f:2 @ %s]:70:70\n 1: 70\n[f:2 @ %s]:5:5\n 1: 5\n"
    ):format(path, path)
    local counts = {}
    run(text, {
      extends = "all",
      gaps = "bridge",
      should_inline = function(call)
        counts[call.count] = call.gap and (counts[call.count] or 0) + 1 or counts[call.count]
        return call.callee ~= "f"
      end,
    })
    assert.same({ [75] = 40 }, counts)
  end)
end)

describe("saturated counts", function()
  it("stay saturated in a caller's total when a callee is nested", function()
    local text = ("[main]:M:1\n 1: M f:M\n[main:1 @ f]:M:M\n 1: M\n"):gsub("M", "18446744073709551615")
    assert.matches("^main:18446744073709551615:1\n", (run(text, "all")))
  end)
end)

describe("samples_duplicated", function()
  it("leaves out copies that are dropped for their name", function()
    local text = "[main]:9:1\n 1: 9\n[main:1 @ f]:20:9\n 1: 20\n[main:1 @ f:1 @ __tls_init]:5:5\n 1: 5\n"
    local output, result = run(text, function()
      return "duplicate"
    end, { layout = "contexts" })
    assert.same({ 29, 5, 20 }, { result.samples_out, result.samples_dropped, result.samples_duplicated })
    assert.equal(49, (sums(output)))
  end)
end)
