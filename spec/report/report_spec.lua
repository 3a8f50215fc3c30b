-- What a report's file holds. The other specs in this folder look at it in a browser.
local page = require("spec.report.page")
local preinline = require("preinline")
local random_contexts = require("spec.support.random_contexts")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

local function by_count(call)
  return call.count > 160
end

describe("--report", function()
  local scratch
  before_each(function()
    scratch = support.scratch()
  end)
  after_each(function()
    scratch:close()
  end)

  local function write(text, options, policy)
    options.report = scratch:path("r.html")
    return options.report, assert(preinline.observe(assert(preinline.parse(text)), policy or by_count, options))
  end

  local function totals(data)
    local found = {}
    for _, sums in ipairs(data.call_lists[1].colourings.decision.totals) do
      found[sums.kind] = sums
    end
    return found
  end

  it("draws the heaviest contexts, and counts what it leaves out", function()
    local data, drawn = page.data((write(CALLS, { report_limit = 3 }))), {}
    for row, weight in ipairs(data.contexts.weight) do
      drawn[row] = { data.contexts.parent[row], data.names.symbol[data.contexts.name[row]], weight }
    end
    assert.same({ { 0, "main", 4702 }, { 1, "hot", 2800 }, { 2, "leaf", 900 } }, drawn)
    assert.equal(3, data.contexts.left_out)
  end)

  it("keeps the hottest call of each kind even if hotter ones fill the page, and counts all", function()
    local data = page.data((write(CALLS, { report_limit = 1 })))
    assert.same({ 1000, 150, 1 }, data.call_lists[1].calls.count)
    assert.same({ 2, 100 }, { totals(data).declined.calls, totals(data).declined.hottest_left_out })
  end)

  it("has totals that bear out the run's summary", function()
    for seed = 1, 24 do
      local policy = {
        gaps = seed % 2 == 0 and "bridge" or nil,
        cycles = seed % 3 == 0 and "defer" or nil,
        should_inline = function(call)
          return ({ true, true, false, "never", "duplicate" })[(call.count + call.depth + seed) % 5 + 1]
        end,
      }
      local path, result = write(random_contexts(seed), { report_limit = 5 }, policy)
      local found = setmetatable(totals(page.data(path)), {
        __index = function()
          return { calls = 0 }
        end,
      })
      assert.same(
        { result.inlined, result.forbidden },
        { found.inlined.calls + found.duplicated.calls, found.forbidden.calls },
        seed
      )
    end
  end)

  it("gives a difference its hottest context, whichever the others were folded into", function()
    local function only_g(call)
      return call.callee == "g"
    end
    for _, counts in ipairs({ { 10, 500 }, { 500, 10 } }) do
      local profile <close> = preinline.new()
      for index, root in ipairs({ "a", "b" }) do
        for _, context in ipairs({ root, root .. ":1 @ f", root .. ":1 @ f:1 @ g" }) do
          profile:add(context):set_count(1, counts[index])
        end
      end
      local path = scratch:path("both.html")
      assert(preinline.compare(profile, { "none", only_g }, { report = path }))
      local data = page.data(path)
      local calls = data.call_lists[1].calls
      assert.same({ { 510 }, { 2 }, 500 }, { calls.count, calls.contexts, data.contexts.entry[calls.hottest[1]] })
    end
  end)

  it("is the same whatever the order of the records", function()
    local records = {}
    for record in CALLS:gmatch("%[[^%[]*") do
      table.insert(records, 1, record)
    end
    assert.is_true(support.read((write(CALLS, {}))) == support.read((write(table.concat(records), {}))))
  end)

  it("refuses a wrong path before any work, in every command", function()
    local profile, ran = scratch:write("calls.prof", CALLS), scratch:path("ran")
    local link = scratch:path("link.html")
    support.must({ "ln", "-s", profile, link })
    local measure = { "--measure", "touch " .. ran .. "; echo a=1 {}", "--state", scratch:path("state") }
    for _, words in ipairs({
      { "llvm", profile },
      { "compare", "llvm", "all", "-p", profile, table.unpack(measure) },
      { "sweep", "llvm", profile, "--vary", "limit_min=1,2", table.unpack(measure) },
      { "tune", "llvm", profile, "--minimize", "a", "--budget", "4", table.unpack(measure) },
    }) do
      for path, status in pairs({ [profile] = 2, [link] = 2, [scratch:path("missing/r.html")] = 1 }) do
        local last = #words
        words[last + 1], words[last + 2] = "--report", path
        assert.equal(status, support.preinline(table.unpack(words)).status, words[1])
        words[last + 1], words[last + 2] = nil, nil
      end
    end
    assert.same({ CALLS, false }, { support.read(profile), support.exists(ran) })
  end)

  it("refuses to write over a tuned policy, or a log over the rebuilt binary", function()
    local profile, both, binary =
      scratch:write("calls.prof", CALLS), scratch:path("x.html"), scratch:write("app.csv", "ELF")
    local tune = { "--measure", "echo a=1 {}", "--minimize", "a", "--budget", "4", "-o", both, "--report", both }
    assert.matches("named for two outputs", support.preinline("tune", "llvm", profile, table.unpack(tune)).stderr)
    local result = support.preinline("llvm", profile, "--rebuilt", binary, "--log", binary, "--report", both)
    assert.matches("is one of the inputs", result.stderr)
  end)

  it("refuses a limit of nothing", function()
    local options = { report = scratch:path("r.html"), report_limit = 0 }
    assert.same(
      { nil, "report_limit must be at least 1" },
      { preinline.observe(preinline.parse(CALLS), "all", options) }
    )
  end)

  it("takes --rebuilt only with a page to show it on", function()
    local result = support.preinline("llvm", scratch:write("calls.prof", CALLS), "--rebuilt", "app")
    assert.same({ 2, "--rebuilt needs --report" }, { result.status, result.stderr:match("error: ([^\n]*)") })
  end)
end)
