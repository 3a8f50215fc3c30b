-- verify on a program with a library, and on builds that lack a flag.
local binaries = require("spec.support.binaries")
local dkjson = require("dkjson")
local preinline = require("preinline")
local support = require("spec.support")

local SOURCES <const> = {
  ["app.c"] = [[
volatile int sink;
int mix(int x);
static int step(int x) { return sink * x; }
__attribute__((noinline)) int work(int x) {
  sink = step(x);
  return mix(x) + 1;
}
int main(int argc, char **argv) {
  for (int i = 0; i < 100000; i++)
    sink = work(i);
  return 0;
}
]],
  -- Only a mark inlines `mix`.
  ["mix.c"] = [[
extern volatile int sink;
#define TEN(x) x x x x x x x x x x
static void turn(int x) { sink ^= x; }
__attribute__((noinline)) int finish(int x) {
  return sink + x;
}
int mix(int x) {
  turn(x);
  TEN(TEN(TEN(sink += x;)))
  return finish(x) + 1;
}
]],
}

-- Ordinary inlining follows both marks. The line 9 of `main` is there to lower the hot threshold.
local PROFILE <const> = [[
main:220000:1
 0: 1
 1: 100000
 2: 100000 work:100000
 9: 20000
work:300000:100000
 0: 100000
 2: 100000 mix:100000
 1: STEP:100000
  0: 100000
  !Attributes: 3
mix:300000:100000
 0: 100000
 3: 100000 finish:100000
 1: turn:100000
  0: 100000
  !Attributes: 3
finish:100000:100000
 1: 100000
]]

local ACROSS_FILES <const> = "main:3:1\n 2: 1 work:1\nwork:3:1\n 0: 1\n 2: mix:1\n  0: 1\n  !Attributes: 2\n"

local CLANG <const> = "clang-22 -O2 -g -fdebug-info-for-profiling "
local USE <const> = " -fprofile-sample-use=app.prof "

describe("verify #slow #llvm", function()
  local scratch
  before_each(function()
    scratch = support.scratch()
    for name, source in pairs(SOURCES) do
      scratch:write(name, source)
    end
    scratch:write("app.prof", (PROFILE:gsub("STEP", "step")))
  end)
  after_each(function()
    scratch:close()
  end)

  local function clang(words)
    return binaries.run(scratch, CLANG .. words)
  end

  local function run(words)
    return support.shell(("cd %s && %s %s"):format(support.quote(scratch.folder), support.command, words))
  end

  -- Returns the verdict, whether each binary got the profile, and the kinds of the problems.
  local function verify(names)
    local result = run("verify app.prof --json " .. names)
    local verdict, uses, kinds = assert(dkjson.decode(result.stdout), result.stderr), {}, {}
    for index, build in ipairs(verdict.builds) do
      uses[index] = build.profile_use
    end
    for index, problem in ipairs(verdict.problems) do
      kinds[index] = problem.kind
    end
    return verdict, table.concat(uses, " "), table.concat(kinds, " ")
  end

  local function build_with_library(for_program, for_library)
    clang(for_library .. " -fuse-ld=lld -shared -fPIC mix.c -o libmix.so")
    clang(for_program .. " -fuse-ld=lld app.c -L. -lmix -o app")
  end

  for _, link in ipairs({ "-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=lld -flto=thin" }) do
    it("fails its gates on a build that never got the profile, though every mark is honoured, with " .. link, function()
      clang(link .. " app.c mix.c -o plain")
      local verdict, uses, kinds = verify("plain")
      assert.same({ 2, 2, "unused", "no-profile" }, { verdict.marked, verdict.honoured, uses, kinds })
      assert.matches("-fprofile-sample-use", verdict.notes[1], 1, true)
      assert.equal(1, run("verify app.prof plain --fail-under 50").status)
      assert.equal(1, run("verify app.prof plain --strict").status)

      clang(link .. USE .. "app.c mix.c -o fast")
      local result = run("verify app.prof fast --strict --fail-under 100")
      assert.same({ 0, "" }, { result.status, result.stderr })
      assert.matches("\nyes +clang 22 +fast\n", result.stdout)
    end)
  end

  it("does not take a global initializer that has inlined a hot function for a sign of the profile", function()
    scratch:write(
      "app.cpp",
      [[
extern "C" {
volatile int sink;
static inline int step(int x) { return sink * x; }
__attribute__((noinline)) int work(int x) {
  return step(x);
}
}
int global = step(3);
int main() { return work(global); }
]]
    )
    local step = " 1: _ZL4stepi:100000\n  0: 100000\n  !Attributes: 3\n"
    scratch:write(
      "app.prof",
      "work:200000:100000\n 0: 100000\n" .. step .. "main:9000:1\n 9: 9000\n_GLOBAL__sub_I_app.cpp:1:1\n 0: 1\n"
    )
    clang("-fuse-ld=bfd app.cpp -o plain")
    assert.equal("unused", (select(2, verify("plain"))))
    clang("-fuse-ld=bfd" .. USE .. "app.cpp -o fast")
    assert.equal("used", (select(2, verify("fast"))))
  end)

  it("only notes a missing LTO if the calls that it cost hardly ran", function()
    local rare = " 2: mix:1\n  0: 1\n  !Attributes: 2\n"
    scratch:write(
      "app.prof",
      (PROFILE:gsub(" 2: 100000 mix:100000\n(.-Attributes: 3\n)", "%1" .. rare):gsub("STEP", "step"))
    )
    clang(USE .. "app.c mix.c -o app")
    local result = run("verify app.prof app --strict")
    assert.equal(0, result.status, result.stderr)
    assert.matches("note: app shows no sign of LTO.*too few to matter", result.stderr)
  end)

  it("goes by the order of blocks where there is only one function", function()
    scratch:write(
      "one.c",
      "volatile int a, b;\nvoid one(int n) {\n  if (a > n) { a = 1; b = 2; a = 3; }\n  b = n;\n}\n"
    )
    local build = binaries.PROBES .. " -fuse-ld=lld -shared -fPIC one.c "
    local checksum = clang(binaries.PROBES .. " -S -emit-llvm one.c -o -"):match('i64 (%d+), !"one"')
    scratch:write("app.prof", ("one:2001:1000\n 1: 1000\n 2: 1\n 3: 1000\n !CFGChecksum: %s\n"):format(checksum))
    clang(build .. "-o plain")
    clang(build .. USE .. "-o fast")
    assert.same({ "unused", "unknown" }, { (select(2, verify("plain"))), (select(2, verify("fast"))) })
  end)

  it("takes a program with its library", function()
    build_with_library(USE, USE)
    local verdict, uses, kinds = verify("app libmix.so")
    assert.same({ 2, 2, "used used", "", {} }, { verdict.marked, verdict.honoured, uses, kinds, verdict.notes })

    local profile <close> = assert(preinline.read(scratch:path("app.prof")))
    local app <close> = assert(preinline.binary(scratch:path("app")))
    local library <close> = assert(preinline.binary(scratch:path("libmix.so")))
    local found = assert(preinline.verify(profile, { library, app }, { calls = { "mix:1 @ turn", "work:2 @ mix" } }))
    assert.same({ 2, "inlined", "call" }, { found.honoured, found.outcomes[1].outcome, found.outcomes[2].outcome })
  end)

  it("takes them for a log and for a report", function()
    build_with_library(USE, USE)
    local result = run("all app.prof --log log.csv --report page.html --rebuilt app --rebuilt libmix.so")
    assert.equal(0, result.status, result.stderr)
    assert.not_matches("warning", result.stderr)
    assert.equal(2, verify("app libmix.so --join log.csv").joined.answers["true"].inlined.rows)
    assert.matches("not given", run("all app.prof --report page.html --rebuilt app").stderr)
  end)

  it("tells which of them never got the profile", function()
    build_with_library(USE, "")
    local verdict, uses = verify("app libmix.so")
    assert.same({ "used unused", "libmix.so" }, { uses, verdict.problems[1].binary })
  end)

  it("tells the marks of a binary that was not given", function()
    build_with_library(USE, USE)
    for name, context in pairs({ app = "mix:1 @ turn", ["libmix.so"] = "work:1 @ step" }) do
      local verdict, _, kinds = verify(name)
      assert.same(
        { context, "not-given", "not-given" },
        { verdict.refused[1].context, verdict.refused[1].cause, kinds }
      )
    end
  end)

  it("calls a mark into another of the binaries external", function()
    scratch:write("app.prof", ACROSS_FILES)
    build_with_library(USE, USE)
    local verdict, _, kinds = verify("app libmix.so")
    assert.same({ "external", "" }, { verdict.refused[1].cause, kinds })
  end)

  it("names -flto, and then the profile at the link", function()
    scratch:write("app.prof", ACROSS_FILES)
    clang(USE .. "app.c mix.c -o app")
    local verdict, _, kinds = verify("app")
    assert.equal("no-lto", kinds)
    assert.matches("-flto=thin", verdict.problems[1].message, 1, true)

    clang(USE .. "-flto -c app.c mix.c")
    clang("-flto -fuse-ld=lld app.o mix.o -o app")
    verdict, _, kinds = verify("app")
    assert.same({ 0, "no-profile-at-link" }, { verdict.honoured, kinds })

    clang(USE .. "-flto=thin -fuse-ld=lld app.c mix.c -o app")
    verdict, _, kinds = verify("app")
    assert.same({ 1, "" }, { verdict.honoured, kinds })
  end)

  -- Six functions that `main` calls from its lines 1 to 6. Returns their source, main's, and a profile that marks each.
  local function six_calls(attribute, call, attributes)
    local callees, main, profile = {}, {}, { "main:600001:1\n 0: 1\n" }
    for n = 1, 6 do
      callees[n] = ("%s int f%d(int x) { TEN(TEN(TEN(sink += x;))) return sink; }\n"):format(attribute, n)
      main[n] = ("  sink = %s(argc);\n"):format(call:format(n))
      profile[n + 1] = (" %d: f%d:100000\n  0: 100000\n  !Attributes: %d\n"):format(n, n, attributes)
    end
    scratch:write("app.prof", table.concat(profile))
    return "volatile int sink;\n#define TEN(x) x x x x x x x x x x\n" .. table.concat(callees),
      "int main(int argc, char **argv) {\n" .. table.concat(main) .. "}\n"
  end

  it("names the profile at the link if no indirect call was promoted #long", function()
    local callees, main = six_calls("", "table[argc + %d]", 6)
    scratch:write("six.c", callees .. "int (*volatile table[])(int) = {0, f1, f2, f3, f4, f5, f6};\n" .. main)
    -- Only probes tell that a call is indirect. Those of the calls follow that of main's one block.
    local records = { "main:600001:1\n 1: 1\n" }
    for n = 1, 6 do
      local inlinee = " %d: f%d:100000\n  1: 100000\n  !CFGChecksum: %d\n  !Attributes: 6\n"
      records[n + 1] = inlinee:format(n + 1, n, binaries.checksum(0))
    end
    scratch:write("app.prof", ("%s !CFGChecksum: %d\n"):format(table.concat(records), binaries.checksum(6)))
    clang(USE .. binaries.PROBES .. " -flto=thin -c six.c")
    for flags, expected in pairs({ [""] = { 0, "no-profile-at-link" }, [USE] = { 6, "" } }) do
      clang(flags .. " -flto=thin -fuse-ld=lld six.o -o app")
      local verdict, _, kinds = verify("app")
      assert.same(expected, { verdict.honoured, kinds })
    end
  end)

  it("does not blame the flags for callees that are all noinline", function()
    scratch:write("six.c", table.concat({ six_calls("__attribute__((noinline))", "f%d", 6) }))
    clang(USE .. "six.c -o app")
    local result = run("verify app.prof app --strict")
    assert.equal(0, result.status, result.stderr)
  end)

  it("tells a build in which only some files got the profile #long", function()
    local callees, main = six_calls("", "f%d", 2)
    local inlined_elsewhere = "__attribute__((flatten)) int all(int x) { return f1(x) + f2(x) + f3(x); }\n"
    scratch:write("six.c", callees .. inlined_elsewhere .. main)
    scratch:write("app.prof", support.read(scratch:path("app.prof")) .. "finish:100000:100000\n 1: 100000\n")
    clang(USE .. "-c mix.c")
    for flags, expected in pairs({ [""] = "partly-built", [USE] = "" }) do
      clang(flags .. " six.c mix.o -fuse-ld=bfd -o app")
      assert.equal(expected, (select(3, verify("app"))))
    end
  end)

  it("tells that clang 14 was given nested extbinary", function()
    scratch:write("six.c", table.concat({ six_calls("", "f%d", 2) }))
    -- Beside this, the marked calls are too cold for clang's own rules.
    scratch:write("hot.prof", "hot:9000000000:1\n 1: 9000000000\n 2: g:1\n  1: 1\n  !Attributes: 2\n")
    assert.equal(0, run("merge app.prof hot.prof -o app.prof").status)
    binaries.run(scratch, "clang-14 -O2 -g -fdebug-info-for-profiling six.c -o app" .. USE)
    assert.equal("other-compiler", (select(3, verify("app"))))
  end)

  it("names -O0 and -fno-inline, and does not blame the profile", function()
    for _, flag in ipairs({ "-O0", "-fno-inline" }) do
      clang(USE .. flag .. " app.c mix.c -o app")
      local _, uses, kinds = verify("app")
      assert.equal("no-inlining", kinds)
      assert.not_equal("unused", uses)
    end
  end)

  it("names what changed the names of static functions", function()
    local unique = "-funique-internal-linkage-names "
    local function advice(words)
      clang(USE .. words .. " -o app")
      local verdict, _, kinds = verify("app")
      assert.equal("static-names", kinds)
      return verdict.problems[1].message
    end
    assert.matches("2 static functions.* %-fno%-unique", advice(unique .. "app.c mix.c"))
    local name = clang(unique .. "-S -emit-llvm app.c -o -"):match("_ZL4stepi%.__uniq%.%d+")
    scratch:write("app.prof", (PROFILE:gsub("STEP", name):gsub(" 1: turn.-3\n", "")))
    assert.matches("1 static function.* %-funique%-internal", advice("app.c mix.c"))
    assert.matches("source file's path", advice(unique .. "./app.c mix.c"))
  end)

  it("leaves a labelled log as it was after a failed --strict", function()
    clang("app.c mix.c -o app")
    assert.equal(0, run("all app.prof --log log.csv").status)
    local output = scratch:write("labelled.csv", "old")
    assert.equal(1, run("verify app.prof app --join log.csv -o labelled.csv --strict").status)
    assert.equal("old", support.read(output))
  end)
end)
