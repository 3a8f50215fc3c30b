-- Formats inlining decisions for people to read. `--explain` prints a paragraph for each call: its context, its fate
-- (what became of it, such as inlined or never asked about), the reason that the inlining policy gave, and the facts
-- about the call that the policy saw. explain/explanations.lua collects that data. `compare` uses the same wording for
-- contexts and fates.
local call_fields = require("preinline.names.context").call_fields
local core = require("preinline.core")
local memoize = require("preinline.base.tables").memoize
local text = require("preinline.base.text")

local decision_text = {}

-- The widths, in bytes, of a function's name and of a line of facts.
local NAME_WIDTH <const> = 44
local LINE_WIDTH <const> = 110
local INDENT <const> = (" "):rep(#"  saw: ")
-- The number of innermost frames that are shown of a long context.
local FRAMES_SHOWN <const> = 3
-- The fields of a call that its context already shows, and that are not repeated among the facts.
local IN_CONTEXT <const> = { callee = true, caller = true, site = true, callee_name = true, caller_name = true }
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

-- Demangled names are cached, since the pattern of `--explain` can match every call, and the same few names recur.
local short_name = memoize(function(name)
  return text.name(name, NAME_WIDTH)
end)

---Formats the innermost frames of a context, with demangled names, preceded by the number of frames that are left out.
---A single frame is never left out, since its count would stand in its place.
---@param context string
---@return string
function decision_text.context(context)
  local frames = core.frames(context) or { { name = context } }
  local skipped = #frames > FRAMES_SHOWN + 1 and #frames - FRAMES_SHOWN or 0
  local shown = { skipped > 0 and ("(%d more)"):format(skipped) or nil }
  for index = skipped + 1, #frames do
    local name, site = short_name(frames[index].name), frames[index].site
    shown[#shown + 1] = site and name .. ":" .. site or name
  end
  return table.concat(shown, " @ ")
end

---Returns a function that formats the fields of a call as `name=value` words, wrapped to the line's width. The function
---caches each word and reuses its buffer, since it may run for every call of a large profile.
local function field_formatter()
  local names, formatters = {}, {}
  for _, name in ipairs(call_fields()) do
    names[#names + 1] = not IN_CONTEXT[name] and name or nil
    formatters[name] = memoize(function(value)
      value = name == "root" and short_name(value) or name == "callee_file" and text.label(value) or value
      return name .. "=" .. (math.type(value) == "float" and ("%.6g"):format(value) or tostring(value))
    end)
  end
  table.sort(names)
  local parts = { "  saw:" }
  return function(call)
    local count, width = 1, #parts[1]
    for _, name in ipairs(names) do
      if call[name] ~= nil then
        local word = formatters[name](call[name])
        local wraps = width + #word >= LINE_WIDTH
        local space = wraps and INDENT or " "
        parts[count + 1], parts[count + 2] = wraps and "\n" .. space or space, word
        count, width = count + 2, (wraps and 0 or width) + #space + #word
      end
    end
    return table.concat(parts, "", 1, count)
  end
end

---Returns the line about a cut: an outer call of the context that was not inlined. Everything below that call moved to
---the callee's own record, and so lost the frames above it.
local function format_cut(cut)
  return ("  cut from its outer callers at %s (%s)"):format(
    decision_text.context(cut.context),
    decision_text.fate(cut.fate)
  )
end

---@param explanation preinline.Explanation
local function format_explanation(explanation, format_fields, cut_line)
  local reason = explanation.reason or ""
  reason = reason ~= "" and ": " .. text.printable(text.one_line(reason)) or ""
  local lines = { decision_text.context(explanation.context), "  " .. explanation.why .. reason }
  if explanation.call then
    lines[#lines + 1] = format_fields(explanation.call)
  elseif explanation.count > 0 then
    lines[#lines + 1] = "  entry count: " .. text.count(explanation.count)
  end
  if explanation.size and not explanation.call then
    lines[#lines + 1] = ("  size: %s, from %s"):format(text.amount(explanation.size), explanation.size_from)
  end
  if explanation.fate == "budget" then
    lines[#lines + 1] = "  the budget was that of " .. short_name(explanation.root)
  end
  if explanation.context_count > 1 then
    lines[#lines + 1] = ("  stands for %s of the input"):format(text.plural(explanation.context_count, "context"))
  end
  for _, cut in ipairs(explanation.cuts) do
    local line = cut_line(cut)
    lines[#lines + 1] = line ~= lines[#lines] and line or nil
  end
  return table.concat(lines, "\n")
end

---Returns the text of `--explain`, with a paragraph for each call.
---@param explanations preinline.Explanation[]
---@return string
function decision_text.format(explanations)
  local format_fields, cut_line, paragraphs = field_formatter(), memoize(format_cut), {}
  for rank, explanation in ipairs(explanations) do
    paragraphs[rank] = "\n" .. format_explanation(explanation, format_fields, cut_line) .. "\n"
  end
  return table.concat(paragraphs)
end

return decision_text
