-- Lets `merge` and `show` accept command lines that were written for llvm-profdata. LLVM's option parser accepts
-- `-option` for `--option`, `--flag=0` and `--flag=1`, and response files (`@FILE`), none of which argparse
-- understands.
--
-- Each of the two commands describes its options in one table. `configure` declares them to argparse, and `rewrite`
-- turns a command line into the form that argparse reads. An option of llvm-profdata's that cannot be obeyed never
-- reaches argparse: it is either ignored with a note or refused with an error.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local files = require("preinline.base.files")

local llvm_options = {}

local BOOLEANS <const> = { ["0"] = false, ["1"] = true, ["false"] = false, ["true"] = true }

---One entry in a command's table of options.
---@class preinline.cli.Option
---@field [1] string The option's names, separated by spaces. The first long name gives its key in the parsed arguments.
---@field [2] string? The help text. An option with none is hidden from `--help`.
---@field value? string The name of the option's value in the help. An option with none is a flag.
---@field choices? string[]
---@field min? integer The value must be a whole number of at least this.
---@field repeats? boolean Every use of the option counts. Otherwise the last use wins.
---@field off? string The flag that `=0` stands for. By default, `=0` only cancels the option.
---@field may_be_empty? boolean An empty value cancels the option.
---@field ignored? string The reason why the option has no effect, which is printed as a note.
---@field refused? string The reason why the option is an error.

local NOT_FOR_SAMPLES <const> = "it is not for sample profiles"

-- The options that both commands accept, beside those of their own tables. The first four are listed only so that
-- `rewrite` knows them: cli/init.lua declares them to argparse.
---@type preinline.cli.Option[]
local COMMON_OPTIONS <const> = {
  { "--json" },
  { "--strict" },
  { "--version" },
  { "--help --help-hidden --help-list --help-list-hidden" },
  { "--print-options --print-all-options", ignored = "LLVM's own settings do not exist here" },
  { "--instr", refused = "only sample profiles are supported" },
  { "--profiled-binary", value = "FILE", ignored = NOT_FOR_SAMPLES },
  { "--max-debug-info-correlation-warnings", value = "N", ignored = NOT_FOR_SAMPLES },
}

-- Maps each value of `--fs-discriminator-pass` to the name that `preinline.read` has for the pass.
llvm_options.FS_PASSES = { Base = "base", Pass1 = "pass1", Pass2 = "pass2", Pass3 = "pass3", PassLast = "last" }

-- The two options for flow-sensitive discriminators, which both commands put in their tables. In such a discriminator,
-- each of several code generation passes has its own bits.
llvm_options.PROFILE_ISFS = { "--profile-isfs", "Take the discriminators as flow-sensitive." }
llvm_options.FS_PASS = {
  "--fs-discriminator-pass",
  "Keep the bits of flow-sensitive discriminators up to this pass.",
  value = "PASS",
  choices = { "Base", "Pass1", "Pass2", "Pass3", "PassLast" },
}

---Returns an entry for options that llvm-profdata accepts with `--sample`, but applies only to other kinds of profile.
---@param names string
---@param value? string
---@return preinline.cli.Option
function llvm_options.not_for_samples(names, value)
  return { names, value = value, ignored = NOT_FOR_SAMPLES }
end

local function add_option(parser, option)
  local added = option.value and parser:option(option[1]):argname(option.value) or parser:flag(option[1])
  added:description(option[2] or ""):hidden(not option[2])
  if option.choices then
    added:choices(option.choices)
  end
  if option.min then
    added:convert(arguments.whole_number(option.min))
  end
  if option.repeats then
    added:count("*")
  end
end

---Declares to argparse the options that are neither ignored nor refused.
---@param parser table
---@param options preinline.cli.Option[]
function llvm_options.configure(parser, options)
  for _, option in ipairs(options) do
    if not option.ignored and not option.refused then
      add_option(parser, option)
    end
  end
end

---Splits the text of a response file into arguments. White space separates them unless it is quoted, a backslash
---escapes any character, and an empty argument is dropped.
---@param content string
---@param path string
---@return string[]
local function split_response_file(content, path)
  local words, pieces, quote, quote_at, at = {}, {}, nil, 0, 1
  -- The position just past the end is visited too, to finish the last argument.
  while at <= #content + 1 do
    local plain, special, after = content:match("^([^%s\\\"']*)(.?)()", at)
    pieces[#pieces + 1] = plain
    if special == "\\" and after <= #content then
      pieces[#pieces + 1], after = content:sub(after, after), after + 1
    elseif special == quote then
      quote = nil
    elseif quote or special == "\\" then
      pieces[#pieces + 1] = special
    elseif special == '"' or special == "'" then
      quote, quote_at = special, after - 1
    else
      local word = table.concat(pieces)
      words[#words + 1], pieces = word ~= "" and word or nil, {}
    end
    at = special == "" and after + 1 or after
  end
  if quote then
    local _, breaks = content:sub(1, quote_at):gsub("\n", "")
    console.fail(("%s:%d: the quote is never closed"):format(path, breaks + 1))
  end
  return words
end

---Returns an iterator over the arguments, with each `@FILE` replaced by the arguments in FILE, recursively. The caller
---passes `true` to get an option's value, which is never expanded. An argument also stays as it is if FILE does not
---exist, or if a file is really named `@FILE`.
---@param words string[]
---@return fun(is_value?: boolean): string?
local function expand_response_files(words)
  -- A stack of sources: the command line, and above it the response files that are being read.
  local open = { { words = words, taken = 0 } }
  local function enter(path)
    for i = 2, #open do
      if open[i].path == path or core.same_file(open[i].path, path) then
        console.fail(("%s: the file of arguments includes itself"):format(path))
      end
    end
    local content = console.check(files.read_text(path, "a file of arguments"))
    open[#open + 1] = { path = path, words = split_response_file(content, path), taken = 0 }
  end
  return function(is_value)
    while open[1] do
      local source = open[#open]
      source.taken = source.taken + 1
      local word = source.words[source.taken]
      local path = word and not is_value and word:match("^@(.+)")
      if not word then
        open[#open] = nil
      elseif path and not core.exists(word) and core.exists(path) then
        enter(path)
      else
        return word
      end
    end
  end
end

---Returns a map from each name of an option, without its dashes, to the option's entry.
local function index_by_name(options)
  local known = {}
  for _, list in ipairs({ COMMON_OPTIONS, options }) do
    for _, option in ipairs(list) do
      for name in option[1]:gmatch("%-+(%S+)") do
        known[name] = option
      end
    end
  end
  return known
end

---Returns the argument that argparse should see for one use of an option, or nil if that use cancels the option. The
---argument has the option's first long name, or is its `off` flag for `=0`.
---@return string?
local function canonical_form(option, word, value)
  local long = option[1]:match("%-%-%S+")
  if option.value then
    return not (value == "" and option.may_be_empty) and long .. "=" .. value or nil
  elseif value and BOOLEANS[value:lower()] == nil then
    console.usage(("%s: write =0, =1, or no value"):format(word))
  end
  return (not value or BOOLEANS[value:lower()]) and long or option.off
end

---Returns the command line in argparse's syntax. An unknown option passes through, for argparse to accept or report.
---@param words string[]
---@param options preinline.cli.Option[]
---@return string[]
function llvm_options.rewrite(words, options)
  local known, next_word = index_by_name(options), expand_response_files(words)
  local result, positions, past_options = {}, {}, false
  local function add_use(option, name, word, value)
    local canonical = canonical_form(option, word, value)
    if canonical and option.refused then
      console.usage(("--%s: %s"):format(name, option.refused))
    elseif canonical and option.ignored then
      console.note(("--%s does nothing: %s"):format(name, option.ignored), true)
      return
    end
    -- A later use of an option overwrites the earlier one in `result`. A cancelled use leaves `false`, which is removed
    -- below.
    local earlier = not option.repeats and positions[option]
    if earlier and option.value and result[earlier] and result[earlier] ~= canonical then
      console.note(("%s does nothing: a later one replaces it"):format(result[earlier]))
    end
    positions[option] = earlier or #result + 1
    result[positions[option]] = canonical or false
  end
  for word in next_word do
    local name, equals, value = word:match("^%-%-?([^=]+)(=?)(.*)$")
    local option = not past_options and known[name]
    past_options = past_options or word == "--"
    if not option then
      result[#result + 1] = word
    elseif equals == "" and option.value then
      add_use(option, name, word, next_word(true) or console.usage(("option '%s' requires an argument"):format(word)))
    else
      add_use(option, name, word, equals ~= "" and value or nil)
    end
  end
  local kept = {}
  for _, word in ipairs(result) do
    kept[#kept + 1] = word or nil
  end
  return kept
end

return llvm_options
