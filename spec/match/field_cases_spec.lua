-- The rows of fixtures/field/README.md that are about the binary.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")

describe("pre-inlining the field's chain #llvm", function()
  local scratch
  setup(function()
    scratch = support.scratch()
    local compile = "clang-22 -O2 -g " .. binaries.PROBES .. " "
    binaries.run(
      scratch,
      table.concat({
        compile .. support.quote(support.fixture("field/app.c")) .. " -o app",
        compile .. support.quote(support.fixture("field/other.c")) .. " -shared -fPIC -o other.so",
        "llvm-strip-22 -g app -o app.nodwarf",
        "llvm-objcopy-22 --dump-section .pseudo_probe_desc=desc.bin app app.tmp",
        "tail -c +22 desc.bin > rest.bin",
        "llvm-objcopy-22 --update-section .pseudo_probe_desc=rest.bin app app.nodesc",
      }, " && ")
    )
  end)
  teardown(function()
    scratch:close()
  end)

  local function run(profile, binary, output)
    return support.preinline(
      "llvm",
      support.fixture("field/" .. profile),
      "-b",
      scratch:path(binary),
      "--no-mend",
      "--format",
      "text",
      "-o",
      output
    )
  end

  -- Returns standard error.
  local function expect_chain(profile, binary)
    local result = run(profile, binary, scratch:path("out"))
    assert.equal(0, result.status, result.stderr)
    assert.equal(support.read(support.fixture("field/chain.expected.prof")), support.read(scratch:path("out")))
    return result.stderr
  end

  it("says nothing about the right binary", function()
    assert.equal("", expect_chain("chain.prof", "app"))
  end)

  it("refuses the wrong binary, and writes nothing", function()
    local result = run("chain.prof", "other.so", scratch:path("never"))
    assert.equal(1, result.status)
    assert.matches("other.so: none of the profile's 4 functions is in the binary", result.stderr)
    assert.is_false(support.exists(scratch:path("never")))
  end)

  it("takes sizes from the symbol table without DWARF", function()
    assert.matches("note: .*symbol table", expect_chain("chain.prof", "app.nodwarf"))
    local found = binaries.measure(scratch:path("app.nodwarf"), preinline.read(support.fixture("field/chain.prof")))
    for context, name in pairs({ ["main:2 @ left"] = "left", ["main:2 @ left:2 @ leaf"] = "leaf" }) do
      assert.equal(binaries.symbol_size(scratch:path("app"), name) .. " symbol", found[context])
    end
  end)

  it("names the GUID of a probe with no descriptor", function()
    assert.matches("warning: .*GUID " .. preinline.guid("leaf"), expect_chain("chain.prof", "app.nodesc"))
  end)

  it("gets an MD5 profile's names back", function()
    expect_chain("chain-md5.extbin", "app")
  end)
end)
