-- The manual's worked run, and its links, stay true.
local support = require("spec.support")

describe("the manual", function()
  it("shows the worked run's real input, questions and output", function()
    local scratch <close> = support.scratch()
    local page, demo = support.read(support.root .. "/docs/how-it-decides.md"), support.root .. "/examples/demo/"
    local log = scratch:path("log.csv")
    local run = support.preinline(demo .. "thirty.lua", demo .. "five.txt", "--format", "text", "-o", "-", "--log", log)
    for _, block in ipairs({ support.read(demo .. "five.txt"), run.stdout }) do
      assert.matches("```\n" .. block .. "```", page, 1, true)
    end
    local questions = {}
    for context, answer in support.read(log):gmatch("\n([^,]*),[^,]*,(%a+)") do
      questions[#questions + 1] = context .. " " .. answer
    end
    assert.same(
      { "main:2 @ parse true", "main:2 @ parse:2 @ next true", "main:3 @ report false", "report:2 @ next true" },
      questions
    )
  end)

  it("has no broken link", function()
    local function has_heading(path, anchor)
      for heading in support.read(path):gmatch("\n#+ ([^\n]*)") do
        if heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-") == anchor then
          return true
        end
      end
    end
    local broken = {}
    for page in support.must("ls README.md docs/*.md workloads/README.md"):gmatch("[^\n]+") do
      for file, anchor in support.read(page):gmatch("%]%(([%w_./-]*)#?([%w_-]*)%)") do
        local path = file == "" and page or page:gsub("[^/]*$", "", 1) .. file
        local is_whole = support.exists(path) and (anchor == "" or has_heading(path, anchor))
        broken[#broken + 1] = not is_whole and ("%s: %s#%s"):format(page, file, anchor) or nil
      end
    end
    assert.same({}, broken)
  end)
end)
