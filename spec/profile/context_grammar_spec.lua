-- The text reader, `find`, `add`, `context` and `frames` share one grammar.
local core = require("preinline.core")
local formats = require("spec.support.formats")
local preinline = require("preinline")
local support = require("spec.support")

-- stylua: ignore
local PIECES <const> = {
  "f", "g", "main", " ", "\t", ":", "::", "@", " @ ", ":1 @ ", ":2.3 @ ", "[", "]", "0", ":0", "7", ".", "-", '"', '@"',
  "\\", "\\x40", "#", "-[View draw:at:]", "<T as core::fmt::Debug>::fmt", "file.c:f", "f@plt", "15822663052811949562",
}

local function random_text(random, most)
  local pieces = {}
  for i = 1, random(most) do
    pieces[i] = PIECES[random(#PIECES)]
  end
  return table.concat(pieces)
end

local function frames_of(node)
  local frames, site = {}, nil
  while node do
    table.insert(frames, 1, { name = node:name(), site = site })
    site, node = node:site(), node:parent()
  end
  return frames
end

describe("the grammar of contexts", function()
  it("finds and splits the context of every node, whatever its names", function()
    local random = support.random(1)
    local profile <close> = preinline.new()
    for _ = 1, 700 do
      local node = profile:add(("a:%d @ b:1.%d @ c"):format(random(0, 3), random(0, 2)))
      while node do
        node = node:set_name(random_text(random, 4)):parent()
      end
    end
    local wrong = {}
    for node in profile:walk() do
      wrong[#wrong + 1] = profile:find(node:context()) ~= node and node:context() or nil
      assert.same(frames_of(node), { table.unpack(core.frames(node:context())) })
    end
    assert.same({}, wrong)
  end)

  it("adds just what the reader takes, and that survives writing and reading", function()
    local random, taken = support.random(2), 0
    for _ = 1, 1500 do
      local context = "[" .. random_text(random, 6) .. "]"
      local profile <close> = preinline.new()
      local added, node = pcall(profile.add, profile, context)
      local read <close> = preinline.parse(context .. ":0:0\n")
      assert.equal(read ~= nil, added, context)
      if read then
        taken = taken + 1
        assert.same(frames_of(node), frames_of(read:find(context)))
        local text = profile:serialize({ format = "text" })
        assert(text or node:context():find('@"', 1, true), context)
        local back <close> = formats.parse(text or profile:serialize())
        assert.is_true(back:find(context):has_samples())
        assert(not text or profile:find(text:match("^(.*):0:0\n")) == node, context)
      end
    end
    assert.is_true(taken > 500 and taken < 1400)
  end)

  it("spells a name as it is, unless that would read as something else", function()
    for name, context in pairs({
      ["file.c:f"] = "file.c:f",
      ["-[View draw:]"] = "-[View draw:]",
      ["f:3"] = "f:3:0",
      ["[vdso]"] = "[[vdso]]",
      ["a:1 @ b"] = '@"a\\x3a1 \\x40 b"',
    }) do
      assert.equal(context, preinline.new():add("f"):set_name(name):context())
    end
  end)

  it("finds a name with a line break, which only a binary file can hold", function()
    local bytes = formats.convert("[a_b]:1:0\n"):gsub("a_b", "a\nb")
    local profile <close> = formats.parse(bytes)
    local node = profile:bases()[1]
    assert.equal(node, profile:find(node:context()))
    assert.equal("a\nb", formats.parse(("[%s]:1:0\n"):format(node:context())):bases()[1]:name())
  end)

  it("takes the same sites in a context, on a line and as an argument", function()
    local node = preinline.new():add("f")
    local sites = { ["007"] = true, ["65535.4294967295"] = true, ["3.0"] = true }
    for _, site in ipairs({ "65536", "1.4294967296", "1.", ".1", "-1", "+1", "0x1", "1.2.3", "" }) do
      sites[site] = false
    end
    for site, valid in pairs(sites) do
      assert.equal(valid, (pcall(node.count, node, site)), site)
      assert.equal(valid, core.frames(("f:%s @ g"):format(site)) ~= nil, site)
      assert.equal(valid, preinline.parse(("f:1:0\n %s: 1\n"):format(site)) ~= nil, site)
    end
  end)

  it("says what is wrong with a context", function()
    assert.matches("frame 2 .* takes no site", select(2, core.frames("main:1 @ f:3")))
    assert.matches("with its spaces", select(2, core.frames("main:2@left")))
  end)
end)
