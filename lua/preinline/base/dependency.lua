-- Loads a third-party Lua module as `require` does, and checks its version. The modules come from the user's system,
-- so one that is too old is reported at once, with the command that installs a newer one.

-- The oldest release of each module that works, as { major, minor }. The rockspec has the same versions.
local MIN_VERSIONS <const> = { argparse = { 0, 7 }, dkjson = { 2, 5 } }

---@param name "argparse"|"dkjson"
---@return any module
local function dependency(name)
  local module, min = require(name), MIN_VERSIONS[name]
  -- The oldest releases of argparse are a bare function, with no version.
  local major, minor = (type(module) == "table" and module.version or ""):match("(%d+)%.(%d+)")
  local found = { tonumber(major) or 0, tonumber(minor) or 0 }
  if found[1] < min[1] or found[1] == min[1] and found[2] < min[2] then
    local message = "the Lua module %s is too old: preinline needs %s or later%s; "
      .. "run `luarocks --lua-version 5.4 install %s`"
    error(message:format(name, table.concat(min, "."), major and ", not " .. table.concat(found, ".") or "", name), 0)
  end
  return module
end

return dependency
