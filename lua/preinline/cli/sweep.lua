local common = require("preinline.cli.common")
local preinline = require("preinline")
local series = require("preinline.cli.series")
local sweep = require("preinline.experiments.sweep")

local command = { summary = "Run one policy over a grid of settings, and measure each." }

function command.configure(parser)
  parser
    :argument("policy", "A Lua file or a shipped policy, perhaps with settings: llvm:limit_min=0.")
    :argname("POLICY")
  parser:argument("profile", "A profile, or samples. Several are merged first."):argname("PROFILE"):args("+")
  parser:option("--vary", "A parameter and its values. Repeat it for a grid."):argname("NAME=A,B,C"):count("+")
  series.configure(parser)
end

local function parse_axis(word)
  local name, list = next(common.parse_settings({ word }))
  local values = {}
  for value in (list .. ","):gmatch("%s*(.-)%s*,") do
    if value == "" then
      common.usage(("'%s' has an empty value: it should be NAME=A,B,C"):format(word))
    end
    values[#values + 1] = value
  end
  return { name = name, values = values }
end

function command.run(args)
  local axes, setting = {}, series.parse_policy(args.policy)
  for index, word in ipairs(args.vary) do
    axes[index] = parse_axis(word)
  end
  local _, problem = sweep.size(axes)
  if problem then
    common.usage(problem)
  end
  local options = series.options(args) --[[@as preinline.SweepOptions]]
  options.vary = axes
  for name, value in pairs(setting.params or {}) do
    options.params[name] = value
  end

  local profile <close>, generated = series.read_inputs(args, options)
  local result = common.check(preinline.sweep(profile, setting.policy, options))
  if args.json then
    series.print_json(result, generated)
  else
    io.write(series.format_runs(result.runs, "setting"))
  end
  series.check_measured(result.runs)
end

return command
