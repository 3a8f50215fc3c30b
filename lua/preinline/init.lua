-- The library's public face. docs/library.md describes it.
local core = require("preinline.core")

---@class preinline
local preinline = {
  version = "0.1.0",
  new = core.new,
  guid = core.guid,
  demangle = core.demangle,
  read = core.read,
  parse = core.parse,
  binary = core.binary,
  verify = core.verify,
}

return preinline
