-- The llvm and replay policies against llvm-profgen 22 itself.
local preinline = require("preinline")
local random_contexts = require("spec.support.random_contexts")
local support = require("spec.support")

local SEEDS <const> = support.seeds(60)

local FLAGS <const> = {
  hot_threshold = "--sample-profile-hot-inline-threshold",
  cold_threshold = "--sample-profile-cold-inline-threshold",
  previous_multiplier = "--csspgo-preinliner-multiplier-for-previous-inlining",
  growth_limit = "--sample-profile-inline-growth-limit",
  limit_min = "--sample-profile-inline-limit-min",
  limit_max = "--sample-profile-inline-limit-max",
  cold_cutoff = "--profile-summary-cutoff-cold",
}

-- Each makes its parameter bite on profiles whose sizes are a few lines.
local SETTINGS <const> = {
  {},
  { hot_threshold = 1 },
  { hot_threshold = 0, cold_threshold = 4 },
  { hot_threshold = 0, previous_multiplier = 5 },
  { growth_limit = 2, limit_min = 0 },
  { growth_limit = 0, limit_min = 17 },
  { limit_max = 12, limit_min = 0 },
  { cold_cutoff = 991000 },
}

describe("llvm-profgen 22 #slow #llvm", function()
  local scratch, app

  lazy_setup(function()
    scratch = support.scratch()
    app = scratch:path("app")
    support.must({
      "clang-22",
      "-O2",
      "-g",
      "-fpseudo-probe-for-profiling",
      support.fixture("field/app.c"),
      "-o",
      app,
    })
  end)

  lazy_teardown(function()
    scratch:close()
  end)

  local function llvm_text(input, binary, params, ...)
    local words = { "llvm-profgen-22", "--llvm-sample-profile=" .. input, "--binary=" .. binary, "--format=text", ... }
    for name, value in pairs(params) do
      words[#words + 1] = ("%s=%d"):format(FLAGS[name], value)
    end
    words[#words + 1] = "--output=" .. scratch:path("llvm.txt")
    local result = support.shell(words)
    return result.status == 0 and support.read(scratch:path("llvm.txt")) or nil
  end

  local function compare(profile_text, policy, params, layout)
    local expected = llvm_text(
      scratch:write("in.txt", profile_text),
      app,
      params,
      "--use-context-cost-for-preinliner=0",
      "--gen-cs-nested-profile=" .. (layout == "nested" and 1 or 0),
      "--csspgo-replay-preinline=" .. (policy == "replay" and 1 or 0)
    )
    local profile <close> = assert(preinline.parse(profile_text))
    local result = assert(preinline.run(profile, policy, { params = params, layout = layout, mend = false }))
    return profile:serialize({ format = "text" }), expected, result
  end

  it("gives the same profile on random contexts, under each parameter and in both layouts", function()
    local inlined, declined = 0, 0
    for seed = 1, SEEDS do
      local layout = seed % 3 == 0 and "contexts" or "nested"
      local policy = seed % 7 == 0 and "replay" or "llvm"
      local ours, expected, result =
        compare(random_contexts(seed, { recursion = false }), policy, SETTINGS[seed // 2 % #SETTINGS + 1], layout)
      assert.equal(expected, ours, "seed " .. seed)
      inlined, declined = inlined + result.inlined, declined + result.candidates - result.inlined
    end
    assert.is_true(inlined > SEEDS and declined > SEEDS)
  end)

  it("gives the same profile with recursion, unless it has lost samples that we keep", function()
    local function mass(text)
      local profile <close> = assert(preinline.parse(text))
      return profile:info().samples + profile:info().heads
    end
    -- llvm-profgen loses samples on about a quarter of these profiles, so seeds are drawn until enough are compared.
    local seed, same = 0, 0
    while same < SEEDS do
      seed = seed + 1
      assert(seed <= 1.5 * SEEDS + 10, "llvm-profgen kept the samples of too few profiles")
      local input = random_contexts(seed)
      local ours, expected = compare(input, "llvm", SETTINGS[seed // 2 % #SETTINGS + 1], "contexts")
      assert.equal(mass(input), mass(ours), "seed " .. seed)
      -- llvm-profgen can also crash here.
      if expected and mass(expected) == mass(input) then
        assert.equal(expected, ours, "seed " .. seed)
        same = same + 1
      end
    end
  end)

  it("breaks full ties the same way", function()
    local records = { "[main]:100:1\n 1: 1\n[rare]:1:1\n 1: 1\n" }
    for site = 2, 40 do
      records[site] = ("[main:%d @ leaf]:100:100\n 1: 100\n"):format(site)
    end
    local ours, expected, result = compare(table.concat(records), "llvm", { limit_min = 0 }, "nested")
    assert.equal(expected, ours)
    assert.equal(11, result.inlined)
  end)

  it("leaves out the same initialisers, and drops the same record in a conflict of checksums", function()
    local initialisers = "[main]:90:30\n 1: 30\n 2: 60 __tls_init:60\n"
      .. "[main:2 @ __tls_init]:120:60\n 1: 60\n 2: 60 f:60\n"
      .. "[main:2 @ __tls_init:2 @ f]:60:60\n 1: 60\n[__cxx_global_var_init.3]:5:5\n 1: 5\n"
    for _, input in ipairs({ initialisers, support.read(support.fixture("field/same-name.prof")) }) do
      for _, layout in ipairs({ "nested", "contexts" }) do
        local ours, expected, result = compare(input, "llvm", {}, layout)
        assert.equal(expected, ours)
        assert.is_true(result.samples_dropped > 0)
        assert.equal(result.samples_in, result.samples_out + result.samples_dropped)
      end
    end
  end)

  it(
    "gives the same extbinary file, summary and flags included, on a recorded profile with its binary #stb #long",
    function()
      local binary, recorded = scratch:path("image"), support.root .. "/workloads/profiles/image.prof"
      support.must({ support.root .. "/workloads/build", "image", binary })
      support.must({
        "llvm-profgen-22",
        "--llvm-sample-profile=" .. recorded,
        "--binary=" .. binary,
        "-o",
        scratch:path("a"),
      })
      support.json("llvm", recorded, "-b", binary, "--no-mend", "-o", scratch:path("b"))
      support.must({ support.root .. "/workloads/same-profile", scratch:path("a"), scratch:path("b") })
    end
  )
end)
