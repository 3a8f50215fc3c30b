-- Picks a tuning's winner, measures it again, and says what may be claimed for it.
local figures = require("preinline.experiment.figures")
local text = require("preinline.base.text")

local verdict = {}

-- With more tries, one would pass its second measurement by luck.
local MOST_CONFIRMED <const> = 2

---@alias preinline.Outcome "improved"|"defaults"|"infeasible"|"unconfirmed"

local function is_within(run)
  return run.missed ~= nil and #run.missed == 0
end

-- The runs within the limits, best first, that are clear of the defaults if those are within them too. Also whether
-- any other was better only inside the spread.
---@param tuning preinline.Trials
local function find_contenders(tuning)
  local goal, defaults, contenders, order, is_close = tuning.goal, tuning.defaults, {}, {}, false
  for index, run in ipairs(tuning.runs) do
    local is_better = is_within(run) and goal:gain(run.measured, defaults.measured) > 0
    if is_within(run) and (not is_within(defaults) or is_better and not figures.overlap(run, defaults, goal.name)) then
      contenders[#contenders + 1], order[run] = run, index
    elseif is_better then
      is_close = true
    end
  end
  table.sort(contenders, function(a, b)
    local gain = goal:gain(a.measured, b.measured)
    return gain > 0 or (gain == 0 and order[a] < order[b])
  end)
  return contenders, is_close
end

-- Why the second measurement does not bear the first one out.
---@param tuning preinline.Trials
---@param run preinline.TuneRun
local function refute(tuning, run)
  local goal, defaults, again, of = tuning.goal, tuning.defaults, assert(run.again), tuning.evaluation.trials
  if again.error then
    return again.error
  end
  local missed = goal:missed(again.measured, of[run] == of[tuning.baseline])
  if missed[1] then
    return "it missed " .. table.concat(missed, " and ")
  elseif run == defaults or not is_within(defaults) then
    return nil
  end
  -- With no repeats, the gap between the two measurements is all that is known of the spread.
  local gain, gap = goal:gain(again.measured, defaults.measured), math.abs(goal:gain(again.measured, run.measured))
  if gain <= 0 then
    return "it did not beat the defaults"
  elseif figures.overlap(again, defaults, goal.name) or (not run.spread and gain <= gap) then
    return "it beat the defaults only inside the spread"
  end
end

---@param tuning preinline.Trials
---@param run preinline.TuneRun
local function warn_of_noise(tuning, run)
  local again = assert(run.again)
  for _, name in ipairs(tuning.goal:names()) do
    if not run.spread and again.measured[name] ~= run.measured[name] then
      tuning.evaluation:remark(("'%s' was not the same the second time: --repeat would show its spread"):format(name))
    end
  end
  for side = 1, 2 do
    for _, measurement in ipairs({ run, again }) do
      local extremes = {}
      for name in pairs(measurement.measured) do
        extremes[name] = select(side, figures.bounds(measurement, name))
      end
      for _, limit in ipairs(tuning.goal:missed(extremes, run == tuning.baseline)) do
        tuning.evaluation:remark(("the winner's median meets %s, but some of its repeats do not"):format(limit))
      end
    end
  end
end

---@param tuning preinline.Trials
---@param run preinline.TuneRun
local function praise(tuning, run)
  local name, defaults = tuning.goal.name, tuning.defaults
  local value, before = run.again.measured[name], defaults.measured[name]
  local change = before ~= 0 and (" (%+.1f%%)"):format((value + 0.0 - before) / math.abs(before) * 100) or ""
  local caveat = is_within(defaults) and "" or ", which miss " .. table.concat(defaults.missed, " and ")
  local sentence = "The winner held when measured again: %s %s%s, against %s with the defaults%s."
  return sentence:format(name, text.amount(value), change, text.amount(before), caveat)
end

---@class preinline.TuningVerdict
---@field outcome preinline.Outcome
---@field verdict string The outcome in words.
---@field winner? preinline.TuneRun

---@param tuning preinline.Trials
---@param budget integer
---@return preinline.TuningVerdict? verdict
---@return string? message
function verdict.reach(tuning, budget)
  local contenders, is_close = find_contenders(tuning)
  contenders[1] = contenders[1] or (is_within(tuning.defaults) and tuning.defaults or nil)
  if not contenders[1] then
    return { outcome = "infeasible", verdict = "No setting that was measured meets the limits, so there is no winner." }
  end
  for rank = 1, math.min(#contenders, MOST_CONFIRMED) do
    local run = contenders[rank]
    if tuning.spent + tuning.evaluation.repeats > budget then
      break
    end
    tuning:simplify(run)
    local ok, message = tuning:measure_again(run)
    if not ok then
      return nil, message
    end
    run.again.failure = refute(tuning, run)
    if not run.again.failure then
      warn_of_noise(tuning, run)
      if run ~= tuning.defaults then
        return { outcome = "improved", verdict = praise(tuning, run), winner = run }
      end
      local sentence = "No setting%s beat the defaults%s, so they stand."
      local where, how = tuning.goal.limits[1] and " within the limits" or "", is_close and " beyond the spread" or ""
      return { outcome = "defaults", verdict = sentence:format(where, how), winner = run }
    end
  end
  local sentence = "The best setting failed its second measurement: %s. There is no winner."
  return { outcome = "unconfirmed", verdict = sentence:format(contenders[1].again.failure) }
end

return verdict
