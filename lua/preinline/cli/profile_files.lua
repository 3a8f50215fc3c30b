-- Reads and writes a command's profiles, with a progress meter and their notes.
local console = require("preinline.cli.console")
local core = require("preinline.core")
local files = require("preinline.base.files")

local profile_files = {}

---Prints the notes that a profile has gathered.
---@param profile preinline.Profile
---@return string[]
function profile_files.print_notes(profile)
  local notes = profile:notes()
  for _, message in ipairs(notes) do
    console.note(message)
  end
  return notes
end

---Reads a profile, and prints its notes.
---@param path string
---@param options? table As for `preinline.read`.
---@param input? preinline.Input The path, if it is open already.
---@return preinline.Profile
function profile_files.read_profile(path, options, input)
  files.show_progress("reading", path)
  local profile = console.check(core.read(input or path, options))
  core.progress()
  profile_files.print_notes(profile)
  return profile
end

---Writes a profile if `console.may_write` allows, and prints its notes.
---@param profile preinline.Profile
---@param path string
---@param options table As for `profile:write`.
---@return string[] notes
function profile_files.write_profile(profile, path, options)
  local notes = profile_files.print_notes(profile)
  if not console.may_write(path) then
    return notes
  end
  files.show_progress("writing", path)
  local written, message = profile:write(path, options)
  core.progress()
  local later = profile_files.print_notes(profile)
  console.check(written, message)
  return table.move(later, 1, #later, #notes + 1, notes)
end

return profile_files
