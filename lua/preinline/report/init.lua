-- Writes a run, a comparison or a search as one page that needs no other file.
local core = require("preinline.core")
local differences = require("preinline.report.differences")
local extend = require("preinline.base.tables").extend
local fates = require("preinline.engine.fates")
local files = require("preinline.base.files")
local json = require("preinline.base.json")
local outcomes = require("preinline.report.outcomes")
local runs = require("preinline.report.runs")
local studies = require("preinline.report.call_lists")
local tree = require("preinline.report.tree")

local report = {}

---@class preinline.PageOptions
---@field report? string A path that ends in .html.
---@field title? string For the report's heading: what the input is called.

---For a page that has a tree.
---@class preinline.ReportOptions: preinline.PageOptions
---@field report_limit? integer How many contexts, and how many of the hottest calls, the report holds. Default 20,000.

report.PAGE_OPTIONS = { report = "string", title = "string|number" }
report.OPTIONS = extend(report.PAGE_OPTIONS, { report_limit = "integer" })

local DEFAULT_LIMIT <const> = 20000
-- stylua: ignore
local SCRIPTS <const> = {
  "words", "lenses", "model", "pattern", "view", "controls", "cards",
  "tree", "plot", "tables", "runs", "toolbar", "page",
}

local function asset(name)
  local folder = debug.getinfo(1, "S").source:match("^@(.*/)")
  return (assert(files.read(folder .. name)))
end

local function render(content)
  local scripts = {}
  for index, name in ipairs(SCRIPTS) do
    scripts[index] = asset("page/" .. name .. ".js")
  end
  return asset("page/page.html"):gsub("{{(%a+)}}", {
    style = asset("page/page.css"),
    library = "/*\n" .. asset("vendor/LICENSE") .. "*/\n" .. asset("vendor/d3.min.js"),
    script = table.concat(scripts, "\n"),
    -- With no `<`, no name can end the element that holds the data.
    data = json.encode(content):gsub("<", "\\u003c"),
  })
end

---A page in the making. It replaces its file on `output:commit()`.
---@class preinline.Page
---@field output preinline.Output
---@field private options preinline.ReportOptions
---@field private content table
local Page = {}
Page.__index = Page

function Page:__close()
  local _ <close> = self.output
end

---@private
---@param input preinline.Profile
---@param sources preinline.StudySource[]
function Page:add_studies(input, sources, trace)
  local limit = self.options.report_limit or DEFAULT_LIMIT
  local contexts = tree.new(input, trace, limit)
  self.content.studies = studies.build(sources, contexts, limit)
  self.content.names, self.content.contexts = contexts:export()
  self.content.why = fates.why
end

---@param input preinline.Profile As it was before the run.
---@param watched preinline.RecordedRun
---@param rebuilt? { binaries: preinline.Binary[], profile: preinline.Profile } A build, and the output that made it.
---@return string? problem
function Page:add_run(input, watched, rebuilt)
  local source = studies.of_run(watched, watched.result.policy)
  local problem = rebuilt and outcomes.add(source, watched, rebuilt.profile, rebuilt.binaries)
  if not problem then
    self:add_studies(input, { source }, watched.trace)
  end
  return problem
end

---@param input preinline.Profile
---@param watched preinline.RecordedRun[]
---@param labels string[]
function Page:add_comparison(input, watched, labels)
  local sources, uses = {}, {}
  for index, run in ipairs(watched) do
    local label = labels[index]
    uses[label] = (uses[label] or 0) + 1
    sources[index] = studies.of_run(run, uses[label] > 1 and ("%s (%d)"):format(label, uses[label]) or label)
  end
  if watched[2] then
    -- It comes first, since it tells the others which calls to hold.
    sources = { differences.source(watched, sources), table.unpack(sources) }
  end
  if watched[1] then
    self:add_studies(input, sources, watched[1].trace)
  end
end

---@param outcome preinline.Series|preinline.Tuning
---@param search preinline.ExperimentFacts
function Page:add_runs(outcome, search)
  self.content.search = runs.export(outcome, search)
end

---@param subject string What was run.
function Page:write(subject)
  self.content.title = subject .. (self.options.title and " on " .. self.options.title or "")
  self.output:write((render(self.content)))
end

---Writes the page, and replaces its file.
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

---@param path string
---@return true? ok
---@return string? message
function report.check_path(path)
  if path:lower():find("%.html?$") then
    return true
  end
  return nil, path .. ": a report's name must end in .html"
end

---Opens the file at once, so that a wrong path shows before the work.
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
