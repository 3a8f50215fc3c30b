-- The library's public face. docs/library.md describes it.
local core = require("preinline.core")
local imports = require("preinline.toolkit.imports")
local show = require("preinline.toolkit.show")
local symbols = require("preinline.toolkit.symbols")

---@class preinline
local preinline = {
  version = "0.1.0",
  new = core.new,
  generate = require("preinline.generate").files,
  estimator_settings = require("preinline.generate.estimator").describe,
  policy = require("preinline.engine.policy").load,
  run = require("preinline.engine").run,
  observe = require("preinline.observing"),
  compare = require("preinline.searching.compare"),
  sweep = require("preinline.searching.sweep").run,
  flags = require("preinline.engine.flags").for_clang,
  tune = require("preinline.searching.tuning").run,
  guid = core.guid,
  demangle = core.demangle,
  read = core.read,
  parse = core.parse,
  merge = require("preinline.toolkit.merge").files,
  read_input_list = require("preinline.toolkit.inputs").read_list,
  show = {
    overview = show.overview,
    describe = show.describe,
    brief_context = show.brief_context,
    hottest_contexts = show.hottest_contexts,
    hottest_functions = show.hottest_functions,
    find_functions = show.find_functions,
    folded = show.folded,
    dot = show.dot,
    write_listing = core.write_listing,
    sections = core.describe_sections,
  },
  binary = core.binary,
  verify = require("preinline.toolkit.verdicts").verify,
  join_log = require("preinline.toolkit.join_log").files,
  read_verdict = require("preinline.toolkit.feedback").read,
  symbols = { read = symbols.read, parse = symbols.parse, names = symbols.names, canonical = symbols.canonical },
  imports = imports.predict,
  llvm_hotness = imports.llvm_hotness,
}

return preinline
