-- Reads a decision log back. Each row keeps its text, so that columns can be added and the rest left as it was.
local core = require("preinline.core")
local errors = require("preinline.base.errors")
local fates = require("preinline.engine.fates")
local files = require("preinline.base.files")
local json = require("preinline.base.json")
local log = require("preinline.engine.decision_log")
local text = require("preinline.base.text")

local log_reader = {}

---@class preinline.LogRow
---@field text string
---@field line integer Where it starts.
---@field context string
---@field answer string `true`, `false`, `duplicate` or `never`.
---@field count integer

---@class preinline.Log
---@field path string
---@field columns table<string, true> Their names, in lower case for CSV.
---@field rows preinline.LogRow[]
---@field header? string Of CSV.
---@field separator? string Of CSV. Spreadsheets do not all save it with commas.

local NEEDED <const> = { "context", "answer", "count" }
local QUOTE <const>, NEWLINE <const> = ('"\n'):byte(1, 2)

local ANSWERS <const> = {}
for answer in pairs(fates.of_answer) do
  ANSWERS[tostring(answer)] = true
end

---@param line integer
---@param problem string
local function reject(line, problem)
  error({ line = line, problem = problem })
end

local function trim(words)
  return words:match("^.*%S", words:find("%S") or #words + 1) or ""
end

---@param result preinline.Log
---@param words string
---@param line integer
---@param values table<string, any> By column.
local function add_row(result, words, line, values)
  for _, column in ipairs(NEEDED) do
    if values[column] == nil or values[column] == "" then
      reject(line, ("the row has no %s"):format(column))
    end
  end
  local answer = tostring(values.answer):lower()
  if not ANSWERS[answer] then
    reject(line, core.unknown("answer", answer, text.sorted_keys(ANSWERS)))
  end
  -- 36.000 could be thousands, while 36.0 is what a data frame makes of 36.
  local count = math.tointeger(tonumber(tostring(values.count):match("^(%d+)%.?0?$") or ""))
  if not count then
    return reject(line, ("the count '%s' is not a whole number in plain digits"):format(values.count))
  end
  result.rows[#result.rows + 1] =
    { text = words, line = line, context = tostring(values.context), answer = answer, count = count }
end

---@return string cell
---@return integer after
local function read_quoted(content, at, line)
  local close = at
  repeat
    close = (content:find('"', close + 1, true) or reject(line, "a quoted cell is never closed")) + 1
  until content:byte(close) ~= QUOTE
  return (content:sub(at + 1, close - 2):gsub('""', '"')), close
end

---Iterates over the records of CSV, giving the cells, the text and the first line of each.
---@param content string Ends with a line break.
---@param separator string
local function csv_records(content, separator)
  local plain, ending = ("^([^%s\n]*)()"):format(separator), ("^%%s-()[%s\n]"):format(separator)
  local at, line = 1, 1
  return function()
    if at > #content then
      return nil
    end
    local cells, start, first_line = {}, at, line
    repeat
      local cell, after = content:match(plain, at)
      if cell:find('^ *"') then
        cell, after = read_quoted(content, content:find('"', at, true), line)
        line = line + select(2, cell:gsub("\n", ""))
        after = content:match(ending, after) or reject(line, "text follows the quote that closes a cell")
      end
      cells[#cells + 1], at = trim(cell), after + 1
    until content:byte(after) == NEWLINE
    line = line + 1
    return cells, content:sub(start, at - 2), first_line
  end
end

---@param result preinline.Log
---@return table<string, integer> places Of the columns that are needed.
local function read_header(result, cells, line)
  local places = {}
  for place, cell in ipairs(cells) do
    local name = cell:lower()
    if name ~= "" and places[name] then
      reject(line, ("two columns are named '%s'"):format(name))
    end
    places[name], result.columns[name] = place, true
  end
  local needed = {}
  for _, name in ipairs(NEEDED) do
    needed[name] = places[name]
      or reject(line, ("the header has no column '%s'; is it a file that --log wrote?"):format(name))
  end
  return needed
end

---@param result preinline.Log
---@param content string
local function read_csv(result, content)
  result.separator = content:match("[,;\t]") or ","
  local places, width
  for cells, words, line in csv_records(content, result.separator) do
    local is_blank = table.concat(cells) == ""
    if not is_blank and not places then
      places, width, result.header = read_header(result, cells, line), #cells, words:match("^.*[^ ]")
    elseif not is_blank then
      if #cells ~= width then
        reject(line, ("the row has %s, and the header %d"):format(text.plural(#cells, "cell"), width))
      end
      local values = {}
      for name, place in pairs(places) do
        values[name] = cells[place]:gsub("^'(%s*[-=+@])", "%1") -- The writer's guard against formulas.
      end
      add_row(result, words:match("^.*[^ ]"), line, values)
    end
  end
  if not places then
    reject(1, "the file has no header; is it a file that --log wrote?")
  end
end

---@param result preinline.Log
---@param content string
local function read_json_lines(result, content)
  local line = 0
  for words in content:gmatch("([^\n]*)\n") do
    line, words = line + 1, trim(words)
    if words ~= "" then
      local values = words:find("^{.*}$") and json.decode(words) or reject(line, "the line is not one JSON object")
      for column in pairs(values) do
        result.columns[column] = true
      end
      add_row(result, words, line, values)
    end
  end
end

---@param path string Ends in .csv or .jsonl.
---@return preinline.Log? log
---@return string? message
function log_reader.read(path)
  local format, problem = log.format(path)
  if not format then
    return nil, problem
  end
  local content, message = files.read_text(path, "a log")
  if not content then
    return nil, message
  end
  local result = { path = path, columns = {}, rows = {} }
  local ok, failure = errors.try(format.name == "CSV" and read_csv or read_json_lines, result, content .. "\n")
  if ok then
    return result
  elseif type(failure) ~= "table" then
    error(failure, 0)
  end
  return nil, ("%s:%d: %s"):format(path, failure.line, failure.problem)
end

return log_reader
