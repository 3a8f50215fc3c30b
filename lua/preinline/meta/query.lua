---@meta
-- The types of a profile's methods that find, list and compare its contexts, so that commands and scripts can inspect a
-- profile without changing it. csrc/binding/profile/query.c implements them. A base is a function's node with no
-- caller. A gap is a node with no record, on the path to nodes that have one. A marked context is one that asks clang
-- to inline it.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---@class preinline.Profile
local Profile = {}

---Returns the node that has this `node:id()`, or nil if there is none or it is gone.
---@param id integer
---@return preinline.Node?
function Profile:node(id) end

---Returns the node of a context, which may be a gap, or nil. Raises an error if the text is not a context.
---@param context string As in "main:3 @ leaf", with or without brackets. A bare name is a base.
---@return preinline.Node?
function Profile:find(context) end

---Returns the node of a context, and gives it an empty record if it has none. In the nested layout its callers get
---records too.
---@param context string
---@return preinline.Node
function Profile:add(context) end

---Iterates over every node, including gaps, and its depth. Parents come first, and siblings by site and then name.
---The loop may edit the profile: it visits the nodes that were there at its start and still are.
---@return fun(): preinline.Node, integer
function Profile:walk() end

---Iterates as `walk` does, but skips gaps.
---@param name string? Visits only this function's contexts.
---@return fun(): preinline.Node, integer
function Profile:contexts(name) end

---Returns the nodes that have no caller, including gaps, in the order of their names.
---@return preinline.Node[]
function Profile:bases() end

---The sums over all contexts of one function.
---@class preinline.FunctionSums
---@field name string The function's name as the profile has it.
---@field contexts integer The number of its records.
---@field marked integer The number of those that are marked.
---@field samples integer The sum of their line counts.
---@field head integer The sum of their head counts.

---Returns the sums of every function that has a record, in the order of their names.
---@return preinline.FunctionSums[]
function Profile:functions() end

---Returns the hottest records, hottest first.
---@param count integer The most nodes to return.
---@param by "total"|"samples"|"head"? The method of a node to rank by. The default is "total".
---@return preinline.Node[]
function Profile:hottest(count, by) end

---One row of `profile:outline`.
---@class preinline.OutlineRow
---@field node preinline.Node The context.
---@field depth integer Its number of frames.
---@field weight integer The sum of the line counts in the node's subtree.

---Returns the `limit` heaviest subtrees as the rows of a tree: parents first, and heavier siblings first. With `name`,
---the tree has only that function's contexts, their callers, and what lies below them.
---@param options { limit: integer?, name: string? }?
---@return preinline.OutlineRow[] rows
---@return integer left_out The number of rows beyond the limit.
function Profile:outline(options) end

---A context that differs between two profiles, A and B.
---@class preinline.Change
---@field context string The context, as in `main:3 @ leaf`.
---@field status "added"|"removed"|"changed" "added" means that only B has it, and "removed" that only A has.
---@field weight integer In `contexts`, the sum of the differences of its lines. In `decisions`, its larger sample sum.
---@field samples_a integer The sum of its line counts in A.
---@field samples_b integer The sum of its line counts in B.
---@field marked_a boolean Whether it is marked in A.
---@field marked_b boolean Whether it is marked in B.
---@field differences ("lines"|"targets"|"vtables"|"total"|"head"|"checksum"|"attributes")[] The parts that differ.

---The differences between two profiles, A and B.
---@class preinline.Diff
---@field similarity number The share of samples, 0 to 1, on the same line and context, once scaled to equal sums.
---@field identical boolean Whether all records are equal.
---@field settings ("thresholds"|"working_set"|"symbols"|"summary")[] What differs apart from the records.
---@field summary { figure: string, cutoff: integer?, a: integer?, b: integer? }[] The stored figures that differ.
---@field nested boolean Whether the layouts differed, so that both profiles were compared in the nested layout.
---@field same integer The number of contexts that are equal in both.
---@field changed integer The number of contexts that both have, and that differ.
---@field added integer The number of contexts that only B has.
---@field removed integer The number of contexts that only A has.
---@field samples_a integer The sum of A's line counts.
---@field samples_b integer The sum of B's line counts.
---@field marks_a integer The number of marked contexts in A.
---@field marks_b integer The number of marked contexts in B.
---@field decisions_changed integer The number of contexts that are marked in only one of the two.
---@field contexts preinline.Change[] The contexts that differ, those with the largest `weight` first.
---@field decisions preinline.Change[] The contexts that are marked in only one, those with most samples first.
---@field notes? string[] The notes about the inputs. Only the command line adds this field.

---Compares this profile, A, with another, B. `limit` is the most entries in each of the lists `contexts` and
---`decisions`. A context of over 128 frames is printed when it is first read, or with `brief` is shortened to its
---last two. With `lazy`, each entry is made only when it is indexed, so a long list takes little memory.
---@param other preinline.Profile
---@param options { limit: integer?, brief: boolean?, lazy: boolean? }?
---@return preinline.Diff
function Profile:diff(other, options) end
