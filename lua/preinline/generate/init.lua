-- Generates a sample profile from perf recordings and the binaries that ran, as llvm-profgen does. That profile is the
-- input of the pre-inliner, or of clang's `-fprofile-sample-use`. This module implements `preinline.generate` and the
-- `generate` command. Counts come from branch records (LBR) if the samples have any, and are otherwise estimated from
-- the stacks of timer samples. The C core does the reading and counting. This file feeds it one recording at a time,
-- adds up what became of the samples, and collects the messages of checks.lua and advice.lua.
local advice = require("preinline.generate.advice")
local check_options = require("preinline.base.options").check
local checks = require("preinline.generate.checks")
local core = require("preinline.core")
local counts = require("preinline.base.counts")
local estimator = require("preinline.generate.estimator")
local files = require("preinline.base.files")
local json = require("preinline.base.json")

local generate = {}

---@class preinline.GenerateOptions
---@field binaries (string|preinline.Binary)[] A program and its shared libraries.
---@field contexts? boolean False gives a plain AutoFDO profile, even from samples that have stacks.
---@field pid? integer Uses only the samples of this process.
---@field max_depth? integer The most callers that a context keeps.
---@field compress_recursion? integer The longest run of frames whose repeats are dropped. By default there is no limit.
---@field symbol_list? boolean Adds a list of the binary's functions, by which clang tells cold code from new code.
---@field mend? boolean False gives llvm-profgen's exact records from branch records, without our corrections.
---@field threads? integer
---@field branches? boolean False estimates from stacks, even if the samples have branch records.
---@field estimator? table<string, number> Changes to the settings of that estimate, which estimator.lua lists.

---The statistics of a generated profile, which `--json` prints.
---@class preinline.Generated
---@field source "branches"|"stacks" What the counts came from.
---@field samples_read integer The samples that were used, plus those that were left out.
---@field samples_used integer
---@field left_out table<string, integer> The samples that were left out, by cause.
---@field samples_broken integer The used samples whose branches do not follow from each other.
---@field samples_skewed integer The used samples whose stack and newest branch are in different functions.
---@field samples_frameless integer The samples used for an estimate whose stacks have no callers.
---@field samples_cut integer The used samples whose stacks end at the limit on depth.
---@field lost_records integer The records that perf says it lost.
---@field contexts integer The number of records in the profile.
---@field has_contexts boolean Whether the profile is context-sensitive.
---@field density number The profile's density, as llvm-profgen computes it.
---@field function_density number The same with each function's contexts summed.
---@field binaries { path: string, samples_used: integer }[]
---@field notes string[] Notes on the recordings and the binaries. The profile itself holds the notes on its records.

-- stylua: ignore
local OPTIONS <const> = {
  binaries = "table", branches = "boolean", compress_recursion = "integer", contexts = "boolean", estimator = "table",
  max_depth = "integer", mend = "boolean", pid = "integer", symbol_list = "boolean", threads = "integer",
}

-- An error message is followed by at most this many notes.
local NOTES_IN_A_FAILURE <const> = 5

---A profile that is being generated. Call `read` for each recording, and then `finish`.
---@class preinline.Generation
---@field generator? preinline.Generator The C core's state.
---@field options preinline.GenerateOptions
---@field figures preinline.Generated
---@field opened preinline.Binary[] The binaries that were given as paths, which the generation must close.
---@field recordings preinline.Recording[]
---@field stackless integer The samples used for an estimate that have no stack.
---@field branches integer The branches of the used samples, in all binaries.
---@field was_mapped boolean[] For each binary, whether some recording mapped it.
---@field first_failure? string Why the first recording that gave no sample gave none.
local Generation = {}
Generation.__index = Generation

function Generation:__close()
  if self.generator then
    self.generator:close()
  end
  for _, binary in ipairs(self.opened) do
    binary:close()
  end
end

local function append(list, more)
  table.move(more, 1, #more, #list + 1, list)
end

---Appends notes to an error message. The user sees nothing else after a failure, and a note may explain it.
local function with_notes(message, notes)
  return table.concat({ message, table.unpack(notes, 1, math.min(#notes, NOTES_IN_A_FAILURE)) }, "\n  ")
end

---Opens the binaries and starts a generation. Bad options raise an error.
---@param options preinline.GenerateOptions
---@return preinline.Generation? generation The caller must close it.
---@return string? message
function generate.start(options)
  options = check_options(options, OPTIONS)
  assert(options.binaries, "give the binaries: { binaries = { ... } }")
  local settings = assert(estimator.settings(options.estimator))
  local figures = {
    source = "stacks",
    samples_read = 0,
    samples_used = 0,
    left_out = json.object({}),
    samples_broken = 0,
    samples_skewed = 0,
    samples_frameless = 0,
    samples_cut = 0,
    lost_records = 0,
    binaries = {},
    notes = {},
  }
  local state = { options = options, figures = figures, opened = {}, recordings = {}, was_mapped = {} }
  state.stackless, state.branches = 0, 0
  local self = setmetatable(state, Generation)
  local binaries, message = {}, nil
  for i, given in ipairs(options.binaries) do
    binaries[i] = given
    if type(given) == "string" and not message then
      binaries[i], message = core.binary(given)
      self.opened[#self.opened + 1] = binaries[i]
    end
  end
  if not message then
    self.generator, message = core.generator(binaries, options, settings)
  end
  if message then
    self:__close()
    return nil, message
  end
  for i, binary in ipairs(binaries) do
    figures.binaries[i] = { path = binary:path(), samples_used = 0 }
    append(figures.notes, binary:notes())
  end
  return self
end

---Adds a recording to the figures and the notes. This waits until all recordings are read, because one with branch
---records changes the source of the counts, and with it which samples of the others are used.
---@param recording preinline.Recording
function Generation:account_for(recording)
  local figures = self.figures
  local account = recording[figures.source]
  figures.samples_used = counts.sum(figures.samples_used, account.used)
  figures.samples_read = counts.sum(figures.samples_read, account.used)
  figures.samples_cut = counts.sum(figures.samples_cut, account.cut_stacks)
  figures.lost_records = counts.sum(figures.lost_records, recording.lost)
  for cause, count in pairs(account.left_out) do
    figures.left_out[cause] = count > 0 and counts.sum(figures.left_out[cause] or 0, count) or figures.left_out[cause]
    figures.samples_read = counts.sum(figures.samples_read, count)
  end
  for i, binary in ipairs(account.binaries) do
    figures.binaries[i].samples_used = counts.sum(figures.binaries[i].samples_used, binary.used)
    figures.samples_broken = counts.sum(figures.samples_broken, binary.broken)
    figures.samples_skewed = counts.sum(figures.samples_skewed, binary.skewed)
    self.was_mapped[i] = self.was_mapped[i] or binary.was_mapped
    self.stackless = counts.sum(self.stackless, binary.stackless)
    self.branches = counts.sum(self.branches, binary.branches)
  end
  append(figures.notes, recording.notes)
  for _, warning in ipairs(checks.warnings(recording, figures.binaries, self.options)) do
    figures.notes[#figures.notes + 1] = ("warning: %s: %s"):format(recording.label, warning)
  end
  if account.used == 0 then
    local problem = ("%s: %s"):format(recording.label, checks.why_unused(recording, figures.binaries, self.options))
    self.first_failure = self.first_failure or with_notes(problem, recording.notes)
    figures.notes[#figures.notes + 1] = "warning: " .. problem
  elseif recording.has_trace then
    figures.notes[#figures.notes + 1] = ("%s: %s"):format(recording.label, checks.trace_advice)
  end
end

---Reads one recording. It fails if the recording is unreadable, is of another build, or has call stacks for branches.
---@param input preinline.Input
---@param path string
---@return boolean? ok
---@return string? message
function Generation:read(input, path)
  files.show_progress("reading", path)
  local recording, message = self.generator:read(input)
  core.progress()
  if not recording then
    return nil, message
  end
  -- `recording.source` is the source that this recording would have alone, by which the checks judge it.
  local has_only_stacks = recording.branches.used == 0 and recording.branches.left_out.no_branches > 0
  recording.label, recording.source = files.label(path), has_only_stacks and "stacks" or "branches"
  local problem = checks.wrong_build(recording, self.figures.binaries) or checks.call_stacks(recording)
  if problem then
    return nil, with_notes(("%s: %s"):format(recording.label, problem), recording.notes)
  end
  self.figures.source = recording.branches.used > 0 and "branches" or self.figures.source
  self.recordings[#self.recordings + 1] = recording
  return true
end

---Makes the profile, and returns it with its figures. It fails if no sample was usable, or none gave a record.
---@return preinline.Profile?
---@return preinline.Generated|string figures Or a message.
function Generation:finish()
  local figures = self.figures
  for _, recording in ipairs(self.recordings) do
    self:account_for(recording)
  end
  if figures.samples_used == 0 then
    return nil, self.first_failure or "there are no recordings to read"
  end
  local profile, made = self.generator:finish()
  if not profile then
    return nil, made --[[@as string]]
  end
  ---@cast made preinline.GeneratedStats
  if made.contexts == 0 then
    profile:close()
    return nil, with_notes(advice.why_empty(figures, self.branches), figures.notes)
  end
  for _, name in ipairs({ "contexts", "has_contexts", "density", "function_density" }) do
    figures[name] = made[name]
  end
  advice.add_notes(self, made)
  return profile, figures
end

---Generates a profile from recordings in one call.
---@param paths string|string[] Files of perf.data or of `perf script` text, and folders of them. `-` is standard input.
---@param options preinline.GenerateOptions
---@return preinline.Profile?
---@return preinline.Generated|string figures Or a message.
function generate.files(paths, options)
  local generation <close>, failure = generate.start(options)
  local expanded
  if generation then
    expanded, failure = files.expand(type(paths) == "table" and paths or { paths })
  end
  if not generation or not expanded then
    return nil, failure --[[@as string]]
  end
  for _, path in ipairs(expanded) do
    local input <close>, message = core.open_input(path)
    if not input then
      return nil, message --[[@as string]]
    end
    local ok, problem = generation:read(input, path)
    if not ok then
      return nil, problem --[[@as string]]
    end
  end
  return generation:finish()
end

return generate
