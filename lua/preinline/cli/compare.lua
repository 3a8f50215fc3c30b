local common = require("preinline.cli.common")
local preinline = require("preinline")
local runs_table = require("preinline.cli.runs")
local series = require("preinline.cli.series")
local text = require("preinline.text")
local why = require("preinline.cli.why")

local command = { summary = "Run policies side by side, and list the hottest calls on which they differ." }

function command.configure(parser)
  parser
    :argument("policy", "A Lua file or a shipped policy, perhaps with settings: llvm:growth_limit=3,limit_min=0.")
    :argname("POLICY")
    :args("+")
  parser
    :option("-p --profile", "The profile, or samples. Repeat it to merge several first.")
    :argname("PROFILE")
    :count("+")
  parser:option("--top", "How many differences to list. Default: 10."):argname("N"):convert(common.whole_number(0))
  series.configure(parser)
end

local function print_differences(comparison)
  local runs, differences = comparison.runs, comparison.differences
  if comparison.differing == 0 then
    io.write("\nThe policies inline the same calls.\n")
    return
  end
  local more = #differences > 0 and (#differences < comparison.differing and " The hottest:" or " Hottest first:") or ""
  io.write(("\nThe policies differ on %s.%s\n"):format(text.plural(comparison.differing, "call"), more))
  for _, difference in ipairs(differences) do
    local rows = {}
    for index, decision in ipairs(difference.decisions) do
      local size = decision.size and ("size %s"):format(text.amount(decision.size)) or ""
      local label = "    " .. runs[index].label
      rows[#rows + 1] = decision.fate and { label, why.fate(decision.fate), size, decision.reason or "" }
    end
    local context = why.context(difference.context)
    io.write(("\n  %s  (count %s)\n"):format(context, text.count(difference.count)))
    io.write(text.printable((text.table(rows, "llll"):gsub(" +\n", "\n"))))
  end
end

function command.run(args)
  local settings = {}
  for index, word in ipairs(args.policy) do
    settings[index] = series.parse_policy(word)
  end
  local options = series.table_options(args) --[[@as preinline.CompareOptions]]
  options.top = args.top

  local profile <close>, generated = series.read_inputs(args, options)
  local comparison = common.check(preinline.compare(profile, settings, options))
  if args.json then
    series.print_json(comparison, generated)
  else
    io.write(runs_table.format(comparison.runs, "policy"))
    if #settings > 1 then
      print_differences(comparison)
    end
  end
  series.check_measured(comparison.runs)
end

return command
