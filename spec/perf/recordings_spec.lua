-- Recordings that other people made, with many versions of perf on many processors. Their binaries are not at hand, so
-- this checks what the readers count, and what they say.
local preinline = require("preinline")
local support = require("spec.support")

local FOLDER <const> = support.shared and support.shared .. "/corpus/recordings/"

-- `samples` is perf's count. `timed` gives its count of the samples of time in one file, and `branched` that of the
-- samples with a branch in one. The message must match `says`, and have no warning unless it `warns`.
local RECORDINGS <const> = {
  ["quipper/perf.data.armv7.perf_3.14-3.8"] = { samples = 700, timed = { "libc-2.15.so", 87 } },
  ["quipper/perf.data.branch-4.14"] = { samples = 13, timed = { "ld-2.23.so", 2 }, branched = { "ld-2.23.so", 2 } },
  ["quipper/perf.data.branch_stack_hw_index"] = {
    samples = 5,
    timed = { "msm_dri.so", 2 },
    branched = { "libc-2.33.so", 3 },
  },
  ["quipper/perf.data.branch_stack_spec"] = { samples = 8 },
  ["quipper/perf.data.callgraph-3.8"] = { samples = 1768, timed = { "chrome", 191 }, says = "is of chrome" },
  ["quipper/perf.data.callgraph_and_branch-3.4"] = {
    samples = 923,
    timed = { "chrome", 214 },
    branched = { "libpthread-2.15.so", 58 },
  },
  ["quipper/perf.data.callgraph_and_branch-3.8"] = {
    samples = 1856,
    timed = { "chrome", 201 },
    branched = { "librt-2.15.so", 57 },
  },
  ["quipper/perf.data.raw_callgraph_branch-3.4"] = {
    samples = 513,
    timed = { "chrome", 34 },
    branched = { "libc-2.15.so", 31 },
  },
  ["quipper/perf.data.group_desc-4.14"] = { samples = 13, says = "does not tell how often code runs" },
  ["quipper/perf.data.hybrid_topology"] = { samples = 7, says = "all are in the kernel" },
  ["quipper/perf.data.i686-3.4"] = {
    samples = 703,
    timed = { "libc-2.15.so", 21 },
    says = "is of libc",
    warns = "2 events",
  },
  ["quipper/perf.data.intel_pt-4.14"] = { samples = 15, timed = { "ld-2.23.so", 3 } },
  ["quipper/perf.data.lost_samples-4.4"] = { samples = 191, timed = { "ld-2.23.so", 52 }, warns = "2 events" },
  ["quipper/perf.data.piped.header_features_aligned-6.12"] = { samples = 9, timed = { "ld-linux-x86-64.so.2", 6 } },
  ["quipper/perf.data.piped.header_feautres_group_desc-6.8"] = {
    samples = 21,
    timed = { "ld-linux-x86-64.so.2", 19 },
    warns = "2 events",
  },
  ["quipper/perf.data.piped.no_attr_ids-4.14"] = { samples = 7, timed = { "ld-2.23.so", 1 } },
  ["quipper/perf.data.piped.target-3.8"] = {
    samples = 5218,
    timed = { "chrome", 106 },
    says = "is of chrome",
    warns = "2 events",
  },
  ["quipper/perf.data.remmap-3.2"] = { samples = 198, timed = { "libfoo.so", 175 }, says = "is of libfoo" },
  ["quipper/perf.data.weight_struct"] = { samples = 14 },
  ["autofdo/perf-vmlinux.data"] = { samples = 56, says = "all are in the kernel" },
  ["linux-perf-data/sleep.data"] = { samples = 7 },
  ["linux-perf-data/sleep.compressed.pipe.data"] = { samples = 8, says = "all are in the kernel" },
  ["linux-perf-data/sleep.compressed2.data"] = { samples = 7 },
  ["linux-perf-data/sleep.compressed2.pipe.data"] = { samples = 7, warns = "cut short" },
  ["text/perf-cycles-instructions-01.txt"] = { samples = 444, warns = "333 of one and 111" },
  ["text/perf-dd-stacks-01.txt"] = { samples = 11 },
  ["text/perf-funcab-pid-01.txt"] = { samples = 228 },
  ["text/perf-java-faults-01.txt"] = { samples = 23, says = "does not tell how often code runs" },
  ["text/single-line-stacks.txt"] = { samples = 2 },
  ["text/versioned-vmlinux.txt"] = { samples = 1, says = "all are in the kernel" },
  ["text/cmov_3.perfscript"] = {
    samples = 39,
    says = "9 of them of events that are left out",
    branched = { "cmov_3", 30 },
  },
}

-- Every byte from offset 0x360 on starts an instruction, so any sample in a file of the stand-in's name is used. The
-- code is cut into functions, since only those that have samples are decoded.
local STAND_IN <const> = [[
  __asm__(".macro part\n.type f\\@, @function\nf\\@: .fill 4096, 1, 0xc3\n.endm\n.rept 8192\npart\n.endr");
  int described;]]

describe("a public recording #slow #llvm #shared", function()
  local scratch

  lazy_setup(function()
    scratch = support.scratch()
    local flags = "--target=x86_64-linux-gnu -g -shared -nostdlib -fuse-ld=lld -Wl,--build-id=none,--no-rosegment"
    support.must(("clang-22 %s %s -o %s"):format(flags, scratch:write("ret.c", STAND_IN), scratch:path("stand-in")))
    local tiny = scratch:write("tiny.c", "int tiny(void) { return 1; }")
    support.must(("clang-22 %s %s -o %s"):format(flags, tiny, scratch:path("unrelated")))
  end)

  lazy_teardown(function()
    scratch:close()
  end)

  local function refusal(name, stand_in, options)
    if stand_in ~= "unrelated" then
      support.must({ "ln", "-f", scratch:path("stand-in"), scratch:path(stand_in) })
    end
    options.binaries = { scratch:path(stand_in) }
    local profile, message = preinline.generate(FOLDER .. name, options)
    assert.is_nil(profile)
    return (message:gsub("(%d),(%d)", "%1%2"))
  end

  for name, row in pairs(RECORDINGS) do
    it("gives what perf finds in " .. name, function()
      local message = refusal(name, "unrelated", {})
      assert.matches(("it has %d sample"):format(row.samples), message)
      assert.matches(row.says or "", message)
      assert.not_matches("damaged", message)
      assert.equal(row.warns, message:match("warning: .*(" .. (row.warns or ".") .. ")"))
      for key, options in pairs({ timed = { branches = false }, branched = { contexts = false } }) do
        if row[key] then
          assert.matches(("^the %d samples? in"):format(row[key][2]), refusal(name, row[key][1], options))
        end
      end
    end)
  end
end)
