-- Chooses the settings (values for an inlining policy's parameters) that `tune` measures, by constrained Bayesian
-- optimization in a trust region. The interface is ask and tell: tune/tuner.lua calls `propose`, measures the point,
-- and sets its `costs`.
--
-- The first proposals are an initial design that moves one parameter at a time from its default. After that, one
-- Gaussian process is fitted to the objective, and one to each limit (a constraint on a measured figure). The next
-- point maximizes the acquisition function, which is the expected improvement times the probability of meeting all
-- limits, among random candidates near the best point so far.
--
-- The proposals depend only on the costs that were reported, so a resumed search repeats its path and finds its stored
-- results.
local gaussian_process = require("preinline.experiment.tune.gaussian_process")
local space = require("preinline.experiment.tune.space")
local tables = require("preinline.base.tables")

local search = {}

-- The distance by which the initial design moves a parameter, as a fraction of its range.
local DESIGN_STEP <const> = 0.25
-- The half-width of the box around the best point in which the models are trusted, as a fraction of each range.
local TRUST_RADIUS <const> = 0.35

-- Fitting takes time cubic in the number of points, so a long search models only this many, nearest to its best.
local MAX_MODELLED_POINTS <const> = 48

-- The numbers of candidates that are scored for one proposal: first around the best point, and then around the
-- candidate that has scored highest.
local RANDOM_CANDIDATES <const>, REFINING_CANDIDATES <const> = 150, 150

---A setting that has been proposed.
---@class preinline.SearchPoint
---@field params table<string, preinline.Param>
---@field position number[] The setting's coordinates, one for each dimension (tune/space.lua).
---@field costs? number[] Set by the caller: the objective to minimize, and then how far each limit is exceeded, which
---is 0 or less if it is met.
---@field failed? boolean Set by the caller. A point with neither `costs` nor `failed` is still being measured.

---@class preinline.Search
---@field private dimensions preinline.Dimension[]
---@field private points preinline.SearchPoint[] The first is the defaults.
---@field private taken table<string, true> The keys of the points' positions, so that none is proposed twice.
---@field private random fun(): number
---@field private design number[][] The positions of the initial design that have yet to be proposed.
local Search = {}
Search.__index = Search

local function key_of(position)
  return string.pack(("n"):rep(#position), table.unpack(position))
end

---Returns the point nearest to `wanted` that the ranges allow. A coordinate that has not moved from the default keeps
---the default's exact value, which rounding might otherwise change, unless the default is outside its range.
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

---Approximates the standard normal distribution function with a logistic curve, to within 0.0002. The exponent is
---capped at 700, just short of overflow, so that the result is never quite 0 and unlikely candidates can still be
---ranked.
local function normal_cdf(z)
  return 1 / (1 + math.exp(math.min(-1.5976 * z * (1 + 0.04417 * z * z), 700)))
end

---Returns E[max(X, 0)] for a normal X whose mean is `margin`. In the far tail, the error of `normal_cdf` would swamp
---the usual formula, so an asymptotic one is used.
local function expected_improvement(margin, deviation)
  local z = margin / deviation
  if z < -3 then
    return deviation * normal_cdf(z) / -z
  end
  return deviation * (z * normal_cdf(z) + math.exp(-z * z / 2) / math.sqrt(2 * math.pi))
end

---Returns the sum of the amounts by which a point exceeds the limits, which is 0 if the point is feasible.
local function violation(point)
  local sum = 0
  for index = 2, #point.costs do
    sum = sum + math.max(point.costs[index], 0)
  end
  return sum
end

---Returns the feasible point with the lowest objective, or else the point with the least violation.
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

---Returns the MAX_MODELLED_POINTS points nearest to `centre`, nearest first. `tables.largest_first` sorts by falling
---key, so the key is the negated square of the distance.
local function nearest(points, centre)
  local function closeness(point)
    local distance = 0
    for index, x in ipairs(point.position) do
      distance = distance + (x - centre[index]) ^ 2
    end
    return -distance
  end
  return tables.largest_first(points, closeness, MAX_MODELLED_POINTS)
end

---Fits a Gaussian process to the number that `value_of` returns for each point. A point with no value, such as one that
---is still being measured, still lowers the uncertainty around it, so that the proposals of one batch stay apart.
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

---Fits the models, and returns the function that scores a position. Until some point is feasible or predicted to be,
---the score is only the probability of meeting the limits.
local function acquisition_function(self, best)
  local points, models, has_failed = nearest(self.points, best.position), {}, false
  for index = 1, #best.costs do
    models[index] = fit(self.dimensions, points, function(point)
      return point.costs and point.costs[index]
    end)
  end
  -- The target is the objective to improve on. A point that is still being measured counts with its predicted costs.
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
  -- Failure is modelled as one more limit, with a cost of 1 for a failed point and -1 for a measured one, so that the
  -- search avoids regions where the policy or the command fails.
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

---Returns a random neighbour of `from`. At least one coordinate moves, by up to `reach`, within the trust region around
---`centre`. Each of the others moves with a probability that is drawn anew for each neighbour, so that both small and
---broad changes are tried.
local function perturb(self, from, reach, centre)
  local random, position = self.random, {}
  local probability, forced = random(), math.floor(random() * #from) + 1
  for index, dimension in ipairs(self.dimensions) do
    position[index] = from[index]
    if index == forced or random() < probability then
      local moved = from[index] + reach * (2 * random() - 1)
      local low, high = centre[index] - TRUST_RADIUS, centre[index] + TRUST_RADIUS
      position[index] = math.max(low, math.min(high, moved))
      -- A parameter with unordered or very few values has no neighbour in the trust region, so it may take any value.
      if dimension.choices or dimension.value(low) == dimension.value(high) then
        position[index] = random()
      end
    end
  end
  return point_at(self, position)
end

---Returns the untried candidate with the highest score, or nil if every candidate has been tried.
local function maximize_acquisition(self)
  local best = find_best(self.points)
  local acquisition, chosen, best_score = acquisition_function(self, best), nil, -1
  for attempt = 1, RANDOM_CANDIDATES + REFINING_CANDIDATES do
    local from = attempt > RANDOM_CANDIDATES and chosen or best
    -- Steps from the best point may reach the trust region's edge. Steps that refine a candidate are shorter.
    local reach = TRUST_RADIUS * (from == best and 1.5 or 0.6) * self.random()
    local point = perturb(self, from.position, reach, best.position)
    local score = not self.taken[key_of(point.position)] and acquisition(point.position)
    if score and score > best_score then
      chosen, best_score = point, score
    end
  end
  return chosen
end

---Returns an untried point from anywhere in the ranges, or nil if none turns up.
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

---Returns the next setting to measure.
---@param is_stuck? boolean The last proposals gave no new build, so once the initial design is used up, the point is
---drawn at random from the whole space. A build is the output of the policy, and many settings give the same.
---@return preinline.SearchPoint? point Nil if no untried setting can be found.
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

---Returns the initial design, of at most `rows` positions. Each position moves one parameter from its default towards
---the farther end of its range, far enough to change its value. If there are more parameters than rows, each row moves
---several.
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

---Starts a search at the defaults.
---@param dimensions preinline.Dimension[] At least one.
---@param defaults table<string, preinline.Param>
---@param room integer The number of settings that can be measured. The initial design takes at most half of them.
---@return preinline.Search search
---@return preinline.SearchPoint start The point of the defaults, which must get its costs before the first proposal.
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
