-- Formats the verdict of `preinline verify` as tables that fit a terminal. A verdict compares a profile's marks (its
-- requests to inline a call, LLVM's `ShouldBeInlined`) with what clang inlined in the rebuilt binaries.
--
-- The tables show, in order: the share of marks that were honoured, the causes of the refusals, the calls that were
-- inlined with no mark, the functions that changed since they were profiled, whether each binary was compiled with the
-- profile, and the outcomes for `--join`. One refused mark can lead to the refusal of others, which it is said to
-- entail. A root cause is a refusal that no other led to.
local core = require("preinline.core")
local demangled = require("preinline.names.demangled")
local diagnosis = require("preinline.verify.diagnosis")
local join_log = require("preinline.verify.join_log")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")
local verdicts = require("preinline.verify.verdicts")

local verdict_text = {}

-- The widths, in bytes, of a whole line and of the column of a policy's answers.
local LINE_WIDTH <const> = 100
local ANSWER_WIDTH <const> = 20

---@type table<preinline.ProfileUse, string>
local USES <const> = { used = "yes", unused = "no", unknown = "cannot tell" }

---Fits a context into `width` bytes. If the context is too long, its names lose their parameters and outer scopes, and
---then the outer frames are elided. The last frame always stays.
---@param context string
---@param width integer
---@return string
local function fit_context(context, width)
  local whole = text.context(context)
  if #whole <= width then
    return whole
  end
  local frames = core.frames(context) or { { name = context } }
  local shown = ""
  for index = #frames, 1, -1 do
    local name, site = frames[index].name, frames[index].site
    local longer = demangled.bare(text.name(name))
      .. (site and ":" .. site or "")
      .. (shown ~= "" and " @ " or "")
      .. shown
    if shown ~= "" and #longer + (index > 1 and #core.ELIDED_FRAMES or 0) > width then
      return core.ELIDED_FRAMES .. shown
    end
    shown = longer
  end
  return shown
end

---Cuts a text to `width` bytes, with `...` at its end, and never inside a UTF-8 character: a multibyte character just
---before the cut is dropped, whole or not.
local function truncate(words, width)
  return #words <= width and words or words:sub(1, width - 3):gsub("[\194-\244][\128-\191]*$", "") .. "..."
end

---Lays out a table whose last column gets the width that the others leave. `fit` shortens each cell of that column.
---@param rows string[][]
---@param align string
---@param fit fun(cell: string, width: integer, row: string[]): string
local function fitted_table(rows, align, fit)
  local room = LINE_WIDTH
  for column = 1, #align - 1 do
    local widest = 0
    for _, row in ipairs(rows) do
      widest = math.max(widest, #row[column])
    end
    room = room - widest - 2 -- Two spaces separate the columns.
  end
  for index = 2, #rows do
    rows[index][#align] = truncate(fit(rows[index][#align], room, rows[index]), room)
  end
  return text.table(rows, align)
end

---Returns the line that counts the entries beyond `limit`, or "" if there are none.
local function omitted_line(list, limit)
  return #list > limit and ("and %s more; see --top and --json\n"):format(text.count(#list - limit)) or ""
end

local function share_row(label, all, part)
  return { label, text.count(all), text.count(part), text.count(all - part), text.percent(part, all) }
end

---@param verdict preinline.Verdict
local function format_marks(verdict)
  return text.table({
    { "", "marked", "honoured", "refused", "share honoured" },
    share_row("contexts", verdict.marked, verdict.honoured),
    share_row("calls", verdict.marked_count, verdict.honoured_count),
    share_row("samples", verdict.marked_samples, verdict.honoured_samples),
  }, "lrrrr")
end

---Lists the refused marks by the kind of their root cause, hottest first. Each root counts with the marks that it
---entails.
---@param by_cause table<preinline.RefusalCause, { marks: integer, count: integer }>
local function format_causes(by_cause)
  local counts = {}
  for cause, sums in pairs(by_cause) do
    counts[cause] = sums.count
  end
  local causes = tables.keys_by_count(counts)
  local rows = { { "calls", "contexts", "likely root cause" } }
  for i, cause in ipairs(causes) do
    rows[i + 1] =
      { text.count(counts[cause]), text.count(by_cause[cause].marks), cause .. ": " .. verdicts.CAUSES[cause] }
  end
  return fitted_table(rows, "rrl", truncate)
end

---Lists the hottest root causes, each with the marks that it entails.
---@param roots preinline.RootCause[]
---@param limit integer
local function format_roots(roots, limit)
  local rows = { { "calls", "samples", "cause", "refused context" } }
  for i = 1, math.min(limit, #roots) do
    local root = roots[i]
    rows[#rows + 1] = { text.count(root.count), text.count(root.samples), root.cause, root.context }
    if root.entailed > 0 then
      local others = ("  and %s because of it"):format(text.plural(root.entailed, "mark"))
      rows[#rows + 1] = { "+" .. text.count(root.entailed_count), "+" .. text.count(root.entailed_samples), "", others }
    end
  end
  return fitted_table(rows, "rrll", function(cell, width, row)
    -- A row with no cause has a remark in place of a context.
    return row[3] == "" and cell or fit_context(cell, width)
  end) .. omitted_line(roots, limit)
end

---Counts the calls with no mark, by whether clang's own inliner inlined them anyway.
---@param verdict preinline.Verdict
local function format_unmarked(verdict)
  return text.table({
    { "", "left out of line", "inlined anyway", "not inlined", "share inlined" },
    share_row("contexts", verdict.unmarked, verdict.unmarked_inlined),
    share_row("calls", verdict.unmarked_count, verdict.unmarked_inlined_count),
  }, "lrrrr")
end

---Lists the hottest calls that were inlined with no mark. A caller has a copy of its own and one wherever it was
---inlined, and the column "copies" says in how many of those the call was inlined.
---@param calls preinline.InlinedAnyway[]
---@param limit integer
local function format_anyway(calls, limit)
  local rows = { { "calls", "copies", "inlined anyway" } }
  for i = 1, math.min(limit, #calls) do
    local call = calls[i]
    local copies = ("%d of %d"):format(call.copies_inlined, call.copies_inlined + call.copies_called)
    rows[i + 1] = { text.count(call.count), copies, call.context }
  end
  return fitted_table(rows, "rrl", fit_context) .. omitted_line(calls, limit)
end

---Gives the share of the samples that are stale, and lists the functions that changed since they were profiled.
---@param verdict preinline.Verdict
---@param limit integer
local function format_stale(verdict, limit)
  local share = ("%s of the samples are stale: %s of %s, in %s\n"):format(
    diagnosis.stale_share(verdict),
    text.count(verdict.stale_samples),
    text.count(verdict.samples),
    text.plural(#verdict.stale, "function")
  )
  local rows = { { "samples", "changed since it was profiled" } }
  for i = 1, math.min(limit, #verdict.stale) do
    rows[i + 1] = { text.count(verdict.stale[i].samples), verdict.stale[i].name }
  end
  return limit == 0 and share
    or share .. "\n" .. fitted_table(rows, "rl", fit_context) .. omitted_line(verdict.stale, limit)
end

---@param builds preinline.VerifiedBuild[]
local function format_builds(builds)
  local rows = { { "got the profile", "compiler", "binary" } }
  for i, build in ipairs(builds) do
    rows[i + 1] = { USES[build.profile_use], build.compiler or "unknown", text.label(build.path) }
  end
  return fitted_table(rows, "lll", truncate)
end

---Shows, for `--join`, a row for each answer that the inlining policy gave in the decision log. The row divides the
---counts of those calls by what clang did with them.
---@param joined preinline.Joined
local function format_joined(joined)
  local rows = { { "answer", "rows", "calls", table.unpack(join_log.OUTCOMES) } }
  for _, answer in ipairs(tables.sorted_keys(joined.answers)) do
    local sums, all = joined.answers[answer], { rows = 0, count = 0.0 }
    for _, outcome in ipairs(join_log.OUTCOMES) do
      all.rows, all.count = all.rows + sums[outcome].rows, all.count + sums[outcome].count
    end
    local row = { truncate(text.printable(answer), ANSWER_WIDTH), text.count(all.rows), text.count(all.count) }
    for _, outcome in ipairs(join_log.OUTCOMES) do
      row[#row + 1] = text.percent(sums[outcome].count, all.count)
    end
    rows[#rows + 1] = row
  end
  return text.table(rows, "lrrrrrr")
end

---Returns the whole text of a verdict.
---@param verdict preinline.Verdict As `verdicts.examine` returns it.
---@param limit integer The most rows that each list may have. With 0, the lists are left out.
---@return string
function verdict_text.format(verdict, limit)
  local roots, anyway = verdict.root_causes, verdict.inlined_anyway
  local parts = { format_marks(verdict) }
  parts[#parts + 1] = roots[1] and format_causes(verdict.by_cause)
  parts[#parts + 1] = limit > 0 and roots[1] and format_roots(roots, limit) or nil
  parts[#parts + 1] = format_unmarked(verdict)
  parts[#parts + 1] = limit > 0 and anyway[1] and format_anyway(anyway, limit) or nil
  parts[#parts + 1] = verdict.stale[1] and format_stale(verdict, limit)
  parts[#parts + 1] = format_builds(verdict.builds)
  parts[#parts + 1] = verdict.joined and format_joined(verdict.joined)
  return table.concat(parts, "\n")
end

return verdict_text
