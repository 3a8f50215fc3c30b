-- A hot loop that is entered once has no samples on the way to it, and must still look reachable to clang.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")
local timer = require("spec.support.timer")
local walk = require("spec.support.walk")

describe("the path to a hot loop", function()
  it("has counts all the way from the entry, though an outer loop has a sample #llvm", function()
    local scratch <close> = support.scratch()
    local source = support.quote(support.fixture("programs/matrix.c"))
    binaries.run(scratch, "clang-22 -O2 -g -no-pie -fpseudo-probe-for-profiling -o app " .. source)
    local path = scratch:path("app")
    local code, loops = walk.disassemble(path), {}
    local at = code.at[code.functions.main]
    while not at.text:find("^ret") do
      loops[#loops + 1] = at.text:find("^j") and at.target < at.address and at or nil
      at = code.at[at.next]
    end
    -- The loops of `multiply` end last. Of the three, the innermost ends first.
    local inner, outer, samples = loops[#loops - 2], loops[#loops], {}
    for address = outer.target, outer.address do
      local is_inner = address >= inner.target and address <= inner.address
      for _ = 1, not code.at[address] and 0 or is_inner and 30 or address == outer.target and 1 or 0 do
        samples[#samples + 1] = { stack = { address } }
      end
    end
    local recording = scratch:write("perf.data", timer.data({ mapping = walk.mapping_of(path) }, samples))
    local profile <close> = assert(preinline.generate(recording, { binaries = { path } }))
    local hot = profile:hottest(1)[1]
    assert.equal("multiply", hot:name())
    assert.is_true(hot:count(1) > 0 and hot:parent():has_samples())
  end)
end)
