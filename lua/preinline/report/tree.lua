-- Exports the input's calling contexts and function names for the HTML report, where page/model.js reads them.
--
-- The page draws the contexts as a flame graph, but only the heaviest: those with the most samples, callees included.
-- It also holds the hottest context of each call that it lists, so that it can print that context. To keep the JSON
-- small, a table is an array for each column, and rows refer to each other by index, counted from 1.
local core = require("preinline.core")
local demangled = require("preinline.names.demangled")
local text = require("preinline.base.text")

local tree = {}

-- The page holds this many of the innermost frames of a context that is not drawn, or fewer if they reach a drawn one.
local MAX_UNDRAWN_FRAMES <const> = 8
-- The column `parent` has these values for an outermost frame, and for a frame whose caller the page lacks.
local NO_PARENT <const>, PARENT_LEFT_OUT <const> = 0, -1

---The page's contexts: first those that are drawn, and then those that are only printed.
---@class preinline.PageTree
---@field ids integer[] The id of each row's node.
---@field drawn integer The number of rows that are drawn.
---@field intern_name fun(name: string?): integer Returns a name's index in `names`.
---@field private trace preinline.Trace
---@field private columns table<string, any>
---@field private rows table<integer, integer> The row of each node, by its id.
---@field private names string[]
local Tree = {}
Tree.__index = Tree

---Returns an empty list of distinct strings, and a function that interns a string there and returns its index.
---@return string[] strings
---@return fun(value: string?): integer intern The function returns 0 for no string.
function tree.string_table()
  local strings, index_of = {}, {}
  return strings,
    function(value)
      if value and not index_of[value] then
        strings[#strings + 1] = value
        index_of[value] = #strings
      end
      return index_of[value] or 0
    end
end

---Appends a row for a node, and returns its index. `parent` is the row of its caller.
---@private
---@param node preinline.Node
function Tree:add(node, parent)
  local columns, row, id = self.columns, #self.ids + 1, node:id()
  self.ids[row], self.rows[id] = id, row
  columns.parent[row], columns.name[row], columns.site[row] = parent, self.intern_name(node:name()), node:site()
  columns.entry[row] = self.trace:entry(id)
  return row
end

---Returns a node's row, after adding the node and its nearest callers if the page lacks them.
---@param node preinline.Node
---@return integer row
function Tree:row_of(node)
  local row = self.rows[node:id()] or self:add(node, PARENT_LEFT_OUT)
  local below = row
  for _ = 2, MAX_UNDRAWN_FRAMES do
    if below <= self.drawn then
      break
    end
    local parent = node:parent()
    self.columns.parent[below] = parent and (self.rows[parent:id()] or self:add(parent, PARENT_LEFT_OUT)) or NO_PARENT
    node, below = parent or node, self.columns.parent[below]
  end
  return row
end

---Returns the columns of the names and of the contexts. A name has four forms: the symbol, the demangled name, that
---without arguments, and a short form with only the innermost scope. To save space, a form is left empty if it equals
---the one before.
---@return table names
---@return table contexts
function Tree:export()
  local names = { symbol = {}, demangled = {}, qualified = {}, short = {} }
  for row, name in ipairs(self.names) do
    local symbol, full = text.label(name), text.name(name)
    local qualified = full ~= symbol and demangled.qualified(full) or full
    local short = full ~= symbol and demangled.bare(full) or core.canonical_name(full, true)
    names.symbol[row], names.demangled[row] = symbol, full ~= symbol and full or ""
    names.qualified[row], names.short[row] = qualified ~= full and qualified or "", short ~= qualified and short or ""
  end
  return names, self.columns
end

---Returns a tree of the input's `limit` heaviest contexts.
---@param input preinline.Profile
---@param trace preinline.Trace The trace of any run on `input`, which knows the entry counts.
---@param limit integer
---@return preinline.PageTree
function tree.new(input, trace, limit)
  local outline, left_out = input:outline({ limit = limit })
  local info = input:info()
  local columns = { parent = {}, name = {}, site = {}, entry = {}, weight = {}, own = {} }
  columns.left_out, columns.samples, columns.hashed = left_out, info.samples, info.md5
  local self = { trace = trace, columns = columns, drawn = #outline, ids = {}, rows = {} }
  self.names, self.intern_name = tree.string_table()
  setmetatable(self, Tree)
  local latest_at_depth = { [0] = NO_PARENT }
  for row, line in ipairs(outline) do
    latest_at_depth[line.depth] = self:add(line.node, latest_at_depth[line.depth - 1])
    columns.weight[row], columns.own[row] = line.weight, line.node:samples()
  end
  return self
end

return tree
