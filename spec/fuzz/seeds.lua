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
elseif target == "probes" then
  -- A descriptor, and a record with a sentinel, a call and one inlinee. An odd length is read as big-endian.
  local inlinee = string.pack("<I8", 2) .. "\1\0" .. "\1\192\4\3"
  local record = string.pack("<I8", 1) .. "\2\1" .. string.pack("<BBI8", 0, 0x20, 1) .. "\2\130\5" .. "\2" .. inlinee
  seeds = { string.pack("<I8I8s1", 1, 0xffffffff, "main.llvm.1"), record }
end

for i, seed in ipairs(seeds) do
  support.write(("%s/seed-%d"):format(folder, i), seed)
end
