-- Moving about the report of one run, with real clicks and keys, and what stays in sight.
local page = require("spec.report.page")
local preinline = require("preinline")
local shared = require("spec.report.shared")

local CALLS = require("spec.support.calls")

describe("moving about the report #slow #browser", function()
  local tab

  lazy_setup(function()
    tab = shared.tab()
  end)

  describe("of a real profile", function()
    local path, result

    lazy_setup(function()
      path, result = shared.real("image")
    end)

    local function assert_nothing_is_cut()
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
    end

    for _, width in ipairs({ 1280, 400 }) do
      it(("cuts no text, and shows the selection in sight and in each view, %d pixels wide"):format(width), function()
        local function assert_marked(count)
          tab:settle()
          assert.is_true(page.in_sight(tab, "#selected") and page.in_sight(tab, "#details .verdict"))
          assert.is_true(page.in_sight(tab, ".cell.selected"))
          assert.equal(count, page.number(page.selection(tab).Count))
          assert.same({ 1, 1 }, { #tab:texts(".cell.selected"), #tab:texts("#plot .ring") })
          assert.equal(count, page.number(tab:text("[aria-selected=true] [data-title=Count]")))
        end
        tab:visit(path, { width = width })
        assert_nothing_is_cut()
        local third = page.calls(tab, "unasked", 1)[3]
        tab:click("#unasked tbody tr:nth-child(3)")
        assert.is_true(tab:call("() => scrollY > 500") and page.in_sight(tab, "[aria-selected=true]"))
        assert_marked(third.count)

        local hottest = shared.first(result.explanations, function(call)
          return call.size
        end)
        page.click_dot(tab, hottest.size, hottest.count)
        assert_marked(hottest.count)

        tab:call("() => scrollTo(0, 0)")
        page.search(tab, "stbi_*")
        for _, key in ipairs({ "Enter", "Shift+Enter" }) do
          tab:press(key)
          tab:settle()
          assert.is_true(page.in_sight(tab, ".cell.selected") and page.in_sight(tab, "#search"), key)
        end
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
        for _ = 1, 20 do
          if page.focused(tab) == id then
            return
          end
          tab:press("Shift+Tab")
        end
        error("Shift+Tab does not reach " .. id)
      end
      tab:emulate({ width = 1280 })
      tab:settle()
      local rows = page.calls(tab, "declined", page.ROWS + 2)
      tab:click("#declined .pager button", "Previous")
      assert.equal(1, page.number(tab:text("#declined .range")))
      tab:press("Shift+Tab")
      tab:press("Home", "ArrowDown")
      assert.equal(rows[2].count, page.number(page.selection(tab).Count))
      for _ = 1, page.ROWS // 10 do
        tab:press("PageDown")
      end
      assert.same(
        { rows[page.ROWS + 2].count, "declined", page.ROWS + 1 },
        { page.number(page.selection(tab).Count), page.focused(tab), page.number(tab:text("#declined .range")) }
      )

      tab_to("plot")
      local count = page.number(page.selection(tab).Count)
      tab:press("ArrowDown", "ArrowDown", "ArrowDown")
      assert.is_true(page.number(page.selection(tab).Count) < count)

      tab_to("tree-frame")
      local callee = tab:text("#details p.code")
      tab:press("ArrowUp", "Enter")
      assert.equal(callee:match("^(.*):[%d.]+ @ "), tab:text("#details p.code"))
      assert.equal(page.selection(tab).name, tab:text("#path [aria-pressed=true]"):match("[^ ]*$"))

      tab_to("legend")
      tab:press("ArrowRight", "Enter")
      assert.same(
        { "legend", tab:texts("#legend button")[2] },
        { page.focused(tab), tab:text("#legend [aria-pressed=true]") }
      )
    end)

    it("gives back the whole tree and the start of each table for Esc, after a search has zoomed", function()
      tab:visit(path)
      local function tables()
        return {
          tab:texts(".range"),
          tab:call('() => [...document.querySelectorAll(".scroll")].map((e) => e.scrollTop)'),
        }
      end
      local start = tables()
      local cells = #tab:texts(".cell:not(.selected)")
      tab:click("#legend [data-kind=inlined]")
      page.search(tab, "stbi_*")
      tab:press("Shift+Enter")
      assert.is_true(#tab:texts("#path button") > 1)
      tab:press("Escape", "Escape", "Escape")
      assert.are_not.same(start, tables())
      tab:press("Escape")
      assert.same(start, tables())
      assert.same(
        { { "all" }, "", { "all" } },
        { tab:texts("#path button"), tab:text("#matches"), tab:texts(".cell.dim") }
      )
      assert.near(cells, #tab:texts(".cell"), 30)
    end)

    it("is as it was left, after Back", function()
      local function state()
        local typed = page.typed(tab)
        return { typed, tab:text("#matches"), page.row_count(tab), tab:text("#path"), #tab:texts(".cell.dim") }
      end
      tab:visit(path)
      tab:click("#legend [data-kind=declined]")
      page.search(tab, "stbi__*")
      tab:press("Enter")
      local before = state()
      tab:leave_and_come_back()
      assert.same(before, state())
      tab:load("Page.reload")
      assert.same(before, state())
    end)

    it("keeps every label readable while searching, in dark and in light colours", function()
      tab:visit(path)
      page.search(tab, "stbi__jpeg")
      assert.is_true(#tab:texts(".cell.dim") > 10 and #tab:texts(".cell:not(.dim)") > 0)
      for _, dark in ipairs({ true, false }) do
        tab:emulate({ dark = dark })
        tab:wait_until('(dark) => matchMedia("(prefers-color-scheme: dark)").matches === dark', dark)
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
      end
    end)
  end)

  describe("of a small profile", function()
    before_each(function()
      shared.show(preinline.parse(CALLS), "none")
    end)

    local function state()
      return { page.selection(tab).name, tab:text("#path [aria-pressed=true]"), tab:text("#matches") }
    end

    it("takes a double click for one click, though the first has redrawn the page", function()
      tab:double_click(".cell", "main")
      assert.same({ "main", "main", "" }, state())
      tab:double_click(".cell", "hot")
      assert.same({ "hot", "hot", "" }, state())
      tab:double_click(".cell", "hot")
      assert.same({ "hot", "hot", "" }, state())
      tab:double_click("#legend [data-kind=declined]")
      assert.matches("^declined", tab:text("#legend [aria-pressed=true]"))
    end)

    it("drops the tooltip when the view changes under a resting pointer", function()
      tab:press("/")
      tab:move_to(tab:place_of(".cell", "warm"))
      assert.matches("^warm", tab:text("#tooltip"))
      tab:paste("leaf")
      page.wait_for_search(tab, "leaf")
      assert.equal("", tab:text("#tooltip"))
    end)

    it("goes Back and Forward through zooms, fates and searches, but not through each pattern", function()
      local states = { state() }
      tab:click(".cell", "warm")
      states[2] = state()
      tab:click("#legend [data-kind=declined]")
      states[3] = state()
      page.search(tab, "le")
      page.search(tab, "leaf")
      for index = 3, 1, -1 do
        tab:go(-1)
        assert.same({ states[index], "" }, { state(), page.typed(tab) })
      end
      tab:go(1)
      assert.same(states[2], state())
    end)

    it("keeps an empty selection for Back", function()
      tab:press("Escape")
      tab:click(".cell", "warm")
      tab:go(-1)
      assert.same({ "Nothing is selected", "all", "" }, state())
    end)
  end)
end)
