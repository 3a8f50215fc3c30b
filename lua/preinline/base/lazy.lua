-- Puts off loading a module until one of its functions is called. Compiling all of the library's Lua takes several
-- times as long as a run on a small profile, and most commands and scripts use a small part of it.
local core = require("preinline.core")

-- By then, a script may have changed its folder or `package.path`. So as a last resort, Lua also looks for the
-- library's modules in the folder that this one came from.
local root = core.real_path(debug.getinfo(1, "S").source:match("^@(.*)base/lazy%.lua$") or "")
package.searchers[#package.searchers + 1] = root
  and function(name)
    local inner = name:match("^preinline%.(.*)")
    local path = inner and package.searchpath(inner, root .. "/?.lua;" .. root .. "/?/init.lua")
    return path and assert(loadfile(path)), path
  end

---Returns a function that stands for the one that `load` gives.
---@generic T
---@param load fun(): T It is called on first use.
---@return T
local function lazy(load)
  local loaded
  return function(...)
    loaded = loaded or load()
    return loaded(...) -- A tail call, so an error about an argument still blames the caller.
  end
end

return lazy
