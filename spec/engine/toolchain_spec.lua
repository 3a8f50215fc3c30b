-- A run writes what the binary's compiler follows, and prints flags that it accepts.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")

local CALLS <const> = 20

-- Only a mark inlines `rare`. With all its copies, `main` grows past the cap of LLVM 14.
local SOURCE <const> = [[
volatile int sink;
#define TEN(x) x x x x x x x x x x
void rare(int n) { TEN(TEN(sink += n;)) }
int main(int argc, char **argv) {
  for (int i = 0; i < 1000000; i++) sink += i;
]] .. ("  rare(argc);\n"):rep(CALLS) .. "}\n"

local function profile_text(calls, more)
  local lines = { "[main]:1000000:1\n 1: 1000000\n" .. (more or "") }
  for site = 2, calls + 1 do
    lines[#lines + 1] = ("[main:%d @ rare]:5:5\n 0: 5\n"):format(site)
  end
  return table.concat(lines)
end

-- The scratch folder's path, and so each flag, holds nothing that a shell would split or expand.
local function joined(words)
  return table.concat(words, " ")
end

describe("another toolchain: #slow #llvm #clang14", function()
  local scratch, app, output
  before_each(function()
    scratch = support.scratch()
    scratch:write("app.c", SOURCE)
    app, output = scratch:path("app"), scratch:path("app.prof")
  end)
  after_each(function()
    scratch:close()
  end)

  local function clang(version, words)
    return binaries.run(scratch, ("clang-%d -O2 -g -fdebug-info-for-profiling -Werror %s"):format(version, words))
  end

  local function honoured(words)
    clang(14, words .. " app.c -o fast")
    return support.json("verify", output, scratch:path("fast")).honoured
  end

  it("clang 14 follows the default output, which keeps the policy's thresholds", function()
    clang(14, "app.c -o app")
    local policy = scratch:write("p.lua", 'return { extends = "all", compiler = function() return { hot = 77 } end }')
    local _, notes = support.json(policy, scratch:write("raw", profile_text(1)), "-b", app, "-o", output)
    assert.not_matches("warning", notes)
    assert.equal(1, honoured("-fprofile-sample-use=app.prof"))
    assert.matches("{i32 990000, i64 77,", clang(14, "-fprofile-sample-use=app.prof -S -emit-llvm app.c -o -"), 1, true)
  end)

  it("the printed flags lift clang 14's cap on a caller's growth", function()
    clang(14, "app.c -o app")
    local result = support.json("all", scratch:write("raw", profile_text(CALLS)), "-b", app, "-o", output)
    assert.equal(CALLS, honoured(joined(result.flags)))
  end)

  it("the compiler is known from DWARF alone, and a layout that it ignores is a warning", function()
    clang(14, "app.c -o app && objcopy -R .comment app")
    local raw = scratch:write("raw", profile_text(1))
    local result = support.preinline("all", raw, "-b", app, "-o", output, "--layout", "nested")
    assert.matches("warning: clang 14 ignores the marks", result.stderr)
  end)

  it("vtable counts are kept only for a compiler that reads them", function()
    local raw = scratch:write("raw", profile_text(1, " 1: vtables _ZTV1A:5\n"))
    for version, kept in pairs({ [14] = {}, [22] = { _ZTV1A = 5 } }) do
      clang(version, "app.c -o app")
      support.json("all", raw, "-b", app, "-o", output)
      local written <close> = assert(preinline.read(output))
      assert.same(kept, written:find("main"):vtables(1))
      clang(version, "-fprofile-sample-use=app.prof -c app.c")
    end
  end)

  it("verify tells when the compiler numbers probes otherwise than the profiled one", function()
    scratch:write("app.c", "void f(void);\nvoid top(int n) {\n  f();\n  if (n) f();\n  f();\n}\n")
    local checksum = clang(22, binaries.PROBES .. " -S -emit-llvm app.c -o -"):match('i64 (%d+), !"top"')
    scratch:write("app.prof", ("top:10:10\n 1: 10\n !CFGChecksum: %s\n"):format(checksum))
    clang(14, binaries.PROBES .. " -fprofile-sample-use=app.prof -shared -fPIC app.c -o app")
    local problem = support.json("verify", output, app).problems[1]
    assert.equal("other-compiler", problem.kind)
    assert.matches("clang 14 .* drops their records", problem.message)
  end)

  for _, version in ipairs({ 14, 22 }) do
    it(("the flags link with lld %d, whose ThinLTO cache notices a changed forbid file"):format(version), function()
      scratch:write("app.c", "int work(int);\nint main(int argc, char **argv) {\n  return work(argc) + 1;\n}\n")
      scratch:write("work.c", "volatile int sink;\nint work(int n) { return sink * n; }\n")
      local link = ("-flto=thin -fuse-ld=lld-%d -Wl,--thinlto-cache-dir=cache app.c work.c "):format(version)
      clang(version, link .. "-o app")
      local binary <close> = assert(preinline.binary(app))
      local function calls_left(line)
        local forbid = "x: 'work' will not be inlined into 'main' at callsite main:" .. line .. ";\n"
        local flags = preinline.flags({ forbid_file = scratch:write("forbid", forbid), binary = binary })
        return select(
          2,
          clang(version, link .. joined(flags) .. " -o out && objdump -d out"):gsub("call[^\n]*<work>", "")
        )
      end
      assert.same({ 0, 1 }, { calls_left(7), calls_left(1) })
    end)
  end

  it("a run prints the flags for the forbid file that it writes, not for the one that it replaces", function()
    clang(22, "app.c -o app")
    local never = scratch:write("never.lua", 'return function() return "never" end')
    local forbid, raw = scratch:write("forbid", "old"), scratch:write("raw", profile_text(1))
    local result = support.json(never, raw, "-b", app, "-o", output, "--forbid-file", forbid)
    local binary <close> = assert(preinline.binary(app))
    local options = { profile = output, forbid_file = forbid, binary = binary }
    assert.same(preinline.flags(options), result.flags)
    assert.not_matches("plugin%-opt", joined(result.flags))
    options.lto = true
    assert.matches("plugin%-opt=%-cgscc%-inline%-replay=", joined(preinline.flags(options)))
  end)
end)
