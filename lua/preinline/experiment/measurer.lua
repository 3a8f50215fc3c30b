-- Measures the builds of an experiment with the user's shell command, and caches the results on disk, so that an
-- interrupted experiment can resume. A build is what one run of an inlining policy gives the compiler, and figures are
-- the `name=number` pairs that the command prints. experiment/evaluator.lua is this module's only user. The files are
-- named by content:
--
--   STATE/COMMAND/KEY.prof      a profile; COMMAND is a digest of `job.identity`, and KEY of this file and the next
--   STATE/COMMAND/KEY.forbid    the profile's prohibitions: an inline replay file of calls that must not be inlined
--   STATE/COMMAND/KEY.sh        the job that measures the build (experiment/job.lua)
--   STATE/COMMAND/KEY.result    the figures of the first measurement, if it succeeded
--   STATE/COMMAND/KEY.N.result  the figures of the Nth measurement
--   STATE/COMMAND/EXPERIMENT.unfinished/   copies of one experiment's results, removed when the experiment ends
--
-- The keys do not cover the program, the compiler or the measuring script. So a stored result may be out of date, and
-- is reused in only two cases. If the user names the state folder, every result in it is trusted. Otherwise each result
-- is also copied to the `.unfinished` folder, and only the copies that an interrupted experiment left there are
-- trusted.
--
-- A runner, which is xargs or the user's `--runner`, reads the path of one job from each line of its input and runs it.
-- A build with no profile or no prohibitions gets an empty file, so that a runner can copy the same three files for
-- every job. A job reports on its standard output, which runners relay from other machines, and only this module writes
-- results.
--
-- With a build command and a test in place of the measuring command, there are no jobs, and
-- experiment/project_builds.lua takes each measurement.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local figures = require("preinline.experiment.figures")
local files = require("preinline.base.files")
local job = require("preinline.experiment.job")
local project_builds = require("preinline.experiment.project_builds")
local text = require("preinline.base.text")

local measurer = {}

local DEFAULT_STATE <const> = ".preinline-state"
-- The number of hexadecimal digits of a digest that a file's name keeps.
local KEY_DIGITS <const> = 20

---How an experiment builds and measures each profile. Give `command`, or else `build` and `test`.
---@class preinline.MeasureOptions
---@field command? string A shell command that prints `name=number` pairs. `{}` stands for the profile's path, and
---`{flags}` for clang's flags.
---@field build? string In place of `command`: a shell command that compiles the project in the current folder anew.
---@field test? string With `build`, the shell command that is timed. The figures are `seconds` and `text`.
---@field repeats? integer The number of times that each build is measured. The default is 1, but 7 for `compare` and
---`sweep` with `build`.
---@field jobs? integer The number of commands that run at once. The default is 1.
---@field runner? string A shell command that runs each line of its input, in place of xargs.
---@field state? string A folder for profiles and results, whose results are reused. Without one, they go to
---`.preinline-state`, and are reused only to resume an interrupted experiment.
---@field fresh? boolean Ignores stored results.
---@field maximize? string[] The figures for which a higher value is better.
---@field format? string As for `profile:write`.
---@field layout? string "nested" or "contexts". The default is the layout that the binary's compiler follows.

-- stylua: ignore
local OPTIONS <const> = {
  build = "string", command = "string", format = "string", fresh = "boolean", jobs = "integer", layout = "string",
  maximize = "table", repeats = "integer", runner = "string", state = "string", test = "string",
}

---@class preinline.Build The inputs that one run gives the compiler.
---@field profile? string The profile's bytes. Nil for the baseline with no profile.
---@field prohibitions string The text of the replay file, or "".

---@class preinline.Trial One distinct build, and its results so far.
---@field key string
---@field label? string The label of the first run that gave this build.
---@field path? string The path of the build's profile.
---@field forbid_file? string
---@field results preinline.FigureValues[] One entry for each time that the build was measured.
---@field stored integer The number of those results that come from an earlier experiment.
---@field error? string The reason why the last measurement failed. The build is then not measured again.
---@field ignored? string[] Words that looked like figures, but were not.

---@class preinline.Measurer
---@field private options preinline.MeasureOptions
---@field private binary? preinline.Binary
---@field private lto? boolean
---@field private folder string STATE/COMMAND.
---@field private unfinished? string The folder of the copies. There is none if the user named the state.
---@field private builds? preinline.ProjectBuilds Takes the measurements, if the options have `build`.
---@field private by_key table<string, preinline.Trial>
local Measurer = {}
Measurer.__index = Measurer

local function key_of(bytes)
  return core.digest(bytes):sub(1, KEY_DIGITS)
end

---Returns the digest that identifies a build. Without prohibitions it is the digest of the profile alone, which is how
---the state folders of earlier releases name their files.
---@param build preinline.Build
---@return string
function measurer.key(build)
  if not build.profile then
    return key_of("\0no profile")
  end
  return key_of(build.prohibitions == "" and build.profile or core.digest(build.profile) .. build.prohibitions)
end

---Reads a result file, which has the job's `name=number` words, one on each line, and then the line `end`. Returns nil
---if it is missing or truncated.
local function stored_figures(path)
  local content = files.read(path)
  local body = content and content:match("^(.*\n)end\n$")
  local words = {}
  for word in (body or ""):gmatch("[^\n]+") do
    words[#words + 1] = word
  end
  return (figures.read(words))
end

---@private
function Measurer:file(name)
  return self.folder .. "/" .. name
end

local function make_folder(path)
  return os.execute("mkdir -p " .. text.shell_quote(path))
end

local function remove_folder(path)
  return os.execute("rm -rf " .. text.shell_quote(path))
end

---Returns the path of a build's Nth result. The first has no number, as in the state folders of earlier releases.
local function result_file(folder, key, round)
  return ("%s/%s%s.result"):format(folder, key, round == 1 and "" or "." .. round)
end

---Returns the trial for a build. For a new build, the function writes its files and loads the stored results that may
---be reused.
---@param build preinline.Build
---@return preinline.Trial? trial
---@return string? message
function Measurer:add(build)
  local key = measurer.key(build)
  if self.by_key[key] then
    return self.by_key[key]
  end
  local path, forbid_file, results = self:file(key .. ".prof"), self:file(key .. ".forbid"), {}
  local written, message = core.write_file(path, build.profile or "")
  if written then
    written, message = core.write_file(forbid_file, build.prohibitions)
  end
  if not written then
    return nil, message
  end
  local trusted = self.unfinished or self.folder
  repeat
    local result = not self.options.fresh and stored_figures(result_file(trusted, key, #results + 1)) or nil
    results[#results + 1] = result
  until not result
  self.by_key[key] = {
    key = key,
    path = build.profile and path,
    forbid_file = build.prohibitions ~= "" and forbid_file or nil,
    results = results,
    stored = #results,
  }
  message = self.builds and self.builds:add(self.by_key[key])
  return not message and self.by_key[key] or nil, message
end

---Removes a trial's stored results of the coming round and of later ones, which would pass for repeats of the new one.
---@private
---@param trial preinline.Trial
function Measurer:remove_stale_results(trial)
  for _, folder in ipairs({ self.folder, self.unfinished }) do
    -- The coming round's file may be missing while later ones exist, so only a missing later one ends the loop.
    local round = #trial.results + 1
    while os.remove(result_file(folder, trial.key, round)) or round == #trial.results + 1 do
      round = round + 1
    end
  end
end

---Writes the jobs and their list, and returns the shell command that runs them.
---@private
---@param waiting preinline.Trial[]
---@return string? command
---@return string? message
function Measurer:prepare(waiting)
  local options, lines = self.options, {}
  for index, trial in ipairs(waiting) do
    local path = self:file(trial.key .. ".sh")
    local written, message = core.write_file(path, job.script(options.command, trial, self.binary, self.lto))
    if not written then
      return nil, message
    end
    lines[index] = text.shell_quote(path) .. "\n"
  end
  -- The list is named after its content, so that experiments that run at once can share a folder.
  local content = table.concat(lines)
  local list = self:file(key_of(content) .. ".jobs")
  local written, message = core.write_file(list, content)
  if not written then
    return nil, message
  end
  local runner = options.runner or ("xargs -n 1 -P %d sh"):format(options.jobs or 1)
  -- The command makes the list its standard input, makes the jobs executable, and starts the runner.
  return ("exec <%s && xargs chmod +x <%s && sh -c %s"):format(
    text.shell_quote(list),
    text.shell_quote(list),
    text.shell_quote(runner)
  )
end

---Handles a finished job: either stores the figures among its `words`, or sets the trial's `error`. `status` is the
---command's exit status, or "unequipped" if the job found no .forbid file and did not run the command. A result that
---cannot be written is reported to `note`.
---@private
function Measurer:record_result(trial, round, words, status, note)
  local values, ignored = figures.read(words)
  trial.ignored = ignored
  if status == "unequipped" then
    trial.error = "the runner did not bring the job's .forbid file"
  elseif status ~= "0" then
    trial.error = "the command exited with status " .. status
  elseif not values then
    trial.error = "the command printed no name=number"
  else
    trial.results[round], trial.error = values, nil
    for _, folder in ipairs({ self.folder, self.unfinished }) do
      local written, message =
        core.write_file(result_file(folder, trial.key, round), table.concat(words, "\n") .. "\nend\n")
      if not written then
        return note("a result could not be stored: " .. message)
      end
    end
  end
end

---Measures each trial once more on the user's project.
---@private
function Measurer:run_on_project(waiting, on_done, note)
  self.builds:keep_only(waiting)
  for _, trial in ipairs(waiting) do
    local words, problem = self.builds:measure(trial)
    -- A build that cleans the whole tree takes the state folder with it.
    if not core.exists(self.unfinished or self.folder) then
      make_folder(self.unfinished or self.folder)
    end
    if words then
      self:record_result(trial, #trial.results + 1, words, "0", note)
    else
      -- A table has room for the first sentence alone.
      trial.error, trial.ignored = assert(problem):match("^(.-)[.;]%s") or problem, {}
      note(("warning: %s: %s"):format(trial.label, problem))
    end
    on_done(trial)
  end
  return true
end

---Measures each trial once more. A failed measurement sets its trial's `error`, and does not fail the call.
---@param waiting preinline.Trial[] No trial may be in the list twice.
---@param on_done fun(trial: preinline.Trial)
---@param note fun(text: string)
---@return true? ok
---@return string? message
function Measurer:run(waiting, on_done, note)
  for _, trial in ipairs(waiting) do
    self:remove_stale_results(trial)
  end
  if self.builds then
    return self:run_on_project(waiting, on_done, note)
  end
  local command, message = self:prepare(waiting)
  if not command then
    return nil, message
  end
  local rounds, words = {}, {}
  for _, trial in ipairs(waiting) do
    rounds[trial.key] = #trial.results + 1
  end

  local pipe <close>, problem = core.start_command(command)
  if not pipe then
    return nil, problem
  end
  -- Each line of a job is `preinline:KEY WORD`. Its words are `start`, the command's `name=value` pairs, and `exit
  -- STATUS`. The lines of parallel jobs interleave, and any other line is the runner's own.
  for line in pipe:lines() do
    local key, word = line:match("preinline:(%x+) (.-)\r?$")
    if not rounds[key] then
      note("the runner said: " .. line)
    elseif word == "start" then
      words[key] = {}
    elseif words[key] and word:find("^exit %w+$") then
      self:record_result(self.by_key[key], rounds[key], words[key], word:match(" (.*)"), note)
      words[key] = nil
      on_done(self.by_key[key])
    elseif words[key] then
      table.insert(words[key], word)
    end
  end

  local _, how, status = pipe:close()
  for _, trial in ipairs(waiting) do
    if not trial.results[rounds[trial.key]] and not trial.error then
      trial.error, trial.ignored = ("the runner ended (%s %d) with no result for it"):format(how, status), {}
      on_done(trial)
    end
  end
  return true
end

---Records that the experiment has ended, with or without success, by removing the copies of its results. The next
---experiment then measures anew, unless the user names the state folder.
---@param best? preinline.Trial The trial for which a project is left built.
---@param note fun(text: string)
---@return boolean is_built
function Measurer:finish(best, note)
  local builds <close>, is_built = self.builds, false
  if builds then
    is_built = builds:finish(best, note)
  end
  if self.unfinished and not remove_folder(self.unfinished) then
    note(("warning: %s could not be removed, so the next experiment may reuse its results"):format(self.unfinished))
  end
  return is_built
end

---Raises an error if the options are malformed.
---@param options preinline.MeasureOptions
function measurer.check(options)
  check_options(options, OPTIONS, "measure option")
  if not (options.command or options.build or options.test) then
    error("measure.command is missing", 0)
  elseif (options.build or options.test) and (options.command or not (options.build and options.test)) then
    error("measure needs either a command, or both build and test", 0)
  elseif options.build and (options.runner or (options.jobs or 1) > 1) then
    error("measure.build has one tree to build in, so it takes neither jobs nor a runner", 0)
  end
  for _, name in ipairs({ "jobs", "repeats" }) do
    if options[name] and options[name] < 1 then
      error(("measure.%s must be a whole number of at least 1"):format(name), 0)
    end
  end
end

---Creates the state folder, and returns a measurer that works in it.
---@param options preinline.MeasureOptions
---@param binaries preinline.Binary[] The profiled binaries. The flags depend on the first.
---@param lto? boolean The command builds with LTO, though the profiled binary was built without.
---@param experiment string A text that distinguishes the experiment from others with this command.
---@return preinline.Measurer? measurer
---@return string? message
function measurer.open(options, binaries, lto, experiment)
  local state = options.state or DEFAULT_STATE
  if state == "" or state:find("%c") then
    return nil, "the state folder needs a name with no control characters"
  end
  local name = key_of(job.identity(options.command or options.build .. "\0" .. options.test, binaries[1], lto))
  -- With `./` in front, a shell can run a job's path as a command, and no tool mistakes the path for an option.
  local folder = (state:find("^%.?/") and "" or "./") .. state:gsub("/+$", "") .. "/" .. name
  local unfinished = not options.state and ("%s/%s.unfinished"):format(folder, key_of(experiment)) or nil
  if unfinished and options.fresh then
    remove_folder(unfinished)
  end
  if not make_folder(unfinished or folder) then
    return nil, state .. ": cannot make the state folder"
  end
  local written, message = core.write_file(folder .. "/.gitignore", "*\n")
  if not written then
    return nil, message
  end
  local fields =
    { options = options, binary = binaries[1], lto = lto, folder = folder, unfinished = unfinished, by_key = {} }
  if options.build then
    fields.builds, message = project_builds.open(options, binaries, lto)
  end
  return not message and setmetatable(fields, Measurer) or nil, message
end

return measurer
