-- Prints one of the documents that are made from the source: `lua5.4 scripts/reference/print.lua NAME`.
--
-- `make reference` writes the manual's three pages with it, and `make install` the man page and the completions. It
-- runs from the top of the checkout, once the C module is built.
package.path = "./?.lua;" .. package.path -- An installed preinline must not hide this one.
require("preinline")

---@type table<string, fun(): string>
local DOCUMENTS <const> = {
  commands = require("scripts.reference.commands_page"),
  ["lua-api"] = require("scripts.reference.api_pages").library,
  ["policy-api"] = require("scripts.reference.api_pages").policy,
  man = require("scripts.reference.man_page"),
  bash = require("scripts.reference.completion").bash,
  zsh = require("scripts.reference.completion").zsh,
}

local document = DOCUMENTS[arg[1]] or error("usage: print.lua commands|lua-api|policy-api|man|bash|zsh", 0)
assert(io.write(document()))
assert(io.flush())
