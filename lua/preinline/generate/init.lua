-- Makes a profile from recordings of perf. The work is in C; this feeds it, and keeps the account of the samples.
local checks = require("preinline.generate.checks")
local core = require("preinline.core")
local files = require("preinline.files")
local json = require("preinline.json")
local merge = require("preinline.merge")
local text = require("preinline.text")

local generate = {}

---@class preinline.GenerateOptions
---@field binaries (string|preinline.Binary)[] A program and its shared libraries.
---@field contexts? boolean False gives a plain AutoFDO profile, even from samples that have stacks.
---@field pid? integer Only this process's samples.
---@field max_depth? integer The most callers that a context keeps.
---@field compress_recursion? integer The longest run of frames whose repeats are dropped. Any by default.
---@field symbol_list? boolean
---@field mend? boolean
---@field threads? integer

---@class preinline.Generated
---@field source "branches"
---@field samples_read integer Those used, plus those left out.
---@field samples_used integer
---@field left_out table<string, integer> By cause.
---@field samples_broken integer Of those used: their branches do not follow from each other.
---@field samples_skewed integer Of those used: the stack and the newest branch are in different functions.
---@field lost_records integer As perf itself reports.
---@field contexts integer
---@field has_contexts boolean
---@field density number As llvm-profgen gives it for this profile.
---@field function_density number The same with each function's contexts summed.
---@field binaries { path: string, samples_used: integer }[]
---@field notes string[] About the recordings and the binaries. Notes about its records are the profile's.

local OPTIONS <const> =
  { "binaries", "compress_recursion", "contexts", "max_depth", "mend", "pid", "symbol_list", "threads" }

local NOTES_IN_A_FAILURE <const> = 5

---A profile in the making.
---@class preinline.Generation
---@field steps? preinline.Generator
---@field options preinline.GenerateOptions
---@field figures preinline.Generated
---@field opened preinline.Binary[] Those that were given as paths.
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

local function sum(a, b)
  return a + math.min(b, math.maxinteger - a)
end

local function append(list, more)
  table.move(more, 1, #more, #list + 1, list)
end

---A failure is all that the user sees, and a note may explain it.
local function with_notes(message, notes)
  return table.concat({ message, table.unpack(notes, 1, math.min(#notes, NOTES_IN_A_FAILURE)) }, "\n  ")
end

local function check_options(options)
  assert(type(options) == "table" and type(options.binaries) == "table", "give the binaries: { binaries = { ... } }")
  local known = {}
  for _, name in ipairs(OPTIONS) do
    known[name] = true
  end
  for key in pairs(options) do
    assert(known[key], text.unknown("option", key, OPTIONS))
  end
end

---@param options preinline.GenerateOptions
---@return preinline.Generation? generation Close it.
---@return string? message
function generate.start(options)
  check_options(options)
  local figures = {
    source = "branches",
    samples_read = 0,
    samples_used = 0,
    left_out = json.object({}),
    samples_broken = 0,
    samples_skewed = 0,
    lost_records = 0,
    binaries = {},
    notes = {},
  }
  local self = setmetatable({ options = options, figures = figures, opened = {} }, Generation)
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
    self.steps, message = core.generator(binaries, options)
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

---@param figures preinline.Generated
---@param recording preinline.Recording
local function add_figures(figures, recording)
  figures.samples_used = sum(figures.samples_used, recording.used)
  figures.samples_read = sum(figures.samples_read, recording.used)
  figures.lost_records = sum(figures.lost_records, recording.lost)
  for cause, count in pairs(recording.left_out) do
    figures.left_out[cause] = count > 0 and sum(figures.left_out[cause] or 0, count) or figures.left_out[cause]
    figures.samples_read = sum(figures.samples_read, count)
  end
  for i, binary in ipairs(recording.binaries) do
    figures.binaries[i].samples_used = sum(figures.binaries[i].samples_used, binary.used)
    figures.samples_broken = sum(figures.samples_broken, binary.broken)
    figures.samples_skewed = sum(figures.samples_skewed, binary.skewed)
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
  local figures, label = self.figures, files.label(path)
  local problem = checks.wrong_build(recording, figures.binaries) or checks.call_stacks(recording)
  if problem then
    return nil, with_notes(("%s: %s"):format(label, problem), recording.notes)
  end
  add_figures(figures, recording)
  append(figures.notes, recording.notes)
  for _, warning in ipairs(checks.warnings(recording, figures.binaries)) do
    figures.notes[#figures.notes + 1] = ("warning: %s: %s"):format(label, warning)
  end
  if recording.used == 0 then
    problem = ("%s: %s"):format(label, checks.why_unused(recording, figures.binaries, self.options))
    self.first_failure = self.first_failure or with_notes(problem, recording.notes)
    figures.notes[#figures.notes + 1] = "warning: " .. problem
  end
  return true
end

---@return preinline.Profile?
---@return preinline.Generated|string
function Generation:finish()
  local figures = self.figures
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
    return nil, with_notes(checks.why_empty(figures), figures.notes)
  end
  for _, name in ipairs({ "contexts", "has_contexts", "density", "function_density" }) do
    figures[name] = made[name]
  end
  append(figures.notes, checks.advice(figures, made, self.options))
  return profile, figures
end

---`perf record --threads` and `--kcore` write a folder, in which the file `data` leads to the others.
local function is_part(path)
  local folder = path:match("^(.*/)data%.%d+$") or path:match("^(.*/)kcore_dir[^/]*/")
  if not folder then
    return false
  end
  local main <close>, holds_samples, has_parts = core.open_input(folder .. "data")
  return main and (has_parts or holds_samples and not path:find("/data%.%d+$"))
end

---Puts the files below each folder in its place.
---@param paths string[]
---@return string[]?
---@return string? message
function generate.expand(paths)
  local expanded = {}
  for _, path in ipairs(paths) do
    local inputs, message = merge.expand({ path })
    if not inputs then
      return nil, message
    end
    for _, input in ipairs(inputs) do
      expanded[#expanded + 1] = (input.path == path or not is_part(input.path)) and input.path or nil
    end
  end
  return expanded
end

---@param paths string|string[] Files of perf.data or of `perf script` text, and folders of them. `-` is standard input.
---@param options preinline.GenerateOptions
---@return preinline.Profile?
---@return preinline.Generated|string figures Or a message.
function generate.files(paths, options)
  local generation <close>, failure = generate.start(options)
  local expanded
  if generation then
    expanded, failure = generate.expand(type(paths) == "table" and paths or { paths })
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
