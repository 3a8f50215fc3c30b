-- The command `preinline record`: samples a command or a running process, and writes a raw profile, which keeps every
-- context and decides nothing. record/init.lua does the work. This file prints what `generate` prints, the sampler, and
-- the `-b` options with which a policy can decide the profile later.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local process = require("preinline.base.process")
local profile_files = require("preinline.cli.common.profile_files")
local record = require("preinline.record")
local samples = require("preinline.cli.common.samples")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local command = {
  summary = "Sample a command or a running process, and write a raw profile.",
  details = "A raw profile has the counts of every calling context, and no decisions on inlining yet. The program "
    .. "must come from `preinline build`. A short command is repeated until there are enough samples.",
  example = "preinline record -o app.raw -- ./app bench",
  page = "reference/recording.md",
}

---@param parser table
function command.configure(parser)
  parser
    :argument("command", "The command, after --. One word may be a line for the shell.")
    :argname("COMMAND")
    :args("*")
  profile_files.configure(parser)
  arguments.add_number(
    parser,
    "--samples",
    1,
    "Repeat the command for N samples. Default: until the profile is steady."
  )
  parser:option("--sampler", "Use no other sampler. Default: the best that works."):choices(record.SAMPLERS)
  arguments.add_number(parser, "--pid", 1, "Sample this running process, in place of a command.")
  parser:option("--seconds", "How long to sample the process of --pid."):argname("S"):convert(tonumber)
  arguments.add_binary_options(parser, true)
end

---Returns the words `-b BINARY...` for the binaries that were profiled, with any debug files that the user gave.
local function binary_options(figures, args)
  local words = {}
  for _, binary in ipairs(figures.binaries) do
    table.move({ "-b", binary.path }, 1, 2, #words + 1, words)
  end
  for _, path in ipairs(args.debug_file) do
    table.move({ "--debug-file", path }, 1, 2, #words + 1, words)
  end
  return words
end

---@param args table
function command.run(args)
  local options = {
    command = args.command[1] and arguments.command(args.command),
    pid = args.pid,
    seconds = args.seconds,
    samples = args.samples,
    sampler = args.sampler,
    shows_output = (args.json or args.output and core.is_standard_output(args.output)) and "error" or true,
    on_progress = console.progress,
  }
  console.check_usage(record.misuse(options))
  console.check_usage(not args.output and "name the profile to write with -o" or nil)
  arguments.check_not_input(args.output, args, args.command)
  local unwritable = record.check_output(args.output)
  console.check(not unwritable, unwritable)
  options.binaries = arguments.open_binaries(args)

  local profile, figures = record.run(options)
  profile = console.check(profile, figures --[[@as string]])
  ---@cast figures preinline.Recorded
  local words = binary_options(figures, args)
  samples.protect_binaries(args, figures)
  console.note_all(figures.notes, true)
  profile_files.write_output(profile, args)

  if args.json then
    return console.print_json(tables.extend(figures, { binary_options = process.line(words) }))
  end
  local rows = samples.rows(figures, not options.binaries)
  table.insert(rows, 1, { "sampler", figures.description })
  if figures.runs > 0 then
    table.insert(
      rows,
      2,
      { "ran", ("%s, in %.1f seconds"):format(text.plural(figures.runs, "time"), figures.command_seconds) }
    )
  end
  rows[#rows + 1] = { "made", text.plural(figures.contexts, figures.has_contexts and "context" or "record") }
  rows[#rows + 1] = { "wrote", text.label(args.output) }
  rows[#rows + 1] = { "decide with", process.line(words) }
  console.print(text.table(rows, "ll"))
end

return command
