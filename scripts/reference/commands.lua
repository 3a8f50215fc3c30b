-- Reads each command's arguments from its argparse parser, for the manual's page of commands and for the man page.
-- argparse has no interface for that, so this uses the fields from which it makes `--help`.
local argparse = require("preinline.cli.common.argparse")
local cli = require("preinline.cli")
local tables = require("preinline.base.tables")

---@class reference.Group
---@field name string
---@field entries { label: string, help: string }[]

---@class reference.Command
---@field name string What follows `preinline`. For the main command that is its arguments.
---@field definition preinline.cli.Command
---@field synopsis string Its required options and its arguments.
---@field groups reference.Group[] Without the options that every command has.

local commands = {}

---Returns the names of an element's arguments, with `FILE...` for argparse's `FILE [FILE] ...`.
---@param element table
---@return string
local function argument_list(element)
  return (table.concat(element:_get_argument_list(), " "):gsub("^(%S+) %[%1%] ", "%1 "):gsub(" %.%.%.$", "..."))
end

local function describe(element)
  local label, help = argument_list(element), element:_get_description()
  if element._aliases then
    label = (table.concat(element._public_aliases, ", ") .. " " .. label):gsub(" $", "")
  end
  assert(help ~= "", label .. " has no help")
  return { label = label, help = (help:gsub(" %(default: (.*)%)$", " Default: %1.")) }
end

---@param parser table
---@return reference.Group[]
local function groups_of(parser)
  local is_listed, named = {}, {}
  local function group(name, elements)
    local entries = {}
    for _, element in ipairs(elements) do
      entries[#entries + 1] = not (element._hidden or is_listed[element]) and describe(element) or nil
      is_listed[element] = true
    end
    return entries[1] and { name = name, entries = entries }
  end
  for _, elements in ipairs(parser._groups) do
    named[#named + 1] = group(elements.name, elements)
  end
  local groups = { group("Arguments", parser._arguments) }
  groups[#groups + 1] = group("Options", parser._options)
  tables.append(groups, named)
  return groups
end

---@param parser table
---@return string
local function synopsis_of(parser)
  local words = { parser._name }
  for _, option in ipairs(parser._options) do
    words[#words + 1] = option._mincount > 0 and not option._default and option:_get_usage() or nil
  end
  words[#words + 1] = "[OPTION]..."
  for _, argument in ipairs(parser._arguments) do
    -- A command to run has options of its own, so it follows `--`.
    words[#words + 1] = (argument._name == "command" and "-- " or "") .. argument_list(argument)
  end
  return table.concat(words, " ")
end

---Returns the commands in the order of `--help`.
---@return reference.Command[]
function commands.list()
  local list = {}
  for i, name in ipairs(cli.NAMES) do
    local parser, definition = cli.own_parser(name)
    local title = name == "run" and "POLICY PROFILE" or name
    list[i] = { name = title, definition = definition, synopsis = synopsis_of(parser), groups = groups_of(parser) }
  end
  return list
end

---Returns the options that every command has.
---@return reference.Group
function commands.common_options()
  local parser = argparse():add_help(false)
  cli.add_common_options(parser)
  return groups_of(parser)[1]
end

-- What holds for every command, as sentences in which `code` is in backquotes.
commands.CONVENTIONS = {
  "Results go to standard output, or to standard error if a file is written there. Notes, warnings and progress go to "
    .. "standard error. With `--json`, the value's field `notes` holds the notes and warnings too.",
  "The exit status is 0 for success, 2 for a wrong command line, and 1 for anything else: bad input, a failed write, a "
    .. "failing policy, or a failed check such as `--strict`.",
  "Where a command takes several input files, a folder stands for all the files below it. `-` stands for standard "
    .. "input or output.",
  "An output file is replaced whole or not at all, also if the disk or the memory runs out. Its permissions are kept, "
    .. "and symbolic links are followed. Pipes and devices are written directly.",
}

return commands
