-- Random context-sensitive profiles, as text, with what makes pre-inlining hard: cycles, recursion, indirect calls,
-- missing parents and ties.
local support = require("spec.support")

local COUNTS <const> = { 0, 0, 1, 3, 10, 10, 100, 100, 100, 2500, 40000, 40000 }
local SITES <const> = { "1", "2", "2", "3", "3.1", "4", "7" }

local function record(random, context, name, calls, options)
  local lines, total = {}, 0
  local function count()
    return COUNTS[random(#COUNTS)] * options.scale
  end
  for line = 1, random(1, 9) do
    calls[tostring(line)] = calls[tostring(line)] or (random() < 0.7 and {} or nil)
  end
  for site, targets in pairs(calls) do
    lines[#lines + 1] = { site = site, targets = targets }
  end
  table.sort(lines, function(a, b)
    return a.site < b.site
  end)
  for i, line in ipairs(lines) do
    local own, words = count(), {}
    for _, target in ipairs(line.targets) do
      words[#words + 1] = random() < 0.8 and (" %s:%d"):format(target, count()) or nil
    end
    total = total + own
    lines[i] = (" %s: %d%s\n"):format(line.site, own, table.concat(words))
  end
  return ("[%s]:%d:%d\n"):format(context, total, random() < 0.7 and count() or 0)
    .. table.concat(lines)
    .. (options.probes and (" !CFGChecksum: %d\n"):format(1000 + name:byte(2)) or "")
    .. (random() < 0.3 and " !Attributes: 1\n" or "")
end

-- Options: `scale` multiplies the counts; `recursion = false` keeps a function out of its own context, where
-- llvm-profgen can lose samples; `gaps = false` gives every context a record. Returns the text, and its records.
return function(seed, options)
  local random = support.random(seed)
  options = setmetatable({ probes = seed % 2 == 0 }, { __index = options or {} })
  options.scale = options.scale or 1
  local functions, records, pending = random(3, 12), {}, {}
  for i = 1, functions do
    local name = "f" .. string.char(96 + i)
    pending[#pending + 1] = (i == 1 or random() < 0.5) and { context = name, name = name, depth = 1 } or nil
  end
  for _, node in ipairs(pending) do
    local calls, taken = {}, {}
    for _ = 1, #pending < 120 and node.depth < 6 and random(0, 4) or 0 do
      local site, name = SITES[random(#SITES)], "f" .. string.char(96 + random(functions))
      local context = ("%s:%s @ %s"):format(node.context, site, name)
      if not taken[context] and (options.recursion ~= false or not node.context:find(name, 1, true)) then
        taken[context], calls[site] = true, calls[site] or {}
        table.insert(calls[site], name)
        pending[#pending + 1] = { context = context, name = name, depth = node.depth + 1 }
      end
    end
    if #records == 0 or options.gaps == false or random() < 0.9 then
      records[#records + 1] = record(random, node.context, node.name, calls, options)
    end
  end
  return table.concat(records), records
end
