-- The command `preinline sweep`: runs one inlining policy with every combination of the parameter values that `--vary`
-- lists, and prints a row of totals for each, so that a user can see how the parameters trade size against speed. With
-- `--measure`, the user's command compiles the program with each output, and the row also has the figures that it
-- prints, such as size or time. experiment/sweep.lua does the work, and this file parses the arguments and prints the
-- result.
local console = require("preinline.cli.common.console")
local experiment_options = require("preinline.cli.common.experiment_options")
local preinline = require("preinline")
local report_options = require("preinline.cli.common.report_options")
local runs_table = require("preinline.cli.common.runs_table")
local sweep = require("preinline.experiment.sweep")

local command = {
  summary = "Run one policy over a grid of settings, and measure each.",
  details = "Every combination of the values in --vary gets a row. With --build and --test, or --measure, each is "
    .. "also built and measured.",
  example = "preinline sweep lean app.raw -b app --vary min_gain=0.02,0.1,0.5",
  page = "reference/experiments.md",
}

function command.configure(parser)
  experiment_options.add_policy_and_profile(parser)
  parser:option("--vary", "A parameter and its values. Repeat it for a grid."):argname("NAME=A,B,C"):count("+")
  report_options.configure(parser, "to see the runs plotted")
  experiment_options.configure(parser)
end

function command.run(args)
  local axes, given = {}, experiment_options.parse_policy(args.policy)
  for index, word in ipairs(args.vary) do
    axes[index] = experiment_options.parse_values(word)
  end
  local _, grid_problem = sweep.size(axes)
  console.check_usage(grid_problem)
  -- A series is a fixed list of runs, which `sweep` and `compare` both make, and so they share these options.
  local options = experiment_options.series_options(args, given.params) --[[@as preinline.SweepOptions]]
  options.vary = axes

  -- `loaded` holds the statistics of reading the inputs, which the JSON output includes.
  local profile <close>, loaded = experiment_options.read_inputs(args, options)
  local result = console.check(preinline.sweep(profile, given.policy, options))
  if args.json then
    experiment_options.print_json(result, loaded)
  else
    console.print(runs_table.format(result.runs, "setting"))
    report_options.announce(args)
  end
  experiment_options.check_measured(result.runs)
end

return command
