-- Reads a decision log, the CSV or JSON Lines file in which `--log` lists each call that an inlining policy decided.
-- `verify --join` (verify/join_log.lua) uses the rows to compare the decisions with what the compiler did.
--
-- A user may have filtered the log, or saved it from a spreadsheet. So the parser accepts other separators, any order
-- of columns, and upper or lower case, and needs only three columns. Each row keeps its text, so that columns can be
-- added and the rest left as it was.
local core = require("preinline.core")
local decision_log = require("preinline.engine.decision_log")
local errors = require("preinline.base.errors")
local files = require("preinline.base.files")
local json = require("preinline.base.json")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local decision_log_reader = {}

---@class preinline.LogRow
---@field text string The row as it is in the file.
---@field line integer The number of the line on which the row starts.
---@field context string The call's context, as in `main:3 @ leaf`.
---@field answer string `true`, `false`, `duplicate` or `never`.
---@field count integer

---@class preinline.Log
---@field path string
---@field columns table<string, integer|true> The columns by name. For CSV, names are in lower case, and map to
---their positions.
---@field rows preinline.LogRow[]
---@field header? string The header line, for CSV.
---@field separator? string The separator of cells, for CSV. Some spreadsheets use semicolons or tabs.

local REQUIRED_COLUMNS <const> = { "context", "answer", "count" }
local QUOTE <const>, NEWLINE <const> = ('"\n'):byte(1, 2)
local ANSWERS <const> = { "duplicate", "false", "never", "true" }

---Stops the parse. `decision_log_reader.read` catches the error, and returns it as a message.
---@param line integer
---@param problem string
local function reject(line, problem)
  error({ line = line, problem = problem })
end

local function trim(source)
  return source:match("^.*%S", source:find("%S") or #source + 1) or ""
end

---Checks the required columns of a row, and appends the row to the log.
---@param result preinline.Log
---@param source string The row's text.
---@param line integer
---@param values table<string, any> The row's values, by the name of their column.
local function add_row(result, source, line, values)
  for _, column in ipairs(REQUIRED_COLUMNS) do
    if values[column] == nil or values[column] == "" then
      reject(line, ("the row has no %s"):format(column))
    end
  end
  local answer = tostring(values.answer):lower()
  if not tables.contains(ANSWERS, answer) then
    reject(line, core.unknown("answer", answer, ANSWERS))
  end
  -- A count of 36.0 is accepted, as data frames write that for 36. But 36.000 could mean thousands, and is refused.
  local count = math.tointeger(tonumber(tostring(values.count):match("^(%d+)%.?0?$") or ""))
  if not count then
    return reject(line, ("the count '%s' is not a whole number in plain digits"):format(values.count))
  end
  result.rows[#result.rows + 1] =
    { text = source, line = line, context = tostring(values.context), answer = answer, count = count }
end

---Reads the quoted cell of CSV that starts at the index `at`. Two quotes in a row stand for one.
---@return string cell
---@return integer after The index after the closing quote.
local function read_quoted(content, at, line)
  local close = at
  repeat
    close = (content:find('"', close + 1, true) or reject(line, "a quoted cell is never closed")) + 1
  until content:byte(close) ~= QUOTE
  return (content:sub(at + 1, close - 2):gsub('""', '"')), close
end

---Iterates over the records of CSV, giving the cells, the text and the first line number of each.
---@param content string The file's text, which must end with a line break.
---@param separator string
local function csv_records(content, separator)
  -- `plain` matches a cell with no quotes, and `ending` the space after a quoted one. Both capture the index of the
  -- separator or line break that follows.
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
local function read_header(result, cells, line)
  for column, cell in ipairs(cells) do
    local name = cell:lower()
    if name ~= "" and result.columns[name] then
      reject(line, ("two columns are named '%s'"):format(name))
    end
    result.columns[name] = column
  end
  for _, name in ipairs(REQUIRED_COLUMNS) do
    if not result.columns[name] then
      reject(line, ("the header has no column '%s'; is it a file that --log wrote?"):format(name))
    end
  end
end

---@param result preinline.Log
---@param content string
local function read_csv(result, content)
  -- The separator is the first of these characters in the file, which is in the header.
  result.separator = content:match("[,;\t]") or ","
  local width
  for cells, source, line in csv_records(content, result.separator) do
    local is_blank = table.concat(cells) == ""
    if not is_blank and not result.header then
      read_header(result, cells, line)
      width, result.header = #cells, source:match("^.*[^ ]")
    elseif not is_blank then
      if #cells ~= width then
        reject(line, ("the row has %s, and the header %d"):format(text.plural(#cells, "cell"), width))
      end
      local values = {}
      for _, name in ipairs(REQUIRED_COLUMNS) do
        -- The writer puts an apostrophe before text that looks like a formula.
        values[name] = cells[result.columns[name]]:gsub("^'(%s*[-=+@])", "%1")
      end
      add_row(result, source:match("^.*[^ ]"), line, values)
    end
  end
  if not result.header then
    reject(1, "the file has no header; is it a file that --log wrote?")
  end
end

---@param result preinline.Log
---@param content string
local function read_json_lines(result, content)
  local line = 0
  for source in content:gmatch("([^\n]*)\n") do
    line, source = line + 1, trim(source)
    if source ~= "" then
      local values = source:find("^{.*}$") and json.decode(source) or reject(line, "the line is not one JSON object")
      for column in pairs(values) do
        result.columns[column] = true
      end
      add_row(result, source, line, values)
    end
  end
end

---@param path string The file, whose extension gives its format.
---@return preinline.Log? log
---@return string? message
function decision_log_reader.read(path)
  local format, problem = decision_log.format(path)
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

return decision_log_reader
