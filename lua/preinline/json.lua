-- JSON that is the same from run to run: keys are sorted, and text is valid UTF-8.
local dkjson = require("dkjson")
local text = require("preinline.text")

local json = {}

local function prepare(value)
  if type(value) == "string" then
    return text.utf8(value)
  elseif type(value) ~= "table" then
    return value
  end
  local copy, is_object = {}, (getmetatable(value) or {}).__jsontype == "object"
  for key, item in pairs(value) do
    copy[prepare(key)] = prepare(item)
    is_object = is_object or type(key) == "string"
  end
  return is_object and setmetatable(copy, { __jsontype = "object", __jsonorder = text.sorted_keys(copy) }) or copy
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
  return dkjson.encode(prepare(value), { indent = indent }) --[[@as string]]
end

return json
