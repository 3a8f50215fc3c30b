-- The command `preinline build`: runs a project's own build command, and makes clang build for recording, or with a
-- profile. build/init.lua does the work. The build's output is shown as it comes, and one line of summary follows it.
local arguments = require("preinline.cli.common.arguments")
local build = require("preinline.build")
local console = require("preinline.cli.common.console")
local phase_options = require("preinline.cli.common.phase_options")
local process = require("preinline.base.process")
local text = require("preinline.base.text")

local command = {
  summary = "Run a project's own build, so that it can be recorded, or with a profile.",
  details = "The flags reach clang through the environment, so no build file changes. The build must compile "
    .. "everything anew, since it cannot see that the flags differ.",
  example = "preinline build --profile app.prof -- make clean all",
  page = "reference/building.md",
}

---@param parser table
function command.configure(parser)
  parser
    :argument("command", "The build, after --. It must compile everything anew. One word may be a line for the shell.")
    :argname("COMMAND")
    :args("+")
  phase_options.configure(parser)
end

---@param args table
function command.run(args)
  local options, line = phase_options.read(args), process.line(arguments.command(args.command))
  -- With --json, standard output holds the one value alone.
  options.command, options.shows_output = (args.json and "exec >&2; " or "") .. line, true
  local built = console.check(build.run(options))
  console.note_all(built.notes)
  if args.json then
    return console.print_json(built)
  end
  local purpose = args.profile and "with " .. text.label(args.profile) or "for recording"
  console.print(("%s compiled %s %s\n"):format(built.compiler, text.plural(built.compiled, "source file"), purpose))
end

return command
