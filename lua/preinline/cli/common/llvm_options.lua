-- LLVM's tools take `-option` for `--option`, `--flag=0` or `--flag=1`, and `@FILE`. This turns those into what
-- argparse reads, and answers the options that cannot be obeyed.
local argument_files = require("preinline.cli.common.argument_files")
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")

local spelling = {}

local TRUTH <const> = { ["0"] = false, ["1"] = true, ["false"] = false, ["true"] = true }

---@class preinline.cli.Option
---@field [1] string Its names, apart by spaces. The first long one is the key in the parsed arguments.
---@field [2] string? Its help. Without any it is hidden.
---@field value? string What help calls its value. Without one it is a flag.
---@field choices? string[]
---@field least? integer The value is a whole number, no less than this.
---@field repeats? boolean
---@field off? string The flag that `=0` stands for. By default it stands for none.
---@field may_be_empty? boolean An empty value stands for none.
---@field idle? string Why it does nothing. It is accepted, with a note.
---@field refused? string Why it is an error.

local NOT_FOR_SAMPLES <const> = "it is not for sample profiles"

---@type preinline.cli.Option[]
local COMMON <const> = {
  { "--json" },
  { "--strict" },
  { "--version" },
  { "--help --help-hidden --help-list --help-list-hidden" },
  { "--print-options --print-all-options", idle = "LLVM's own settings do not exist here" },
  { "--instr", refused = "only sample profiles are supported" },
  { "--profiled-binary", value = "FILE", idle = NOT_FOR_SAMPLES },
  { "--max-debug-info-correlation-warnings", value = "N", idle = NOT_FOR_SAMPLES },
}

---The passes of `--fs-discriminator-pass`, as `preinline.read` calls them.
spelling.FS_PASSES = { Base = "base", Pass1 = "pass1", Pass2 = "pass2", Pass3 = "pass3", PassLast = "last" }

spelling.PROFILE_ISFS = { "--profile-isfs", "Take the discriminators as flow-sensitive." }
spelling.FS_PASS = {
  "--fs-discriminator-pass",
  "Keep their bits up to this pass.",
  value = "PASS",
  choices = { "Base", "Pass1", "Pass2", "Pass3", "PassLast" },
}

---An entry for options that llvm-profdata accepts with `--sample`, and applies only to other kinds of profile.
---@param names string
---@param value? string
---@return preinline.cli.Option
function spelling.not_for_samples(names, value)
  return { names, value = value, idle = NOT_FOR_SAMPLES }
end

local function add_option(parser, option)
  local added = option.value and parser:option(option[1]):argname(option.value) or parser:flag(option[1])
  added:description(option[2] or ""):hidden(not option[2])
  if option.choices then
    added:choices(option.choices)
  end
  if option.least then
    added:convert(arguments.whole_number(option.least))
  end
  if option.repeats then
    added:count("*")
  end
end

---@param parser table
---@param options preinline.cli.Option[]
function spelling.configure(parser, options)
  for _, option in ipairs(options) do
    if not option.idle and not option.refused then
      add_option(parser, option)
    end
  end
end

local function index_by_name(options)
  local known = {}
  for _, list in ipairs({ COMMON, options }) do
    for _, option in ipairs(list) do
      for name in option[1]:gmatch("%-+(%S+)") do
        known[name] = option
      end
    end
  end
  return known
end

---What argparse is to read for one use of an option: nothing, if it is switched off or left empty.
---@return string?
local function respell(option, word, value)
  local long = option[1]:match("%-%-%S+")
  if option.value then
    return not (value == "" and option.may_be_empty) and long .. "=" .. value or nil
  elseif value and TRUTH[value:lower()] == nil then
    console.usage(("%s: write =0, =1, or no value"):format(word))
  end
  return (not value or TRUTH[value:lower()]) and long or option.off
end

---@param words string[]
---@param options preinline.cli.Option[]
---@return string[]
function spelling.rewrite(words, options)
  local known, next_word = index_by_name(options), argument_files.words(words)
  local result, places, past_options = {}, {}, false
  local function take(option, name, word, value)
    local respelled = respell(option, word, value)
    if respelled and option.refused then
      console.usage(("--%s: %s"):format(name, option.refused))
    elseif respelled and option.idle then
      console.note(("--%s does nothing: %s"):format(name, option.idle), true)
      return
    end
    local earlier = not option.repeats and places[option]
    if earlier and option.value and result[earlier] and result[earlier] ~= respelled then
      console.note(("%s does nothing: a later one replaces it"):format(result[earlier]))
    end
    places[option] = earlier or #result + 1
    result[places[option]] = respelled or false
  end
  for word in next_word do
    local name, equals, value = word:match("^%-%-?([^=]+)(=?)(.*)$")
    local option = not past_options and known[name]
    past_options = past_options or word == "--"
    if not option then
      result[#result + 1] = word
    elseif equals == "" and option.value then
      take(option, name, word, next_word(true) or console.usage(("option '%s' requires an argument"):format(word)))
    else
      take(option, name, word, equals ~= "" and value or nil)
    end
  end
  local kept = {}
  for _, word in ipairs(result) do
    kept[#kept + 1] = word or nil
  end
  return kept
end

return spelling
