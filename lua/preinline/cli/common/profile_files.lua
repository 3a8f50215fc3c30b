-- Reads and writes profiles on behalf of the commands. Beyond what the library does, these functions show the progress
-- meter, print the notes that a profile collects (such as of dropped samples), write nothing after a warning under
-- `--strict`, and end the command on a failure. The options `-o`, `--format` and `--compress` of the main command
-- (cli/run.lua) and of `generate` are declared here too.
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local files = require("preinline.base.files")
local inputs = require("preinline.profile.inputs")

local profile_files = {}

---Prints the notes that a profile has collected since the last call of `profile:notes`.
---@param profile preinline.Profile
function profile_files.print_notes(profile)
  console.note_all(profile:notes())
end

---Reads a profile, or the sum of the profiles in a folder, and prints its notes.
---@param path string
---@param options? preinline.ReadOptions
---@return preinline.Profile
function profile_files.read_profile(path, options)
  local profile, problem = inputs.files({ path }, { read = options, on_note = console.note })
  return console.check(profile, problem --[[@as string]])
end

---Replaces the MD5 hashes in a profile with the names of the binaries' functions, if binaries were given. A wrong
---binary ends the command.
---@param profile preinline.Profile
---@param binaries? preinline.Binary[]
function profile_files.resolve_md5_names(profile, binaries)
  if binaries then
    local named, message = core.name_profile(binaries, profile)
    console.check(named, tostring(message))
    profile_files.print_notes(profile)
  end
end

---Writes a profile. The writer may itself warn of data that the format cannot hold, so under `--strict` the profile is
---serialized in memory first, and written only if that gave no warning.
---@param profile preinline.Profile
---@param path string
---@param options table
---@return true? ok
---@return string? message
local function write_checked(profile, path, options)
  if not console.is_strict() then
    return profile:write(path, options)
  end
  local bytes, message = profile:serialize(options)
  if not bytes then
    return nil, message
  end
  profile_files.print_notes(profile)
  if not console.may_write(path) then
    return true
  end
  return core.write_file(path, bytes)
end

---Writes a profile if `console.may_write` allows, and prints its notes.
---@param profile preinline.Profile
---@param path string
---@param options table As for `profile:write`.
function profile_files.write_profile(profile, path, options)
  profile_files.print_notes(profile)
  if not console.may_write(path) then
    return
  end
  files.show_progress("writing", path)
  local written, message = write_checked(profile, path, options)
  core.progress()
  profile_files.print_notes(profile)
  console.check(written, message)
end

---Adds the options that `profile_files.write_output` reads.
---@param parser table
function profile_files.configure(parser)
  parser:option("-o --output", "Where to write the profile; - is standard output."):argname("OUT")
  parser:option("--format", "The output's format.", "extbinary"):choices({ "extbinary", "text" })
  parser:flag("--compress", "Compress the output's sections with zlib.")
end

---Writes the profile to the path of `-o`, if there is one.
---@param profile preinline.Profile
---@param args { output: string?, format: string, compress: boolean? }
function profile_files.write_output(profile, args)
  if args.output then
    profile_files.write_profile(profile, args.output, { format = args.format, compress = args.compress })
  elseif args.compress then
    console.note("--compress does nothing without -o")
  end
end

return profile_files
