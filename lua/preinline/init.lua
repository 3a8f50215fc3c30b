-- The public interface of the library: the table that `require "preinline"` returns to scripts and policies. The
-- library edits LLVM sample profiles so that they tell clang which calls to inline, which is called pre-inlining.
--
-- This file only gathers functions, from the C core (reading, editing and writing LLVM sample profiles) and from the
-- Lua modules (optimising a project, generating a profile, running the pre-inliner with a policy of Lua hooks that
-- decide each call, experiments, and checking a build). docs/reference/lua-api.md describes each. A module's function
-- that is not listed here is internal. Most modules are loaded on first use, so that a script starts quickly.
local core = require("preinline.core")
local extend = require("preinline.base.tables").extend
local lazy = require("preinline.base.lazy")
local show = require("preinline.profile.show")

-- stylua: ignore
---@class preinline
local preinline = {
  version = "0.2.0",
  new = core.new,
  optimize = lazy(function() return require("preinline.optimize").run end),
  build = lazy(function() return require("preinline.build").run end),
  record = lazy(function() return require("preinline.record").run end),
  generate = lazy(function() return require("preinline.generate").files end),
  estimator_settings = lazy(function() return require("preinline.generate.estimator").describe end),
  policy = lazy(function() return require("preinline.engine.policy").load end),
  run = lazy(function() return require("preinline.engine").run end),
  observe = lazy(function() return (require("preinline.explain")) end),
  compare = lazy(function() return (require("preinline.experiment.compare")) end),
  sweep = lazy(function() return require("preinline.experiment.sweep").run end),
  flags = lazy(function() return require("preinline.engine.flags").for_clang end),
  tune = lazy(function() return require("preinline.experiment.tune").run end),
  guid = core.guid,
  demangle = core.demangle,
  read = core.read,
  parse = core.parse,
  merge = lazy(function() return require("preinline.profile.merge").files end),
  read_input_list = lazy(function() return require("preinline.profile.inputs").read_list end),
  show = extend(show, { write_listing = core.write_listing, sections = core.describe_sections }),
  binary = core.binary,
  verify = lazy(function() return require("preinline.verify.verdicts").verify end),
  join_log = lazy(function() return require("preinline.verify.join_log").files end),
  read_verdict = lazy(function() return require("preinline.verify.feedback").read end),
  symbols = extend((require("preinline.imports.symbols"))),
  imports = lazy(function() return require("preinline.imports").predict end),
  llvm_hotness = lazy(function() return require("preinline.imports").llvm_hotness end),
}

return preinline
