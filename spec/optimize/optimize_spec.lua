local dkjson = require("dkjson")
local new_project = require("spec.optimize.project")
local support = require("spec.support")

local BUILD <const>, TRAIN <const> = "make clean all", "./app 100"

local function optimize(project, changes, ...)
  local words = { "optimize", "--build", changes.build or BUILD, "--train", changes.train or TRAIN, "--samples", 3000 }
  for _, word in ipairs({ ... }) do
    words[#words + 1] = word
  end
  return project:preinline(table.unpack(words))
end

local function optimized(project, ...)
  local result = optimize(project, {}, "--json", ...)
  assert(result.status == 0, result.stderr)
  return assert(dkjson.decode(result.stdout))
end

describe("optimize", function()
  it("refuses a wrong call before it builds", function()
    local project <close> = new_project()
    for message, words in pairs({
      ["--repeat needs --test"] = { "--repeat", 7 },
      ["-o needs a file"] = { "-o", "-" },
      ["--test needs a command"] = { "--test", " " },
      ["is one of the inputs"] = { "--policy", project:write("mine.lua", "return print"), "-o", "mine.lua" },
    }) do
      local result = optimize(project, { build = "touch built" }, table.unpack(words))
      assert.equal(2, result.status)
      assert.matches(message, result.stderr, 1, true)
    end
    assert.is_nil(project:read("built"))
  end)

  it("finds a bad policy, a bad parameter and a bad output before it builds", function()
    local project <close> = new_project()
    for message, words in pairs({
      ["leen"] = { "--policy", "leen" },
      ["min_gian"] = { "--set", "min_gian=1" },
      ["nowhere/app.prof"] = { "-o", "nowhere/app.prof" },
    }) do
      local result = optimize(project, { build = "touch built" }, table.unpack(words))
      assert.equal(1, result.status)
      assert.matches(message, result.stderr, 1, true)
      assert.matches("The tree was not touched", result.stderr)
    end
    assert.is_nil(project:read("built"))
  end)

  it("says how to get a sampler if there is none, before it builds", function()
    local project <close> = new_project()
    project:write("perf", "#!/bin/sh\necho 'No permission to enable the event' >&2; exit 255\n")
    local result = project:shell(
      'chmod +x perf; PATH="$PWD:$PATH" PREINLINE_PROFILER=/none preinline optimize --build "touch built" --train true'
    )
    assert.equal(1, result.status)
    assert.matches("No permission.*gperftools.*The tree was not touched", result.stderr)
    assert.is_nil(project:read("built"))
  end)
end)

describe("optimize #llvm #gperftools #slow", function()
  it("leaves the tree built with the profile, and says how to build and ship it", function()
    local project <close> = new_project()
    local result = optimize(project, {})
    assert.equal(0, result.status, result.stderr)
    assert.matches(
      "speed%-up +not measured.*KB in app\n.*clang inlined [1-9].*%-%-lto +would open [1-9]",
      result.stdout
    )
    assert.is_true(select(2, result.stdout:gsub("\n", "")) <= 10)
    assert.equal("", project:temporary_files())
    local verdict, optimised = project:json("verify", "preinline.prof", "app"), project:code_size()
    assert.is_true(verdict.honoured > 0)
    assert.equal(verdict.marked, verdict.honoured)

    assert.equal(0, project:shell("make clean; " .. result.stdout:match("build again +([^\n]*)")).status)
    assert.equal(optimised, project:code_size())
    assert.equal(0, project:shell(result.stdout:match("to ship +([^\n]*)") .. "\n./app 1").status)
    assert.not_matches("pseudo_probe", project:read("app"))
  end)

  it("times each build's own program in turns, and ends with the optimised one", function()
    local project <close> = new_project()
    local test = ("if %s; then printf P; else printf n; sleep 0.1; fi >>turns"):format(project.HAS_PROFILE)
    local result = optimized(project, "--test", test, "--repeat", 6, "-o", "app.prof")
    assert.equal("nP" .. ("Pn" .. "nP"):rep(3), project:read("turns"))
    assert.is_true(result.spread.low <= result.speedup and result.speedup <= result.spread.high)
    assert.is_true(result.speedup > 1)
    assert.same({ "app.prof", { project:path("app") }, 6 }, { result.profile, result.binaries, result.rounds })
    assert.is_true(result.samples_used >= 3000 and result.verify.honoured > 0)
    assert.equal(project:code_size(), result.text)
    assert.not_equal(result.text_before, result.text)
    assert.equal(0, project:shell(project.HAS_PROFILE .. " && make -q all").status)
  end)

  it("inlines across files with --lto", function()
    local project <close> = new_project()
    local result = optimized(project, "--lto")
    assert.equal(0, result.run.call_count_for_lto)
    assert.equal("preinline build --profile preinline.prof --lto -- make clean all", result.build_again)
    assert.not_matches("call[^\n]*<mix>", project:shell("objdump -d --disassemble=main app").stdout)
  end)

  it("gives clang the calls that a policy forbids #long", function()
    local project <close> = new_project()
    project:write("never.lua", 'return function() return "never" end')
    local result = optimized(project, "--policy", "never.lua")
    assert.matches("step", project:read(result.forbid_file))
    assert.matches("--forbid-file preinline.prof.forbid", result.build_again, 1, true)
    assert.matches("call[^\n]*<step>", project:shell("objdump -d --disassemble=main app").stdout)
    optimized(project)
    assert.is_nil(project:read(result.forbid_file))
  end)

  it("verifies the program that the build makes, if the training run enters a copy #long", function()
    local project <close> = new_project()
    local result = optimize(project, { train = "cp app a-copy && ./a-copy 100" }, "--json")
    assert.same({ project:path("app") }, dkjson.decode(result.stdout).binaries, result.stderr)
  end)

  it("swaps an installed library, and a program beside the trained one, outside the current folder #long", function()
    local project <close> = new_project()
    local build = [[mkdir -p ../out && $CC -O2 -shared -fPIC mix.c -o mix.so && install -m 644 mix.so ../out &&
      touch -d yesterday ../out/mix.so && $CC -O2 main.c "$PWD/../out/mix.so" -o ../out/app &&
      cp ../out/app ../out/bench]]
    local test = "for file in mix.so bench; do grep -q pseudo_probe ../out/$file && printf P || printf n; done >>turns"
      .. "; grep -q pseudo_probe ../out/app || sleep 0.1"
    local result =
      optimize(project, { build = build, train = "../out/app 100" }, "--json", "--test", test, "--repeat", 6)
    assert.equal(2, #dkjson.decode(result.stdout).binaries, result.stderr)
    assert.equal("nnPP" .. ("PPnn" .. "nnPP"):rep(3), project:read("turns"))
  end)

  it("names the user's compiler in the command that builds again #long", function()
    local project <close> = new_project()
    local line = "export CC=clang-22; preinline optimize --build %q --train %q --samples 3000"
    assert.matches("build again +CC=clang%-22 preinline build", project:shell(line:format(BUILD, TRAIN)).stdout)
  end)

  it("takes a program that the training run and the test link themselves #long", function()
    local project <close> = new_project()
    local commands = { build = "make clean main.o mix.o", train = "make -s && ./app 100" }
    local result =
      optimize(project, commands, "--json", "--test", "make -s; " .. project.HAS_PROFILE .. " || sleep 0.1")
    assert.is_true(dkjson.decode(result.stdout).verify.honoured > 0, result.stderr)
    result = optimize(project, commands)
    assert.equal(0, result.status)
    assert.matches("not verified", result.stdout)
  end)

  it("falls back on gperftools where perf fails", function()
    local project <close> = new_project()
    project:write("perf", "#!/bin/sh\nexit 255\n")
    local line = 'chmod +x perf; PATH="$PWD:$PATH" preinline optimize --build %q --train %q --samples 2000 --json'
    local result = project:shell(line:format(BUILD, TRAIN))
    assert.equal(0, result.status, result.stderr)
    result = dkjson.decode(result.stdout)
    assert.equal("gperftools", result.sampler)
    assert.is_true(result.verify.honoured > 0)
  end)

  it("works from Lua", function()
    local project <close> = new_project()
    project:write(
      "script.lua",
      ([[
        package.path = %q .. "/?.lua;" .. package.path
        local options = { build = %q, train = %q, samples = 3000, policy = function() return true end }
        local result = assert(require("preinline").optimize(options))
        print(result.profile, result.verify.honoured > 0)
      ]]):format(support.root, BUILD, TRAIN)
    )
    assert.same({ status = 0, stdout = "preinline.prof\ttrue\n", stderr = "" }, project:shell("lua5.4 script.lua"))
  end)

  it("never writes the profile over the program", function()
    local project <close> = new_project()
    assert.matches("output app is a program that was built", optimize(project, {}, "-o", "app").stderr)
    assert.equal(0, project:shell("./app 1").status)
  end)

  describe("fails, keeps the old profile and says how it left the tree #long", function()
    local HAS_PROFILE <const> = new_project().HAS_PROFILE
    local CASES <const> = {
      ["if the build fails"] = {
        build = "echo 'int x = ;' >>mix.c; make clean all",
        says = "failed with status 2.*mix.c:2.*expected expression.*as the build for recording left it",
      },
      ["if the second build fails"] = {
        build = "mkdir out && make clean all",
        says = "failed with status 1.*exists.*as the build with the new profile left it",
      },
      ["if gcc builds"] = { build = "make clean all CC=gcc", says = "gcc.*CC.*The tree" },
      ["if nothing is compiled"] = { before = "make CC=clang-22", build = "make", says = "compiled nothing.*clean" },
      ["if nothing is compiled the second time"] = { build = "make", says = "compiled nothing.*with the new profile" },
      ["if the training run fails"] = {
        train = "./app 1; echo no input >&2; exit 3",
        says = "training command failed with status 3.*no input.*is built for recording",
      },
      ["if the training run never enters the built code"] = {
        train = "seq 300000 | sort >/dev/null",
        says = "sort.*training command.*is built for recording",
      },
      ["if the training run enters an older build"] = {
        before = "preinline build -- make CFLAGS=-O1 && cp app old",
        train = "./old 100",
        says = "not in the code that %-%-build made.*/old.*is built for recording",
      },
      ["if a step warns under --strict"] = {
        build = "make clean all && cc -c -x c mix.c -o by-gcc.o",
        options = { "--strict" },
        says = "under %-%-strict.*is built for recording",
      },
      ["if the policy fails"] = {
        before = "echo 'return function() error(\"oops\") end' >mine.lua",
        options = { "--policy", "mine.lua" },
        says = "mine.lua:1: oops.*is built for recording",
      },
      ["if the test fails with no profile"] = {
        options = { "--test", "echo broken; false" },
        says = "test of the build with no profile failed.*broken.*is built with no profile",
      },
      ["if the test fails with the profile"] = {
        options = { "--test", "! " .. HAS_PROFILE },
        says = "test of the build with the new profile failed.*is built with the new profile",
      },
      ["if the result is slower"] = {
        options = { "--test", ("! %s || sleep 0.15"):format(HAS_PROFILE), "--repeat", 6 },
        says = "which is slower.*is built with the new profile",
      },
    }
    for title, case in pairs(CASES) do
      it(title, function()
        local project <close> = new_project()
        project:write("preinline.prof", "old")
        assert.equal(0, project:shell(case.before or "true").status)
        local result = optimize(project, case, table.unpack(case.options or {}))
        assert.same({ 1, "" }, { result.status, result.stdout })
        assert.matches("error: .*" .. case.says .. ".*preinline.prof is as it was", result.stderr)
        assert.equal("old", project:read("preinline.prof"))
        assert.equal("", project:temporary_files())
      end)
    end
  end)

  for step, option in pairs({ build = "--build", ["training run"] = "--train", test = "--test" }) do
    it("ends every child on Ctrl-C during the " .. step .. (step == "build" and "" or " #long"), function()
      local project <close> = new_project()
      -- A daemon in a session of its own is out of the terminal's reach.
      local commands = { ["--build"] = BUILD, ["--train"] = TRAIN, ["--test"] = "true" }
      commands[option] = "setsid sh -c 'echo $$ >daemon; exec sleep 100' & sleep 100"
      local line = "%s optimize --samples 2000 --build %s --train %s --test %s"
      line = line:format(
        support.command,
        support.quote(commands["--build"]),
        support.quote(commands["--train"]),
        support.quote(commands["--test"])
      )
      -- The pipe ends once the last of preinline's own processes has.
      local result = project:shell(
        ("{ %s & until [ -s daemon ] || ! kill -0 $!; do sleep 0.05; done; kill -INT $!; } 2>&1 | cat"):format(line)
      )
      assert.matches("interrupted. The tree is ", result.stdout)
      assert.equal(1, project:shell("kill -0 $(cat daemon)").status)
      assert.equal("", project:temporary_files())
      assert.is_nil(project:read("preinline.prof"))
    end)
  end
end)
