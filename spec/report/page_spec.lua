-- The report of one run, opened as a file and worked with real clicks and keys.
local browser = require("spec.report.browser")
local name_cases = require("spec.report.name_cases")
local page = require("spec.report.page")
local preinline = require("preinline")
local steering = require("spec.support.steering")
local support = require("spec.support")

local CALLS = require("spec.support.calls")
local PROFILES <const> = support.root .. "/workloads/profiles/"

-- On a real profile, this gives every fate.
local POLICY <const> = [[return {
  gaps = "bridge",
  budget = function(func) return func.size * 12 end,
  should_inline = function(call)
    local answer = call.count >= 8 * call.size and (call.count % 7 > 0 or "duplicate") or call.size > 60 and "never"
    return answer, ("a reason that is too long for any one line of a table, with a count of %d"):format(call.count)
  end,
}]]

local TABLES <const> = {
  declined = "declined",
  forbidden = "declined",
  blocked = "blocked",
  inlined = "inlined",
  duplicated = "inlined",
  budget = "unasked",
  callee_first = "unasked",
  parent_empty = "unasked",
  dropped = "unasked",
  undone = "undone",
  base = "rest",
  gap = "rest",
}

local function kind_of(explanation)
  return explanation.fate == "gap" and explanation.call and "undone" or explanation.fate
end

local function first(list, test)
  for _, item in ipairs(list) do
    if test(item) then
      return item
    end
  end
  error("there is none")
end

describe("the report in a browser #slow #browser", function()
  local scratch, tab, policy

  lazy_setup(function()
    scratch, tab = support.scratch(), browser.open()
    policy = scratch:write("every_fate.lua", POLICY)
  end)
  lazy_teardown(function()
    tab:close()
    scratch:close()
  end)

  local function write(name, profile, chosen, options)
    options.report = scratch:path(name)
    return options.report, assert(preinline.observe(assert(profile), chosen, options))
  end

  describe("of a real profile", function()
    local path, result

    lazy_setup(function()
      path = scratch:path("xml.html")
      result = support.json(policy, PROFILES .. "xml.prof", "--explain", "*", "--report", path)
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
          tab:call('() => [...document.querySelectorAll("#tables section:not([hidden])")].map(({ id }) => id)'),
        }, kind)
        assert.same({}, tab:texts((".cell:not(.dim, [data-kind=%s])"):format(kind)))
      end
    end)

    it("opens on the hottest call that was passed over, with the whole tree", function()
      local hottest = first(result.explanations, function(call)
        return ({ declined = true, blocked = true, unasked = true })[TABLES[kind_of(call)]]
      end)
      tab:visit(path)
      local shown = page.selection(tab)
      assert.same({ hottest.count, hottest.size }, { page.number(shown.Count), page.number(shown.Size) })
      assert.same({ { "all" }, 1 }, { tab:texts("#path button"), #tab:texts(".cell.selected") })
    end)

    for _, width in ipairs({ 1280, 400 }) do
      it(("shows the selection in sight and in each view, %d pixels wide"):format(width), function()
        local function assert_marked(count)
          assert.is_true(page.in_sight(tab, "#selected") and page.in_sight(tab, "#details .verdict"))
          assert.equal(count, page.number(page.selection(tab).Count))
          assert.same({ 1, 1 }, { #tab:texts(".cell.selected"), #tab:texts("#plot .ring") })
          assert.equal(count, page.number(tab:text("[aria-selected=true] [data-title=Count]")))
        end
        tab:visit(path, { width = width })
        local third = page.calls(tab, "unasked", 1)[3]
        tab:click("#unasked tbody tr:nth-child(3)")
        assert.is_true(tab:call("() => scrollY > 500") and page.in_sight(tab, "[aria-selected=true]"))
        assert_marked(third.count)

        local hottest = first(result.explanations, function(call)
          return call.size
        end)
        page.click_dot(tab, hottest.size, hottest.count)
        assert_marked(hottest.count)
        tab:call('() => document.getElementById("tree-frame").scrollIntoView({ block: "nearest" })')
        assert.is_true(page.in_sight(tab, ".cell.selected"))
      end)

      it(("cuts no number and no reason, %d pixels wide"):format(width), function()
        tab:visit(path, { width = width })
        assert.same(
          {},
          tab:call([[() => [...document.querySelectorAll("html, .scroll, td, .figure, #details")]
            .filter((each) => each.scrollWidth > each.clientWidth
              || each.matches("td") && each.scrollHeight > each.clientHeight)
            .map((each) => each.textContent.slice(0, 50))]])
        )
        local lines = [[() => Math.max(...[...document.querySelectorAll("td.number")].map((cell) => {
          const range = document.createRange();
          range.selectNodeContents(cell);
          return range.getClientRects().length;
        }))]]
        assert.equal(1, tab:call(lines))
      end)
    end

    it("is all in reach of the keyboard", function()
      tab:visit(path, { width = 400 })
      local stops = {}
      for count = 1, 20 do
        tab:press("Tab")
        stops[page.focused(tab) or ""] = stops[page.focused(tab) or ""] or count
      end
      for _, id in ipairs({ "search", "legend", "tree-frame", "plot", "declined", "inlined", "unasked", "fold" }) do
        assert.is_number(stops[id], id)
      end
      assert.is_true(stops.unasked <= 12)

      local function tab_to(id)
        tab:visit(path)
        for _ = 1, stops[id] do
          tab:press("Tab")
        end
        return page.selection(tab).text
      end
      local rows = page.calls(tab, "unasked", page.ROWS + 2)
      tab_to("unasked")
      tab:press("Home", "ArrowDown")
      assert.equal(rows[2].count, page.number(page.selection(tab).Count))
      for _ = 1, page.ROWS // 10 do
        tab:press("PageDown")
      end
      assert.same(
        { rows[page.ROWS + 2].count, "unasked", page.ROWS + 1 },
        { page.number(page.selection(tab).Count), page.focused(tab), page.number(tab:text("#unasked .range")) }
      )

      tab_to("tree-frame")
      local callee = tab:text("#details p.code")
      tab:press("ArrowUp", "Enter")
      assert.equal(callee:match("^(.*):[%d.]+ @ "), tab:text("#details p.code"))
      assert.equal(page.selection(tab).name, tab:text("#path [aria-pressed=true]"):match("[^ ]*$"))

      tab_to("plot")
      local count = page.number(page.selection(tab).Count)
      tab:press("ArrowDown", "ArrowDown", "ArrowDown")
      assert.is_true(page.number(page.selection(tab).Count) < count)

      tab_to("legend")
      tab:press("ArrowRight", "Enter")
      assert.same(
        { "legend", tab:texts("#legend button")[2] },
        { page.focused(tab), tab:text("#legend [aria-pressed=true]") }
      )
    end)

    it("gives the whole tree back for Esc, after a search has zoomed", function()
      tab:visit(path)
      local cells = #tab:texts(".cell:not(.selected)")
      tab:click("#legend [data-kind=inlined]")
      page.search(tab, "xmlXPath*")
      tab:press("Enter")
      assert.is_true(#tab:texts("#path button") > 1)
      tab:press("Escape", "Escape", "Escape", "Escape")
      assert.same(
        { { "all" }, "", { "all" } },
        { tab:texts("#path button"), tab:text("#matches"), tab:texts(".cell.dim") }
      )
      assert.near(cells, #tab:texts(".cell"), 30)
    end)

    it("is as it was left, after Back", function()
      local function state()
        local typed = tab:call('() => document.getElementById("search").value')
        return { typed, tab:text("#matches"), page.row_count(tab), tab:text("#path"), #tab:texts(".cell.dim") }
      end
      tab:visit(path)
      tab:click("#legend [data-kind=declined]")
      page.search(tab, "xmlParse*")
      tab:press("Enter")
      local before = state()
      tab:leave_and_come_back()
      assert.same(before, state())
      tab:load("Page.reload")
      assert.same(before, state())
    end)

    for _, scheme in ipairs({ "dark", "light" }) do
      it(("keeps every label readable while searching, in %s colours"):format(scheme), function()
        tab:visit(path, { dark = scheme == "dark" })
        page.search(tab, "xmlXPathNext")
        assert.is_true(#tab:texts(".cell.dim") > 10 and #tab:texts(".cell:not(.dim)") > 0)
        local least = tab:call([[() => {
          const light = (colour) => colour.match(/[\d.]+/g).slice(0, 3)
            .reduce((sum, part, at) => sum + [0.2126, 0.7152, 0.0722][at] * (part / 255) ** 2.2, 0.05);
          return Math.min(...[...document.querySelectorAll(".cell")].map((cell) => {
            const { color, backgroundColor, opacity } = getComputedStyle(cell);
            const ratio = light(color) / light(backgroundColor);
            return opacity * Math.max(ratio, 1 / ratio);
          }));
        }]])
        assert.is_true(least >= 4.5, least)
      end)
    end
  end)

  describe("of a program with many templates", function()
    local path, input

    local function explain(pattern)
      return assert(preinline.observe(input:clone(), policy, { explain = pattern })).explanations
    end

    lazy_setup(function()
      input = assert(preinline.read(PROFILES .. "docs.prof"))
      path = write("docs.html", input:clone(), policy, { report_limit = 100000 })
      tab:visit(path)
    end)
    before_each(function()
      tab:press("Escape", "Escape", "Escape")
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

    it("selects a call's hottest context, and says how many it stands for", function()
      local call = first(explain("parse_cbor_internal"), function(each)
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
    local MARKUP <const> = "</script><img/src=x/onerror=document.title='run'><!--{{data}}%1"

    local function by_count(call)
      return call.count > 160, "<b>" .. call.count
    end

    local function cells()
      return tab:call('() => [...document.querySelectorAll(".cell")].map((c) => `${c.textContent} ${c.dataset.kind}`)')
    end

    it("finds for each pattern the calls that --explain does", function()
      tab:visit((write("names.html", name_cases.profile(), "none", {})))
      for _, case in ipairs(name_cases.CASES) do
        page.search(tab, case.pattern)
        local found = tab:call("() => view.matches.map((call) => call.name.symbol).sort()")
        assert.same({ case.symbols, #case.symbols }, { found, page.row_count(tab) }, case.pattern)
      end
    end)

    it("ignores case only if nothing matches otherwise", function()
      tab:visit((write("case.html", name_cases.profile(), "none", {})))
      for pattern, count in pairs({ PARSE = 1, ["LEXER*::Scan"] = 1, Cart = 1 }) do
        page.search(tab, pattern)
        assert.equal(count, page.row_count(tab), pattern)
      end
    end)

    it("shows markup as text, and names readably", function()
      local text = CALLS:gsub("%a+", { rare = MARKUP, warm = "_ZNSt6vectorIPcSaIS0_EEixEm" })
      tab:visit((write("markup.html", preinline.parse(text), by_count, { title = "<i>" })))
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
      local path = write("zoom.html", preinline.parse(CALLS), function(call)
        return call.callee ~= "hot"
      end, {})
      tab:visit(path)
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
      tab:visit((write("own.html", preinline.parse(CALLS), halving, {})))
      assert.same({ "hot", "1 by the policy's own measure" }, { page.selection(tab).name, page.selection(tab).Size })
    end)

    it("says that a bridge was undone or declined, where neither is a mere gap", function()
      local text =
        "[main]:9:1\n 1: 9\n[main:1 @ idle:1 @ cold]:652:652\n 1: 652\n[main:2 @ shut:1 @ cold]:700:700\n 1: 700\n"
      local function only_idle(call)
        return call.callee == "idle"
      end
      tab:visit((write("gaps.html", preinline.parse(text), { gaps = "bridge", should_inline = only_idle }, {})))
      assert.same({ "shut declined", "idle undone" }, { table.unpack(cells(), 3, 4) })
      assert.same({}, page.rows(tab, "inlined"))
      tab:click("#undone tbody tr")
      assert.matches("inlined it, but that was undone", page.selection(tab).text)
    end)

    it("says that a dot's call is left out of the tree, and prints its context", function()
      tab:visit((write("few.html", preinline.parse(CALLS), by_count, { report_limit = 3 })))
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
      tab:visit((write("deep.html", profile, "none", {})))
      page.search(tab, "f320")
      tab:press("Enter")
      assert.same({ "f320", "" }, { tab:text(".cell.selected"), tab:text("#tree-away") })
      tab:press("Escape", "Escape")
      assert.equal("f320 is selected, but not in this part of the tree.", tab:text("#tree-away"))
    end)

    it("says how many calls a table lacks, and how hot they may be", function()
      tab:visit((write("one.html", preinline.parse(CALLS), by_count, { report_limit = 1 })))
      assert.equal("The page leaves out 1 more of these, with a count of 100 or less.", tab:text("#declined .note"))
    end)

    it("opens when there is no call at all", function()
      tab:visit((write("none.html", preinline.parse("[main]:0:0\n 1: 0\n"), "llvm", {})))
      page.search(tab, "main")
      tab:press("Enter")
      assert.same({ "main", "None matches. " }, { page.selection(tab).name, tab:text("#declined .note") })
    end)

    it("has names everywhere, for an MD5 profile with its binary #llvm", function()
      local program <close> = steering.program(true)
      local hashed, path = scratch:path("md5.prof"), scratch:path("md5.html")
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
