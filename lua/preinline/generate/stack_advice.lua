-- What to change so that a profile estimated from stacks gets better.
local text = require("preinline.base.text")

local stack_advice = {}

-- The fewest that docs/estimating.md measures a gain from.
local ENOUGH_SAMPLES <const> = 20000
-- A large program needs more: until at most this share of its time is in blocks that have no sample.
local UNSAMPLED_SHARE <const> = 0.05
local STACKLESS_TO_NOTE <const>, FRAMELESS_TO_NOTE <const> = 0.05, 0.25

local function sum_of(binaries, key)
  local sum = 0.0
  for _, binary in ipairs(binaries) do
    sum = sum + binary[key]
  end
  return sum
end

---By Good and Turing's rule, the blocks with no sample take as much time as those with one. Those with two tell how
---fast that share falls as samples are added.
local function samples_wanted(used, made)
  local samples, lone = sum_of(made.binaries, "samples"), sum_of(made.binaries, "lone")
  if lone <= samples * UNSAMPLED_SHARE or used < ENOUGH_SAMPLES / 10 then
    return ENOUGH_SAMPLES
  end
  local steepness = math.min(math.max(2 * sum_of(made.binaries, "paired") / lone, 0.5), 1)
  return math.max(used * (lone / samples / UNSAMPLED_SHARE) ^ (1 / steepness), ENOUGH_SAMPLES)
end

local function on_amount(figures, made)
  local used = figures.samples_used
  local wanted = samples_wanted(used, made)
  if used >= wanted then
    return nil
  end
  return ("too few samples: %s in the binaries, and a steady profile needs about %s more; "):format(
    text.count(used),
    text.count(math.ceil((wanted - used) / 100) * 100)
  ) .. ("record for longer, about %.1f times as long, or raise the rate with `perf record -F`"):format(
    math.max(wanted / used, 1.1)
  )
end

local function on_stacks(figures, stackless)
  local used = figures.samples_used
  if stackless > used * STACKLESS_TO_NOTE then
    return ("%s of the samples have no stack, so %s no contexts; record with `perf record -g`"):format(
      text.percent(stackless, used),
      figures.has_contexts and "they give" or "the profile has"
    )
  elseif figures.samples_frameless > used * FRAMELESS_TO_NOTE then
    return (
      "warning: in %s of the samples the stack ends at once, so their callers are lost; keep frame pointers, "
      .. "with `-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer`"
    ):format(text.percent(figures.samples_frameless, used))
  end
  return nil
end

local function on_probes(figures, has_probes)
  return not has_probes
      and ("there are no probes, so all %s go by source line, which tells blocks apart less well; "):format(
        text.plural(figures.samples_used, "sample")
      ) .. "with clang, build with `-fpseudo-probe-for-profiling`"
    or nil
end

---Also fills in `samples_frameless`.
---@param figures preinline.Generated
---@param made preinline.Made
---@param facts { wants_contexts: boolean, stackless: integer }
---@return string[]
function stack_advice.notes(figures, made, facts)
  local share = sum_of(made.binaries, "frameless") / sum_of(made.binaries, "samples")
  figures.samples_frameless = math.tointeger((figures.samples_used * share + 0.5) // 1) or figures.samples_used
  local notes, unfitted = {}, sum_of(made.binaries, "unfitted")
  notes[#notes + 1] = facts.wants_contexts and on_stacks(figures, facts.stackless) or nil
  notes[#notes + 1] = on_probes(figures, made.has_probes)
  notes[#notes + 1] = on_amount(figures, made)
  if unfitted > 0 then
    notes[#notes + 1] = ("in %s the branches are too tangled to follow, so each block goes by its own samples"):format(
      text.plural(math.floor(unfitted), "function")
    )
  end
  return notes
end

return stack_advice
