-- The command `preinline compare`: runs several inlining policies on one profile, and prints a row of totals for each,
-- and then the hottest calls that they decide differently, so that a user can choose between the policies or see what
-- an edit of one changed. With `--measure`, the user's command compiles the program with each output, and the row also
-- has the figures that it prints, such as size or time. experiment/compare.lua does the work, and this file parses the
-- arguments and prints the result.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local decision_text = require("preinline.cli.common.decision_text")
local experiment_options = require("preinline.cli.common.experiment_options")
local preinline = require("preinline")
local report_options = require("preinline.cli.common.report_options")
local runs_table = require("preinline.cli.common.runs_table")
local text = require("preinline.base.text")

local command = {
  summary = "Run policies side by side, and list the hottest calls on which they differ.",
  details = "With --build and --test, it also builds your project with each policy's profile, and times the builds.",
  example = "preinline compare lean llvm --profile app.raw -b app",
  page = "reference/experiments.md",
}

function command.configure(parser)
  parser
    :argument("policy", "A Lua file or a shipped policy, perhaps with settings: llvm:growth_limit=3,limit_min=0.")
    :argname("POLICY")
    :args("+")
  parser
    :option("-p --profile", "The profile, or samples. Repeat it to merge several first.")
    :argname("PROFILE")
    :count("+")
  arguments.add_number(parser, "--top", 0, "How many differences to list. Default: 10.")
  -- The phrase completes the help of `--report`. The page has a tree of contexts, so `true` adds `--report-limit`.
  report_options.configure(parser, "to explore where they differ", true)
  experiment_options.configure(parser)
end

---Prints the calls on which the policies differ, each with a line for every policy: what became of the call, the
---callee's size, and the reason.
local function print_differences(comparison)
  local runs, differences = comparison.runs, comparison.differences
  if comparison.differing == 0 then
    console.print("\nThe policies inline the same calls.\n")
    return
  end
  local more = #differences > 0 and (#differences < comparison.differing and " The hottest:" or " Hottest first:") or ""
  console.print(("\nThe policies differ on %s.%s\n"):format(text.plural(comparison.differing, "call"), more))
  for _, difference in ipairs(differences) do
    local rows = {}
    for index, decision in ipairs(difference.decisions) do
      local size = decision.size and ("size %s"):format(text.amount(decision.size)) or ""
      local label = "    " .. runs[index].label
      -- A baseline's decisions are not recorded, so its entry has no fate, and gets no line.
      rows[#rows + 1] = decision.fate and { label, decision_text.fate(decision.fate), size, decision.reason or "" }
    end
    local context = decision_text.context(difference.context)
    console.print(("\n  %s  (count %s)\n"):format(context, text.count(difference.count)))
    console.print((text.table(rows, "llll"):gsub(" +\n", "\n")))
  end
end

function command.run(args)
  local settings = {}
  for index, word in ipairs(args.policy) do
    settings[index] = experiment_options.parse_policy(word)
  end
  local options = experiment_options.series_options(args) --[[@as preinline.CompareOptions]]
  options.top = args.top

  -- `loaded` holds the statistics of reading the inputs, which the JSON output includes.
  local profile <close>, loaded = experiment_options.read_inputs(args, options)
  local comparison = console.check(preinline.compare(profile, settings, options))
  if args.json then
    experiment_options.print_json(comparison, loaded)
  else
    console.print(runs_table.format(comparison.runs, "policy"))
    if #settings > 1 then
      print_differences(comparison)
    end
    report_options.announce(args)
  end
  experiment_options.check_measured(comparison.runs)
end

return command
