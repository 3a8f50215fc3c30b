-- What `diff` says about stored summaries, and about very deep contexts.
local formats = require("spec.support.formats")
local preinline = require("preinline")
local support = require("spec.support")
local wire = require("spec.support.wire")

describe("a diff of stored summaries", function()
  local TEXT <const> = "[f]:101:5\n 1: 100\n 2: 1\n"
  local plain = formats.convert(TEXT)

  -- Every figure of this profile's summary but the cutoffs takes one byte.
  local function with_byte(at, value)
    local payload = wire.section(plain, wire.SUMMARY).payload
    return wire.change(
      plain,
      wire.SUMMARY,
      { payload = payload:sub(1, at - 1) .. string.char(value) .. payload:sub(at + 1) }
    )
  end

  local function diff(a, b)
    return formats.parse(a):diff(formats.parse(b))
  end

  it("names each figure that differs, though the thresholds agree", function()
    for at, change in pairs({
      { figure = "total", a = 101 },
      { figure = "max_count", a = 100 },
      { figure = "max_head", a = 5 },
      { figure = "num_counts", a = 2 },
      { figure = "num_functions", a = 1 },
      [9] = { figure = "min_count", cutoff = 10000, a = 100 },
      [10] = { figure = "num_counts", cutoff = 10000, a = 1 },
    }) do
      change.b = 120
      for _, first in ipairs({ plain, TEXT }) do
        local found = diff(first, with_byte(at, 120))
        assert.same({ { "summary" }, { change } }, { found.settings, found.summary })
      end
    end
  end)

  it("names a cutoff that one file lacks", function()
    local other = with_byte(7, 0x91)
    assert.same({ figure = "min_count", cutoff = 10000, a = 100 }, diff(plain, other).summary[1])
    assert.same({ figure = "min_count", cutoff = 10001, b = 100 }, diff(plain, other).summary[3])
    assert.same({}, diff(TEXT, other).settings)
  end)

  it("says nothing of what follows from the records", function()
    local found = diff(plain, formats.convert("[f]:900:1\n 1: 900\n"))
    assert.same({ {}, {} }, { found.settings, found.summary })
  end)

  it("shows in the command's text, JSON and status", function()
    local scratch <close> = support.scratch()
    local a, b = scratch:write("a.prof", plain), scratch:write("b.prof", with_byte(9, 120))
    local result = support.preinline("diff", a, b, "--exit-code")
    assert.equal(1, result.status)
    assert.matches("differ in summary\n.*100  120  min count at 1%%\n", result.stdout)
    assert.same({ { figure = "min_count", cutoff = 10000, a = 100, b = 120 } }, support.json("diff", a, b).summary)
  end)
end)

describe("a diff of very deep contexts", function()
  local context = "main:3 @ " .. ("f:1 @ "):rep(300) .. "g:2.1 @ leaf"
  local deep = preinline.new()
  deep:add(context)

  it("gives them whole, by index or by pairs, after the profiles are closed", function()
    local a, b = preinline.new(), deep:clone()
    local indexed, copied, copy = a:diff(b).contexts[1], a:diff(b).contexts[1], {}
    a:close()
    b:close()
    collectgarbage()
    assert.is_nil(indexed.stranger)
    assert.equal(context, indexed.context)
    for key, value in pairs(copied) do
      copy[key] = value
    end
    assert.same(indexed, copy)
  end)

  it("leaves out their outer frames in the command's text alone", function()
    local scratch <close> = support.scratch()
    local a, b = scratch:write("a.txt", "[main]:1:0\n 1: 1\n"), scratch:write("b.prof", deep:serialize())
    assert.matches("... @ g:2.1 @ leaf\n", support.preinline("diff", a, b).stdout, 1, true)
    assert.equal(context, support.json("diff", a, b).contexts[2].context)
  end)
end)
