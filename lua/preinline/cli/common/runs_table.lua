-- Formats the table that `compare`, `sweep` and `tune` print, with a row for each run of an inlining policy. A figure
-- is a number that the user's measuring command printed for a run's build, such as its size or time. Each figure gets
-- two columns: its median with its spread (the range of the repeated measurements), and its change from the first row.
-- The change is in brackets if the two spreads overlap, since it may then be noise.
local figures = require("preinline.experiment.figures")
local text = require("preinline.base.text")

local runs_table = {}

local function append(row, ...)
  table.move({ ... }, 1, select("#", ...), #row + 1, row)
end

local function percent_of(part, whole)
  return part / math.abs(whole + 0.0) * 100
end

---Returns a figure's two cells: its value with half the width of its spread, and its change from the run `first`.
local function figure_cells(run, name, first)
  local value, base = (run.measured or {})[name], (first.measured or {})[name]
  if not value then
    return "-", ""
  end
  local shown, low, high = text.amount(value), figures.bounds(run, name)
  if low ~= high then
    local half = high / 2 - low / 2
    shown = shown .. (value ~= 0 and (" ±%.1f%%"):format(percent_of(half, value)) or " ±" .. text.amount(half))
  end
  if run == first or not base or base == 0 then
    return shown, ""
  end
  local change = ("%+.1f%%"):format(percent_of(value + 0.0 - base, base))
  return shown, value ~= base and figures.overlap(run, first, name) and "(" .. change .. ")" or change
end

---@class preinline.cli.Row
---@field cells string[] The cells to the left of the figures.
---@field run preinline.Measurement
---@field remarks string[] The cells to the right of the figures.

---Lays out the rows, with a pair of columns for each figure that any of their runs has.
---@param headings string[] The headings of the columns that `cells` fill.
---@param rows preinline.cli.Row[]
---@return string
function runs_table.with_figures(headings, rows)
  local runs, repeated = {}, false
  for index, row in ipairs(rows) do
    runs[index], repeated = row.run, repeated or row.run.spread ~= nil
  end
  local names, lines = figures.names(runs), { { table.unpack(headings) } }
  for _, name in ipairs(names) do
    append(lines[1], name, "")
  end
  for index, row in ipairs(rows) do
    local line = { table.unpack(row.cells) }
    for _, name in ipairs(names) do
      append(line, figure_cells(row.run, name, runs[1]))
    end
    append(line, table.unpack(row.remarks))
    lines[index + 1] = line
  end
  local legend =
    "\nFigures are medians, ± half their range. A change in brackets is inside the spread, and may be noise.\n"
  return text.table(lines, "l" .. ("r"):rep(#headings - 1 + 2 * #names)):gsub(" +\n", "\n")
    .. (repeated and legend or "")
end

---Returns the text at the end of a run's row: why it failed, which earlier run gave the same profile, or that the
---project is left built for it.
---@param run preinline.SeriesRun
---@param runs preinline.SeriesRun[]
---@return string?
local function remark(run, runs)
  return run.error and "failed: " .. run.error
    or run.same_as and "same profile as " .. runs[run.same_as].label
    or run.built and "left in the tree"
end

---Returns the cells that count a run's decisions, which are dashes for a baseline that is a finished profile or no
---profile. `forbids` adds a column for the calls that the policy forbade clang to inline.
local function decision_cells(run, forbids)
  local cells = { run.label, "-", "-", "-", "-" }
  if run.policy then
    cells = {
      run.label,
      text.count(run.candidates),
      text.count(run.inlined),
      text.percent(run.call_count_inlined, run.call_count),
      ("%.2fx"):format(run.growth),
    }
  end
  if forbids then
    table.insert(cells, 4, run.policy and text.count(run.forbidden) or "-")
  end
  return cells
end

---Returns the list of the runs' speed-ups over the first run, or "" if they have none.
---@param runs preinline.SeriesRun[]
---@return string
local function speedups(runs)
  local rows = {}
  for _, run in ipairs(runs) do
    local spread = run.speedup_spread
    rows[#rows + 1] = spread
      and {
        "  " .. run.label,
        ("%.2f (%.2f to %.2f)"):format(run.speedup, spread.low, spread.high),
        spread.low > 1 and "faster" or spread.high < 1 and "slower" or "no clear difference",
      }
  end
  local heading = "\nSpeed-up over %s, with its 95%% interval. It pairs the times of each round, and so tells more:\n"
  return rows[1] and heading:format(text.label(runs[1].label)) .. text.table(rows, "lll"):gsub(" +\n", "\n") or ""
end

---Returns the table of `compare` and `sweep`, and below it any speed-ups, and the profile and the inline replay file
---of each run on the Pareto front (the runs that no other beats on all figures).
---@param runs preinline.SeriesRun[]
---@param heading string The heading of the first column.
---@return string
function runs_table.format(runs, heading)
  local headings, forbids = { heading, "asked", "inlined", "call counts inlined", "marked size" }, false
  for _, run in ipairs(runs) do
    forbids = forbids or (run.forbidden or 0) > 0
  end
  if forbids then
    table.insert(headings, 4, "forbidden")
  end
  local rows, best = {}, {}
  for index, run in ipairs(runs) do
    local remarks = { run.pareto and "*" or "", remark(run, runs) or "" }
    rows[index] = { cells = decision_cells(run, forbids), run = run, remarks = remarks }
    best[#best + 1] = run.pareto and { "  " .. run.label, run.profile or "", run.forbid_file } or nil
  end
  local lines = runs_table.with_figures(headings, rows) .. speedups(runs)
  if not best[1] then
    return lines
  end
  local files = text.table(best, "lll"):gsub(" +\n", "\n")
  return lines .. "\n* No other run beats these on all figures:\n" .. files
end

return runs_table
