-- The command `preinline generate`: turns perf recordings into a context-sensitive sample profile, as llvm-profgen
-- does, but makes no inlining decisions. The profile keeps every context, so that many inlining policies can later run
-- on it without reading the recordings again. generate/init.lua does the work. This file writes the profile, and prints
-- how many samples were used and why the others were not.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local generate = require("preinline.generate")
local profile_files = require("preinline.cli.common.profile_files")
local samples = require("preinline.cli.common.samples")
local text = require("preinline.base.text")

local command = {
  summary = "Make a raw profile from the samples of perf or of another profiler.",
  details = "This is llvm-profgen's job, but it also works from plain timer samples, with no branch records. Use it "
    .. "for a recording that you made yourself, since `preinline record` includes this step.",
  example = "preinline generate perf.data -o app.raw",
  page = "reference/generating.md",
}

---@param parser table
function command.configure(parser)
  parser
    :argument(
      "samples",
      "perf.data, the text of `perf script`, or a CPU profile of gperftools or pprof. "
        .. "A folder is its files; - is standard input."
    )
    :argname("SAMPLES")
    :args("+")
  arguments.add_binary_options(parser, true)
  profile_files.configure(parser)
  samples.configure(parser)
end

---@param args table
function command.run(args)
  local binaries = arguments.open_binaries(args)
  arguments.check_not_input(args.output, args, args.samples)
  local profile, figures = generate.files(args.samples, samples.options(args, binaries))
  profile = console.check(profile, figures --[[@as string]])
  ---@cast figures preinline.Generated
  samples.protect_binaries(args, figures)
  console.note_all(figures.notes, true)
  profile_files.print_notes(profile)
  profile_files.write_output(profile, args)

  if args.json then
    return console.print_json(figures)
  end
  local rows = samples.rows(figures, not binaries)
  rows[#rows + 1] = { "made", text.plural(figures.contexts, figures.has_contexts and "context" or "record") }
  rows[#rows + 1] = { "wrote", args.output and text.label(args.output) or "nothing; name an output with -o" }
  console.print(text.table(rows, "ll"))
end

return command
