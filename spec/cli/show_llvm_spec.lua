-- With --sample, show prints what llvm-profdata does.
local cli = require("preinline.cli")
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")

describe("show --sample", function()
  local scratch = support.scratch()
  local plain = scratch:write("plain", samples.plain)

  -- LLVM leaves hot functions of equal total in the order of a hash table.
  local function with_ties_sorted(listing)
    local before, rows = listing:match("^(.*Function name\n)(.*)$")
    local totals, lines = {}, {}
    for line in (rows or ""):gmatch("[^\n]+") do
      totals[#totals + 1], lines[#lines + 1] = line:match("%d+"), line
    end
    table.sort(lines)
    return (before or listing) .. table.concat(totals, " ") .. "\n" .. table.concat(lines, "\n")
  end

  -- The command runs in this process, to be quick.
  local function compare(...)
    local words = { "show", "--sample", ... }
    local theirs = support.must({ "llvm-profdata-22", table.unpack(words) })
    words[#words + 1] = "--output=" .. scratch:path("ours")
    local what = table.concat(words, " ")
    assert.equal(0, cli.main(words), what)
    assert.equal(with_ties_sorted(theirs), with_ties_sorted(support.read(scratch:path("ours"))), what)
  end

  local function as_extbinary(text, options)
    local profile = assert(preinline.parse(text))
    profile:set_symbols({ "zeta", "main", "alpha" })
    return scratch:write("extbinary", assert(profile:serialize(options)))
  end

  it("lists plain, nested and context profiles, with names or their MD5 #llvm", function()
    for _, text in ipairs({ samples.plain, samples.nested, samples.contexts }) do
      compare(scratch:write("text", text), "--detailed-summary", "--hot-func-list")
      compare(scratch:path("text"), "--show-format=json")
      compare(as_extbinary(text, { md5 = true }), "--all-functions", "--show-prof-sym-list", "--topn=1")
    end
  end)

  it("lists random profiles #llvm", function()
    for seed = 1, support.seeds(4) do
      local random = support.random(seed)
      local records = samples.random_records(random, samples.random_kind(random))
      local path = as_extbinary(table.concat(records), { md5 = seed % 3 == 0, compress = seed % 2 == 0 })
      compare(path, "--detailed-summary", "--hot-func-list")
      compare(path, "--show-format=json")
      compare(path, "--show-sec-info-only")
    end
  end)

  it("finds a function by its name, in an MD5 profile too #llvm", function()
    compare(plain, "--function=left", "--show-format=text")
    compare(as_extbinary(samples.nested, { md5 = true, split = true }), "-function", "main")
    compare(scratch:path("extbinary"), "-show-sec-info-only")
  end)

  it("keeps the bits of flow-sensitive discriminators up to a pass #llvm", function()
    local path = scratch:write("fs", "main:70:1\n 1: 10\n 1.256: 20\n 1.1048832: 40 f:40\n")
    for _, pass in ipairs({ "Base", "Pass1", "PassLast" }) do
      compare(path, "--profile-isfs", "--fs-discriminator-pass=" .. pass, "--hot-func-list")
    end
    local flagged = assert(preinline.read(path, { fs_discriminators = true })):serialize()
    compare(scratch:write("flagged", flagged), "--fs-discriminator-pass=Base", "--detailed-summary")
  end)

  it("puts vtables after a site's last inlinee, and keeps the columns of huge counts #llvm", function()
    local huge = "9223372036854775809"
    local lines = { "main:N:1", " 1: vtables A:1", " 2: vtables B:2 A:3", " 2: f:1", " 2: g:N", "  1: N", " 3: h:0\n" }
    compare(scratch:write("vtables", (table.concat(lines, "\n"):gsub("N", huge))), "--topn=5")
  end)

  it("escapes names in JSON, and mends those that are not UTF-8 #llvm", function()
    compare(scratch:write("odd", 'a"\\\1\té\xe2\x82x\xed\xa0\x80\xff\u{10000}:1:1\n 1: 1\n'), "--show-format=json")
  end)

  it("spells out control characters", function()
    local result =
      support.preinline("show", "--sample", scratch:write("escape", "a\27[2J\u{9b}\xffé\u{202e}:1:1\n 1: 1\n"))
    assert.matches("Function: a\\x1b[2J\\x9b\\xffé\\u202e: 1, 1, 1", result.stdout, 1, true)
  end)

  it("warns that a record is empty because the function is not found", function()
    local contexts = scratch:write("contexts", samples.contexts)
    for _, case in ipairs({
      { plain, "nobody", "no record of 'nobody'" },
      { plain, "leaf", "only ever inlined" },
      { contexts, "main", "no function among contexts" },
    }) do
      local result = support.preinline("show", "--sample", case[1], "--function", case[2])
      assert.matches("^Function: : 0, 0, 0 sampled lines\n", result.stdout)
      assert.matches("warning: .*" .. case[3], result.stderr)
    end
  end)

  it("lists the sections of a damaged file with a warning, and has none for text", function()
    local cut = scratch:write("cut", support.read(as_extbinary(samples.plain)):sub(1, -9))
    local result = support.preinline("show", cut, "--show-sec-info-only")
    assert.matches("^ProfileSummarySection %- Offset: ", result.stdout)
    assert.matches("warning: .*past the end", result.stderr)
    result = support.preinline("show", plain, "--show-sec-info-only")
    assert.same({ 0, "" }, { result.status, result.stdout })
    assert.matches("not extbinary", result.stderr)
    assert.equal(1, support.preinline("show", scratch:write("junk", "junk\n"), "--show-sec-info-only").status)
  end)

  it("leaves our own views as they are", function()
    assert.same(support.preinline("show", plain, "--tree"), support.preinline("show", plain, "--tree", "--sample"))
    local shown = support.json("show", "--sample", plain)
    assert.equal("main", shown.hottest[1].context)
    assert.matches("--show-format=json", shown.notes[1], 1, true)
  end)

  it("is open to scripts", function()
    local profile = assert(preinline.parse(samples.plain))
    assert(preinline.show.write_listing(profile, scratch:path("listed"), { name = "left" }))
    assert.matches("^Function: left: 700, 500, 1 sampled lines\n", support.read(scratch:path("listed")))
    assert.matches("\nHeader Size: %d+\n", preinline.show.sections(assert(profile:serialize())))
    assert.error_matches(function()
      preinline.show.hottest_contexts(profile, { limt = 1 })
    end, "limit")
  end)
end)
