-- Proposes the settings to measure. First comes a small design around the defaults. Then each figure gets a model, and
-- the next setting is the one near the best so far with the most expected gain, times its chance to meet the limits.
-- What it proposes depends only on what it was told, so a resumed search takes the same path.
local model = require("preinline.experiment.tune.model")
local space = require("preinline.experiment.tune.space")

local search = {}

-- In parts of a range: the design's steps, and how far from the best setting the models are trusted.
local DESIGN_STEP <const> = 0.25
local RADIUS <const> = 0.35

-- Fitting takes the cube of this, so a long search models only the points nearest to its best.
local MOST_MODELLED <const> = 48

-- How many settings are appraised for one proposal: around the best, then around the most promising.
local SCATTERED <const>, REFINED <const> = 150, 150

---@class preinline.Point
---@field params table<string, preinline.Param>
---@field place number[]
---@field costs? number[] Set by the caller: the figure to lower, then by how much each limit is exceeded, or 0 or less.
---@field failed? boolean Set by the caller. A point with neither is still being measured.

---@class preinline.Search
---@field private dimensions preinline.Dimension[]
---@field private points preinline.Point[]
---@field private taken table<string, true>
---@field private random fun(): number
---@field private design number[][]
local Search = {}
Search.__index = Search

local function name_of(place)
  return string.pack(("n"):rep(#place), table.unpack(place))
end

-- The nearest setting that the ranges allow. A coordinate that is the default's keeps the default, unrounded.
local function point_at(self, wanted)
  local point, start = { params = {}, place = {} }, self.points[1]
  for index, dimension in ipairs(self.dimensions) do
    local place, value = wanted[index], start.params[dimension.name]
    if place ~= start.place[index] or place < 0 or place > 1 then
      value = dimension.value(place)
    end
    point.params[dimension.name], point.place[index] = value, dimension.place(value)
  end
  return point
end

local function normal_below(z)
  -- Within 0.0002 of the normal distribution, and never quite 0.
  return 1 / (1 + math.exp(math.min(-1.5976 * z * (1 + 0.04417 * z * z), 700)))
end

local function expected_gain(margin, deviation)
  local z = margin / deviation
  if z < -3 then
    return deviation * normal_below(z) / -z
  end
  return deviation * (z * normal_below(z) + math.exp(-z * z / 2) / math.sqrt(2 * math.pi))
end

local function excess(point)
  local sum = 0
  for index = 2, #point.costs do
    sum = sum + math.max(point.costs[index], 0)
  end
  return sum
end

-- The lowest of those within the limits, or else the nearest to them.
local function find_best(points)
  local best = points[1]
  for _, point in ipairs(points) do
    if point.costs then
      local over = excess(point) - excess(best)
      best = (over < 0 or (over == 0 and point.costs[1] < best.costs[1])) and point or best
    end
  end
  return best
end

local function nearest(points, centre)
  local sorted, distances = {}, {}
  for order, point in ipairs(points) do
    local distance = 0
    for index, x in ipairs(point.place) do
      distance = distance + (x - centre[index]) ^ 2
    end
    sorted[order], distances[order] = order, distance
  end
  table.sort(sorted, function(a, b)
    return distances[a] < distances[b] or (distances[a] == distances[b] and a < b)
  end)
  local near = {}
  for rank = 1, math.min(#sorted, MOST_MODELLED) do
    near[rank] = points[sorted[rank]]
  end
  return near
end

-- A point for which `value_of` gives nothing counts as explored, so that the settings of one batch keep apart.
local function fit(dimensions, points, value_of)
  local places, values = {}, {}
  for _, point in ipairs(points) do
    local value = value_of(point)
    places[#places + 1], values[#values + 1] = value and point.place, value
  end
  local fitted = model.fit(dimensions, places, values)
  for _, point in ipairs(points) do
    if not value_of(point) then
      fitted:add(point.place)
    end
  end
  return fitted
end

-- Returns what a place promises.
local function appraiser(self, best)
  local points, models, has_failed = nearest(self.points, best.place), {}, false
  for index = 1, #best.costs do
    models[index] = fit(self.dimensions, points, function(point)
      return point.costs and point.costs[index]
    end)
  end
  local target = excess(best) == 0 and best.costs[1] or nil
  for _, point in ipairs(points) do
    has_failed = has_failed or point.failed
    if not point.costs and not point.failed then
      local hoped = { costs = {} }
      for index, fitted in ipairs(models) do
        hoped.costs[index] = fitted:predict(point.place)
      end
      target = excess(hoped) == 0 and math.min(target or math.huge, hoped.costs[1]) or target
    end
  end
  -- Failing is one more limit.
  models[#models + 1] = has_failed
      and fit(self.dimensions, points, function(point)
        return point.failed and 1 or point.costs and -1
      end)
    or nil
  return function(place)
    local mean, deviation = models[1]:predict(place)
    local promise = target and expected_gain(target - mean, deviation) or 1
    for index = 2, #models do
      local over, doubt, jitter = models[index]:predict(place)
      promise = promise * normal_below(-over / math.sqrt(doubt ^ 2 + jitter ^ 2))
    end
    return promise
  end
end

-- Moves some coordinates of `from` by up to `reach`, but no further than RADIUS from `centre`.
local function step(self, from, reach, centre)
  local random, place = self.random, {}
  local share, surely = random(), math.floor(random() * #from) + 1
  for index, dimension in ipairs(self.dimensions) do
    place[index] = from[index]
    if index == surely or random() < share then
      local moved = from[index] + reach * (2 * random() - 1)
      place[index] = math.max(centre[index] - RADIUS, math.min(centre[index] + RADIUS, moved))
      -- A list of a few values has none within reach.
      if dimension.choices or dimension.value(centre[index] - RADIUS) == dimension.value(centre[index] + RADIUS) then
        place[index] = random()
      end
    end
  end
  return point_at(self, place)
end

local function most_promising(self)
  local best = find_best(self.points)
  local appraise, chosen, most = appraiser(self, best), nil, -1
  for attempt = 1, SCATTERED + REFINED do
    local from = attempt > SCATTERED and chosen or best
    local reach = RADIUS * (from == best and 1.5 or 0.6) * self.random()
    local point = step(self, from.place, reach, best.place)
    local promise = not self.taken[name_of(point.place)] and appraise(point.place)
    if promise and promise > most then
      chosen, most = point, promise
    end
  end
  return chosen
end

local function anywhere(self)
  for _ = 1, SCATTERED do
    local place = {}
    for index = 1, #self.dimensions do
      place[index] = self.random()
    end
    local point = point_at(self, place)
    if not self.taken[name_of(point.place)] then
      return point
    end
  end
end

---@param is_stuck? boolean The last proposals changed nothing, so look anywhere.
---@return preinline.Point? point Nil if no new setting is to be found.
function Search:propose(is_stuck)
  local point
  while not point and self.design[1] do
    point = point_at(self, table.remove(self.design, 1))
    point = not self.taken[name_of(point.place)] and point or nil
  end
  point = point or (not is_stuck and most_promising(self)) or anywhere(self)
  if point then
    self.points[#self.points + 1], self.taken[name_of(point.place)] = point, true
  end
  return point
end

-- Each row moves one parameter towards the far end of its range, or several if there are too few rows for that.
local function design_around(dimensions, start, rows)
  local design = {}
  for index, dimension in ipairs(dimensions) do
    local row, from = (index - 1) % rows + 1, start[index]
    local stride = from > 0.5 and -DESIGN_STEP or DESIGN_STEP
    local place = from + stride
    while place > 0 and place < 1 and dimension.value(place) == dimension.value(from) do
      place = place + stride
    end
    design[row] = design[row] or table.move(start, 1, #start, 1, {})
    design[row][index] = place
  end
  return design
end

---@param dimensions preinline.Dimension[] At least one.
---@param defaults table<string, preinline.Param>
---@param room integer How many settings can be measured. The design takes at most half.
---@return preinline.Search search
---@return preinline.Point start The defaults, which need their costs before the first proposal.
function search.new(dimensions, defaults, room)
  local start = { params = {}, place = {} }
  for index, dimension in ipairs(dimensions) do
    start.params[dimension.name] = defaults[dimension.name]
    start.place[index] = dimension.place(defaults[dimension.name])
  end
  local self = {
    dimensions = dimensions,
    points = { start },
    taken = { [name_of(start.place)] = true },
    random = space.generator(),
    design = design_around(dimensions, start.place, math.max(room // 2, 1)),
  }
  return setmetatable(self, Search), start
end

return search
