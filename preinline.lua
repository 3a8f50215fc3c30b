#!/usr/bin/env lua5.4
-- The entry point of preinline, a pre-inliner for LLVM sample profiles. Run as a script, this file is the `preinline`
-- command, and hands its arguments to lua/preinline/cli. Loaded by `require "preinline"` in a checkout, it returns the
-- library. In both cases it first puts the Lua modules and the C module on Lua's search paths.
--
-- Plain `lua` is Lua 5.1 on Debian. So this file must parse as Lua 5.1, and starts itself again under Lua 5.4.

-- Stack level 1 is this chunk and level 2 its caller. A script's caller is the interpreter, with nothing beyond it. A
-- module's caller is `require`, whose own caller is at level 3.
local is_script = debug.getinfo(3, "f") == nil

-- The interpreter to restart under, if the running one is not Lua 5.4. `make install` rewrites the next line.
local LUA = "lua5.4"

if _VERSION ~= "Lua 5.4" then
  if not is_script then
    error("preinline needs Lua 5.4, not " .. _VERSION)
  end
  local function quote(word)
    return "'" .. word:gsub("'", "'\\''") .. "'"
  end
  local probe = assert(io.popen(quote(LUA) .. " -v 2>&1"))
  local banner = probe:read("*a")
  probe:close()
  if not banner:find("^Lua 5%.4") then
    io.stderr:write("preinline: error: Lua 5.4 is needed, but this is ", _VERSION, "; found none as `", LUA, "`\n")
    os.exit(1)
  end
  local words = { "exec", quote(LUA), "--" }
  for i = 0, #arg do
    words[#words + 1] = quote(arg[i])
  end
  local status, how, code = os.execute(table.concat(words, " "))
  if type(status) == "number" then -- Lua 5.1 gives the raw wait status: the exit code times 256, or the signal.
    os.exit(status % 128 == 0 and math.floor(status / 256) or 128 + status % 128)
  end
  os.exit(how == "signal" and 128 + code or code)
end

-- The folders of the Lua modules and of the C module, absolute or relative to this file's folder. `make install`
-- rewrites the next line.
local PLACES = { "lua", os.getenv("PREINLINE_BUILD") or "build" }

local source = debug.getinfo(1, "S").source
local folder = source:match("^@(.*)/") or "."

local function place(index)
  return PLACES[index]:sub(1, 1) == "/" and PLACES[index] or folder .. "/" .. PLACES[index]
end

local function has_own_modules()
  local file = io.open(place(1) .. "/preinline/init.lua")
  return file and file:close()
end

if not has_own_modules() then
  -- This file may have been run through a symbolic link. Modules on Lua's path could be those of another installation.
  local pipe = assert(io.popen("readlink -f -- '" .. source:sub(2):gsub("'", "'\\''") .. "'"))
  folder = pipe:read("a"):match("^(.*)/") or folder
  pipe:close()
end
if has_own_modules() then
  -- These folders go first on the paths, so that an installed copy of preinline does not hide them.
  package.path = place(1) .. "/?.lua;" .. place(1) .. "/?/init.lua;" .. package.path
  package.cpath = place(2) .. "/?.so;" .. package.cpath
end

if not is_script then
  return dofile(place(1) .. "/preinline/init.lua")
end

if not package.searchpath("preinline.core", package.cpath) then
  io.stderr:write("preinline: the C module is not built; run `make setup` and `make` in ", folder, "\n")
  os.exit(1)
end

local loaded, cli = pcall(require, "preinline.cli")
if not loaded then
  io.stderr:write("preinline: error: ", cli, "\n")
  os.exit(1)
end
os.exit(cli.main(arg))
