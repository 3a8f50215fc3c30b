-- `preinline verify --join`: labels each row of a decision log with what the compiler did with that call.
--
-- The log (engine/decision_log.lua) has a row for each call that the pre-inliner's policy (the Lua hooks that decide)
-- was asked about. csrc/log/ looks each call up in the rebuilt binaries, and finds whether it was inlined, stayed a
-- call, or is gone. It sums those outcomes by the policy's answer, and can write the log again with three more columns,
-- so that a user can study where clang and the policy disagree.
local core = require("preinline.core")
local decision_log = require("preinline.engine.decision_log")
local json = require("preinline.base.json")
local verdicts = require("preinline.verify.verdicts")

local join_log = {}

---The number of rows, and the sum of their call counts, for each pair of a policy's answer and an outcome.
---@class preinline.Joined
---@field rows integer The number of rows in the log.
---@field answers table<string, table<preinline.OutcomeKind, { rows: integer, count: integer }>> By the log's answer.

---@type preinline.OutcomeKind[]
join_log.OUTCOMES = { "inlined", "call", "gone", "unknown" }

---@param log_path string
---@param output_path? string
---@return string? problem A message, unless both names have the extension of one log format.
function join_log.check_paths(log_path, output_path)
  local format, problem = decision_log.format(log_path)
  if format and output_path and decision_log.format(output_path) ~= format then
    return ("%s: the labelled log stays %s, so its name must end like %s"):format(output_path, format, log_path)
  end
  return problem
end

---Verifies the binaries against the profile, and finds the outcome of each row of the log.
---@param profile preinline.Profile
---@param binaries preinline.Binary|preinline.Binary[]
---@param log_path string
---@param output? preinline.Output It gets the labelled log. The caller commits it.
---@return preinline.Verdict? verdict As from `verdicts.examine`, with the field `joined` set.
---@return string? message
function join_log.label(profile, binaries, log_path, output)
  local log <close>, problem = core.open_input(log_path)
  if not log then
    return nil, problem --[[@as string]]
  end
  local verdict, message = verdicts.examine(profile, binaries, nil, log, decision_log.format(log_path) == "CSV", output)
  if verdict then
    json.object(verdict.joined.answers)
  end
  return verdict, message
end

---Like `preinline.verify`, and sums the outcomes of a decision log's rows.
---@param profile preinline.Profile
---@param binaries preinline.Binary|preinline.Binary[]
---@param log_path string
---@param output_path? string Where to write the log again, with each row's outcome.
---@return preinline.Verdict? verdict The verdict, with the field `joined` set.
---@return string? message
function join_log.files(profile, binaries, log_path, output_path)
  local problem = join_log.check_paths(log_path, output_path)
  if problem then
    return nil, problem
  end
  local opened, verdict
  if output_path then
    opened, problem = core.open_output(output_path)
  end
  local output <close> = opened
  if not problem then
    verdict, problem = join_log.label(profile, binaries, log_path, output)
  end
  if verdict and output then
    problem = select(2, output:commit())
  end
  if not verdict or problem then
    return nil, problem
  end
  return verdicts.publish(verdict)
end

return join_log
