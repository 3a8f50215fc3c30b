-- Drops one library's functions from a profile. Whatever the library calls back keeps its samples.
--   lua5.4 drop-library.lua IN OUT PREFIX...
-- A prefix is matched against the readable name, as in `sqlite3_` or `boost::`.
local preinline = require("preinline")

local input, output, prefixes = arg[1], arg[2], { table.unpack(arg, 3) }
if #prefixes == 0 then
  io.stderr:write("usage: drop-library.lua IN OUT PREFIX...\n")
  os.exit(2)
end

local function in_library(name)
  -- A template function's readable name starts with its return type, which says nothing about whose it is.
  local readable = preinline.demangle(name):gsub("%b<>", ""):gsub("%(anonymous namespace%)", "anonymous")
  local qualified = readable:match("(%S*::operator)") or readable:match("([^%s(]+)%(") or readable
  for _, prefix in ipairs(prefixes) do
    if qualified:sub(1, #prefix) == prefix then
      return true
    end
  end
  return false
end

local profile = assert(preinline.read(input))
profile:remove_functions(in_library)
assert(profile:write(output))
for _, note in ipairs(profile:notes()) do
  io.stderr:write(note, "\n")
end
