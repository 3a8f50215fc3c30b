-- What the report of one run says: its figures, tables, notes and cards.
local page = require("spec.report.page")
local preinline = require("preinline")
local shared = require("spec.report.shared")
local steering = require("spec.support.steering")
local support = require("spec.support")

local CALLS = require("spec.support.calls")
local TABLES <const> = shared.TABLES

local function kind_of(explanation)
  return explanation.fate == "gap" and explanation.call and "undone" or explanation.fate
end

describe("what the report says #slow #browser", function()
  local tab

  lazy_setup(function()
    tab = shared.tab()
  end)

  describe("of a real profile", function()
    local path, result

    lazy_setup(function()
      path, result = shared.real("xml")
    end)

    it("has in its tables what --explain '*' --json has, and nothing else", function()
      local expected = { declined = {}, blocked = {}, inlined = {}, unasked = {}, undone = {}, rest = {} }
      for rank, explanation in ipairs(result.explanations) do
        explanation.rank = rank
        table.insert(expected[TABLES[kind_of(explanation)]], explanation)
      end
      table.sort(expected.inlined, function(a, b)
        return a.size > b.size or a.size == b.size and a.rank < b.rank
      end)
      tab:visit(path)
      for id, explanations in pairs(expected) do
        local rows = page.calls(tab, id)
        assert.same({ id, #explanations, true }, { id, #rows, #rows >= 5 })
        for index, row in ipairs(rows) do
          local call = explanations[index]
          assert.same(
            { call.readable, call.contexts[1]:match(":([%d.]+) @ [^ ]*$"), call.count, call.size, call.context_count },
            { row.readable, row.site, row.count, row.size, row.contexts }
          )
          local root = call.fate == "budget" and "out of budget in " .. preinline.demangle(call.root):match("^[%w_]+")
          assert.matches(call.reason or root or "", row.why, 1, true)
        end
      end
    end)

    it("gives each fate a figure that the heading, the tables and the plot bear out", function()
      local sums = {}
      for _, call in ipairs(result.explanations) do
        local sum = sums[kind_of(call)] or { calls = 0, contexts = 0, dots = 0 }
        sum.calls, sum.contexts = sum.calls + 1, sum.contexts + call.context_count
        sum.dots, sums[kind_of(call)] = sum.dots + (call.size and 1 or 0), sum
      end
      tab:visit(path)
      assert.equal(result.inlined, page.number(tab:texts(".figure b")[1]))
      assert.equal(result.inlined, sums.inlined.calls + sums.duplicated.calls)
      for kind, sum in pairs(sums) do
        local button = ("#legend [data-kind=%s]"):format(kind)
        tab:click(button)
        local status = tab:text("#matches")
        assert.same({ sum.calls, sum.calls, sum.calls, sum.contexts, sum.dots, { TABLES[kind] } }, {
          page.number(tab:text(button .. " b")),
          page.number(status),
          page.row_count(tab),
          page.number(status:match("standing for (.*)") or status),
          page.number(tab:text("#plot-note")),
          page.tables(tab),
        }, kind)
        local without = tab:text("#plot-note"):match("No dot for (.*)")
        assert.equal(sum.calls - sum.dots, page.number(without or "0"), kind)
        assert.same({}, tab:texts((".cell:not(.dim, [data-kind=%s])"):format(kind)))
      end
    end)

    it("opens on the hottest call that was passed over, with the whole tree", function()
      local hottest = shared.first(result.explanations, function(call)
        return ({ declined = true, blocked = true, unasked = true })[TABLES[kind_of(call)]]
      end)
      tab:visit(path)
      local shown = page.selection(tab)
      assert.same({ hottest.count, hottest.size }, { page.number(shown.Count), page.number(shown.Size) })
      assert.same({ { "all" }, 1 }, { tab:texts("#path button"), #tab:texts(".cell.selected") })
      assert.matches("hottest sampled call that the policy did not inline", tab:text("#opening"))
      assert.equal(TABLES[kind_of(hottest)], page.tables(tab)[1])
    end)
  end)

  describe("of a small profile", function()
    local MARKUP <const> = "</script><img/src=x/onerror=document.title='run'><!--{{data}}%1"

    local function by_count(call)
      return call.count > 160, "<b>" .. call.count
    end

    local function cells()
      return tab:call('() => [...document.querySelectorAll(".cell")].map((c) => `${c.textContent} ${c.dataset.kind}`)')
    end

    it("shows markup as text, and names readably", function()
      local text = CALLS:gsub("%a+", { rare = MARKUP, warm = "_ZNSt6vectorIPcSaIS0_EEixEm" })
      shared.show(preinline.parse(text), by_count, { title = "<i>" })
      tab:click("#declined tbody tr:nth-child(2)")
      assert.same(
        { "policy on <i> · preinline", 0 },
        tab:call('() => [document.title, document.querySelectorAll("img, i").length]')
      )
      assert.same({
        { "leaf", "vector::operator[]:2 in main", "150", "1", "1", "declined: <b>150" },
        { MARKUP, "main:3", "100", "1", "1", "declined: <b>100" },
      }, { page.rows(tab, "declined")[1].cells, page.rows(tab, "declined")[2].cells })
    end)

    it("zooms in on a click, and leads from a call to where it was cut off", function()
      shared.show(preinline.parse(CALLS), function(call)
        return call.callee ~= "hot"
      end)
      tab:click(".cell", "hot")
      assert.same({ "hot declined", "leaf inlined" }, cells())
      tab:click(".cell", "leaf")
      assert.equal("hot", page.selection(tab)["While growing"])
      tab:click("#details button", "hot (declined)")
      assert.same({ "hot", "main:1 @ hot" }, { page.selection(tab).name, tab:text("#details p.code") })
    end)

    it("says when a size is the policy's own", function()
      local halving = {
        extends = "none",
        size = function(call)
          return call.size / 2
        end,
      }
      shared.show(preinline.parse(CALLS), halving)
      assert.same({ "hot", "1 by the policy's own measure" }, { page.selection(tab).name, page.selection(tab).Size })
    end)

    it("says that a bridge was undone or declined, where neither is a mere gap", function()
      local text =
        "[main]:9:1\n 1: 9\n[main:1 @ idle:1 @ cold]:652:652\n 1: 652\n[main:2 @ shut:1 @ cold]:700:700\n 1: 700\n"
      local function only_idle(call)
        return call.callee == "idle"
      end
      shared.show(preinline.parse(text), { gaps = "bridge", should_inline = only_idle })
      assert.same({ "shut declined", "idle undone" }, { table.unpack(cells(), 3, 4) })
      assert.same({}, page.rows(tab, "inlined"))
      tab:click("#undone tbody tr")
      assert.matches("inlined it, but that was undone", page.selection(tab).text)
    end)

    it("says that a gap is one, and where its count comes from", function()
      local text = "[main]:9:1\n 1: 9\n[main:1 @ idle:1 @ cold]:783:783\n 1: 783\n"
      shared.show(preinline.parse(text), { gaps = "bridge", extends = "all" })
      tab:move_to(tab:place_of(".cell", "idle"))
      assert.matches("A gap: ", tab:text("#tooltip"))
      tab:click(".cell", "idle")
      local card = page.selection(tab)
      assert.matches("A gap: ", card.text)
      assert.matches("^783, inferred from", card.Count)
      assert.is_nil(card.Entered)
      tab:click(".cell", "cold")
      assert.same({ "783", "" }, { page.selection(tab).Count, tab:text("#details .gap") })
    end)

    it("says why it opens on a call, and puts that call's table first", function()
      local no_budget = {
        extends = "all",
        budget = function()
          return 0
        end,
      }
      for _, case in ipairs({ { no_budget, "unasked", "did not inline" }, { "all", "inlined", "is the largest" } }) do
        shared.show(preinline.parse(CALLS), case[1], {}, { width = 400 })
        assert.matches(case[3], tab:text("#opening"))
        assert.is_true(page.in_sight(tab, "#opening"))
        assert.same({ case[2], 1 }, { page.tables(tab)[1], #tab:texts("#tables > :first-child [aria-selected=true]") })
      end
      tab:click(".cell", "main")
      assert.equal("", tab:text("#opening"))
    end)

    it("says that a dot's call is left out of the tree, and prints its context", function()
      shared.show(preinline.parse(CALLS), by_count, { report_limit = 3 })
      page.click_dot(tab, 2, 1000)
      assert.same({ "hot", "" }, { tab:text(".cell.selected"), tab:text("#tree-away") })
      page.click_dot(tab, 1, 150)
      assert.same({ {}, "main:2 @ warm:2 @ leaf" }, { tab:texts(".cell.selected"), tab:text("#details p.code") })
      assert.matches("leaf is selected, but left out of the tree", tab:text("#tree-away"))
      assert.matches("left out of the tree", page.selection(tab).text)
    end)

    it("says that the selection lies deeper than the tree is drawn", function()
      local profile, context = preinline.new(), "f0"
      for depth = 1, 320 do
        context = ("%s:1 @ f%d"):format(context, depth)
      end
      profile:add(context):set_count(1, 9)
      shared.show(profile, "none")
      page.search(tab, "f320")
      tab:press("Enter")
      assert.same({ "f320", "" }, { tab:text(".cell.selected"), tab:text("#tree-away") })
      tab:press("Escape", "Escape")
      assert.equal("f320 is selected, but not in this part of the tree.", tab:text("#tree-away"))
    end)

    it("says how many calls a table lacks, and how hot they may be", function()
      shared.show(preinline.parse(CALLS), by_count, { report_limit = 1 })
      assert.equal("The page leaves out 1 more of these, with a count of 100 or less.", tab:text("#declined .note"))
      assert.equal(1, page.check_dots(tab))
    end)

    it("opens when there is no call at all", function()
      shared.show(preinline.parse("[main]:0:0\n 1: 0\n"), "llvm")
      page.search(tab, "main")
      tab:press("Enter")
      assert.same({ "main", "None matches. " }, { page.selection(tab).name, tab:text("#declined .note") })
    end)

    it("has names everywhere, for an MD5 profile with its binary #llvm", function()
      local program <close> = steering.program(true)
      local hashed, path = shared.scratch():path("md5.prof"), shared.scratch():path("md5.html")
      support.json("merge", program.profile, "--md5", "-o", hashed)
      local result =
        support.json("llvm", hashed, "-b", program.binary, "--report", path, "--explain", preinline.guid("main"))
      assert.equal("main", result.explanations[1].callee)
      tab:visit(path)
      assert.no.matches(("%d"):rep(10), tab:text(".cell, td, #details"))
      page.search(tab, "leaf")
      assert.equal(2, page.row_count(tab))
    end)
  end)
end)
