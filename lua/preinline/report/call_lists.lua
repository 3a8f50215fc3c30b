-- Chooses the calls that the HTML report holds, and exports them as columns for page/model.js.
--
-- A call here stands for all the calling contexts that the pre-inliner decided together. A call list is every call of
-- one run, ranked hottest first, or every call on which several runs differ (report/differences.lua). A colouring sorts
-- a list's calls into kinds, such as "inlined" and "declined". A large run has too many calls for a page, so the page
-- holds only some of them, but the totals of each kind count all.
local fates = require("preinline.engine.fates")
local string_table = require("preinline.report.tree").string_table
local tables = require("preinline.base.tables")

local call_lists = {}

-- Besides the hottest calls overall, the page holds up to this many of the hottest calls of each kind, and up to this
-- many of the largest inlined calls. So the table of a rare kind is not left empty.
local MAX_PER_KIND <const> = 1000
-- The fields of a run's result that the page's heading and plot use.
-- stylua: ignore
local SUMMARY_FIELDS <const> = {
  "contexts_in", "contexts_out", "call_count", "call_count_inlined", "size_before", "size_after", "growth", "size_unit",
  "own_sizes", "hot", "cold",
}

---A list of calls. Its arrays are indexed by rank, hottest call first.
---@class preinline.CallList
---@field facts table Facts about the whole list, which the page gets unchanged.
---@field counts integer[]
---@field sizes number[]
---@field contexts integer[] The number of contexts that each call stands for.
---@field colourings table<string, string[]> For each colouring, the kind of each call.
---@field rank_of fun(id: integer): integer? Returns the rank of the call that stands for the input's node.
---@field describe fun(rank: integer): preinline.Node, table<string, any> Returns the call's hottest context and its
---other fields. It is called only for the calls that the page holds.
---@field kept table<integer, true> The ranks that the page is to hold. `describe` may add to a later list's `kept`.

-- These fields of `describe` have few distinct texts, so the page gets each as an index into a table of strings.
local STRING_FIELDS <const> = { reason = true, size_from = true, cause = true }

---Returns the calls of one run, with the colouring `decision`, whose kinds are the keys of `fates.why`.
---@param recorded preinline.RecordedRun
---@param label string
---@return preinline.CallList
function call_lists.of_run(recorded, label)
  local trace, result, facts = recorded.trace, recorded.result, { label = label, params = {} }
  for _, field in ipairs(SUMMARY_FIELDS) do
    facts[field] = result[field]
  end
  for index, name in ipairs(tables.sorted_keys(result.params)) do
    facts.params[index] = name .. "=" .. tostring(result.params[name])
  end
  local kinds, counts, sizes, contexts = {}, {}, {}, {}
  for rank = 1, trace:group() do
    local fate, was_asked
    fate, was_asked, counts[rank], sizes[rank], contexts[rank] = trace:row(rank)
    kinds[rank] = fates.kind(fate, was_asked)
  end
  return {
    facts = facts,
    counts = counts,
    sizes = sizes,
    contexts = contexts,
    colourings = { decision = kinds },
    kept = {},
    rank_of = function(id)
      return trace:rank(id)
    end,
    describe = function(rank)
      local call = trace:call(rank)
      local hottest = call.hottest
      return hottest.node,
        {
          size_from = call.size_from or "",
          root = call.root or false,
          -- The depth counts calls from the function into which the callee would be inlined. That is the nearest frame
          -- above that was not inlined (`cut`), or else the outermost.
          depth = hottest.depth - (hottest.cut and hottest.cut.depth or 1),
          reason = recorded.reasons[call.decision] or "",
        }
    end,
  }
end

---Keeps the `wanted` largest inlined calls. Of those that tie for the last place, up to `wanted` are kept too.
---@param list preinline.CallList
local function keep_largest_inlined(list, wanted)
  local ranks, sizes = {}, {}
  for rank, kind in ipairs(list.colourings.decision or {}) do
    if fates.inlined[kind] then
      ranks[#ranks + 1], sizes[#sizes + 1] = rank, list.sizes[rank]
    end
  end
  table.sort(sizes)
  local min_size, ties = sizes[math.max(#sizes - wanted + 1, 1)], wanted
  for _, rank in ipairs(ranks) do
    local size = list.sizes[rank]
    ties = ties - (size == min_size and 1 or 0)
    list.kept[rank] = size > min_size or size == min_size and ties >= 0 or list.kept[rank]
  end
end

---Fills `kept` with the calls of the contexts that are drawn, the `limit` hottest calls, the hottest calls of each
---kind, and the largest inlined calls.
---@param list preinline.CallList
---@param tree preinline.PageTree
local function choose(list, tree, limit)
  local kept, listed = list.kept, math.min(limit, MAX_PER_KIND)
  for row = 1, tree.drawn do
    kept[list.rank_of(tree.ids[row]) or 0] = true -- A context with no call in this list sets the unused rank 0.
  end
  for _, kinds in pairs(list.colourings) do
    local seen = {}
    for rank, kind in ipairs(kinds) do
      seen[kind] = (seen[kind] or 0) + 1
      kept[rank] = rank <= limit or seen[kind] <= listed or kept[rank]
    end
  end
  keep_largest_inlined(list, listed)
end

---Exports a colouring. Its `totals` have an entry for each kind, in the order of each kind's hottest call, and its
---`kinds` give the index of that entry for each call that is kept.
---@param list preinline.CallList
---@param kinds string[]
---@return table
local function export_colouring(list, kinds)
  local totals, index_of, held = {}, {}, {}
  for rank, kind in ipairs(kinds) do
    if not index_of[kind] then
      index_of[kind] = #totals + 1
      totals[#totals + 1] = { kind = kind, calls = 0, contexts = 0, count = 0.0 } -- A float's sum cannot wrap.
    end
    local sums, count, size = totals[index_of[kind]], list.counts[rank], list.sizes[rank]
    sums.calls, sums.contexts, sums.count = sums.calls + 1, sums.contexts + list.contexts[rank], sums.count + count
    if list.kept[rank] then
      held[#held + 1] = index_of[kind]
    else
      sums.hottest_left_out = sums.hottest_left_out or count
      sums.largest_left_out = math.max(sums.largest_left_out or size, size)
    end
  end
  return { totals = totals, kinds = held }
end

---Exports the calls that are kept, as an array for each field.
---@param list preinline.CallList
---@param tree preinline.PageTree
---@return table exported
---@return table<integer, integer> rows The index in those arrays of each rank that is kept.
local function export(list, tree)
  local calls, rows, count = { count = {}, size = {}, contexts = {}, hottest = {} }, {}, 0
  local strings, intern = string_table()
  local colourings, keys = {}, nil
  for rank = 1, #list.counts do
    if list.kept[rank] then
      local node, fields = list.describe(rank)
      count = count + 1
      rows[rank], calls.hottest[count] = count, tree:row_of(node)
      calls.count[count], calls.size[count] = list.counts[rank], list.sizes[rank]
      calls.contexts[count], keys = list.contexts[rank], keys or tables.sorted_keys(fields)
      for _, key in ipairs(keys) do
        local value = fields[key]
        calls[key] = calls[key] or {}
        calls[key][count] = key == "root" and tree.intern_name(value) or STRING_FIELDS[key] and intern(value) or value
      end
    end
  end
  for name, kinds in pairs(list.colourings) do
    colourings[name] = export_colouring(list, kinds)
  end
  return { facts = list.facts, calls = calls, strings = strings, colourings = colourings }, rows
end

---Returns the lists as the page reads them. Each has `call_of`, the call of each of the tree's rows, or 0 for none.
---@param lists preinline.CallList[]
---@param tree preinline.PageTree The tree gains the hottest context of each call.
---@param limit integer
---@return table[]
function call_lists.build(lists, tree, limit)
  local built, rows = {}, {}
  for index, list in ipairs(lists) do
    choose(list, tree, limit)
    built[index], rows[index] = export(list, tree)
  end
  -- Each export may add rows to the tree, so `call_of` has to wait for the last.
  for index, list in ipairs(lists) do
    built[index].call_of = {}
    for row, id in ipairs(tree.ids) do
      built[index].call_of[row] = rows[index][list.rank_of(id)] or 0
    end
  end
  return built
end

return call_lists
