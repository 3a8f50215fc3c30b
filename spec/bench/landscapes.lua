-- Made-up programs for `tune`, whose size and instructions trade against each other over five to seven parameters.
local support = require("spec.support")

local landscapes = { kinds = { "separate", "coupled", "stepped" } }

local function between(random, low, high)
  return low + (high - low) * random()
end

-- Each parameter buys speed with size at a rate of its own, and with falling returns.
local function separate(random, count)
  local terms = {}
  for index = 1, count do
    terms[index] = {
      sign = random(2) * 2 - 3,
      size = 0.3 * random() ^ 2,
      speed = 0.05 * random() ^ 2,
      fall = between(random, 1, 5),
    }
  end
  return function(place)
    local size, instructions = 0, 0
    for index, term in ipairs(terms) do
      local more = 0.5 + term.sign * (place[index] - 0.5)
      size = size + term.size * (more + more * more) / 2
      instructions = instructions + term.speed * math.exp(-term.fall * more) * 2
    end
    return size, instructions
  end
end

-- The parameters act through three mixtures of them, and each has a best value of its own besides.
local function coupled(random, count)
  local mixtures, bowls, inner = {}, {}, separate(random, 3)
  for index = 1, count do
    mixtures[index] = { between(random, -0.7, 0.7), between(random, -0.7, 0.7), between(random, -0.7, 0.7) }
    bowls[index] = { at = random(), depth = 0.03 * random() }
  end
  return function(place)
    local mixed, loss = { 0.5, 0.5, 0.5 }, 0
    for index, x in ipairs(place) do
      for which = 1, 3 do
        mixed[which] = mixed[which] + mixtures[index][which] * (x - 0.5)
      end
      loss = loss + bowls[index].depth * (x - bowls[index].at) ^ 2
    end
    local size, instructions = inner(mixed)
    return size + loss, instructions + loss
  end
end

-- Thresholds: each parameter acts in a few steps, and one has a cliff.
local function stepped(random, count)
  local inner, steps, cliff = separate(random, count), {}, between(random, 0.1, 0.25)
  for index = 1, count do
    steps[index] = random(3, 12)
  end
  return function(place)
    local stairs = {}
    for index, x in ipairs(place) do
      stairs[index] = math.floor(x * steps[index] + 0.5) / steps[index]
    end
    local size, instructions = inner(stairs)
    local fallen = place[1] < cliff and 1 or 0
    return size - 0.05 * fallen, instructions + 0.06 * fallen
  end
end

-- Returns the defaults, each from 0 to 1, and two functions from such a list to a size and a count of instructions: the
-- trend, and the trend with a jitter of up to 0.3% that is the same whenever the trend is.
function landscapes.make(kind, seed)
  local random = support.random(seed * 7919 + #kind)
  local defaults = {}
  for index = 1, 5 + seed % 3 do
    defaults[index] = between(random, 0.3, 0.7)
  end
  local logarithms = ({ separate = separate, coupled = coupled, stepped = stepped })[kind](random, #defaults)
  local function trend(place)
    local size, instructions = logarithms(place)
    return 1e6 * math.exp(size), 1e9 * math.exp(instructions)
  end
  local function measure(place)
    local size, instructions = trend(place)
    local jitter = support.random(math.floor(size * 1e3 + instructions))
    jitter()
    return size * between(jitter, 0.997, 1.003), instructions * between(jitter, 0.997, 1.003)
  end
  return defaults, trend, measure
end

return landscapes
