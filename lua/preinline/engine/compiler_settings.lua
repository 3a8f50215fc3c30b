-- The two ways in which the pre-inliner steers clang's ordinary, bottom-up inliner, which runs after the sample profile
-- loader has inlined the calls that the profile asks for.
--
-- A policy is the set of Lua hooks that makes a pre-inliner's decisions. Its `compiler` hook may choose the hot and
-- cold count thresholds, the size of the working set (how much hot code there is), and whether functions with no
-- samples are cold. clang reads all of these from the profile's summary and symbol list, so this module checks the
-- settings and stores them there. A policy may also forbid a call, by answering "never". No profile can say that, so
-- prohibitions go to an inline replay file. docs/reference/steering.md describes both.
local core = require("preinline.core")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local compiler_settings = {}

---What the hook `compiler` returns, and docs/reference/steering.md explains. A key that is left out changes nothing.
---@class preinline.CompilerSettings
---@field hot? number At a call with at least this count, clang will inline even a large callee.
---@field cold? number Code with at most this count is optimised for size.
---@field unsampled? "cold"|"unknown" How clang treats the binary's functions that have no samples.
---@field working_set? "small"|"large"|"huge" How much hot code clang is to assume. "large" optimises all other code for
---size, and "huge" also stops loop peeling.

local KEYS <const> = { "hot", "cold", "unsampled", "working_set" }
local CHOICES <const> = { unsampled = { "cold", "unknown" }, working_set = { "small", "large", "huge" } }

---Returns what is wrong with the result of a `compiler` hook, or nothing.
---@param settings table
---@return string? problem
function compiler_settings.check(settings)
  for key, value in pairs(settings) do
    if not tables.contains(KEYS, key) then
      return core.unknown("key", key, KEYS)
    elseif CHOICES[key] and not tables.contains(CHOICES[key], value) then
      return core.unknown("value of " .. key, value, CHOICES[key])
    elseif not CHOICES[key] and not (type(value) == "number" and value >= 0) then
      return ("%s must be a count of at least 0, not %s"):format(key, value ~= value and "NaN" or tostring(value))
    end
  end
  if settings.hot and settings.cold and settings.cold > settings.hot then
    return ("cold (%s) must not be above hot (%s)"):format(settings.cold, settings.hot)
  end
end

---Rounds a threshold to an integer, saturating at `math.maxinteger`.
---@param count? number
---@param round fun(count: number): number
---@return integer?
local function to_count(count, round)
  return count and (count < math.maxinteger and math.tointeger(round(count)) or math.maxinteger)
end

---Stores checked settings in the profile.
---@param settings preinline.CompilerSettings
---@param profile preinline.Profile
---@param binaries preinline.Binary[]
---@param notes string[] Gains a warning if a setting cannot be applied.
---@return preinline.CompilerSettings? applied The settings as clang will see them.
---@return string? message
function compiler_settings.apply(settings, profile, binaries, notes)
  local applied = { unsampled = settings.unsampled, working_set = settings.working_set }
  if settings.hot or settings.cold then
    -- Counts are integers, so this rounding leaves each count on the side of the threshold where the policy put it.
    applied.hot, applied.cold =
      profile:set_thresholds({ hot = to_count(settings.hot, math.ceil), cold = to_count(settings.cold, math.floor) })
  end
  if settings.working_set then
    profile:set_working_set(settings.working_set)
  end
  -- clang takes a function with no samples as cold if the profile's symbol list names it, and otherwise as unknown.
  if settings.unsampled == "unknown" then
    profile:set_symbols({})
  elseif settings.unsampled and binaries[1] then
    local added, message = profile:add_symbols(binaries)
    return added and applied, message
  elseif settings.unsampled and #profile:symbols() == 0 then
    applied.unsampled = "unknown"
    notes[#notes + 1] = "warning: functions with no samples are to be cold, but only the binary can list them; "
      .. "give it with -b"
  end
  return applied
end

---Returns the calls that a finished run forbade, as a file for clang's `-cgscc-inline-replay`. That file names a call
---by source lines, so a call whose lines are unknown is left out, with a warning.
---@param steps preinline.Engine
---@param figures preinline.Figures
---@param has_binary boolean
---@return string? text The content of the replay file.
---@return string[]|string notes The warnings, or the message of a failure.
function compiler_settings.prohibitions(steps, figures, has_binary)
  if figures.forbidden == 0 then
    return "", {}
  end
  local written, message = steps:prohibitions()
  if not written then
    return nil, message --[[@as string]]
  elseif written.unwritten == 0 then
    return written.text, {}
  end
  local lost = ("%s of %s, with %s of their counts, cannot be named to clang"):format(
    text.count(written.unwritten),
    text.plural(figures.forbidden, "forbidden call"),
    text.percent(written.unwritten_count, figures.call_count_forbidden)
  )
  local cause = "that takes their names and lines, which the profiled binary has; give it with -b"
  if has_binary then
    cause = "the binary lacks their names or lines, as when it has no debug information "
      .. "or their callers were optimised away"
  end
  return written.text, { ("warning: %s: %s"):format(lost, cause) }
end

return compiler_settings
