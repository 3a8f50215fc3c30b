local dkjson = require("dkjson")
local preinline = require("preinline")
local support = require("spec.support")

local CALLS = require("spec.support.calls")
local MARKUP = "</script><img/src=x/onerror=document.title='run'><!--{{data}}%1"
local VECTOR = "_ZNSt6vectorIPcSaIS0_EEixEm"

local function policy(call)
  return call.count > 160, "<b>" .. call.count
end

local function write_report(text, limit)
  local scratch <close> = support.scratch()
  local profile <close> = assert(preinline.parse(text))
  assert(preinline.observe(profile, policy, { report = scratch:path("r.html"), report_limit = limit, title = "<i>" }))
  return support.read(scratch:path("r.html"))
end

local function data_of(page)
  return assert(dkjson.decode(page:match('<script id="data"[^>]*>(.-)</script>')))
end

describe("--report", function()
  it("keeps the heaviest contexts, and counts what it leaves out", function()
    local data, shown = data_of(write_report(CALLS, 3)), {}
    for index, row in ipairs(data.contexts.rows) do
      shown[index] = { row[1], data.names.rows[row[2]][1], row[4], row[7] }
    end
    assert.same({ { 0, "main", 4702, "base" }, { 1, "hot", 2800, "inlined" }, { 2, "leaf", 900, "inlined" } }, shown)
    assert.same({ 3, 600 }, { data.left_out.contexts, data.left_out.samples })
  end)

  it("keeps the hottest declined call even if hotter ones fill the page", function()
    local data, counts = data_of(write_report(CALLS, 1)), {}
    for index, row in ipairs(data.calls.rows) do
      counts[index] = row[6]
    end
    assert.same({ 1000, 150 }, counts)
    assert.equal(3, data.left_out.calls)
  end)

  it("is the same whatever the order of the records", function()
    local records = {}
    for record in CALLS:gmatch("%[[^%[]*") do
      table.insert(records, 1, record)
    end
    assert.is_true(write_report(CALLS) == write_report(table.concat(records)))
  end)

  it("does not take a profile's name for a report's", function()
    local scratch <close> = support.scratch()
    local profile = scratch:write("calls.prof", CALLS)
    assert.equal(2, support.preinline("llvm", profile, "--report", profile).status)
    assert.equal(0, support.preinline("llvm", profile, "--report", scratch:path("r.html")).status)
    assert.equal("llvm on calls.prof", data_of(support.read(scratch:path("r.html"))).title)
  end)
end)

local chromium = os.getenv("CHROMIUM") or "chromium"
local describe_in_browser = support.has(chromium) and describe or pending

-- One visit does everything, since a browser is slow to start.
describe_in_browser("the report in a browser #slow", function()
  local seen

  setup(function()
    local scratch <close> = support.scratch()
    local page = write_report((CALLS:gsub("%a+", { rare = MARKUP, warm = VECTOR })))
    local driver = "<script>" .. support.read(support.root .. "/spec/support/report_driver.js") .. "</script>"
    local words = {
      "timeout",
      "60",
      chromium,
      "--headless",
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--window-size=1300,1200",
      "--user-data-dir=" .. scratch:path("browser"),
      "--dump-dom",
      "file://" .. scratch:write("r.html", page .. driver),
    }
    words[#words + 1] = support.must("id -u") == "0\n" and "--no-sandbox" or nil
    local answer = assert(support.must(words):match('data%-seen="([^"]*)"'), "the page's scripts failed")
    seen = dkjson.decode((answer:gsub("%%(%x%x)", function(hex)
      return string.char(tonumber(hex, 16))
    end)))
  end)

  it("draws each context with its decision and a readable name", function()
    assert.same({
      "all",
      "main base",
      "hot inlined",
      "vector::operator[] inlined",
      MARKUP .. " declined",
      "leaf inlined",
      "leaf declined",
    }, seen.cells)
    assert.near(2800 / 4702, seen.hot_share, 0.01)
  end)

  it("gives the share of all call counts that is inlined", function()
    assert.equal("89.4%of all call counts are inlined", seen.figures[2])
  end)

  it("shows markup as text", function()
    assert.equal("policy on <i> · preinline", seen.title)
    assert.equal(0, seen.injected)
    assert.same({ MARKUP, "main:3", "100", "1", "<b>100" }, seen.declined[2])
  end)

  it("lists the hottest calls declined and the costliest inlined", function()
    assert.same({ "leaf", "vector::operator[]:2", "150", "1", "<b>150" }, seen.declined[1])
    assert.same({ "hot", "vector::operator[]", "leaf" }, seen.inlined)
  end)

  it("zooms in on a click, and out with Escape", function()
    assert.same({ "hot inlined", "leaf inlined" }, seen.zoomed)
    assert.same({ "all", "main", "hot" }, seen.path)
    assert.matches("main:1 @ hot", seen.details, 1, true)
    assert.equal("main base", seen.zoomed_out[1])
  end)

  it("searches readable names, and visits the matches", function()
    assert.same({ "vector::operator[] inlined" }, seen.found)
    assert.matches("^1 context matches", seen.matches)
    assert.same({ "vector::operator[]" }, seen.found_inlined)
    assert.matches(VECTOR, seen.visited, 1, true)
  end)

  it("filters by decision", function()
    assert.same({ MARKUP .. " declined", "leaf declined" }, seen.only_declined)
  end)

  it("plots a dot that selects its call", function()
    assert.is_true(seen.dot_painted)
    assert.equal("hot", seen.dot_selects)
  end)
end)
