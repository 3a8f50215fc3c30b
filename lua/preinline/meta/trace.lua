---@meta

---A context of the input.
---@class preinline.Place
---@field node preinline.Node
---@field depth integer Its number of frames.

---@class preinline.Member: preinline.Place
---@field cut? preinline.Place The nearest call above it that was not inlined, where it lost its outer frames.

---The contexts that were decided as one call.
---@class preinline.CallGroup
---@field fate preinline.Fate
---@field count integer What the policy saw, or else the sum of its contexts' entries.
---@field context_count integer
---@field hottest preinline.Member[] Up to three.
---@field root? string The function being grown when it was asked about, or whose budget ran out first.
---@field decision? integer Its number, if the policy was asked.
---@field size? number What the policy saw, or else as measured. A base, a gap and what was dropped have none.
---@field size_from? string

---@class preinline.DifferingCall: preinline.Place
---@field count integer
---@field context_count integer The contexts that every run decided together with this one.
---@field hottest preinline.Node Of those.

---What one run made of each context of its input; not for scripts.
---@class preinline.Trace
local Trace = {}

---The names in the input's contexts, in no particular order.
---@return string[]
function Trace:functions() end

---Keeps `group` to the contexts that end in these frames.
---@param frames { names: table<string, true>, site: string? }[] Outermost first.
function Trace:select(frames) end

---Takes a decision, during the run.
---@param call preinline.Call
---@return integer number Counted from 1.
---@return boolean selected Some selected context has its callee.
function Trace:add(call) end

---Takes the fates, while the run's profile is open. The methods below work from then on.
---@param steps preinline.Engine
function Trace:finish(steps) end

---@param id integer
---@return preinline.Fate
---@return integer? number Of the decision about the node, or about the one in its place.
---@return number? size
function Trace:fate(id) end

---As `node:entry()`, which in a nested profile may visit a whole subtree each time.
---@param id integer
---@return integer
function Trace:entry(id) end

---Groups the contexts into calls, and ranks those from 1, hottest first. The next three methods need it.
---@return integer count
function Trace:group() end

---@param rank integer
---@return preinline.CallGroup
function Trace:call(rank) end

---A part of `call`, with no table made.
---@param rank integer
---@return preinline.Fate
---@return boolean was_asked
---@return integer count
---@return number size 0 if it has none.
---@return integer context_count
function Trace:glance(rank) end

---@param id integer
---@return integer? rank Of the call that stands for this context.
function Trace:rank(id) end

---The calls that this run and the others do not all inline, forbid or leave alike.
---@param others preinline.Trace[] Of the same input.
---@param limit integer
---@return preinline.DifferingCall[] hottest
---@return integer count Of all of them.
function Trace:differences(others, limit) end

---@param id integer
---@return integer? rank Among the last `differences`, of the one that stands for this context.
function Trace:difference_rank(id) end

---@class preinline.core
---@field trace fun(input: preinline.Profile): preinline.Trace `input` is a clone of the run's profile, or its original.
