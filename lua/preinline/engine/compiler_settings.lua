-- What a run tells clang beside its marks: the answer of a policy's `compiler` hook, and its prohibitions.
local core = require("preinline.core")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local compiler_settings = {}

---What `compiler(run)` returns. A key that is left out changes nothing.
---@class preinline.CompilerSettings
---@field hot? number A call with at least this count may inline a large callee.
---@field cold? number Code with at most this count is optimised for size.
---@field unsampled? "cold"|"unknown" For the binary's functions that have no samples.
---@field working_set? "small"|"large"|"huge" The more hot code clang believes in, the more it saves space in the rest.

local KEYS <const> = { "hot", "cold", "unsampled", "working_set" }
local CHOICES <const> = { unsampled = { "cold", "unknown" }, working_set = { "small", "large", "huge" } }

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
---@param notes string[] Gains a warning if they cannot all be told.
---@return preinline.CompilerSettings? applied
---@return string? message
function compiler_settings.apply(settings, profile, binaries, notes)
  local applied = { unsampled = settings.unsampled, working_set = settings.working_set }
  if settings.hot or settings.cold then
    -- Counts are whole, so this rounding leaves each on the side of the threshold where the policy put it.
    applied.hot, applied.cold =
      profile:set_thresholds({ hot = to_count(settings.hot, math.ceil), cold = to_count(settings.cold, math.floor) })
  end
  if settings.working_set then
    profile:set_working_set(settings.working_set)
  end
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

---@param steps preinline.Engine
---@param figures preinline.Figures
---@param has_binary boolean
---@return string? text Of clang's replay file.
---@return string[]|string notes Or the message of a failure.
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
