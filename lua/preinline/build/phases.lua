-- The one place that knows clang's flags for each phase of a profile-guided build. `preinline build` gets them into a
-- project's own build (build/override.lua), and `preinline flags` prints them.
--
-- The phase "record" makes a program that can be sampled. "optimised" uses the profile, and keeps the probes and the
-- line tables, through which clang matches the profile to the code and `verify` sees what it did. "plain" has only the
-- project's own flags, as the baseline for timing. engine/flags.lua supplies the options that steer the inliners.
local append = require("preinline.base.tables").append
local compilers = require("preinline.build.compilers")
local core = require("preinline.core")
local files = require("preinline.base.files")
local flags = require("preinline.engine.flags")
local process = require("preinline.base.process")
local toolchain = require("preinline.engine.toolchain")

local phases = {}

---What a build is for: to be recorded, to use a profile, or as a baseline with only the project's own flags.
---@alias preinline.Phase "record"|"optimised"|"plain"

---@class preinline.PhaseOptions
---@field phase? preinline.Phase The default is "optimised" with a profile, and "record" without.
---@field profile? string The path of the profile.
---@field forbid_file? string The path of the inline replay file that goes with the profile.
---@field lto? boolean Adds ThinLTO, with lld.
---@field binaries? preinline.Binary[] The profiled programs, which show their compiler and how they are linked.

---@class preinline.PhaseFlags
---@field phase preinline.Phase
---@field defaults string[] clang's arguments that may go before the project's own. All that hold a path are here.
---@field overrides string[] clang's arguments that must come after the project's own, to win over them.
---@field linker string[] The linker's own arguments.
---@field steers_lto boolean Whether `linker` has what an LTO link needs for the forbid file.

-- These keep every caller on the stack.
local STACKS <const> = { "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls" }

-- The warnings that a profile can cause in code that had none: a function that the profile does not fit, a cold loop
-- that is not vectorised in spite of a pragma, and a frame that inlining has enlarged.
local PROFILE_WARNINGS <const> = { "backend-plugin", "pass-failed", "frame-larger-than" }

-- A folder with one of these files is the top of a project that may be built from a folder below it.
local TOP_FILES <const> = { "CMakeLists.txt", "meson.build", "configure" }

---Returns the current folder as the shell names it, and with its links resolved.
---@return string logical
---@return string physical
local function current_folder()
  local logical, physical = process.run("pwd -L && pwd -P").output:match("^(/.-)\n(/.*)\n$")
  return logical or ".", physical or "."
end

---@param folder string An absolute path.
---@return string
local function project_top(folder)
  local above = folder
  while above do
    for _, name in ipairs(TOP_FILES) do
      if core.exists(above .. "/" .. name) then
        return above
      end
    end
    above = above:match("^(.+)/")
  end
  return folder
end

---Returns the arguments that let a profile serve in another copy of the project. A static function's name holds a hash
---of its source file's path, which CMake gives as an absolute one. This map leaves the debug information's paths whole.
---@param folders string[] The names of the current folder.
---@return string[]
local function prefix_maps(folders)
  local args = {}
  for _, folder in ipairs(folders) do
    local top = project_top(folder)
    local arg = ("-fmacro-prefix-map=%s/="):format(top)
    -- clang would split the argument at an equals sign in the path.
    args[#args + 1] = top:find("^/[^=]+$") and arg ~= args[1] and arg or nil
  end
  return args
end

---Reads the profile, so that a bad one fails before the build starts, and returns the arguments that give clang's
---functions and call sites the profile's names for them.
---@param path string
---@return string[]? args
---@return preinline.Info|string info Or else the message.
local function examine_profile(path)
  local profile <close>, message = core.read(path)
  if not profile then
    return nil, ("cannot use the profile: %s; `preinline optimize` makes one"):format(message)
  end
  local info = profile:info()
  if info.probe_based then
    return { "-fpseudo-probe-for-profiling" }, info
  end
  for _, sums in ipairs(profile:functions()) do
    if info.md5 or sums.name:find(".__uniq.", 1, true) then
      return { "-funique-internal-linkage-names" }, info
    end
  end
  return {}, info
end

---Returns the binary whose link asks the most care, and whether the link's LTO options may be given to every link.
---@param options preinline.PhaseOptions
---@return preinline.Binary? binary
---@return boolean steers_lto
local function examine_links(options)
  local chosen, steers_lto = nil, options.lto or false
  for _, binary in ipairs(options.binaries or {}) do
    local link = binary:link()
    chosen = chosen and link.names_statics_by_file and chosen or binary
    -- GNU ld refuses these options in a link without LTO, such as one of configure's. So they need lld, and only a
    -- forbid file is worth changing the project's linker for.
    steers_lto = steers_lto or link.lto and (link.by_lld or options.forbid_file ~= nil)
  end
  return chosen, steers_lto
end

---Adds what makes clang use the profile.
---@param found preinline.PhaseFlags
---@param options preinline.PhaseOptions
---@param llvm integer The oldest version of clang that may run.
---@param folder string The current folder.
---@return string? problem
local function add_profile(found, options, llvm, folder)
  local profile = files.absolute(assert(options.profile), folder)
  local forbid_file = options.forbid_file and files.absolute(options.forbid_file, folder)
  local naming, info = examine_profile(profile)
  if not naming then
    return info --[[@as string]]
  end
  local prohibitions, message
  if forbid_file then
    prohibitions, message = files.read(forbid_file)
    if not prohibitions then
      return "cannot use the forbid file: " .. message
    end
  end

  local binary, steers_lto = examine_links(options)
  local steering = {
    profile = profile,
    forbid_file = prohibitions ~= "" and forbid_file or nil,
    prohibitions = prohibitions,
    binary = binary,
    -- Without marks, the inliners keep the limits that they have in any version.
    llvm = info.marked > 0 and llvm or math.maxinteger,
  }
  append(found.defaults, flags.for_compile(steering))
  if info.marked > 0 and not toolchain.has(llvm, "nested_marks") then
    -- This makes clang 14 follow a profile that was written for a later version, where it is the default.
    append(found.defaults, { "-mllvm", "-sample-profile-use-preinliner" })
  end
  append(found.overrides, naming)
  for _, warning in ipairs(PROFILE_WARNINGS) do
    append(found.overrides, { "-Wno-error=" .. warning })
  end
  found.linker, found.steers_lto = steers_lto and flags.for_linker(steering) or {}, steers_lto
end

---Returns the flags of a phase.
---@param options preinline.PhaseOptions
---@param clang preinline.Clang
---@param llvm? integer The version of the clang that will run. If it is unknown, the flags suit every version.
---@return preinline.PhaseFlags? flags
---@return string? message
function phases.flags(options, clang, llvm)
  local phase = options.phase or (options.profile and "optimised" or "record")
  if phase ~= "record" and phase ~= "optimised" and phase ~= "plain" then
    error(core.unknown("phase", phase, { "optimised", "plain", "record" }), 3)
  elseif (phase == "optimised") ~= (options.profile and true or false) then
    error('the phase "optimised" needs a profile, and no other takes one', 3)
  elseif options.forbid_file and not options.profile then
    error("a forbid file needs its profile", 3)
  end
  ---@type preinline.PhaseFlags
  local found = { phase = phase, defaults = {}, overrides = {}, linker = {}, steers_lto = false }
  local logical, physical = current_folder()
  if phase == "optimised" then
    local problem = add_profile(found, options, llvm or compilers.OLDEST, physical)
    if problem then
      return nil, problem
    end
  elseif phase == "record" then
    -- The binary must hold all its debug information, since the next build overwrites any .dwo files.
    append(found.overrides, { "-fpseudo-probe-for-profiling", "-gno-split-dwarf", table.unpack(STACKS) })
  end
  if options.lto or found.linker[1] then
    local lld, message = compilers.lld(clang)
    if not lld then
      return nil, message
    end
    append(found.defaults, { options.lto and "-flto=thin" or nil })
    append(found.defaults, { lld[2] })
    append(found.overrides, { lld[1] })
  end
  if phase ~= "plain" then
    append(found.defaults, prefix_maps({ logical, physical }))
    append(found.overrides, { "-fdebug-info-for-profiling" })
    -- The build id tells a recording of this binary from one of an earlier build.
    append(found.linker, { "--build-id" })
  end
  return found
end

---Returns a phase's flags as one list, for a build file. The list may come before or after the project's own flags, so
---it asks for full debug information: a request for line tables could take away the project's `-g`.
---@param found preinline.PhaseFlags
---@param links? boolean Adds the linker's arguments, which a compile of a precompiled header would take for inputs.
---@return string[]
function phases.as_list(found, links)
  -- A compile, an assembly and a link each leave some of the arguments unused, which is an error under -Werror.
  local args = { "--start-no-unused-arguments", found.phase ~= "plain" and "-g" or nil }
  append(args, found.defaults)
  append(args, found.overrides)
  append(args, links and flags.through_clang(found.linker) or {})
  append(args, { "--end-no-unused-arguments" })
  return args
end

return phases
