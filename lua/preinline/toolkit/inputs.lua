-- Adds up profile files, holding two at a time however many there are.
local core = require("preinline.core")
local files = require("preinline.base.files")
local lines = require("preinline.base.lines")

local merge = {}

---@class preinline.MergeInput
---@field path string
---@field weight? integer 1 by default.

---@class preinline.MergeOptions
---@field read? preinline.ReadOptions
---@field on_note? fun(message: string) Gets the notes of reading and adding each input.
---@field on_read? fun(profile: preinline.Profile, input: preinline.MergeInput) Sees each input before it is added.
---@field on_unreadable? fun(message: string, input: preinline.MergeInput) If given, such an input is skipped.

---Parses `WEIGHT,FILE`.
---@param word string
---@return preinline.MergeInput? input
---@return string? message
function merge.parse_weighted(word)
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
function merge.read_list(path)
  local entries, message = lines.read(path)
  if not entries then
    return nil, message
  end
  local inputs = {}
  for i, entry in ipairs(entries) do
    if entry.text:find("^[-+.%d%s]*,") then
      inputs[i], message = merge.parse_weighted(entry.text)
    else
      inputs[i] = { path = entry.text, weight = 1 }
    end
    if not inputs[i] then
      return nil, ("%s:%d: %s"):format(path, entry.number, message)
    end
  end
  return inputs
end

---Puts the files below each folder in its place, with its weight.
---@param entries (string|preinline.MergeInput)[]
---@return preinline.MergeInput[]? inputs
---@return string? message
function merge.expand(entries)
  local inputs = {}
  for _, entry in ipairs(entries) do
    local input = type(entry) == "string" and { path = entry } or entry --[[@as preinline.MergeInput]]
    local paths, message = core.files_below(input.path)
    if paths == false or input.path == "-" then
      inputs[#inputs + 1] = input
    elseif not paths or #paths == 0 then
      return nil, message or input.path .. ": the folder holds no files"
    else
      for _, path in ipairs(paths) do
        inputs[#inputs + 1] = { path = path, weight = input.weight }
      end
    end
  end
  return inputs
end

local function pass_notes(profile, options, path)
  for _, note in ipairs(options.on_note and profile:notes() or {}) do
    options.on_note(path and ("%s (adding %s)"):format(note, path) or note)
  end
end

---@param entries (string|preinline.MergeInput)[] Files and folders.
---@param options? preinline.MergeOptions
---@return preinline.Profile? sum
---@return string? message
function merge.files(entries, options)
  options = options or {}
  local inputs, failure = merge.expand(entries)
  if not inputs then
    return nil, failure
  end
  local sum
  for _, input in ipairs(inputs) do
    local weight = input.weight or 1
    assert(math.type(weight) == "integer" and weight >= 1, "a weight is a whole number, 1 or more")
    files.show_progress("reading", input.path)
    local profile, message = core.read(input.path, options.read)
    core.progress()
    if profile then
      pass_notes(profile, options)
    end
    if profile and options.on_read then
      options.on_read(profile, input)
    end
    if not profile then
      if not options.on_unreadable then
        return nil, message
      end
      options.on_unreadable(message --[[@as string]], input)
    elseif sum then
      local merged, problem = sum:merge(profile, weight)
      profile:close()
      if not merged then
        return nil, ("%s: %s"):format(input.path, problem)
      end
      pass_notes(sum, options, input.path)
    else
      sum = profile
      if weight > 1 then
        sum:scale(weight)
      end
    end
  end
  if not sum then
    return nil, #inputs == 0 and "there are no profiles to merge" or "none of the profiles could be read"
  end
  return sum
end

return merge
