-- The calls on which several policies differ, as a study for the page.
local fates = require("preinline.engine.fates")
local recorder = require("preinline.engine.recorder")

local differences = {}

---Says who alone inlines a call or, if none does, who forbids it.
---@param kinds string[] What each run made of it.
---@param sources preinline.StudySource[]
local function kind_of(kinds, sources)
  local inlining, forbidding = {}, {}
  for index, kind in ipairs(kinds) do
    local labels = fates.inlined[kind] and inlining or kind == "forbidden" and forbidding or {}
    labels[#labels + 1] = sources[index].facts.label
  end
  return (inlining[1] and "inlined" or "forbidden")
    .. " only by "
    .. table.concat(inlining[1] and inlining or forbidding, " and ")
end

---@param watched preinline.RecordedRun[] Two or more.
---@param sources preinline.StudySource[] Their own studies, which are to hold their side of each difference.
---@return preinline.StudySource
function differences.source(watched, sources)
  local trace, found = watched[1].trace, recorder.differences(watched, math.maxinteger)
  local kinds, counts, sizes, contexts = {}, {}, {}, {}
  for rank, difference in ipairs(found) do
    local sides = {}
    for index, source in ipairs(sources) do
      local own_rank = source.rank_of(difference.hottest:id())
      sides[index] = source.lenses.decision[own_rank]
      -- Policies may see different sizes. That of one which took the call is what it paid.
      local took_it = fates.inlined[sides[index]] or sides[index] == "forbidden"
      sizes[rank] = sizes[rank] or took_it and source.sizes[own_rank] or nil
    end
    kinds[rank], counts[rank], contexts[rank] = kind_of(sides, sources), difference.count, difference.context_count
    sizes[rank] = sizes[rank] or 0
  end
  return {
    facts = { label = "differences", size_unit = sources[1].facts.size_unit },
    counts = counts,
    sizes = sizes,
    contexts = contexts,
    lenses = { difference = kinds },
    kept = {},
    rank_of = function(id)
      return trace:difference_rank(id)
    end,
    describe = function(rank)
      local node = found[rank].hottest
      for _, source in ipairs(sources) do
        source.kept[source.rank_of(node:id())] = true
      end
      return node, {}
    end,
  }
end

return differences
