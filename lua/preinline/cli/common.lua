-- What the commands share: failing, notes, results, and reading their usual arguments.
local core = require("preinline.core")
local files = require("preinline.files")
local json = require("preinline.json")
local text = require("preinline.text")

local common = {}

---@type table<string, boolean?>
local said = {}
---@type string[]
local notes_so_far = {}
local warnings, is_strict = 0, false
---@type string[]
local withheld = {}
local prints_json = false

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
---@param is_final? boolean A later step that finds the same is not to repeat it.
function common.note(message, is_final)
  core.progress()
  if said[message] then
    return
  end
  said[message] = is_final
  notes_so_far[#notes_so_far + 1] = message
  warnings = warnings + (message:find("^warning: ") and 1 or 0)
  local kind = (message:find("^warning: ") or message:find("^error: ")) and "" or "note: "
  io.stderr:write("preinline: ", kind, text.printable(message), "\n")
end

---The notes and warnings that have been printed, for a command's JSON.
---@return string[]
function common.notes()
  return table.move(notes_so_far, 1, #notes_so_far, 1, {})
end

---Takes the options that every command has.
---@param args { strict: boolean?, json: boolean? }
function common.begin(args)
  is_strict, prints_json = args.strict or false, args.json or false
end

---Under `--strict`, ends the command with status 1 if it has warned.
function common.check_strict()
  if is_strict and warnings > 0 then
    local unwritten = withheld[1] and ("; nothing was written to %s"):format(table.concat(withheld, " or ")) or ""
    common.fail(("%s under --strict%s"):format(text.plural(warnings, "warning"), unwritten))
  end
end

---Ask before writing an output. After a warning under `--strict`, it ends the command, or with `--json` returns false,
---so that the command can still print its value.
---@param path string
---@return boolean
function common.may_write(path)
  if not is_strict or warnings == 0 then
    return true
  end
  withheld[#withheld + 1] = path == "-" and "standard output" or path
  if not prints_json then
    common.check_strict()
  end
  return false
end

---Refuses an output that would replace a binary of `args`, or a file in one of the lists.
---@param output? string
---@param args table
---@param ... string[]
function common.check_not_input(output, args, ...)
  for _, paths in ipairs({ args.binary, args.debug_file, ... }) do
    if output and output ~= "-" and files.is_among(output, paths) then
      common.usage(("the output %s is one of the inputs"):format(output))
    end
  end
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

---Writes a profile if `common.may_write` allows, and prints its notes.
---@param profile preinline.Profile
---@param path string
---@param options table As for `profile:write`.
---@return string[] notes
function common.write_profile(profile, path, options)
  local notes = common.print_notes(profile)
  if not common.may_write(path) then
    return notes
  end
  files.show_progress("writing", path)
  local written, message = profile:write(path, options)
  core.progress()
  local later = common.print_notes(profile)
  common.check(written, message)
  return table.move(later, 1, #later, #notes + 1, notes)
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

---Opens a binary with the first of the debug files that can be its own. One of them must suit a lone binary.
---@param path string
---@param debug_files { path: string, is_taken: boolean?, is_used: boolean?, refusal: string? }[]
---@param is_alone boolean
---@return preinline.Binary
local function open_with_own_debug_file(path, debug_files, is_alone)
  local plain = not (is_alone and debug_files[1]) and common.check(core.binary(path))
  for _, debug_file in ipairs(plain and plain:info().dwarf and not plain:info().debug_file and {} or debug_files) do
    local binary
    if not debug_file.is_taken then
      binary, debug_file.refusal = core.binary(path, { debug_file = debug_file.path })
    end
    if binary then
      -- A folder can serve several.
      debug_file.is_used, debug_file.is_taken = true, binary:info().debug_file == debug_file.path
      return binary
    end
  end
  return common.check(plain or nil, debug_files[1] and debug_files[1].refusal)
end

---@param args { binary: string[], debug_file: string[] }
---@return preinline.Binary[]? binaries Nil if there are none.
function common.open_binaries(args)
  if #args.debug_file > 0 and #args.binary == 0 then
    common.usage("--debug-file needs the binary too: give it with -b")
  end
  local paths, binaries, debug_files = {}, {}, {}
  for _, path in ipairs(args.binary) do
    paths[#paths + 1] = not files.is_among(path, paths) and path or nil
  end
  for i, path in ipairs(args.debug_file) do
    debug_files[i] = { path = path }
  end
  for i, path in ipairs(paths) do
    files.show_progress("reading", path)
    binaries[i] = open_with_own_debug_file(path, debug_files, #paths == 1)
  end
  core.progress()
  for _, debug_file in ipairs(debug_files) do
    common.check(debug_file.is_used, debug_file.refusal or debug_file.path .. ": no binary needs this debug file")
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
