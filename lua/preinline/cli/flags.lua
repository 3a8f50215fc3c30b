-- The command `preinline flags`: prints the flags that `preinline build` would give clang, for those who would rather
-- put them in their build files. build/phases.lua knows them.
local build = require("preinline.build")
local console = require("preinline.cli.common.console")
local phase_options = require("preinline.cli.common.phase_options")
local text = require("preinline.base.text")

local command = {
  summary = "Print clang's flags for a build that can be recorded, or that uses a profile.",
  details = "They are the flags that `preinline build` adds, for those who would rather put them in a build file. "
    .. "They suit the clang in CC, and have no -O.",
  example = 'make clean all CFLAGS="-O2 $(preinline flags)" LDFLAGS="$(preinline flags --link)"',
  page = "reference/building.md",
}

---@param parser table
function command.configure(parser)
  phase_options.configure(parser)
  parser:flag("--link", "Print the flags of a link, for LDFLAGS.")
end

---@param args table
function command.run(args)
  local options = phase_options.read(args)
  options.link = args.link
  local flags = console.check(build.flags(options))
  if args.json then
    return console.print_json({ flags = flags })
  end
  -- A shell keeps the quotes in `$(preinline flags)`, so a word is quoted only if make's shell would break it.
  for index, flag in ipairs(flags) do
    flags[index] = flag:find("^[%w_./=,+:@%%\128-\255-]+$") and flag or text.shell_quote(flag)
  end
  console.print(table.concat(flags, " "), "\n")
end

return command
