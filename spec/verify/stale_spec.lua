-- verify after the source was edited.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")

-- Only a mark inlines `first` or `second`.
local SOURCE <const> = [[
volatile int sink;
void outside(void), added(void);
#define TEN(x) x x x x x x x x x x
void first(void) { TEN(TEN(TEN(sink += 3;))) }
void second(void) { TEN(TEN(TEN(sink ^= 5;))) }
void small(void) { sink = 1; }
void top(void) {

  first();
  outside();
  second();
  small();
}
]]

-- Each call's line offset is its probe's index too.
local PROFILE <const> = ([[
top:16:0
 1: 2
 3: 2 outside:2
 5: 2 small:2
 2: first:5
  1: 5
  !CFGChecksum: 4294967295
  !Attributes: 2
 4: second:5
  1: 5
  !CFGChecksum: 4294967295
  !Attributes: 2
 !CFGChecksum: %d
]]):format(binaries.checksum(4))

describe("verify after an edit", function()
  local scratch
  setup(function()
    scratch = support.scratch()
    for kind, text in pairs({ probes = PROFILE, lines = PROFILE:gsub(" +!CFG[^\n]*\n", "") }) do
      local profile <close> = assert(preinline.parse(text))
      profile:set_flags({ preinlined = true })
      assert(profile:write(scratch:path(kind .. ".prof")))
    end
  end)
  teardown(function()
    scratch:close()
  end)

  -- The verdict, and the number of marks that clang says it followed.
  local function rebuild(kind, source, flags)
    scratch:write("app.c", source)
    local remarks = binaries.run(
      scratch,
      ("clang-22 -O2 -g -shared -fPIC -fno-semantic-interposition %s %s -fprofile-sample-use=%s.prof %s 2>&1"):format(
        kind == "probes" and binaries.PROBES or "-fdebug-info-for-profiling",
        flags or "",
        kind,
        "-Rpass=sample-profile-inline app.c -o app.so"
      )
    )
    local profile <close> = assert(preinline.read(scratch:path(kind .. ".prof")))
    local binary <close> = assert(preinline.binary(scratch:path("app.so")))
    local verdict = assert(preinline.verify(profile, binary, { calls = { "top:3 @ outside", "top:5 @ small" } }))
    return verdict, select(2, remarks:gsub("remark: '%a+' inlined into 'top'", ""))
  end

  local ADDED <const> = SOURCE:gsub("  first%(%);", "  added();\n%0")

  for _, case in ipairs({
    { "probes", "", 2 },
    { "probes", "-mllvm -salvage-stale-profile=false", 0 },
    { "lines", "", 0 },
    { "lines", "-mllvm -salvage-stale-profile", 2 },
  }) do
    local kind, flags, followed = table.unpack(case)
    it(("honours what clang matched when a call is added, with %s %s #llvm"):format(kind, flags), function()
      local verdict, remarks = rebuild(kind, ADDED, flags)
      assert.same({ followed, followed }, { remarks, verdict.honoured })
      assert.equal(followed == 0 and "stale" or nil, (verdict.refused[1] or {}).cause)
      assert.same({ { name = "top", samples = 6 } }, verdict.stale)
      assert.same({ "call", "inlined" }, { verdict.outcomes[1].outcome, verdict.outcomes[2].outcome })
    end)
  end

  for _, kind in ipairs({ "probes", "lines" }) do
    it("finds nothing stale when only other functions moved, with " .. kind .. " #llvm", function()
      local verdict = rebuild(kind, "int before(void) {\n  return 1;\n}\n" .. SOURCE)
      assert.same({ 2, 0, {} }, { verdict.honoured, verdict.stale_samples, verdict.stale })
    end)
  end

  it("finds nothing stale when a call leaves no code, and another of the same callee stays #llvm", function()
    scratch:write("folded.prof", "top:9:9\n 1: 9 maybe:9\n")
    local verdict = rebuild(
      "folded",
      [[
volatile int sink;
void maybe(int x) { if (x) sink = x; }
void top(int x) {
  maybe(0);
  maybe(x);
}
]]
    )
    assert.same({}, verdict.stale)
  end)

  it("sees calls change places, which leaves the checksum as it was #llvm", function()
    local verdict, remarks = rebuild("probes", (SOURCE:gsub("(first%(%);)(.*)(second%(%);)", "%3%2%1")))
    assert.same({ remarks, "top" }, { verdict.honoured, verdict.stale[1].name })
  end)

  it("follows a callee to its new name #llvm", function()
    local verdict = rebuild("probes", (SOURCE:gsub("small", "little")))
    assert.same({ "inlined", "small" }, { verdict.outcomes[2].outcome, verdict.stale[1].name })
  end)

  it("gives the stale share of the samples, as a warning too #llvm", function()
    rebuild("probes", ADDED)
    local result = support.preinline("verify", scratch:path("probes.prof"), scratch:path("app.so"), "--strict")
    assert.equal(1, result.status)
    assert.matches("\n37.5%% of the samples are stale: 6 of 16, in 1 function\n.*\n +6 +top\n", result.stdout)
    assert.matches("warning: 37.5%% of the samples", result.stderr)
  end)
end)
