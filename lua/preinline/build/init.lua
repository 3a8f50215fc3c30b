-- Runs a project's own build command so that clang gets the flags of a phase: for recording, with a profile, or plain.
-- No build file is edited, so this works with Make, Autoconf, CMake, Meson and Ninja alike. It is the library behind
-- `preinline build` and `preinline flags`, and the two build steps of `optimize`.
--
-- build/compilers.lua picks the compiler, build/phases.lua the flags, and build/override.lua gets those to clang
-- through the environment. build/jobs.lua logs what is compiled, and build/checks.lua fails a build that the flags
-- missed.
local check_options = require("preinline.base.options").check
local checks = require("preinline.build.checks")
local compilers = require("preinline.build.compilers")
local core = require("preinline.core")
local extend = require("preinline.base.tables").extend
local jobs = require("preinline.build.jobs")
local override = require("preinline.build.override")
local phases = require("preinline.build.phases")
local process = require("preinline.base.process")
local toolchain = require("preinline.engine.toolchain")

local build = {}

local OPTIONS <const> =
  { binaries = "table", forbid_file = "string", lto = "boolean", phase = "string", profile = "string" }
local RUN_OPTIONS <const> = { shows_output = "boolean" }

-- Compiler caches do not see the flags, and distributors do not send them. So a cache would return objects that lack
-- them, and would keep ours for the user's ordinary builds. sccache has no switch, and gets a key of its own instead.
local COMPILE_HERE <const> = { CCACHE_DISABLE = "1", DISTCC_HOSTS = "localhost", ICECC = "no" }

-- Autoconf's test for the order of a double's words looks for a constant's bytes in an object file, and bitcode does
-- not hold them as such. So under LTO the answer for x86-64 is given in advance.
local FOR_BITCODE <const> = { ax_cv_c_float_words_bigendian = "no" }

local OLD_TOOL_ADVICE <const> = "\n  A tool that configure chose is too old for clang's bitcode, so configure afresh, "
  .. "as part of the build command."

---What `preinline.build` returns.
---@class preinline.Built
---@field compiler string The clang that ran, as in "clang 22".
---@field seconds number The build's time by the clock.
---@field compiled integer The number of source files that clang compiled, without configure's tests.
---@field folders string[] The folders in which clang ran, without those that lie below another.
---@field notes string[] Warnings about the parts of the project that the flags missed.

---All that builds of one phase need. It can be a `<close>` variable.
---@class preinline.BuildSetup
---@field env table<string, string|false> The environment for `process.run`, which is valid until the setup is closed.
---@field started string The path of a file that is as old as the last run, and so tells its outputs from older files.
---@field private clang preinline.Clang
---@field private flags preinline.PhaseFlags
---@field private has_forbid_file boolean
---@field private scratch preinline.Scratch
---@field private folder string The plain path of `scratch`.
---@field private runs integer
local Setup = {}
Setup.__index = Setup

function Setup:close()
  local _ <close> = self.scratch
end
Setup.__close = Setup.close

---Prepares the builds of one phase.
---@param options? preinline.PhaseOptions
---@return preinline.BuildSetup? setup
---@return string? message
function build.setup(options)
  options = check_options(options, OPTIONS)
  local clang, flags, scratch, message
  clang, message = compilers.find()
  if clang then
    -- A build may name a clang of its own, so only its binaries can tell the version.
    flags, message = phases.flags(options, clang, toolchain.oldest(options.binaries).llvm)
  end
  if flags then
    scratch, message = process.scratch()
  end
  if not (clang and flags and scratch) then
    return nil, message
  end
  local folder = scratch.plain_path
  local setup = setmetatable({
    clang = clang,
    flags = flags,
    has_forbid_file = options.forbid_file and true or false,
    scratch = scratch,
    folder = folder,
    started = folder .. "/started",
    runs = 0,
  }, Setup)
  local env, problem = override.install(flags, folder)
  if not env then
    setup:close()
    return nil, problem
  end
  setup.env = extend(
    COMPILE_HERE,
    env,
    options.lto and extend(compilers.bitcode_tools(clang), FOR_BITCODE) or {},
    { CC = clang.cc, CXX = clang.cxx, SCCACHE_C_CUSTOM_CACHE_BUSTER = folder }
  )
  return setup
end

---Runs a build. It is an error if the command fails, if gcc did the work, if nothing was compiled, or if nothing was
---optimised.
---@param command preinline.ShellCommand
---@param options? { shows_output: boolean? }
---@return preinline.Built? result
---@return string? message
function Setup:run(command, options)
  options = check_options(options, RUN_OPTIONS)
  jobs.take(self.folder) -- Other commands that had this environment may have compiled too.
  local written, message = core.write_file(self.started, "\n")
  if not written then
    return nil, message
  end
  -- A hit in sccache would look like a build that compiled nothing, so each run has a new key.
  self.runs = self.runs + 1
  local env = extend(self.env, { SCCACHE_C_CUSTOM_CACHE_BUSTER = self.folder .. self.runs })
  local outcome = process.run(command, { env = env, shows_output = options.shows_output })
  if outcome.status ~= 0 then
    local has_old_tool = outcome.output:find("Producer: 'LLVM[^']*' Reader: 'LLVM")
    return nil, process.describe_failure("the build", outcome) .. (has_old_tool and OLD_TOOL_ADVICE or "")
  end
  local ran = jobs.take(self.folder)
  local notes, problem = checks.judge({
    ran = ran,
    clang = self.clang,
    flags = self.flags,
    has_forbid_file = self.has_forbid_file,
    folder = self.folder,
  })
  if not notes then
    return nil, problem
  end
  local version = compilers.version_of(process.line({ ran.clang[1].compiler }))
  return {
    compiler = version and "clang " .. version or "clang",
    seconds = outcome.seconds,
    compiled = #ran.clang,
    folders = jobs.top_folders(ran.clang),
    notes = notes,
  }
end

---The options of `preinline.build`.
---@class preinline.BuildOptions: preinline.PhaseOptions
---@field command preinline.ShellCommand The project's build, which must compile everything anew.
---@field shows_output? boolean Gives the build preinline's standard streams. Otherwise the end of its output is in the
---message of a failure.

---Runs a project's own build command, with the flags for recording or for a profile.
---@param options preinline.BuildOptions
---@return preinline.Built? result
---@return string? message
function build.run(options)
  options = extend(check_options(options, extend(OPTIONS, RUN_OPTIONS, { command = "string|table" })))
  local command, shows_output = options.command, options.shows_output
  if not command then
    error("option 'command' is required", 2)
  end
  options.command, options.shows_output = nil, nil
  local setup <close>, message = build.setup(options)
  if not setup then
    return nil, message
  end
  return setup:run(command, { shows_output = shows_output })
end

---@class preinline.BuildFlagOptions: preinline.PhaseOptions
---@field link? boolean Gives the arguments of a link, and not of a compile.

---Returns the arguments of a phase for a build file, for the clang that CC names.
---@param options? preinline.BuildFlagOptions
---@return string[]? args
---@return string? message
function build.flags(options)
  options = check_options(options, extend(OPTIONS, { link = "boolean" }))
  local clang, message = compilers.find()
  if not clang then
    return nil, message
  end
  local flags, problem = phases.flags(options, clang, clang.version)
  return flags and phases.as_list(flags, options.link), problem
end

return build
