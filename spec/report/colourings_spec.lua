-- The report's answers to the next question: what clang did, where policies differ, and how settings measure.
local dkjson = require("dkjson")
local page = require("spec.report.page")
local shared = require("spec.report.shared")
local steering = require("spec.support.steering")
local support = require("spec.support")

local CALLS = require("spec.support.calls")
local IMAGE <const> = shared.PROFILES .. "image.prof"

describe("the report in a browser #slow #browser", function()
  local scratch, tab, path

  lazy_setup(function()
    scratch, tab = shared.scratch(), shared.tab()
    path = scratch:path("page.html")
  end)

  it("colours each call by what clang did, as verify tells it #llvm", function()
    local program <close> = steering.program(true)
    local policy = scratch:write("p.lua", 'return function(call) return call.site ~= "3" end')
    local output, log, labelled = scratch:path("out.prof"), scratch:path("log.jsonl"), scratch:path("labelled.jsonl")
    support.json(policy, program.profile, "-b", program.binary, "-o", output, "--log", log)
    local written, rebuilt = support.read(output), program:build("rebuilt", { "-fprofile-sample-use=" .. output })
    support.json(policy, program.profile, "-b", program.binary, "-o", output, "--report", path, "--rebuilt", rebuilt)
    assert.is_true(written == support.read(output))
    local verdict = support.json("verify", output, rebuilt, "--join", log, "-o", labelled)
    -- The call to mid is never asked about, so the log lacks it.
    local expected = { honoured = {}, refused = {}, anyway = { "main:2 mid" }, left = {} }
    for line in io.lines(labelled) do
      local row = dkjson.decode(line)
      local ids = row.answer and { inlined = "honoured", call = "refused" } or { inlined = "anyway", call = "left" }
      table.insert(expected[ids[row.outcome]], ("%s:%s %s"):format(row.caller, row.site, row.readable:match("%w+")))
    end

    tab:visit(path)
    assert.equal(("%dmarks honoured, of %d"):format(verdict.honoured, verdict.marked), tab:texts(".figure")[1])
    for id, calls in pairs(expected) do
      local shown = {}
      for index, row in ipairs(page.rows(tab, id)) do
        shown[index] = row.cells[2]:match("%S+") .. " " .. row.cells[1]
      end
      table.sort(shown)
      table.sort(calls)
      assert.same({ id, calls, true }, { id, shown, #shown > 0 })
    end
    assert.matches("^slow", page.selection(tab).name)
    assert.matches("refused the mark (never-inlined: ", page.selection(tab).text, 1, true)
    assert.matches("^slow", tab:text(".cell.selected[data-kind=refused]"))
    assert.matches("hottest mark that clang did not honour", tab:text("#opening"))
    assert.is_true(page.check_dots(tab) > 0)
    tab:click("#colourings button", "p.lua")
    assert.matches("^slow", tab:text(".cell.selected[data-kind=duplicated]"))
  end)

  it("leaves an earlier page as it was if the rebuilt binary is another program #llvm", function()
    local program <close> = steering.program(true)
    support.write(path, "earlier")
    local result = support.preinline("llvm", IMAGE, "--report", path, "--rebuilt", program.binary)
    assert.same({ 1, "earlier" }, { result.status, support.read(path) })
  end)

  for _, policies in ipairs({ { "llvm", "balanced" }, { "none", "hotness", "all" } }) do
    it("lists the calls on which compare finds that these differ: " .. table.concat(policies, ", "), function()
      local result = support.json("compare", "-p", IMAGE, "--top", "100000", "--report", path, table.unpack(policies))
      tab:visit(path)
      assert.matches("hottest call on which the policies differ", tab:text("#opening"))
      local rows = page.calls(tab, "differences")
      assert.same({ result.differing, result.differing }, { #rows, page.number(tab:texts(".figure b")[1]) })
      local kinds = {}
      for index, difference in ipairs(result.differences) do
        assert.same({ difference.count, difference.site }, { rows[index].count, rows[index].site })
        local inlining = {}
        for at, decision in ipairs(difference.decisions) do
          inlining[#inlining + 1] = decision.inlined and policies[at] or nil
          assert.equal(decision.inlined, rows[index].why:find(policies[at] .. ": inlined", 1, true) ~= nil)
        end
        local kind = "inlined only by " .. table.concat(inlining, " and ")
        kinds[kind] = (kinds[kind] or 0) + 1
      end
      for kind, count in pairs(kinds) do
        tab:click(("#legend [data-kind=%q]"):format(kind))
        assert.equal(count, page.row_count(tab), kind)
      end

      tab:click("#differences tbody tr")
      local context = tab:text("#details p.code")
      assert.equal(#policies, #tab:texts("#details .verdict"))
      for at, name in ipairs(policies) do
        tab:click("#colourings button", name)
        assert.same({ context, result.runs[at].inlined, 1 }, {
          tab:text("#details p.code"),
          page.number(tab:texts(".figure b")[1]),
          #tab:texts("#tables [aria-selected=true]"),
        })
      end
    end)
  end

  describe("of a search", function()
    local POLICY <const> = [[return {
      params = { least = 0 },
      ranges = { least = { values = { 0, 120, 170, 500, 950, 2000 } } },
      should_inline = function(call, run) return call.count >= run.params.least end,
    }]]
    -- Time falls with each of the first three marks, and there is a failure with one.
    local MEASURE <const> =
      [[n=$(grep -c 'Attributes: 2' {}); [ $n != 1 ] && echo size=$((100 + n)) time=$((n < 3 ? 13 - n : 10))]]

    local function search(command, ...)
      local policy, profile = scratch:write("least.lua", POLICY), scratch:write("calls.prof", CALLS)
      local words =
        { "--measure", MEASURE, "--format", "text", "--state", scratch:path("state"), "--report", path, ... }
      local result = support.json(command, policy, profile, table.unpack(words))
      tab:visit(path)
      return result
    end

    local function labels(runs, test)
      local found = {}
      for _, run in ipairs(runs) do
        found[#found + 1] = test(run) and run.label or nil
      end
      return found
    end

    local function click_each(selector)
      local names = {}
      for _, place in
        ipairs(
          tab:call(
            [[(selector) => [...document.querySelectorAll(selector)].map((dot) => dot.getBoundingClientRect())
            .map(({ left, top, width, height }) => [left + width / 2, top + height / 2])]],
            selector
          )
        )
      do
        tab:click_at(table.unpack(place))
        names[#names + 1] = page.selection(tab).name
      end
      return names
    end

    it("plots a sweep's figures, with the best marked", function()
      local runs = search("sweep", "--vary", "least=0,120,170,500,950,2000").runs
      local best = labels(runs, function(run)
        return run.pareto
      end)
      assert.same({ "least=170", "least=500", "least=2000" }, best)
      assert.matches("first run that no other beats", tab:text("#opening"))
      assert.same(best, click_each(".run.best .dot"))
      assert.same(
        { "100  \u{2212}4.8%", "--set least=2000" },
        { page.selection(tab).size, page.selection(tab)["Run it with"] }
      )
      assert.same({ "size (less is better)", "time (less is better)" }, tab:texts("#runs-plot svg > text"))
      assert.equal("1 run without these figures cannot be drawn.", tab:text("#runs-note"))
      for index, row in ipairs(page.rows(tab, "runs")) do
        local run = runs[index]
        assert.same(
          { (run.pareto and "★\u{a0}" or "") .. run.label, (run.measured or {}).size, (run.measured or {}).time },
          { row.cells[1], page.number(row.cells[2]), page.number(row.cells[3]) }
        )
      end
      tab:call('() => document.getElementById("across").focus()')
      tab:press("l")
      assert.equal("least", tab:texts("#runs-plot svg > text")[1])
    end)

    it("plots a tuning's goal against its limit, and opens on the winner", function()
      local result = search("tune", "--minimize", "size", "--limit", "time<=1.1x", "--budget", "12")
      assert.same({ "least=500", result.verdict }, { page.selection(tab).name, tab:text("#verdict") })
      assert.matches("won the tuning", tab:text("#opening"))
      assert.same({ result.runs[result.winner].label }, click_each(".run.best .dot"))
      assert.same({ "time (less is better)", "size (less is better)" }, tab:texts("#runs-plot svg > text"))
      assert.same({ "time<=1.1x" }, tab:texts("#runs-plot .level"))
    end)

    it("plots against words, gives every setting of a run, and keeps the axes for Back", function()
      local policy = scratch:write("by.lua", 'return { params = { by = "a", fixed = 0 }, extends = "none" }')
      support.json("sweep", policy, IMAGE, "--vary", "by=entry,total", "--set", "fixed=7", "--report", path)
      tab:visit(path)
      tab:call('() => document.getElementById("across").focus()')
      tab:press("b")
      tab:leave_and_come_back()
      assert.same({ "entry", "total" }, { table.unpack(tab:texts("#runs-plot .tick"), 1, 2) })
      assert.same({ "by=entry", "by=total" }, click_each(".run .dot"))
      assert.equal("--set by=total --set fixed=7", page.selection(tab)["Run it with"])
      tab:press("Escape")
      assert.equal("Nothing is selected", page.selection(tab).name)
    end)

    it("says so if every run failed", function()
      support.preinline(
        "sweep",
        "llvm",
        IMAGE,
        "--vary",
        "limit_min=1,2",
        "--measure",
        "false {}",
        "--state",
        scratch:path("state"),
        "--report",
        path
      )
      tab:visit(path)
      assert.same(
        { "Every run failed, so none is marked as best.", "failed" },
        { tab:text("#runs-note"), tab:text("#runs-legend") }
      )
    end)

    it("plots what was decided, if nothing was measured", function()
      support.json("sweep", "llvm", IMAGE, "--vary", "growth_limit=1,12", "--report", path)
      tab:visit(path, { width = 400 })
      assert.same({ "marked size", "call counts inlined" }, tab:texts("#runs-plot svg > text"))
      assert.same({ 2, 0 }, { #tab:texts(".run"), #tab:texts(".run.best") })
      assert.matches("it is the first run", tab:text("#opening"))
    end)
  end)
end)
