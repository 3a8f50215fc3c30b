-- `preinline verify`: which marks the compiler honoured, read from the rebuilt binary.
local common = require("preinline.cli.common")
local core = require("preinline.core")
local text = require("preinline.text")

local verify = { summary = "Report which of a profile's marks the compiler honoured." }

local DEFAULT_ROWS <const> = 10
local NAME_WIDTH <const> = 48

---@type table<preinline.RefusalCause, string>
local EXPLANATIONS <const> = {
  ["no-caller"] = "the binary has no code for the outermost function",
  ["caller-refused"] = "the context that makes the call was not inlined",
  ["stale"] = "the caller has changed since it was profiled",
  ["call-gone"] = "neither the call nor the callee's code is at that site",
  ["recursive"] = "a function is not inlined into itself",
  ["indirect"] = "the call is still indirect",
  ["external"] = "the callee is not defined in the binary",
  ["other-module"] = "the callee is in another module; build with -flto=thin and link with the profile",
  ["never-inlined"] = "the callee is inlined nowhere: noinline, weak, too large to import, or not inlinable",
  ["base-merged"] = "the compiler merged a refused context into the outermost function, voiding its marks",
  ["unknown"] = "the binary shows no reason",
}

---@param parser table
function verify.configure(parser)
  parser:argument("profile", "The pre-inlined profile that the compiler was given."):argname("PROFILE")
  parser:argument("binary", "The binary that was built with it."):argname("REBUILT")
  parser:option("--debug-file", "The binary's separate debug file, if it is not in a usual place."):argname("FILE")
  parser
    :option(
      "--top",
      "How many refused marks to list. --json lists all.",
      tostring(DEFAULT_ROWS),
      common.whole_number(0)
    )
    :argname("N")
end

---@param verdict preinline.Verdict
local function format_totals(verdict)
  local function row(label, marked, honoured)
    local share = text.percent(honoured, marked)
    return { label, text.count(marked), text.count(honoured), text.count(marked - honoured), share }
  end
  return text.table({
    { "", "marked", "honoured", "refused", "share honoured" },
    row("contexts", verdict.marked, verdict.honoured),
    row("calls", verdict.marked_count, verdict.honoured_count),
    row("samples", verdict.marked_samples, verdict.honoured_samples),
  }, "lrrrr")
end

---@param refused preinline.Refusal[]
local function format_causes(refused)
  local sums, by_cause = {}, {}
  for _, refusal in ipairs(refused) do
    if not by_cause[refusal.cause] then
      by_cause[refusal.cause] = { cause = refusal.cause, marks = 0, count = 0.0 }
      sums[#sums + 1] = by_cause[refusal.cause]
    end
    local sum = by_cause[refusal.cause]
    sum.marks, sum.count = sum.marks + 1, sum.count + refusal.count
  end
  table.sort(sums, function(a, b)
    return a.count > b.count or (a.count == b.count and a.cause < b.cause)
  end)
  local rows = { { "calls", "contexts", "likely cause" } }
  for i, sum in ipairs(sums) do
    rows[i + 1] = { text.count(sum.count), text.count(sum.marks), sum.cause .. ": " .. EXPLANATIONS[sum.cause] }
  end
  return text.table(rows, "rrl")
end

---@param refused preinline.Refusal[]
---@param limit integer
local function format_hottest(refused, limit)
  local rows = { { "calls", "samples", "cause", "refused context" } }
  for i = 1, math.min(limit, #refused) do
    local refusal = refused[i]
    local context = text.context(refusal.context, NAME_WIDTH)
    rows[i + 1] = { text.count(refusal.count), text.count(refusal.samples), refusal.cause, context }
  end
  local rest = #refused > limit and ("and %s more; see --top and --json\n"):format(text.count(#refused - limit))
  return text.table(rows, "rrll") .. (rest or "")
end

---@param args table
function verify.run(args)
  local profile <close> = common.read_profile(args.profile)
  local binary <close> = assert(common.open_binaries({ binary = { args.binary }, debug_file = { args.debug_file } }))[1]
  local verdict = common.check(core.verify(profile, binary))
  common.print_notes(profile)
  if verdict.marked == 0 then
    common.note(("%s marks no call; is it the profile that a run wrote?"):format(args.profile))
  end
  if args.json then
    common.print_json(verdict)
    return
  end
  io.stdout:write(format_totals(verdict))
  if #verdict.refused > 0 then
    io.stdout:write("\n", format_causes(verdict.refused))
  end
  if #verdict.refused > 0 and args.top > 0 then
    io.stdout:write("\n", format_hottest(verdict.refused, args.top))
  end
end

return verify
