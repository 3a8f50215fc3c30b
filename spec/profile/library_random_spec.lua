-- Calls every method with arguments that are often wrong, stale or hostile. The sanitizers do most of the checking.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

-- Each letter is an argument; see `makers`.
-- stylua: ignore
local PROFILE_METHODS <const> = {
  find = "c", add = "c", walk = "", contexts = "n", bases = "", functions = "", hottest = "i", outline = "",
  remove_functions = "l", rename = "m", scale = "i", trim_cold = "t", merge_cold = "t", compress_recursion = "",
  limit_depth = "i", remove_vtables = "", cut = "l", symbols = "", set_symbols = "l", diff = "p", merge = "pi",
  nest = "", unnest = "", flatten = "", info = "", notes = "", summary = "", serialize = "", node = "i",
  pin_summary = "p", percentile = "i", set_flags = "g", filter = "k",
}
-- stylua: ignore
local NODE_METHODS <const> = {
  total = "", samples = "", entry = "", state = "", site = "", depth = "", parent = "", child = "in", children = "",
  lines = "", count = "i", targets = "i", context = "", set_total = "i", set_head = "i", set_checksum = "i",
  set_attributes = "i", set_count = "ii", set_target = "ini", set_vtable = "ini", set_lines = "b", set_site = "i",
  set_name = "n", promote = "", remove = "",
}

local sorted_keys = require("preinline.base.tables").sorted_keys

local function check_shape(profile)
  assert(profile:check())
  local info, records = profile:info(), 0
  for node, depth in profile:walk() do
    assert(node == profile:find(node:context()) and depth == node:depth())
    assert(node:has_samples() or (info.layout == "contexts" and #node:children() > 0), "a gap has no place here")
    records = records + (node:has_samples() and 1 or 0)
  end
  assert(info.contexts == records)
  assert(info.samples == assert(preinline.parse(assert(profile:serialize()))):info().samples)
end

local function play(seed)
  local random = support.random(seed)
  local profiles, nodes, iterators, accepted, playing = {}, {}, {}, 0, true
  local function pick(list)
    return list[random(math.max(1, #list))]
  end
  local function replace_profile(slot)
    if profiles[slot] then
      profiles[slot]:close()
    end
    profiles[slot] = toolkit.random_profile(random, random(2) == 1 and "nested" or "contexts")
  end
  local function sabotage()
    local choice = playing and random(4)
    if choice == 1 then
      replace_profile(random(2))
    elseif choice == 2 then
      pcall(pick(profiles).flatten, pick(profiles))
    elseif choice == 3 then
      pcall(pick(profiles).add, pick(profiles), "new" .. random(1000))
    end
  end
  local makers = {}
  -- stylua: ignore start
  function makers.n() return pick(toolkit.NAMES) end
  function makers.i() return random(0, 5) end
  function makers.c() return toolkit.random_context(random, 3) end
  function makers.p() return pick(profiles) end
  function makers.l() return { makers.n(), makers.n() } end
  function makers.m() return { [makers.n()] = makers.n(), [makers.n()] = makers.n() } end
  function makers.t() return { threshold = random(20) } end
  function makers.k() return { drop = makers.n() .. "$" } end
  function makers.g() return { partial = true } end
  function makers.b() return { { site = 1, count = 2, targets = { f = 1 } }, { site = "1.2", vtables = { v = 1 } } } end
  local function hostile() sabotage() return makers.n() end
  -- stylua: ignore end
  local trap = setmetatable({}, { __index = hostile, __len = hostile, __tostring = hostile, __pairs = hostile })
  local odd = { -1, math.maxinteger, 0 / 0, "", "\0", "1.x", false, {}, { trap }, trap, hostile, io.stdout }

  local function keep(value)
    if type(value) == "function" then
      iterators[#iterators + 1] = value
    elseif getmetatable(value) == "preinline.Node" then
      nodes[random(math.min(#nodes + 1, 8))] = value
    end
  end
  local function call(object, methods)
    local name, arguments = pick(sorted_keys(methods)), {}
    for letter in methods[name]:gmatch(".") do
      arguments[#arguments + 1] = random(6) == 1 and pick(odd) or makers[letter]()
    end
    local ok, value = pcall(object[name], object, table.unpack(arguments))
    accepted = accepted + (ok and 1 or 0)
    keep(value)
    -- A finalizer may close a profile at any moment, which raises.
    for slot = 1, #profiles do
      local was_open, sound, fault = pcall(profiles[slot].check, profiles[slot])
      assert(sound or not was_open, fault)
    end
  end

  replace_profile(1)
  replace_profile(2)
  for _ = 1, 250 do
    -- A finalizer runs wherever Lua allocates, which includes the middle of a binding.
    if random(10) == 1 then
      setmetatable({}, { __gc = sabotage })
    end
    local choice = random(20)
    if choice == 1 then
      replace_profile(random(2))
    elseif choice <= 7 then
      call(pick(profiles), PROFILE_METHODS)
    elseif choice <= 12 then
      keep(select(2, pcall(pick(iterators) or pick(profiles).walk, pick(profiles))))
      keep(select(2, pcall(pick(profiles).node, pick(profiles), random(20))))
    elseif #nodes > 0 then
      call(pick(nodes), NODE_METHODS)
    end
  end
  playing = false
  check_shape(profiles[1])
  check_shape(profiles[2])
  return accepted
end

describe("the library under random calls", function()
  it("raises errors, never crashes, and leaves a sound profile", function()
    collectgarbage("generational", 1)
    finally(function()
      collectgarbage("incremental")
    end)
    for seed = 1, support.seeds(60) do
      assert.is_true(play(seed) > 40, "too few calls were valid with seed " .. seed)
    end
  end)
end)
