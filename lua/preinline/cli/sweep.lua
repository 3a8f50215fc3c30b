local common = require("preinline.cli.common")
local preinline = require("preinline")
local runs_table = require("preinline.cli.runs")
local series = require("preinline.cli.series")
local sweep = require("preinline.experiments.sweep")

local command = { summary = "Run one policy over a grid of settings, and measure each." }

function command.configure(parser)
  series.add_policy_and_profile(parser)
  parser:option("--vary", "A parameter and its values. Repeat it for a grid."):argname("NAME=A,B,C"):count("+")
  series.configure(parser)
end

function command.run(args)
  local axes, setting = {}, series.parse_policy(args.policy)
  for index, word in ipairs(args.vary) do
    axes[index] = series.parse_values(word)
  end
  local _, problem = sweep.size(axes)
  if problem then
    common.usage(problem)
  end
  local options = series.table_options(args, setting.params) --[[@as preinline.SweepOptions]]
  options.vary = axes

  local profile <close>, generated = series.read_inputs(args, options)
  local result = common.check(preinline.sweep(profile, setting.policy, options))
  if args.json then
    series.print_json(result, generated)
  else
    io.write(runs_table.format(result.runs, "setting"))
  end
  series.check_measured(result.runs)
end

return command
