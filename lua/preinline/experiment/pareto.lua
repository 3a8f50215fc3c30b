-- Finds the Pareto front of an experiment: the runs that no other run dominates. One run dominates another if it is no
-- worse on any measured figure, such as size or time, and is better on at least one by more than noise: the ranges of
-- the two runs' repeated measurements (their spreads) must not overlap. `compare` and `sweep` put a `*` beside the runs
-- on the front, since those are the trade-offs worth choosing from.
local figures = require("preinline.experiment.figures")

local pareto = {}

---Whether the first vector of costs dominates the second. A cost is a figure's median, negated if more is better. Each
---vector also has its `run`, which holds the spreads.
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

---Orders vectors of costs lexicographically.
local function precedes(a, b)
  for index, cost in ipairs(a) do
    if cost ~= b[index] then
      return cost < b[index]
    end
  end
  return false
end

---Sets `pareto` in each run to whether it is on the front. A run that lacks a figure counts as the worst on it.
---@param runs preinline.SeriesRun[]
---@param maximize string[] The figures for which a higher value is better.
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

  -- In lexicographic order, a point can be dominated only by an earlier one. Without spreads, dominance is transitive,
  -- so only the points on the front need to be tried. With spreads it is not: A may clearly beat B on one figure, and B
  -- beat C on another, while the spreads of A and C overlap on both. Then every earlier point must be tried.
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
