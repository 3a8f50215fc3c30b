-- `filter` matches a POSIX extended regular expression against the text of each whole context.
local preinline = require("preinline")

local function kept(profile, options)
  local copy <close> = profile:clone()
  copy:filter(options)
  local contexts = {}
  for node in copy:contexts() do
    contexts[#contexts + 1] = node:context()
  end
  return table.concat(contexts, ",")
end

describe("a filter's pattern", function()
  local profile = preinline.new()
  for _, context in ipairs({
    "a",
    "ab",
    "bba",
    "a.b",
    "a]",
    "a:1 @ b",
    "a:1 @ b:2.1 @ aab",
    "ab:11 @ b:0 @ a",
    "b:1 @ b}",
  }) do
    profile:add(context)
  end

  it("spans frames, and is anchored to the whole context", function()
    assert.equal("a:1 @ b,a:1 @ b:2.1 @ aab", kept(profile, { keep = "^a:1 @ b" }))
    assert.equal("a:1 @ b:2.1 @ aab", kept(profile, { keep = "^a:1", drop = "(^| )b$" }))
    assert.equal("", kept(profile, { drop = "" }))
  end)

  it("means the same with a repetition, which makes it match from one start", function()
    assert.equal("a:1 @ b:2.1 @ aab,ab,bba", kept(profile, { keep = "^b+a$|a+b$" }))
    assert.equal("a]", kept(profile, { keep = "x*)|a]" }))
    assert.equal("a:1 @ b:2.1 @ aab,bba", kept(profile, { keep = "([ab])\\1+" }))
  end)

  it("can refer back", function()
    assert.equal("a:1 @ b:2.1 @ aab,bba", kept(profile, { keep = "([ab])\\1" }))
  end)
end)
