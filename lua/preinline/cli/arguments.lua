-- The arguments that several commands take: binaries, numbers, settings and outputs.
local console = require("preinline.cli.console")
local core = require("preinline.core")
local files = require("preinline.base.files")

local arguments = {}

---Refuses an output that would replace a binary of `args`, or a file in one of the lists.
---@param output? string
---@param args table
---@param ... string[]
function arguments.check_not_input(output, args, ...)
  for _, paths in ipairs({ args.binary, args.debug_file, ... }) do
    if output and output ~= "-" and files.is_among(output, paths) then
      console.usage(("the output %s is one of the inputs"):format(output))
    end
  end
end

---Adds `-b` and `--debug-file`, which `arguments.open_binaries` reads.
---@param parser table
function arguments.add_binary_options(parser)
  parser:option("-b --binary", "The profiled binary. Repeat it for shared libraries."):argname("BINARY"):count("*")
  parser
    :option("--debug-file", "A binary's separate debug file, if it is not in a usual place.")
    :argname("FILE")
    :count("*")
end

---Opens a binary with the first of the debug files that can be its own. One of them must suit a lone binary.
---@param path string
---@param debug_files { path: string, is_taken: boolean?, is_used: boolean?, refusal: string? }[]
---@param is_alone boolean
---@return preinline.Binary
local function open_with_own_debug_file(path, debug_files, is_alone)
  local plain = not (is_alone and debug_files[1]) and console.check(core.binary(path))
  for _, debug_file in ipairs(plain and plain:info().dwarf and not plain:info().debug_file and {} or debug_files) do
    local binary
    if not debug_file.is_taken then
      binary, debug_file.refusal = core.binary(path, { debug_file = debug_file.path })
    end
    if binary then
      -- A folder can serve several.
      debug_file.is_used, debug_file.is_taken = true, binary:info().debug_file == debug_file.path
      return binary
    end
  end
  return console.check(plain or nil, debug_files[1] and debug_files[1].refusal)
end

---@param args { binary: string[], debug_file: string[] }
---@return preinline.Binary[]? binaries Nil if there are none.
function arguments.open_binaries(args)
  if #args.debug_file > 0 and #args.binary == 0 then
    console.usage("--debug-file needs the binary too: give it with -b")
  end
  local paths, binaries, debug_files = {}, {}, {}
  for _, path in ipairs(args.binary) do
    paths[#paths + 1] = not files.is_among(path, paths) and path or nil
  end
  for i, path in ipairs(args.debug_file) do
    debug_files[i] = { path = path }
  end
  for i, path in ipairs(paths) do
    files.show_progress("reading", path)
    binaries[i] = open_with_own_debug_file(path, debug_files, #paths == 1)
  end
  core.progress()
  for _, debug_file in ipairs(debug_files) do
    console.check(debug_file.is_used, debug_file.refusal or debug_file.path .. ": no binary needs this debug file")
  end
  return binaries[1] and binaries
end

---A converter for an option whose value is a whole number.
---@param least integer
---@return fun(word: string): integer?, string
function arguments.whole_number(least)
  return function(word)
    local number = word:find("^%d+$") and math.tointeger(tonumber(word))
    return number and number >= least and number or nil,
      ("'%s' is not a whole number of at least %d"):format(word, least)
  end
end

---Turns `NAME=VALUE` words into a table of strings.
---@param words string[]
---@return table<string, string>
function arguments.parse_settings(words)
  local settings = {}
  for _, word in ipairs(words) do
    local name, value = word:match("^%s*([^=%s]+)%s*=%s*(.-)%s*$")
    if not name then
      console.usage(("'%s' should be NAME=VALUE"):format(word))
    end
    settings[name] = value
  end
  return settings
end

return arguments
