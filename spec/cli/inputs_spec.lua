-- Every command takes its inputs one way, and gives the same account of them.
local preinline = require("preinline")
local support = require("spec.support")

local function host(checksum)
  return ("[main]:9:1\n 1: 9\n !CFGChecksum: 1\n[main:1 @ f]:70:7\n 1: 70\n !CFGChecksum: %d\n"):format(checksum)
end

local function has_warning(value)
  return table.concat(value.notes, "\n"):find("warning: f has two checksums") ~= nil
end

describe("a folder of profiles", function()
  local scratch, hosts
  setup(function()
    scratch = support.scratch()
    hosts = scratch:path("hosts")
    support.must({ "mkdir", "-p", hosts .. "/rack" })
    scratch:write("hosts/a", host(2))
    scratch:write("hosts/rack/b", host(3))
  end)
  teardown(function()
    scratch:close()
  end)

  it("has one account in merge, a run, compare and sweep", function()
    local merged, run = support.json("merge", hosts, "-o", scratch:path("sum")), support.json("llvm", hosts)
    local compared = support.json("compare", "llvm", "none", "-p", hosts)
    local swept = support.json("sweep", "llvm", hosts, "--vary", "growth_limit=1,2")
    for _, figures in ipairs({ merged, run, compared.runs[2], swept.runs[1] }) do
      assert.same({ 158, 88, 70 }, { figures.samples_in, figures.samples_out, figures.samples_dropped })
    end
    for _, value in ipairs({ merged, run, compared, swept }) do
      assert.is_true(has_warning(value))
    end
  end)

  it("is taken by show, diff and imports, whose JSON holds the warning", function()
    local shown = support.json("show", hosts)
    assert.equal(88, shown.samples)
    assert.is_true(has_warning(shown))
    assert.is_true(has_warning(support.json("diff", hosts, hosts .. "/a")))
    assert.is_true(has_warning(support.json("imports", hosts, "--symbols", scratch:write("symbols", "main\n"))))
  end)

  it("gives a module's part the summary of the whole", function()
    local paths = { scratch:write("one", "f:5:1\n 1: 5\ng:90:1\n 1: 90\n"), scratch:write("two", "f:7:1\n 1: 7\n") }
    local part <close> = assert(preinline.merge(paths, { read = { functions = { "f" } } }))
    assert.same({ 12, 102 }, { part:info().samples, part:stored_summary().total })
  end)

  it("leaves every input's notes with the sum when nobody listens", function()
    local huge = "[g]:18446744073709551615:1\n 1: 1\n !CFGChecksum: 1\n"
    local sum <close> = assert(preinline.merge({ hosts .. "/a", scratch:write("huge", huge .. huge) }))
    assert.matches("too large", table.concat(sum:notes()))
  end)
end)

describe("a misspelt option", function()
  local profile
  setup(function()
    profile = assert(preinline.parse(host(2)))
  end)
  local vary = { { name = "growth_limit", values = { 1 } } }

  -- stylua: ignore
  for name, case in pairs({
    run = { "params", function() preinline.run(profile, "llvm", { parms = {} }) end },
    observe = { "explain", function() preinline.observe(profile, "llvm", { explian = "f" }) end },
    compare = { "baselines", function() preinline.compare(profile, { "llvm" }, { baseline = {} }) end },
    ["a setting"] = { "params", function() preinline.compare(profile, { { policy = "llvm", parms = {} } }) end },
    sweep = { "measure", function() preinline.sweep(profile, "llvm", { vary = vary, mesure = {} }) end },
    measure = { "jobs", function() preinline.sweep(profile, "llvm", { vary = vary, measure = { job = 1 } }) end },
    tune = { "budget", function() preinline.tune(profile, "llvm", { buget = 1 }) end },
    merge = { "on_note", function() preinline.merge({}, { onnote = print }) end },
    generate = { "binaries", function() preinline.generate({}, { binarys = {} }) end },
    flags = { "forbid_file", function() preinline.flags({ forbidfile = "f" }) end },
    write = { "compress", function() profile:serialize({ compres = true }) end },
  }) do
    it("is refused by " .. name, function()
      assert.error_matches(case[2], ("did you mean '%s'"):format(case[1]))
    end)
  end

  it("leaves room for a callable table where a function is wanted", function()
    local asked = spy.new(function() end)
    assert(preinline.run(assert(preinline.parse("[f]:9:1\n 1: 9 g:9\n[f:1 @ g]:9:9\n 1: 9\n")), "all", {
      on_decision = asked,
    }))
    assert.spy(asked).was.called(1)
  end)

  it("is told apart from one of the wrong type", function()
    assert.error_matches(function()
      preinline.run(profile, "llvm", { params = "a=1" })
    end, "option 'params' must be a table, not a string")
  end)
end)
