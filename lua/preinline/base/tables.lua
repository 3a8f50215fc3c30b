-- Helpers for plain Lua tables that the standard library lacks: copying, searching, caching and sorting.
--
-- Equal inputs must give equal output bytes, but `pairs` has no fixed order and `table.sort` is not stable. So code
-- that prints a table goes through `sorted_keys` or `largest_first`.
local tables = {}

---Returns a new table with the entries of all the given tables. For a key that several have, the last one wins.
---@param ... table
---@return table
function tables.extend(...)
  local all = {}
  for _, source in ipairs({ ... }) do
    for key, value in pairs(source) do
      all[key] = value
    end
  end
  return all
end

---Returns a new table with the items of a list, which may be one whose items are made on demand.
---@generic T
---@param list T[]
---@return T[]
function tables.copy_list(list)
  return table.move(list, 1, #list, 1, {})
end

---Adds the items of `more` to the end of `list`.
---@param list any[]
---@param more any[]
function tables.append(list, more)
  table.move(more, 1, #more, #list + 1, list)
end

---Returns the median of one or more numbers, and the numbers in order.
---@param values number[]
---@return number median
---@return number[] sorted
function tables.median(values)
  local sorted = tables.copy_list(values)
  table.sort(sorted)
  -- These are the two middle values, which are the same one if the count is odd. The median is their mean, halved
  -- first so that the sum cannot overflow. Equal values are not divided, so an integer stays one.
  local below, above = sorted[(#sorted + 1) // 2], sorted[#sorted // 2 + 1]
  return below == above and below or below / 2 + above / 2, sorted
end

---@param list any[]
---@param wanted any
---@return boolean
function tables.contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then
      return true
    end
  end
  return false
end

---@param map table
---@param less? fun(a: any, b: any): boolean The order of the keys. The default is Lua's `<`.
---@return any[]
function tables.sorted_keys(map, less)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, less)
  return keys
end

---Like `tables.sorted_keys`, for a table that a user wrote, whose keys may be of mixed types.
---@param map table
---@return any[]
function tables.keys_by_text(map)
  return tables.sorted_keys(map, function(a, b)
    return tostring(a) < tostring(b)
  end)
end

---Returns the keys of a table of counts, by falling count, and among equal counts in their own order.
---@generic K
---@param counts table<K, number>
---@return K[]
function tables.keys_by_count(counts)
  return tables.sorted_keys(counts, function(a, b)
    return counts[a] > counts[b] or (counts[a] == counts[b] and a < b)
  end)
end

---Returns a new list of the items by falling count or score. The sort is stable.
---@generic T
---@param items T[]
---@param count_of? fun(item: T): number The default reads the item's field `count`.
---@param limit? integer The most items to return.
---@return T[]
function tables.largest_first(items, count_of, limit)
  local counts, sorted = {}, {}
  for index, item in ipairs(items) do
    counts[index] = count_of and count_of(item) or item.count
  end
  local order = tables.keys_by_count(counts)
  for rank = 1, math.min(#order, limit or #order) do
    sorted[rank] = items[order[rank]]
  end
  return sorted
end

---Wraps a function of one key, so that its result for each key is computed once.
---@generic K, V
---@param compute fun(key: K): V The function must never return nil or false.
---@return fun(key: K): V
function tables.memoize(compute)
  local cache = {}
  return function(key)
    local value = cache[key]
    if not value then
      value = compute(key)
      cache[key] = value
    end
    return value
  end
end

return tables
