-- Picks the command, parses its arguments, and turns its failure into a message and an exit status.
local argparse = require("preinline.base.dependency")("argparse")
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local errors = require("preinline.base.errors")

local cli = {}

---@class preinline.cli.Command
---@field summary string
---@field configure fun(parser: table) Adds its arguments. Every command gets `--json`, `--strict` and `--help`.
---@field run fun(args: table)
---@field rewrite? fun(words: string[]): string[] Changes the words before they are parsed.

-- Each is the module preinline.cli.NAME. Any other first word is the policy of a run.
local COMMANDS <const> = { "generate", "show", "merge", "diff", "imports", "verify", "compare", "sweep", "tune" }

-- What users of llvm-profdata may ask for.
local UNSUPPORTED_COMMANDS <const> = {
  overlap = "there is no overlap command; `preinline diff A B` compares two profiles",
  order = "there is no order command, since it is for the traces of instrumented profiles",
}

local OUT_OF_MEMORY <const> = { status = 1, message = "out of memory" }

local function describe_commands()
  local lines = { "Other commands, each with its own --help:" }
  for _, name in ipairs(COMMANDS) do
    lines[#lines + 1] = ("   %-9s %s"):format(name, require("preinline.cli." .. name).summary:match("^[^\n]*"))
  end
  return table.concat(lines, "\n")
end

---@param words string[]
---@return string name
local function take_command(words)
  for _, name in ipairs(COMMANDS) do
    if words[1] == name then
      return table.remove(words, 1)
    end
  end
  local policy <close> = UNSUPPORTED_COMMANDS[words[1]] and io.open(words[1]) or nil
  if UNSUPPORTED_COMMANDS[words[1]] and not policy then
    console.usage(UNSUPPORTED_COMMANDS[words[1]])
  end
  return "run"
end

-- It exits from inside argparse, which would turn a failure into a traceback.
local function print_and_exit(text)
  local written, message = core.write_stream("output", text .. "\n")
  if not written then
    console.note("error: " .. message)
  end
  os.exit(written and 0 or 1)
end

local function dispatch(words)
  local name = take_command(words)
  ---@type preinline.cli.Command
  local command = require("preinline.cli." .. name)
  local parser = argparse(name == "run" and "preinline" or "preinline " .. name, command.summary)
  parser:help_max_width(100):usage_max_width(100):add_help(false)
  command.configure(parser)
  parser:flag("--json", "Print one JSON value.")
  parser:flag("--strict", "Fail on any warning, and leave the output as it was.")
  parser:flag("-h --help", "Show this help."):action(function()
    print_and_exit(parser:get_help() .. (name == "run" and "\n\n" .. describe_commands() or ""))
  end)
  parser:flag("--version", "Show the version."):action(function()
    print_and_exit("preinline " .. require("preinline").version)
  end)
  local parsed, args = parser:pparse(command.rewrite and command.rewrite(words) or words)
  if not parsed then
    console.usage(("%s\n%s"):format(args, parser:get_usage()))
  end
  console.begin(args)
  command.run(args)
  console.finish()
end

---Lua calls no handler when its own memory runs out, so this also takes the bare message.
---@return preinline.cli.Failure
local function as_failure(failure)
  if failure == errors.OUT_OF_MEMORY then
    return OUT_OF_MEMORY
  elseif type(failure) == "table" then
    return failure
  end
  return { status = 1, message = debug.traceback("internal error: " .. failure, 2) }
end

---@param arguments string[]
---@return integer status
function cli.main(arguments)
  core.stop_on_interrupt()
  core.hold_closed_streams()
  local ok, failure = xpcall(dispatch, as_failure, table.move(arguments, 1, #arguments, 1, {}))
  core.progress()
  if ok then
    return 0
  end
  collectgarbage() -- The message needs a little memory.
  failure = as_failure(failure)
  io.flush() -- What a policy has printed comes first.
  console.note("error: " .. failure.message)
  return failure.status
end

return cli
