-- What can become of a context, as `result:fate` names it.
local fates = {}

---By the policy's answer.
---@type table<preinline.Answer, string>
fates.of_answer = { [true] = "inlined", [false] = "declined", duplicate = "duplicated", never = "forbidden" }

---Those that the policy chose.
---@type table<string, true>
fates.asked = { inlined = true, duplicated = true, declined = true, forbidden = true }

---Those that leave a mark.
---@type table<string, true>
fates.inlined = { inlined = true, duplicated = true }

return fates
