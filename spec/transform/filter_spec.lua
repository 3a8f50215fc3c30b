-- `filter` reads each frame once, with an automaton of its own, and must choose what the C library would.
local preinline = require("preinline")
local support = require("spec.support")

-- stylua: ignore
local ATOMS <const> = {
  "a", "b", "ab", "1", ":", " @ ", ".", "\\.", "\\w", "\\S", "[ab]", "[^a]", "[]a]", "[[:digit:]b]", "[0-9]", "}", "()",
}
local REPEATS <const> = { "", "", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}", "{,1}", "{2,3}", "{0}", "+?" }

local function random_pattern(random, depth)
  local branches = {}
  for branch = 1, random(3) do
    local pieces = { depth == 0 and random(3) == 1 and "^" or "" }
    for i = 2, random(2, 4) do
      local atom = depth < 2 and random(5) == 1 and "(" .. random_pattern(random, depth + 1) .. ")"
      pieces[i] = (atom or ATOMS[random(#ATOMS)]) .. REPEATS[random(atom and 7 or #REPEATS)]
    end
    branches[branch] = table.concat(pieces) .. (depth == 0 and random(2) == 1 and "$" or "")
  end
  return table.concat(branches, "|")
end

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

  it("matches what regexec matches", function()
    local random, results, distinct = support.random(3), {}, 0
    for _ = 1, 600 do
      local pattern = random_pattern(random, 0)
      -- The added branch never matches, but leaves the pattern to regexec.
      local ok, expected = pcall(kept, profile, { keep = pattern .. "|\\b\\B" })
      if ok then
        assert.equal(expected, kept(profile, { keep = pattern }), pattern)
        distinct, results[expected] = distinct + (results[expected] and 0 or 1), true
      end
    end
    assert.is_true(distinct > 30)
  end)

  it("spans frames, and is anchored to the whole context", function()
    assert.equal("a:1 @ b,a:1 @ b:2.1 @ aab", kept(profile, { keep = "^a:1 @ b" }))
    assert.equal("a:1 @ b:2.1 @ aab", kept(profile, { keep = "^a:1", drop = "(^| )b$" }))
    assert.equal("", kept(profile, { drop = "" }))
  end)

  it("can refer back", function()
    assert.equal("a:1 @ b:2.1 @ aab,bba", kept(profile, { keep = "([ab])\\1" }))
  end)
end)
