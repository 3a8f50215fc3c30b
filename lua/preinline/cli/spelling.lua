-- LLVM's tools take `-option` for `--option`, and `--flag=0` or `--flag=1`. This turns those into what argparse reads.
local arguments = require("preinline.cli.arguments")
local console = require("preinline.cli.console")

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

---@param parser table
---@param options preinline.cli.Option[]
function spelling.configure(parser, options)
  for _, option in ipairs(options) do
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
end

---@param words string[]
---@param options preinline.cli.Option[]
---@return string[]
function spelling.rewrite(words, options)
  local known = { json = { "--json" }, strict = { "--strict" }, help = { "--help" } }
  for _, option in ipairs(options) do
    for name in option[1]:gmatch("%-+(%S+)") do
      known[name] = option
    end
  end
  local result, i = {}, 1
  while words[i] and words[i] ~= "--" do
    local name, equals, value = words[i]:match("^%-%-?([^=]+)(=?)(.*)$")
    local option = known[name]
    local long = option and option[1]:match("%-%-%S+")
    if not option then
      result[#result + 1] = words[i]
    elseif option.value and equals == "" then
      i = i + 1
      result[#result + 1] = words[i] and long .. "=" .. words[i] or long
    elseif option.value then
      result[#result + 1] = long .. "=" .. value
    elseif equals == "" or TRUTH[value:lower()] then
      result[#result + 1] = long
    elseif TRUTH[value:lower()] == false then
      result[#result + 1] = option.off
    else
      console.usage(("%s: write =0, =1, or no value"):format(words[i]))
    end
    i = i + 1
  end
  return table.move(words, i, #words, #result + 1, result)
end

return spelling
