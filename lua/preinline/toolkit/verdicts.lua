-- What `verify`, a labelled log and the report share: asking a rebuilt binary about calls, and wording its verdict.
local context = require("preinline.base.context")
local core = require("preinline.core")
local text = require("preinline.base.text")

local verdicts = {}

local NO_OUTCOME <const> = { outcome = "unknown", copies_inlined = 0, copies_called = 0 }

---@type table<preinline.RefusalCause, string>
verdicts.CAUSES = {
  ["no-caller"] = "the binary has no code for the outermost function",
  ["caller-refused"] = "the context that makes the call was not inlined",
  ["stale"] = "the caller has changed since it was profiled",
  ["call-gone"] = "neither the call nor the callee's code is at that site",
  ["recursive"] = "a function is not inlined into itself",
  ["indirect"] = "the call is still indirect",
  ["external"] = "the callee is not defined in the binary",
  ["other-module"] = "compile and link with -flto=thin and the profile",
  ["never-inlined"] = "the callee is inlined nowhere, as if noinline, weak or huge",
  ["base-merged"] = "a context that stayed a call voided its base's marks",
  ["unknown"] = "the binary shows no reason",
}

---@param verdict preinline.Verdict
---@return string
function verdicts.stale_share(verdict)
  local share = text.percent(verdict.stale_samples, verdict.samples)
  return share == "0.0%" and "under 0.1%" or share
end

---@param verdict preinline.Verdict
---@return string? warning If any function is stale.
function verdicts.stale_warning(verdict)
  local warning = "warning: %s of the samples are in functions that have changed; profile again"
  return verdict.stale[1] and warning:format(verdicts.stale_share(verdict))
end

---Verifies, and finds what became of each call. Nothing is known of one whose context was cut for its depth.
---@param profile preinline.Profile
---@param binary preinline.Binary
---@param contexts string[]
---@return preinline.Verdict? verdict
---@return preinline.CallOutcome[]|string outcomes Or the message.
---@return integer? place That of a bad context.
function verdicts.ask(profile, binary, contexts)
  local places, asked, outcomes = {}, {}, {}
  for place, spelt in ipairs(contexts) do
    outcomes[place] = NO_OUTCOME
    if not context.is_cut(spelt) then
      places[#places + 1], asked[#asked + 1] = place, spelt
    end
  end
  local verdict, message, bad = core.verify(profile, binary, { calls = asked })
  if not verdict then
    return nil, tostring(message), places[bad]
  end
  for index, outcome in ipairs(verdict.outcomes) do
    outcomes[places[index]] = outcome
  end
  verdict.outcomes = nil
  return verdict, outcomes
end

return verdicts
