-- table.sort is not stable, and equal inputs must give equal bytes.
local ranking = {}

---A new list, by falling count. Ties keep their order.
---@generic T
---@param items T[]
---@param count_of? fun(item: T): number By default, an item's `count`.
---@return T[]
function ranking.hottest_first(items, count_of)
  local places, counts, ranked = {}, {}, {}
  for place, item in ipairs(items) do
    places[place], counts[place] = place, count_of and count_of(item) or item.count
  end
  table.sort(places, function(a, b)
    return counts[a] > counts[b] or (counts[a] == counts[b] and a < b)
  end)
  for rank, place in ipairs(places) do
    ranked[rank] = items[place]
  end
  return ranked
end

return ranking
