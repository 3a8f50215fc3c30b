-- Decisions in words, for `--explain` and `compare`.
local console = require("preinline.cli.console")
local text = require("preinline.base.text")

local why = {}

local NAME_WIDTH <const> = 44
local LINE_WIDTH <const> = 110
local FRAMES_SHOWN <const> = 3
local UNASKED <const> = {
  budget = "not asked: out of budget",
  callee_first = "not asked: callee went first",
  parent_empty = "not asked: caller has no samples",
  gap = "no samples",
}

---@param fate string
---@return string
function why.fate(fate)
  return UNASKED[fate] or fate
end

---The innermost frames of a context, with readable names.
---@param context string
---@return string
function why.context(context)
  local frames = {}
  for frame in (context .. " @ "):gmatch("(.-) @ ") do
    frames[#frames + 1] = frame
  end
  local skipped = #frames > FRAMES_SHOWN + 1 and #frames - FRAMES_SHOWN or 0
  local tail = text.context(table.concat(frames, " @ ", skipped + 1), NAME_WIDTH)
  return text.printable(skipped > 0 and ("(%d more) @ %s"):format(skipped, tail) or tail)
end

local function format_fields(call)
  local lines = { "  saw:" }
  for _, name in ipairs(text.sorted_keys(call)) do
    local value = call[name]
    if name ~= "callee" and name ~= "caller" and name ~= "site" then
      value = name == "root" and text.name(value, NAME_WIDTH) or value
      local word = name .. "=" .. (math.type(value) == "float" and ("%.6g"):format(value) or tostring(value))
      if #lines[#lines] + #word >= LINE_WIDTH then
        lines[#lines + 1] = "      "
      end
      lines[#lines] = lines[#lines] .. " " .. word
    end
  end
  return table.concat(lines, "\n")
end

local function format_explanation(explanation)
  local reason = explanation.reason and explanation.reason ~= "" and ": " .. text.one_line(explanation.reason) or ""
  local lines = { why.context(explanation.context), "  " .. explanation.why .. reason }
  if explanation.call then
    lines[#lines + 1] = format_fields(explanation.call)
  elseif explanation.count > 0 then
    lines[#lines + 1] = "  entry count: " .. text.count(explanation.count)
  end
  if explanation.context_count > 1 then
    lines[#lines + 1] = ("  stands for %s of the input"):format(text.plural(explanation.context_count, "context"))
  end
  for _, cut in ipairs(explanation.cuts) do
    local line = ("  cut from its outer callers at %s (%s)"):format(why.context(cut.context), why.fate(cut.fate))
    lines[#lines + 1] = line ~= lines[#lines] and line or nil
  end
  return text.printable(table.concat(lines, "\n")) .. "\n"
end

---@param explanations preinline.Explanation[]
function why.print(explanations)
  for _, explanation in ipairs(explanations) do
    console.print("\n", format_explanation(explanation))
  end
end

return why
