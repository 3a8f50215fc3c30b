-- What each kind of edit does to a stored summary, from which clang takes its hot and cold thresholds.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local parse = toolkit.parse

local CONTEXTS <const> = "[main]:90:1\n 1: 40 f:40\n 2: 50 f:50\n"
  .. "[main:1 @ f]:300:40\n 1: 300\n[main:2 @ f]:200:50\n 1: 200\n"
  .. "[cold]:1:1\n 1: 1\n"

local function stored(profile, options)
  return parse(assert(profile:serialize(options))):stored_summary()
end

local function thresholds(summary)
  return { summary.cutoffs[12].min_count, summary.cutoffs[16].min_count }
end

local function after_run(finish)
  local profile = parse(CONTEXTS)
  local policy = { extends = "all", summary = "input", finish = finish }
  function policy.compiler()
    return { hot = 700, cold = 3 }
  end
  assert(preinline.run(profile, policy, { layout = "nested" }))
  return profile
end

local function from_file()
  return parse(assert(after_run():serialize()))
end

local function notes(profile)
  return table.concat(profile:notes(), "\n")
end

-- The subject is the profile, or the node of that context.
local function apply(profile, edit)
  local subject = edit.of and profile:find(edit.of) or profile
  subject[edit[1]](subject, table.unpack(edit, 2))
  return profile
end

local function deletions()
  return {
    { "trim_cold", { threshold = 2 } },
    { "filter", { drop = "cold" } },
    { "remove_functions", { "cold" } },
    { "remove", of = "cold" },
  }
end

local function new_counts()
  return { { "set_count", 1, 9, of = "cold" }, { "set_lines", {}, of = "cold" }, { "set_head", 900, of = "cold" } }
end

-- With `is_decided`, they suit a pre-inlined profile.
local function count_changes(is_decided)
  local other = parse("z:5:5\n 1: 5\n")
  other:set_flags({ preinlined = is_decided })
  local edits = { { "merge", other }, table.unpack(deletions()) }
  return table.move(new_counts(), 1, #new_counts(), #edits + 1, edits)
end

for origin, steered in pairs({ ["after a run"] = after_run, ["read from a file"] = from_file }) do
  describe("a policy's summary, " .. origin .. ",", function()
    it("outlasts every way of writing", function()
      local expected = steered():stored_summary()
      assert.same({ 700, 3 }, thresholds(expected))
      for _, options in ipairs({
        { compress = true },
        { md5 = true },
        { split = true },
        { format = "binary" },
        { layout = "contexts" },
        { layout = "flat" },
      }) do
        assert.same(expected, stored(steered(), options))
      end
    end)

    it("outlasts edits that change no count", function()
      for _, edit in ipairs({
        { "unnest" },
        { "flatten" },
        { "limit_depth", 1 },
        { "rename", { f = "g" } },
        { "scale", 1 },
        { "trim_cold", { threshold = 1 } },
        { "merge", preinline.new() },
        { "cut", { "cold" } },
        { "add", "main" },
        { "set_marked", false, of = "main:1 @ f" },
        { "set_name", "chilly", of = "cold" },
      }) do
        local profile = apply(steered(), edit)
        assert.same(steered():stored_summary(), stored(profile), edit[1])
        assert.not_matches("summary", notes(profile))
      end
    end)

    it("is scaled with the counts, and never to 0", function()
      local summary = stored(apply(steered(), { "scale", 10 }))
      assert.same({ 7000, 30, 5910 }, { thresholds(summary)[1], thresholds(summary)[2], summary.total })
      assert.same({ 70, 1 }, thresholds(stored(apply(steered(), { "scale", 0.1 }))))
      assert.same(summary, stored(apply(preinline.new(), { "merge", steered(), 10 })))
    end)

    it("outlasts the deletion of records", function()
      for _, edit in ipairs(deletions()) do
        local profile = apply(steered(), edit)
        assert.same({ 700, 3 }, thresholds(stored(profile)), edit[1])
        assert.not_matches("summary", notes(profile))
      end
    end)

    it("goes, with a note, once a script sets counts", function()
      for _, edit in ipairs(new_counts()) do
        local profile = apply(steered(), edit)
        assert.same(profile:summary(), stored(profile), edit[1])
        assert.matches("dropped a stored summary", notes(profile))
      end
    end)

    it("stays when records are dropped to fit a size", function()
      local scratch <close> = support.scratch()
      local bytes = assert(steered():serialize())
      local profile = assert(preinline.merge({ scratch:write("in", bytes) }, { size_limit = #bytes - 1 }))
      assert.is_nil(profile:find("cold"))
      assert.same({ 700, 3 }, thresholds(stored(profile)))
    end)

    it("is missed aloud in text, and by a policy that wants its output's", function()
      local profile = steered()
      toolkit.text(profile)
      assert.matches("warning: .*cannot hold a summary", notes(profile))
      assert(preinline.run(profile, { extends = "all", summary = "input" }))
      assert.same({ 700, 3 }, thresholds(stored(profile)))
      assert(preinline.run(profile, "none", { mend = false }))
      assert.same(profile:summary(), stored(profile))
      assert.matches("dropped a stored summary", notes(profile))
    end)
  end)
end

describe("a summary", function()
  it("that follows from a file's records is made anew, in silence", function()
    local edits = count_changes(false)
    table.move({ { "scale", 0.5 }, { "unnest" }, { "flatten" }, { "limit_depth", 1 } }, 1, 4, #edits + 1, edits)
    for _, edit in ipairs(edits) do
      local profile = apply(parse(assert(parse(CONTEXTS):nest():serialize())), edit)
      toolkit.text(profile)
      assert.same(profile:summary(), stored(profile), edit[1])
      assert.not_matches("summary", notes(profile))
    end
  end)

  it("of a policy stays when a clash of checksums drops samples", function()
    local profile = from_file()
    profile:find("main"):set_checksum(1)
    profile:find("cold"):set_checksum(2)
    profile:rename({ cold = "main" })
    assert.equal(1, profile:info().dropped_samples)
    assert.same({ 700, 3 }, thresholds(stored(profile)))
  end)

  it("that a script pinned stays, with a note, and is scaled", function()
    for _, edit in ipairs(count_changes(true)) do
      local profile = apply(apply(from_file(), { "pin_summary" }), edit)
      assert.same(from_file():stored_summary(), stored(profile), edit[1])
      assert.matches("counts changed after the summary was pinned", notes(profile))
      assert.same({ 1400, 6 }, thresholds(stored(apply(profile, { "scale", 2 }))))
    end
  end)

  it("of the input outlasts what the policy's own finish removes", function()
    local profile = after_run(function(run)
      run.profile:remove_functions({ "cold" })
    end)
    assert.equal(591, stored(profile).total)
  end)

  it("passes through the merge command, times the weight", function()
    local scratch <close> = support.scratch()
    local input, out = scratch:write("in", assert(after_run():serialize())), scratch:path("out")
    local function merged(...)
      local result = support.preinline("merge", "-o", out, ...)
      return { thresholds(assert(preinline.read(out)):stored_summary()), result.stderr:match("stored summary") }
    end
    assert.same({ { 700, 3 } }, merged(input, "--compress"))
    assert.same({ { 2100, 9 } }, merged("--weighted-input", "3," .. input))
    assert.same({ { 1400, 6 } }, merged(input, input))
  end)
end)

describe("a file's stored summary", function()
  it("is forgotten by every edit of a node, unless it is pinned", function()
    local edits = { set_total = 5, set_head = 5, set_checksum = 5, set_attributes = 4, set_marked = true, remove = 0 }
    for method, value in pairs(edits) do
      for _, pinned in ipairs({ false, true }) do
        local profile = assert(preinline.parse(assert(parse(CONTEXTS):serialize())))
        assert.is_table(profile:stored_summary())
        if pinned then
          profile:pin_summary()
        end
        local node = profile:find("main")
        node[method](node, value)
        assert.equal(pinned, profile:stored_summary() ~= nil, method)
      end
    end
  end)
end)
