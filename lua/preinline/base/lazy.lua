-- Puts off loading a module until one of its functions is called. Compiling all of the library's Lua takes several
-- times as long as a run on a small profile, and most commands and scripts use a small part of it.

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
