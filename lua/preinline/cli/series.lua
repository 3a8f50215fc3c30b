-- What `compare` and `sweep` share: their options, and the table of runs.
local common = require("preinline.cli.common")
local pareto = require("preinline.experiments.pareto")
local samples = require("preinline.cli.samples")
local text = require("preinline.text")

local series = {}

local MEASURE_OPTIONS <const> = { "jobs", "runner", "state", "fresh", "format", "layout" }

---@param parser table
function series.configure(parser)
  common.add_binary_options(parser)
  parser:option("--set", "Set a parameter in every run."):argname("NAME=VALUE"):count("*")
  parser:group(
    "Measuring",
    parser
      :option("--measure", "A shell command that prints NAME=NUMBER pairs. {} stands for a run's profile.")
      :argname("CMD"),
    parser:option("--maximize", "A figure of which more is better. Of others, less is."):argname("NAME"):count("*"),
    parser
      :option("-j --jobs", "How many commands run at once. Default: 1.")
      :argname("N")
      :convert(common.whole_number(1)),
    parser
      :option("--runner", "Pipe the commands, one a line, into this instead, such as 'parallel -j4'.")
      :argname("CMD"),
    parser:option("--state", "Where profiles and results are kept. Default: .preinline-state."):argname("DIR"),
    parser:flag("--fresh", "Measure again what was measured before."),
    parser:option("--format", "The profiles' format. Default: extbinary."):choices({ "extbinary", "text" }),
    parser:option("--layout", "The profiles' layout. Default: nested."):choices({ "nested", "contexts" })
  )
  samples.configure(parser)
end

local function measure_options(args)
  local options = { command = args.measure, maximize = args.maximize }
  for _, name in ipairs(MEASURE_OPTIONS) do
    options[name] = args[name]
    if args[name] and not args.measure then
      common.usage(("--%s needs --measure"):format(name))
    end
  end
  if not args.measure then
    return #args.maximize > 0 and common.usage("--maximize needs --measure") or nil
  elseif args.jobs and args.runner then
    common.usage("--jobs and --runner exclude each other: give the runner its own limit")
  elseif not args.measure:find("{}", 1, true) then
    common.note("warning: the --measure command has no {}, so it cannot see a run's profile")
  end
  return options
end

---Checks the shared options, and opens the binaries.
---@param args table
---@return preinline.SeriesOptions
function series.options(args)
  return {
    measure = measure_options(args),
    params = common.parse_settings(args.set),
    binaries = common.open_binaries(args),
    on_note = common.note,
  }
end

---Reads the profiles and samples, and gives the samples' account unless the output is JSON.
---@param args table
---@param options preinline.SeriesOptions
---@return preinline.Profile
---@return preinline.Generated?
function series.read_inputs(args, options)
  local profile, generated = samples.read_inputs(args, options.binaries)
  if generated and not args.json then
    io.write(text.table(samples.rows(generated), "ll"), "\n")
  end
  return profile, generated
end

---@param outcome table
---@param generated? preinline.Generated
function series.print_json(outcome, generated)
  outcome.generated = generated
  common.print_json(outcome)
end

---Reads `llvm` or `llvm:growth_limit=3,limit_min=0`.
---@param word string
---@return preinline.Setting
function series.parse_policy(word)
  local policy, rest = word:match("^(.-):([%a_][%w_]*=.*)$")
  local file <close> = policy and io.open(word)
  if not policy or file then
    return { policy = word, label = word }
  end
  local pairs_found = {}
  for pair in rest:gsub("[,:]%s*([%a_][%w_]*=)", "\0%1"):gmatch("[^\0]+") do
    pairs_found[#pairs_found + 1] = pair
  end
  return { policy = policy, params = common.parse_settings(pairs_found), label = word }
end

local function figure_cells(run, name, first)
  local value, base = (run.measured or {})[name], (first.measured or {})[name]
  if not value then
    return "-", ""
  end
  local change = run ~= first and base and base ~= 0 and ("%+.1f%%"):format((value + 0.0 - base) / math.abs(base) * 100)
  return text.amount(value), change or ""
end

local function remark(run, runs)
  return run.error and "failed: " .. run.error or run.same_as and "same profile as " .. runs[run.same_as].label or ""
end

---@param runs preinline.SeriesRun[]
---@param heading string Of the first column.
---@return string
function series.format_runs(runs, heading)
  local figures, measured = pareto.figures(runs), runs[1].profile ~= nil
  local rows = { { heading, "asked", "inlined", "call counts inlined", "est. growth" } }
  for _, name in ipairs(figures) do
    table.move({ name, "" }, 1, 2, #rows[1] + 1, rows[1])
  end
  for index, run in ipairs(runs) do
    local row = {
      text.printable(run.label),
      text.count(run.candidates),
      text.count(run.inlined),
      text.percent(run.call_count_inlined, run.call_count),
      ("%.2fx"):format(run.growth),
    }
    for _, name in ipairs(figures) do
      table.move({ figure_cells(run, name, runs[1]) }, 1, 2, #row + 1, row)
    end
    table.move({ run.pareto and "*" or "", text.printable(remark(run, runs)) }, 1, 2, #row + 1, row)
    rows[index + 1] = row
  end
  local lines = text.table(rows, "lrrrr" .. ("rr"):rep(#figures) .. "ll"):gsub(" +\n", "\n")
  if not measured or #figures == 0 then
    return lines
  end

  local best = {}
  for _, run in ipairs(runs) do
    best[#best + 1] = run.pareto and { "  " .. text.printable(run.label), text.printable(run.profile) } or nil
  end
  return lines .. "\n* No other run beats these on all figures:\n" .. text.table(best, "ll")
end

---Ends the command with status 1 if it was to measure, and could not at all.
---@param runs preinline.SeriesRun[]
function series.check_measured(runs)
  if runs[1].profile and #pareto.figures(runs) == 0 then
    common.fail("every measurement failed")
  end
end

return series
