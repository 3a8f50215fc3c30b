-- Chooses what the report's page holds. Its tables are lists of rows, which refer to each other by position.
local core = require("preinline.core")
local fates = require("preinline.engine.fates")
local text = require("preinline.base.text")

local data = {}

-- Beyond the hottest calls, this many are kept for each of the page's two lists.
local LISTED <const> = 1000
local CALL_FIELDS <const> = { "callee", "caller", "root", "site", "depth", "count", "size", "size_from" }
local SUMMARY_FIELDS <const> = {
  "contexts_in",
  "contexts_out",
  "candidates",
  "inlined",
  "samples_in",
  "call_count",
  "call_count_inlined",
  "size_before",
  "size_after",
  "growth",
  "size_unit",
  "hot",
  "cold",
}

---@alias preinline.Decisions table<string, any[]> A list for each field, since a table for each call would be large.

---@param trace preinline.Trace
---@return preinline.Decisions decisions
---@return function on_decision Fills them.
function data.recorder(trace)
  local decisions = { fate = {}, reason = {} }
  for _, field in ipairs(CALL_FIELDS) do
    decisions[field] = {}
  end
  return decisions,
    function(call, answer, reason)
      local number = trace:add(call)
      for _, field in ipairs(CALL_FIELDS) do
        decisions[field][number] = call[field]
      end
      decisions.fate[number] = fates.of_answer[answer]
      decisions.reason[number] = reason or ""
    end
end

-- Adds to `kept` the `limit` decisions with the highest `values`, among those that `wanted` accepts.
local function keep_highest(kept, values, limit, wanted)
  local candidates, sorted = {}, {}
  for index, value in ipairs(values) do
    if wanted(index) then
      candidates[#candidates + 1], sorted[#sorted + 1] = index, value
    end
  end
  table.sort(sorted)
  local least, ties = sorted[math.max(1, #sorted - limit + 1)], 0
  for place = math.max(1, #sorted - limit + 1), #sorted do
    ties = ties + (sorted[place] == least and 1 or 0)
  end
  for _, index in ipairs(candidates) do
    if values[index] > least or (values[index] == least and ties > 0) then
      kept[index], ties = true, ties - (values[index] == least and 1 or 0)
    end
  end
end

-- Returns a list, and a function that gives a value's position in it, adding `row_of(value)` on first sight.
local function dictionary(row_of)
  local rows, positions = {}, {}
  return rows,
    function(value)
      if not positions[value] then
        rows[#rows + 1] = row_of(value)
        positions[value] = #rows
      end
      return positions[value]
    end
end

local function name_row(name)
  local readable = core.demangle(name)
  return { name, readable ~= name and readable or "" }
end

local function choose_calls(decisions, limit)
  local kept = {}
  keep_highest(kept, decisions.count, limit, function()
    return true
  end)
  keep_highest(kept, decisions.count, math.min(limit, LISTED), function(index)
    return not fates.inlined[decisions.fate[index]]
  end)
  keep_highest(kept, decisions.size, math.min(limit, LISTED), function(index)
    return fates.inlined[decisions.fate[index]]
  end)
  return kept
end

---@param input preinline.Profile
---@param result preinline.Result
---@param trace preinline.Trace
---@param decisions preinline.Decisions
---@param limit integer
---@return table
function data.build(input, result, trace, decisions, limit)
  local names, name_at = dictionary(name_row)
  local reasons, reason_at = dictionary(tostring)
  local calls, call_at = dictionary(function(index)
    local function field(name)
      return decisions[name][index]
    end
    return {
      name_at(field("callee")),
      name_at(field("caller")),
      name_at(field("root")),
      field("site"),
      field("depth"),
      field("count"),
      field("size"),
      field("size_from"),
      field("fate"),
      reason_at(field("reason")),
    }
  end)

  local kept = choose_calls(decisions, limit)
  for index = 1, #decisions.fate do
    if kept[index] then
      call_at(index)
    end
  end

  local outline, left_out = input:outline({ limit = limit })
  local contexts, latest_at_depth, samples = {}, {}, 0.0
  for position, row in ipairs(outline) do
    local node, own = row.node, row.node:samples()
    local fate, decision = trace:fate(node:id())
    latest_at_depth[row.depth], samples = position, samples + own
    contexts[position] = {
      latest_at_depth[row.depth - 1] or 0,
      name_at(node:name()),
      node:site(),
      row.weight,
      own,
      trace:entry(node:id()),
      fate,
      fates.asked[fate] and decision and call_at(decision) or 0,
    }
  end

  local summary, params = {}, {}
  for _, field in ipairs(SUMMARY_FIELDS) do
    summary[field] = result[field]
  end
  for index, name in ipairs(text.sorted_keys(result.params)) do
    params[index] = name .. "=" .. tostring(result.params[name])
  end
  return {
    summary = summary,
    params = params,
    left_out = { contexts = left_out, samples = result.samples_in - samples, calls = #decisions.fate - #calls },
    reasons = reasons,
    names = { columns = { "symbol", "readable" }, rows = names },
    calls = {
      columns = { "name", "caller", "root", "site", "depth", "count", "size", "size_from", "fate", "reason" },
      rows = calls,
    },
    contexts = { columns = { "parent", "name", "site", "weight", "own", "count", "fate", "call" }, rows = contexts },
  }
end

return data
