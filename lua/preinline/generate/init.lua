-- Generates a sample profile from perf recordings and the binaries that ran, as llvm-profgen does. That profile is the
-- input of the pre-inliner, or of clang's `-fprofile-sample-use`. This module implements `preinline.generate` and the
-- `generate` command. Counts come from branch records (LBR) if the samples have any, and are otherwise estimated from
-- the stacks of timer samples. The C core does the reading and counting. This file feeds it one recording at a time,
-- adds up what became of the samples, and collects the messages of checks.lua and advice.lua. With no binaries
-- given, the core finds them as it reads, and discovery.lua chooses among them at the end.
local advice = require("preinline.generate.advice")
local append = require("preinline.base.tables").append
local check_options = require("preinline.base.options").check
local checks = require("preinline.generate.checks")
local core = require("preinline.core")
local counts = require("preinline.base.counts")
local discovery = require("preinline.generate.discovery")
local estimator = require("preinline.generate.estimator")
local files = require("preinline.base.files")
local join = require("preinline.generate.join")
local json = require("preinline.base.json")
local text = require("preinline.base.text")

local generate = {}

---The options of `preinline.generate`.
---@class preinline.GenerateOptions
---@field binaries? (string|preinline.Binary)[] A program and its shared libraries. With none, they are found from the
---samples: every sampled file that has probes, or else every one outside the system's folders that has DWARF.
---@field needs_probes? boolean Finds only binaries with probes.
---@field contexts? boolean False gives a plain AutoFDO profile, even from samples that have stacks.
---@field pid? integer Uses only the samples of this process.
---@field max_depth? integer The most callers that a context keeps.
---@field compress_recursion? integer The longest run of frames whose repeats are dropped. By default there is no limit.
---@field symbol_list? boolean Adds a list of the binary's functions, by which clang tells cold code from new code.
---@field mend? boolean False gives llvm-profgen's exact records from branch records, with no corrections.
---@field threads? integer The number of threads. The default is one for each processor, up to 8.
---@field branches? boolean False estimates from stacks, even if the samples have branch records.
---@field estimator? table<string, number> Changes to the settings of that estimate, which
---`preinline.estimator_settings` lists.
---@field range_counts? boolean Gives each of the figures' `binaries` the counts that its records were made from.

---How often the instructions from one address to another ran, in all contexts together. An estimate has one for each
---basic block that ran, or without probes for each part of it. Those from branch records may overlap.
---@alias preinline.RangeCount { first: integer, last: integer, count: integer }

---The account of the samples from which a profile was made.
---@class preinline.Generated
---@field source "branches"|"stacks" What the counts came from.
---@field samples_read integer The samples that were used, plus those that were left out.
---@field samples_used integer The samples that went into the profile.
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
---@field binaries { path: string, samples_used: integer, range_counts: preinline.RangeCount[]? }[] The binaries that
---were given or found, and the samples that were used in each.
---@field notes string[] Notes on the recordings and the binaries. The profile itself holds the notes on its records.

-- stylua: ignore
local OPTIONS <const> = {
  binaries = "table", branches = "boolean", compress_recursion = "integer", contexts = "boolean", estimator = "table",
  max_depth = "integer", mend = "boolean", needs_probes = "boolean", pid = "integer", symbol_list = "boolean",
  range_counts = "boolean", threads = "integer",
}

-- An error message is followed by at most this many notes.
local NOTES_IN_A_FAILURE <const> = 5

---A profile that is being generated. Call `read` for each recording, and then `finish`.
---@class preinline.Generation
---@field generator? preinline.Generator The C core's state.
---@field options preinline.GenerateOptions
---@field figures preinline.Generated
---@field finds boolean Whether the binaries are found from the samples.
---@field opened preinline.Binary[] The binaries that the generation must close.
---@field positions table<integer, integer> From the core's number for a binary to its position in `figures.binaries`.
---@field repeats table<string, { position: integer, more: integer, recording: preinline.Recording }> See `add_note`.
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

---Appends notes to an error message. The user sees nothing else after a failure, and a note may explain it.
local function with_notes(message, notes)
  return table.concat({ message, table.unpack(notes, 1, math.min(#notes, NOTES_IN_A_FAILURE)) }, "\n  ")
end

---Opens the binaries and starts a generation. Bad options raise an error.
---@param options? preinline.GenerateOptions
---@return preinline.Generation? generation The caller must close it.
---@return string? message
function generate.start(options)
  options = check_options(options, OPTIONS)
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
  state.stackless, state.branches, state.positions, state.repeats = 0, 0, {}, {}
  state.finds = not (options.binaries and options.binaries[1])
  local self = setmetatable(state, Generation)
  local binaries, message = {}, nil
  for i, given in ipairs(options.binaries or {}) do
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
  for file, binary in ipairs(binaries) do
    self:add_binary(file, binary, binary:path())
  end
  return self
end

---Lists a binary as the next one of the profile.
---@param file integer The core's number for it.
---@param binary preinline.Binary
---@param path string
function Generation:add_binary(file, binary, path)
  table.insert(self.figures.binaries, { path = path, samples_used = 0 })
  self.positions[file] = #self.figures.binaries
  append(self.figures.notes, binary:notes())
end

---Adds a note on a recording. There may be a file for each of thousands of processes, so a note that differs from an
---earlier one only in its numbers is not repeated. Where the binaries are found, that holds across recordings too.
---@param recording preinline.Recording
---@param note string
---@param kind? string What makes notes the same, if it is not their words.
function Generation:add_note(recording, note, kind)
  local notes = self.figures.notes
  local _, label_end = note:find(recording.label, 1, true)
  kind = kind or note:sub((label_end or 0) + 1):gsub(" [%d.,]+%%? ?%a*", "")
  kind = self.finds and kind or recording.label .. kind
  local earlier = self.repeats[kind]
  if not earlier then
    notes[#notes + 1] = note
    self.repeats[kind] = { position = #notes, more = 0, recording = recording }
  elseif earlier.recording ~= recording then
    earlier.more, earlier.recording = earlier.more + 1, recording
  end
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
  for _, binary in ipairs(account.binaries) do
    local i = self.positions[binary.file]
    figures.binaries[i].samples_used = counts.sum(figures.binaries[i].samples_used, binary.used)
    figures.samples_broken = counts.sum(figures.samples_broken, binary.broken)
    figures.samples_skewed = counts.sum(figures.samples_skewed, binary.skewed)
    self.was_mapped[i] = self.was_mapped[i] or binary.was_mapped
    self.stackless = counts.sum(self.stackless, binary.stackless)
    self.branches = counts.sum(self.branches, binary.branches)
  end
  for _, note in ipairs(recording.notes) do
    self:add_note(recording, note)
  end
  for _, warning in ipairs(checks.warnings(recording, self.options)) do
    self:add_note(recording, ("warning: %s: %s"):format(recording.label, warning))
  end
  if account.used == 0 then
    local problem = ("%s: %s"):format(recording.label, checks.why_unused(recording, figures.binaries, self.options))
    self.first_failure = self.first_failure or with_notes(problem, recording.notes)
    self:add_note(recording, "warning: " .. problem, "unused")
  elseif recording.has_trace then
    self:add_note(recording, ("%s: %s"):format(recording.label, checks.trace_advice))
  end
end

---Sets the source that a recording would have alone, and returns why it must not be used, if there is a reason.
---@param recording preinline.Recording
---@return string? problem
local function judge(recording)
  local has_only_stacks = recording.branches.used == 0 and recording.branches.left_out.no_branches > 0
  recording.source = has_only_stacks and "stacks" or "branches"
  local problem = checks.wrong_build(recording) or checks.call_stacks(recording)
  return problem and with_notes(("%s: %s"):format(recording.label, problem), recording.notes)
end

---Returns what the counts come from, which is branch records if those of any sample could be used.
---@param recordings preinline.Recording[]
---@return "branches"|"stacks"
local function source_of(recordings)
  for _, recording in ipairs(recordings) do
    if recording.branches.used > 0 then
      return "branches"
    end
  end
  return "stacks"
end

---Reads one recording. It fails if the recording is unreadable, is of another build, or has call stacks for branches.
---Recordings that follow each other under one name are judged and reported as one.
---@param input preinline.Input
---@param path string The recording's path, or any other name for it in messages.
---@return boolean? ok
---@return string? message
function Generation:read(input, path)
  local recording, message = self.generator:read(input)
  if not recording then
    return nil, message
  end
  recording.label = files.label(path)
  local previous = self.recordings[#self.recordings]
  if previous and previous.label == recording.label then
    recording = join(table.remove(self.recordings), recording)
  end
  local problem = judge(recording)
  if problem then
    return nil, problem
  end
  self.recordings[#self.recordings + 1] = recording
  return true
end

---Reads a recording as `read` does, while the progress meter shows how far.
---@param input preinline.Input
---@param path string
---@return boolean? ok
---@return string? message
function Generation:read_with_progress(input, path)
  files.show_progress("reading", path)
  local ok, message = self:read(input, path)
  core.progress()
  return ok, message
end

---Opens a file or a FIFO, and reads it.
---@param path string
---@param label? string The recording's name in messages. Without one the path serves, and the progress meter shows.
---@return boolean? ok
---@return string? message
function Generation:read_file(path, label)
  local input <close>, message = core.open_input(path)
  if not input then
    return nil, message --[[@as string]]
  elseif label then
    return self:read(input, label)
  end
  return self:read_with_progress(input, path)
end

---How far a generation has come.
---@class preinline.SoFar
---@field source "branches"|"stacks"
---@field samples_read integer
---@field samples_used integer
---@field new_threads integer The threads that started under perf, besides each process's first.
---@field unsampled_share number From 0 to 1: by the Good-Turing estimate, the share of the binaries' time that is spent
---at addresses with no sample yet. With branch records, it is the share of runs that are of ranges not yet seen.

---Returns the figures of the recordings so far. Its cost grows with the contexts, so call it between batches of reads.
---@return preinline.SoFar
function Generation:so_far()
  local recordings = discovery.views(self.recordings)
  local source, read, used, threads = source_of(recordings), 0, 0, 0
  for _, recording in ipairs(recordings) do
    threads = threads + recording.new_threads
    used = counts.sum(used, recording[source].used)
    read = counts.sum(read, recording[source].used)
    for _, count in pairs(recording[source].left_out) do
      read = counts.sum(read, count)
    end
  end
  local share = assert(self.generator:unsampled_share())
  return { source = source, samples_read = read, samples_used = used, new_threads = threads, unsampled_share = share }
end

---Takes the found binaries that give the profile, and warns of the sampled files that could not be used.
---@return string? problem
function Generation:take_found()
  local found, notes = self.generator:found(), self.figures.notes
  for _, recording in ipairs(self.recordings) do
    local problem = judge(recording)
    if problem then
      return problem
    end
    discovery.move_outside(recording.places, found)
  end
  for i, file in ipairs(discovery.choose(found, self.recordings, self.figures.source)) do
    self.opened[i], self.was_mapped[i] = self.generator:take(file), true
    self:add_binary(file, self.opened[i], found[file].path)
    if not self.opened[i]:info().dwarf then
      notes[#notes + 1] = (
        "warning: %s has probes, but its debug info was stripped or never made, so the profile can lack callers; "
        .. "build with `preinline build`, and record it unstripped"
      ):format(found[file].path)
    end
  end
  for _, problem in ipairs(discovery.problems(self.recordings)) do
    notes[#notes + 1] = "warning: " .. problem
  end
  return discovery.why_none(self.recordings, self.options.needs_probes)
end

---Makes the profile, and returns it with its figures. It fails if no sample was usable, or none gave a record.
---@return preinline.Profile?
---@return preinline.Generated|string account The account of the samples, or the message of a failure.
---@return preinline.Binary[]? found The binaries if they were found, in the order of `figures.binaries`. They are open,
---and belong to the caller, who can pass them to a run.
function Generation:finish()
  local figures = self.figures
  self.recordings = discovery.views(self.recordings)
  figures.source = source_of(self.recordings)
  local problem = self.finds and self:take_found()
  if problem then
    return nil, problem
  end
  for _, recording in ipairs(self.recordings) do
    self:account_for(recording)
  end
  for _, note in pairs(self.repeats) do
    local more = note.more > 0 and (" (and likewise in %s)"):format(text.plural(note.more, "more recording")) or ""
    figures.notes[note.position] = figures.notes[note.position] .. more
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
  for index, binary in ipairs(self.options.range_counts and figures.binaries or {}) do
    binary.range_counts = made.binaries[index].range_counts
  end
  advice.add_notes(self, made)
  if not self.finds then
    return profile, figures
  end
  local found = self.opened
  self.opened = {}
  return profile, figures, found
end

---Generates a profile from recordings in one call.
---@param paths string|string[] Recordings, and folders of them. `-` is standard input.
---@param options? preinline.GenerateOptions
---@return preinline.Profile?
---@return preinline.Generated|string account The account of the samples, or the message of a failure.
---@return preinline.Binary[]? found The open binaries, if none were given. They belong to the caller.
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
    local ok, problem = generation:read_file(path)
    if not ok then
      return nil, problem --[[@as string]]
    end
  end
  return generation:finish()
end

return generate
