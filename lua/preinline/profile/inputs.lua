-- Loads the input files of a command or of `preinline.merge`, and adds them up into one profile.
--
-- An input is a sample profile in any of LLVM's formats, with an optional weight as in `llvm-profdata merge`, or else a
-- perf recording. Each profile is added to the running sum and freed before the next is read, so memory holds only the
-- sum and one input. All recordings feed one generator (generate/init.lua), whose profile is added last.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local extend = require("preinline.base.tables").extend
local files = require("preinline.base.files")

local inputs = {}

---One input of a merge.
---@class preinline.MergeInput
---@field path string A file, or a folder that stands for the files below it.
---@field weight? integer The factor for the input's counts. The default is 1.

---@class preinline.LoadOptions
---@field read? preinline.ReadOptions How each input is read.
---@field mix_units? boolean Allows adding profiles from timer samples to profiles from branch records (LBR). Their
---counts have different units, so the weights must make them agree.
---@field on_note? fun(message: string) Receives each note or warning from reading or adding an input.
---@field on_read? fun(profile: preinline.Profile, input: preinline.MergeInput) Sees each input before it is added.
---@field on_unreadable? fun(message: string, input: preinline.MergeInput) If given, an input that cannot be read is
---passed to this function and skipped.
---@field samples? preinline.GenerateOptions If given, inputs may be perf recordings, which together make one profile.
---@field on_samples? fun(path: string) Gets the path of each recording before it is read.

-- stylua: ignore
inputs.OPTIONS = {
  mix_units = "boolean", on_note = "function", on_read = "function", on_samples = "function",
  on_unreadable = "function", read = "table", samples = "table",
}
local INPUT_KEYS <const> = { path = "string", weight = "integer" }

---Parses `WEIGHT,FILE`, the value of `--weighted-input`.
---@param word string
---@return preinline.MergeInput? input
---@return string? message
function inputs.parse_weighted(word)
  local digits, path = word:match("^%s*(%d+)%s*,%s*(.+)$")
  local weight = digits and tonumber(digits)
  if math.type(weight) ~= "integer" or weight < 1 then
    return nil, ("'%s' should be WEIGHT,FILE, with a whole weight from 1 to %d"):format(word, math.maxinteger)
  end
  return { path = path, weight = weight }
end

---Reads a file that lists inputs, with `FILE` or `WEIGHT,FILE` on each line.
---@param path string
---@return preinline.MergeInput[]? inputs
---@return string? message
function inputs.read_list(path)
  local entries, message = files.read_list(path)
  if not entries then
    return nil, message
  end
  local listed = {}
  for i, entry in ipairs(entries) do
    -- Anything like a number before a comma is parsed as a weight, so that a bad weight is not mistaken for a path.
    if entry.text:find("^[-+.%d%s]*,") then
      listed[i], message = inputs.parse_weighted(entry.text)
    else
      listed[i] = { path = entry.text, weight = 1 }
    end
    if not listed[i] then
      return nil, ("%s:%d: %s"):format(path, entry.number, message)
    end
  end
  return listed
end

---Returns the inputs with each folder replaced by the files below it, which all get the folder's weight.
---@param entries (string|preinline.MergeInput)[]
---@return preinline.MergeInput[]? inputs
---@return string? message
function inputs.expand(entries)
  local expanded = {}
  for _, entry in ipairs(entries) do
    local input = type(entry) == "string" and { path = entry } or entry --[[@as preinline.MergeInput]]
    -- Only these two keys are checked. The caller may add keys of its own, for `on_read` to find. A missing path
    -- becomes 0, which fails the check of its type.
    check_options({ path = input.path or 0, weight = input.weight }, INPUT_KEYS, "key of an input")
    assert((input.weight or 1) >= 1, "a weight is a whole number, 1 or more")
    local paths, message = files.expand({ input.path })
    if not paths then
      return nil, message
    end
    for _, path in ipairs(paths) do
      expanded[#expanded + 1] = path == input.path and input or extend(input, { path = path })
    end
  end
  return expanded
end

---The running sum of the inputs that have been read so far.
---@class preinline.Accumulator
---@field options preinline.LoadOptions
---@field read? preinline.ReadOptions
---@field sum? preinline.Profile
---@field first? string The name of the first input with records, for the message if a later one is incompatible.
---@field first_with_unit? string Likewise, the first that also says whether its counts are from timer samples or LBR.
---@field generation? preinline.Generation The generator that all recordings feed.
---@field found? preinline.Binary[] The binaries that the generator found.
---@field recordings string[] The names of the inputs that are perf recordings.
local Accumulator = {}
Accumulator.__index = Accumulator

function Accumulator:__close()
  local _ <close> = self.generation
end

---@param notes string[]
---@param adding? string The name of the input that was being added, which is appended to each note.
function Accumulator:report_notes(notes, adding)
  for _, note in ipairs(self.options.on_note and notes or {}) do
    self.options.on_note(adding and ("%s (adding %s)"):format(note, adding) or note)
  end
end

---Moves a profile's notes to `on_note`. Without that callback, the notes stay with the profile.
---@param profile preinline.Profile
---@param adding? string The name of the input that was being added, which is appended to each note.
function Accumulator:drain_notes(profile, adding)
  self:report_notes(self.options.on_note and profile:notes() or {}, adding)
end

---Adds a profile to the sum.
---@param profile preinline.Profile The accumulator takes ownership of it.
---@param weight integer
---@param label string
---@return string? problem
function Accumulator:add(profile, weight, label)
  -- If the merge fails, the message names this earlier input as the one that the new input conflicts with.
  local earlier = self.first_with_unit or self.first
  local has_records, has_unit = core.merge_traits(profile)
  if has_records then
    self.first, self.first_with_unit = self.first or label, self.first_with_unit or has_unit and label or nil
  end
  if not self.sum then
    self.sum = profile
    if weight > 1 then
      profile:scale(weight)
      self:drain_notes(profile, label)
    end
    return nil
  end
  local added <close> = profile
  local merged, problem = self.sum:merge(added, weight, { mix_units = self.options.mix_units })
  self:drain_notes(self.sum, label)
  return not merged and ("%s and %s: %s"):format(earlier, label, problem) or nil
end

---Feeds a perf recording to the generator, which the first recording starts.
---@param stream preinline.Input
---@param input preinline.MergeInput
---@return string? problem
function Accumulator:read_samples(stream, input)
  if self.options.on_samples then
    self.options.on_samples(input.path)
  end
  if (input.weight or 1) > 1 then
    return files.label(input.path) .. ": samples cannot have a weight, but a profile that is made of them can"
  end
  table.insert(self.recordings, files.label(input.path))
  local problem
  if not self.generation then
    self.generation, problem = require("preinline.generate").start(self.options.samples)
  end
  return problem or (select(2, self.generation:read_with_progress(stream, input.path)))
end

---Reads one input, whose content shows whether it is a recording or a profile, and adds it.
---@param input preinline.MergeInput
---@return string? problem
function Accumulator:add_input(input)
  local options = self.options
  local stream <close>, holds_samples = core.open_input(input.path)
  if stream and holds_samples and options.samples then
    return self:read_samples(stream, input)
  end
  -- If the input could not be opened, the second result of `open_input` is the message.
  local profile, problem = nil, holds_samples --[[@as string?]]
  if stream then
    files.show_progress("reading", input.path)
    profile, problem = core.read(stream, self.read)
    core.progress()
  end
  ---@cast problem string
  if profile then
    self:drain_notes(profile)
    if options.on_read then
      options.on_read(profile, input)
    end
    return self:add(profile, input.weight or 1, files.label(input.path))
  elseif not options.on_unreadable then
    return problem
  end
  options.on_unreadable(problem, input)
end

---Generates the profile of all the recordings, and adds it to the sum.
---@return preinline.Generated? figures
---@return string? problem
function Accumulator:finish_samples()
  local profile, figures, found = self.generation:finish()
  self.found = found
  if not profile then
    return nil, figures --[[@as string]]
  end
  ---@cast figures preinline.Generated
  if self.options.on_note then
    local own = profile:notes()
    table.move(own, 1, #own, #figures.notes + 1, figures.notes)
  end
  self:report_notes(figures.notes)
  local more = self.recordings[2] and (" (with %d more)"):format(#self.recordings - 1) or ""
  return figures, self:add(profile, 1, ("the samples of %s%s"):format(self.recordings[1], more))
end

---Loads the inputs and returns their sum.
---@param entries (string|preinline.MergeInput)[] Files and folders.
---@param options? preinline.LoadOptions
---@return preinline.Profile? sum
---@return (preinline.Generated|string)? figures The generator's statistics if any input was a recording, or the message
---of a failure.
---@return preinline.Binary[]? found The open binaries, if they were found from the samples. They belong to the caller.
function inputs.files(entries, options)
  options = check_options(options, inputs.OPTIONS)
  local listed, problem = inputs.expand(entries)
  if not listed then
    return nil, problem
  end
  local state <close> = setmetatable({ options = options, read = options.read or nil, recordings = {} }, Accumulator)
  -- `read.functions` loads only the records that one module needs, but keeps the summary of the whole file. The summary
  -- of a sum cannot be made from such parts. So with several inputs or a weight, each input is read whole, and `cut`
  -- then reduces the sum to those records.
  local cut_to = (listed[2] or listed[1] and (listed[1].weight or 1) > 1) and (options.read or {}).functions
  if cut_to then
    state.read = extend(options.read)
    state.read.functions = nil
  end
  for _, input in ipairs(listed) do
    problem = problem or state:add_input(input)
  end
  local figures
  if state.generation and not problem then
    figures, problem = state:finish_samples()
  end
  if problem or not state.sum then
    return nil, problem or #listed == 0 and "there are no profiles to merge" or "none of the profiles could be read"
  elseif cut_to then
    state.sum:cut(cut_to)
  end
  return state.sum, figures, state.found
end

return inputs
