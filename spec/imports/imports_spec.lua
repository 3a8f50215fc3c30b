local preinline = require("preinline")
local support = require("spec.support")

local function predict(text, defined, declared, options)
  local profile <close> = assert(preinline.parse(text))
  options = options or {}
  options.symbols = { defined = defined, declared = declared }
  return assert(preinline.imports(profile, options))
end

-- One string for each entry, from a template such as "$context $cause".
local function lines(entries, template)
  local result = {}
  for i, entry in ipairs(entries) do
    result[i] = template:gsub("%$(%w+)", function(key)
      return tostring(entry[key])
    end)
  end
  return result
end

describe("the import list", function()
  local cases = {
    ["autofdo-total"] = "T run\nU cold_entry\nU at_limit\nU above_limit\n",
    ["flat-marked-probe"] = "T dispatch\nT relay\nB handler\nU emit\nU marked_cold\nU plain_cold\n",
    ["flat-threshold"] = "T serve\nU at_limit\nU below_limit\nU no_head\nU target_only\n",
    ["nested-preinlined"] = "T get\nt probe_slot\nU declined\nU hash\nU lookup\nU never_ran\nU unmarked\n",
  }
  for case, nm in pairs(cases) do
    it("is clang's for " .. case .. ", from text, extbinary and MD5 names", function()
      local scratch <close> = support.scratch()
      local symbols = scratch:write("module.nm", nm)
      local text = support.fixture("imports/" .. case .. "/profile.txt")
      local expected = support.read(support.fixture("imports/" .. case .. "/expected.txt"))
      local function listed(path, template)
        return table.concat(lines(support.json("imports", path, "--symbols", symbols).imports, template))
      end
      local profile <close> = assert(preinline.read(text))
      assert(profile:write(scratch:path("plain.prof")))
      assert(profile:write(scratch:path("md5.prof"), { md5 = true, compress = true }))
      assert.equal(expected, listed(text, "$function $name $guid\n"))
      assert.equal(expected, listed(scratch:path("plain.prof"), "$function $name $guid\n"))

      local hashed = "\n" .. listed(scratch:path("md5.prof"), "$function $guid\n")
      for func, guid in expected:gmatch("(%S+) %S+ (%d+)") do
        assert.matches(("\n%s %s\n"):format(func, guid), hashed, 1, true)
      end
      assert.equal(select(2, expected:gsub("\n", "")) + 1, select(2, hashed:gsub("\n", "")))
    end)
  end

  it("is conditional below a callee that the module does not know, unless another call needs the name", function()
    local result = predict(
      "[f]:9:9\n 1: 9\n[f:1 @ gone]:9:9\n 1: 9 shared:10 lone:10\n[f:2 @ known]:9:9\n 1: 9 shared:10\n",
      { "f" },
      { "known" }
    )
    assert.same(
      { "gone true gone", "known false nil", "lone true gone", "shared false nil" },
      lines(result.imports, "$name $conditional $condition")
    )
  end)

  it("stops at a context without a record", function()
    assert.same({}, predict("[f]:9:9\n 1: 9\n[f:1 @ g:1 @ h]:9:9\n 1: 9\n", { "f" }, { "g" }).imports)
  end)

  it("goes through a local target of an indirect call, which is not inlined yet", function()
    local text = "[f]:9:9\n 1: 9 g:9 other:1\n[f:1 @ g]:9:9\n 1: 9\n !Attributes: 2\n[f:1 @ g:1 @ h]:9:9\n 1: 9\n"
    local result = predict(text, { "f", "g" }, { "h" })
    assert.same({ "f:1 @ g indirect" }, lines(result.not_inlined, "$context $cause"))
    assert.same({ "f h", "g h" }, lines(result.imports, "$function $name"))
  end)

  it("takes its threshold from the whole profile's summary, although only a part is loaded", function()
    local scratch <close> = support.scratch()
    local profile <close> = assert(preinline.parse("[f]:9:9\n 1: 9\n[f:1 @ g]:9:9\n 1: 9\n[z]:50000:1\n 1: 50000\n"))
    assert(profile:write(scratch:path("p.prof")))
    local options = { symbols = { defined = { "f" }, declared = { "g" } } }
    local result = assert(preinline.imports(scratch:path("p.prof"), options))
    assert.same({ 50000, {} }, { result.hot_threshold, result.imports })
    options.hot_threshold = 9
    assert.same({ "g" }, lines(preinline.imports(scratch:path("p.prof"), options).imports, "$name"))
  end)

  it("keeps a unique suffix only for a profile that has such names", function()
    local text = "[st]:9:9\n 1: 9\n[st:1 @ g]:9:9\n 1: 9\n"
    assert.same({ "st" }, lines(predict(text, { "st.__uniq.1" }, { "g" }).imports, "$function"))
    local result = predict(text .. "[x.__uniq.2]:9:9\n 1: 9\n", { "st.__uniq.1" }, { "g" })
    assert.same({}, result.imports)
    assert.matches("no function of the module has samples", result.notes[1])
  end)
end)

describe("the loader's model", function()
  local NESTED = [[
top:10060:1
 1: 10000
 2: big:60
  1: 30
  2: leaf:30
   1: 30
   !Attributes: 2
  !Attributes: %d
big:20:10
 1: 10
 3: other:10
  1: 10
  !Attributes: 2
]]
  local LOCAL = { "top", "big", "leaf", "other" }

  it("inlines by mark, and leaves cold calls to the cost rule when marks are not in use", function()
    local result = predict(NESTED:format(2), LOCAL)
    assert.same(
      { "top:2 @ big mark", "top:2 @ big:2 @ leaf mark", "big:3 @ other mark" },
      lines(result.inlined, "$context $cause")
    )
    result = predict(NESTED:format(2), LOCAL, {}, { use_marks = false })
    assert.same({ {}, {} }, { result.inlined, result.ignored_marks })
    assert.equal("left to the cost rule: cold, entry 30", result.not_inlined[1].reason)
  end)

  it("loses every mark under the base of a refused nested callee", function()
    local result = predict(NESTED:format(2), LOCAL, {}, { noinline = { "big" } })
    assert.equal("top:2 @ big", result.promoted[1].context)
    assert.same({ "big:2 @ leaf", "big:3 @ other" }, lines(result.ignored_marks, "$context"))
    assert.same({}, result.inlined)
  end)

  it("keeps those marks when the refused callee is counted in its base already", function()
    local result = predict(NESTED:format(6), LOCAL, {}, { noinline = { "big" } })
    assert.same({ {}, {} }, { result.promoted, result.ignored_marks })
    assert.same({ "big:3 @ other" }, lines(result.inlined, "$context"))
  end)

  it("loses only the flat marks that a promoted context moves or lands on", function()
    local mark = ":1:1\n 1: 1\n !Attributes: 2\n"
    local text = "[z]:9000:1\n 1: 9000\n[f]:1:1\n 1: 1\n[elsewhere:1 @ f]:1:1\n 1: 1\n"
    for _, context in ipairs({ "f:1 @ a", "f:2 @ b", "elsewhere:1 @ f:2 @ b", "elsewhere:1 @ f:3 @ c" }) do
      text = text .. "[" .. context .. "]" .. mark
    end
    local result = predict(text, { "f", "a", "b", "c" })
    assert.same({ "f:1 @ a" }, lines(result.inlined, "$context"))
    assert.same({ "f:2 @ b", "f:3 @ c" }, lines(result.ignored_marks, "$context"))
  end)

  it("inlines a marked recursive chain into another function, but never into itself", function()
    local chain = "%s:3:1\n 1: 1\n 2: rec:2\n  1: 1\n  2: rec:1\n   1: 1\n   !Attributes: 2\n  !Attributes: 2\n"
    local result = predict(chain:format("top") .. chain:format("rec"), { "top", "rec" })
    assert.same({ "top:2 @ rec", "top:2 @ rec:2 @ rec" }, lines(result.inlined, "$context"))
    assert.same({ "rec:2 @ rec recursive" }, lines(result.not_inlined, "$context $cause"))
  end)

  it("refuses a recursive AutoFDO callee, and with a symbol list takes whatever is not cold", function()
    local text = "top:2000051:1\n 0: 1000000\n 1: rec:1000000\n  0: 1000000 rec:5\n 2: warm:51\n  0: 50\n"
    local profile <close> = assert(preinline.parse(text))
    local options = { symbols = { defined = { "top", "rec", "warm" } } }
    assert.same(
      { "rec recursive", "warm cold" },
      lines(preinline.imports(profile, options).not_inlined, "$name $cause")
    )
    profile:set_symbols({ "top" })
    assert.same({ "warm hot" }, lines(preinline.imports(profile, options).inlined, "$name $cause"))
  end)

  it("follows a chain of thousands of frames", function()
    local rows = { "top:1:1" }
    for depth = 1, 3000 do
      rows[#rows + 1] = (" "):rep(depth) .. "1: rec:1"
    end
    local result = predict(table.concat(rows, "\n") .. "\n", { "top", "rec" }, {}, { inline = { "rec" } })
    assert.equal(3000, #result.inlined)
    assert.equal("... @ " .. ("rec:1 @ "):rep(63) .. "rec", result.inlined[3000].context)
  end)

  it("leaves the caller's profile as it was", function()
    local profile <close> = assert(preinline.parse(NESTED:format(2)))
    local before = profile:serialize({ format = "text" })
    assert(preinline.imports(profile, { symbols = { defined = LOCAL }, noinline = { "big" } }))
    assert.equal(before, profile:serialize({ format = "text" }))
  end)

  it("names a misspelt option", function()
    assert.error_matches(function()
      predict("f:1:1\n 1: 1\n", { "f" }, {}, { no_inline = {} })
    end, "did you mean 'noinline'")
  end)
end)

describe("a hotness function", function()
  local TEXT = "[f]:900:9\n 1: 900\n[f:1 @ loop]:5000:1\n 1: 5000 callee:7\n"

  it("is asked once for each decision, and replaces LLVM's test", function()
    local asked = {}
    local result = predict(TEXT, { "f" }, { "loop" }, {
      hotness = function(question)
        asked[#asked + 1] = question
        return question.total >= question.threshold
      end,
    })
    assert.same({ "loop" }, lines(result.imports, "$name"))
    assert.same(
      { "import f loop 1 5000 900 true", "target f callee 7 7 900 false" },
      lines(asked, "$kind $root $name $count $total $threshold $inclusive")
    )
    assert.same({}, predict(TEXT, { "f" }, { "loop" }, { hotness = preinline.llvm_hotness }).imports)
  end)

  it("may close the profile", function()
    local profile = assert(preinline.parse(TEXT))
    local function hotness()
      profile:close()
      return true
    end
    local result = preinline.imports(profile, { symbols = { defined = { "f" } }, hotness = hotness })
    assert.same({ "callee", "loop" }, lines(result.imports, "$name"))
  end)

  it("comes from a file on the command line, where its error shows the line and the context", function()
    local scratch <close> = support.scratch()
    local words = { "imports", scratch:write("p.txt", TEXT), "--symbols", scratch:write("m.nm", "f\nU loop\n") }
    words[5], words[6] = "--hotness", scratch:write("hot.lua", "return function(q) return q.total > 100 end")
    assert.same({ "loop" }, lines(support.json(table.unpack(words)).imports, "$name"))
    scratch:write("hot.lua", "return function(q)\n  return q.absent > 1\nend")
    local result = support.preinline(table.unpack(words))
    assert.equal(1, result.status)
    assert.matches("hot.lua:2: .* %(in the hotness test of %[f:1 @ loop%]%)", result.stderr)
  end)
end)

describe("the imports command", function()
  local profile = support.fixture("imports/flat-marked-probe/profile.txt")

  it("prints reasons, conditions and what it cannot know", function()
    local scratch <close> = support.scratch()
    local result =
      support.preinline("imports", profile, "--symbols", scratch:write("m.nm", "dispatch\nrelay\nU emit\n"))
    assert.matches("Inlined: 1\n  marked  [dispatch:4 @ relay]\n", result.stdout, 1, true)
    assert.matches("on_read +3520156250320455627  hot context: entry 5000; conditional: only if", result.stdout)
    assert.matches("Only the module's IR can tell", result.stdout)
  end)

  it("tells a wrong call from bad input", function()
    local scratch <close> = support.scratch()
    local symbols = scratch:write("m.nm", "dispatch\n")
    assert.equal(2, support.preinline("imports", profile).status)
    assert.equal(2, support.preinline("imports", profile, "--symbols", symbols, "--hot-threshold", "-1").status)
    assert.equal(2, support.preinline("imports", profile, "--symbols", symbols, "--inline=f", "--noinline=f").status)
    assert.equal(1, support.preinline("imports", profile, "--symbols", profile).status)
    assert.equal(1, support.preinline("imports", symbols, "--symbols", symbols).status)
  end)
end)

describe("LLVM's own tests of the loader #shared", function()
  local function run(name, nm, ...)
    local scratch <close> = support.scratch()
    local profile = support.shared .. "/corpus/llvm/valid/" .. name
    return support.json("imports", profile, "--symbols", scratch:write("m.nm", nm), ...)
  end

  it("give four imports, and a fifth on condition", function()
    local result = run("csspgo-import-list.prof", "T main\nU _Z5funcAi\nU _Z5funcBi\n")
    assert.equal(7001, result.hot_threshold)
    assert.same({
      "_Z5funcBi 446061515086924981 false",
      "_Z5funcBiLeaf2 3815895320998406042 false",
      "_Z5funcDi " .. preinline.guid("_Z5funcDi") .. " true",
      "_Z8funcLeafi 7102633082150537521 false",
      "_Z8funcLeafi3 15584667325121954296 false",
    }, lines(result.imports, "$name $guid $conditional"))
  end)

  it("inline a marked leaf into main, but not where its context is synthetic", function()
    local nm = "main\n_Z5funcAi\n_Z5funcBi\n_Z8funcLeafi\nU _Z3fibi\n"
    local result = run("csspgo-use-preinliner.prof", nm, "--inline", "_Z5funcAi", "--noinline", "_Z5funcBi")
    assert.same({ "main _Z5funcAi told", "main _Z8funcLeafi mark" }, lines(result.inlined, "$function $name $cause"))
    assert.same(
      { "main _Z5funcBi told false", "_Z5funcBi _Z8funcLeafi cold true" },
      lines(result.not_inlined, "$function $name $cause $synthetic")
    )
    assert.same({ "_Z5funcBi:1 @ _Z8funcLeafi" }, lines(result.ignored_marks, "$context"))
  end)
end)
