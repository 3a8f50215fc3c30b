#!/usr/bin/env lua5.4
-- The launcher, the installed command, and what `require "preinline"` finds in a checkout.
-- It must parse as Lua 5.1, which is what plain `lua` is on Debian.

local is_script = debug.getinfo(3, "f") == nil

if _VERSION ~= "Lua 5.4" then
  if not is_script then
    error("preinline needs Lua 5.4, not " .. _VERSION)
  end
  local words = { "exec lua5.4 --" }
  for i = 0, #arg do
    words[#words + 1] = "'" .. arg[i]:gsub("'", "'\\''") .. "'"
  end
  local status, how, code = os.execute(table.concat(words, " "))
  if type(status) == "number" then -- Lua 5.1 gives the raw wait status.
    os.exit(status % 128 == 0 and math.floor(status / 256) or 128 + status % 128)
  end
  os.exit(how == "signal" and 128 + code or code)
end

local source = debug.getinfo(1, "S").source
local folder = source:match("^@(.*)/") or "."
local entry = folder .. "/lua/preinline/init.lua"
local in_checkout = io.open(entry)
if not in_checkout and not package.searchpath("preinline.core", package.cpath) then
  -- Nothing is installed, so this may be a link to a checkout's launcher.
  local pipe = assert(io.popen("readlink -f -- '" .. source:sub(2):gsub("'", "'\\''") .. "'"))
  folder = pipe:read("a"):match("^(.*)/") or folder
  pipe:close()
  entry = folder .. "/lua/preinline/init.lua"
  in_checkout = io.open(entry)
end
if in_checkout then
  in_checkout:close()
  -- These go first, or an installed copy would win.
  local build = os.getenv("PREINLINE_BUILD") or "build"
  build = build:sub(1, 1) == "/" and build or folder .. "/" .. build
  package.path = folder .. "/lua/?.lua;" .. folder .. "/lua/?/init.lua;" .. package.path
  package.cpath = build .. "/?.so;" .. package.cpath
end

if not is_script then
  return dofile(entry)
end

if not package.searchpath("preinline.core", package.cpath) then
  io.stderr:write("preinline: the C module is not built; run `make setup` and `make` in ", folder, "\n")
  os.exit(1)
end

os.exit(require("preinline.cli").main(arg))
