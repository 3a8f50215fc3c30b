-- The user's source tree, as `optimize` and the experiments with `--build` drive it. They build it several times with
-- the user's own command, each time as another variant: for recording, with a profile, or with none.
--
-- A tree holds one variant at a time. Two variants are best timed in turns, so that a change in the machine's speed
-- falls on both alike, and a rebuild for each turn would take too long. So a project can take a snapshot, which is a
-- copy of the programs and shared libraries that a build linked, and later put those files back in their places.
--
-- The project also keeps a sentence on the state of the tree. Every failure ends with it, and so does Ctrl-C.
local build = require("preinline.build")
local core = require("preinline.core")
local process = require("preinline.base.process")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local project = {}

---@class preinline.ProjectOptions
---@field build string The shell command that compiles everything anew.
---@field lto? boolean Builds with ThinLTO and lld, with a profile and without.

---One way to build the tree. All fields but the label are those of `build.setup`.
---@class preinline.Variant
---@field label string Completes "the tree is built", as "with no profile" does.
---@field phase "record"|"optimised"|"plain"
---@field profile? string
---@field forbid_file? string
---@field binaries? preinline.Binary[]

---The programs and shared libraries of one build.
---@class preinline.Snapshot
---@field variant preinline.Variant
---@field copies table<string, string> The path of each file's copy, by the file's path in the tree.
---@field bytes integer The size of all the copies.

---@class preinline.Project
---@field folder string A temporary folder, which callers may use too.
---@field variant? preinline.Variant The variant of the last build, if that succeeded.
---@field env? table<string, string|false> The environment of the last build. A training run or a test needs it too,
---since one such as `make check` compiles and links against what the build made.
---@field private options preinline.ProjectOptions
---@field private scratch preinline.Scratch
---@field private setup? preinline.BuildSetup The setup of the last build, which `env` depends on.
---@field private state string Completes "The tree".
---@field private own? preinline.Snapshot The snapshot of the last build, if one was taken.
---@field private installed? preinline.Snapshot The snapshot whose files are in the tree.
---@field private placed table<string, string> The copy that stands in each file's place, where that is not the own.
---@field private folders string[] The folders in which the last build ran the compiler.
---@field private copies_made integer
local Project = {}
Project.__index = Project

function Project:__close()
  local _ <close> = self.scratch
  local _ <close> = self.setup
end

---@package
---@param state string
function Project:set_state(state)
  self.state = state
  local message = text.label(("preinline: interrupted. The tree %s."):format(state))
  self.scratch:on_interrupt(process.line({ "printf", "%s\\n", message }) .. " >&2")
end

---Returns a failure's message with the state of the tree at its end. The last build's own files are first put back.
---@param message string
---@return nil
---@return string message
function Project:fail(message)
  if self.own then
    self:install(self.own)
  end
  return nil, ("%s\n  The tree %s."):format(message, self.state)
end

---Builds a variant. Like every method, it leaves it to the caller to pass a failure through `fail`.
---@param variant preinline.Variant
---@return preinline.Built? result
---@return string? message
function Project:build(variant)
  local setup, message = build.setup({
    phase = variant.phase,
    profile = variant.profile,
    forbid_file = variant.forbid_file,
    binaries = variant.binaries,
    lto = self.options.lto,
  })
  if not setup then
    return nil, message
  end
  local _ <close> = self.setup
  self.setup, self.env, self.variant, self.own, self.installed = setup, setup.env, nil, nil, nil
  self:set_state(("is as the build %s left it, so clean it before you build it again"):format(variant.label))
  local result
  result, message = setup:run(self.options.build)
  if result then
    self.variant, self.folders, self.placed = variant, result.folders, {}
    self:set_state("is built " .. variant.label)
  end
  return result, message
end

---Runs a test on the files that are in the tree, and fails if the test does.
---@param command string
---@return preinline.Outcome? outcome
---@return string? message
function Project:test(command)
  local outcome = process.run(command, { env = self.env, ends_leftovers = true })
  if outcome.status == 0 then
    return outcome
  end
  local variant = self.installed and self.installed.variant or assert(self.variant)
  return nil, process.describe_failure("the test of the build " .. variant.label, outcome)
end

---Returns those of the paths, in their order, that are linked ELF files and were written since the last build began.
---@param paths string[]
---@return string[]
function Project:newly_linked(paths)
  local found = {}
  for _, path in ipairs(paths) do
    local is_new = self.setup and core.changed_since(path, self.setup.started)
    found[#found + 1] = is_new and core.describe_elf(path) and path or nil
  end
  return found
end

-- Lists the candidates for a build's outputs below some paths. An installer may take a library's execute bit away, and
-- may give a file an older time of modification, so the time of its last change of status is compared.
local SEARCH <const> = [[realpath -qze -- %s | xargs -0r sh -c 'find "$@" %s -xdev -type f -cnewer "$0" \
  \( -perm -u+x -o -name "*.so" -o -name "*.so.*" \) -print0' %s 2>/dev/null]]

---Returns the programs and shared libraries that the last build linked: those below the current folder or a folder in
---which the compiler ran, and those beside a file of `elsewhere`.
---@param elsewhere string[] Binaries that the build may have made in another place.
---@return string[] files Absolute paths with no links in them, each once.
function Project:outputs(elsewhere)
  local beside, found = {}, {}
  for _, path in ipairs(elsewhere) do
    beside[path:match("^.*/") or "."] = true
  end
  local searches = { [""] = { ".", table.unpack(self.folders) }, ["-maxdepth 1"] = tables.sorted_keys(beside) }
  for depth, roots in pairs(searches) do
    local search = SEARCH:format(process.line(roots), depth, text.shell_quote(self.setup.started))
    local pipe <close> = roots[1] and core.start_command(search) or nil
    for path in (pipe and pipe:read("a") or ""):gmatch("[^\0]+") do
      found[path] = true
    end
  end
  return self:newly_linked(tables.sorted_keys(found))
end

---Copies the last build's outputs.
---@param elsewhere string[] As for `outputs`.
---@return preinline.Snapshot? snapshot
---@return string? message
function Project:snapshot(elsewhere)
  local snapshot = { variant = assert(self.variant), copies = {}, bytes = 0 }
  for _, path in ipairs(self:outputs(elsewhere)) do
    self.copies_made = self.copies_made + 1
    snapshot.copies[path] = ("%s/%d"):format(self.folder, self.copies_made)
    local bytes, message = core.copy_file(path, snapshot.copies[path])
    if not bytes then
      return nil, message
    end
    snapshot.bytes = snapshot.bytes + bytes
  end
  self.own, self.installed = snapshot, snapshot
  return snapshot
end

---Removes a snapshot's copies, unless it is the last build's, which a failure would have to put back.
---@param snapshot preinline.Snapshot
---@return boolean is_removed
function Project:discard(snapshot)
  for _, copy in pairs(snapshot ~= self.own and snapshot.copies or {}) do
    os.remove(copy)
  end
  return snapshot ~= self.own
end

---Puts a snapshot's files in the place of the last build's, of which a snapshot must have been taken too. The files
---keep their times, so a test that runs `make` finds nothing to link again.
---@param snapshot preinline.Snapshot
---@return true? ok
---@return string? message
function Project:install(snapshot)
  local own = assert(self.own)
  if snapshot == self.installed then
    return true
  end
  self.installed = nil
  self:set_state("has the programs of one build among the objects of another, so build it again")
  for path, own_copy in pairs(own.copies) do
    local copy = snapshot.copies[path] or own_copy
    if copy ~= (self.placed[path] or own_copy) then
      self.placed[path] = copy
      local copied, message = core.copy_file(copy, path)
      if not copied then
        return nil, message
      end
    end
  end
  self.installed = snapshot
  if snapshot == own then
    self:set_state("is built " .. own.variant.label)
  end
  return true
end

---Returns the command line that builds the tree with a profile, for the user to keep.
---@param profile string
---@param forbid_file? string
---@return string
function Project:build_line(profile, forbid_file)
  local options = self.options
  local settings = ""
  for _, name in ipairs({ "CC", "CXX" }) do
    settings = settings
      .. (
        os.getenv(name) and ("%s=%s "):format(name, text.shell_quote(os.getenv(name) --[[@as string]])) or ""
      )
  end
  local words = { "preinline", "build", "--profile", profile, forbid_file and "--forbid-file", forbid_file }
  words[#words + 1] = options.lto and "--lto" or nil
  local is_simple = options.build:find("^[%w_./-]+$") or options.build:find("^[%w_./-]+ [%w_./= -]*$")
  return settings
    .. ("%s -- %s"):format(
      process.line(words),
      is_simple and options.build or process.line({ "sh", "-c", options.build })
    )
end

---Opens the tree in the current folder, and builds nothing yet. The caller must close the project.
---@param options preinline.ProjectOptions
---@return preinline.Project? project
---@return string? message
function project.open(options)
  local scratch, message = process.scratch()
  if not scratch then
    return nil, message
  end
  local self = setmetatable({ options = options, scratch = scratch, folder = scratch.path, copies_made = 0 }, Project)
  self:set_state("was not touched")
  return self
end

return project
