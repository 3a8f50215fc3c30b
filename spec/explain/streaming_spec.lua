-- The records that C writes straight to JSON and CSV, or makes on demand: they must equal the tables that scripts get.
local dkjson = require("dkjson")
local formats = require("spec.support.formats")
local preinline = require("preinline")
local random_contexts = require("spec.support.random_contexts")
local support = require("spec.support")

local CALLS = require("spec.support.calls")

-- stylua: ignore
local PIECES <const> = {
  "a", "sixteen plain bytes", " ", '"', "\\", "/", ",", ";", "\n", "\t", "\1", "\127",
  "é", "\u{2028}", "\u{1F600}", "=",
}

local function random_text(random)
  local pieces = { "x" }
  for i = 2, random(12) do
    pieces[i] = PIECES[random(#PIECES)]
  end
  return table.concat(pieces) .. "x"
end

local function as_tables(list)
  return table.move(list, 1, #list, 1, {})
end

describe("records", function()
  local scratch

  before_each(function()
    scratch = support.scratch()
  end)

  after_each(function()
    scratch:close()
  end)

  it("keep any reason in a log, as another reader of JSON or CSV sees it", function()
    local readers = {
      ["log.jsonl"] = function(text)
        return coroutine.wrap(function()
          for line in text:gmatch("[^\n]+") do
            coroutine.yield(assert(dkjson.decode(line)).reason)
          end
        end)
      end,
      ["log.csv"] = function(text)
        local cells = text:gsub('""', "\2"):gmatch(',false,("?)(x.-x)%1,f%l,f%l,')
        return function()
          local _, reason = cells()
          return reason and reason:gsub("\2", '"')
        end
      end,
    }
    for seed = 1, support.seeds(20) do
      for name, reasons_in in pairs(readers) do
        local profile <close>, random, given, read =
          formats.parse((random_contexts(seed))), support.random(seed), {}, {}
        assert(preinline.observe(profile, function()
          given[#given + 1] = random_text(random)
          return false, given[#given]
        end, { log = scratch:path(name) }))
        for reason in reasons_in(support.read(scratch:path(name))) do
          read[#read + 1] = reason
        end
        assert.same(given, read)
      end
    end
  end)

  it("have numbers as Lua prints them", function()
    for _, size in ipairs({ 0.1, 2.0, 1 / 3, 1e15, 1e-7, 12345678901234.5 }) do
      local profile <close> = formats.parse(CALLS)
      local policy = {
        size = function()
          return size
        end,
        should_inline = function()
          return false
        end,
      }
      assert(preinline.observe(profile, policy, { log = scratch:path("log.jsonl") }))
      local written = support.read(scratch:path("log.jsonl")):match('"size":([^,]*)')
      assert.equal(tonumber(tostring(size)), tonumber(written))
    end
  end)

  it("explain alike as tables, on demand and in --json", function()
    for seed = 1, support.seeds(6) do
      local text, found = random_contexts(seed), {}
      for _, lazy in ipairs({ false, true }) do
        local profile <close> = formats.parse(text)
        found[lazy] = as_tables(assert(preinline.observe(profile, "llvm", { explain = "*", lazy = lazy })).explanations)
      end
      assert.same(found[false], found[true])
      local printed = support.json("llvm", scratch:write("raw.prof", text), "--explain", "*").explanations
      assert.same(dkjson.decode(dkjson.encode(found[false])), printed)
    end
  end)

  it("list the same differences as tables, on demand and in --json", function()
    local deep = ("f:1 @ "):rep(200) .. "g"
    local a, b = random_contexts(1) .. ("[%s]:1:0\n 1: 1\n"):format(deep), random_contexts(3)
    local first <close> = formats.parse(a)
    local second <close> = formats.parse(b)
    local tables, lazy = first:diff(second).contexts, first:diff(second, { lazy = true }).contexts
    local printed = support.json("diff", scratch:write("a", a), scratch:write("b", b), "--top", 0).contexts
    assert.same({ #tables, #tables }, { #lazy, #printed })
    local contexts = {}
    for index, change in ipairs(printed) do
      contexts[change.context] = true
      assert.same({ change.context, change.context }, { tables[index].context, lazy[index].context })
      assert.same({ change, change }, { tables[index], (dkjson.decode(dkjson.encode(lazy[index]))) })
    end
    assert.is_true(contexts[deep])
  end)

  it("that are made on demand raise an error once their profile is closed", function()
    local profile = formats.parse(CALLS)
    local explanations = assert(preinline.observe(profile, "all", { explain = "*", lazy = true })).explanations
    assert.is_nil(explanations[0] or explanations[#explanations + 1])
    profile:close()
    assert.error_matches(function()
      return explanations[1]
    end, "closed")
  end)
end)
