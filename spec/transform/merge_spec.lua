-- Adding profiles up: the algebraic laws of the sum, and the options of the `merge` command.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local text, parse, sum = toolkit.text, toolkit.parse, toolkit.sum

local function field(name)
  return support.fixture("field/" .. name)
end

describe("the laws of merging", function()
  local function for_random_profiles(check)
    for seed = 1, 40 do
      local random, layout = support.random(seed), seed % 2 == 0 and "nested" or "contexts"
      local function make()
        return toolkit.random_profile(random, layout)
      end
      check(make(), make(), make())
    end
  end

  it("is commutative and associative, marks and all", function()
    for_random_profiles(function(a, b, c)
      local expected = sum(a, b, c):serialize()
      assert.equal(expected, sum(c, a, b):serialize())
      assert.equal(expected, sum(a, sum(c, b)):serialize())
    end)
  end)

  it("treats a weight as repetition, and as scaling", function()
    for_random_profiles(function(a, b)
      local weighted, scaled = a:clone(), b:clone()
      assert(weighted:merge(b, 3))
      scaled:scale(3)
      assert.equal(text(sum(a, b, b, b)), text(weighted))
      assert.equal(text(sum(a, scaled)), text(weighted))
      local doubled = text(sum(a, a))
      assert(a:merge(a))
      assert.equal(doubled, text(a))
    end)
  end)

  it("takes a name and its MD5 for one function", function()
    for_random_profiles(function(a, b)
      local hashed = parse(assert(b:serialize({ md5 = true })))
      assert.equal(text(sum(a, b, b)), text(sum(hashed, a, b)))
      assert.is_true(sum(a, hashed):diff(sum(b, a)).identical)
    end)
  end)

  it("keeps either profile's mark, in either order", function()
    local plain, marked = parse("f:5:0\n 1: g:5\n  1: 5\n"), parse("f:5:0\n 1: g:5\n  1: 5\n  !Attributes: 2\n")
    plain:set_flags({ preinlined = true })
    for _, merged in ipairs({ sum(plain, marked), sum(marked, plain) }) do
      local again = parse(assert(merged:serialize()))
      assert.is_true(again:info().preinlined and again:find("f:1 @ g"):marked())
    end
  end)
end)

describe("merge", function()
  local scratch = support.scratch()
  local small = scratch:write("small", "[main]:10:1\n 1: 10\n[main:1 @ f]:2:2\n 1: 2\n 1: vtables v:2\n")
  local out = scratch:path("out")

  local function merged(...)
    local result = support.preinline("merge", "-o", out, ...)
    assert(result.status == 0, result.stderr)
    return assert(preinline.read(out)), result.stderr
  end

  it("unites names with their MD5 in either order", function()
    local expected = support.read(field("chain-md5.expected.prof"))
    assert.equal(expected, text((merged(field("chain.prof"), field("chain-md5.extbin")))))
    assert.equal(expected, text((merged(field("chain-md5.extbin"), field("chain.prof")))))
  end)

  it("flattens self-recursion without loss, and reports two checksums of one name", function()
    local flat = merged(field("self-recursion.prof"), "--layout", "flat")
    assert.equal(support.read(field("self-recursion.expected.prof")), text(flat))
    local _, warning = merged(field("same-name.prof"), "--layout", "flat")
    assert.matches("step has two checksums, %d+ and %d+: dropped the %d+ samples", warning)
  end)

  it("keeps huge counts, and warns that their sum stops", function()
    local profile, warning = merged(field("total-wraps.prof"))
    assert.equal(text(assert(preinline.read(field("total-wraps.prof")))), text(profile))
    assert.matches("18446744073709551615", warning)
  end)

  it("weighs inputs from the command line and from a list as users save it", function()
    local odd = scratch:write("a, b.prof", support.read(small))
    local list = scratch:write("list", ("\u{FEFF}# hosts\r\n\r\n 10, %s \r\n%s"):format(small, odd))
    local report = support.json("merge", "--weighted-input", "100," .. small, "-f", list, "-o", out)
    assert.same({ 3, 1332, 1332 }, { report.inputs, report.samples_in, report.samples_out })
    assert.same({ main = 1110, ["main:1 @ f"] = 222 }, toolkit.totals(preinline.read(out)))
  end)

  it("accepts llvm-profdata's spellings", function()
    local names = scratch:write("names", "b\r\na\r\n")
    local profile = merged(
      "-sample",
      "-extbinary",
      "-use-md5=0",
      "-gen-partial-profile=true",
      "-compress-all-sections",
      "-prof-sym-list",
      names,
      "-convert-sample-profile-layout=nest",
      "-generate-merged-base-profiles=1",
      "-j",
      "2",
      "-extbinary-write-vtable-type-prof=0",
      "-weighted-input=2," .. small
    )
    local info = profile:info()
    assert.same({ "nested", true, false }, { info.layout, info.partial, info.md5 })
    assert.same({ "a", "b" }, profile:symbols())
    assert.same({ { site = "1", count = 4, targets = {}, vtables = {} } }, profile:find("f"):lines())
    assert.same({}, merged(out, "--drop-profile-symbol-list"):symbols())
  end)

  it("compresses recursion before it limits depth", function()
    local deep = scratch:write("deep", "[a:1 @ b:1 @ f:2 @ f:2 @ f]:3:0\n 1: 3\n")
    assert.same({ ["b:1 @ f:2 @ f"] = 3 }, toolkit.totals((merged(deep, "--max-depth", "3", "--compress-recursion"))))
  end)

  it("renames and filters functions", function()
    local renaming = scratch:write("renaming", "# old new\r\nleft  gauche\r\nright gauche\r\n")
    local kept, note = merged(field("chain.prof"), "-r", renaming, "--function=gauche$", "--no-function", ":3")
    assert.same({ ["main:2 @ gauche"] = 18000 }, toolkit.totals(kept))
    assert.matches("dropped 33000 samples", note)
    assert.equal(1, merged(field("chain-md5.extbin"), "--layout=flat", "--function=leaf"):info().contexts)
  end)

  it("lets the earlier input win a checksum conflict, and names the later", function()
    local first = scratch:write("first", "f:1:0\n 1: 1\n !CFGChecksum: 7\n")
    local profile, warning = merged(first, scratch:write("second", "f:5:0\n 1: 5\n !CFGChecksum: 8\n"))
    assert.same({ f = 1 }, toolkit.totals(profile))
    assert.matches("7 and 8: dropped the 5 samples .*adding .*second", warning)
  end)

  it("names the samples that trimming drops", function()
    local report, notes = support.json("merge", small, "--trim-cold", "--cold-count", "3", "-o", out)
    assert.same({ 12, 10, 2 }, { report.samples_in, report.samples_out, report.samples_dropped })
    assert.matches("dropped 2 samples (head count 2) in 1 context with a total below 3", notes, 1, true)
  end)

  it("cuts a module's profile that keeps the whole summary", function()
    local module, chain = scratch:write("module", "left\n"), field("chain.prof")
    local whole = merged(chain, chain):summary()
    local both = scratch:write("both", support.read(out))
    for _, inputs in ipairs({ { both }, { chain, chain }, { "--weighted-input=2," .. chain } }) do
      local part = merged("--symbols", module, table.unpack(inputs))
      assert.same({ ["main:2 @ left"] = 36000, ["main:2 @ left:2 @ leaf"] = 18000 }, toolkit.totals(part))
      assert.same(whole, part:stored_summary())
    end
    local nested = merged(both, "--layout", "nested"):summary()
    assert.same(nested, merged(both, "--layout", "nested", "--symbols", module):stored_summary())
  end)

  it("keeps a static function for a module that has unique names, from a profile that has none", function()
    local module = scratch:write("module", "f.__uniq.12\n")
    local plain = scratch:write("plain", "[f]:3:3\n 1: 3\n[g]:4:4\n 1: 4\n")
    assert.same({ f = 3 }, toolkit.totals(merged(plain, "--symbols", module)))
    assert.same({ f = 6 }, toolkit.totals(merged(plain, plain, "--symbols", module)))
  end)

  it("warns of a module with no functions, and once of text that loses the summary", function()
    local _, warning = merged(small, "--symbols", scratch:write("module", ""))
    assert.matches("module names no function", warning)
    local other = scratch:write("other", "[f]:9:0\n 1: 9\n[g]:90000:0\n 1: 90000\n")
    for _, option in ipairs({ "--symbols=" .. scratch:write("module", "f\n"), "--summary-from=" .. small }) do
      assert.matches(
        "^preinline: warning: [^\n]*cannot hold a summary[^\n]*\n$",
        support.preinline("merge", other, option, "--text").stderr
      )
    end
  end)

  it("gives the same bytes for an unchanged module once the summary is pinned", function()
    local module = scratch:write("module", "f\n")
    local later = scratch:write("later", support.read(small) .. "[other]:900:0\n 1: 900\n")
    merged(small, "--symbols", module)
    local before = support.read(out)
    merged(later, "--symbols", module)
    assert.not_equal(before, support.read(out))
    merged(later, "--symbols", module, "--summary-from", small)
    assert.equal(before, support.read(out))
  end)

  it("skips an unreadable input only when asked", function()
    local profile, warning = merged(field("open-bracket.prof"), small, "--failure-mode=all")
    assert.equal(12, profile:info().samples)
    assert.matches("warning: skipped .*open%-bracket", warning)
  end)

  it("says what is wrong, and leaves the old output", function()
    local bad_list = scratch:write("bad-list", small .. "\n1.5," .. small .. "\n")
    for _, case in ipairs({
      { 1, "open-bracket.prof:1", small, field("open-bracket.prof") },
      { 1, "none of the profiles", field("empty.prof"), "--failure-mode=all" },
      { 1, "chain.prof: cannot merge a probe-based", small, field("chain.prof") },
      { 1, "bad-list:2:", "-f", bad_list },
      { 2, "WEIGHT,FILE", "--weighted-input=0," .. small },
      { 2, "bad pattern '('", small, "--function=(" },
      { 2, "two formats", small, "--text", "--format", "binary" },
      { 2, "write =0, =1", small, "--use-md5=maybe" },
      { 2, "only sample profiles", small, "--instr" },
      { 2, "at least one profile" },
    }) do
      support.write(out, "old")
      local result = support.preinline("merge", "-o", out, table.unpack(case, 3))
      assert.matches(case[2], result.stderr, 1, true)
      assert.same({ case[1], "old" }, { result.status, support.read(out) })
    end
  end)
end)

describe("a folder as an input of merge", function()
  it("stands for the files below it, with its weight, even if a link leads back up", function()
    local scratch <close> = support.scratch()
    support.must({ "mkdir", "-p", scratch:path("hosts/rack 1"), scratch:path("empty") })
    support.must({ "ln", "-s", "..", scratch:path("hosts/rack 1/up") })
    scratch:write("hosts/a.prof", "main:1:1\n 1: 1\n")
    scratch:write("hosts/rack 1/b.prof", "main:10:0\n 1: 10\n")
    local result = support.preinline("merge", "--text", "--weighted-input", "3," .. scratch:path("hosts"))
    assert.equal("main:33:3\n 1: 33\n", result.stdout)
    assert.equal(2, support.json("merge", scratch:path("hosts/"), "-o", scratch:path("out")).inputs)
    assert.equal(11, assert(preinline.merge({ scratch:path("hosts") })):info().samples)
    assert.matches("empty: the folder holds no files", select(2, preinline.merge({ scratch:path("empty") })))
  end)
end)
