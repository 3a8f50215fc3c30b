local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

describe("the example scripts", function()
  local scratch = support.scratch()
  local out = scratch:path("out")

  local function run(script, ...)
    local words = { (support.command:gsub("preinline%.lua'$", "examples/scripts/" .. script .. "'")) }
    for _, word in ipairs({ ... }) do
      words[#words + 1] = support.quote(word)
    end
    local result = support.shell(table.concat(words, " "))
    assert(result.status == 0, result.stderr)
    return result
  end

  local function saved(name, profile)
    return scratch:write(name, toolkit.text(profile))
  end

  it("drops a library's functions, and keeps its callbacks", function()
    local input = toolkit.of_counts({
      main = 1,
      ["main:1 @ _ZN3lib4sortIiEEvT_"] = 20,
      ["main:1 @ _ZN3lib4sortIiEEvT_:2 @ _Z4lessN3lib3KeyE"] = 300,
      ["main:2 @ z_inflate"] = 4000,
    })
    local result = run("drop-library.lua", saved("in", input), out, "lib::", "z_")
    assert.same({ main = 1, _Z4lessN3lib3KeyE = 300 }, toolkit.totals(preinline.read(out)))
    assert.matches("dropped 4020 samples", result.stderr)
  end)

  it("blends two profiles by share, without the old samples of edited functions", function()
    local old, new = toolkit.of_counts({ f = 9000, g = 1000, edited = 7 }), toolkit.of_counts({ f = 200, edited = 800 })
    old:find("edited"):set_checksum(1)
    new:find("edited"):set_checksum(2)
    run("blend.lua", saved("old", old), saved("new", new), out, "0.5")
    assert.same({ f = 550, g = 50, edited = 400 }, toolkit.totals(preinline.read(out)))
  end)

  it("lists the functions that behave differently for different callers", function()
    local profile = toolkit.of_counts({ ["a:1 @ steady"] = 900, ["b:1 @ steady"] = 90, ["a:1 @ moody"] = 100 })
    profile:add("b:1 @ moody"):set_count(2, 100)
    assert.matches("function\n +100 +50.0%% +2 +moody\n$", run("caller-dependent.lua", saved("in", profile)).stdout)
  end)

  it("merges hosts in a tree, to the bytes of one merge #parallel", function()
    local hosts = {}
    for host = 1, 10 do
      local profile = toolkit.random_profile(support.random(host), "contexts")
      hosts[host] = ("%d,%s\n"):format(host, scratch:write("host " .. host, profile:serialize()))
    end
    local list, direct = scratch:write("hosts", table.concat(hosts)), scratch:path("direct")
    local command = scratch:write("preinline", ('#!/bin/sh\nexec %s "$@"\n'):format(support.command))
    support.must({ "chmod", "+x", command })
    local trim = { "--merge-cold", "--cold-cutoff", "900000" }
    local tree =
      { "env", "FAN_IN=3", "PREINLINE=" .. command, "examples/scripts/merge-tree", list, out, table.unpack(trim) }
    support.must(tree)
    support.must({ command, "merge", "-f", list, "-o", direct, table.unpack(trim) })
    assert.equal(support.read(direct), support.read(out))
    os.remove(scratch:path("host 7"))
    assert.matches("host 7", support.shell(tree).stderr)
    assert.equal(support.read(direct), support.read(out))
  end)
end)
