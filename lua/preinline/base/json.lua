-- JSON that is the same from run to run: keys are sorted, and text is valid UTF-8.
local dkjson = require("preinline.base.dependency")("dkjson")
local errors = require("preinline.base.errors")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local json = {}

local function verbatim(encoded)
  return setmetatable({}, {
    __tojson = function()
      return encoded
    end,
  })
end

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
    -- dkjson is slow on each number, and a report has half a million.
    return verbatim("[" .. table.concat(copy, ",") .. "]")
  end
  if type(copy.n) == "number" then
    -- dkjson would take it for the length of a list.
    copy.n = verbatim(dkjson.encode(copy.n))
  end
  return is_object and setmetatable(copy, { __jsontype = "object", __jsonorder = tables.sorted_keys(copy) }) or copy
end

---Marks a table as an object, since an empty one is otherwise written as a list.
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
  -- The one control of direction that dkjson leaves as it is.
  return (encoded:gsub("\u{61c}", "\\u061c"))
end

---Reads text that holds one value and nothing more.
---@param source string
---@return any value Nil for `null` too.
---@return string? problem With the line, where that is known.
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
