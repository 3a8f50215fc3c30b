-- How near `tune`'s search comes to the best setting of made-up programs, beside random search. It builds nothing.
package.path = "lua/?.lua;lua/?/init.lua;./?.lua;./?/init.lua;" .. package.path

local landscapes = require("spec.bench.landscapes")
local search = require("preinline.experiment.tune.search")
local space = require("preinline.experiment.tune.space")
local support = require("spec.support")

local PROGRAMS <const>, LIMIT <const> = 20, 1.005

-- A budget of 24, less the defaults and the winner's second measurement.
local SETTINGS <const> = 22

local function by_model(jobs)
  return function(defaults, try)
    local dimensions = {}
    for index, default in ipairs(defaults) do
      dimensions[index] = space.dimension(index, { 0, 1 }, default)
    end
    local searching, start = search.new(dimensions, defaults, SETTINGS)
    start.costs = try(defaults)
    for first = 1, SETTINGS, jobs do
      local batch = {}
      for index = 1, math.min(jobs, SETTINGS - first + 1) do
        batch[index] = searching:propose()
      end
      for _, point in ipairs(batch) do
        point.costs = try(point.params)
      end
    end
  end
end

-- Steps from the best setting so far, by up to what `reach` gives; with no `reach`, anywhere.
local function by_chance(steps, reach)
  return function(defaults, try, random)
    local best, least = defaults, try(defaults)[1]
    for _ = 1, steps do
      local place, width = {}, reach and reach(random)
      for index, x in ipairs(best) do
        place[index] = width and math.max(0, math.min(1, x + width * (2 * random() - 1))) or random()
      end
      local costs = try(place)
      if costs[2] <= 0 and costs[1] < least then
        best, least = place, costs[1]
      end
    end
  end
end

-- stylua: ignore
local METHODS <const> = {
  { "Best possible", by_chance(50000, function(random) return random() ^ 3 end), is_free_of_jitter = true },
  { "`tune`", by_model(1) },
  { "`tune -j 2`", by_model(2) },
  { "`tune -j 4`", by_model(4) },
  { "Random settings", by_chance(SETTINGS) },
  { "Random steps from the best so far", by_chance(SETTINGS, function() return 0.25 end) },
}

-- The share of the defaults' size that the method saves within the limit.
local function saving(method, kind, seed)
  local defaults, trend, measure = landscapes.make(kind, seed)
  local first_size, first_instructions = measure(defaults)
  local least = first_size
  method[2](defaults, function(place)
    local size, instructions = (method.is_free_of_jitter and trend or measure)(place)
    local costs = { math.log(size), math.log(instructions / first_instructions / LIMIT) }
    least = costs[2] <= 0 and math.min(least, size) or least
    return costs
  end, support.random(seed))
  return 1 - least / first_size
end

print(("| Search | %s |\n|%s"):format(table.concat(landscapes.kinds, " | "), (" --- |"):rep(#landscapes.kinds + 1)))
for _, method in ipairs(METHODS) do
  local cells = { method[1] }
  for _, kind in ipairs(landscapes.kinds) do
    local sum = 0
    for seed = 1, PROGRAMS do
      sum = sum + saving(method, kind, seed)
    end
    cells[#cells + 1] = ("%.1f%%"):format(100 * sum / PROGRAMS)
  end
  print(("| %s |"):format(table.concat(cells, " | ")))
end
