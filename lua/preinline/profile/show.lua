-- Read-only views of a sample profile, for `preinline show` and for scripts, which get this table as `preinline.show`.
--
-- The views are an overview, the hottest contexts and functions, folded stacks for flame graph tools, and a Graphviz
-- graph of the context trie. They return plain data or text, and cli/show.lua prints them. A mark is the attribute that
-- asks clang to inline a context (LLVM's `ShouldBeInlined`). A gap is a context with no samples of its own, on the path
-- to one that has some.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local counts = require("preinline.base.counts")
local match = require("preinline.names.match")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local show = {}

-- The widths, in bytes, to which a function's name and a whole context are shortened.
local NAME_WIDTH <const> = 60
local CONTEXT_WIDTH <const> = 100

---The options of the functions in `preinline.show`.
---@class preinline.ShowOptions
---@field limit? integer The most contexts or functions to return. The default is all.
---@field name? string Shows only this function's contexts.
---@field mangled? boolean Leaves names mangled.

-- Every view accepts all the options, so that a caller can pass one table to each.
local OPTIONS <const> = { limit = "integer", name = "string", mangled = "boolean" }

local function frame_label(frame)
  local name = text.name(frame.name, NAME_WIDTH)
  return frame.site and name .. ":" .. frame.site or name
end

---Formats a context for a row of a table. Names are demangled, and the middle frames of a long context are left out.
---@param context string
---@param options? preinline.ShowOptions With `mangled`, the context is not shortened.
---@return string
function show.brief_context(context, options)
  if check_options(options, OPTIONS).mangled then
    return text.label(context)
  end
  local frames = core.frames(context) or { { name = context } }
  -- The outermost frame and the two innermost are always shown. Others are added from the inside out while they fit.
  local inner = ""
  for i = #frames, 2, -1 do
    local longer = " @ " .. frame_label(frames[i]) .. inner
    if #frames - i >= 2 and i > 2 and #longer > CONTEXT_WIDTH then
      return ("%s @ (%s)%s"):format(frame_label(frames[1]), text.plural(i - 1, "frame"), inner)
    end
    inner = longer
  end
  return frame_label(frames[1]) .. inner
end

local function threshold(summary, millionths)
  local entry = counts.cutoff_at(summary, millionths)
  return entry and entry.min_count or 0
end

---Returns `profile:info()`, with the profile summary and the `hot` and `cold` count thresholds that clang takes from
---it.
---@param profile preinline.Profile
---@return table
function show.overview(profile)
  local overview = profile:info() --[[@as table]]
  overview.summary = profile:stored_summary() or profile:summary()
  overview.hot = threshold(overview.summary, core.clang.HOT_CUTOFF)
  overview.cold = threshold(overview.summary, core.clang.COLD_CUTOFF)
  return overview
end

---Returns a context's name, counts and attributes as a plain table.
---@param node preinline.Node
---@return table
function show.describe(node)
  return {
    context = node:context(),
    ["function"] = node:name(),
    name = core.demangle(node:name()),
    site = node:site(),
    total = node:total(),
    samples = node:samples(),
    head = node:head(),
    entry = node:entry(),
    attributes = node:attributes(),
    marked = node:marked(),
    gap = not node:has_samples(),
  }
end

---Returns the contexts with the highest totals, and how many there are without the limit.
---@param profile preinline.Profile
---@param options? preinline.ShowOptions
---@return preinline.Node[]
---@return integer all
function show.hottest_contexts(profile, options)
  options = check_options(options, OPTIONS)
  if not options.name then
    return profile:hottest(options.limit or math.maxinteger), profile:info().contexts
  end
  local nodes = {}
  for node in profile:contexts(options.name) do
    nodes[#nodes + 1] = node
  end
  return tables.largest_first(nodes, function(node)
    return node:total()
  end, options.limit), #nodes
end

---Returns the functions with the most samples, summed over all their contexts.
---@param profile preinline.Profile
---@param options? preinline.ShowOptions
---@return preinline.FunctionSums[]
function show.hottest_functions(profile, options)
  options = check_options(options, OPTIONS)
  return tables.largest_first(profile:functions(), function(sums)
    return sums.samples
  end, options.limit)
end

---Returns the profile's names for a function that a user typed, mangled or not. A substring is not enough.
---@param profile preinline.Profile
---@param wanted string
---@return string[]
function show.find_functions(profile, wanted)
  local symbols = {}
  for index, sums in ipairs(profile:functions()) do
    symbols[index] = sums.name
  end
  return match.finder(symbols)(wanted)
end

---Iterates over folded stacks, the input of flame graph tools, giving a stack such as `main;parse;next` and its
---samples. Call sites are left out, so a stack may repeat; the tools add repeats up. An inlinee whose samples are also
---counted in its function's top-level record (`DuplicatedIntoBase`) is skipped, so that no sample counts twice.
---@param profile preinline.Profile
---@param options? preinline.ShowOptions `name` keeps the stacks that pass through that function.
---@return fun(): string?, integer?
function show.folded(profile, options)
  options = check_options(options, OPTIONS)
  local nested = profile:info().layout == "nested"
  -- By depth on the current path: `inside` says that the stack has passed through `options.name`, and `skipped` that it
  -- lies in a duplicated inlinee.
  local labels, stack, inside, skipped = {}, {}, { [0] = not options.name }, {}
  local walk = profile:walk()
  return function()
    for node, depth in walk do
      local name = node:name()
      local label = labels[name]
      if not label then
        label = text.label(options.mangled and name or core.demangle(name)):gsub(";", ":")
        labels[name] = label
      end
      stack[depth] = label
      inside[depth] = inside[depth - 1] or name == options.name
      skipped[depth] = nested and depth > 1 and (skipped[depth - 1] or node:duplicated())
      local samples = inside[depth] and not skipped[depth] and node:samples() or 0
      if samples > 0 then
        return table.concat(stack, ";", 1, depth), samples
      end
    end
  end
end

---Escapes a label for Graphviz, which reads HTML entities even in plain labels.
local function escape_dot(value)
  return (text.utf8(value):gsub('[\\"]', "\\%0"):gsub("&", "&amp;"))
end

---Returns the heaviest part of the context trie as a Graphviz graph. Marked calls are bold, and gaps are dashed.
---@param profile preinline.Profile
---@param options? preinline.ShowOptions
---@return string graph
---@return integer left_out The number of contexts that the limit left out.
function show.dot(profile, options)
  options = check_options(options, OPTIONS)
  local rows, left_out = profile:outline({ limit = options.limit or nil, name = options.name or nil })
  local lines, parent_rows = { "digraph profile {", '  rankdir=LR; node [shape=box, fontname="sans-serif"];' }, {}
  for i, row in ipairs(rows) do
    local node = row.node
    local name = options.mangled and text.label(node:name()) or text.name(node:name(), NAME_WIDTH)
    lines[#lines + 1] = ('  n%d [label="%s\\n%s of %s"%s];'):format(
      i,
      escape_dot(name),
      text.count(node:samples()),
      text.plural(row.weight, "sample"),
      node:has_samples() and "" or ", style=dashed"
    )
    parent_rows[row.depth] = i
    if row.depth > 1 then
      lines[#lines + 1] = ('  n%d -> n%d [label="site %s\\n%s"%s];'):format(
        parent_rows[row.depth - 1],
        i,
        node:site(),
        text.plural(node:entry(), "call"),
        node:marked() and ", style=bold, color=firebrick" or ""
      )
    end
  end
  return table.concat(lines, "\n") .. "\n}\n", left_out
end

return show
