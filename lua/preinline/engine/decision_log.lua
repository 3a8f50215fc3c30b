-- Writes the decision log of `--log`: one row of CSV or JSON Lines for each call that the pre-inliner decides.
--
-- A row has the call's context, the demangled callee, the answer and reason of the policy (the Lua hooks that decide),
-- and the counts, sizes and other fields of the `call` that it saw, so that a user can study the decisions in a
-- spreadsheet or a data frame. csrc/binding/decision_log.c writes the rows as the run goes, so the log needs no memory
-- for them, and csrc/log/ reads a log back.
local core = require("preinline.core")

local decision_log = {}

---@alias preinline.LogFormat "CSV"|"JSON Lines"

local FORMATS <const> = { csv = "CSV", jsonl = "JSON Lines", ndjson = "JSON Lines" }

---Returns the format that a file's extension stands for.
---@param path string
---@return preinline.LogFormat? format
---@return string? message
function decision_log.format(path)
  local format = FORMATS[path:lower():match("%.(%w+)$")]
  return format, not format and path .. ": a log's name must end in .csv or .jsonl" or nil
end

---Starts a log, and returns the observer that a run calls for each decision. The caller commits `observer.output`.
---@param path string
---@return preinline.Observer? observer
---@return string? message
function decision_log.open(path)
  local format, problem = decision_log.format(path)
  if not format then
    return nil, problem
  end
  local output, message = core.open_output(path)
  if not output then
    return nil, message
  end
  return { output = output, on_decision = core.log_writer(output, format == "CSV") }
end

return decision_log
