---@meta
-- The types of a node of a profile, through which scripts and inlining policies read and edit the counts of one
-- function in one calling context. csrc/binding/profile/node.c implements the methods that read, and node_edit.c those
-- that edit.
--
-- A profile is a tree of nodes, with callees below their callers. A node's record is its counts (LLVM's
-- `FunctionSamples`). A gap is a node with no record, on the path to nodes that have one. A base is a function's node
-- with no caller. In the nested layout, a child is an inlinee whose record is a part of its parent's. In the other
-- layout, each context's record stands alone.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---A place in a function: a line's offset from the function's start, or a pseudo-probe's index, with an optional
---discriminator, as in "3" or "3.1". An argument may be an integer too.
---@alias preinline.Site string|integer

---The counts at one site, as `set_lines` takes them.
---@class preinline.NewLine
---@field site preinline.Site The place in the function.
---@field count? integer How often it ran.
---@field targets? table<string, integer> The number of calls made there, by callee.
---@field vtables? table<string, integer> The number of virtual calls made there, by the object's vtable.

---The counts at one site, as `lines` returns them.
---@class preinline.Line: preinline.NewLine
---@field site string The place in the function, as in "3" or "3.1".
---@field count integer How often it ran.
---@field targets table<string, integer> The number of calls made here, by callee.
---@field vtables table<string, integer> The number of virtual calls made here, by the object's vtable.

---One function in one calling context, with its counts. Every method but `id` raises an error if the node has been
---removed or merged into another, or if its profile is closed. Setting anything on a gap gives it a record.
---@class preinline.Node
local Node = {}

---Returns a number that identifies the node in its profile and in clones of that. Ids are never reused.
---@return integer
function Node:id() end

---Returns the function's name as the profile has it, which is mangled.
---@return string
function Node:name() end

---Returns the site at which its parent calls it, which is "0" for a base.
---@return string
function Node:site() end

---Returns the calling context, outermost function first, as in `main:3 @ leaf`.
---@return string
function Node:context() end

---Returns the total that the record stores. In the nested layout it includes the inlinees.
---@return integer
function Node:total() end

---Returns the sum of the context's own line counts.
---@return integer
function Node:samples() end

---Returns the head count, which is how often the context was entered as the profile records it. It is 0 for an inlinee
---that was read from a nested profile, so `entry` is usually the better choice.
---@return integer
function Node:head() end

---Returns how often the context was entered: its head count, or else an estimate from its first line.
---@return integer
function Node:entry() end

---Returns the checksum of the function's control-flow graph, which a probe-based profile stores, or else 0.
---A checksum of 2^63 or more is negative, and `%x` prints it correctly.
---@return integer
function Node:checksum() end

---Returns LLVM's context attributes as a bit mask: 1 is `was_inlined`, 2 is `marked`, and 4 is `duplicated`.
---@return integer
function Node:attributes() end

---Returns whether the profiled binary had this call inlined (LLVM's ContextWasInlined).
---@return boolean
function Node:was_inlined() end

---Returns whether the context asks clang to inline it (LLVM's ContextShouldBeInlined).
---@return boolean
function Node:marked() end

---Returns whether the context is also counted in its function's base (LLVM's ContextDuplicatedIntoBase).
---@return boolean
function Node:duplicated() end

---Returns whether the node has a record. It is false only for a gap, and true even if all counts are 0.
---@return boolean
function Node:has_samples() end

---Returns the context's state, in the terms of LLVM's context tracker. `raw` is the same as `has_samples()`,
---`synthetic` says that the node or an ancestor was moved or that samples were added to it, and `inlined` that the
---latest run of the pre-inliner chose it.
---@return { raw: boolean, synthetic: boolean, inlined: boolean }
function Node:state() end

---Returns the number of frames in the context, which is 1 for a base.
---@return integer
function Node:depth() end

---Returns the caller's node, or nil for a base.
---@return preinline.Node?
function Node:parent() end

---Returns the node of the call to `name` at `site`, or nil.
---@param site preinline.Site
---@param name string
---@return preinline.Node?
function Node:child(site, name) end

---Returns the nodes of its callees, including gaps, by site and then by name.
---@return preinline.Node[]
function Node:children() end

---Returns a copy of the counts at all of its sites, in the order of the sites.
---@return preinline.Line[]
function Node:lines() end

---Returns the line count at a site, or 0 if there is no such line.
---@param site preinline.Site
---@return integer
function Node:count(site) end

---Returns the counts of the calls that were made at a site, by callee.
---@param site preinline.Site
---@return table<string, integer>
function Node:targets(site) end

---Returns the counts of the vtables that were seen at a site, by name.
---@param site preinline.Site
---@return table<string, integer>
function Node:vtables(site) end

---Sets the stored total. In the nested layout, the callers' totals change by the same amount.
---@param total integer
function Node:set_total(total) end

---Sets the head count. Raises an error for an inlinee of a nested profile, since no file can hold its head count.
---@param head integer
function Node:set_head(head) end

---Sets the checksum. One that is not 0 also flags the profile as probe-based.
---@param checksum integer
function Node:set_checksum(checksum) end

---Sets the bit mask that `attributes` returns. The value 2, the mark, also flags the profile as pre-inlined.
---@param attributes integer
function Node:set_attributes(attributes) end

---Sets or clears the mark, which asks clang to inline the context. Setting it also flags the profile as pre-inlined.
---@param marked boolean
function Node:set_marked(marked) end

---Sets the line count at a site. The total changes by the same amount.
---@param site preinline.Site
---@param count integer? Nil removes the line and its call targets.
function Node:set_count(site, count) end

---Sets the count of one call target. The line's count and the total stay the same. A missing line is made with count 0.
---@param site preinline.Site
---@param name string
---@param count integer? Nil removes the target.
function Node:set_target(site, name, count) end

---Sets the count of one vtable at a site.
---@param site preinline.Site
---@param name string
---@param count integer? Nil removes the vtable.
function Node:set_vtable(site, name, count) end

---Replaces the counts at all sites. The total changes by the same amount as the sum of the line counts.
---@param lines preinline.NewLine[]
function Node:set_lines(lines) end

---Moves the node and its subtree to another site of its parent. If the function is already called there, the two nodes
---are added up.
---@param site preinline.Site
---@return preinline.Node node The node in the new place.
function Node:set_site(site) end

---Renames the function in this context alone. If a sibling has that name and site, the two nodes are added up.
---@param name string
---@return preinline.Node node The node in the new place.
function Node:set_name(name) end

---Moves the node and its subtree out of its caller and into its function's base, as for a call that is not inlined. The
---node may cease to exist, so go on with the base that is returned. A base is left as it is. In the nested layout, the
---caller gets a call target in place of the inlinee.
---@return preinline.Node base
function Node:promote() end

---Deletes the node and its subtree. `profile:notes()` then reports the dropped samples. In the nested layout, the
---node's total is subtracted from its callers' totals.
---@return integer samples The number of samples that were dropped.
function Node:remove() end
