local preinline = require("preinline")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

describe("the feedback example", function()
  it("declines just the refused context, whether names are spelled out or hashed", function()
    local scratch <close> = support.scratch()
    local report = '{"refused": [{"callee": "leaf", "context": "main:2 @ warm:2 @ leaf", "cause": "unknown"}]}'
    local params = { reports = scratch:write("refused.json", report) }
    for _, md5 in ipairs({ false, true }) do
      local profile <close> = assert(preinline.parse(assert(preinline.parse(CALLS)):serialize({ md5 = md5 })))
      local declined = {}
      local function on_decision(call, answer, reason)
        declined[#declined + 1] = not answer and { call.count, reason } or nil
      end
      assert(preinline.run(profile, "examples/policies/feedback.lua", { params = params, on_decision = on_decision }))
      assert.same({ { 150, "the compiler refused it: unknown" } }, declined)
    end
  end)
end)
