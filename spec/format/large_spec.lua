-- Profiles that are large enough to be read, merged, summed and written on two threads.
local formats = require("spec.support.formats")
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local wire = require("spec.support.wire")

local TEXT <const>, SUMS <const> = samples.large(1)

-- The profile as text, or the message of its refusal.
local function outcome(bytes)
  local profile <close>, message = preinline.parse(bytes)
  return profile and profile:serialize({ format = "text" }) or message
end

-- Without the table of offsets, the records can only be read in one pass. Every byte stays at its offset.
local function without_offsets(bytes)
  local UNKNOWN_SECTION <const> = 99
  return wire.change(bytes, wire.OFFSETS, { type = UNKNOWN_SECTION })
end

describe("a large profile #threads", function()
  local bytes, expected

  setup(function()
    bytes, expected = formats.convert(TEXT, {}), formats.text(TEXT)
    assert(#wire.section(bytes, wire.RECORDS).payload > 1 << 18)
  end)

  it("is the same from extbinary as from text", function()
    for _, form in ipairs({ bytes, without_offsets(bytes), formats.convert(TEXT, { compress = true }) }) do
      assert(outcome(form) == expected)
    end
  end)

  it("is read whole, whatever its table of offsets says", function()
    local random, entries = support.random(1), wire.decode(wire.section(bytes, wire.OFFSETS).payload)
    for _ = 1, support.seeds(6) do
      -- The table is a count, and then each context's index and offset.
      local changed = { table.unpack(entries) }
      for _ = 1, random(40) do
        local at, other = 1 + 2 * random(entries[1]), 1 + 2 * random(entries[1])
        changed[at] = random() < 0.5 and entries[other] or math.max(entries[at] + random(-3, 3), 0)
      end
      assert(outcome(wire.change(bytes, wire.OFFSETS, { payload = wire.numbers(table.unpack(changed)) })) == expected)
    end
  end)

  it("gives for damaged records what one pass over them gives", function()
    local random, records = support.random(2), wire.section(bytes, wire.RECORDS).payload
    local payloads, refusals = { records .. records, records:sub(1, -2) }, 0
    for _ = 1, support.seeds(8) do
      local at = random(#records)
      payloads[#payloads + 1] = records:sub(1, at - 1) .. string.char(random(0, 255)) .. records:sub(at + 1)
    end
    for _, payload in ipairs(payloads) do
      local damaged = wire.change(bytes, wire.RECORDS, { payload = payload })
      local result = outcome(damaged)
      assert(result == outcome(without_offsets(damaged)), result:sub(1, 200))
      refusals = refusals + (#result < 1000 and 1 or 0)
    end
    assert(refusals > 0 and refusals < #payloads)
  end)

  it("has the summary of its lines, with each function's contexts added up", function()
    local profile <close> = formats.parse(TEXT)
    local summary, total, largest, count = profile:summary(), 0, 0, 0
    for _, sum in pairs(SUMS) do
      total, largest, count = total + sum, math.max(largest, sum), count + 1
    end
    assert.same({ total, largest, count }, { summary.total, summary.max_count, summary.num_counts })
  end)

  it("merges with another as their records would in one file", function()
    local scratch <close>, other = support.scratch(), samples.large(2)
    local paths = { scratch:write("a", bytes), scratch:write("b", formats.convert(other, {})), scratch:path("a") }
    local merged <close> = assert(preinline.merge(paths))
    assert(merged:serialize({ format = "text" }) == formats.text(TEXT .. other .. TEXT))
  end)

  it("is written to a file or a pipe as it is serialized", function()
    local scratch <close> = support.scratch()
    local merge = { "merge", scratch:write("in", bytes), "--format", "text", "-o" }
    for _, output in ipairs({ "-", scratch:path("out") }) do
      merge[6] = output
      local printed = support.preinline(table.unpack(merge)).stdout
      assert((output == "-" and printed or support.read(output)) == expected)
    end
    merge[6] = "/dev/full"
    assert.matches("No space left", support.preinline(table.unpack(merge)).stderr)
  end)
end)
