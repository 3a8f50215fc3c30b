-- Loads argparse, and checks its version. It comes from the user's system, so one that is too old is reported at once,
-- with the command that installs a newer one.
local argparse = require("argparse")

-- The oldest release that works. The rockspec has the same version.
local MIN_MAJOR <const>, MIN_MINOR <const> = 0, 7

-- The oldest releases are a bare function, with no version.
local major, minor = (type(argparse) == "table" and argparse.version or ""):match("(%d+)%.(%d+)")
if not major or tonumber(major) == MIN_MAJOR and tonumber(minor) < MIN_MINOR then
  local message = "the Lua module argparse is too old: preinline needs %d.%d or later%s; "
    .. "run `luarocks --lua-version 5.4 install argparse`"
  error(message:format(MIN_MAJOR, MIN_MINOR, major and (", not %s.%s"):format(major, minor) or ""), 0)
end

return argparse
