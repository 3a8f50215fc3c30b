-- Reads and writes JSON, for `--json`, the HTML report and the files that `verify` reads back. The work is done in C
-- (csrc/binding/system/json.c), and `output:write_json` streams a value straight to a file.
--
-- Object keys are sorted, so that equal runs print equal bytes. Bytes that are not UTF-8, which a symbol or a path may
-- hold, are replaced.
local core = require("preinline.core")

local json = { encode = core.encode_json, decode = core.decode_json }

local OBJECT <const> = { is_json_object = true }

---Flags a table as a JSON object, since an empty one is otherwise written as a list.
---@generic T: table
---@param map T
---@return T
function json.object(map)
  return setmetatable(map, OBJECT)
end

return json
