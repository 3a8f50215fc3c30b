local preinline = require("preinline")
local random_contexts = require("spec.support.random_contexts")
local support = require("spec.support")

-- The marked contexts, in order, and the result.
local function marks(profile, params)
  local result, marked = assert(preinline.run(profile, "balanced", { params = params })), {}
  for node in profile:contexts() do
    marked[#marked + 1] = node:marked() and node:context() or nil
  end
  profile:close()
  return marked, result
end

local function recorded(name)
  return assert(preinline.read(("%s/workloads/profiles/%s.prof"):format(support.root, name)))
end

describe("the balanced policy", function()
  it("decides the same when every count is multiplied by 1,000", function()
    local declined = 0
    for seed = 1, 150 do
      local marked, result = marks(assert(preinline.parse((random_contexts(seed)))))
      assert.same(marked, (marks(assert(preinline.parse((random_contexts(seed, { scale = 1000 })))))), "seed " .. seed)
      declined = declined + result.candidates - result.inlined
    end
    assert.is_true(declined > 100)
    for _, name in ipairs({ "js", "docs-lines", "image" }) do
      local scaled = recorded(name)
      scaled:scale(1000)
      assert.same(marks(recorded(name)), (marks(scaled)), name)
    end
  end)

  it("inlines a hot callee into a small caller, which llvm's budget for each function starves", function()
    local records, body = { "[tiny]:5009:5000\n 1: 5000\n 9: 9\n" }, {}
    for line = 1, 60 do
      body[line] = (" %d: 5000\n"):format(line)
    end
    for site = 1, 3 do
      records[site + 1] = ("[tiny:%d @ callee%d]:300000:5000\n"):format(site, site) .. table.concat(body)
    end
    local text = table.concat(records)
    assert.equal(2, assert(preinline.run(assert(preinline.parse(text)), "llvm")).inlined)
    assert.equal(3, #marks(assert(preinline.parse(text))))
  end)

  it("grows the program less under a smaller budget", function()
    local _, tight = marks(recorded("docs-lines"), { budget = 0.5 })
    local _, loose = marks(recorded("docs-lines"))
    assert.is_true(tight.inlined > 0 and tight.size_after < loose.size_after)
  end)

  it("accepts a profile with no samples", function()
    assert.same({}, (marks(assert(preinline.parse("[main]:0:0\n 1: 0\n[main:1 @ f]:0:0\n 1: 0\n")))))
  end)
end)
