-- A program or a policy that follows a release's manual keeps working. The commands below, and the Lua files in
-- fixtures/released/manual, are the examples of 650e4d1's manual, so never bring them up to date.
local support = require("spec.support")

local function released(name)
  return support.fixture("released/" .. name)
end

-- Each example, and a pattern that its output must match. They run in order, in one folder.
-- stylua: ignore
local COMMANDS <const> = {
  { "preinline examples/demo/thirty.lua examples/demo/five.txt --format text -o -", "^main:" },
  { "preinline llvm app.prof -b app --explain 'main:20 @ dig' --log decisions.csv", "main:20 @ dig.*callee_sites=1" },
  { "preinline compare llvm llvm:growth_limit=3,limit_min=0 hotness --profile app.prof -b app", "policies differ" },
  { "preinline sweep llvm app.prof -b app --vary growth_limit=3,6,12 --vary cold_cutoff=990000,999999",
    "=12,cold_cutoff=999999" },
  { "preinline compare llvm balanced --profile app.prof -b app --measure './measure {flags}' "
    .. "--baseline no-profile", "no%-profile" },
  { "preinline tune lean app.prof -b app --measure './measure {flags}' --minimize text "
    .. "--limit 'instructions<=1.005x' --baseline llvm --budget 24 -o tuned.lua && cat tuned.lua", 'extends = "lean"' },
  { "preinline balanced app.prof -b app --report decisions.html && cat decisions.html", "push_move" },
  { "preinline balanced app.prof -b app --report built.html --rebuilt app-rebuilt && cat built.html", "honoured" },
  { "preinline compare llvm balanced --profile app.prof -b app --report both.html && cat both.html", "push_move" },
  { "preinline sweep llvm app.prof -b app --vary growth_limit=3,6,12 --measure './measure {flags}' "
    .. "--report sweep.html && cat sweep.html", "growth_limit" },
  { "preinline merge today.prof --weighted-input 3,peak.prof --merge-cold --compress -o all.prof "
    .. "&& preinline show all.prof", "Samples +29,951,288" },
  { "preinline merge all.prof --format text", "%[main" },
  { "preinline merge all.prof --symbols module.ll --summary-from release.prof -o module.prof "
    .. "&& preinline show module.prof", "explore" },
  { "find hosts -name '*.prof' | sort >hosts.txt && examples/scripts/merge-tree hosts.txt all.prof --merge-cold "
    .. "--compress && preinline show all.prof", "pop_move" },
  { "preinline show examples/demo/maze.prof", "pop_move" },
  { "preinline show examples/demo/maze.prof --folded", "main;solve" },
  { "preinline diff last-week.prof today.prof --top 5", "Similarity +100" },
  { "preinline imports module/profile.txt --symbols module/module.ll", "import" },
  { "preinline imports module/profile.txt --symbols module/module.ll --hotness manual/hotness.lua", "import" },
  { "preinline verify marked.prof app-rebuilt", "honoured" },
  { "preinline verify marked.prof app-rebuilt --join decisions.csv -o labelled.csv && cat labelled.csv", ",outcome," },
  { "preinline verify marked.prof app-rebuilt --json > refused.json && preinline examples/policies/feedback.lua "
    .. "app.prof -b app --set reports=refused.json -o second.prof", "second%.prof" },
  { "preinline manual/readme.lua app.prof -b app", "samples per byte" },
  { "preinline manual/policies.lua app.prof -b app --set samples_per_byte=3", "samples per byte" },
  { "preinline manual/compiler.lua app.prof -b app -o steered.prof", "no samples are cold" },
  { "preinline manual/never.lua app.prof -b app -o never.prof", "never%.prof" },
  { "lua5.4 manual/binaries.lua", "^%d+" },
  { "lua5.4 manual/library.lua && preinline show build/small.prof", "^%d+\tmain" },
  { [[(echo 'local preinline = require "preinline" local profile = preinline.read("app.prof")'; cat manual/sweep.lua;]]
    .. [[echo 'print(#sweep.runs, sweep.runs[3].measured.bytes)') | lua5.4 -]], "^3\t%d+" },
  { [[(echo 'return { params = { share = 1, bytes = 10, by = "entry" },'; cat manual/ranges.lua; echo '}') >ranges.lua]]
    .. " && preinline ranges.lua app.prof", "inlined" },
}

-- The files that the examples speak of. `measure` stands for a build whose size follows that of its profile.
local SETUP <const> = [[
  set -e
  mkdir bin build hosts
  ln -s "$ROOT/examples" "$ROOT/spec/fixtures/released/manual" .
  ln -s "$ROOT/preinline.lua" bin/preinline
  for name in app today peak release last-week hosts/a hosts/b; do cp examples/demo/maze.prof $name.prof; done
  printf '#!/bin/sh\necho text=$(cat "${1#*=}" 2>/dev/null | wc -c) instructions=1000\n' >measure
  chmod +x measure
  FLAGS="-O2 -g -fpseudo-probe-for-profiling"
  clang-22 $FLAGS -fno-omit-frame-pointer examples/demo/maze.c -o app
  clang-22 $FLAGS -S -emit-llvm examples/demo/maze.c -o module.ll
  preinline llvm app.prof -b app -o marked.prof
  clang-22 $FLAGS -fprofile-sample-use=marked.prof examples/demo/maze.c -o app-rebuilt
  cp -r "$ROOT/spec/fixtures/imports/flat-marked-probe" module
  cd module && clang-22 -O2 -fpseudo-probe-for-profiling -Xclang -disable-llvm-passes -S -emit-llvm module.c
]]

describe("the released manual's example #llvm #parallel #slow #long", function()
  local scratch = support.scratch()

  local function run(line)
    local paths = 'PATH=$PWD/bin:$PATH LUA_PATH="$ROOT/lua/?.lua;$ROOT/lua/?/init.lua;;" LUA_CPATH="$BUILD/?.so;;"'
    local start = 'export ROOT=$PWD BUILD="$(realpath "${BUILD:-build}")"; cd %s; export %s\n'
    return support.must(start:format(support.quote(scratch.folder), paths) .. line)
  end

  lazy_setup(function()
    run(SETUP)
  end)

  for _, example in ipairs(COMMANDS) do
    it("runs: " .. example[1]:gsub("#", ""), function()
      assert.matches(example[2], run(example[1]))
    end)
  end
end)

describe("a policy of fa9da98", function()
  for _, name in ipairs({ "policy", "balanced" }) do
    it(("gives the same profile: %s.lua"):format(name), function()
      local result =
        support.preinline(released(name .. ".lua"), released("maze.prof"), "--no-mend", "--format", "text", "-o", "-")
      assert.equal(support.read(released("expected/" .. name .. ".txt")), result.stdout)
    end)
  end
end)

describe("a script that gives a run one binary as `binary`", function()
  it("finds it in `run.binary`, and sizes in bytes", function()
    local preinline = require("preinline")
    local scratch <close> = support.scratch()
    local source = scratch:write("app.c", "int work(int x) { return x + 1; }\nint main(void) { return work(0); }\n")
    support.must({ "gcc", "-g", source, "-o", scratch:path("app") })
    local binary <close> = assert(preinline.binary(scratch:path("app")))
    local profile <close> = assert(preinline.parse("[main]:9:1\n 0: 9 work:9\n[main:0 @ work]:9:9\n 0: 9\n"))
    local seen
    local policy = {
      extends = "all",
      setup = function(run)
        seen = run.binary
      end,
    }
    local result = assert(preinline.run(profile, policy, { binary = binary }))
    assert.equal(binary, seen)
    assert.equal("bytes", result.size_unit)
  end)
end)
