-- The report's search: what it finds, in which order, and what it says of matches that are hidden.
local name_cases = require("spec.report.name_cases")
local page = require("spec.report.page")
local preinline = require("preinline")
local shared = require("spec.report.shared")

local CALLS = require("spec.support.calls")
local TABLES <const> = shared.TABLES

describe("the report's search #slow #browser", function()
  local tab

  lazy_setup(function()
    tab = shared.tab()
  end)

  describe("of a program with many templates", function()
    local input, result

    lazy_setup(function()
      input = assert(preinline.read(shared.PROFILES .. "docs.prof"))
      result = shared.show(input:clone(), shared.policy(), { report_limit = 100000, explain = "parse_cbor_internal" })
    end)

    it("visits exact names first, and goes back to the last match", function()
      page.search(tab, "basic_json")
      assert.matches("match only in arguments", tab:text("#matches"))
      tab:press("Enter")
      local best = page.selection(tab)
      assert.equal("basic_json::basic_json", best.name)
      tab:press("Enter")
      assert.are_not.same(best, page.selection(tab))
      tab:press("Shift+Enter")
      assert.same(best, page.selection(tab))
      tab:click("#visit button", "Previous")
      assert.matches("^([%d,]+) of %1 calls", tab:text("#matches"))
      assert.matches("matches in its arguments", tab:text("[aria-selected=true]"))
    end)

    it("takes a walk through the matches as one step for Back, and a new search after it as another", function()
      local function entries()
        return tab:call("() => history.length")
      end
      page.search(tab, "dump")
      tab:press("Enter")
      local before = entries()
      tab:press("Enter", "Enter", "Enter", "Enter")
      local last = page.selection(tab)
      assert.equal(before, entries())
      page.search(tab, "patch")
      tab:go(-1)
      assert.same({ "dump", last }, { page.typed(tab), page.selection(tab) })
    end)

    it("shows a name without its return type", function()
      page.search(tab, "std::begin")
      tab:press("Enter")
      assert.equal("std::begin", page.selection(tab).name)
    end)

    it("selects a call's hottest context, and says how many it stands for", function()
      local call = shared.first(result.explanations, function(each)
        return each.size and each.context_count > 1
      end)
      page.search(tab, "parse_cbor_internal")
      local function is_it(row)
        return row.count == call.count and row.contexts == call.context_count
      end
      for index, row in ipairs(page.calls(tab, TABLES[call.fate], 1)) do
        if is_it(row) then
          tab:click(("#%s tbody tr:nth-child(%d)"):format(TABLES[call.fate], index))
        end
      end
      local shown = page.selection(tab)
      assert.same(
        { call.count, call.context_count, input:find(call.contexts[1]):entry(), input:find(call.contexts[1]):depth() },
        {
          page.number(shown.Count),
          page.number(shown["Stands for"]),
          page.number(shown.Entered),
          select(2, tab:text("#details p.code"):gsub(" @ ", "")) + 1,
        }
      )
      tab:click("#details dd button", shown["Next hottest"])
      assert.equal(input:find(call.contexts[2]):entry(), page.number(page.selection(tab).Entered))
    end)
  end)

  describe("of a small profile", function()
    it("finds for each pattern the calls that --explain does, and ignores case only if nothing matches", function()
      shared.show(name_cases.profile(), "none")
      for _, case in ipairs(name_cases.CASES) do
        page.search(tab, case.pattern)
        local found = tab:call("() => view.matches.map((call) => call.name.symbol).sort()")
        assert.same({ case.symbols, #case.symbols }, { found, page.row_count(tab) }, case.pattern)
      end
      for pattern, count in pairs({ PARSE = 1, ["LEXER*::Scan"] = 1, Cart = 1 }) do
        page.search(tab, pattern)
        assert.equal(count, page.row_count(tab), pattern)
      end
    end)

    it("starts anew for each /, except in the name of an operator", function()
      shared.show(preinline.parse(CALLS), "none")
      for _, key in ipairs({ "Escape", "Enter" }) do
        tab:type("/hot")
        tab:press(key)
        tab:type("/warm")
        assert.equal("warm", page.typed(tab), key)
      end
      page.wait_for_search(tab, "warm")
      assert.equal(1, page.row_count(tab))
      tab:type("/operator/=")
      assert.equal("operator/=", page.typed(tab))
      tab:type("/operator")
      tab:press("Enter")
      tab:type("/main")
      assert.equal("main", page.typed(tab))
    end)

    it("says which matches the chosen fate hides, and shows them", function()
      shared.show(preinline.parse(CALLS), function(call)
        return call.count > 160
      end)
      tab:click("#legend [data-kind=inlined]")
      page.search(tab, "leaf")
      assert.equal("1 call. The filter “inlined” hides 1 match (declined).", tab:text("#matches"))
      page.search(tab, "absent")
      assert.same({ "No call matches.", "" }, { tab:text("#matches"), tab:text("#unhide") })
      page.search(tab, "rare")
      assert.equal("The filter “inlined” hides 1 match (declined).", tab:text("#matches"))
      tab:click("#unhide button")
      assert.same({ "1 call", 1 }, { tab:text("#matches"), page.row_count(tab) })
    end)

    it("says that the policies agree on a match, and visits it in the first one's view", function()
      local path = shared.scratch():path("both.html")
      assert(preinline.compare(preinline.parse(CALLS), { "none", "all" }, { report = path }))
      tab:visit(path)
      page.search(tab, "main")
      assert.same(
        { "This view hides 1 match on which the policies agree.", "Show in none" },
        { tab:text("#matches"), tab:text("#unhide") }
      )
      tab:press("Enter")
      assert.same({ "main", "none" }, { page.selection(tab).name, tab:text("#colourings [aria-pressed=true]") })
    end)
  end)
end)
