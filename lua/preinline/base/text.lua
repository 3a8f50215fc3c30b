-- Formats text for people: numbers, symbol names, tables and shell words. The commands' summaries, warnings and errors
-- are built with these functions.
--
-- Names and paths come from profiles and binaries, and may hold any bytes. So this module also escapes whatever could
-- control a terminal or forge a line of output.
local core = require("preinline.core")
local demangled = require("preinline.names.demangled")
local tables = require("preinline.base.tables")

local text = {}

---Formats a whole number with commas between the thousands, whatever the locale.
---@param number number
---@return string
function text.count(number)
  local digits = math.type(number) == "integer" and tostring(number) or ("%.0f"):format(number)
  return #digits <= 3 and digits or (digits:reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^(%-?),", "%1"))
end

---Like `text.count`, but a number below 100,000 keeps its fraction, to six significant digits.
---@param number number
---@return string
function text.amount(number)
  local magnitude = math.abs(number + 0.0)
  local whole = math.type(number) == "integer" or (magnitude >= 1e5 and magnitude < 1e15) or math.tointeger(number)
  return whole and text.count(number) or ("%.6g"):format(number)
end

---Formats a number with its noun, as in "1 context" and "2,000 contexts".
---@param number integer
---@param noun string
---@return string
function text.plural(number, noun)
  return ("%s %s%s"):format(text.count(number), noun, number == 1 and "" or "s")
end

---@param part number
---@param whole number
---@return string
function text.percent(part, whole)
  return ("%.1f%%"):format(whole > 0 and 100.0 * part / whole or 0)
end

---Returns `value` with `replace(byte)` in place of each byte that is not part of a valid UTF-8 sequence.
local function replace_invalid_utf8(value, replace)
  local parts, at = {}, 1
  while true do
    local valid, bad = utf8.len(value, at)
    if valid then
      return at == 1 and value or table.concat(parts) .. value:sub(at)
    end
    parts[#parts + 1] = value:sub(at, bad - 1) .. replace(value:sub(bad, bad))
    at = bad + 1
  end
end

local function escape_byte(char)
  return ("\\x%02x"):format(char:byte())
end

local function escape_character(char)
  return ("\\u%04x"):format(utf8.codepoint(char))
end

-- Patterns for the UTF-8 of Unicode's bidirectional controls, and of its line and paragraph separators.
local BIDI_AND_SEPARATORS <const> = { "\216\156", "\226\128[\142\143\168-\174]", "\226\129[\166-\169]" }

---Escapes control characters and bytes that are not UTF-8, as in `\x1b`, so that the text cannot control the terminal.
---Tabs and line breaks stay, so use `text.label` for a name or a path.
---@param value string
---@return string
function text.printable(value)
  if value:find("^[ -~\t\n]*$") then
    return value
  end
  value = replace_invalid_utf8(value, escape_byte)
  -- The first pattern is ASCII's control characters, and the second the UTF-8 of the C1 controls, U+0080 to U+009F.
  value = value:gsub("[\0-\8\11-\31\127]", escape_byte):gsub("\194([\128-\159])", escape_byte)
  for _, control in ipairs(BIDI_AND_SEPARATORS) do
    value = value:gsub(control, escape_character)
  end
  return value
end

---Like `text.printable`, but escapes tabs and line breaks too.
---@param value string
---@return string
function text.label(value)
  return (text.printable(value):gsub("[\t\n]", escape_byte))
end

---Like `text.label`, for an error message that quotes names and paths. A line break stays if an indented line or a
---known heading follows, since the message itself put it there. Any other may come from a name, and is escaped.
---@param value string
---@return string
function text.message(value)
  local lines = {}
  for indent, line in (value .. "\n"):gmatch("([ \t]*)([^\n]*)\n") do
    local is_own = indent ~= "" or line:find("^Usage: ") or line:find("^stack traceback:")
    local line_break = #lines == 0 and "" or is_own and "\n" or escape_byte("\n")
    lines[#lines + 1] = line_break .. indent:gsub("\t", "  ") .. text.label(line)
  end
  return table.concat(lines)
end

---Replaces tabs and line breaks with spaces.
---@param value string
---@return string
function text.one_line(value)
  return (value:gsub("[\t\n]", " "))
end

---Replaces each byte that is not UTF-8 with U+FFFD, for formats such as JSON that demand valid text.
---@param value string
---@return string
function text.utf8(value)
  return replace_invalid_utf8(value, function()
    return "\u{FFFD}"
  end)
end

-- For each width, a function that formats names and remembers them. A long list names the same functions again and
-- again, and shortening a C++ name is slow.
local name_formatter = tables.memoize(function(width)
  return tables.memoize(function(name)
    local label = text.label(core.demangle(name))
    return width and demangled.shorten(label, width) or label
  end)
end)

---Demangles a symbol, makes it safe to print, and shortens it to about `width` bytes.
---@param name string
---@param width? integer
---@return string
function text.name(name, width)
  return name_formatter(width or false)(name)
end

---Applies `text.name` to each function in a calling context, such as `main:3 @ _Z5parsev`.
---@param context string
---@param width? integer The width of each name, in bytes.
---@return string
function text.context(context, width)
  return (context:gsub("[^ :]+", function(name)
    return text.name(name, width)
  end))
end

local RIGHT <const> = ("r"):byte()

---Returns a cell as it is printed, and its width in characters.
local function show_cell(cell)
  cell = cell:find("^[ -~]*$") and cell or text.one_line(text.printable(cell))
  return cell, utf8.len(cell) or 0
end

---Lays rows out in columns, with each cell made printable. `align` has a letter for each column: "l" or "r".
---@param rows string[][]
---@param align string
---@return string
function text.table(rows, align)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for column = 1, #row do
      local _, width = show_cell(row[column])
      widths[column] = math.max(widths[column] or 0, width)
    end
  end
  for i, row in ipairs(rows) do
    local line = ""
    for column = 1, #row do
      local cell, width = show_cell(row[column])
      local is_right, gap = align:byte(column) == RIGHT, column < #row and "  " or "\n"
      local padding = (is_right or column < #row) and (" "):rep(widths[column] - width) or ""
      line = is_right and line .. padding .. cell .. gap or line .. cell .. padding .. gap
    end
    lines[i] = line
  end
  return table.concat(lines)
end

---Quotes a string as one word for /bin/sh. A word that needs no quotes gets none.
---@param word string
---@return string
function text.shell_quote(word)
  if word:find("^[A-Za-z0-9_./-]+$") then
    return word
  end
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

return text
