-- The page's calls. A study is one list of them, as `--explain` or `compare` ranks it, and a lens sorts a study's calls
-- into kinds. The page holds only some calls, but the tally of each kind counts all.
local fates = require("preinline.engine.fates")
local tables = require("preinline.base.tables")

local studies = {}

-- Beyond the hottest calls, this many are kept of each kind, and as many of the largest that were inlined.
local LISTED <const> = 1000
-- stylua: ignore
local SUMMARY_FIELDS <const> = {
  "contexts_in", "contexts_out", "call_count", "call_count_inlined", "size_before", "size_after", "growth", "size_unit",
  "own_sizes", "hot", "cold",
}

---The lists are by rank, hottest first.
---@class preinline.StudySource
---@field facts table For the page, as it is.
---@field counts integer[]
---@field sizes number[]
---@field contexts integer[] How many each call stands for.
---@field lenses table<string, string[]> Each call's kind.
---@field rank_of fun(id: integer): integer? The call that stands for a context.
---@field describe fun(rank: integer): preinline.Node, table<string, any> Its hottest context, and its other fields.
---@field kept table<integer, true> The ranks that the page is to hold. `describe` may add to a later study's.

-- The fields of `describe` that hold a function's name, and those whose few texts come again and again.
local NAMES <const> = { root = true }
local WORDS <const> = { reason = true, size_from = true, cause = true }

---@param watched preinline.RecordedRun
---@param label string
---@return preinline.StudySource
function studies.of_run(watched, label)
  local trace, result, facts = watched.trace, watched.result, { label = label, params = {} }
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
    lenses = { decision = kinds },
    kept = {},
    rank_of = function(id)
      return trace:rank(id)
    end,
    describe = function(rank)
      local call = trace:call(rank)
      local hottest = call.hottest[1]
      return hottest.node,
        {
          size_from = call.size_from or "",
          root = call.root or false,
          depth = hottest.depth - (hottest.cut and hottest.cut.depth or 1),
          reason = watched.reasons[call.decision] or "",
        }
    end,
  }
end

---@param source preinline.StudySource
local function keep_largest_inlined(source, wanted)
  local ranks, sizes = {}, {}
  for rank, kind in ipairs(source.lenses.decision or {}) do
    if fates.inlined[kind] then
      ranks[#ranks + 1], sizes[#sizes + 1] = rank, source.sizes[rank]
    end
  end
  table.sort(sizes)
  local least, ties = sizes[math.max(#sizes - wanted + 1, 1)], wanted
  for _, rank in ipairs(ranks) do
    local size = source.sizes[rank]
    ties = ties - (size == least and 1 or 0)
    source.kept[rank] = size > least or size == least and ties >= 0 or source.kept[rank]
  end
end

---@param source preinline.StudySource
---@param tree preinline.PageTree
local function choose(source, tree, limit)
  local kept, listed = source.kept, math.min(limit, LISTED)
  for row = 1, tree.drawn do
    kept[source.rank_of(tree.ids[row]) or 0] = true
  end
  for _, kinds in pairs(source.lenses) do
    local seen = {}
    for rank, kind in ipairs(kinds) do
      seen[kind] = (seen[kind] or 0) + 1
      kept[rank] = rank <= limit or seen[kind] <= listed or kept[rank]
    end
  end
  keep_largest_inlined(source, listed)
end

---@param source preinline.StudySource
---@param kinds string[]
---@return table lens The tallies, in the order of each kind's hottest call, and the place there of each call held.
local function tally(source, kinds)
  local tallies, places, held = {}, {}, {}
  for rank, kind in ipairs(kinds) do
    if not places[kind] then
      places[kind] = #tallies + 1
      tallies[#tallies + 1] = { kind = kind, calls = 0, contexts = 0, count = 0.0 }
    end
    local sums, count, size = tallies[places[kind]], source.counts[rank], source.sizes[rank]
    sums.calls, sums.contexts, sums.count = sums.calls + 1, sums.contexts + source.contexts[rank], sums.count + count
    if source.kept[rank] then
      held[#held + 1] = places[kind]
    else
      sums.hottest_left_out = sums.hottest_left_out or count
      sums.largest_left_out = math.max(sums.largest_left_out or size, size)
    end
  end
  return { tallies = tallies, kinds = held }
end

---@param source preinline.StudySource
---@param tree preinline.PageTree
---@return table study
---@return table<integer, integer> rows By rank.
local function export(source, tree)
  local calls, rows, count = { count = {}, size = {}, contexts = {}, hottest = {} }, {}, 0
  local words, word_rows, lenses = {}, {}, {}
  local function word(value)
    if not word_rows[value] then
      words[#words + 1] = value
      word_rows[value] = #words
    end
    return word_rows[value]
  end
  local keys
  for rank = 1, #source.counts do
    if source.kept[rank] then
      local node, fields = source.describe(rank)
      count = count + 1
      rows[rank], calls.hottest[count] = count, tree:place(node)
      calls.count[count], calls.size[count] = source.counts[rank], source.sizes[rank]
      calls.contexts[count], keys = source.contexts[rank], keys or tables.sorted_keys(fields)
      for _, key in ipairs(keys) do
        local value = fields[key]
        calls[key] = calls[key] or {}
        calls[key][count] = NAMES[key] and tree:name(value) or WORDS[key] and word(value) or value
      end
    end
  end
  for name, kinds in pairs(source.lenses) do
    lenses[name] = tally(source, kinds)
  end
  return { facts = source.facts, calls = calls, words = words, lenses = lenses }, rows
end

---@param sources preinline.StudySource[]
---@param tree preinline.PageTree It gains the hottest context of each call.
---@param limit integer
---@return table[]
function studies.build(sources, tree, limit)
  local built, rows = {}, {}
  for index, source in ipairs(sources) do
    choose(source, tree, limit)
    built[index], rows[index] = export(source, tree)
  end
  for index, source in ipairs(sources) do
    built[index].call_of = {}
    for row, id in ipairs(tree.ids) do
      built[index].call_of[row] = rows[index][source.rank_of(id)] or 0
    end
  end
  return built
end

return studies
