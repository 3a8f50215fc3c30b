-- The entry point of the `preinline` program, which the launcher preinline.lua calls. It picks the subcommand from the
-- first argument, parses the rest with argparse, runs the command, and turns a failure into a message and an exit
-- status: 1 for bad input, and 2 for wrong usage.
--
-- Each command is a file of this folder, and only the chosen one is loaded, unless `--help` lists them all. Commands
-- parse and print, and leave the work to the library. What several of them share is in cli/common.
local argparse = require("preinline.cli.common.argparse")
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local errors = require("preinline.base.errors")

local cli = {}

---The table that each command's file returns.
---@class preinline.cli.Command
---@field summary string One sentence, with which `--help` starts.
---@field details string The paragraph that follows it.
---@field example string A typical command line.
---@field page string The page under docs/ that explains the command.
---@field configure fun(parser: table) Adds the command's arguments to an argparse parser. Every command also gets
---`--json`, `--strict`, `--help` and `--version`.
---@field run fun(args: table) Runs the command. It fails through `console.fail` or `console.usage`.
---@field rewrite? fun(words: string[]): string[] Rewrites the command line before argparse reads it.

-- Each name is that of a module preinline.cli.NAME, and all but "run" are subcommands. Any other first argument starts
-- that main command, which expects an inlining policy: a Lua file, or the name of a shipped one.
-- stylua: ignore
cli.NAMES = {
  "optimize", "build", "record", "run", "verify", "flags", "generate", "compare", "sweep", "tune", "show", "merge",
  "diff", "imports",
}

-- The subcommands of llvm-profdata that have no counterpart of that name, and the message for each.
local UNSUPPORTED_COMMANDS <const> = {
  overlap = "there is no overlap command; `preinline diff A B` compares two profiles",
  order = "there is no order command, since it is for the traces of instrumented profiles",
}

local START <const> = "To make a project faster with one command, start with `preinline optimize --help`."

local OUT_OF_MEMORY <const> = { status = 1, message = "out of memory" }

local function describe_commands()
  local lines = { "Other commands, each with its own --help:" }
  for _, name in ipairs(cli.NAMES) do
    lines[#lines + 1] = name ~= "run" and ("   %-9s %s"):format(name, require("preinline.cli." .. name).summary) or nil
  end
  return table.concat(lines, "\n")
end

---Removes the subcommand's name from the front of `words`, and returns it. Returns "run" if there is no subcommand.
---@param words string[]
---@return string name
local function take_command(words)
  for _, name in ipairs(cli.NAMES) do
    if words[1] == name and name ~= "run" then
      return table.remove(words, 1)
    end
  end
  -- If a file is named `overlap` or `order`, the word means that file, as a policy.
  local policy <close> = UNSUPPORTED_COMMANDS[words[1]] and io.open(words[1]) or nil
  if UNSUPPORTED_COMMANDS[words[1]] and not policy then
    console.usage(UNSUPPORTED_COMMANDS[words[1]])
  end
  return "run"
end

---Prints the text of `--help` or `--version`, and exits. argparse calls this function, and would turn `console.fail`
---into a traceback, so a write error is reported here directly.
local function print_and_exit(text)
  local written, message = core.write_stream("output", text .. "\n")
  if not written then
    console.note("error: " .. message)
  end
  os.exit(written and 0 or 1)
end

---Returns a command's argparse parser without the options that every command has, and the command itself. The manual's
---reference, the man page and the completions are made from these too.
---@param name string
---@return table parser
---@return preinline.cli.Command command
function cli.own_parser(name)
  ---@type preinline.cli.Command
  local command = require("preinline.cli." .. name)
  local parser = argparse(name == "run" and "preinline" or "preinline " .. name)
  parser:description(command.summary .. " " .. command.details):help_max_width(100):usage_max_width(100):add_help(false)
  command.configure(parser)
  return parser, command
end

---@param parser table
---@param get_help? fun(): string
function cli.add_common_options(parser, get_help)
  parser:flag("--json", "Print one JSON value.")
  parser:flag("--strict", "Fail on any warning, and leave the output as it was.")
  parser:flag("-h --help", "Show the command's help."):action(function()
    print_and_exit(assert(get_help)())
  end)
  parser:flag("--version", "Show the version."):action(function()
    print_and_exit("preinline " .. require("preinline").version)
  end)
end

local function dispatch(words)
  local name = take_command(words)
  local parser, command = cli.own_parser(name)
  cli.add_common_options(parser, function()
    local help = ("%s\n\nExample:\n   %s\n\nThe manual has more in docs/%s."):format(
      parser:get_help(),
      command.example,
      command.page
    )
    return name == "run" and ("%s\n\n%s\n\n%s"):format(START, help, describe_commands()) or help
  end)
  local parsed, args = parser:pparse(command.rewrite and command.rewrite(words) or words)
  if not parsed then
    local hint = name == "run" and "\n`preinline --help` lists the other commands, such as `preinline optimize`." or ""
    console.usage(("%s\n%s%s"):format(args, parser:get_usage(), hint))
  end
  console.begin(args)
  command.run(args)
  console.finish()
end

---Converts a raised error to a message and an exit status. An unexpected error is a bug, and gets a traceback. Lua
---calls no message handler when its own memory runs out, so `cli.main` applies this function again to what `xpcall`
---returns.
---@return preinline.cli.Failure
local function as_failure(failure)
  if failure == errors.OUT_OF_MEMORY then
    return OUT_OF_MEMORY
  elseif type(failure) == "table" then
    return failure
  end
  return { status = 1, message = debug.traceback("internal error: " .. failure, 2) }
end

---Runs one command line, and returns the exit status.
---@param arguments string[]
---@return integer status
function cli.main(arguments)
  core.stop_on_interrupt()
  core.hold_closed_streams()
  core.return_large_blocks()
  local ok, failure = xpcall(dispatch, as_failure, table.move(arguments, 1, #arguments, 1, {}))
  core.progress() -- Erases the progress meter.
  if ok then
    return 0
  end
  collectgarbage() -- Memory may have run out, and printing the message needs a little.
  failure = as_failure(failure)
  io.flush() -- A policy's buffered output must appear before the error.
  console.note("error: " .. failure.message)
  return failure.status
end

return cli
