-- Picks the command, parses its arguments, and turns its failure into a message and an exit status.
local argparse = require("argparse")
local console = require("preinline.cli.console")
local core = require("preinline.core")

local cli = {}

---@class preinline.cli.Command
---@field summary string
---@field configure fun(parser: table) Adds its arguments. Every command gets `--json`, `--strict` and `--help`.
---@field run fun(args: table)
---@field rewrite? fun(words: string[]): string[] Changes the words before they are parsed.

-- Each is the module preinline.cli.NAME. Any other first word is the policy of a run.
local COMMANDS <const> = { "generate", "show", "merge", "diff", "imports", "verify", "compare", "sweep", "tune" }

local function describe_commands()
  local lines = { "Other commands, each with its own --help:" }
  for _, name in ipairs(COMMANDS) do
    if package.searchpath("preinline.cli." .. name, package.path) then
      lines[#lines + 1] = ("   %-9s %s"):format(name, require("preinline.cli." .. name).summary:match("^[^\n]*"))
    end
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
  return "run"
end

-- What a policy prints must not land inside a profile or a JSON value.
local function print_to_stderr()
  io.output(io.stderr)
  rawset(_G, "print", function(...)
    local words = table.pack(...)
    for i = 1, words.n do
      words[i] = tostring(words[i])
    end
    io.stderr:write(table.concat(words, "\t"), "\n")
  end)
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
    print(parser:get_help() .. (name == "run" and "\n\n" .. describe_commands() or ""))
    os.exit(0)
  end)
  parser:flag("--version", "Show the version."):action(function()
    print("preinline " .. require("preinline").version)
    os.exit(0)
  end)
  local parsed, args = parser:pparse(command.rewrite and command.rewrite(words) or words)
  if not parsed then
    console.usage(("%s\n%s"):format(args, parser:get_usage()))
  end
  if args.json or args.output == "-" then
    print_to_stderr()
  end
  console.begin(args)
  command.run(args)
  local flushed, message = io.stdout:flush()
  console.check(flushed, ("standard output: %s"):format(message))
  console.check_strict()
end

---@return preinline.cli.Failure
local function explain(failure)
  if type(failure) == "table" then
    return failure
  elseif failure:find("out of memory$") or failure:find("not enough memory$") then
    return { status = 1, message = "out of memory" }
  end
  return { status = 1, message = debug.traceback("internal error: " .. failure, 2) }
end

---@param arguments string[]
---@return integer status
function cli.main(arguments)
  core.stop_on_interrupt()
  local ok, failure = xpcall(dispatch, explain, table.move(arguments, 1, #arguments, 1, {}))
  core.progress()
  if ok then
    return 0
  end
  ---@cast failure preinline.cli.Failure
  io.stdout:flush() -- A failed gate's results come before its message.
  console.note("error: " .. failure.message)
  return failure.status
end

return cli
