-- What a profile's counts came from, and the profiles that must not be added up.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")
local wire = require("spec.support.wire")

local parse, text = toolkit.parse, toolkit.text

local PROVENANCE_SECTION <const> = 0x7072
local RECORDS <const> = "[main]:110:1\n 1: 100 f:100\n 2: 10\n[main:1 @ f]:300:100\n 0: 300\n[other]:7:1\n 0: 7\n"

local function made_from(source, samples, records)
  return parse(("# preinline: source=%s samples_used=%d\n%s"):format(source, samples, records or RECORDS))
end

local function stored(profile, options)
  return parse(assert(profile:serialize(options)))
end

local function provenance(profile)
  local info = profile:info()
  return { info.source, info.samples_used }
end

local function sum(...)
  local total = preinline.new()
  for _, profile in ipairs({ ... }) do
    local merged, message = total:merge(profile)
    if not merged then
      return nil, message
    end
  end
  return total
end

describe("a profile's provenance", function()
  it("outlasts extbinary in every form", function()
    for _, source in ipairs({ "branches", "stacks", "mixed" }) do
      for _, options in ipairs({ {}, { compress = true }, { md5 = true }, { layout = "flat", split = true } }) do
        local again = stored(made_from(source, 3000), options)
        assert.same({ source, 3000 }, provenance(again))
        assert.same({}, again:notes())
      end
    end
  end)

  it("is in the text of an estimate, and leaves the text of branch records as LLVM writes it", function()
    assert.same({ "stacks", 3000 }, provenance(stored(made_from("stacks", 3000), { format = "text" })))
    assert.equal(text(parse(RECORDS)), text(made_from("branches", 3000)))
  end)

  it("is read from text with CRLF and a byte order mark, and from files that were joined", function()
    local one = text(made_from("stacks", 3000))
    local altered = "\xef\xbb\xbf" .. one:gsub("\n", " \r\n")
    assert.same({ "stacks", 6000 }, provenance(parse(altered .. altered)))
  end)

  it("is refused if it is damaged", function()
    for _, line in ipairs({ "source=guesses samples_used=1", "source=stacks", "source=stacks samples_used=-1" }) do
      local _, message = preinline.parse("\n# preinline: " .. line .. "\n" .. RECORDS, { name = "bad" })
      assert.matches("^bad:2: ", message)
    end
    local bytes = made_from("stacks", 1):serialize()
    local _, message = preinline.parse(wire.change(bytes, PROVENANCE_SECTION, { payload = wire.numbers(9, 1) }))
    assert.matches("unknown source 9", message)
  end)

  it("outlasts clones, edits and a run", function()
    local profile = made_from("stacks", 3000):clone()
    profile:scale(5)
    profile:filter({ drop = "other" })
    profile:nest():unnest()
    assert(preinline.run(profile, "all"))
    assert.same({ "stacks", 3000 }, provenance(stored(profile:flatten())))
  end)

  it("adds up whatever the weights, in any order and grouping", function()
    local a, b, unknown = made_from("branches", 10), made_from("branches", 200), parse(RECORDS)
    local weighted = a:clone()
    assert(weighted:merge(b, 7))
    assert.same({ "branches", 210 }, provenance(weighted))
    local expected = sum(a, b, unknown)
    assert.same({ "branches", 210 }, provenance(expected))
    assert.equal(expected:serialize(), sum(unknown, b, a):serialize())
    assert.equal(expected:serialize(), sum(stored(sum(b, unknown)), a):serialize())
  end)

  it("does not change a module's part when only other modules are sampled", function()
    local function part(profile)
      profile:cut({ "other" })
      profile:pin_summary(parse(RECORDS))
      return profile:serialize()
    end
    local later = sum(made_from("stacks", 10), made_from("stacks", 5, "[main]:9:1\n 1: 9\n"))
    assert.equal(part(made_from("stacks", 10)), part(later))
  end)
end)

describe("merging", function()
  local scratch = support.scratch()
  local out = scratch:path("out")
  local function saved(name, profile, options)
    assert(profile:write(scratch:path(name), options))
    return scratch:path(name)
  end
  local estimated, counted = saved("estimated", made_from("stacks", 30)), saved("counted", made_from("branches", 40))
  local unknown = saved("unknown", parse(RECORDS))

  it("refuses an estimate and a count of branch records, and leaves the profile as it was", function()
    local profile = made_from("stacks", 30)
    local before = profile:serialize()
    local merged, message = profile:merge(made_from("branches", 40))
    assert.is_nil(merged)
    assert.matches("units differ.*%-%-mix%-units", message)
    assert.equal(before, profile:serialize())
    assert.is_nil((sum(stored(sum(parse(RECORDS), profile)), made_from("branches", 40))))
  end)

  it("names the two files in every command #slow", function()
    for _, words in ipairs({
      { "merge", unknown, counted, estimated, "-o", out },
      { "lean", unknown, counted, estimated, "-o", out },
      { "compare", "llvm", "-p", counted, "-p", estimated },
      { "sweep", "llvm", counted, estimated, "--vary", "limit_min=1,2" },
    }) do
      local result = support.preinline(table.unpack(words))
      assert.same({ 1, false }, { result.status, support.exists(out) })
      assert.matches(("error: %s and %s: cannot merge counts of"):format(counted, estimated), result.stderr, 1, true)
    end
  end)

  it("adds the two up on request, and says so from then on #slow", function()
    local mixed = scratch:path("mixed")
    local words = { estimated, "--weighted-input", "3," .. counted, "--mix-units", "--strict", "-o", mixed }
    assert.equal(4 * 417, support.json("merge", table.unpack(words)).samples_out)
    assert.matches("Counts +partly counted and partly estimated, from 70 ", support.preinline("show", mixed).stdout)
    assert.is_nil((preinline.merge({ mixed, counted })))
  end)

  it("takes a profile that does not tell its unit, and warns if that is text beside an estimate", function()
    local function notes(...)
      return table.concat(assert(sum(...)):notes())
    end
    assert.equal("", notes(made_from("branches", 1), parse(RECORDS)))
    for _, source in ipairs({ "stacks", "branches" }) do
      assert.matches("^a profile does not tell its unit", notes(stored(parse(RECORDS)), made_from(source, 1)))
    end
    local counted_text = stored(made_from("branches", 1), { format = "text" })
    assert.matches("^warning: an estimate", notes(counted_text, made_from("stacks", 1)))
    assert.matches("^warning: an estimate", notes(made_from("stacks", 1), counted_text))
  end)

  it("refuses a raw profile and a pre-inlined one, in any layout and either order", function()
    for _, layout in ipairs({ "nested", "contexts" }) do
      local decided = parse(RECORDS)
      assert(preinline.run(decided, "all", { layout = layout }))
      for _, raw in ipairs({ parse(RECORDS), parse(RECORDS):nest(), parse(RECORDS):flatten() }) do
        assert.matches("a raw profile with a pre%-inlined one; merge the raw", select(2, sum(raw, stored(decided))))
        assert.matches("a pre%-inlined profile with a raw one", select(2, sum(parse(text(decided)), raw)))
      end
    end
  end)

  it("does not flag a raw profile for an empty one that is pre-inlined", function()
    local empty = preinline.new()
    empty:set_flags({ preinlined = true })
    assert.is_false(sum(empty, parse(RECORDS)):info().preinlined)
    assert.is_false(sum(parse(RECORDS), empty):info().preinlined)
  end)
end)

describe("a generated profile #slow #llvm", function()
  it("tells its samples once stored, and is not added to a recording in another unit", function()
    local bench = require("spec.support.generating")("probes", 20)
    local scratch, binary = bench.scratch, bench.program.path
    local recording, raw = scratch:write("recording", bench:script()), scratch:path("raw")
    local used = support.json("generate", recording, "-b", binary, "-o", raw).samples_used
    assert.same({ "branches", used }, provenance(assert(preinline.read(raw))))
    local result = support.preinline("lean", raw, recording, "-b", binary, "--no-branches")
    assert.equal(1, result.status)
    assert.matches(("%s and the samples of %s: cannot merge"):format(raw, recording), result.stderr, 1, true)
    bench:close()
  end)

  it("is read by each installed clang and llvm-profdata as if it had no provenance", function()
    local scratch <close> = support.scratch()
    local source = scratch:write("app.c", "int other(int x) { return x + 1; }\n")
    local function outputs(profile, options)
      local path, printed = scratch:path("profile"), {}
      assert(profile:write(path, options))
      for _, version in ipairs({ 14, 16, 19, 22 }) do
        for _, words in ipairs({
          { "clang-" .. version, "-O2", "-g", "-S", "-emit-llvm", "-o-", "-fprofile-sample-use=" .. path, source },
          { "llvm-profdata-" .. version, "merge", "--sample", "--text", path },
        }) do
          printed[words[1]] = support.has(words[1]) and support.shell(words) or nil
        end
      end
      return printed
    end
    for _, options in ipairs({ { compress = true }, { format = "text" } }) do
      local expected = outputs(parse(RECORDS), options)
      assert.matches("function_entry_count", expected["clang-22"].stdout)
      assert.same(expected, outputs(made_from("stacks", 3000), options))
    end
  end)
end)
