-- Makes a profile from recordings of perf. The work is in C; this feeds it, and keeps the account of the samples.
local check_options = require("preinline.base.options").check
local checks = require("preinline.generate.checks")
local core = require("preinline.core")
local counts = require("preinline.base.counts")
local estimator = require("preinline.generate.estimator")
local files = require("preinline.base.files")
local json = require("preinline.base.json")
local places = require("preinline.generate.places")
local stack_advice = require("preinline.generate.stack_advice")

local generate = {}

---@class preinline.GenerateOptions
---@field binaries (string|preinline.Binary)[] A program and its shared libraries.
---@field contexts? boolean False gives a plain AutoFDO profile, even from samples that have stacks.
---@field pid? integer Only this process's samples.
---@field max_depth? integer The most callers that a context keeps.
---@field compress_recursion? integer The longest run of frames whose repeats are dropped. Any by default.
---@field symbol_list? boolean
---@field mend? boolean False corrects nothing, and gives llvm-profgen's exact records.
---@field threads? integer
---@field branches? boolean False estimates from stacks, even if the samples have branch records.
---@field estimator? table<string, number> Changes to the settings of that estimate.

---@class preinline.Generated
---@field source "branches"|"stacks"
---@field samples_read integer Those used, plus those left out.
---@field samples_used integer
---@field left_out table<string, integer> By cause.
---@field samples_broken integer Of those used: their branches do not follow from each other.
---@field samples_skewed integer Of those used: the stack and the newest branch are in different functions.
---@field samples_frameless integer Of those used for an estimate: the stack ends at once.
---@field samples_cut integer Of those used: the stack ends at the limit on its depth.
---@field lost_records integer As perf itself reports.
---@field contexts integer
---@field has_contexts boolean
---@field density number As llvm-profgen gives it for this profile.
---@field function_density number The same with each function's contexts summed.
---@field binaries { path: string, samples_used: integer }[]
---@field notes string[] About the recordings and the binaries. Notes about its records are the profile's.

-- stylua: ignore
local OPTIONS <const> = {
  binaries = "table", branches = "boolean", compress_recursion = "integer", contexts = "boolean", estimator = "table",
  max_depth = "integer", mend = "boolean", pid = "integer", symbol_list = "boolean", threads = "integer",
}

local NOTES_IN_A_FAILURE <const> = 5

---A profile in the making.
---@class preinline.Generation
---@field steps? preinline.Generator
---@field options preinline.GenerateOptions
---@field figures preinline.Generated
---@field opened preinline.Binary[] Those that were given as paths.
---@field recordings preinline.Recording[]
---@field stackless integer Of the samples used for an estimate.
---@field branches integer Of the samples used for counting, in all binaries.
---@field was_mapped boolean[] For each binary.
---@field first_failure? string Of the recordings that gave no sample.
local Generation = {}
Generation.__index = Generation

function Generation:__close()
  if self.steps then
    self.steps:close()
  end
  for _, binary in ipairs(self.opened) do
    binary:close()
  end
end

local function append(list, more)
  table.move(more, 1, #more, #list + 1, list)
end

---A failure is all that the user sees, and a note may explain it.
local function with_notes(message, notes)
  return table.concat({ message, table.unpack(notes, 1, math.min(#notes, NOTES_IN_A_FAILURE)) }, "\n  ")
end

---@param options preinline.GenerateOptions
---@return preinline.Generation? generation Close it.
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
    if type(given) == "string" then
      binaries[i], message = core.binary(given)
      self.opened[#self.opened + 1] = binaries[i]
    else
      binaries[i] = given
    end
    if not binaries[i] then
      break
    end
  end
  if not message then
    self.steps, message = core.generator(binaries, options, settings)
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

---@param input preinline.Input
---@param path string
---@return boolean? ok
---@return string? message
function Generation:read(input, path)
  files.show_progress("reading", path)
  local recording, message = self.steps:read(input)
  core.progress()
  if not recording then
    return nil, message
  end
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

---@return preinline.Profile?
---@return preinline.Generated|string
function Generation:finish()
  local figures = self.figures
  for _, recording in ipairs(self.recordings) do
    self:account_for(recording)
  end
  if figures.samples_used == 0 then
    return nil, self.first_failure or "there are no recordings to read"
  end
  local profile, made = self.steps:finish()
  if not profile then
    return nil, made --[[@as string]]
  end
  ---@cast made preinline.Made
  if made.contexts == 0 then
    profile:close()
    return nil, with_notes(checks.why_empty(figures, self.branches), figures.notes)
  end
  for _, name in ipairs({ "contexts", "has_contexts", "density", "function_density" }) do
    figures[name] = made[name]
  end
  append(figures.notes, checks.binary_advice(figures, made, self.was_mapped))
  figures.notes[#figures.notes + 1] = places.advise(self.recordings)
  local wants_contexts = self.options.contexts ~= false
  if figures.source == "branches" then
    append(figures.notes, checks.branch_advice(figures, wants_contexts))
  else
    append(
      figures.notes,
      stack_advice.notes(figures, made, { wants_contexts = wants_contexts, stackless = self.stackless })
    )
  end
  return profile, figures
end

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
