-- Proposes the settings to measure. First comes a small design around the defaults. Then each figure gets a model, and
-- the next setting is the one near the best so far with the most expected gain, times its chance to meet the limits.
-- What it proposes depends only on what it was told, so a resumed search takes the same path.
local gaussian_process = require("preinline.experiment.tune.gaussian_process")
local space = require("preinline.experiment.tune.space")
local tables = require("preinline.base.tables")

local search = {}

-- In parts of a range: the design's steps, and how far from the best setting the models are trusted.
local DESIGN_STEP <const> = 0.25
local TRUST_RADIUS <const> = 0.35

-- Fitting takes the cube of this, so a long search models only the points nearest to its best.
local MAX_MODELLED_POINTS <const> = 48

-- How many settings are appraised for one proposal: around the best, then around the most promising.
local RANDOM_CANDIDATES <const>, REFINING_CANDIDATES <const> = 150, 150

---@class preinline.SearchPoint
---@field params table<string, preinline.Param>
---@field position number[]
---@field costs? number[] Set by the caller: the figure to lower, then by how much each limit is exceeded, or 0 or less.
---@field failed? boolean Set by the caller. A point with neither is still being measured.

---@class preinline.Search
---@field private dimensions preinline.Dimension[]
---@field private points preinline.SearchPoint[]
---@field private taken table<string, true>
---@field private random fun(): number
---@field private design number[][]
local Search = {}
Search.__index = Search

local function key_of(position)
  return string.pack(("n"):rep(#position), table.unpack(position))
end

-- The nearest setting that the ranges allow. A coordinate that is the default's keeps the default, unrounded.
local function point_at(self, wanted)
  local point, start = { params = {}, position = {} }, self.points[1]
  for index, dimension in ipairs(self.dimensions) do
    local position, value = wanted[index], start.params[dimension.name]
    if position ~= start.position[index] or position < 0 or position > 1 then
      value = dimension.value(position)
    end
    point.params[dimension.name], point.position[index] = value, dimension.position(value)
  end
  return point
end

local function normal_cdf(z)
  -- Within 0.0002 of the normal distribution, and never quite 0.
  return 1 / (1 + math.exp(math.min(-1.5976 * z * (1 + 0.04417 * z * z), 700)))
end

local function expected_improvement(margin, deviation)
  local z = margin / deviation
  if z < -3 then
    return deviation * normal_cdf(z) / -z
  end
  return deviation * (z * normal_cdf(z) + math.exp(-z * z / 2) / math.sqrt(2 * math.pi))
end

local function violation(point)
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
      local over = violation(point) - violation(best)
      best = (over < 0 or (over == 0 and point.costs[1] < best.costs[1])) and point or best
    end
  end
  return best
end

local function nearest(points, centre)
  local function closeness(point)
    local distance = 0
    for index, x in ipairs(point.position) do
      distance = distance + (x - centre[index]) ^ 2
    end
    return -distance
  end
  return tables.hottest_first(points, closeness, MAX_MODELLED_POINTS)
end

-- A point for which `value_of` gives nothing counts as explored, so that the settings of one batch keep apart.
local function fit(dimensions, points, value_of)
  local positions, values = {}, {}
  for _, point in ipairs(points) do
    local value = value_of(point)
    positions[#positions + 1], values[#values + 1] = value and point.position, value
  end
  local fitted = gaussian_process.fit(dimensions, positions, values)
  for _, point in ipairs(points) do
    if not value_of(point) then
      fitted:add(point.position)
    end
  end
  return fitted
end

-- Returns what a place promises.
local function acquisition_function(self, best)
  local points, models, has_failed = nearest(self.points, best.position), {}, false
  for index = 1, #best.costs do
    models[index] = fit(self.dimensions, points, function(point)
      return point.costs and point.costs[index]
    end)
  end
  local target = violation(best) == 0 and best.costs[1] or nil
  for _, point in ipairs(points) do
    has_failed = has_failed or point.failed
    if not point.costs and not point.failed then
      local predicted = { costs = {} }
      for index, fitted in ipairs(models) do
        predicted.costs[index] = fitted:predict(point.position)
      end
      target = violation(predicted) == 0 and math.min(target or math.huge, predicted.costs[1]) or target
    end
  end
  -- Failing is one more limit.
  models[#models + 1] = has_failed
      and fit(self.dimensions, points, function(point)
        return point.failed and 1 or point.costs and -1
      end)
    or nil
  return function(position)
    local mean, deviation = models[1]:predict(position)
    local score = target and expected_improvement(target - mean, deviation) or 1
    for index = 2, #models do
      local over, uncertainty, noise = models[index]:predict(position)
      score = score * normal_cdf(-over / math.sqrt(uncertainty ^ 2 + noise ^ 2))
    end
    return score
  end
end

-- Moves some coordinates of `from` by up to `reach`, but no further than RADIUS from `centre`.
local function perturb(self, from, reach, centre)
  local random, position = self.random, {}
  local probability, forced = random(), math.floor(random() * #from) + 1
  for index, dimension in ipairs(self.dimensions) do
    position[index] = from[index]
    if index == forced or random() < probability then
      local moved = from[index] + reach * (2 * random() - 1)
      position[index] = math.max(centre[index] - TRUST_RADIUS, math.min(centre[index] + TRUST_RADIUS, moved))
      -- A list of a few values has none within reach.
      if
        dimension.choices
        or dimension.value(centre[index] - TRUST_RADIUS) == dimension.value(centre[index] + TRUST_RADIUS)
      then
        position[index] = random()
      end
    end
  end
  return point_at(self, position)
end

local function maximize_acquisition(self)
  local best = find_best(self.points)
  local acquisition, chosen, best_score = acquisition_function(self, best), nil, -1
  for attempt = 1, RANDOM_CANDIDATES + REFINING_CANDIDATES do
    local from = attempt > RANDOM_CANDIDATES and chosen or best
    local reach = TRUST_RADIUS * (from == best and 1.5 or 0.6) * self.random()
    local point = perturb(self, from.position, reach, best.position)
    local score = not self.taken[key_of(point.position)] and acquisition(point.position)
    if score and score > best_score then
      chosen, best_score = point, score
    end
  end
  return chosen
end

local function random_point(self)
  for _ = 1, RANDOM_CANDIDATES do
    local position = {}
    for index = 1, #self.dimensions do
      position[index] = self.random()
    end
    local point = point_at(self, position)
    if not self.taken[key_of(point.position)] then
      return point
    end
  end
end

---@param is_stuck? boolean The last proposals changed nothing, so look anywhere.
---@return preinline.SearchPoint? point Nil if no new setting is to be found.
function Search:propose(is_stuck)
  local point
  while not point and self.design[1] do
    point = point_at(self, table.remove(self.design, 1))
    point = not self.taken[key_of(point.position)] and point or nil
  end
  point = point or (not is_stuck and maximize_acquisition(self)) or random_point(self)
  if point then
    self.points[#self.points + 1], self.taken[key_of(point.position)] = point, true
  end
  return point
end

-- Each row moves one parameter towards the far end of its range, or several if there are too few rows for that.
local function design_around(dimensions, start, rows)
  local design = {}
  for index, dimension in ipairs(dimensions) do
    local row, from = (index - 1) % rows + 1, start[index]
    local stride = from > 0.5 and -DESIGN_STEP or DESIGN_STEP
    local position = from + stride
    while position > 0 and position < 1 and dimension.value(position) == dimension.value(from) do
      position = position + stride
    end
    design[row] = design[row] or table.move(start, 1, #start, 1, {})
    design[row][index] = position
  end
  return design
end

---@param dimensions preinline.Dimension[] At least one.
---@param defaults table<string, preinline.Param>
---@param room integer How many settings can be measured. The design takes at most half.
---@return preinline.Search search
---@return preinline.SearchPoint start The defaults, which need their costs before the first proposal.
function search.new(dimensions, defaults, room)
  local start = { params = {}, position = {} }
  for index, dimension in ipairs(dimensions) do
    start.params[dimension.name] = defaults[dimension.name]
    start.position[index] = dimension.position(defaults[dimension.name])
  end
  local self = {
    dimensions = dimensions,
    points = { start },
    taken = { [key_of(start.position)] = true },
    random = space.generator(),
    design = design_around(dimensions, start.position, math.max(room // 2, 1)),
  }
  return setmetatable(self, Search), start
end

return search
