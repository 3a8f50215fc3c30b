-- Single samples of a large body, and the index of each function's contexts, checked against plain models.
local formats = require("spec.support.formats")
local preinline = require("preinline")
local support = require("spec.support")
local toolkit = require("spec.support.toolkit")

local function site_of(i)
  return i % 3 == 0 and tostring(i // 3) or ("%d.%d"):format(i // 3, i % 3 * 1000)
end

describe("a function with many lines", function()
  local SITES <const> = 900

  local function fill(node)
    local model = {}
    for i = SITES, 1, -1 do
      model[i] = { count = i, targets = {}, vtables = {} }
      node:set_count(site_of(i), i)
    end
    return model
  end

  local function change(random, node, line, site)
    local count = random(4) > 1 and random(0, 1 << random(40)) or nil
    local name, kind = "f" .. random(3), random(3)
    if kind == 1 then
      node:set_count(site, count)
      line.count, line.targets = count, count and line.targets or {}
    elseif kind == 2 then
      node:set_target(site, name, count)
      line.count, line.targets[name] = line.count or count and 0, count
    else
      node:set_vtable(site, name, count)
      line.vtables[name] = count
    end
  end

  local function check_whole(profile, model)
    local node, lines, sum, entry = profile:find("main:900 @ big"), {}, 0, nil
    for i, line in ipairs(model) do
      if line.count or next(line.vtables) then
        lines[#lines + 1] =
          { site = site_of(i), count = line.count or 0, targets = line.targets, vtables = line.vtables }
        sum, entry = sum + (line.count or 0), entry or line.count
      end
    end
    assert.same({ sum, sum, sum }, { node:samples(), node:total(), node:parent():total() })
    assert.equal(math.max(entry, 1), node:entry())
    assert.same(lines, node:lines())
  end

  it("holds what single changes gave it, in a copy and in a file too", function()
    local random = support.random(5)
    local profile <close> = preinline.new({ layout = "nested" })
    local node = profile:add("main:900 @ big")
    local model = fill(node)
    for step = 1, 4000 do
      local i, k = random(SITES), random(SITES)
      change(random, node, model[i], site_of(i))
      assert(node:count(site_of(k)) == (model[k].count or 0))
      assert(node:targets(site_of(k)).f1 == model[k].targets.f1 and node:vtables(site_of(k)).f2 == model[k].vtables.f2)
      if step % 2000 == 0 then
        check_whole(profile, model)
        check_whole(profile:clone(), model)
        check_whole(formats.parse(profile:serialize()), model)
      end
    end
  end)

  it("keeps its total at the limit while its lines add up to more", function()
    local profile <close> = preinline.new()
    local node = profile:add("a")
    for line = 1, 4 do
      node:set_count(line, math.maxinteger)
    end
    node:set_count(4, nil)
    node:set_count(3, 0)
    assert.equal(math.maxinteger, node:total())
    node:set_count(2, 5)
    node:set_count(1, nil)
    assert.equal(5, node:total())
  end)

  it("adds up with another, and can lose every line", function()
    local profile <close> = preinline.new()
    local node, other = profile:add("a"), profile:add("b")
    fill(node)
    fill(other)
    assert.equal(node, other:set_name("a"))
    for i = 1, SITES do
      assert(node:count(site_of(i)) == 2 * i)
      node:set_count(site_of(i), nil)
    end
    assert.same({ {}, 0 }, { node:lines(), node:total() })
  end)
end)

describe("the contexts of one function", function()
  local NAMES <const> = { "a", "b", "c", "d", "e", "f" }

  local function add_random(random, profile)
    local frames = {}
    for i = 1, random(5) do
      frames[i] = NAMES[random(#NAMES)]
    end
    local node = profile:add(table.concat(frames, (":%d @ "):format(random(2))))
    node:set_count(1, random(1000))
    return node
  end

  local function check(profile, name)
    local expected = {}
    for node, depth in profile:contexts() do
      expected[#expected + 1] = node:name() == name and ("%d %d %d"):format(node:id(), depth, depth) or nil
    end
    local found = {}
    for node, depth in profile:contexts(name) do
      found[#found + 1] = ("%d %d %d"):format(node:id(), depth, node:depth())
    end
    assert(table.concat(found, ",") == table.concat(expected, ","), name)
  end

  it("follow additions, moves, new names and removals", function()
    local random = support.random(6)
    local profile <close> = preinline.new()
    for _ = 1, 120 do
      local node, name = add_random(random, profile), NAMES[random(#NAMES)]
      check(profile, node:name())
      local edit, old_name = random(8), node:name()
      if edit == 1 then
        node:promote()
      elseif edit == 2 then
        node:set_name(name)
      elseif edit == 3 then
        node:set_name("other"):set_name(old_name)
      elseif edit == 4 then
        node:remove()
      elseif edit == 5 then
        profile:rename({ [name] = old_name, [old_name] = name })
      end
      check(profile, random(2) == 1 and name or old_name)
    end
  end)

  it("follow a run's folding", function()
    local random, asked = support.random(7), 0
    local profile <close> = preinline.new()
    for _ = 1, 150 do
      add_random(random, profile)
    end
    assert(preinline.run(profile, {
      should_inline = function(call, run)
        asked = asked + 1
        check(run.profile, call.callee)
        return random(2) == 1
      end,
    }))
    assert.is_true(asked > 10)
    check(profile, "a")
  end)

  it("know that what lies below a promoted node is synthetic", function()
    local profile <close> = preinline.new()
    local moved, still = profile:add("a:1 @ b:1 @ c"), profile:add("a:2 @ d")
    for _, promoted in ipairs({ false, true }) do
      assert(moved:state().synthetic == promoted and not still:state().synthetic)
      moved:parent():promote()
    end
  end)
end)

describe("a function's contexts, asked for again and again,", function()
  local parse, listed = toolkit.parse, toolkit.contexts
  local CONTEXTS <const> = "[main]:30:1\n 1: 30\n[main:2.1 @ f]:100:15\n 1: 100\n[main:3 @ g:1 @ f]:7:0\n 4: 7\n"

  local function check(profile)
    local expected = {}
    for node in profile:contexts() do
      expected[node:name()] = expected[node:name()] or {}
      table.insert(expected[node:name()], node:context())
    end
    for _ = 1, 10 do
      for _, name in ipairs({ "main", "f", "g", "h" }) do
        assert.same(expected[name] or {}, listed(profile:contexts(name)))
      end
    end
  end

  it("follow each kind of edit", function()
    local profile = parse(CONTEXTS)
    for _, edit in ipairs({
      { "main:3 @ g", "set_count", 1, 5 },
      { "main", "set_target", 1, "h", 5 },
      { "main:3 @ g", "set_site", 1 },
      { "main:1 @ g:1 @ f", "set_name", "h" },
      { "main:1 @ g", "promote" },
      { "main:2.1 @ f", "remove" },
      { false, "add", "h:1 @ f" },
      { false, "merge", parse(CONTEXTS) },
      { false, "rename", { f = "g" } },
      { false, "flatten" },
    }) do
      check(profile)
      local subject = edit[1] and profile:find(edit[1]) or profile
      subject[edit[2]](subject, table.unpack(edit, 3))
    end
    check(profile)
  end)

  it("follow a run", function()
    local profile = parse(CONTEXTS)
    assert(preinline.run(profile, {
      extends = "none",
      budget = function()
        check(profile)
        return 100
      end,
    }, { layout = "nested" }))
    check(profile)
  end)
end)
