-- Several policies on one profile, and the hottest calls on which they differ.
local fates = require("preinline.engine.fates")
local json = require("preinline.base.json")
local ranking = require("preinline.base.ranking")
local run_list = require("preinline.searching.run_list")

local DEFAULT_TOP <const> = 10

---@class preinline.CompareOptions: preinline.SeriesOptions
---@field top? integer How many differences to list. Default 10.

---@class preinline.Difference
---@field context string In the input.
---@field caller string
---@field site string
---@field callee string
---@field count integer The least that a policy was shown, or its entry if all saw it summed with other contexts.
---@field decisions { fate: string, inlined: boolean, reason: string?, size: number? }[] One for each run; a
---baseline's is empty.

---@class preinline.Comparison: preinline.Series
---@field differences preinline.Difference[] Hottest first.
---@field differing integer How many calls differ in all.

-- A context may be asked about only as a part of others, even of one that has no samples in the input.
local function add_summed(profile, records, asked, counts)
  for node in profile:contexts() do
    local id = node:id()
    for _, record in ipairs(records) do
      if not counts[id] and fates.asked[record.fates[id]] then
        asked[#asked + 1], counts[id] = id, node:entry()
      end
    end
  end
end

-- What clang is told about a call: to inline it, not to, or nothing.
local function request(fate)
  return fates.inlined[fate] and "mark" or fate == "forbidden" and "prohibition" or "nothing"
end

-- Returns nil if the runs agree. Contexts that every run decided as one call get the same text.
local function disagreement(records, id)
  local differs, deciders = false, {}
  for index, record in ipairs(records) do
    differs = differs or request(record.fates[id]) ~= request(records[1].fates[id])
    deciders[index] = record.deciders[id]
  end
  return differs and table.concat(deciders, " ") or nil
end

local function difference(node, count, records, baselines)
  local decisions, id = {}, node:id()
  for index = 1, baselines do
    decisions[index] = json.object({})
  end
  for _, record in ipairs(records) do
    local fate, decider = record.fates[id], record.deciders[id]
    decisions[#decisions + 1] = {
      fate = fate,
      inlined = fates.inlined[fate] or false,
      reason = record.reasons[decider],
      size = record.sizes[decider],
    }
  end
  return {
    context = node:context(),
    caller = node:parent():name(),
    site = node:site(),
    callee = node:name(),
    count = count,
    decisions = decisions,
  }
end

---Runs each policy on a clone of the profile.
---@param profile preinline.Profile
---@param policies (string|preinline.Setting)[] Names or paths, or settings.
---@param options? preinline.CompareOptions
---@return preinline.Comparison? comparison
---@return string? message
local function compare(profile, policies, options)
  options = options or {}
  local settings = {}
  for index, policy in ipairs(policies) do
    settings[index] = type(policy) == "table" and policy.policy and policy or { policy = policy }
  end

  local records, asked, counts = {}, {}, {}
  local outcome, message = run_list.run(profile, settings, options, function()
    local record = { reasons = {}, sizes = {}, fates = {}, deciders = {} }
    records[#records + 1] = record
    local function on_decision(call, _, reason)
      local id = call.id
      asked[#asked + 1] = not counts[id] and id or nil
      counts[id] = math.min(counts[id] or math.maxinteger, call.count)
      record.reasons[id], record.sizes[id] = reason, call.size
    end
    local function on_end(result)
      for node in profile:walk() do
        local id = node:id()
        record.fates[id], record.deciders[id] = result:fate(id)
      end
    end
    return on_decision, on_end
  end)
  if not outcome then
    return nil, message
  end

  add_summed(profile, records, asked, counts)

  local differences, differing, seen = {}, 0, {}
  local function count_of(id)
    return counts[id]
  end
  for _, id in ipairs(ranking.hottest_first(asked, count_of)) do
    local key = disagreement(records, id)
    if key and not seen[key] then
      seen[key], differing = true, differing + 1
      if differing <= (options.top or DEFAULT_TOP) then
        differences[differing] = difference(profile:node(id), counts[id], records, #outcome.runs - #records)
      end
    end
  end
  return { runs = outcome.runs, notes = outcome.notes, differences = differences, differing = differing }
end

return compare
