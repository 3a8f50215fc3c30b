---@meta
-- The methods of a node. Each raises if the node was removed or merged away, or if its profile is closed.

---A line offset or probe index with an optional discriminator: "3" or "3.1". Arguments may be integers too.
---@alias preinline.Site string|integer

---@class preinline.Line: preinline.NewLine
---@field site string
---@field count integer
---@field targets table<string, integer> Calls made here, by callee.
---@field vtables table<string, integer>

---@class preinline.NewLine
---@field site preinline.Site
---@field count? integer
---@field targets? table<string, integer>
---@field vtables? table<string, integer>

---@class preinline.Node
local Node = {}

---The stored total. In the nested layout it includes the inlinees.
---@return integer
function Node:total() end

---The sum of this context's own line counts.
---@return integer
function Node:samples() end

---@return integer
function Node:head() end

---How often the context was entered: its head, or else an estimate from its first line.
---@return integer
function Node:entry() end

---0 if there is none. One of 2^63 or more is negative; `%x` prints it rightly.
---@return integer
function Node:checksum() end

---A mask: 1 was inlined in the profiled binary, 2 should be inlined, 4 also counted in its base.
---@return integer
function Node:attributes() end

---Attribute 2.
---@return boolean
function Node:marked() end

---Attribute 1.
---@return boolean
function Node:was_inlined() end

---Attribute 4.
---@return boolean
function Node:duplicated() end

---False for a gap: a node with no record, on the path to others.
---@return boolean
function Node:has_samples() end

---`raw`: it has a record. `synthetic`: it was promoted or added to. `inlined`: the latest run chose it.
---@return { raw: boolean, synthetic: boolean, inlined: boolean }
function Node:state() end

---Where its parent calls it; "0" for a base.
---@return string
function Node:site() end

---The number of frames: 1 for a base.
---@return integer
function Node:depth() end

---@return preinline.Node? parent nil for a base
function Node:parent() end

---@param site preinline.Site
---@param name string
---@return preinline.Node?
function Node:child(site, name) end

---By site and then by name, gaps included.
---@return preinline.Node[]
function Node:children() end

---A copy of the body, by site.
---@return preinline.Line[]
function Node:lines() end

---@param site preinline.Site
---@return integer count 0 if there is no such line
function Node:count(site) end

---@param site preinline.Site
---@return table<string, integer>
function Node:targets(site) end

---@param site preinline.Site
---@return table<string, integer>
function Node:vtables(site) end

---In the nested layout the callers' totals change by as much.
---@param total integer
function Node:set_total(total) end

---Raises for an inlinee of a nested profile, where no file holds a head.
---@param head integer
function Node:set_head(head) end

---One that is not 0 makes the profile probe-based.
---@param checksum integer
function Node:set_checksum(checksum) end

---Attribute 2 flags the profile as pre-inlined.
---@param attributes integer
function Node:set_attributes(attributes) end

---Sets or clears attribute 2. Setting it flags the profile as pre-inlined.
---@param marked boolean
function Node:set_marked(marked) end

---The total changes by as much as the count.
---@param site preinline.Site
---@param count integer? nil removes the line and its targets
function Node:set_count(site, count) end

---Leaves the line's count and the total alone. A missing line is made with count 0.
---@param site preinline.Site
---@param name string
---@param count integer? nil removes the target
function Node:set_target(site, name, count) end

---@param site preinline.Site
---@param name string
---@param count integer? nil removes the entry
function Node:set_vtable(site, name, count) end

---Replaces the body. The total changes by as much as the sum of the counts.
---@param lines preinline.NewLine[]
function Node:set_lines(lines) end

---Moves the subtree to another site of its parent, adding it to whatever is there.
---@param site preinline.Site
---@return preinline.Node node The node now in that place.
function Node:set_site(site) end

---Renames this context alone, adding it to a sibling of that name and site.
---@param name string
---@return preinline.Node node The node now in that place.
function Node:set_name(name) end

---Moves the subtree to its function's base. An inlinee becomes a call of its caller.
---@return preinline.Node base
function Node:promote() end

---Deletes the subtree, with a note. In the nested layout its total leaves its callers' totals.
---@return integer samples The samples dropped.
function Node:remove() end
