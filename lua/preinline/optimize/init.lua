-- `preinline.optimize`: takes a project from its own build command to a build with a pre-inlined profile. It joins the
-- steps that are also commands of their own:
--
--   1. Build for recording (build/).
--   2. Run the training command under a sampler, which gives a raw profile (record/).
--   3. Run an inlining policy on that profile (engine/).
--   4. With a test, build with no profile, and keep a copy of the programs (project/).
--   5. Build with the profile, and check that clang followed it (verify/).
--   6. With a test, time the two builds (project/speedup.lua).
--
-- The new profile stays in a temporary folder until every step has succeeded, so a failure keeps the old one.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local engine = require("preinline.engine")
local files = require("preinline.base.files")
local json = require("preinline.base.json")
local policies = require("preinline.engine.policy")
local process = require("preinline.base.process")
local projects = require("preinline.project")
local record = require("preinline.record")
local speedup = require("preinline.project.speedup")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")
local toolchain = require("preinline.engine.toolchain")
local verdicts = require("preinline.verify.verdicts")

local optimize = { DEFAULT_OUTPUT = "preinline.prof", DEFAULT_POLICY = "lean" }

---The options of `preinline.optimize`.
---@class preinline.OptimizeOptions: preinline.ProjectOptions
---@field train string A shell command that runs the built code on a typical input. It is repeated if it is short.
---@field test? string A shell command that is timed on the result, and on a build with no profile.
---@field policy? string|table|function As for `preinline.run`. The default is `lean`.
---@field params? table<string, preinline.Param> Values for the policy's parameters.
---@field output? string The profile's path. The default is preinline.prof.
---@field sampler? "perf"|"gperftools" Allows only this sampler. By default the best that works is used.
---@field samples? integer How many samples to record. By default, as many as make the profile steady.
---@field repeats? integer The number of times that each build's test is timed, from 6. By default the noise decides.
---@field on_note? fun(text: string, is_progress?: true) Receives progress, and notes as they arise.
---@field strict? boolean Fails after the first step that gives a warning.

---What `preinline.optimize` returns. It has the fields of a Speedup only if there was a test.
---@class preinline.Optimized: preinline.Speedup
---@field profile? string The file that was written.
---@field forbid_file? string The file beside it that has the calls which the policy forbade, if it forbade any.
---@field build_again string A command that builds the tree with those files.
---@field compiler string The clang that built the project, as in "clang 22".
---@field binaries string[] The programs and libraries that were sampled, and then rebuilt.
---@field sampler "perf"|"gperftools" The tool that took the samples.
---@field samples_used integer The number of samples that the profile was made from.
---@field recorded preinline.Recorded The account of the recording.
---@field run preinline.Result The result of the policy's run.
---@field verify? preinline.Verdict Nil if the build leaves no binary that `verify` can read.
---@field text integer The bytes of machine code in the binaries.
---@field text_before? integer The same with no profile, if there was a test.
---@field probe_bytes integer The bytes of the binaries' pseudo-probes, which can be stripped.
---@field notes string[] The notes and warnings of all steps.

-- stylua: ignore
local OPTIONS <const> = {
  build = "string", lto = "boolean", on_note = "function", output = "string", params = "table", policy = "any",
  repeats = "integer", sampler = "string", samples = "integer", strict = "boolean", test = "string", train = "string",
}

-- A training run may use a tool from another tree, but not for nearly all its work.
local MAX_OLDER_SHARE <const> = 0.9

-- These problems of `verify` ask for flags that `optimize` itself controls: the summary says what --lto would open, and
-- every link gets the profile.
local OWN_FLAGS <const> = { ["no-lto"] = true, ["no-profile-at-link"] = true }

---One call of `optimize`. Each step is a method, which adds to `result` and returns a message if it fails.
---@class preinline.Optimization
---@field options preinline.OptimizeOptions
---@field project preinline.Project
---@field result table The fields of `preinline.Optimized` so far.
---@field policy preinline.Policy
---@field sampler? preinline.Sampler
---@field profile? preinline.Profile Raw after the recording, and pre-inlined after the run.
---@field binaries preinline.Binary[] The binaries that were recorded. They stay readable after a build replaces them.
---@field places string[][] For each of those, the files that had its build id after the recording.
---@field files table<string, string> The bytes of the profile and of any forbid file, by the suffix of the file's name.
---@field snapshots table<preinline.Phase, preinline.Snapshot> The builds that the test has passed on.
---@field has_warned? boolean
local Optimization = {}
Optimization.__index = Optimization

function Optimization:__close()
  local _ <close> = self.project
  local _ <close> = self.profile
  for _, binary in ipairs(self.binaries) do
    binary:close()
  end
end

---Passes on each note, except one that an earlier build has given too.
---@param notes string[]
function Optimization:note_all(notes)
  local all = self.result.notes
  for _, note in ipairs(notes) do
    if not tables.contains(all, note) then
      all[#all + 1] = note
      self.has_warned = self.has_warned or note:find("^warning: ") ~= nil
      self.options.on_note(note)
    end
  end
end

---@param message string
function Optimization:progress(message)
  self.options.on_note(message, true)
end

---@param variant preinline.Variant
---@return string? problem
function Optimization:build(variant)
  self:progress("building " .. variant.label)
  local built, message = self.project:build(variant)
  if built then
    self.result.compiler = built.compiler
    self:note_all(built.notes)
  end
  return message
end

function Optimization:build_for_recording()
  return self:build({ phase = "record", label = "for recording" })
end

---Returns the files of the last build that stand for the sampled binaries, in the order of those.
---@return string[]
function Optimization:built_binaries()
  local paths = {}
  for _, places in ipairs(self.places) do
    paths[#paths + 1] = self.project:newly_linked(places)[1]
  end
  return paths
end

---Finds where the build makes each sampled binary. The training run may have entered a copy, of its own making or from
---an earlier build, which the next build will not replace.
function Optimization:find_places()
  local sampled, by_id = {}, {}
  for index, binary in ipairs(self.binaries) do
    sampled[index], self.places[index] = binary:path(), { binary:path() }
    by_id[(core.describe_elf(binary:path()) or {}).build_id or index] = self.places[index]
  end
  for _, path in ipairs(self.project:outputs(sampled)) do
    table.insert(by_id[(core.describe_elf(path) or {}).build_id] or {}, path)
  end
end

function Optimization:record()
  local options = self.options
  local profile, recorded, binaries = record.run({
    command = options.train,
    role = "the training command",
    env = self.project.env,
    needs_probes = true,
    sampler = self.sampler,
    samples = options.samples,
    on_progress = function(message)
      self:progress(message)
    end,
  })
  if not profile then
    return recorded
  end
  self.profile, self.binaries = profile, assert(binaries)
  self:find_places()
  local older, in_older = nil, 0
  for index, places in ipairs(self.places) do
    if files.is_among(options.output, places) then
      return ("the output %s is a program that was built; give the profile another name"):format(options.output)
    elseif not self.project:newly_linked(places)[1] then
      -- A binary has probes if any build for recording made it, which may have been one of another day or tree.
      older, in_older = older or places[1], in_older + recorded.binaries[index].samples_used
    end
  end
  if in_older > recorded.samples_used * MAX_OLDER_SHARE then
    local message = "%s of the training run was not in the code that --build made, but in the older %s; "
      .. "give --train the program that --build links"
    return message:format(text.percent(in_older, recorded.samples_used), older)
  end
  self:note_all(recorded.notes)
  recorded.notes = nil
  self.result.recorded, self.result.sampler, self.result.samples_used =
    recorded, recorded.sampler, recorded.samples_used
end

---Runs the policy, and puts what clang needs in the temporary folder.
function Optimization:decide()
  local profile, tools = assert(self.profile), toolchain.oldest(self.binaries)
  toolchain.drop_unsupported(tools, profile)
  local run, message = engine.run(profile, self.policy, {
    binaries = self.binaries,
    params = self.options.params,
    layout = toolchain.layout(tools),
    lto = self.options.lto,
  })
  if not run then
    return message
  end
  local prohibitions, notes = run:prohibitions()
  if not prohibitions then
    return notes
  end
  self.files[".forbid"] = prohibitions ~= "" and prohibitions or nil
  self.files[""], message = profile:serialize()
  self:note_all(profile:notes())
  self:note_all(run.notes)
  self:note_all(notes --[[@as string[] ]])
  run.notes, self.result.run = nil, run
  json.object(run.params)
  return message or self:write_files(self.project.folder .. "/profile")
end

---Writes the profile to `path`, and any forbid file beside it. The profile goes last, as it is the one that users keep.
---@param path string
---@return string? problem
function Optimization:write_files(path)
  for _, suffix in ipairs({ ".forbid", "" }) do
    local problem = self.files[suffix] and select(2, core.write_file(path .. suffix, self.files[suffix]))
    if problem then
      return problem
    end
  end
end

---Runs the test once, which fills the caches and lets it link any programs of its own, and then copies the build.
function Optimization:try_build()
  local passed, problem = self.project:test(self.options.test)
  if passed then
    self.snapshots[self.project.variant.phase], problem = self.project:snapshot(self:built_binaries())
  end
  return problem
end

---Returns the sum of one of the sizes of `core.describe_elf` over the files.
local function total(paths, size)
  local sum = 0
  for _, path in ipairs(paths) do
    sum = sum + ((core.describe_elf(path) or {})[size] or 0)
  end
  return sum
end

function Optimization:build_plain()
  local problem = self:build({ phase = "plain", label = "with no profile", binaries = self.binaries })
    or self:try_build()
  self.result.text_before = total(self:built_binaries(), "code_bytes")
  return problem
end

function Optimization:build_optimised()
  local path = self.project.folder .. "/profile"
  return self:build({
    phase = "optimised",
    label = "with the new profile",
    profile = path,
    forbid_file = self.files[".forbid"] and path .. ".forbid",
    binaries = self.binaries,
  })
end

function Optimization:verify()
  local paths = self:built_binaries()
  self.result.binaries = paths
  self.result.text, self.result.probe_bytes = total(paths, "code_bytes"), total(paths, "probe_bytes")
  if not paths[1] then
    -- The training run linked them itself, as `make check` does.
    return self:note_all({
      "what clang did with the marks is not known, since --build links none of the programs that ran",
    })
  end
  local rebuilt, verdict, problem = {}, nil, nil
  for _, path in ipairs(paths) do
    if not problem then
      rebuilt[#rebuilt + 1], problem = core.binary(path)
    end
  end
  if not problem then
    verdict, problem = verdicts.verify(assert(self.profile), rebuilt)
  end
  for _, binary in ipairs(rebuilt) do
    binary:close()
  end
  self.result.verify = verdict
  if not verdict then
    return self:note_all({ "what clang did with the marks is not known: " .. problem })
  end
  for index, note in ipairs(verdicts.notes(verdict)) do
    self:note_all({ not OWN_FLAGS[verdict.problems[index].kind] and note or nil })
  end
end

function Optimization:time()
  self:progress("timing the test on both builds")
  local options, snapshots = self.options, self.snapshots
  local timed, problem =
    speedup.measure(self.project, options.test, snapshots.plain, snapshots.optimised, options.repeats)
  self.result = tables.extend(self.result, timed or {})
  if timed and speedup.is_slower(timed) then
    local message = "with the profile, the test runs %.3f times as fast (%.3f to %.3f), which is slower; "
      .. "train on an input that is more like the test's, or try another policy"
    return message:format(timed.speedup, timed.spread.low, timed.spread.high)
  end
  return problem
end

function Optimization:write()
  local options, result = self.options, self.result
  local forbid_file = self.files[".forbid"] and options.output .. ".forbid"
  result.build_again = self.project:build_line(options.output, forbid_file)
  result.profile, result.forbid_file = options.output, forbid_file
  -- The build may have removed the output's folder. And a forbid file of an earlier profile does not suit this one.
  process.run({ "mkdir", "-p", "--", options.output:match("^.*/") or "." })
  if not forbid_file then
    os.remove(options.output .. ".forbid")
  end
  return self:write_files(options.output)
end

---Finds what would fail only after a build: a bad policy, an output that cannot be written, or the lack of a sampler.
function Optimization:check()
  local options = self.options
  local policy, problem = policies.load(options.policy)
  if not policy then
    return problem
  end
  self.policy = policy
  problem = select(2, policies.params(policy, options.params or {}))
  if problem then
    return problem
  end
  problem = record.check_output(options.output)
  if not problem then
    self.sampler, problem = record.find_sampler(options.sampler or nil)
  end
  return problem
end

---Optimises the project in the current folder, and leaves it built with the profile.
---@param options preinline.OptimizeOptions
---@return preinline.Optimized? result
---@return string? message It ends with the state of the tree.
---@return preinline.Optimized? rejected The result, if it failed only for being slower than the build with no profile.
function optimize.run(options)
  options = check_options(options, OPTIONS)
  if not (options.build and options.train) then
    error("optimize needs the options 'build' and 'train'", 2)
  elseif options.repeats and options.repeats < speedup.MIN_ROUNDS then
    error("option 'repeats' must be at least " .. speedup.MIN_ROUNDS, 2)
  end
  options = tables.extend(options, {
    output = options.output or optimize.DEFAULT_OUTPUT,
    policy = options.policy or optimize.DEFAULT_POLICY,
    on_note = options.on_note or function() end,
  })
  local project, message = projects.open(options)
  if not project then
    return nil, message
  end
  local state = { options = options, project = project, result = { notes = {} } }
  state.binaries, state.places, state.files, state.snapshots = {}, {}, {}, {}
  local self <close> = setmetatable(state, Optimization)
  local test = options.test or false
  -- stylua: ignore
  local steps = {
    self.check, self.build_for_recording, self.record, self.decide, test and self.build_plain, self.build_optimised,
    test and self.try_build, self.verify, test and self.time, self.write,
  }
  for _, step in ipairs(steps) do
    local problem = step and step(self) or options.strict and self.has_warned and "a warning is an error under --strict"
    if problem then
      local kept = core.exists(options.output) and "is as it was" or "was not written"
      local _, failure = project:fail(problem)
      return nil,
        ("%s %s %s."):format(failure, options.output, kept),
        step == self.time and self.result.speedup and self.result or nil
    end
  end
  return self.result
end

return optimize
