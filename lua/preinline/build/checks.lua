-- Judges a finished build by the compiles that it ran (build/jobs.lua). A build can succeed though the flags reached
-- none of its code: gcc ignores them, make sees no reason to compile again, and without optimisation clang ignores a
-- profile. Each of these gets an error with its remedy, and a warning if it holds for only a part of the project.
local core = require("preinline.core")
local files = require("preinline.base.files")
local process = require("preinline.base.process")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local checks = {}

-- The build systems that keep their settings in the build tree, each with the file that shows such a tree, and with
-- how to change its compiler, turn on its optimisation and compile everything anew. TREE is the tree's path.
local CONFIGURED <const> = {
  {
    marker = "CMakeCache.txt",
    compiler = "CMake keeps the compiler that it first found, so delete CMakeCache.txt in TREE, and run cmake as "
      .. "part of the build command or with CC=$CC CXX=$CXX",
    optimise = "configure with `cmake -DCMAKE_BUILD_TYPE=Release`",
  },
  {
    marker = "meson-private",
    compiler = "Meson keeps the compiler that it first found, so remove TREE, and run `meson setup` as part of the "
      .. "build command or with CC=$CC CXX=$CXX",
    optimise = "run `meson configure --buildtype=release TREE`",
  },
  {
    marker = "config.status",
    compiler = "configure chose it, so run configure again, as part of the build command or with CC=$CC CXX=$CXX",
    optimise = "run configure again with -O2 in CFLAGS and CXXFLAGS",
  },
}
local UNCONFIGURED <const> = {
  compiler = "the build names that compiler itself, so override it, as in `make CC=$CC CXX=$CXX`",
  optimise = "add -O2 to the project's flags, as in `make CFLAGS=-O2 CXXFLAGS=-O2`",
}

local COMPILE_ANEW <const> = "clean first, as `make clean all`, `cmake --build DIR --clean-first` and "
  .. "`ninja -t clean && ninja` do"

---Returns the remedy that suits the build system which ran a job.
---@param job preinline.CompileJob
---@param kind "compiler"|"optimise"
---@param clang preinline.Clang
---@return string
local function remedy(job, kind, clang)
  local system, folder = nil, job.folder
  while folder and not system do
    for _, candidate in ipairs(CONFIGURED) do
      system = system or core.exists(folder .. "/" .. candidate.marker) and candidate or nil
    end
    folder = system and folder or folder:match("^(.+)/")
  end
  local words = { TREE = folder, ["$CC"] = clang.cc, ["$CXX"] = clang.cxx }
  return (
    (system or UNCONFIGURED)[kind]:gsub("%$?%u+", function(word)
      return words[word] and (words[word]:find("%s") and text.shell_quote(words[word]) or words[word])
    end)
  )
end

---@param list preinline.CompileJob[]
---@param wanted fun(job: preinline.CompileJob): boolean?
---@return preinline.CompileJob[]
local function filter(list, wanted)
  local kept = {}
  for _, job in ipairs(list) do
    kept[#kept + 1] = wanted(job) and job or nil
  end
  return kept
end

---@param list preinline.CompileJob[]
---@return string
local function describe(list)
  return ("%s, such as %s"):format(text.plural(#list, "source file"), list[1].source)
end

---Returns the jobs of gcc that make the build useless: all of them if clang had none, or else those of a language that
---clang never compiled. A program that gcc compiles and links in one step is usually a tool of the build itself.
---@param ran { clang: preinline.CompileJob[], gcc: preinline.CompileJob[] }
---@return preinline.CompileJob[]
local function fatal_gcc_jobs(ran)
  local by_clang = {}
  for _, job in ipairs(ran.clang) do
    by_clang[job.language] = true
  end
  return filter(ran.gcc, function(job)
    return not ran.clang[1] or not by_clang[job.language] and not job.is_linked
  end)
end

---Returns the object files that are older than the build, in the folders where it wrote its own. CMake and Meson give
---each target a folder, so there the whole tree is searched.
---@param compiled preinline.CompileJob[]
---@param folder string A temporary folder, whose file `started` is as old as the build.
---@return string[]
local function old_objects(compiled, folder)
  local places, written = { flat = {}, deep = {} }, {}
  for _, job in ipairs(compiled) do
    if job.object then
      local tree = job.object:match("^(.-/)CMakeFiles/") or job.object:find("%.p/[^/]*$") and job.folder .. "/"
      places[tree and "deep" or "flat"][tree or job.object:match("^.*/")] = true
      written[job.object] = true
    end
  end
  -- The paths go through files, since they may be too many for a command line.
  local search = [[cd %s && xargs -0 sh -c 'find "$@" %s -name "*.o" ! -newer started -print0' sh <places >old]]
  local old = {}
  for depth, set in pairs(places) do
    if next(set) and core.write_file(folder .. "/places", table.concat(tables.sorted_keys(set), "\0")) then
      process.run(search:format(text.shell_quote(folder), depth == "flat" and "-maxdepth 1" or ""))
      for path in (files.read(folder .. "/old") or ""):gmatch("[^\0]+") do
        old[path] = not written[path] or nil
      end
    end
  end
  return tables.sorted_keys(old)
end

---@class preinline.FinishedBuild
---@field ran { clang: preinline.CompileJob[], gcc: preinline.CompileJob[] }
---@field clang preinline.Clang
---@field flags preinline.PhaseFlags
---@field has_forbid_file boolean
---@field folder string A temporary folder, whose file `started` is as old as the build.

---Returns the warnings about a build, or nil and the reason why it is of no use.
---@param facts preinline.FinishedBuild
---@return string[]? notes
---@return string? message
function checks.judge(facts)
  local ran, clang, notes = facts.ran, facts.clang, {}
  local fatal = fatal_gcc_jobs(ran)
  if fatal[1] then
    local job = fatal[1]
    local is_from_cxx = job.language == "C++" and files.name(job.compiler) == files.name(clang.cxx)
    local message = "the build compiled its %s with gcc%s, and only clang can use a profile; %s"
    local alias = job.compiler == "gcc" and "" or (" (as %s)"):format(job.compiler)
    return nil, message:format(job.language, alias, is_from_cxx and "unset CXX" or remedy(job, "compiler", clang))
  elseif not ran.clang[1] then
    return nil,
      ("the build compiled nothing anew, so no code got the flags; %s. "):format(COMPILE_ANEW)
        .. "If it did compile, it hid its environment from clang, and must take its flags from `preinline flags`"
  elseif ran.gcc[1] then
    local message = "warning: gcc compiled %s, and a profile does nothing for those; "
      .. "unless they are tools of the build: %s"
    notes[#notes + 1] = message:format(describe(ran.gcc), remedy(ran.gcc[1], "compiler", clang))
  end

  local unoptimised = filter(ran.clang, function(job)
    return not job.inlines and facts.flags.phase ~= "plain"
  end)
  if #unoptimised > #ran.clang / 2 then
    local wording = "clang compiled %s, with -O0, with no -O or with -fno-inline, where a profile can do nothing; %s"
    local message = wording:format(describe(unoptimised), remedy(unoptimised[1], "optimise", clang))
    if #unoptimised == #ran.clang then
      return nil, message
    end
    notes[#notes + 1] = "warning: " .. message
  end

  local old = old_objects(ran.clang, facts.folder)
  if old[1] then
    local message = "warning: the build did not compile %s anew, such as %s, so any code from there lacks the flags; %s"
    notes[#notes + 1] = message:format(text.plural(#old, "object file"), old[1], COMPILE_ANEW)
  end
  local with_lto = filter(ran.clang, function(job)
    return job.has_lto
  end)
  if facts.has_forbid_file and with_lto[1] and not facts.flags.steers_lto then
    notes[#notes + 1] = "warning: the project uses LTO, and its link may inline the forbidden calls; give --lto too"
  end
  return notes
end

return checks
