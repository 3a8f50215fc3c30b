-- The one way in which the library catches errors, so that no handler hides a lack of memory.
--
-- Running out of memory is one error value, OUT_OF_MEMORY, which is always raised and never returned. Lua raises it for
-- its own allocations, and the C core raises the same value for malloc's. Code that catches an error in order to ignore
-- or reword it must let this value pass, or its message would blame a sound input. Even `assert` rewords a message, by
-- putting a position before it. So luacheck allows `pcall` in this file alone.
local core = require("preinline.core")

local errors = { OUT_OF_MEMORY = core.OUT_OF_MEMORY }

---Passes on the results of `pcall`, `xpcall`, `load`, `loadfile` or `io.open`, but raises OUT_OF_MEMORY if they show
---that memory ran out.
---@return any ...
function errors.check_memory(...)
  local result, problem, errno = ...
  if not result and (problem == errors.OUT_OF_MEMORY or errno == core.ENOMEM) then
    error(errors.OUT_OF_MEMORY, 0)
  end
  return ...
end

---Like `pcall`, but does not catch a lack of memory.
---@param work function
---@return boolean succeeded
---@return any ... The results of `work`, or its error.
function errors.try(work, ...)
  return errors.check_memory(pcall(work, ...))
end

return errors
