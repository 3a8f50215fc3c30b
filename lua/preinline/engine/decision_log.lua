-- Writes the decision log of `--log`: one row of CSV or JSON Lines for each call that the pre-inliner decides.
--
-- A row has the call's context, the demangled callee, the answer and reason of the policy (the Lua hooks that decide),
-- and the counts, sizes and other fields of the `call` that it saw, so that a user can study the decisions in a
-- spreadsheet or a data frame. Rows are written as the run goes, so the log needs no memory for them.
-- engine/decision_log_reader.lua reads a log back.
local context = require("preinline.names.context")
local core = require("preinline.core")
local dkjson = require("dkjson")
local memoize = require("preinline.base.tables").memoize
local text = require("preinline.base.text")

local decision_log = {}

---Quotes a string as a cell of CSV, if it needs that.
local function csv_text(value)
  -- A spreadsheet would evaluate text that starts like a formula, unless an apostrophe comes first.
  value = value:find("^%s*[-=+@]") and "'" .. value or value
  return value:find('[",;%c]') and '"' .. value:gsub('"', '""') .. '"' or value
end

---The punctuation of a row, in one of the two formats.
---@class preinline.LogFormat
---@field name string
---@field open string The text that starts a row.
---@field key string The text before each value, as a pattern for `string.format` that may take the column's name.
---@field close string The text that ends a row.
---@field quote fun(value: string): string
---@field missing string The text that stands for nil, an infinity or NaN.

local CSV <const> = { name = "CSV", open = "", key = "", close = "\n", quote = csv_text, missing = "" }
local JSON_LINES <const> =
  { name = "JSON Lines", open = "{", key = '"%s":', close = "}\n", quote = dkjson.quotestring, missing = "null" }
local FORMATS <const> = { csv = CSV, jsonl = JSON_LINES, ndjson = JSON_LINES }

---Returns the format that a file's extension stands for.
---@param path string
---@return preinline.LogFormat? format
---@return string? message
function decision_log.format(path)
  local format = FORMATS[path:lower():match("%.(%w+)$")]
  return format, not format and path .. ": a log's name must end in .csv or .jsonl" or nil
end

---Returns a function that formats one value as a cell.
local function cell_writer(format)
  -- Quoted strings are cached, since names repeat often. Reasons may all differ, so the cache is emptied when it is
  -- large.
  local cache, cached = {}, 0
  return function(value)
    if type(value) == "string" then
      if not cache[value] then
        if cached == 1 << 16 then
          cache, cached = {}, 0
        end
        cache[value], cached = format.quote(text.utf8(value)), cached + 1
      end
      return cache[value]
    elseif value == nil or (math.type(value) == "float" and value - value ~= 0) then -- An infinity or NaN.
      return format.missing
    end
    return tostring(value)
  end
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

  local columns, fields = { "context", "readable", "answer", "reason" }, context.call_fields()
  local fixed = #columns
  table.move(fields, 1, #fields, fixed + 1, columns)
  -- One table is reused for every row. Its odd items are the fixed text before each value, and its even items the
  -- values.
  local line = {}
  for index, column in ipairs(columns) do
    line[2 * index - 1], line[2 * index] = (index > 1 and "," or format.open) .. format.key:format(column), ""
  end
  line[#line + 1] = format.close
  output:write(format == CSV and table.concat(columns, ",") .. "\n" or "")

  local cell, demangle = cell_writer(format), memoize(core.demangle)
  local observer = { output = output }

  function observer.on_decision(call, answer, reason)
    -- Contexts hardly repeat, so they bypass the cache in `cell`.
    line[2], line[4] = format.quote(text.utf8(context.of_call(call))), cell(demangle(call.callee))
    line[6], line[8] = cell(answer), cell(reason)
    for index, field in ipairs(fields) do
      line[2 * (fixed + index)] = cell(call[field])
    end
    output:write(table.concat(line))
  end

  return observer
end

return decision_log
