-- Writes the HTML report (`--report`) of a run, a comparison, a sweep or a tuning, as one file that works offline. The
-- report lets a user browse which calls the pre-inliner chose and why, or which of an experiment's settings did best.
--
-- `preinline.observe` and the commands of experiment/ open a page, add their results to it, and write it. The Lua side
-- only selects data: contexts (report/tree.lua), calls (report/call_lists.lua) and an experiment's runs. That data is
-- embedded in page/page.html as JSON, with the style sheet, D3 and the scripts in page/, which draw it in the browser.
local call_lists = require("preinline.report.call_lists")
local core = require("preinline.core")
local differences = require("preinline.report.differences")
local extend = require("preinline.base.tables").extend
local fates = require("preinline.engine.fates")
local files = require("preinline.base.files")
local json = require("preinline.base.json")
local outcomes = require("preinline.report.outcomes")
local tree = require("preinline.report.tree")

local report = {}

---What the page must know of an experiment besides its runs.
---@class preinline.ExperimentFacts
---@field figures string[] The names of the figures that were measured.
---@field varied string[] The parameters that differ between runs.
---@field given? table<string, any> Its keys are the other parameters that the user set.
---@field maximize string[] The figures of which more is better.
---@field goal? string The figure that a tuning improves.

local DEFAULT_LIMIT <const> = 20000
-- The page's scripts share one scope, and run in this order.
-- stylua: ignore
local SCRIPTS <const> = {
  "words", "colourings", "model", "pattern", "view", "controls", "opening", "cards",
  "tree", "pin", "plot", "tables", "runs", "toolbar", "page",
}

-- The fields of an experiment's run that the page shows.
-- stylua: ignore
local RUN_FIELDS <const> = {
  "label", "baseline", "policy", "inlined", "candidates", "call_count", "call_count_inlined", "growth", "measured",
  "spread", "error", "pareto", "same_as", "profile", "missed", "again",
}

---Reads a file that is installed beside this module.
local function asset(name)
  local folder = debug.getinfo(1, "S").source:match("^@(.*/)")
  return (assert(files.read(folder .. name)))
end

---Returns the HTML of a page whose data is `content`.
local function render(content)
  local scripts = {}
  for index, name in ipairs(SCRIPTS) do
    scripts[index] = asset("page/" .. name .. ".js")
  end
  return asset("page/page.html"):gsub("{{(%a+)}}", {
    style = asset("page/page.css"),
    library = "/*\n" .. asset("vendor/LICENSE") .. "*/\n" .. asset("vendor/d3.min.js"),
    script = table.concat(scripts, "\n"),
    -- `<` is escaped, so that a `</script>` in a name cannot end the element that holds the data.
    data = json.encode(content):gsub("<", "\\u003c"),
  })
end

---A page that is being put together. `output:commit()` replaces its file. Closing the page before that leaves the old
---file intact.
---@class preinline.Page
---@field output preinline.Output
---@field private options preinline.ReportOptions
---@field private content table
local Page = {}
Page.__index = Page

function Page:__close()
  local _ <close> = self.output
end

---Adds the tree of contexts, and the calls of each list.
---@private
---@param input preinline.Profile
---@param lists preinline.CallList[]
function Page:add_call_lists(input, lists, trace)
  local limit = self.options.report_limit or DEFAULT_LIMIT
  local contexts = tree.new(input, trace, limit)
  self.content.call_lists = call_lists.build(lists, contexts, limit)
  self.content.names, self.content.contexts = contexts:export()
  self.content.why = fates.why
end

---Adds the calls of one run.
---@param input preinline.Profile The profile as it was before the run.
---@param recorded preinline.RecordedRun
---@param rebuilt? { binaries: preinline.Binary[], profile: preinline.Profile } A build, and the profile that it used.
---@return string? problem
function Page:add_run(input, recorded, rebuilt)
  local list = call_lists.of_run(recorded, recorded.result.policy)
  local problem = rebuilt and outcomes.add(list, recorded, rebuilt.profile, rebuilt.binaries)
  if not problem then
    self:add_call_lists(input, { list }, recorded.trace)
  end
  return problem
end

---Adds the calls of several runs on one input, and those on which they differ.
---@param input preinline.Profile
---@param recorded preinline.RecordedRun[]
---@param labels string[]
function Page:add_comparison(input, recorded, labels)
  local lists, uses = {}, {}
  for index, run in ipairs(recorded) do
    local label = labels[index]
    uses[label] = (uses[label] or 0) + 1
    lists[index] = call_lists.of_run(run, uses[label] > 1 and ("%s (%d)"):format(label, uses[label]) or label)
  end
  if recorded[2] then
    -- The list of differences comes first, since exporting it tells the other lists which calls to keep.
    table.insert(lists, 1, differences.call_list(recorded, lists))
  end
  if recorded[1] then
    self:add_call_lists(input, lists, recorded[1].trace)
  end
end

---Adds an experiment's runs, for page/runs.js to plot. A run shows only the parameters that were varied or set.
---@param outcome preinline.Series|preinline.Tuning
---@param facts preinline.ExperimentFacts
function Page:add_runs(outcome, facts)
  local rows, is_shown = {}, extend(facts.given or {})
  for _, name in ipairs(facts.varied) do
    is_shown[name] = true
  end
  for index, run in ipairs(outcome.runs) do
    rows[index] = { params = json.object({}) }
    for _, field in ipairs(RUN_FIELDS) do
      rows[index][field] = run[field]
    end
    for name, value in pairs(not run.baseline and run.params or {}) do
      if is_shown[name] ~= nil then -- The entry may be false, if the user set the parameter to that.
        rows[index].params[name] = value
      end
    end
  end
  self.content.experiment =
    extend(facts, { runs = rows, limits = outcome.limits or {}, winner = outcome.winner, verdict = outcome.verdict })
  self.content.experiment.given = nil
end

---Writes the page, but does not yet replace its file.
---@param subject string What was run, for the heading.
function Page:write(subject)
  self.content.title = subject .. (self.options.title and " on " .. self.options.title or "")
  self.output:write((render(self.content)))
end

---Writes the page and replaces its file. Returns `outcome` if that succeeds, so that a caller can end with this call.
---@generic T
---@param subject string
---@param outcome T
---@return T? outcome
---@return string? message
function Page:publish(subject, outcome)
  self:write(subject)
  local committed, message = self.output:commit()
  return committed and outcome, message
end

---Checks that a path ends in .html or .htm, which also keeps a report from replacing a profile.
---@param path string
---@return true? ok
---@return string? message
function report.check_path(path)
  if path:lower():find("%.html?$") then
    return true
  end
  return nil, path .. ": a report's name must end in .html"
end

---Starts a page. Its file is opened at once, so that a wrong path fails before the work is done.
---@param options preinline.PageOptions|preinline.ReportOptions
---@return preinline.Page? page Nil if the options ask for none.
---@return string? message
function report.open(options)
  if not options.report then
    return nil
  elseif (options.report_limit or 1) < 1 then
    return nil, "report_limit must be at least 1"
  end
  local _, problem = report.check_path(options.report)
  if problem then
    return nil, problem
  end
  local output, message = core.open_output(options.report)
  return output and setmetatable({ output = output, options = options, content = {} }, Page), message
end

return report
