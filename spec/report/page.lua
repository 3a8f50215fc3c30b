-- Reads the report as a user sees it, and works it with real clicks and keys.
local dkjson = require("dkjson")
local support = require("spec.support")

local page = { ROWS = 50 }

-- The data that a page's file holds.
function page.data(path)
  return assert(dkjson.decode(support.read(path):match('<script id="data"[^>]*>(.-)</script>')))
end

function page.number(text)
  return tonumber((text:match("^[%d,.]*"):gsub(",", "")))
end

local READ_ROWS <const> = [[(id) => [...document.querySelectorAll(`#${id} tbody tr`)].map((row) => ({
  name: row.querySelector("[title]")?.title,
  cells: [...row.cells].map((cell) => cell.innerText.trim()),
}))]]

-- The rows of a table, on all its pages unless `most` stops that sooner.
function page.rows(tab, id, most)
  local rows, pager = {}, ("#%s .pager button"):format(id)
  for _ = 2, page.number(tab:text(("#%s .range"):format(id)) .. " ") or 0, page.ROWS do
    tab:click(pager, "Previous")
  end
  repeat
    for _, row in ipairs(tab:call(READ_ROWS, id)) do
      rows[#rows + 1] = row
    end
    local is_last = #rows >= (most or math.huge) or tab:texts(pager .. "[aria-disabled=false]")[1] ~= "Next"
    if not is_last then
      tab:click(pager, "Next")
    end
  until is_last
  return rows
end

-- The rows of a table of calls, by what their cells mean.
function page.calls(tab, id, most)
  local calls = {}
  for index, row in ipairs(page.rows(tab, id, most)) do
    local callee, caller, count, size, contexts, why = table.unpack(row.cells)
    calls[index] = { readable = row.name, callee = callee, site = (caller .. " "):match(":([%d.]+) "), why = why }
    calls[index].count, calls[index].size = page.number(count), page.number(size)
    calls[index].contexts = page.number(contexts)
  end
  return calls
end

-- How many rows the tables that are shown say that they have.
function page.row_count(tab)
  local count = 0
  for _, range in ipairs(tab:texts("#tables .range")) do
    count = count + (page.number(range:match(" of (.*)") or "") or 0)
  end
  return count
end

-- The selection's facts by their terms, with its `name` and all its `text`.
function page.selection(tab)
  local facts = { name = tab:text("#selected"), text = tab:text("#details") }
  local values = tab:texts("#details dd")
  for index, term in ipairs(tab:texts("#details dt")) do
    facts[term] = values[index]
  end
  return facts
end

-- Whether the first match is in the window, and nothing lies over its middle.
function page.in_sight(tab, selector)
  return tab:call(
    [[(selector) => {
      const element = document.querySelector(selector);
      const { left, top, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(left + width / 2, top + height / 2));
    }]],
    selector
  )
end

-- Clicks the plot where its axes put this size and count. They are logarithmic in one more than the value.
function page.click_dot(tab, size, count)
  local place = tab:call(
    [[(...values) => {
      const svg = document.querySelector("#plot svg");
      svg.scrollIntoView({ block: "center" });
      const { left, top } = svg.getBoundingClientRect();
      return values.map((value, axis) => {
        const [zero, ten] = [...svg.children[axis].querySelectorAll(".tick")].map((tick) => {
          const { e, f } = tick.transform.baseVal[0].matrix;
          return (axis ? top + f : left + e) - 0.5;
        });
        return zero + ((ten - zero) * Math.log1p(value)) / Math.log1p(10);
      });
    }]],
    size,
    count
  )
  tab:click_at(table.unpack(place))
  return table.unpack(place)
end

function page.search(tab, pattern)
  tab:press(page.focused(tab) == "search" and "Shift+Home" or "/")
  tab:type(pattern)
  -- Timers fire in order, and the page's own, which waits for a pause, is the shorter.
  tab:call("() => new Promise((done) => setTimeout(done, 150))")
end

-- The id of the nearest element with one, from the focus outwards.
function page.focused(tab)
  return tab:call('() => document.activeElement.closest("[id]")?.id')
end

return page
