-- Profiles that use every feature of the formats, each written exactly as the text writer would write it.
local support = require("spec.support")
local wire = require("spec.support.wire")

local samples = {}

samples.plain = [[
main:3040:1
 1: 10
 2.1: 510 left:500 right:10
 3: 0
 3: left:557
  1: 500
  2: leaf:57
   65535.4294967295: 57
 3: right:20
  1: 20
left:700:500
 1: 700 a::b<char *>:3 leaf:3
int f<std::string, float>(float):0:0
]]

local NESTED <const> = [[
main:900:1
 1: 100 left:60
 1: vtables _ZTV1A:40 _ZTV1B:20
 2: left:800
  1: 800
  !CFGChecksum: 2
  !Attributes: 6
 2: vtables _ZTV1A:7
 3: right.__uniq.77:0
  !CFGChecksum: 0
 !CFGChecksum: 1
left:50:60
 1: 50
 !CFGChecksum: 2
 !Attributes: 1
]]

-- As in LLVM, a vtable line ends with a space.
samples.nested = NESTED:gsub("vtables [^\n]*", "%0 ")

samples.contexts = [[
[main:2 @ left]:200:10
 1: 200 leaf:9
 !CFGChecksum: 9
 !Attributes: 2
[main]:30:1
 2: 10 left:10
 !CFGChecksum: 7
[main:2 @ left:1.3 @ leaf]:30:9
 1: 30
 !CFGChecksum: 18446744073709551615
[main:4 @ right:0 @ left]:5:5
 1: 5
 !CFGChecksum: 9
]]

samples.gcov = wire.gcov({ "", "main", "left", "leaf" }, {
  {
    name = 1,
    head = 4,
    lines = { { site = 2 << 16 | 1, count = 1 << 40, targets = { { name = 2, count = 6 } } } },
    inlinees = {
      {
        site = 3 << 16,
        name = 2,
        lines = { { site = 1 << 16, count = 20 } },
        inlinees = { { site = 1 << 16, name = 3, lines = { { site = 0, count = 5 } } } },
      },
    },
  },
  { name = 2, head = 6, lines = { { site = 1 << 16, count = 9 } } },
})

local NAMES <const> = { "main", "left", "right", "leaf", "_ZN1a1bEv", "f.__uniq.12", "g.llvm.3", "été", "p@plt" }

local function random_count(random)
  return ("%d"):format(random(4) == 1 and random(0, 2) or random(0, 1 << random(1, 40)))
end

local function random_site(random)
  return random(0, 6) .. (random(4) == 1 and "." .. random(1, 3) or "")
end

-- Lines come in any order and may repeat. A function's checksum follows from its name, so that repeats agree.
local function add_record(lines, random, kind, name, depth)
  local indent = (" "):rep(depth)
  for _ = 1, random(0, 5) do
    local line = ("%s%s: %s"):format(indent, random_site(random), random_count(random))
    local first = random(#NAMES)
    for i = first, math.min(#NAMES, first + random(-2, 2)) do
      line = ("%s %s:%s"):format(line, NAMES[i], random_count(random))
    end
    lines[#lines + 1] = line
  end
  for _ = 1, kind.contexts and 0 or random(0, math.max(0, 3 - depth)) do
    local callee = NAMES[random(#NAMES)]
    lines[#lines + 1] = ("%s%s: %s:%s"):format(indent, random_site(random), callee, random_count(random))
    add_record(lines, random, kind, callee, depth + 1)
  end
  if kind.probes then
    lines[#lines + 1] = ("%s!CFGChecksum: %d"):format(indent, #name * 1000003)
  end
  if kind.attributes and #name % 3 ~= 0 then
    lines[#lines + 1] = ("%s!Attributes: %d"):format(indent, #name % 3 + 1)
  end
end

-- Returns a list of records as text. `kind` has the flags `contexts`, `probes` and `attributes`.
function samples.random_records(random, kind)
  local records = {}
  for i = 1, random(1, 25) do
    local name = NAMES[random(#NAMES)]
    local key = name
    for _ = 1, kind.contexts and random(0, 3) or 0 do
      key = ("%s:%d @ %s"):format(NAMES[random(3)], random(0, 1), key)
    end
    local lines =
      { (kind.contexts and "[%s]:%s:%s" or "%s:%s:%s"):format(key, random_count(random), random_count(random)) }
    add_record(lines, random, kind, name, 1)
    records[i] = table.concat(lines, "\n") .. "\n"
  end
  return records
end

function samples.random_kind(random)
  return { contexts = random(2) == 1, probes = random(2) == 1, attributes = random(2) == 1 }
end

-- Text with 8,000 contexts, which is enough for two threads. Also returns the sum of each function's line.
function samples.large(seed)
  local random, records, sums = support.random(seed), {}, {}
  for i = 1, 8000 do
    local name, lines, total = "f" .. random(300), {}, 0
    for line = 1, random(12) do
      local count, key = random(1 << 20), name .. ":" .. line
      lines[line] = (" %d: %d%s\n"):format(line, count, random() < 0.2 and " f1:7" or "")
      total, sums[key] = total + count, (sums[key] or 0) + count
    end
    records[i] = ("[main:%d @ g:%d @ %s]:%d:1\n%s"):format(i % 90, i // 90, name, total, table.concat(lines))
  end
  return table.concat(records), sums
end

return samples
