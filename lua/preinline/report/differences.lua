-- Lists the calls on which several policies differ, for the HTML report of `compare`, so that a user can see which
-- decisions make one build differ from another. A policy, a set of Lua hooks, either inlines a call, forbids clang to
-- inline it, or leaves it to clang.
--
-- The trace (csrc/trace) finds those calls. This module presents them as one more call list (see
-- report/call_lists.lua), coloured by which policies inline each call, as in "inlined only by lean".
local fates = require("preinline.engine.fates")
local recorder = require("preinline.engine.recorder")

local differences = {}

---Returns a difference's kind, which names the policies that inline the call or, if none does, those that forbid it.
---@param kinds string[] The call's kind in each run.
---@param lists preinline.CallList[]
local function kind_of(kinds, lists)
  local inlining, forbidding = {}, {}
  for index, kind in ipairs(kinds) do
    local labels = fates.inlined[kind] and inlining or kind == "forbidden" and forbidding or {}
    labels[#labels + 1] = lists[index].facts.label
  end
  return (inlining[1] and "inlined" or "forbidden")
    .. " only by "
    .. table.concat(inlining[1] and inlining or forbidding, " and ")
end

---Returns the calls on which the runs differ, with the colouring `difference`.
---@param recorded preinline.RecordedRun[] Two or more runs on the same input.
---@param lists preinline.CallList[] The runs' own lists. Each call that the result exports is added to their `kept`,
---so that the page can show what every policy did with it.
---@return preinline.CallList
function differences.call_list(recorded, lists)
  local trace, found = recorded[1].trace, recorder.differences(recorded, math.maxinteger)
  local kinds, counts, sizes, contexts = {}, {}, {}, {}
  for rank, difference in ipairs(found) do
    local sides = {}
    for index, list in ipairs(lists) do
      local own_rank = list.rank_of(difference.hottest:id())
      sides[index] = list.colourings.decision[own_rank]
      -- Policies may see different sizes. The page shows the size seen by the first policy that inlined or forbade the
      -- call.
      local acted = fates.inlined[sides[index]] or sides[index] == "forbidden"
      sizes[rank] = sizes[rank] or acted and list.sizes[own_rank] or nil
    end
    kinds[rank], counts[rank], contexts[rank] = kind_of(sides, lists), difference.count, difference.context_count
    sizes[rank] = sizes[rank] or 0
  end
  return {
    facts = { label = "differences", size_unit = lists[1].facts.size_unit },
    counts = counts,
    sizes = sizes,
    contexts = contexts,
    colourings = { difference = kinds },
    kept = {},
    rank_of = function(id)
      return trace:difference_rank(id)
    end,
    describe = function(rank)
      local node = found[rank].hottest
      for _, list in ipairs(lists) do
        list.kept[list.rank_of(node:id())] = true
      end
      return node, {}
    end,
  }
end

return differences
