-- Chains of valid edits on profiles of both layouts, with gaps, recursion, duplicates and clashing checksums.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local function make_profile(random, layout, probes)
  local profile = toolkit.random_profile(random, layout)
  for node in profile:contexts() do
    node:set_checksum(probes and (random(8) == 1 and 2 or 1) or 0)
    if node:parent() and random(2) == 1 then
      node:parent():set_target(node:site(), node:name(), random(40))
      node:parent():set_count(node:site(), random(0, 60))
    end
  end
  return profile
end

-- Adds up the lines here, so as not to trust the code under test. The second result has them by function and site.
local function samples_of(profile)
  local sum, by_line = 0, {}
  for node in profile:contexts() do
    for _, line in ipairs(node:lines()) do
      local key = node:name() .. ":" .. line.site
      sum, by_line[key] = sum + line.count, (by_line[key] or 0) + line.count
    end
  end
  return sum, by_line
end

-- Each edit says how the samples may change beside what it drops: by a number, "up" as callers get calls back, "down"
-- as they give them up, or "any" way.
local function edits_of(profile, random)
  local info, nodes = profile:info(), {}
  for node in profile:walk() do
    nodes[#nodes + 1] = node
  end
  local node = nodes[random(#nodes)]
  local gains_calls = info.layout == "nested" and "up" or 0
  local function name()
    return toolkit.NAMES[random(#toolkit.NAMES)]
  end
  local function coin()
    return random(2) == 1
  end
  local other, weight = make_profile(random, info.layout, info.probe_based), random(3)
  other:set_flags({ preinlined = info.preinlined })
  local copies = coin()
  local function run()
    local function answer()
      return ({ true, true, false, "duplicate" })[random(4)]
    end
    local policy = { gaps = coin() and "bridge" or "fold", cycles = coin() and "defer" or "fold" }
    function policy.should_inline()
      assert(profile:check())
      return answer()
    end
    assert(preinline.run(profile, policy, { layout = coin() and "nested" or "contexts" }))
  end
  -- The subject, the method, the change, and the arguments.
  return {
    { profile, "limit_depth", gains_calls, random(3) },
    { profile, "compress_recursion", gains_calls },
    { profile, "merge_cold", 0, { threshold = random(60), frames = random(2), trim = coin() } },
    { profile, "trim_cold", 0, { threshold = random(30), bases_only = coin() } },
    { profile, "filter", 0, { drop = name() .. "$" } },
    { profile, "remove_functions", 0, { name() }, { with_callees = coin(), keep_targets = coin() } },
    { profile, "rename", 0, { [name()] = name(), [name()] = name() } },
    { profile, "remove_vtables", 0 },
    { profile, "add", 0, toolkit.random_context(random, 6) },
    { profile, "merge", samples_of(other) * weight, other, weight },
    { profile, "scale", info.samples * (weight - 1), weight },
    { profile, "nest", copies and "any" or "down", { copy_to_bases = copies } },
    { profile, "unnest", gains_calls },
    { profile, "flatten", gains_calls },
    { profile, "cut", "down", { name(), name(), name() } },
    { { run = run }, "run", "any" },
    { node, "set_count", 7 - (node:count(2) or 0), 2, 7 },
    { node, "set_lines", 3 - node:samples(), { { site = 1, count = 3, vtables = { v = 1 } } } },
    { node, "set_name", 0, name() },
    { node, "set_site", 0, node:parent() and random(2) or 0 },
    { node, "promote", gains_calls },
    { node, "remove", 0 },
  }
end

local function play(seed, drops)
  local random = support.random(seed)
  local profile <close> = make_profile(random, seed % 2 == 0 and "nested" or "contexts", seed % 3 == 0)
  assert(profile:check())
  for _ = 1, 8 do
    local before, lines_before = samples_of(profile)
    local dropped_before = profile:info().dropped_samples
    if profile:info().contexts == 0 then
      return
    end
    local edits = edits_of(profile, random)
    local subject, method, change, first, second = table.unpack(edits[random(#edits)], 1, 5)
    subject[method](subject, first, second)

    local what = ("seed %d, %s: "):format(seed, method)
    local sound, fault = profile:check()
    assert(sound, what .. tostring(fault))
    local after, lines_after = samples_of(profile)
    local dropped = profile:info().dropped_samples - dropped_before
    local gain = after + dropped - before
    local allowed = { any = true, up = gain >= 0, down = gain <= 0, [gain] = true }
    assert(allowed[change], ("%sthe samples changed by %d, not %s"):format(what, gain, change))

    local noted = 0
    for count in table.concat(profile:notes(), "\n"):gmatch("dropped [the ]*(%d+) samples") do
      noted = noted + count
    end
    assert(noted == dropped, ("%s%d samples were dropped, and %d noted"):format(what, dropped, noted))
    drops[method] = drops[method] or dropped > 0
    -- A gain of calls elsewhere must not hide a loss.
    for line, count in pairs(change == "up" and dropped == 0 and lines_before or {}) do
      assert(count <= (lines_after[line] or 0), what .. line .. " lost samples")
    end
  end
end

describe("every edit", function()
  it("leaves a sound profile, in which each sample is kept or dropped with a note", function()
    local drops = {}
    for seed = 1, support.seeds(100) do
      play(seed, drops)
    end
    for _, method in ipairs({ "limit_depth", "trim_cold", "filter", "rename", "merge", "flatten", "run", "remove" }) do
      assert.is_true(drops[method], method .. " never dropped anything")
    end
  end)
end)
