local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")

-- Each function is one block, and each call's line offset equals its probe index.
local MAIN <const> = [[
int cold(int), kept(int);
int main(int argc, char **argv) {

  return kept(argc) + 1;
}
__attribute__((used)) int rare(int x) {

  return cold(x) + 1;
}
]]

-- `cold` is far too long for the compiler to import or inline by its own rules.
local LIBRARY <const> = [[
volatile int sink;
#define TEN(x) x x x x x x x x x x
int cold(int x) { TEN(TEN(sink += x; sink ^= 5;)) return sink; }
__attribute__((noinline)) int kept(int x) { return sink * x; }
]]

local RAW <const> = ([[
[main]:200000:100000
 1: 100000
 2: 100000 kept:100000
 !CFGChecksum: %d
[main:2 @ kept]:100000:100000
 1: 100000
 !CFGChecksum: 4294967295
[rare]:2:1
 1: 1
 2: 1 cold:1
 !CFGChecksum: %d
[rare:2 @ cold]:1:1
 1: 1
 !CFGChecksum: 4294967295
]]):format(binaries.checksum(1), binaries.checksum(1))

local function causes(verdict)
  local found = {}
  for _, refusal in ipairs(verdict.refused) do
    found[refusal.context] = refusal.cause
  end
  return found
end

describe("verify", function()
  local scratch
  setup(function()
    scratch = support.scratch()
    scratch:write("main.c", MAIN)
    scratch:write("library.c", LIBRARY)
    scratch:write("probes.prof", RAW)
    scratch:write("lines.prof", (RAW:gsub(" !CFG[^\n]*\n", "")))
  end)
  teardown(function()
    scratch:close()
  end)

  local function decide(policy, kind, name, ...)
    support.json(policy, scratch:path(kind .. ".prof"), "-o", scratch:path(name), ...)
    return scratch:path(name)
  end

  local function rebuild(profile, flags)
    local line = "clang-22 -O2 -g -fuse-ld=lld %s -fprofile-sample-use=%s main.c library.c -o app"
    binaries.run(scratch, line:format(flags, support.quote(profile)))
    return scratch:path("app")
  end

  for kind, flags in pairs({ probes = binaries.PROBES, lines = "-fdebug-info-for-profiling" }) do
    it("confirms a cold cross-module call that only a mark inlines, with " .. kind .. " #llvm", function()
      local marked = decide("all", kind, "all.prof")
      local verdict = support.json("verify", marked, rebuild(marked, flags .. " -flto=thin"))
      local expected = {
        marked = 2,
        honoured = 1,
        marked_count = 100001,
        honoured_count = 1,
        marked_samples = 100001,
        honoured_samples = 1,
        refused = {
          { context = "main:2 @ kept", callee = "kept", count = 100000, samples = 100000, cause = "never-inlined" },
        },
      }
      for field, value in pairs(expected) do
        assert.same(value, verdict[field], field)
      end
      assert.same({ {}, {} }, { verdict.stale, verdict.notes })

      local unmarked = rebuild(decide("llvm", kind, "llvm.prof"), flags .. " -flto=thin")
      assert.equal(0, support.json("verify", marked, unmarked).honoured)
    end)
  end

  it("blames the module boundary in a build without LTO, and prints the hottest first #llvm", function()
    local marked = decide("all", "probes", "all.prof", "--layout", "contexts")
    local result = support.preinline("verify", marked, rebuild(marked, binaries.PROBES), "--top", "1")
    assert.equal(0, result.status)
    assert.matches("contexts +2 +0 +2 +0.0%%", result.stdout)
    assert.matches("100,001 +2 +other%-module: .*%-flto=thin", result.stdout)
    assert.matches("100,000 +100,000 +other%-module +main:2 @ kept\nand 1 more", result.stdout)
  end)

  it("fails under a share of the marked call counts, after its report #llvm", function()
    local marked = decide("all", "probes", "all.prof")
    local binary = rebuild(marked, binaries.PROBES .. " -flto=thin")
    local result = support.preinline("verify", marked, binary, "--fail-under", "50%", "--json")
    assert.equal(1, result.status)
    assert.matches('"honoured_count":1,', result.stdout)
    assert.matches("error: 0.00%% of the marked call counts are honoured, which is under 50%%\n$", result.stderr)
    assert.equal(0, support.preinline("verify", marked, binary, "--fail-under", "0.0009").status)

    result = support.preinline("verify", decide("none", "probes", "none.prof"), binary, "--fail-under", "1")
    assert.equal(1, result.status)
    assert.matches("no call is marked", result.stderr)
    for _, share in ipairs({ "101", "-1", "most", "1,5" }) do
      assert.equal(2, support.preinline("verify", marked, binary, "--fail-under=" .. share).status)
    end
  end)

  it("groups refusals under their root, in lines of at most 100 columns #llvm", function()
    local long = ("very_long_"):rep(12)
    scratch:write(
      "long.cpp",
      ([[
      volatile int sink;
      namespace LONG { template <class T> struct Box {
        __attribute__((noinline)) int operator<<(T x) { return sink = x; }
        int LONGname(T x) { return sink += x; }
      }; }
      extern "C" int top(int x) { LONG::Box<int> box; return (box << x) + box.LONGname(x); }
      ]]):gsub("LONG", long)
    )
    binaries.run(scratch, "clang-22 -O2 -g -shared -fPIC long.cpp -o long.so " .. binaries.PROBES)
    local shift, name = ("_ZN120%s3BoxIiElsEi"):format(long), ("_ZN120%s3BoxIiE124%snameEi"):format(long, long)
    local text = "top:9:1\n 1: 1\n 3: 7 NAME:7\n 2: SHIFT:8\n  1: 5\n  2: NAME:3\n   1: 3\n   !Attributes: 2\n"
      .. ("  !Attributes: 2\n !CFGChecksum: %d\n"):format(binaries.checksum(2))
    local profile = scratch:write("long.prof", (text:gsub("NAME", name):gsub("SHIFT", shift)))
    local report = support.preinline("verify", profile, scratch:path("long.so")).stdout
    assert.matches("\n +8 +2 +never%-inlined: ", report)
    assert.matches("never%-inlined +top:2 @ Box::operator<<\n +%+3 +%+3 +and 1 mark because of it\n", report)
    assert.matches("\n +7 +1 of 1 +%.%.%. @ Box::very_long_[%l_]*%.%.%.\n", report)
    for line in report:gmatch("[^\n]+") do
      assert.is_true(#line <= 100, line)
    end
  end)

  it("feeds a policy that gives the refused call's samples to its base #llvm", function()
    local marked = decide("llvm", "probes", "first.prof")
    local report = support.preinline("verify", marked, rebuild(marked, binaries.PROBES .. " -flto=thin"), "--json")
    local reports = scratch:write("none.json", '{"refused": []}') .. ":" .. scratch:write("one.json", report.stdout)
    local feedback = support.root .. "/examples/policies/feedback.lua"
    assert.not_matches("\nkept:", "\n" .. support.read(decide("llvm", "probes", "first.txt", "--format", "text")))
    local second = decide(feedback, "probes", "second.txt", "--format", "text", "--set", "reports=" .. reports)
    assert.matches("\nkept:100000:100000\n", "\n" .. support.read(second))
    assert.not_matches("Attributes", support.read(second))

    local result = support.preinline(feedback, scratch:path("probes.prof"), "--set", "reports=" .. marked)
    assert.equal(1, result.status)
    assert.matches("first.prof is not the output of `preinline verify", result.stderr)
  end)

  it("has an example that keeps a doubtful call's samples in its base too #llvm", function()
    local profiled = rebuild(decide("none", "probes", "none.prof"), binaries.PROBES)
    local policy = support.root .. "/examples/policies/duplicate.lua"
    local output = "\n"
      .. support.read(decide(policy, "probes", "both.txt", "--format", "text", "-b", profiled, "--no-mend"))
    assert.matches("\n 2: kept:100000\n  1: 100000\n[^\n]*\n  !Attributes: 6\n", output)
    assert.matches("\nkept:100000:100000\n", output)
  end)

  it("names the cause that the binary shows #llvm", function()
    scratch:write(
      "causes.c",
      [=[
      volatile int sink;
      int outside(int), (*volatile pointer)(int);
      inline __attribute__((always_inline)) int leaf(int x) { return sink = x; }
      inline __attribute__((always_inline)) int middle(int x) { return leaf(x) + 1; }
      __attribute__((noinline)) int apart(int x) { return sink = x + 1; }
      int small(int x) { return sink = x + 2; }
      int uses_small(int x) { return small(x); }
      int merged(int x) { [[clang::noinline]] return small(x) + 1; }
      int changed(int x) { return apart(x) + 1; }
      int top(int x) {
        x += middle(x) + apart(x) + outside(x) + pointer(x) + top(x);
        [[clang::noinline]] x += small(x) + merged(x);
        return x;
      }
      ]=]
    )
    binaries.run(scratch, "clang-22 -O2 -g -w -std=c23 -shared -fPIC causes.c -o causes.so " .. binaries.PROBES)
    local expected = {
      ["top:3 @ apart"] = "never-inlined",
      ["top:3 @ apart:2 @ leaf"] = "caller-refused",
      ["top:4 @ outside"] = "external",
      ["top:5 @ apart"] = "indirect",
      ["top:6 @ top"] = "recursive",
      ["top:8 @ merged"] = "never-inlined",
      ["top:20 @ leaf"] = "call-gone",
      ["merged:2 @ small"] = "base-merged",
      ["changed:2 @ apart"] = "stale",
      ["removed:2 @ leaf"] = "no-caller",
    }
    local text = "[changed]:1:1\n 1: 1\n !CFGChecksum: 7\n[top]:1:1\n 1: 1\n[merged]:1:1\n 1: 1\n[removed]:1:1\n 1: 1\n"
    -- `middle` has no code of its own, so its mark is found inside `top`.
    local marks = { "top:2 @ middle", "top:2 @ middle:2 @ leaf", "middle:2 @ leaf" }
    for context in pairs(expected) do
      marks[#marks + 1] = context
    end
    for _, context in ipairs(marks) do
      text = text .. ("[%s]:5:5\n 1: 5\n !Attributes: 2\n"):format(context)
    end
    local profile <close> = assert(preinline.parse(text .. "[middle]:1:1\n 1: 1\n"))
    local binary <close> = assert(preinline.binary(scratch:path("causes.so")))
    profile:nest()
    local verdict = assert(preinline.verify(profile, binary))
    assert.same(expected, causes(verdict))
    assert.same({ 13, 3 }, { verdict.marked, verdict.honoured })

    local roots, entailed = {}, {}
    for _, refusal in ipairs(verdict.refused) do
      roots[refusal.context] = refusal.because_of
    end
    assert.same({ ["top:3 @ apart:2 @ leaf"] = "top:3 @ apart", ["merged:2 @ small"] = "top:8 @ merged" }, roots)
    for index, root in ipairs(verdict.root_causes) do
      entailed[index] = root.entailed_count
    end
    assert.same({ 5, 5, 0, 0, 0, 0, 0, 0 }, entailed)
  end)

  it("matches the discriminators of a line-based profile #llvm", function()
    scratch:write(
      "twice.c",
      "volatile int sink;\nstatic void leaf(int x) { sink = x; }\n"
        .. "void top(int x) { if (x) leaf(x); sink++; leaf(3); }\n"
    )
    binaries.run(scratch, "clang-22 -O2 -g -fdebug-info-for-profiling -shared -fPIC twice.c -o twice.so")
    local text = "top:9:1\n 0: 1\n"
    for discriminator = 1, 3 do
      text = text .. (" 0.%d: leaf:1\n  0: 1\n  !Attributes: 2\n"):format(discriminator)
    end
    local verdict = preinline.verify(assert(preinline.parse(text)), assert(preinline.binary(scratch:path("twice.so"))))
    assert.same({ ["top:0.3 @ leaf"] = "call-gone" }, causes(verdict))
  end)

  it("refuses a binary that cannot show what was inlined", function()
    binaries.run(scratch, "gcc -O2 main.c library.c -o plain")
    for kind, advice in pairs({ probes = "build it with %-fpseudo%-probe", lines = "build it with %-g" }) do
      local result = support.preinline("verify", scratch:path(kind .. ".prof"), scratch:path("plain"))
      assert.same({ 1, "" }, { result.status, result.stdout })
      assert.matches(advice, result.stderr)
    end
    assert.equal(2, support.preinline("verify", "a", "b", "--top", "many").status)
  end)

  it("notes a profile that marks nothing", function()
    binaries.run(scratch, "gcc -O2 -g main.c library.c -o debug")
    local verdict, notes = support.json("verify", scratch:path("lines.prof"), scratch:path("debug"))
    assert.same({ 0, 0, {} }, { verdict.marked, verdict.honoured, verdict.refused })
    assert.matches("marks no call", notes)
  end)
end)
