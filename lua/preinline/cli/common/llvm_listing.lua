-- Makes `preinline show --sample` print what `llvm-profdata show --sample` prints, for the scripts that parse that
-- text. The C core (csrc/listing) writes the text. This module translates llvm-profdata's options into the core's, and
-- adds a note where that tool would silently ignore an option or print an empty record.
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local files = require("preinline.base.files")
local profile_files = require("preinline.cli.common.profile_files")

local llvm_listing = {}

-- The options that concern a profile's records, and so have no effect on the list of sections.
local RECORD_OPTIONS <const> = {
  "function",
  "all_functions",
  "top",
  "hot_func_list",
  "detailed_summary",
  "show_prof_sym_list",
  "profile_isfs",
  "fs_discriminator_pass",
}

---Returns the output's path, or false if `--strict` withholds the output.
local function choose_output(args)
  local path = args.output or "-"
  return (path == "-" or console.may_write(path)) and path
end

---Implements `--show-sec-info-only`. If the section table can be read but the rest of the file cannot, the sections are
---listed with a warning. A valid profile in a format with no sections gives a warning and an empty list.
---@param args table
function llvm_listing.print_sections(args)
  local function note_ignored(is_given, name)
    if is_given then
      console.note(("--%s does nothing beside --show-sec-info-only"):format((name:gsub("_", "-"))))
    end
  end
  for _, name in ipairs(RECORD_OPTIONS) do
    note_ignored(args[name], name)
  end
  note_ignored(args.show_format == "json", "show-format")
  note_ignored(args.binary[1], "binary")
  note_ignored(args.debug_file[1], "debug-file")

  local bytes, label = console.check(files.read(args.profile)), files.label(args.profile)
  local sections = core.describe_sections(bytes)
  -- The file is parsed only to check it, so the empty list of functions loads no record.
  local profile <close>, message = core.parse(bytes, { name = label, functions = {} })
  console.check(sections or profile, message)
  if not profile or not sections then
    console.note("warning: " .. (message or label .. " has no sections to list, since it is not extbinary"))
  end
  local path = choose_output(args)
  if path then
    console.check(core.write_file(path, sections or ""))
  end
end

---Returns which parts of the listing the arguments ask for.
---@param args table
---@return preinline.ListingOptions
function llvm_listing.choose_parts(args)
  local json, name = args.show_format == "json", args["function"]
  if name and args.all_functions then
    console.note("--function does nothing beside --all-functions")
    name = nil
  elseif name and json then
    console.usage("--show-format=json lists all functions, so it cannot be narrowed by --function")
  end
  return {
    json = json,
    name = name,
    symbols = args.show_prof_sym_list,
    summary = args.detailed_summary,
    hot = args.hot_func_list or (args.top or 0) > 0,
    limit = args.top,
  }
end

---Explains why `--function` will print an empty record, if it will. llvm-profdata finds a function only if the profile
---is not context-sensitive and the function has a top-level record.
local function warn_if_unlisted(profile, name, label)
  local reason = ("%s has no record of '%s'"):format(label, name)
  for _, depth in profile:contexts(name) do
    if profile:info().layout == "contexts" then
      reason = "llvm-profdata finds no function among contexts"
      break
    elseif depth == 1 then
      return
    end
    reason = ("'%s' is only ever inlined"):format(name)
  end
  console.note(("warning: %s, so the record is empty; --lines --function finds more"):format(reason))
end

---Gives the profile the summary that its file stores. Reading with `--fs-discriminator-pass` merges lines, which
---discards that summary, but llvm-profdata still prints it. The file must be read a second time, so nothing is restored
---for a pipe.
local function restore_summary(profile, path)
  -- `core.same_file` is true only for regular files.
  local is_regular_file = path ~= "-" and core.same_file(path, path)
  local unmasked <close> = is_regular_file and core.read(path) or nil
  if unmasked and unmasked:stored_summary() then
    profile:pin_summary(unmasked)
  end
end

---Writes the listing of a profile that has been read.
---@param profile preinline.Profile
---@param options preinline.ListingOptions
---@param args table
function llvm_listing.print_records(profile, options, args)
  -- A profile with MD5 names is listed by its hashes, even where a name's text is known. With `-b`, the hashes were
  -- replaced by the binaries' names, and those are listed instead.
  options.md5 = profile:info().md5 and not args.binary[1]
  if options.name then
    warn_if_unlisted(profile, options.name, files.label(args.profile))
  end
  if args.fs_discriminator_pass and (options.summary or options.hot) then
    restore_summary(profile, args.profile)
  end
  local path = choose_output(args)
  if path then
    console.check(core.write_listing(profile, path, options))
  end
  profile_files.print_notes(profile)
end

return llvm_listing
