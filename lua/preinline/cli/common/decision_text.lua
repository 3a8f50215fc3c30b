-- Formats inlining decisions for people to read. `--explain` prints a paragraph for each call: its context, its fate
-- (what became of it, such as inlined or never asked about), the reason that the inlining policy gave, and the facts
-- about the call that the policy saw. csrc/binding/explanations.c sketches each call. `compare` uses the same wording
-- for contexts and fates.
local core = require("preinline.core")
local explanations = require("preinline.explain.explanations")
local text = require("preinline.base.text")

local decision_text = {}

-- The width of a function's name, in bytes.
local NAME_WIDTH <const> = 44
-- The wording of the fates of calls that the policy was never asked about. The budget is the size to which a function
-- may grow, and a callee goes first if it is processed before its caller, as in a call cycle. A gap is a context with
-- no samples of its own.
local UNASKED <const> = {
  budget = "not asked: out of budget",
  callee_first = "not asked: callee went first",
  parent_empty = "not asked: caller has no samples",
  gap = "no samples",
}

---Returns the wording of a fate.
---@param fate string
---@return string
function decision_text.fate(fate)
  return UNASKED[fate] or fate
end

---Returns a table in which a key's value is `format(key)`, computed on first use. The pattern of `--explain` can match
---every call, and the same few names, counts and reasons recur.
---@param format fun(key: any): string
---@return table<any, string>
local function formatted(format)
  return setmetatable({}, {
    __index = function(known, key)
      known[key] = format(key)
      return known[key]
    end,
  })
end

local short_names = formatted(function(name)
  return text.name(name, NAME_WIDTH)
end)

---Formats the innermost frames of a context, with demangled names, preceded by the number of frames that are left out.
---@param context string
---@return string
function decision_text.context(context)
  return core.abridge(context, short_names)
end

---Writes the text of `--explain`, with a paragraph for each call.
---@param result preinline.ObservedResult
---@param output preinline.Output
function decision_text.write(result, output)
  local explainer = explanations.explainer_of(result)
  local labels, counts, amounts = formatted(text.label), formatted(text.count), formatted(text.amount)
  local reasons = formatted(function(reason)
    return reason ~= "" and ": " .. text.printable(text.one_line(reason)) or ""
  end)
  -- A cut is an outer call of the context that was not inlined. Everything below that call moved to the callee's own
  -- record, and so lost the frames above it.
  local cut_lines = formatted(function(id)
    local context, fate = explainer:sketch_cut(id, short_names)
    return ("  cut from its outer callers at %s (%s)\n"):format(context, decision_text.fate(fate))
  end)
  for rank = 1, #result.explanations do
    local call = explainer:sketch(rank, short_names, labels)
    output:write("\n", call.context, "\n  ", call.why, reasons[call.reason or ""], "\n")
    if call.seen then
      output:write(call.seen, "\n")
    elseif call.count > 0 then
      output:write("  entry count: ", counts[call.count], "\n")
    end
    if call.size and not call.seen then
      output:write("  size: ", amounts[call.size], ", from ", call.size_from, "\n")
    end
    if call.fate == "budget" then
      output:write("  the budget was that of ", short_names[call.root], "\n")
    end
    if call.context_count > 1 then
      output:write("  stands for ", counts[call.context_count], " contexts of the input\n")
    end
    for index, cut in ipairs(call) do
      local is_repeat = index > 1 and cut_lines[cut] == cut_lines[call[index - 1]]
      output:write(is_repeat and "" or cut_lines[cut])
    end
  end
end

return decision_text
