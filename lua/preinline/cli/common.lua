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
---@return preinline.Profile
function common.read_profile(path, options)
  files.show_progress("reading", path)
  local profile = common.check(core.read(path, options))
  core.progress()
  common.print_notes(profile)
  return profile
end

---Reads profiles and adds them up, holding two at a time.
---@param paths string[]
---@return preinline.Profile
function common.read_profiles(paths)
  local profile = common.read_profile(paths[1])
  for i = 2, #paths do
    local other <close> = common.read_profile(paths[i])
    local merged, message = profile:merge(other)
    common.check(merged, ("%s: %s"):format(paths[i], message))
    common.print_notes(profile)
  end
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

---Adds `-b` and `--debug-file`, which `common.open_binary` reads.
---@param parser table
function common.add_binary_options(parser)
  parser:option("-b --binary", "The profiled binary."):argname("BINARY")
  parser:option("--debug-file", "The binary's separate debug file, if it is not in a usual place."):argname("FILE")
end

---@param args table
---@return preinline.Binary?
function common.open_binary(args)
  if args.debug_file and not args.binary then
    common.usage("--debug-file needs the binary too: give it with -b")
  end
  if not args.binary then
    return nil
  end
  files.show_progress("reading", args.binary)
  local binary = common.check(core.binary(args.binary, { debug_file = args.debug_file }))
  core.progress()
  return binary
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
