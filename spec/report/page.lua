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

-- The script turns the pages itself, since each real click would wait for a page to be painted.
local READ_ROWS <const> = [[(id, most = Infinity) => {
  const turn = (name) => [...document.querySelectorAll(`#${id} .pager [aria-disabled=false]`)]
    .filter((button) => button.textContent === name).map((button) => button.click()).length;
  const rows = [];
  while (turn("Previous"));
  do {
    for (const row of document.querySelectorAll(`#${id} tbody tr`)) {
      const cells = [...row.cells].map((cell) => cell.innerText.trim());
      rows.push({ name: row.querySelector("[title]")?.title, cells });
    }
  } while (rows.length < most && turn("Next"));
  return rows;
}]]

-- The rows of a table, on all its pages unless `most` stops that sooner.
function page.rows(tab, id, most)
  return tab:call(READ_ROWS, id, most)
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
    [[async (...values) => {
      const svg = document.querySelector("#plot svg");
      svg.scrollIntoView({ block: "center" });
      await new Promise(requestAnimationFrame);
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

-- Searches for a pattern. The page's next timer, which waits for a pause in the typing, is made to fire at once.
function page.search(tab, pattern)
  tab:press("/")
  tab:call("() => { const real = setTimeout; setTimeout = (action) => (setTimeout = real)(action); }")
  tab:paste(pattern)
  page.wait_for_search(tab, pattern)
end

function page.wait_for_search(tab, pattern)
  tab:wait_until("(pattern) => view.query === pattern", pattern)
end

-- The text in the search box.
function page.typed(tab)
  return tab:call('() => document.getElementById("search").value')
end

-- The ids of the tables that are shown, from the top.
function page.tables(tab)
  return tab:call('() => [...document.querySelectorAll("#tables section:not([hidden])")].map(({ id }) => id)')
end

-- Checks that the plot's note accounts for each figure in the legend. Returns how many calls have no size.
function page.check_dots(tab)
  local sizeless = 0
  for _, label in ipairs(tab:texts("#legend button")) do
    tab:click("#legend button", label)
    local note = tab:text("#plot-note")
    local without, left_out = note:match("No dot for (.*)") or "0", note:match("leaves out (.*)") or "0"
    local sum = page.number(note) + page.number(without) + page.number(left_out)
    assert(sum == page.number(label:match("%S+$")), label .. ", but " .. note)
    sizeless = sizeless + page.number(without)
  end
  return sizeless
end

-- The id of the nearest element with one, from the focus outwards.
function page.focused(tab)
  return tab:call('() => document.activeElement.closest("[id]")?.id')
end

return page
