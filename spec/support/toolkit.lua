-- What the specs of the library and of merge, show and diff share.
local formats = require("spec.support.formats")
local preinline = require("preinline")

local toolkit = {}

toolkit.parse = formats.parse

function toolkit.text(profile)
  return assert(profile:serialize({ format = "text" }))
end

function toolkit.sum(...)
  local total = preinline.new()
  for _, profile in ipairs({ ... }) do
    assert(total:merge(profile))
  end
  return total
end

-- Each record's total, by context.
function toolkit.totals(profile)
  local totals = {}
  for node in profile:contexts() do
    totals[node:context()] = node:total()
  end
  return totals
end

toolkit.NAMES = { "main", "f", "g", "h", "_Z4leafi" }

function toolkit.random_context(random, depth)
  local frames = {}
  for i = 1, random(depth) do
    frames[i] = toolkit.NAMES[random(#toolkit.NAMES)] .. ":" .. random(2)
  end
  return (table.concat(frames, " @ "):gsub(":%d+$", ""))
end

-- Few names and sites, so that two profiles have contexts in common. Totals are the sums of their parts. Each is
-- flagged as pre-inlined, whether or not it has a mark, so that any two can be merged.
function toolkit.random_profile(random, layout)
  local profile = preinline.new({ layout = layout })
  for _ = 1, random(3, 25) do
    local node = profile:add(toolkit.random_context(random, 4))
    for _ = 1, random(3) do
      node:set_count(random(4) .. (random(4) == 1 and ".1" or ""), random(1, 10 ^ random(3) // 1 | 0))
    end
    if random(2) == 1 then
      node:set_target(random(2), toolkit.NAMES[random(#toolkit.NAMES)], random(50))
    end
    if layout == "contexts" or node:depth() == 1 then
      node:set_head(random(0, 20))
    end
    node:set_attributes(node:depth() > 1 and random(0, 3) or 0)
  end
  profile:set_flags({ preinlined = true })
  return profile
end

-- As `["main:1 @ f"] = 10`: a profile of one line for each context.
function toolkit.of_counts(counts, layout)
  local profile = preinline.new({ layout = layout })
  for context, count in pairs(counts) do
    profile:add(context):set_count(9, count)
  end
  return profile
end

-- The contexts of the nodes that an iterator gives.
function toolkit.contexts(...)
  local contexts = {}
  for node in ... do
    contexts[#contexts + 1] = node:context()
  end
  return contexts
end

return toolkit
