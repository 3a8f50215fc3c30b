-- No method can damage a profile or afford a billion nodes, so a small C module does the one and lowers the other.
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local parse, damage = toolkit.parse, nil

local function load_damage()
  local scratch <close> = support.scratch()
  local module = scratch:path("damage.so")
  local lua_headers = "-I" .. (os.getenv("LUA_INCDIR") or "/usr/include/lua5.4")
  support.must({ "cc", "-shared", "-fPIC", "-Icsrc", lua_headers, "spec/support/damage.c", "-o", module })
  return assert(package.loadlib(module, "luaopen_damage"))()
end

setup(function()
  damage = load_damage()
end)

describe("profile:check", function()
  local NESTED <const> = "main:30:1\n 1: 10\n 2: 5\n 3: f:15\n  1: 15\n 3: g:0\nother:0:0\n"

  local function fault_after(text, harm)
    local profile <close> = parse(text)
    assert(profile:check())
    local ids = {}
    for node in profile:walk() do
      ids[node:name()] = node:id()
    end
    harm(function(field, value, name)
      damage.set(profile, field, ids[value] or value, ids[name] or name)
    end, function(bytes)
      damage.set_body(profile, ids.main, bytes)
    end)
    local sound, message = profile:check()
    assert.is_nil(sound)
    return message
  end

  it("finds each kind of damage to a field", function()
    for _, case in ipairs({
      { "does not link back", "parent", "other", "f" },
      { "does not link back", "next_sibling", "g", "f" },
      { "does not link back", "previous_sibling", 0, "f" },
      { "no living node", "first_child", 1000, "f" },
      { "no living node", "state", 32, "f" },
      { "miscounts its children", "child_count", 1, "main" },
      { "has no name", "name", 0, "f" },
      { "call site that it cannot have", "site", 1, "main" },
      { "call site that it cannot have", "site", 65536 << 32, "f" },
      { "gap in a nested profile", "state", 0, "g" },
      { "root has a record", "total", 1, 1 },
      { "index holds 1 children, not 0", "children.count", 1 },
      { "1 samples were dropped, but the notes name 0", "account.dropped_samples", 1 },
    }) do
      local message = fault_after(NESTED, function(set)
        set(table.unpack(case, 2))
      end)
      assert.matches(case[1], message, 1, true)
    end
  end)

  it("finds a node that is cut off, or that the index has elsewhere", function()
    local cut_off = fault_after(NESTED, function(set)
      set("first_child", 0, "main")
      set("child_count", 0, "main")
    end)
    assert.matches("cannot be reached from the root", cut_off)
    local wide = "main:0:0\n" .. ("abcdefghijkl"):gsub(".", " 1: %0:0\n")
    local moved = fault_after(wide, function(set)
      set("site", 2 << 32, "c")
    end)
    assert.matches("not the one found at its place", moved)
  end)

  it("finds a gap that holds counts or leads nowhere", function()
    for name, fault in pairs({ main = "contents of a record", f = "leads to no record" }) do
      local message = fault_after("[main]:5:0\n 1: 5\n[main:1 @ f]:0:0\n", function(set)
        set("state", 0, name)
      end)
      assert.matches(fault, message)
    end
  end)

  it("finds a damaged body, and samples that went without an entry", function()
    -- A packed line is its offset times 8 and its count. Adding 1 makes it a target, whose name comes first.
    for bytes, fault in pairs({
      ["\16\10\8\5"] = "samples out of order",
      ["\9\1\138\0"] = "call target without a line",
      ["\9\99\138\0"] = "malformed sample",
      ["\8\3"] = "the records hold 23 samples, but the accounts lead to 30",
    }) do
      local message = fault_after(NESTED, function(_, set_body)
        set_body(bytes)
      end)
      assert.matches(fault, message)
    end
  end)

  it("allows the deepest context and no deeper", function()
    local profile <close> = toolkit.of_counts({ [("f:1 @ "):rep(32767) .. "g"] = 1, ["a:1 @ b"] = 1 })
    assert(profile:check())
    local deepest, a, b = profile:contexts("g")():id(), profile:find("a"):id(), profile:find("a:1 @ b"):id()
    for id, fields in pairs({
      [deepest] = { first_child = b, child_count = 1 },
      [a] = { first_child = 0, child_count = 0, state = 1 },
      [b] = { parent = deepest },
    }) do
      for field, value in pairs(fields) do
        damage.set(profile, field, value, id)
      end
    end
    assert.matches("deeper than the limit", select(2, profile:check()))
  end)
end)

describe("the limit on nodes", function()
  local CHAIN <const> =
    "[a]:1:1\n 1: 1\n[a:1 @ b]:1:1\n 1: 1\n[a:1 @ b:1 @ b]:1:1\n 1: 1\n[a:1 @ b:1 @ b:1 @ c]:1:1\n 1: 1\n"

  local function full_profile()
    local profile = parse(CHAIN)
    damage.set(profile, "max_nodes", 4)
    return profile
  end

  it("stops every edit that makes nodes, in its own words", function()
    for method, argument in pairs({
      add = "z",
      merge = parse("[z]:1:1\n 1: 1\n"),
      nest = { copy_to_bases = true },
      flatten = false,
      limit_depth = 2,
      compress_recursion = false,
      merge_cold = { threshold = 5 },
    }) do
      local profile <close> = full_profile()
      assert.error_matches(function()
        profile[method](profile, argument or nil)
      end, "would pass the limit of 4 nodes")
    end
  end)

  it("stops a run and a conversion too", function()
    assert.matches("limit of 4 nodes", select(2, full_profile():serialize({ layout = "flat" })))
    local policy = { extends = "all" }
    function policy.should_inline()
      return "duplicate"
    end
    local profile <close> = parse("[a]:1:1\n 1: 1\n[a:1 @ b]:1:1\n 1: 1\n")
    damage.set(profile, "max_nodes", 2)
    local _, message = preinline.run(profile, policy)
    assert.matches("limit of 2 nodes", message)
  end)

  it("admits the last node", function()
    local profile <close> = full_profile()
    damage.set(profile, "max_nodes", 5)
    assert.equal("z", profile:add("z"):context())
  end)
end)
