-- Reads and writes JSON through dkjson, for `--json`, the HTML report and the files that `verify` reads back.
--
-- This wrapper makes the output reproducible and valid. Object keys are sorted, so that equal runs print equal bytes.
-- Bytes that are not UTF-8, which a symbol or a path may hold, are replaced.
local dkjson = require("preinline.base.dependency")("dkjson")
local errors = require("preinline.base.errors")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local json = {}

---Wraps text that is JSON already, so that dkjson writes it as it is.
local function verbatim(encoded)
  return setmetatable({}, {
    __tojson = function()
      return encoded
    end,
  })
end

---Returns a deep copy of `value` for dkjson, with valid strings and with the order of each object's keys set.
local function prepare(value)
  if type(value) == "string" then
    return text.utf8(value)
  elseif type(value) ~= "table" then
    return value
  end
  local copy, is_object = {}, (getmetatable(value) or {}).__jsontype == "object"
  local items, integers = 0, 0
  for key, item in pairs(value) do
    copy[prepare(key)] = prepare(item)
    is_object, items = is_object or type(key) == "string", items + 1
  end
  while math.type(copy[integers + 1]) == "integer" do
    integers = integers + 1
  end
  if integers == items and not is_object then
    -- A list of integers is joined here, since dkjson is slow on each number and a report has half a million.
    return verbatim("[" .. table.concat(copy, ",") .. "]")
  end
  if type(copy.n) == "number" then
    -- dkjson would take a number under the key `n` for the length of a list.
    copy.n = verbatim(dkjson.encode(copy.n))
  end
  return is_object and setmetatable(copy, { __jsontype = "object", __jsonorder = tables.sorted_keys(copy) }) or copy
end

---Flags a table as a JSON object, since an empty one is otherwise written as a list.
---@generic T: table
---@param map T
---@return T
function json.object(map)
  return setmetatable(map, { __jsontype = "object" })
end

---@param value any
---@param indent? boolean
---@return string
function json.encode(value, indent)
  local encoded = dkjson.encode(prepare(value), { indent = indent }) --[[@as string]]
  -- U+061C is the one bidirectional control character that dkjson does not escape. It could reorder a terminal's text.
  return (encoded:gsub("\u{61c}", "\\u061c"))
end

---Parses text that holds one JSON value and nothing more.
---@param source string
---@return any value The value, which is nil for `null` as well as on failure.
---@return string? problem What is wrong, with the line number if that is known.
function json.decode(source)
  local ok, value, after, problem = errors.try(dkjson.decode, source)
  if not ok or problem then
    return nil, problem or "it is malformed or nested too deeply"
  end
  local rest = source:find("%S", after)
  if rest then
    return nil, ("more follows the first value, at line %d"):format(select(2, source:sub(1, rest):gsub("\n", "")) + 1)
  end
  return value
end

return json
