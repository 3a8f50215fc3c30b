-- Writes the first inputs of a fuzzer: lua5.4 spec/fuzz/seeds.lua TARGET FOLDER
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local wire = require("spec.support.wire")

local target, folder = ...
local texts = { samples.plain, samples.nested, samples.contexts, support.read(support.fixture("field/chain.prof")) }
local seeds = {}

local function add_each(options)
  for _, text in ipairs(texts) do
    seeds[#seeds + 1] = assert(preinline.parse(text)):serialize(options)
  end
end

if target == "text" then
  seeds = texts
  seeds[#seeds + 1] =
    assert(preinline.parse(assert(preinline.parse(samples.nested)):serialize({ md5 = true }))):serialize({
      format = "text",
    })
elseif target == "binary" then
  add_each({ format = "binary" })
elseif target == "extbinary" then
  for _, options in ipairs({ {}, { compress = true }, { md5 = true }, { split = true } }) do
    add_each(options)
  end
  seeds[#seeds + 1] = wire.change(seeds[1], wire.SYMBOLS, { payload = "cold\0main\0" })
elseif target == "gcov" then
  seeds = { samples.gcov }
end

for i, seed in ipairs(seeds) do
  support.write(("%s/seed-%d"):format(folder, i), seed)
end
