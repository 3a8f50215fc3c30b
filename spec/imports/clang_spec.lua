local clang_imports = require("spec.imports.clang_imports")
local random_module = require("spec.imports.random_module")
local support = require("spec.support")

describe("predicted import lists #slow", function()
  it("match clang's in 95% of random modules #llvm", function()
    local scratch <close> = support.scratch()
    local modules, with_imports, missed = 18, 0, {}
    for seed = 1, modules do
      local outcome = clang_imports.try(seed, scratch)
      with_imports = with_imports + (outcome.has_imports and 1 or 0)
      missed[#missed + 1] = not outcome.plain.module and seed or nil
    end
    assert.is_true(with_imports > modules * 0.75)
    assert.is_true(#missed <= modules * 0.05, "these seeds differ: " .. table.concat(missed, ", "))
  end)
end)

describe("a per-module profile #slow", function()
  local function merge(scratch, input, name, ...)
    local result = support.preinline("merge", input, "-o", scratch:path(name), ...)
    assert.equal(0, result.status, result.stderr)
    return scratch:path(name)
  end

  local function compile(source, flags, profile)
    local line = ("clang-22 %s -fprofile-sample-use=%s -c %s -o -"):format(
      flags,
      support.quote(profile),
      support.quote(source)
    )
    -- clang orders this section differently from run to run, even with the same input.
    return support.must(flags:find("-flto") and line or line .. " | llvm-objcopy-22 -R .pseudo_probe - -")
  end

  -- Returns the objects from the whole profile and from the module's part of it, and the two profiles' paths.
  local function compile_both(scratch, source_text, profile_text, flags)
    local source = scratch:write("module.c", source_text)
    local symbols = scratch:write("module.nm", clang_imports.symbols(source, flags))
    local whole = merge(scratch, scratch:write("whole.txt", profile_text), "whole.prof")
    local part = merge(scratch, whole, "part.prof", "--symbols", symbols)
    return compile(source, flags, whole), compile(source, flags, part), whole, part
  end

  it("gives the same object file as the whole profile #llvm", function()
    local scratch <close> = support.scratch()
    for seed = 1, 6 do
      local made = random_module.make(seed)
      local flags = clang_imports.flags(made.shape.probes) .. (seed % 2 == 0 and " -flto=thin" or "")
      local elsewhere = (made.shape.layout == "flat" and "[elsewhere]" or "elsewhere") .. ":90000:1\n 1: 90000\n"
      elsewhere = elsewhere .. (made.shape.probes and " !CFGChecksum: 4294967295\n" or "")
      local from_whole, from_part, whole, part = compile_both(scratch, made.source, made.profile .. elsewhere, flags)
      assert.is_true(#from_whole > 1000 and from_whole == from_part, "seed " .. seed)
      assert.matches("elsewhere", support.read(whole))
      assert.not_matches("elsewhere", support.read(part))
    end
  end)

  it("gives another for a renamed function, whose old profile clang finds only in the whole #llvm", function()
    local scratch <close> = support.scratch()
    local source = [[
int a(int), b(int), c(int), d(int);
volatile int s;
__attribute__((noinline)) int NAME(int x) {
  if (s) x += a(x);
  if (s) x += b(x);
  if (s) x += c(x);
  if (s) x += d(x);
  return x;
}
int top(int x) { return NAME(x) + 1; }
]]
    local profile = [[
top:200:100
 1: 100
 2: 100 old:100
 !CFGChecksum: 281479271677951
old:700:100
 1: 100
 2: 100
 3: 100 a:100
 4: 100
 7: 100
 10: 100
 13: 100
 !CFGChecksum: 1126108059604463
]]
    local flags = clang_imports.flags(true) .. " -flto=thin"
    local from_whole, from_part = compile_both(scratch, source:gsub("NAME", "old"), profile, flags)
    assert.is_true(from_whole == from_part)
    from_whole, from_part = compile_both(scratch, source:gsub("NAME", "new"), profile, flags)
    assert.is_true(from_whole ~= from_part)
  end)

  it("stays byte for byte the same under --summary-from when only other modules change", function()
    local scratch <close> = support.scratch()
    local symbols = scratch:write("module.nm", "T f\nU g\n")
    local mine = "[f]:90:9\n 1: 90 g:9\n[f:1 @ g]:9:9\n 1: 9\n"
    local old = merge(scratch, scratch:write("old.txt", mine .. "[z]:500:1\n 1: 500\n"), "old.prof")
    local new = merge(scratch, scratch:write("new.txt", "[a]:70000:1\n 1: 70000 y:5\n" .. mine), "new.prof")
    local function part(profile, ...)
      return support.read(merge(scratch, profile, "part.prof", "--symbols", symbols, ...))
    end
    assert.equal(part(old), part(new, "--summary-from", old))
    assert.not_equal(part(old), part(new))
    local touched = scratch:write("touched.txt", (mine:gsub("1: 9\n", "1: 8\n")))
    assert.not_equal(part(old), part(touched, "--summary-from", old))
  end)
end)
