-- The engine keeps every policy from setting a mark that loses samples in the rebuild.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local programs = require("spec.support.programs")
local support = require("spec.support")

-- A policy that is asked about every call.
local function answering(should_inline)
  return { extends = "all", should_inline = should_inline }
end

local always = answering(function()
  return true
end)

-- Each function is one block, so its calls are probes 2, 3 and so on.
local SOURCES <const> = {
  ["shared.h"] = [[
    extern volatile int sink;
    static inline int in_header(int x) { return sink ^= x; }
  ]],
  ["main.c"] = [[
    #include "shared.h"
    volatile int sink;
    int far(int), (*volatile hook)(int);
    int near(int x) { return sink += x; }
    __attribute__((noinline)) int pinned(int x) { return sink -= x; }
    __attribute__((weak)) int replaceable(int x) { __asm__ volatile(".skip 100"); return sink *= x; }
    int main(int argc, char **argv) { near(1); far(2); pinned(3); replaceable(4); hook(5); in_header(6); }
  ]],
  ["lib/far.c"] = [[
    #include "shared.h"
    int far(int x) { __asm__ volatile(".skip 100"); return in_header(x); }
  ]],
}

local function record(context, count, calls)
  local checksum = binaries.checksum(calls or 0)
  return ("[%s]:%d:%d\n 1: %d\n !CFGChecksum: %d\n"):format(context, count, count, count, checksum)
end

local RAW <const> = record("main", 1000, 6)
  .. record("main:2 @ near", 1000)
  .. record("main:3 @ far", 3000, 1)
  .. record("main:4 @ pinned", 1000)
  .. record("main:5 @ replaceable", 1000)
  .. record("main:6 @ near", 4000)

-- What became of each call, by its context, then the result and the decided profile.
local function decide(text, policy, options)
  local profile, fates = assert(preinline.parse(text)), {}
  options = options or {}
  options.explain, options.layout = "*", "nested"
  local result = assert(preinline.observe(profile, policy, options))
  assert(profile:check())
  for _, call in ipairs(result.explanations) do
    fates[call.context] = call.fate ~= "base" and call.fate .. (call.reason and ": " .. call.reason or "") or nil
  end
  return fates, result, profile
end

describe("with the binary,", function()
  local scratch = support.scratch()

  local function build(name, flags)
    support.must({ "mkdir", "-p", scratch:path("lib") })
    for file, source in pairs(SOURCES) do
      scratch:write(file, source)
    end
    binaries.run(scratch, ("clang-22 -O2 -I. %s %s -o %s"):format(binaries.PROBES, flags, name))
    return assert(preinline.binary(scratch:path(name)))
  end

  for _, debug in ipairs({ "-g", "-gdwarf-4", "-g -gsplit-dwarf", "-gline-tables-only" }) do
    it(
      "a call into another source file is folded, and doubtful marks are duplicated, with " .. debug .. " #llvm",
      function()
        local fates, result, profile = decide(RAW, always, { binary = build("app", debug .. " main.c lib/far.c") })
        assert.equal("inlined", fates["main:2 @ near"])
        assert.equal("blocked: the callee is in another source file, and the build has no LTO", fates["main:3 @ far"])
        assert.equal("duplicated: the callee is weak", fates["main:5 @ replaceable"])
        assert.equal("duplicated: the call is indirect", fates["main:6 @ near"])
        assert.same({ 1, 3000, 10000 }, { result.blocked, result.call_count_for_lto, result.call_count })
        assert.same({ 3000, 4000 }, { profile:find("far"):total(), profile:find("near"):total() })
        assert.is_nil(profile:find("main:3 @ far"))
        -- With line tables alone, a function that has no inlinees has no entry, and so nothing shows its callers.
        if debug ~= "-gline-tables-only" then
          assert.equal("duplicated: the callee may be noinline", fates["main:4 @ pinned"])
        end
      end
    )
  end

  it("`lto` opens a call into another source file, and its callee keeps the samples too #llvm", function()
    local fates, result, profile = decide(RAW, always, { binary = build("app", "-g main.c lib/far.c"), lto = true })
    assert.equal("duplicated: the callee may be out of the caller's reach", fates["main:3 @ far"])
    assert.same({ 0, 3000 }, { result.call_count_for_lto, profile:find("far"):total() })
  end)

  it("a callee that LTO has inlined there before is simply marked #llvm", function()
    local binary = build("app", "-g -flto=thin -fuse-ld=lld main.c lib/far.c")
    assert.equal("inlined", decide(RAW, always, { binary = binary })["main:3 @ far"])
  end)

  it("LTO is told from lld's output even if it inlined nothing across files #llvm", function()
    for flags, fate in pairs({ ["-flto=thin"] = "duplicated", ["-flto"] = "duplicated", ["-fno-lto"] = "blocked" }) do
      local binary =
        build("app", flags .. " -g -fno-inline -fuse-ld=lld -Wl,-mllvm,-import-instr-limit=0 main.c lib/far.c")
      assert.equal(fate, decide(RAW, always, { binary = binary })["main:3 @ far"]:match("%a+"), flags)
    end
  end)

  it("a call into another binary is folded, even with LTO, and whether or not that binary is given #llvm", function()
    local library = build("libfar.so", "-g -shared -fPIC lib/far.c")
    local program = build("app", "-g main.c -L. -lfar")
    for _, given in ipairs({ { program, library }, { program } }) do
      local fates, result = decide(RAW, always, { binaries = given, lto = true })
      assert.same(
        { "blocked: the callee is in another binary", 0 },
        { fates["main:3 @ far"], result.call_count_for_lto }
      )
    end
  end)

  it("a call into or out of a prebuilt object is folded #llvm", function()
    build("app", "-g main.c lib/far.c")
    binaries.run(scratch, "clang-22 -O2 -I. -c lib/far.c -o far.o")
    local raw = RAW .. record("far:2 @ near", 1000) .. record("far", 1000)
    local fates = decide(raw, always, { binary = build("app", "-g main.c far.o"), lto = true })
    assert.equal("blocked: the callee is in code that is not rebuilt with the profile", fates["main:3 @ far"])
    assert.equal("blocked: the caller is in code that is not rebuilt with the profile", fates["far:2 @ near"])
  end)

  it("a C++ inline function is within reach of each file that uses it, whichever copy the linker kept #llvm", function()
    local shared = "extern volatile int sink;\n"
      .. 'inline int shared(int x) { for (int i = 0; i < x; i++) sink += i; __asm__(".skip 99"); return x; }\n'
    scratch:write("first.cpp", shared .. "volatile int sink; int first(int x) { return shared(x) + 1; }")
    scratch:write("second.cpp", shared .. "int second(int x) { return shared(x) + 2; }")
    local flags = "-g -shared -fPIC -fvisibility=hidden -fno-inline-functions -fuse-ld=bfd first.cpp second.cpp"
    local raw = record("_Z6secondi", 1000, 1) .. record("_Z6secondi:2 @ _Z6sharedi", 1000)
    local _, result = decide(raw, always, { binary = build("libboth.so", flags) })
    assert.same({ 1, 0 }, { result.inlined, result.blocked })
  end)

  it("--no-mend marks what the policy says, and the summary tells what LTO would open #llvm", function()
    build("app", "-g main.c lib/far.c")
    local words = { "all", scratch:write("raw", RAW), "-b", scratch:path("app") }
    local said = support.preinline("--explain", "far", table.unpack(words)).stdout
    assert.matches("blocked +1 call that clang would not inline; LTO would open 30.0%% of all call counts", said)
    assert.matches("main:3 @ far\n  clang would not inline it[^\n]*another source file", said)
    for flag, counts in pairs({ ["--mend"] = { 4, 3, 1 }, ["--lto"] = { 5, 4, 0 }, ["--no-mend"] = { 5, 0, 0 } }) do
      local result = support.json(flag, table.unpack(words))
      assert.same(counts, { result.inlined, result.duplicated, result.blocked }, flag)
    end
  end)

  it("a nested profile with no attributes does not pass for proof that a call can be inlined #llvm", function()
    local nested = assert(assert(preinline.parse(RAW)):serialize({ format = "text", layout = "nested" }))
    local fates = decide(nested, always, { binary = build("app", "-g main.c lib/far.c") })
    assert.matches("^blocked: .*another source file", fates["main:3 @ far"])
  end)

  it("what LTO would open does not depend on the policy's budget #llvm", function()
    local no_room = {
      extends = "all",
      budget = function()
        return 0
      end,
    }
    local fates, result = decide(RAW, no_room, { binary = build("app", "-g main.c lib/far.c") })
    assert.same({ 3000, "budget" }, { result.call_count_for_lto, fates["main:2 @ near"] })
    assert.matches("^blocked: .*another source file", fates["main:3 @ far"])
  end)

  it('"never" still forbids a call that would be blocked #llvm', function()
    local fates = decide(
      RAW,
      answering(function()
        return "never"
      end),
      { binary = build("app", "-g main.c lib/far.c") }
    )
    assert.equal("forbidden", fates["main:3 @ far"])
  end)

  for _, debug in ipairs({ "-g", "-gdwarf-4", "-g -gsplit-dwarf", "-g -flto=thin -fuse-ld=lld" }) do
    it("a call has its names as in the source, and its callee's file, with " .. debug .. " #llvm", function()
      local binary, listed, seen = build("app", debug .. " main.c lib/far.c"), preinline.new(), {}
      assert(listed:add_symbols(binary))
      local static = table.concat(listed:symbols(), " "):match("_ZL9in_headeri%.__uniq%.%d+")
      decide(
        RAW .. record("main:7 @ " .. static, 1000),
        answering(function(call)
          seen[call.caller_name .. ">" .. call.callee_name] = call.callee_file
        end),
        { binary = binary }
      )
      assert.same({
        ["main>near"] = "main.c",
        ["main>far"] = "lib/far.c",
        ["main>pinned"] = "main.c",
        ["main>replaceable"] = "main.c",
        ["main>in_header"] = "shared.h",
      }, seen)
    end)
  end
end)

describe("with no binary,", function()
  local function targets(...)
    local text = record("main", 100000, 1)
    for index, count in ipairs({ ... }) do
      text = text .. record("main:2 @ target" .. index, count)
    end
    local fates, found = decide(text, always), {}
    for index in ipairs({ ... }) do
      found[index] = fates["main:2 @ target" .. index]:match("^%a+")
    end
    return table.concat(found, " "), fates
  end

  it("an indirect call's targets are marked as clang promotes them: the first, and up to two with a quarter", function()
    assert.equal("blocked duplicated blocked blocked blocked", (targets(19000, 23000, 20000, 19000, 19000)))
    assert.equal("duplicated duplicated blocked", (targets(51000, 25000, 24000)))
    assert.equal("duplicated duplicated duplicated", (targets(34000, 33000, 33000)))
    assert.equal(1, select(2, targets(25000, 25000, 25000, 25000):gsub("blocked", "")))
  end)

  it("a target below clang's hot threshold is folded, though it is the first", function()
    local found, fates = targets(60, 30)
    assert.equal("blocked blocked", found)
    assert.matches("promotes only a hot target", fates["main:2 @ target1"])
  end)

  it("a function is not marked into itself", function()
    local text = "[f]:50:50\n 1: 50\n[f:1 @ f]:40:40\n 1: 40\n"
    local fates, _, profile = decide(text, always)
    assert.same({ ["f:1 @ f"] = "blocked: a function is not inlined into itself" }, fates)
    assert.equal(90, profile:find("f"):total())
  end)

  it("a context that stands for deeper recursion stays in its function's base too", function()
    local text = "[main]:1:1\n 1: 1 f:1\n[main:1 @ f]:900:500\n 1: 500\n 2: 400 g:400\n"
      .. "[main:1 @ f:2 @ g]:799:400\n 1: 400\n 2: 399 f:399\n"
    local fates, _, profile = decide(text, always)
    assert.same({ ["main:1 @ f"] = "duplicated: its deeper calls stay calls", ["main:1 @ f:2 @ g"] = "inlined" }, fates)
    assert.equal(profile:find("main:1 @ f"):total(), profile:find("f"):total())
  end)

  it("the copy in a base does not mark its own function", function()
    local text = "[main]:1:1\n 1: 1 f:1\n[main:1 @ f]:20:10\n 1: 10\n 2: 10 f:10\n"
      .. "[main:1 @ f:2 @ f]:900:500\n 1: 500\n 2: 400 f:400\n"
    local _, _, profile = decide(text, "all")
    assert.same({ 920, {} }, { profile:find("f"):total(), profile:find("f"):children() })
  end)

  it("marks are duplicated if the profile shows a program that may have several files", function()
    local text = "[main]:9:1\n 1: 9\n[main:1 @ f]:9:9\n 1: 9\n[main:2 @ g.__uniq.1]:9:9\n 1: 9\n"
    assert.same({ ["main:1 @ f"] = "inlined", ["main:2 @ g.__uniq.1"] = "inlined" }, (decide(text, always)))
    for _, sign in ipairs({ "[h.__uniq.2]:9:9\n 1: 9\n", "# preinline: source=stacks samples_used=9000\n" }) do
      local fates = decide(text .. sign, always)
      assert.same(
        { "duplicated", "duplicated" },
        { fates["main:1 @ f"]:match("%a+"), fates["main:2 @ g.__uniq.1"]:match("%a+") }
      )
    end
    local stored = assert(assert(preinline.parse(text)):serialize())
    assert.equal(2, select(2, decide(stored, always)).duplicated)
  end)

  it("what rustc had inlined stays in its caller, whatever the answer, the budget and the order", function()
    local caller, callee = "_RNvCs1_3app4main", "_RNvCs1_3app4step"
    local text = ("[%s]:1000:1\n 1: 1000\n[%s:1 @ %s]:900:0\n 1: 0\n 2: 900\n !Attributes: 1\n"):format(
      caller,
      caller,
      callee
    )
    local no_room = { params = { limit_min = 0, growth_limit = 0 } }
    for _, policy in ipairs({ "none", no_room }) do
      assert.equal(1, select(2, decide(text, policy)).inlined)
      assert.equal(0, select(2, decide(text:gsub("_R", "x"), policy)).inlined)
    end
  end)

  it("a call has its names as in the source", function()
    local names = {
      ["_ZL6sdslenPc.__uniq.123"] = "sdslen",
      ["_ZNSt6vectorIiSaIiEE9push_backERKi"] = "std::vector::push_back",
      ["_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc"] = "std::basic_string::append",
      ["_ZN12_GLOBAL__N_15parseEv.llvm.77"] = "parse",
      ["_RNvCs1_3app4step"] = "app::step",
      ["_ZNK1VdeEv"] = "V::operator*",
      ["_ZN1VaaEi"] = "V::operator&&",
      ["_ZNK1VcvPcEv"] = "V::operator char*",
      ["_Z3decIiEDTplfp_Li1EET_"] = "dec",
      ["lookup.llvm.42"] = "lookup",
      plain = "plain",
    }
    local text, seen = "[main]:9:1\n 1: 9\n", {}
    for symbol in pairs(names) do
      text = text .. ("[main:1 @ %s]:9:9\n 1: 9\n"):format(symbol)
    end
    decide(
      text,
      answering(function(call)
        seen[call.callee] = call.callee_name
        assert.is_nil(call.callee_file)
      end)
    )
    assert.same(names, seen)
  end)
end)

describe("in the rebuild #slow,", function()
  -- How often clang takes `checksum` to be entered, when it compiles callee.c alone.
  local function entry_count(program)
    local code = program:run(
      "clang-22 -O2 -g -fpseudo-probe-for-profiling -fprofile-sample-use=app.prof -S -emit-llvm -o - callee.c"
    )
    local node = code:match("@checksum%([^\n]*!prof (!%d+)")
    return tonumber(code:match("\n" .. node .. ' = !{!"function_entry_count", i64 (%-?%d+)'))
  end

  for _, flags in ipairs({ "", "-flto=thin -fuse-ld=lld" }) do
    it(
      ("a noinline callee in another file keeps its samples under `all`, with '%s' #llvm #perf #long"):format(flags),
      function()
        local program <close> = programs.new({ sources = "caller.c callee.c", flags = flags })
        program:decide("none")
        local entries = entry_count(program)
        assert.is_true(entries > 10)
        program:decide("all")
        assert.equal(entries, entry_count(program))
      end
    )
  end

  it("clang honours the marks at a dispatch table #llvm #perf", function()
    local program <close> = programs.new({ sources = "dispatch.c" })
    assert.is_true(program:decide("all").blocked >= 6)
    program:build("-fprofile-sample-use=app.prof")
    local verdict = support.json("verify", program.scratch:path("app.prof"), program.scratch:path("app"))
    assert.is_true(verdict.honoured_count > 0.99 * verdict.marked_count)
  end)
end)
