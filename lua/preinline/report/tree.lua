-- The page's contexts and names. A table is a list for each column, and rows refer to each other by position.
local core = require("preinline.core")
local readable = require("preinline.names.demangled")
local text = require("preinline.base.text")

local tree = {}

-- A context that the tree leaves out is spelt for this many frames, or until it meets the tree.
local FRAMES_SPELT <const> = 8
local NO_PARENT <const>, PARENT_LEFT_OUT <const> = 0, -1

---The heaviest contexts, which are drawn, and after them those that are only spelt.
---@class preinline.PageTree
---@field ids integer[] Of each row's node.
---@field drawn integer
---@field private trace preinline.Trace
---@field private columns table<string, any>
---@field private rows table<integer, integer> By the node's id.
---@field private names string[]
---@field private name_rows table<string, integer>
local Tree = {}
Tree.__index = Tree

---@param name? string
---@return integer row 0 for none.
function Tree:name(name)
  if name and not self.name_rows[name] then
    self.names[#self.names + 1] = name
    self.name_rows[name] = #self.names
  end
  return self.name_rows[name] or 0
end

---@private
---@param node preinline.Node
function Tree:add(node, parent)
  local columns, row, id = self.columns, #self.ids + 1, node:id()
  self.ids[row], self.rows[id] = id, row
  columns.parent[row], columns.name[row], columns.site[row] = parent, self:name(node:name()), node:site()
  columns.entry[row] = self.trace:entry(id)
  return row
end

---@param node preinline.Node
---@return integer row
function Tree:place(node)
  local row = self.rows[node:id()] or self:add(node, PARENT_LEFT_OUT)
  local below = row
  for _ = 2, FRAMES_SPELT do
    if below <= self.drawn then
      break
    end
    local parent = node:parent()
    self.columns.parent[below] = parent and (self.rows[parent:id()] or self:add(parent, PARENT_LEFT_OUT)) or NO_PARENT
    node, below = parent or node, self.columns.parent[below]
  end
  return row
end

---Each form of a name is left empty if it is the same as the one before.
---@return table names
---@return table contexts
function Tree:export()
  local names = { symbol = {}, readable = {}, path = {}, short = {} }
  for row, name in ipairs(self.names) do
    local symbol, full = text.label(name), text.name(name)
    local path = full ~= symbol and readable.path(full) or full
    local short = full ~= symbol and readable.bare(full) or core.canonical_name(full, true)
    names.symbol[row], names.readable[row] = symbol, full ~= symbol and full or ""
    names.path[row], names.short[row] = path ~= full and path or "", short ~= path and short or ""
  end
  return names, self.columns
end

---@param input preinline.Profile
---@param trace preinline.Trace Of any run on it.
---@param limit integer
---@return preinline.PageTree
function tree.new(input, trace, limit)
  local outline, left_out = input:outline({ limit = limit })
  local info = input:info()
  local columns = { parent = {}, name = {}, site = {}, entry = {}, weight = {}, own = {} }
  columns.left_out, columns.samples, columns.hashed = left_out, info.samples, info.md5
  local self = { trace = trace, columns = columns, drawn = #outline, ids = {}, rows = {}, names = {}, name_rows = {} }
  setmetatable(self, Tree)
  local latest_at_depth = { [0] = NO_PARENT }
  for row, line in ipairs(outline) do
    latest_at_depth[line.depth] = self:add(line.node, latest_at_depth[line.depth - 1])
    columns.weight[row], columns.own[row] = line.weight, line.node:samples()
  end
  return self
end

return tree
