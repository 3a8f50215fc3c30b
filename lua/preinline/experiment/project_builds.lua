-- Measures an experiment's builds on the user's own project, for `compare`, `sweep` and `tune` with `--build` and
-- `--test`. It takes the place of the jobs that run a `--measure` command, and gives two figures: `seconds`, the time
-- of the test, and `text`, the bytes of machine code. experiment/measurer.lua stores them as it does any others.
--
-- Repeats go in rounds over all builds. Each build is compiled once, and its later rounds run on a snapshot of its
-- programs (project/init.lua).
local core = require("preinline.core")
local files = require("preinline.base.files")
local projects = require("preinline.project")
local tables = require("preinline.base.tables")

local project_builds = {}

-- Once the snapshots take this many bytes, a further build is compiled again for each round.
local MAX_SNAPSHOT_BYTES <const> = 2 << 30
-- If a build is measured only once, as in a tuning, its time is the median of this many runs of the test.
local RUNS_WITHOUT_REPEATS <const> = 5

---@class preinline.ProjectBuilds
---@field private project preinline.Project
---@field private options preinline.MeasureOptions
---@field private binaries preinline.Binary[] The profiled binaries.
---@field private paths string[] Their paths.
---@field private snapshots table<preinline.Trial, preinline.Snapshot>
---@field private unmatched? string[] The built files that `text` sums, if none is named as a profiled binary is.
---@field private built? preinline.Trial The trial of the tree's last build.
local ProjectBuilds = {}
ProjectBuilds.__index = ProjectBuilds

function ProjectBuilds:__close()
  local _ <close> = self.project
end

---Returns the path of the copy that `add` made of one of a trial's files.
---@private
---@param path? string
---@return string?
function ProjectBuilds:copy_of(path)
  return path and self.project.folder .. "/" .. files.name(path)
end

---Copies a trial's files out of the state folder, which a build that starts with `git clean` would remove.
---@param trial preinline.Trial
---@return string? problem
function ProjectBuilds:add(trial)
  for _, path in ipairs({ trial.path, trial.forbid_file }) do
    local copied, problem = core.copy_file(path, assert(self:copy_of(path)))
    if not copied then
      return problem
    end
  end
end

---@private
---@param trial preinline.Trial
---@return string? problem
function ProjectBuilds:build(trial)
  local built, message = self.project:build({
    phase = trial.path and "optimised" or "plain",
    label = trial.path and "with the profile of " .. trial.label or "with no profile",
    profile = self:copy_of(trial.path),
    forbid_file = self:copy_of(trial.forbid_file),
    binaries = self.binaries,
  })
  self.built = built and trial
  return message
end

---Frees the snapshots of the trials that are not in the list.
---@param wanted preinline.Trial[]
function ProjectBuilds:keep_only(wanted)
  for trial, snapshot in pairs(self.snapshots) do
    if not tables.contains(wanted, trial) and self.project:discard(snapshot) then
      self.snapshots[trial] = nil
    end
  end
end

---Puts a trial's programs in the tree, from its snapshot or else by a build.
---@private
---@param trial preinline.Trial
---@return string? problem
function ProjectBuilds:prepare(trial)
  local project, snapshots, last, bytes = self.project, self.snapshots, self.built, 0
  -- A snapshot replaces the files of the last build, so that must have succeeded and have files to replace.
  if snapshots[trial] and snapshots[last] and (trial == last or next(snapshots[last].copies)) then
    return select(2, project:install(snapshots[trial]))
  end
  local problem = self:build(trial)
  for _, snapshot in pairs(snapshots) do
    bytes = bytes + snapshot.bytes
  end
  for _, spare in ipairs({ trial, bytes > MAX_SNAPSHOT_BYTES and last or nil }) do
    snapshots[spare] = snapshots[spare] and not project:discard(snapshots[spare]) and snapshots[spare] or nil
  end
  -- A first run of the test fills the caches, and lets it link any programs of its own.
  problem = problem or select(2, project:test(self.options.test))
  if not problem then
    snapshots[trial], problem = project:snapshot(self.paths)
  end
  return problem
end

---Returns the built files that a profiled binary is a copy of: those of its name, or else of its name without suffixes,
---so that `app.recorded` stands for `app`.
---@param profiled string
---@param built string[]
---@return string[]
local function namesakes(profiled, built)
  local name, found = files.name(profiled), {}
  while name and not found[1] do
    for _, path in ipairs(built) do
      found[#found + 1] = files.name(path) == name and path or nil
    end
    name = name:match("^(.+)%.")
  end
  return found
end

---Returns the bytes of code in the built files that were profiled, or else in all of them.
---@private
---@param snapshot preinline.Snapshot
---@return integer?
function ProjectBuilds:code_size(snapshot)
  local built, is_profiled, bytes = tables.sorted_keys(snapshot.copies), {}, nil
  for _, profiled in ipairs(self.paths) do
    for _, path in ipairs(namesakes(profiled, built)) do
      is_profiled[path] = true
    end
  end
  self.unmatched = not next(is_profiled) and built or nil
  for _, path in ipairs(self.unmatched or tables.sorted_keys(is_profiled)) do
    bytes = (bytes or 0) + assert(core.describe_elf(snapshot.copies[path])).code_bytes
  end
  return bytes
end

---Measures a trial once.
---@param trial preinline.Trial
---@return string[]? words The figures, as `name=number`.
---@return string? message
function ProjectBuilds:measure(trial)
  local problem, times = self:prepare(trial), {}
  while not problem and #times < ((self.options.repeats or 1) == 1 and RUNS_WITHOUT_REPEATS or 1) do
    local outcome
    outcome, problem = self.project:test(self.options.test)
    times[#times + 1] = outcome and outcome.seconds
  end
  if problem then
    return nil, problem
  end
  local size = self:code_size(self.snapshots[trial])
  return { ("seconds=%.6f"):format((tables.median(times))), size and "text=" .. size }
end

---Leaves the tree built for a trial, if one was measured, and notes the state of the tree.
---@param trial? preinline.Trial
---@param note fun(text: string)
---@return boolean is_built
function ProjectBuilds:finish(trial, note)
  local problem
  if not trial then
    problem = "no setting has figures"
  elseif trial == self.built and self.snapshots[trial] then
    problem = select(2, self.project:install(self.snapshots[trial]))
  else
    problem = self:build(trial)
  end
  local summed = self.unmatched or {}
  if summed[2] then
    local message = "text is the sum of %d built files, from %s to %s; to count only one, name the file of -b after it"
    note(message:format(#summed, files.name(summed[1]), files.name(summed[#summed])))
  end
  local replaced = self.project:newly_linked(self.paths)[1]
  if replaced then
    note(
      ("the profiled %s has been replaced, so build it for recording again before another experiment"):format(replaced)
    )
  end
  if problem or not trial then
    note("warning: " .. select(2, self.project:fail(problem --[[@as string]])))
    return false
  end
  if trial.path and not core.exists(trial.path) then
    note("the build removes the state folder, so to keep the profiles, give --state a folder outside the tree")
  end
  local again = trial.path and core.exists(trial.path) and self.project:build_line(trial.path, trial.forbid_file)
  note(("the tree is built %s%s"):format(self.project.variant.label, again and "; to build it again: " .. again or ""))
  return true
end

---@param options preinline.MeasureOptions
---@param binaries preinline.Binary[]
---@param lto? boolean
---@return preinline.ProjectBuilds? builds The caller must close it.
---@return string? message
function project_builds.open(options, binaries, lto)
  local project, message = projects.open({ build = assert(options.build), lto = lto })
  local self = { project = project, options = options, binaries = binaries, paths = {}, snapshots = {} }
  for index, binary in ipairs(binaries) do
    self.paths[index] = binary:path()
  end
  return project and setmetatable(self, ProjectBuilds), message
end

return project_builds
