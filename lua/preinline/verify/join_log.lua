-- `preinline verify --join`: labels each row of a decision log with what the compiler did with that call.
--
-- The log (engine/decision_log.lua) has a row for each call that the pre-inliner's policy (the Lua hooks that decide)
-- was asked about. This module looks each call up in the rebuilt binaries, and finds whether it was inlined, stayed a
-- call, or is gone. It sums those outcomes by the policy's answer, and can write the log again with three more columns,
-- so that a user can study where clang and the policy disagree.
local core = require("preinline.core")
local counts = require("preinline.base.counts")
local decision_log = require("preinline.engine.decision_log")
local decision_log_reader = require("preinline.engine.decision_log_reader")
local json = require("preinline.base.json")
local verdicts = require("preinline.verify.verdicts")

local join_log = {}

---The number of rows, and the sum of their call counts, for each pair of a policy's answer and an outcome.
---@class preinline.Joined
---@field rows integer
---@field answers table<string, table<preinline.OutcomeKind, { rows: integer, count: integer }>> By the log's answer.

---@type preinline.OutcomeKind[]
join_log.OUTCOMES = { "inlined", "call", "gone", "unknown" }

-- The columns that are added to the log.
local LABELS <const> = { "outcome", "copies_inlined", "copies_called" }

---@param log_path string
---@param output_path? string
---@return string? problem A message, unless both names have the extension of one log format.
function join_log.check_paths(log_path, output_path)
  local format, problem = decision_log.format(log_path)
  if format and output_path and decision_log.format(output_path) ~= format then
    return ("%s: the labelled log stays %s, so its name must end like %s"):format(output_path, format.name, log_path)
  end
  return problem
end

---@param rows preinline.LogRow[]
---@param outcomes preinline.CallOutcome[]
---@return preinline.Joined
local function sum_outcomes(rows, outcomes)
  local answers = json.object({})
  for index, row in ipairs(rows) do
    if not answers[row.answer] then
      answers[row.answer] = {}
      for _, outcome in ipairs(join_log.OUTCOMES) do
        answers[row.answer][outcome] = { rows = 0, count = 0 }
      end
    end
    local sum = answers[row.answer][outcomes[index].outcome]
    sum.rows, sum.count = sum.rows + 1, counts.sum(sum.count, row.count)
  end
  return { rows = #rows, answers = answers }
end

---Verifies the binaries against the profile, and finds the outcome of each row of the log.
---@param profile preinline.Profile
---@param binaries preinline.Binary|preinline.Binary[]
---@param decisions preinline.Log
---@return preinline.Verdict? verdict The verdict, with the field `joined` set.
---@return preinline.CallOutcome[]|string outcomes One outcome for each row, or the message of a failure.
function join_log.label(profile, binaries, decisions)
  local contexts = {}
  for index, row in ipairs(decisions.rows) do
    contexts[index] = row.context
  end
  local verdict, outcomes, bad = verdicts.verify_calls(profile, binaries, contexts)
  if not verdict then
    return nil, bad and ("%s:%d: %s"):format(decisions.path, decisions.rows[bad].line, outcomes) or outcomes
  end
  verdict.joined = sum_outcomes(decisions.rows, outcomes --[[@as table]])
  return verdict, outcomes
end

---Appends the outcome to the row's original text, as keys of its JSON object or as cells of CSV.
---@param decisions preinline.Log
---@param row preinline.LogRow
---@param outcome preinline.CallOutcome
local function labelled_row(decisions, row, outcome)
  if not decisions.separator then
    -- The two objects are joined by dropping the row's `}` and the outcome's `{`.
    return row.text:sub(1, -2) .. "," .. json.encode(outcome):sub(2)
  end
  local cells = { row.text }
  for index, label in ipairs(LABELS) do
    cells[index + 1] = outcome[label]
  end
  return table.concat(cells, decisions.separator)
end

---Writes the log, with the outcomes that `join_log.label` found, to `path`.
---@param decisions preinline.Log
---@param outcomes preinline.CallOutcome[]
---@param path string
---@return true? ok
---@return string? message
function join_log.write(decisions, outcomes, path)
  for _, label in ipairs(LABELS) do
    if decisions.columns[label] then
      return nil, ("%s: it has a column '%s' already; join the log that the run wrote"):format(decisions.path, label)
    end
  end
  local output <close>, message = core.open_output(path)
  if not output then
    return nil, message
  end
  if decisions.header then
    output:write(table.concat({ decisions.header, table.unpack(LABELS) }, decisions.separator), "\n")
  end
  for index, row in ipairs(decisions.rows) do
    output:write(labelled_row(decisions, row, outcomes[index]), "\n")
  end
  return output:commit()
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
  local decisions, message = decision_log_reader.read(log_path)
  if not decisions then
    return nil, message
  end
  local verdict, outcomes = join_log.label(profile, binaries, decisions)
  if not verdict then
    return nil, outcomes --[[@as string]]
  elseif not output_path then
    return verdict
  end
  local written, failure = join_log.write(decisions, outcomes --[[@as table]], output_path)
  return written and verdict, failure
end

return join_log
