-- The library's public face. docs/library.md describes it.
local core = require("preinline.core")

---@class preinline
local preinline = {
  version = "0.1.0",
  new = core.new,
  policy = require("preinline.policy").load,
  run = require("preinline.engine").run,
  guid = core.guid,
  demangle = core.demangle,
  read = core.read,
  parse = core.parse,
  binary = core.binary,
  verify = core.verify,
  symbols = require("preinline.symbols"),
}

return preinline
