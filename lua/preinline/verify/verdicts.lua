-- The Lua entry to `verify`, which checks what clang did with a pre-inlined profile. The profile's marks (LLVM's
-- `ShouldBeInlined` attribute) ask clang to inline calls, and the rebuilt binaries show which of them it honoured.
--
-- The C core (csrc/verify) compares the profile with the binaries, and returns a verdict. This module adds the
-- diagnosis of the build (verify/diagnosis.lua), and holds the wording of each cause of a refusal. The `verify`
-- command, verify/join_log.lua and the HTML report all go through it.
local check_options = require("preinline.base.options").check
local context = require("preinline.names.context")
local core = require("preinline.core")
local copy_list = require("preinline.base.tables").copy_list
local diagnosis = require("preinline.verify.diagnosis")

local verdicts = {}

local NO_OUTCOME <const> = { outcome = "unknown", copies_inlined = 0, copies_called = 0 }

---The text that is printed beside each cause for which clang refused a mark.
---@type table<preinline.RefusalCause, string>
verdicts.CAUSES = {
  ["not-given"] = "the outermost function is in a binary that was not given",
  ["no-caller"] = "the binary has no code for the outermost function",
  ["caller-refused"] = "the context that makes the call was not inlined",
  ["stale"] = "the caller has changed since it was profiled",
  ["call-gone"] = "neither the call nor the callee's code is at that site",
  ["recursive"] = "a function is not inlined into itself",
  ["indirect"] = "the call is still indirect",
  ["external"] = "the callee is not defined in the caller's binary",
  ["other-module"] = "compile and link with -flto=thin and the profile",
  ["never-inlined"] = "the callee is inlined nowhere, as if noinline, weak or huge",
  ["base-merged"] = "a context that stayed a call voided its base's marks",
  ["unknown"] = "the binary shows no reason",
}

-- The lists of a verdict, whose entries the core makes on demand.
local LISTS <const> = { "refused", "root_causes", "inlined_anyway", "stale" }

---Returns a verdict as the core made it, with the diagnosis of the build. It takes the arguments of `core.verify`.
---@param profile preinline.Profile
---@param binaries preinline.Binary|preinline.Binary[]
---@return preinline.Verdict? verdict
---@return string? message
---@return integer? position
function verdicts.examine(profile, binaries, ...)
  local verdict, message, bad = core.verify(profile, binaries, ...)
  if not verdict then
    return nil, message, bad
  end
  diagnosis.add(verdict, profile, type(binaries) == "table" and binaries or { binaries })
  return verdict
end

---Gives a verdict from `verdicts.examine` its public form. Unless `is_lazy` is set, its lists become tables.
---@param verdict preinline.Verdict
---@param is_lazy? boolean
---@return preinline.Verdict
function verdicts.publish(verdict, is_lazy)
  verdict.by_cause = nil
  for _, list in ipairs(is_lazy and {} or LISTS) do
    verdict[list] = copy_list(verdict[list])
  end
  return verdict
end

---Finds what the compiler did with the profile's calls, in the binaries that were built with it.
---@param profile preinline.Profile
---@param binaries preinline.Binary|preinline.Binary[] A program, or a program and its shared libraries.
---@param options? preinline.VerifyOptions
---@return preinline.Verdict? verdict
---@return string? message
---@return integer? position The index of a malformed context in the option `calls`.
function verdicts.verify(profile, binaries, options)
  options = check_options(options, { calls = "table", lazy = "boolean" })
  local verdict, message, bad = verdicts.examine(profile, binaries, options.calls or nil)
  if not verdict then
    return nil, message, bad
  end
  return verdicts.publish(verdict, options.lazy)
end

---Returns a message for each problem of the build: a warning, or a plain note if the problem is only a guess.
---@param verdict preinline.Verdict
---@return string[]
function verdicts.notes(verdict)
  local notes = {}
  for index, problem in ipairs(verdict.problems) do
    notes[index] = (problem.is_guess and "" or "warning: ") .. problem.message
  end
  return notes
end

---Like a lazy `verdicts.verify`, and also returns the outcome of the call that each context names. A context that has
---only the last frames of a very deep one is not looked up, and its outcome is unknown.
---@param profile preinline.Profile
---@param binaries preinline.Binary|preinline.Binary[]
---@param contexts string[]
---@return preinline.Verdict? verdict
---@return preinline.CallOutcome[]|string outcomes One outcome for each context, or the message of a failure.
---@return integer? position The index of a malformed context.
function verdicts.verify_calls(profile, binaries, contexts)
  local positions, asked, outcomes = {}, {}, {}
  for position, path in ipairs(contexts) do
    outcomes[position] = NO_OUTCOME
    if not context.is_elided(path) then
      positions[#positions + 1], asked[#asked + 1] = position, path
    end
  end
  local verdict, message, bad = verdicts.verify(profile, binaries, { calls = asked, lazy = true })
  if not verdict then
    return nil, tostring(message), positions[bad]
  end
  for index, outcome in ipairs(verdict.outcomes) do
    outcomes[positions[index]] = outcome
  end
  verdict.outcomes = nil
  return verdict, outcomes
end

return verdicts
