-- The command `preinline tune`: searches an inlining policy's parameters for the build that is best on one measured
-- figure, such as code size, within limits on others. experiment/tune does the search, by Bayesian optimization. This
-- file parses the arguments, and prints a table of the measured settings (values for the parameters) and the outcome.
-- The winner is the best setting that meets the limits, and does so again in a second measurement. The exit status is 1
-- if there is none.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local experiment_options = require("preinline.cli.common.experiment_options")
local preinline = require("preinline")
local report_options = require("preinline.cli.common.report_options")
local runs_table = require("preinline.cli.common.runs_table")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")
local tuning = require("preinline.experiment.tune")

local command = {
  summary = "Search a policy's parameters for the best build, and write the winner as a policy.",
  details = "It measures at most --budget builds, and chooses each from the results of those before.",
  example = "preinline tune lean app.raw -b app --measure './measure {flags}' --minimize text --budget 24",
  page = "reference/experiments.md",
}

function command.configure(parser)
  experiment_options.add_policy_and_profile(parser)
  parser:option("-o --output", "Write the winner here, as a policy."):argname("FILE.lua")
  parser:group(
    "Searching",
    parser:option("--minimize", "The figure to make as small as can be. Default with --test: seconds."):argname("NAME"),
    parser:option("--maximize", "In place of --minimize, the figure to make as large as can be."):argname("NAME"),
    parser
      :option("--limit", "Such as 'instructions<=1.005x', where x is the baseline's figure, or 'score>=90'.")
      :argname("LIMIT")
      :count("*"),
    experiment_options.baseline_option(parser, "What x stands for, in place of the policy's defaults"):overwrite(false),
    arguments.add_number(parser, "--budget", 1, "How often the command may run, in all."):count(1),
    parser
      :option("--range", "Add or change a range: NAME=LOW..HIGH, NAME=LOW..HIGH:log or NAME=A,B,C.")
      :argname("RANGE")
      :count("*")
  )
  report_options.configure(parser, "to see the runs plotted")
  experiment_options.configure(parser, true)
end

---Parses a value of `--range`, and returns the parameter's name and its range.
local function parse_range(word)
  local name, rest = next(arguments.parse_settings({ word }))
  ---@cast rest string
  local bounds, scale = rest:match("^(.*):(%a+)$")
  local low, high = (bounds or rest):match("^(.-)%.%.(.*)$")
  if tonumber(low) and tonumber(high) then
    return name, { tonumber(low), tonumber(high), scale = scale }
  elseif not rest:find(",") then
    console.usage(("'%s' should be NAME=LOW..HIGH, NAME=LOW..HIGH:log or NAME=A,B,C"):format(word))
  end
  return name, { values = experiment_options.parse_values(word).values }
end

---Returns the text at the end of a run's row: that it won, failed, or misses some limits.
local function remark(run, result)
  local missed = run.missed and run.missed[1] and "misses " .. table.concat(run.missed, " and ")
  return run == result.runs[result.winner] and "winner" or run.error and "failed: " .. run.error or missed or ""
end

---Formats a table with a row for each run, and an extra row below each run that was measured again. The baseline, if
---there is one, and the policy's defaults come first, by name. The searched settings follow, numbered from 1.
---@param result preinline.Tuning
local function format_runs(result)
  local rows, defaults_index = {}, result.runs[1].baseline and 2 or 1
  for index, run in ipairs(result.runs) do
    local cells, blank = { index <= defaults_index and run.label or tostring(index - defaults_index) }, { "  again" }
    for column, name in ipairs(result.searched) do
      cells[column + 1], blank[column + 1] = run.baseline and "" or tostring(run.params[name]), ""
    end
    rows[#rows + 1] = { cells = cells, run = run, remarks = { run.baseline and "baseline" or remark(run, result) } }
    local again = run.again
    rows[#rows + 1] = again and { cells = blank, run = again, remarks = { again.failure } }
  end
  return runs_table.with_figures({ "setting", table.unpack(result.searched) }, rows)
end

---@param result preinline.Tuning
local function print_result(result)
  console.print(format_runs(result), "\n", text.printable(result.verdict), "\n")
  local rows = { { "measurements", text.count(result.measurements) } }
  for index, name in ipairs(tables.sorted_keys(result.params or {})) do
    rows[#rows + 1] = { index == 1 and "params" or "", ("%s=%s"):format(name, result.params[name]) }
  end
  rows[#rows + 1] = result.output and { "written", result.output }
  console.print(text.table(rows, "ll"))
end

function command.run(args)
  local setting = experiment_options.parse_policy(args.policy)
  local options = experiment_options.options(args, setting.params) --[[@as preinline.TuneOptions]]
  console.check_usage(not options.measure and "tune needs --measure, or --build and --test" or nil)
  options.minimize = args.minimize or args.build and not args.maximize and "seconds" or nil
  options.maximize, options.limits = args.maximize, args.limit
  options.budget, options.output, options.ranges = args.budget, args.output, {}
  options.may_write = console.may_write
  options.baseline = args.baseline and experiment_options.parse_baseline(args.baseline, options)
  for _, word in ipairs(args.range) do
    local name, range = parse_range(word)
    options.ranges[name] = range
  end
  console.check_usage(select(2, tuning.plan(options)))
  local baseline_file = args.baseline and experiment_options.parse_policy(args.baseline).policy --[[@as string?]]
  arguments.check_not_input(args.output, args, args.profile, { baseline_file })

  -- `loaded` holds the statistics of reading the inputs, which the JSON output includes.
  local profile <close>, loaded = experiment_options.read_inputs(args, options)
  local result = console.check(preinline.tune(profile, setting.policy, options))
  if args.json then
    experiment_options.print_json(result, loaded)
  else
    print_result(result)
    report_options.announce(args)
  end
  console.check(
    result.winner,
    "there is no winner" .. (args.output and (", so %s was not written"):format(args.output) or "")
  )
end

return command
