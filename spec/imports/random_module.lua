-- Makes up a C module and a profile that fits it, from a seed.
local support = require("spec.support")

local random_module = {}

local random

local LOCAL_COUNT, FUNCTION_COUNT = 8, 14
local MAX_DEPTH = 4
local COUNTS = { 0, 1, 3, 20, 100, 500, 1000, 1000, 4000, 9000, 30000 }

local function chance(share)
  return random() < share
end

local function pick(list)
  return list[random(#list)]
end

-- Calls mostly go down a random ranking, and now and then back up it.
local function pick_callee(ranking, rank)
  if chance(0.06) then
    return pick(ranking)
  end
  return rank < #ranking and ranking[random(rank + 1, #ranking)] or nil
end

local function make_functions(probes)
  local functions, ranking = {}, {}
  for i = 1, FUNCTION_COUNT do
    local is_local = i <= LOCAL_COUNT
    functions[i] = {
      name = (is_local and "local" or "extern") .. i,
      is_local = is_local,
      noinline = is_local and chance(0.1),
      padding = pick({ 0, 4, 12, 12 }),
      -- Probe ids and checksums are easy to foresee only in a function of one block.
      branches = not probes and chance(0.7),
      sites = {},
    }
    table.insert(ranking, random(i), functions[i])
  end
  for rank, func in ipairs(ranking) do
    for _ = 1, random(0, 4) do
      local site, seen = { indirect = chance(0.2) }, {}
      for _ = 1, site.indirect and random(3) or 1 do
        local callee = pick_callee(ranking, rank)
        if callee and not seen[callee] then
          seen[callee] = true
          table.insert(site, callee)
        end
      end
      if site[1] then
        table.insert(func.sites, site)
      end
    end
  end
  return functions
end

-- A function's Nth call is N lines below its first line.
local function write_source(functions)
  local lines = { "extern volatile int sink;", "extern int (*volatile pointer)(int);" }
  for _, func in ipairs(functions) do
    table.insert(lines, ("%sint %s(int);"):format(func.noinline and "__attribute__((noinline)) " or "", func.name))
  end
  for i = 1, LOCAL_COUNT do
    local func = functions[i]
    table.insert(lines, ("int %s(int x) {"):format(func.name))
    for _, site in ipairs(func.sites) do
      local guard = func.branches and "if (sink) " or ""
      table.insert(lines, ("  %sx += %s(x);"):format(guard, site.indirect and "pointer" or site[1].name))
    end
    table.insert(lines, ("  %sreturn x;\n}"):format(("sink = x; "):rep(func.padding)))
  end
  return table.concat(lines, "\n") .. "\n"
end

local function make_context(func, depth, shape)
  local entry = pick(COUNTS)
  local node = { func = func, entry = entry, lines = { { shape.probes and "1" or "0", entry } }, children = {} }
  node.marked = shape.marks and depth > 1 and chance(0.5)
  node.own = entry
  for index, site in ipairs(func.sites) do
    -- A guarded call is in the second block of its line, which has discriminator 1.
    local place = shape.probes and tostring(index + 1) or index .. (func.branches and ".1" or "")
    local line = { place, pick(COUNTS) }
    for _, callee in ipairs(site) do
      local has_context = depth < MAX_DEPTH and chance(0.65)
      if has_context then
        local child = make_context(callee, depth + 1, shape)
        child.place = place
        table.insert(node.children, child)
      end
      if chance(0.7) and (shape.layout == "flat" or not has_context) then
        table.insert(line, callee.name .. ":" .. pick(COUNTS))
      end
    end
    table.insert(node.lines, line)
    node.own = node.own + line[2]
  end
  node.total = node.own
  for _, child in ipairs(node.children) do
    node.total = node.total + child.total
  end
  return node
end

local function write_lines(node, indent, out)
  for _, line in ipairs(node.lines) do
    table.insert(out, ("%s%s: %s"):format(indent, line[1], table.concat(line, " ", 2)))
  end
end

local function write_metadata(node, indent, shape, out)
  if shape.probes then
    table.insert(out, ("%s!CFGChecksum: %d"):format(indent, #node.func.sites << 48 | 0xffffffff))
  end
  if node.marked then
    table.insert(out, indent .. "!Attributes: 2")
  end
end

local function write_flat(node, context, shape, out)
  -- A few contexts have no record, and a few no head count.
  if chance(0.95) then
    table.insert(out, ("[%s]:%d:%d"):format(context, node.own, chance(0.8) and node.entry or 0))
    write_lines(node, " ", out)
    write_metadata(node, " ", shape, out)
  end
  for _, child in ipairs(node.children) do
    write_flat(child, ("%s:%s @ %s"):format(context, child.place, child.func.name), shape, out)
  end
end

local function write_nested(node, indent, shape, out)
  write_lines(node, indent, out)
  for _, child in ipairs(node.children) do
    table.insert(out, ("%s%s: %s:%d"):format(indent, child.place, child.func.name, child.total))
    write_nested(child, indent .. " ", shape, out)
  end
  write_metadata(node, indent, shape, out)
end

local function write_profile(functions, shape)
  local out = {}
  for i, func in ipairs(functions) do
    if i == 1 or chance(0.6) then
      local node = make_context(func, 1, shape)
      if shape.layout == "flat" then
        write_flat(node, func.name, shape, out)
      else
        table.insert(out, ("%s:%d:%d"):format(func.name, node.total, node.entry))
        write_nested(node, " ", shape, out)
      end
    end
  end
  return table.concat(out, "\n") .. "\n"
end

-- Seeds take these in turn. A nested profile with neither probes nor marks is plain AutoFDO.
random_module.SHAPES = {
  { kind = "flat", layout = "flat", probes = true, marks = true },
  { kind = "nested", layout = "nested", probes = true, marks = true },
  { kind = "autofdo", layout = "nested" },
  { kind = "flat", layout = "flat", marks = true },
  { kind = "nested", layout = "nested", marks = true },
  { kind = "flat", layout = "flat", probes = true },
  { kind = "nested", layout = "nested", probes = true },
  { kind = "autofdo", layout = "nested" },
  { kind = "flat", layout = "flat" },
}

function random_module.make(seed)
  random = support.random(seed)
  local shape = random_module.SHAPES[(seed - 1) % #random_module.SHAPES + 1]
  local functions = make_functions(shape.probes)
  local noinline = {}
  for _, func in ipairs(functions) do
    noinline[#noinline + 1] = func.noinline and func.name or nil
  end
  return {
    shape = shape,
    source = write_source(functions),
    profile = write_profile(functions, shape),
    noinline = noinline,
  }
end

return random_module
