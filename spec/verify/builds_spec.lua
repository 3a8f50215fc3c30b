-- verify on builds that spell a call's site otherwise than the profile does, or lose it.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")

local FLOW_SENSITIVE <const> = "-mllvm -enable-fs-discriminator"
local PLAIN_NAMES <const> = binaries.PROBES .. " -fno-unique-internal-linkage-names"

-- Builds with the profile, which marks every context below a base. Returns "cause outcome" for each of those, where
-- the cause of an honoured mark is "honoured", the number of marks that clang says it followed, and the verdict.
local function rebuild(source, contexts, flags, options)
  options = options or {}
  local scratch <close> = support.scratch()
  local records, bases = { options.more }, {}
  for _, context in ipairs(contexts) do
    local base = context:match("^[^:]*")
    records[#records + 1] = not bases[base] and ("[%s]:10:10\n 1: 10\n"):format(base) or nil
    records[#records + 1] = ("[%s]:10:10\n 1: 10\n !Attributes: 2\n"):format(context)
    bases[base] = true
  end
  local text = table.concat(records)
  local compile = "clang-22 -O2 -g -fdebug-info-for-profiling -fPIC -fno-semantic-interposition " .. flags
  scratch:write("app.c", source)
  if options.probes then
    local ir = binaries.run(scratch, compile .. " -S -emit-llvm app.c -o -")
    text = text:gsub("([%w_]+)(%]:10:10\n 1: 10\n)", function(name, rest)
      return ("%s%s !CFGChecksum: %s\n"):format(name, rest, ir:match('i64 (%d+), !"' .. name .. '"') or 1)
    end)
  end
  local made <close> = assert(preinline.parse(text, { fs_discriminators = options.flagged }))
  made:set_flags({ preinlined = true })
  made:nest()
  assert(made:write(scratch:path("app.prof"), { format = options.format }))
  local remarks =
    binaries.run(scratch, compile .. " -fprofile-sample-use=app.prof -Rpass=sample-profile-inline -shared app.c 2>&1")

  local profile <close> = assert(preinline.read(scratch:path("app.prof")))
  local binary <close> = assert(preinline.binary(scratch:path("a.out")))
  local verdict = assert(preinline.verify(profile, binary, { calls = contexts }))
  local causes, found = {}, {}
  for _, refusal in ipairs(verdict.refused) do
    causes[refusal.context] = refusal.cause
  end
  for index, context in ipairs(contexts) do
    found[index] = (causes[context] or "honoured") .. " " .. verdict.outcomes[index].outcome
  end
  assert.same({}, verdict.stale)
  return found, select(2, remarks:gsub("remark: [^\n]* inlined into", "")), verdict
end

-- Only a mark inlines `big`, whose calls have the discriminators 0, 1 and 2.
local ONE_LINE <const> = [[
volatile int sink;
#define TEN(x) x x x x x x x x x x
static int big(int x) { TEN(TEN(sink += x;)) return sink; }
int small(int x) { return sink * x; }
int top(int x) {
  int sum = big(x) + big(x + 1) + big(x + 2);
  return small(sum) + small(x);
}
int (*keep)(int) = big;
]]

describe("verify with flow-sensitive discriminators", function()
  it("goes by the build, since a text profile has no flag #llvm", function()
    local found, followed = rebuild(ONE_LINE, { "top:1.1 @ big" }, FLOW_SENSITIVE, { format = "text" })
    assert.same({ { "honoured inlined" }, 1 }, { found, followed })
  end)

  it("goes by the build when only the profile has them #llvm", function()
    local found, followed = rebuild(ONE_LINE, { "top:1.1 @ big" }, "", { flagged = true })
    assert.same({ { "honoured inlined" }, 1 }, { found, followed })
  end)

  it("ignores the bits that later passes add to a site #llvm", function()
    local contexts = { "top:1.2 @ big", "top:1.4098 @ big", "top:1.257 @ big" }
    local more = "[top]:5:0\n 2.8193: 5 small:5\n"
    local found, followed, verdict = rebuild(ONE_LINE, contexts, FLOW_SENSITIVE, { flagged = true, more = more })
    assert.same({ { "honoured inlined", "honoured inlined", "honoured inlined" }, 2 }, { found, followed })
    assert.equal("top:2.8193 @ small", verdict.inlined_anyway[1].context)
  end)
end)

describe("verify of a line-based profile on a build with probes", function()
  it("takes no probe's index for a line #llvm", function()
    -- The last call of `big` has probe 4.
    local found, followed = rebuild(ONE_LINE, { "top:1.2 @ big", "top:4 @ big" }, PLAIN_NAMES)
    assert.same({ { "honoured inlined", "unknown gone" }, 1 }, { found, followed })
  end)

  it("knows a static function without the suffix that probes give it #llvm", function()
    local found, followed = rebuild(ONE_LINE, { "_Z3topi:1.1 @ _ZL3bigi" }, binaries.PROBES .. " -x c++")
    assert.same({ { "honoured inlined" }, 1 }, { found, followed })
  end)
end)

describe("verify of calls made by jumps", function()
  local SOURCE <const> = [[
volatile int sink;
int outside(int);
__attribute__((noinline)) int never(int x) { return x * sink; }
__attribute__((noinline)) int pointed_at(int x) { return x + sink; }
__attribute__((const)) int unused(int x);
static int wrapper(int x) {
  return outside(x);
}
int plain(int x) {
  return never(x + 1);
}
int conditional(int x) {
  if (x > 3)
    return never(x);
  (void)unused(x);
  return sink;
}
int merged(int x) {
  if (x > 3) { sink = 1;
    return never(x); }
  sink = 2;
  return never(x);
}
int wrapped(int x) {
  if (x)
    return wrapper(x);
  return sink;
}
int indirect(int x, long (*to)(long)) {
  return to(x);
}
]]
  -- A caller, the call's line and probe, the rest of the context, and what becomes of it.
  local CALLS <const> = {
    { "plain", 1, 2, "never", "never-inlined call" },
    { "conditional", 2, 3, "never", "never-inlined call" },
    { "conditional", 3, 5, "unused", "call-gone gone" },
    { "merged", 2, 3, "never", "never-inlined call" },
    { "merged", 4, 5, "never", "never-inlined call" },
    { "wrapped", 2, 3, "wrapper", "honoured inlined" },
  }

  for _, probes in ipairs({ false, true }) do
    it("finds each at its site, with " .. (probes and "probes" or "lines") .. " #llvm", function()
      local contexts, expected = {}, {}
      for index, call in ipairs(CALLS) do
        contexts[index], expected[index] = ("%s:%d @ %s"):format(call[1], call[probes and 3 or 2], call[4]), call[5]
      end
      contexts[#contexts + 1] = contexts[#contexts] .. (probes and ":2" or ":1") .. " @ outside"
      expected[#expected + 1] = "external call"
      contexts[#contexts + 1] = probes and "indirect:2 @ pointed_at" or "indirect:1 @ pointed_at"
      expected[#expected + 1] = probes and "indirect call" or "never-inlined call"
      local found, followed = rebuild(SOURCE, contexts, probes and PLAIN_NAMES or "", { probes = probes })
      assert.same({ expected, 1 }, { found, followed })
    end)
  end
end)
