-- The runs of a comparison, a sweep or a tuning, for the page.
local extend = require("preinline.base.tables").extend
local json = require("preinline.base.json")

local runs = {}

-- stylua: ignore
local RUN_FIELDS <const> = {
  "label", "baseline", "policy", "inlined", "candidates", "call_count", "call_count_inlined", "growth", "measured",
  "spread", "error", "pareto", "same_as", "profile", "missed", "again",
}

---@class preinline.ExperimentFacts
---@field figures string[] The names of those measured.
---@field varied string[] The parameters that differ between runs.
---@field given? table<string, any> Its keys are the other parameters that the user set.
---@field maximize string[] The figures of which more is better.
---@field goal? string The figure that a tuning improves.

---@param outcome preinline.Series|preinline.Tuning
---@param search preinline.ExperimentFacts
---@return table
function runs.export(outcome, search)
  local rows, is_given = {}, extend(search.given or {})
  for _, name in ipairs(search.varied) do
    is_given[name] = true
  end
  for index, run in ipairs(outcome.runs) do
    local row = { params = json.object({}) }
    for _, field in ipairs(RUN_FIELDS) do
      row[field] = run[field]
    end
    for name, value in pairs(not run.baseline and run.params or {}) do
      row.params[name] = (is_given[name] ~= nil or nil) and value
    end
    rows[index] = row
  end
  return {
    runs = rows,
    figures = search.figures,
    varied = search.varied,
    maximize = search.maximize,
    goal = search.goal,
    limits = outcome.limits or {},
    winner = outcome.winner,
    verdict = outcome.verdict,
  }
end

return runs
