-- Finds the runs that no other beats on all figures.
local figures = require("preinline.experiment.figures")

local pareto = {}

-- To be better on a figure, a run must be so beyond the spread.
local function dominates(costs, others, names)
  local better = false
  for index, cost in ipairs(costs) do
    if cost > others[index] then
      return false
    end
    better = better or (cost < others[index] and not figures.overlap(costs.run, others.run, names[index]))
  end
  return better
end

local function precedes(a, b)
  for index, cost in ipairs(a) do
    if cost ~= b[index] then
      return cost < b[index]
    end
  end
  return false
end

---Sets `pareto` in each run. A run that lacks a figure counts as the worst on it.
---@param runs preinline.SeriesRun[]
---@param maximize string[] The figures of which more is better.
function pareto.mark(runs, maximize)
  local names, signs, points, has_spread = figures.names(runs), {}, {}, false
  for _, name in ipairs(maximize) do
    signs[name] = -1
  end
  for _, run in ipairs(runs) do
    run.pareto = false
    if run.measured then
      local costs = { run = run }
      for index, name in ipairs(names) do
        costs[index] = run.measured[name] and run.measured[name] * (signs[name] or 1) or math.huge
      end
      points[#points + 1], has_spread = costs, has_spread or run.spread ~= nil
    end
  end

  -- In this order, whatever is beaten at all is beaten by something already on the front. With spreads that
  -- no longer holds: a run may be clear of a second, and that of a third, while the first and the third overlap.
  table.sort(points, precedes)
  local rivals = {}
  for _, point in ipairs(points) do
    local is_dominated = false
    for _, rival in ipairs(rivals) do
      is_dominated = is_dominated or dominates(rival, point, names)
    end
    point.run.pareto = not is_dominated
    rivals[#rivals + 1] = (has_spread or not is_dominated) and point or nil
  end
end

return pareto
