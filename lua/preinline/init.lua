-- The library's public face. docs/library.md describes it.
local core = require("preinline.core")
local imports = require("preinline.imports")

---@class preinline
local preinline = {
  version = "0.1.0",
  new = core.new,
  generate = require("preinline.generate").files,
  estimator_settings = require("preinline.generate.estimator").describe,
  policy = require("preinline.policy").load,
  run = require("preinline.engine").run,
  observe = require("preinline.experiments.observe"),
  compare = require("preinline.experiments.compare"),
  sweep = require("preinline.experiments.sweep").run,
  flags = require("preinline.flags").for_clang,
  tune = require("preinline.tuning").run,
  guid = core.guid,
  demangle = core.demangle,
  read = core.read,
  parse = core.parse,
  merge = require("preinline.merge").files,
  read_input_list = require("preinline.merge").read_list,
  show = require("preinline.show"),
  binary = core.binary,
  verify = core.verify,
  join_log = require("preinline.verify.join").files,
  read_verdict = require("preinline.verify.feedback").read,
  symbols = require("preinline.symbols"),
  imports = imports.predict,
  llvm_hotness = imports.llvm_hotness,
}

return preinline
