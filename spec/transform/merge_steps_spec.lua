-- The steps that `merge` applies to the sum, such as trimming and the size limit, as the library offers them.
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

describe("the steps of a merge", function()
  local scratch = support.scratch()
  local counts = { main = 900, ["main:1 @ old"] = 500, ["main:1 @ old:2 @ leaf"] = 300, ["main:2 @ rare"] = 1 }
  local input = scratch:write("input", toolkit.text(toolkit.of_counts(counts)))

  it("are options of the library, and give their notes to on_note", function()
    local notes, threshold = {}, nil
    local profile = assert(preinline.merge({ input, { path = input, weight = 2 } }, {
      rename = { old = "new" },
      max_depth = 2,
      trim_cold = true,
      cold_count = 10,
      filter = { drop = "^main$" },
      add_symbols = { "unsampled" },
      partial = true,
      on_cold = function(count)
        threshold = count
      end,
      on_note = function(note)
        notes[#notes + 1] = note
      end,
    }))
    assert.same({ ["main:1 @ new"] = 1500, ["new:2 @ leaf"] = 900 }, toolkit.totals(profile))
    assert.same({ 10, { "unsampled" }, true }, { threshold, profile:symbols(), profile:info().partial })
    assert.matches("below 10.*filter", table.concat(notes, "\n"))
  end)

  it("are checked before anything is read", function()
    for message, options in pairs({
      trim_cold = { trim_could = true },
      ["whole number"] = { max_depth = "2" },
      nested = { layout = "nest" },
      ["needs 'merge_cold'"] = { trim_cold = true, cold_frames = 2 },
      ["bad pattern"] = { filter = { keep = "(" } },
      size_limit = { write = { compress = true } },
    }) do
      assert.error_matches(function()
        preinline.merge({ scratch:path("absent") }, options)
      end, message)
    end
  end)

  describe("with a size limit", function()
    local out = scratch:path("out")

    it("drop the coldest records, and count them", function()
      local report = support.json("merge", input, "--text", "--output-size-limit", "90", "-o", out)
      assert.same({ main = 900, ["main:1 @ old"] = 500 }, toolkit.totals(assert(preinline.read(out))))
      assert.same({ 1701, 1400, 301 }, { report.samples_in, report.samples_out, report.samples_dropped })
      assert.equal(1, #report.notes)
      assert.matches("301 samples.*size limit", report.notes[1])
    end)

    it("keep a profile that just fits, and fail if no record would", function()
      local size, write = #support.read(input), { format = "text" }
      local whole = assert(preinline.merge({ input }, { size_limit = size, write = write }))
      assert.same({ counts, {} }, { toolkit.totals(whole), whole:notes() })
      local none, message = preinline.merge({ input }, { size_limit = 5, write = write })
      assert.same({ nil, "the size limit of 5 bytes leaves no record" }, { none, message })
    end)

    it("keep the records that llvm-profdata does #llvm", function()
      for seed = 1, support.seeds(6) do
        local random, format = support.random(seed), seed % 2 == 0 and "text" or "extbinary"
        local records = samples.random_records(random, { contexts = seed % 3 == 0, probes = seed % 4 == 0 })
        local path = scratch:write("random", toolkit.text(assert(preinline.parse(table.concat(records)))))
        local limit = #assert(preinline.read(path)):serialize({ format = format }) * random(75, 99) // 100
        local words = { "merge", "--sample", path, "--" .. format, "--output-size-limit=" .. limit, "-o", out }
        local theirs = support.shell({ "llvm-profdata-22", table.unpack(words) }).status == 0 and preinline.read(out)
        local ours = preinline.merge({ path }, { size_limit = limit, write = { format = format } })
        assert.same(theirs and toolkit.totals(theirs) or nil, ours and toolkit.totals(ours), seed)
      end
    end)
  end)

  describe("in a tree give what they give at once", function()
    local command = scratch:write("preinline", ('#!/bin/sh\nexec %s "$@"\n'):format(support.command))
    support.must({ "chmod", "+x", command })

    local function merge_both_ways(hosts, option)
      local list = scratch:write("hosts", table.concat(hosts, "\n"))
      local script = "examples/scripts/merge-tree"
      local result = support.shell({ "env", "FAN_IN=2", "PREINLINE=" .. command, script, list, "-", "--text", option })
      assert.same(support.preinline("merge", "-f", list, "--text", option), result)
      return result.stdout
    end

    it("despite bad inputs and conflicts of checksums #parallel", function()
      local function host(name, checksum, count)
        return scratch:write(name, ("f:%d:0\n 1: %d\n !CFGChecksum: %d\n"):format(count, count, checksum))
      end
      local bad = scratch:write("bad", "not a profile\n")
      local hosts = { host("a", 1, 1), host("b", 1, 2), host("c", 2, 4), host("d", 1, 8), bad, bad }
      assert.matches("^f:11:0\n", merge_both_ways(hosts, "--failure-mode=all"))
    end)

    it("when only some inputs are flow-sensitive, or have MD5 names #parallel", function()
      local function host(name, read, write)
        return scratch:write(name, assert(preinline.parse(name .. ":1:0\n 1.256: 1\n", read)):serialize(write))
      end
      local hosts = { host("a", { fs_discriminators = true }), host("b"), host("c", {}, { md5 = true }), host("d") }
      local merged = merge_both_ways(hosts, "--fs-discriminator-pass=Base")
      assert.matches("a:1:0\n 1: 1\n", merged)
      assert.matches("b:1:0\n 1%.256: 1\n", merged)
      assert.matches("d:1:0\n", merged)
    end)
  end)
end)
