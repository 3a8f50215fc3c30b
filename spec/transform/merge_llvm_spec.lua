-- Gives llvm-profdata and us the same words, and compares the profiles that come out.
local cli = require("preinline.cli")
local console = require("preinline.cli.common.console")
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

-- `exact` is false where LLVM picks attributes by the order of a hash table. It crashes when asked to merge the cold
-- records of a profile without contexts.
local JOBS <const> = {
  { "--convert-sample-profile-layout=nest", exact = true, needs_contexts = true },
  { "--convert-sample-profile-layout=nest", "--generate-merged-base-profiles", needs_contexts = true },
  { "--convert-sample-profile-layout=flat" },
  { "--weighted-input=3,INPUT", "--no-function=[af]$", exact = true },
  { "--sample-trim-cold-context", "--profile-summary-cutoff-cold=800000", exact = true },
  { "--sample-merge-cold-context", "--profile-summary-cutoff-cold=500000", exact = true, needs_contexts = true },
  {
    "--sample-merge-cold-context",
    "--sample-trim-cold-context",
    "--sample-frame-depth-for-cold-context=2",
    "--profile-summary-cold-count=300",
    exact = true,
    needs_contexts = true,
  },
}

describe("merge, beside llvm-profdata", function()
  local scratch = support.scratch()

  local function comparable(path, job)
    if support.read(path) == "" then
      return ""
    end
    local profile = assert(preinline.read(path))
    for node in profile:contexts() do
      if not job.exact or node:depth() == 1 then
        node:set_attributes(node:depth() > 1 and node:attributes() & 4 or 0)
      end
    end
    return profile:serialize({ format = "text" })
  end

  local function compare(input, job)
    local words = { "merge", "--sample", "--text", input }
    for _, word in ipairs(job) do
      words[#words + 1] = word:gsub("INPUT", { INPUT = input })
    end
    local theirs = scratch:write("theirs", support.must({ "llvm-profdata-22", table.unpack(words) }))
    local ours = scratch:path("ours")
    words[#words + 1] = "--output=" .. ours
    local what = table.concat(words, " ")
    assert.equal(0, cli.main(words), what)
    assert.equal(comparable(theirs, job), comparable(ours, job), what)
  end

  local function check(input)
    -- The command runs in this process, to be quick.
    local note = stub(console, "note")
    finally(function()
      note:revert()
    end)
    local has_contexts = assert(preinline.read(input)):info().layout == "contexts"
    for _, job in ipairs(JOBS) do
      if has_contexts or not job.needs_contexts then
        compare(input, job)
      end
    end
  end

  it("agrees on random profiles #llvm", function()
    for seed = 1, support.seeds(4) do
      local profile = toolkit.random_profile(support.random(seed), seed % 4 == 0 and "nested" or "contexts")
      check(scratch:write("random" .. seed, toolkit.text(profile)))
    end
  end)

  local folder = (support.shared or "") .. "/corpus/llvm/valid/"
  for name in (support.shared and support.must({ "ls", folder }) or "corpus"):gmatch("[^\n]+") do
    it("agrees on " .. name .. " #llvm #shared #long", function()
      check(folder .. name)
    end)
  end
end)
