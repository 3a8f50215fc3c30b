-- Modules are loaded on first use, so that a command starts quickly.
local preinline = require("preinline")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

describe("loading on first use", function()
  it("finds each of the library's functions", function()
    for name, value in pairs(preinline) do
      if type(value) == "function" then
        local _, message = pcall(value, true, true, true)
        assert.not_matches("base/lazy.lua", tostring(message), 1, true, name)
        assert.not_matches("module '.*' not found", tostring(message), name)
      end
    end
  end)

  it("finds them after a script has changed Lua's path", function()
    local script =
      'local preinline = require("preinline"); package.path = ""; print(preinline.merge({ ... }):info().contexts)'
    local scratch <close> = support.scratch()
    local words = { "lua5.4", scratch:write("script.lua", script), scratch:write("calls.prof", CALLS) }
    assert.equal("6\n", support.must(words))
  end)

  it("leaves out of a plain run what only other commands and outputs need", function()
    local scratch <close> = support.scratch()
    local script = [[
package.path = "./?.lua;" .. package.path
require("preinline")
require("preinline.cli").main(arg)
for name in pairs(package.loaded) do
  io.stderr:write(name, "\n")
end]]
    local calls = scratch:write("calls.prof", CALLS)
    local loaded = support.shell({ "lua5.4", scratch:write("run.lua", script), "lean", calls }).stderr
    assert.matches("preinline.engine\n", loaded, 1, true)
    for _, module in ipairs({ "experiment", "optimize", "record", "verify", "report.tree", "cli.merge" }) do
      assert.not_matches("preinline." .. module, loaded, 1, true)
    end
  end)
end)
