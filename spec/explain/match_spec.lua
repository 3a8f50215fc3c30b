-- The rules by which a typed name finds functions. spec/report/search_spec.lua runs the same cases in a browser.
local match = require("preinline.names.match")
local name_cases = require("spec.report.name_cases")
local preinline = require("preinline")

describe("a typed name", function()
  local find_whole = match.finder(name_cases.SYMBOLS)

  for _, case in ipairs(name_cases.CASES) do
    it(("such as %s finds its functions, with and without substrings"):format(case.pattern), function()
      local profile <close> = name_cases.profile()
      local explained, whole = {}, find_whole(case.pattern)
      for index, call in ipairs(assert(preinline.observe(profile, "none", { explain = case.pattern })).explanations) do
        explained[index] = call.callee
      end
      table.sort(explained)
      table.sort(whole)
      assert.same({ case.symbols, case.whole }, { explained, whole })
    end)
  end

  -- The page computes no MD5, so these cases are not shared.
  it("finds a hashed function by its symbol, and any other by its GUID", function()
    assert.same({ preinline.guid("hashed") }, find_whole("hashed"))
    assert.same({ "parse" }, find_whole(preinline.guid("parse")))
  end)
end)
