---@meta
-- The types of the trace of a pre-inliner's run, which records what became of each context of the input (its fate).
-- `--explain`, the report and `compare` are built on it. All of this is internal. csrc/binding/trace.c implements it.
--
-- When a call is not inlined, the contexts below it lose their outer frames, and those that become equal are decided
-- together. So one "call" of a trace stands for a group of the input's contexts.
--
-- This file is never run. Editors and the type checker (LuaLS) read it, since they cannot see into the C module.

---A context of the input.
---@class preinline.TracedContext
---@field node preinline.Node
---@field depth integer The number of its frames.

---A context of the input, as a member of a group.
---@class preinline.GroupMember: preinline.TracedContext
---@field cut? preinline.TracedContext The nearest call above it that was not inlined, where it lost its outer frames.

---The contexts that were decided as one call.
---@class preinline.CallGroup
---@field fate preinline.Fate
---@field count integer The count that the policy saw, or else the sum of the contexts' entry counts.
---@field context_count integer The number of contexts in the group.
---@field hottest preinline.GroupMember The hottest of those contexts.
---@field root? string The function being grown when the policy was asked, or whose size budget ran out first.
---@field decision? integer The number of the decision, if the policy was asked.
---@field size? number The size that the policy saw, or else the measured one. Nil for "base", "gap" and "dropped".
---@field size_from? preinline.SizeSource

---A call that several runs treated differently.
---@class preinline.DifferingCall: preinline.TracedContext
---@field count integer The smallest count that a policy saw for it, or else its entry count.
---@field context_count integer The number of contexts that every run decided together with this one.
---@field hottest preinline.Node The hottest of those contexts.

---The record of one run. `functions`, `select` and `add` work until `finish`, and the other methods after it.
---@class preinline.Trace
local Trace = {}

---Returns the names that occur in the input's contexts, in no particular order.
---@return string[]
function Trace:functions() end

---Restricts `group` to the contexts that end in these frames, and records those of the input, which may then change.
---@param frames { names: table<string, true>, site: string? }[] The names and site that each allows, outermost first.
function Trace:select(frames) end

---Records that the policy was asked about a call.
---@param call preinline.Call
---@return integer number The number of the decision, counted from 1.
function Trace:add(call) end

---Copies the fates from the finished run, whose profile must still be open.
---@param steps preinline.Engine
function Trace:finish(steps) end

---Returns what became of the input's node with this id.
---@param id integer
---@return preinline.Fate fate
---@return integer? number The number of the decision about the node, or about the one that was decided in its place.
---@return number? size The size that the policy saw in that decision.
function Trace:fate(id) end

---Returns the value of `node:entry()`, but from a table that is computed once. In a nested profile, `node:entry()`
---itself may visit a whole subtree at each call.
---@param id integer
---@return integer
function Trace:entry(id) end

---Groups the contexts into calls, and ranks those from 1, hottest first. The next three methods need this one first.
---@return integer count The number of calls.
function Trace:group() end

---Returns the call that has this rank.
---@param rank integer
---@return preinline.CallGroup
function Trace:call(rank) end

---Returns the main fields of `call(rank)` without making a table, for a loop over all calls.
---@param rank integer
---@return preinline.Fate fate
---@return boolean was_asked Whether the policy was asked.
---@return integer count
---@return number size 0 if the call has no size.
---@return integer context_count
function Trace:row(rank) end

---Returns the rank of the call that stands for the input's node with this id, or nil if the node is not selected.
---@param id integer
---@return integer? rank
function Trace:rank(id) end

---Finds the calls on which this run and the others disagree. Each run either inlines a call, forbids it, or leaves it
---to clang.
---@param others preinline.Trace[] Traces of the same input.
---@param limit integer The most calls to list.
---@return preinline.DifferingCall[] hottest The calls, hottest first.
---@return integer count The number of such calls, including those beyond the limit.
function Trace:differences(others, limit) end

---Returns the rank, in the latest `differences`, of the call that stands for this node, or nil if the runs agree on it.
---@param id integer
---@return integer? rank
function Trace:difference_rank(id) end

---An explanation in brief, for printing. The other fields are those of `preinline.Explanation`. Its items are the ids
---of its cuts.
---@class preinline.Sketch
---@field context string The innermost frames of the context, as from `core.abridge`.
---@field seen? string The lines that list the fields of the call, if the policy was asked.
---@field fate preinline.Fate
---@field why string
---@field reason? string
---@field count integer
---@field context_count integer
---@field root? string
---@field size? number
---@field size_from? string
---@field [integer] integer

---The explanations of the calls that a trace has selected and grouped. They need the run's profile to be open.
---csrc/binding/explanations.c implements it. `short_names` gives the text to show for each function's name, and
---`labels` that for each path.
---@class preinline.Explainer
---@field records fun(self): preinline.Explanation[] Returns a list whose records are made when they are indexed.
---@field sketch fun(self, rank: integer, short_names: table, labels: table): preinline.Sketch
---@field sketch_cut fun(self, id: integer, short_names: table): string, preinline.Fate Gives its context and fate.

---@class preinline.core
---@field trace fun(input: preinline.Profile): preinline.Trace `input` is the run's profile as it is before the run.
local core = {}

---@param trace preinline.Trace
---@param steps preinline.Engine
---@param reasons table<integer, string> By the number of the decision.
---@param why_asked table<preinline.Fate, string> Each fate in words, for a call that the policy was asked about.
---@param why_unasked table<preinline.Fate, string> The same for any other call.
---@return preinline.Explainer
function core.explainer(trace, steps, reasons, why_asked, why_unasked) end

---Returns the innermost frames of a context, preceded by the number of frames that are left out.
---@param context string
---@param short_names table<string, string> The text to show for each function's name.
---@return string
function core.abridge(context, short_names) end
