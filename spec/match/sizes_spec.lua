local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")

local PROBES <const> = binaries.PROBES

describe("sizes from a binary", function()
  local scratch
  setup(function()
    scratch = support.scratch()
  end)
  teardown(function()
    scratch:close()
  end)

  local function build(name, flags, compiler)
    return binaries.build_sized(scratch, name, flags, compiler)
  end

  local function expect_sizes_by_context(path, probe_based)
    local found, notes = binaries.measure(path, binaries.sized_profile(probe_based))
    assert.equal("400 context", found["top:2 @ part"])
    assert.equal("40 context", found["top:3 @ wrapper:2 @ part"])
    assert.equal(binaries.symbol_size(path, "apart") .. " function", found["top:5 @ apart"])
    assert.equal(binaries.symbol_size(path, "top") - 440 .. " function", found["top"])
    if probe_based then
      assert.equal("0 context", found["top:3 @ wrapper"])
      assert.equal("0 context", found["top:4 @ nothing"])
      assert.equal("", notes)
    end
  end

  for _, flags in ipairs({
    "-g -pie -fPIE",
    "-gdwarf-4 -static -fno-pie",
    "-g -gz -shared -fPIC",
    "-g -Wl,--compress-debug-sections=zstd",
    "-g -gz --target=aarch64_be-linux-gnu -static",
    "-g -gz --target=i386-linux-gnu -static -fno-pie",
    "-g -flto=thin",
    "-g -flto",
    "-g -gsplit-dwarf",
    "-gdwarf-4 -gsplit-dwarf",
    "-g -gdwarf64",
    "-gline-tables-only -fdebug-info-for-profiling",
    "-g --target=aarch64-linux-gnu -static",
    "-g --target=aarch64_be-linux-gnu -static",
    "-g --target=i386-linux-gnu -static -fno-pie",
  }) do
    it("depend on the context with " .. flags .. " #llvm", function()
      expect_sizes_by_context(build("probes", flags .. " " .. PROBES), true)
      expect_sizes_by_context(build("lines", flags), false)
    end)
  end

  it("depend on the context in a build by gcc", function()
    expect_sizes_by_context(build("gcc", "-g", "gcc"), false)
  end)

  it("come from another context for one that the binary lacks, by the lowest key", function()
    local found = binaries.measure(build("gcc", "-g", "gcc"), binaries.sized_profile(false))
    local function key(caller, line)
      local guid = 0
      for digit in preinline.guid(caller):gmatch(".") do
        guid = guid * 10 + tonumber(digit)
      end
      return guid + 33 * line
    end
    assert.equal(
      math.ult(key("top", 2), key("wrapper", 2)) and "400 function" or "40 function",
      found["top:5 @ apart:9 @ part"]
    )
  end)

  it("are a stand-in, and say so, for a function that owns no bytes #llvm", function()
    local found = binaries.measure(build("lines", "-g"), binaries.sized_profile(false))
    assert.matches("^%d+ stand%-in$", found["top:3 @ wrapper"])
    assert.equal(found["top:3 @ wrapper"], found["top:4 @ nothing"])
  end)

  it("count only the functions that the profile names and the linker kept #llvm", function()
    local more = "[unused:2 @ part]:10:10\n 1: 10\n"
    local kept = build("kept", "-g " .. PROBES)
    local dropped = build("dropped", "-g -ffunction-sections -Wl,--gc-sections " .. PROBES)
    assert.equal("400 context", binaries.measure(kept, binaries.sized_profile(true, more))["unused:2 @ part"])
    assert.matches(" function$", binaries.measure(dropped, binaries.sized_profile(true, more))["unused:2 @ part"])
  end)

  -- llvm-profgen prints no sizes, but it inlines a cold call just when the callee is smaller than the cold threshold.
  local function llvm_inlines_below(limit, profile, path, callee)
    local options = "--format=text --sample-profile-inline-limit-min=99999 --sample-profile-cold-inline-threshold="
    local line = "llvm-profgen-22 --llvm-sample-profile=%s --binary=%s -o llvm.txt %s%d"
    binaries.run(scratch, line:format(profile, path, options, limit))
    return support.read(scratch:path("llvm.txt")):find("\n 2: " .. callee .. ":") ~= nil
  end

  for _, flags in ipairs({ "-fuse-ld=bfd", "-fuse-ld=lld -ffunction-sections -Wl,--icf=all " .. PROBES }) do
    it("equal llvm-profgen's for copies that the linker folds, with " .. flags .. " #llvm", function()
      local header = 'extern "C" { inline __attribute__((noinline)) void shared() { asm(".skip 64"); }\n'
      local body = '__attribute__((noinline)) void same_%s() { asm(".skip 90"); shared(); } }\n'
      scratch:write("a.cpp", header .. body:format("a"))
      scratch:write("b.cpp", header .. body:format("b"))
      local path = build("folded", "-g a.cpp b.cpp " .. flags, "clang-22")
      -- These sort before "top". With no hot edge to order them, a later name would be folded before it is asked about.
      for _, callee in ipairs({ "shared", "same_a", "same_b" }) do
        local checksum = flags:find("probe") and (" !CFGChecksum: %d\n"):format(binaries.checksum(5)) or ""
        local profile =
          scratch:write("cold.txt", ("[top]:9:9\n 1: 9\n%s[top:2 @ %s]:1:1\n 1: 1\n"):format(checksum, callee))
        local size = tonumber(binaries.measure(path, preinline.read(profile))["top:2 @ " .. callee]:match("%d+"))
        assert.is_false(llvm_inlines_below(size, profile, path, callee), callee)
        assert.is_true(llvm_inlines_below(size + 1, profile, path, callee), callee)
      end
    end)
  end

  it("do not depend on what the binary sized before", function()
    local binary <close> = assert(preinline.binary(build("gcc", "-g", "gcc")))
    local function copies(more)
      return assert(binary:sizes(binaries.sized_profile(false, more))):facts("part").inlined_copies
    end
    assert.same({ 2, 3, 2 }, { copies(), copies("[unused]:1:1\n 1: 1\n"), copies() })
  end)

  it("come from the symbol table where there is no DWARF, and are never 0", function()
    local path = build("plain", "", "gcc")
    local found, notes = binaries.measure(path, binaries.sized_profile(false))
    assert.equal(binaries.symbol_size(path, "apart") .. " symbol", found["top:5 @ apart"])
    assert.equal("nil lines", found["top:2 @ part"])
    assert.matches("has no DWARF, so sizes come from the symbol table", notes)
  end)

  it("come from the symbol table for a function that the DWARF leaves out #llvm", function()
    local path = build("tables", "-gline-tables-only " .. PROBES)
    local found, notes = binaries.measure(path, binaries.sized_profile(true, "[top:6 @ stranger]:1:1\n 1: 1\n"))
    assert.equal("400 context", found["top:2 @ part"])
    assert.equal(binaries.symbol_size(path, "apart") .. " symbol", found["top:5 @ apart"])
    assert.equal("nil lines", found["top:6 @ stranger"])
    assert.matches("no DWARF for 1 of the profile's functions", notes)
  end)

  it("see through the suffixes of copies, in the binary and in the profile", function()
    local path = build("plain", "", "gcc")
    local expected = binaries.symbol_size(path, "apart") .. " symbol"
    binaries.run(scratch, "objcopy --redefine-sym apart=apart.llvm.8812 plain")
    local profile = binaries.sized_profile(false, "[apart.llvm.77]:1:1\n 1: 1\n[apart.other.77]:1:1\n 1: 1\n")
    local found = binaries.measure(path, profile)
    assert.same(
      { expected, expected, "nil lines" },
      { found["top:5 @ apart"], found["apart.llvm.77"], found["apart.other.77"] }
    )
  end)

  it("tell a function's module and linkage", function()
    scratch:write("more.c", "__attribute__((used)) static int hidden(int x) { return x * 7; }\n")
    local path = build("two", "-g more.c", "gcc")
    local binary <close> = assert(preinline.binary(path))
    local sizes = assert(binary:sizes(binaries.sized_profile(false, "[hidden]:1:1\n 1: 1\n")))
    assert.equal(sizes:facts("top").module, sizes:facts("part").module)
    assert.not_equal(sizes:facts("top").module, sizes:facts("hidden").module)
    assert.same({ false, true }, { sizes:facts("top").is_local, sizes:facts("hidden").is_local })
    assert.equal(binaries.symbol_size(path, "top"), sizes:facts("top").symbol_bytes)
    assert.is_nil(sizes:facts("part").symbol_bytes)
    assert.is_nil(sizes:facts("stranger"))
  end)

  it("outlive their binary, and refuse stale or foreign handles", function()
    local binary = assert(preinline.binary(build("gcc", "-g", "gcc")))
    local profile = binaries.sized_profile(false)
    local sizes, node = assert(binary:sizes(profile)), profile:node(3)
    binary:close()
    assert.equal(400, (sizes:of(node)))
    assert.error_matches(function()
      binary:sizes(profile)
    end, "binary is closed")
    assert.error_matches(function()
      sizes:of(profile:clone():node(3))
    end, "another profile")
    profile:close()
    assert.error_matches(function()
      sizes:facts("top")
    end, "profile is closed")
  end)
end)
