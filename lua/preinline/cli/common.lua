-- What the commands share: failing, notes, results, and reading their usual arguments.
local core = require("preinline.core")
local files = require("preinline.files")
local json = require("preinline.json")
local text = require("preinline.text")

local common = {}

---An error that is the user's to mend, as against a bug, which gets a traceback.
---@class preinline.cli.Failure
---@field status integer
---@field message string

---Ends the command with status 1, for bad input.
---@param message string
function common.fail(message)
  error({ status = 1, message = message })
end

---Ends the command with status 2, for a wrong call.
---@param message string
function common.usage(message)
  error({ status = 2, message = message })
end

---Like `assert`, for a library call that returns `nil, message`.
---@generic T
---@param value T?
---@param message? string
---@return T
function common.check(value, message)
  if not value then
    common.fail(message or "failed")
  end
  return value
end

---Prints to standard error. A message that is no warning or error is a note.
---@param message string
function common.note(message)
  core.progress()
  local kind = (message:find("^warning: ") or message:find("^error: ")) and "" or "note: "
  io.stderr:write("preinline: ", kind, text.printable(message), "\n")
end

---Prints the notes that a profile has gathered.
---@param profile preinline.Profile
---@return string[]
function common.print_notes(profile)
  local notes = profile:notes()
  for _, message in ipairs(notes) do
    common.note(message)
  end
  return notes
end

---@param value any
---@param file? file* Standard output by default.
function common.print_json(value, file)
  core.progress()
  file = file or io.stdout
  file:write(json.encode(value, true), "\n")
end

---Reads a profile, and prints its notes.
---@param path string
---@param options? table As for `preinline.read`.
---@param input? preinline.Input The path, if it is open already.
---@return preinline.Profile
function common.read_profile(path, options, input)
  files.show_progress("reading", path)
  local profile = common.check(core.read(input or path, options))
  core.progress()
  common.print_notes(profile)
  return profile
end

---Writes a profile, and prints its notes.
---@param profile preinline.Profile
---@param path string
---@param options table As for `profile:write`.
function common.write_profile(profile, path, options)
  files.show_progress("writing", path)
  local written, message = profile:write(path, options)
  core.progress()
  common.print_notes(profile)
  common.check(written, message)
end

---Adds `-b` and `--debug-file`, which `common.open_binaries` reads.
---@param parser table
function common.add_binary_options(parser)
  parser:option("-b --binary", "The profiled binary. Repeat it for shared libraries."):argname("BINARY"):count("*")
  parser
    :option("--debug-file", "A binary's separate debug file, if it is not in a usual place.")
    :argname("FILE")
    :count("*")
end

---Opens a binary with the first of the debug files that is its own, and takes that out of `unused`.
---@param path string
---@param debug_files string[]
---@param unused table<string, string> Why each was last refused.
---@return preinline.Binary
local function open_with_own_debug_file(path, debug_files, unused)
  for _, debug_file in ipairs(debug_files) do
    local binary, message = core.binary(path, { debug_file = debug_file })
    unused[debug_file] = not binary and unused[debug_file] and message or nil
    if binary then
      return binary
    end
  end
  return common.check(core.binary(path))
end

---@param args { binary: string[], debug_file: string[] }
---@return preinline.Binary[]? binaries Nil if there are none.
function common.open_binaries(args)
  if #args.debug_file > 0 and #args.binary == 0 then
    common.usage("--debug-file needs the binary too: give it with -b")
  end
  local binaries, unused = {}, {}
  for _, debug_file in ipairs(args.debug_file) do
    unused[debug_file] = debug_file .. ": each binary has another debug file"
  end
  for i, path in ipairs(args.binary) do
    files.show_progress("reading", path)
    binaries[i] = open_with_own_debug_file(path, args.debug_file, unused)
  end
  core.progress()
  for _, debug_file in ipairs(args.debug_file) do
    common.check(not unused[debug_file], unused[debug_file])
  end
  return binaries[1] and binaries
end

---A converter for an option whose value is a whole number.
---@param least integer
---@return fun(word: string): integer?, string
function common.whole_number(least)
  return function(word)
    local number = word:find("^%d+$") and math.tointeger(tonumber(word))
    return number and number >= least and number or nil,
      ("'%s' is not a whole number of at least %d"):format(word, least)
  end
end

---Turns `NAME=VALUE` words into a table of strings.
---@param words string[]
---@return table<string, string>
function common.parse_settings(words)
  local settings = {}
  for _, word in ipairs(words) do
    local name, value = word:match("^%s*([^=%s]+)%s*=%s*(.-)%s*$")
    if not name then
      common.usage(("'%s' should be NAME=VALUE"):format(word))
    end
    settings[name] = value
  end
  return settings
end

return common
