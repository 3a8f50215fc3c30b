-- Every format, from LLVM to us and from us to LLVM.
local formats = require("spec.support.formats")
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")
local wire = require("spec.support.wire")

describe("llvm-profdata", function()
  local scratch = support.scratch()
  teardown(function()
    scratch:close()
  end)

  local function llvm(bytes, ...)
    local output = scratch:path("out")
    support.must({ "llvm-profdata-22", "merge", "--sample", scratch:write("in", bytes), "-o", output, ... })
    return support.read(output)
  end

  -- LLVM lists metadata in hash order, and drops attributes that we keep; its content is checked through text.
  local function sections(bytes)
    local list = wire.unpack(bytes)
    table.remove(list)
    -- LLVM forgets the flag for unique names under MD5, and lets the summary's total wrap.
    list[2].flags = list[2].flags & ~(list[2].flags << 2 & 1 << 34)
    if wire.decode(list[1].payload)[1] == -1 then
      list[1].payload = nil
    end
    return list
  end

  local FLAGS <const> = { compress = "--compress-all-sections", md5 = "--use-md5", split = "--split-layout" }
  local EACH_OPTION <const> = { {}, { "compress" }, { "md5" }, { "split" } }
  local NONE_AND_ALL <const> = { {}, { "compress", "md5", "split" } }

  local function check_both_ways(text, label, variants)
    local expected = llvm(text, "--text")
    local info = formats.parse(text):info()
    assert.equal(expected, formats.text(text), label)

    for _, variant in ipairs(variants) do
      local options, flags = {}, { text:find(": vtables ") and "--extbinary-write-vtable-type-prof" or "--extbinary" }
      for _, option in ipairs(variant) do
        if option ~= "split" or info.layout == "nested" then
          options[option], flags[#flags + 1] = true, FLAGS[option]
        end
      end
      local where = label .. " " .. table.concat(flags, " ")
      local ours, theirs = formats.convert(text, options), llvm(text, table.unpack(flags))
      if not options.compress then
        local wanted, got = sections(theirs), sections(ours)
        wanted[1].payload = got[1].payload and wanted[1].payload
        assert.same(wanted, got, where)
      end
      assert.equal(options.md5 and formats.text(ours) or expected, llvm(ours, "--text"), where)
      local keeps_attributes = info.layout == "contexts" or info.preinlined
      local held = keeps_attributes and formats.text(ours) or formats.text(ours):gsub(" +!Attributes: %d+\n", "")
      assert.equal(held, formats.text(theirs), where)
    end

    if info.layout == "nested" and not info.probe_based then
      local ours, theirs = formats.convert(text, { format = "binary" }), llvm(text, "--binary")
      assert.equal(formats.text(ours), formats.text(theirs), label)
      assert.equal(formats.text(ours), llvm(ours, "--text"), label)
    end
  end

  local function corpus(folder)
    return support.must({ "find", support.shared .. "/corpus/llvm/" .. folder, "-type", "f" }):gmatch("[^\n]+")
  end

  it("agrees on the samples of each feature #llvm", function()
    for _, kind in ipairs({ "plain", "nested", "contexts" }) do
      check_both_ways(samples[kind], kind, EACH_OPTION)
    end
    assert.equal(llvm(samples.plain, "--binary"), formats.convert(samples.plain, { format = "binary" }))
  end)

  it("agrees on random profiles #llvm", function()
    for seed = 1, 4 do
      local kind = { contexts = seed & 1 ~= 0, probes = seed & 2 ~= 0, attributes = seed > 1 }
      check_both_ways(table.concat(samples.random_records(support.random(seed), kind)), "seed " .. seed, NONE_AND_ALL)
    end
  end)

  it("agrees on gcov #llvm", function()
    local func = { name = 0, head = 1, lines = { { site = 0, count = 9 } } }
    for _, bytes in ipairs({ samples.gcov, wire.gcov({ "f" }, { func, func }) }) do
      assert.equal(llvm(bytes, "--text"), formats.text(bytes))
    end
  end)

  it("agrees on symbol lists and flags #llvm", function()
    local symbols = "--prof-sym-list=" .. scratch:write("symbols", "zeta\ncold\n")
    local theirs = llvm(samples.plain, symbols, "--gen-partial-profile", "--profile-isfs")
    assert.equal(theirs, formats.convert(theirs))
    for pass, name in pairs({ base = "Base", pass1 = "Pass1", pass2 = "Pass2", pass3 = "Pass3", last = "PassLast" }) do
      assert.equal(llvm(theirs, "--text", "--fs-discriminator-pass=" .. name), formats.text(theirs, { fs_pass = pass }))
    end
  end)

  it("agrees on each valid profile in LLVM's tests #llvm #shared #long", function()
    local count = 0
    for path in corpus("valid") do
      check_both_ways(support.read(path), path, NONE_AND_ALL)
      count = count + 1
    end
    assert.is_true(count > 0)
  end)

  it("agrees on the line of each invalid one #llvm #shared", function()
    local lines = {}
    for path in corpus("invalid") do
      lines[path:match("([^/]*)%.prof$")] = tonumber(select(2, preinline.read(path)):match("%.prof:(%d+): "))
    end
    assert.same({ bad_discriminator_value = 2, bad_fn_header = 1, bad_line_values = 2, bad_sample_line = 3 }, lines)
  end)
end)
