---Wraps a function of one key, so that it runs once for each.
---@generic K, V
---@param compute fun(key: K): V Never returns nil or false.
---@return fun(key: K): V
local function memoize(compute)
  local known = {}
  return function(key)
    local value = known[key]
    if not value then
      value = compute(key)
      known[key] = value
    end
    return value
  end
end

return memoize
