-- The one way in for every command: loads profiles and samples, and adds them up, two at a time however many there are.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local extend = require("preinline.base.tables").extend
local files = require("preinline.base.files")
local generate = require("preinline.generate")

local inputs = {}

---@class preinline.MergeInput
---@field path string
---@field weight? integer 1 by default.

---@class preinline.LoadOptions
---@field read? preinline.ReadOptions
---@field mix_units? boolean Add estimated and counted profiles up, since their weights make the units agree.
---@field on_note? fun(message: string) Gets the notes of reading and adding each input.
---@field on_read? fun(profile: preinline.Profile, input: preinline.MergeInput) Sees each input before it is added.
---@field on_unreadable? fun(message: string, input: preinline.MergeInput) If given, such an input is skipped.
---@field samples? preinline.GenerateOptions With these, inputs may be samples of perf, which all make one profile.
---@field on_samples? fun(path: string) Hears of each such input before it is read.

-- stylua: ignore
inputs.OPTIONS = {
  mix_units = "boolean", on_note = "function", on_read = "function", on_samples = "function",
  on_unreadable = "function", read = "table", samples = "table",
}
local INPUT_KEYS <const> = { path = "string", weight = "integer" }

---Parses `WEIGHT,FILE`.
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

---Reads a list of inputs: `FILE` or `WEIGHT,FILE` on each line.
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

---Puts the files below each folder in its place, with its weight.
---@param entries (string|preinline.MergeInput)[]
---@return preinline.MergeInput[]? inputs
---@return string? message
function inputs.expand(entries)
  local expanded = {}
  for _, entry in ipairs(entries) do
    local input = type(entry) == "string" and { path = entry } or entry --[[@as preinline.MergeInput]]
    -- Other keys may be the caller's own, for `on_read` to find.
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

---A sum in the making.
---@class preinline.Accumulator
---@field options preinline.LoadOptions
---@field read? preinline.ReadOptions
---@field sum? preinline.Profile
---@field first? string The label of the first input with records, which set the sum's kind.
---@field first_with_unit? string That of the first that also told the unit of its counts.
---@field generation? preinline.Generation
---@field recordings string[] The labels of the inputs that hold samples.
local Accumulator = {}
Accumulator.__index = Accumulator

function Accumulator:__close()
  local _ <close> = self.generation
end

---@param notes string[]
---@param adding? string
function Accumulator:report_notes(notes, adding)
  for _, note in ipairs(self.options.on_note and notes or {}) do
    self.options.on_note(adding and ("%s (adding %s)"):format(note, adding) or note)
  end
end

---Without `on_note`, the notes stay with the profile.
---@param profile preinline.Profile
---@param adding? string
function Accumulator:drain_notes(profile, adding)
  self:report_notes(self.options.on_note and profile:notes() or {}, adding)
end

---@param profile preinline.Profile It is used up.
---@param weight integer
---@param label string
---@return string? problem
function Accumulator:add(profile, weight, label)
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
    self.generation, problem = generate.start(self.options.samples)
  end
  return problem or (select(2, self.generation:read(stream, input.path)))
end

---@param input preinline.MergeInput
---@return string? problem
function Accumulator:add_input(input)
  local options = self.options
  local stream <close>, holds_samples = core.open_input(input.path)
  if stream and holds_samples and options.samples then
    return self:read_samples(stream, input)
  end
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

---@return preinline.Generated? figures
---@return string? problem
function Accumulator:finish_samples()
  local profile, figures = self.generation:finish()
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

---@param entries (string|preinline.MergeInput)[] Files and folders.
---@param options? preinline.LoadOptions
---@return preinline.Profile? sum
---@return (preinline.Generated|string)? figures The samples' account if there were any, or else a message.
function inputs.files(entries, options)
  options = check_options(options, inputs.OPTIONS)
  local listed, problem = inputs.expand(entries)
  if not listed then
    return nil, problem
  end
  local state <close> = setmetatable({ options = options, read = options.read or nil, recordings = {} }, Accumulator)
  -- A module's part has the summary of the whole, which the parts of several inputs cannot give.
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
  return state.sum, figures
end

return inputs
