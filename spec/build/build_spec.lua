-- `preinline build` and `preinline flags`: the choice of compiler, the library's interface, and each way in which a
-- build can miss the flags.
local build = require("preinline.build")
local dkjson = require("dkjson")
local new_project = require("spec.build.project")
local process = require("preinline.base.process")
local support = require("spec.support")

local MAKE <const> = "make -f plain.mk clean all"

-- Returns a setting of PATH with the system's tools, but of LLVM's only those that are listed.
local function path_with(project, llvm_tools)
  project:must(
    "mkdir ../bin && for tool in env lua5.4 sh mktemp mkdir chmod ln rm sleep "
      .. llvm_tools
      .. '; do ln -s "$(command -v $tool)" ../bin; done'
  )
  return 'PATH="$PWD/../bin" '
end

describe("the compiler of a build #llvm", function()
  local function chosen(project, env)
    return project:shell(env .. [[ preinline build -- 'echo "$CC|$CXX"']]).stdout:match("[^\n]*")
  end

  it("is the newest clang on PATH, or the partner of the one that is set #clang14", function()
    local project <close> = new_project()
    local path = path_with(project, "clang-14 clang++-14 clang-22 clang++-22")
    project:must("ln -s clang-14 ../bin/clang && ln -s clang-14 ../bin/cc")
    assert.equal("clang-22|clang++-22", chosen(project, path))
    assert.equal("clang-14|clang++-14", chosen(project, path .. "CC=clang-14"))
    assert.equal("clang-14|clang++-14", chosen(project, path .. "CXX=clang++-14"))
    assert.equal("cc|clang++-14", chosen(project, path .. "CC=cc"))
    assert.equal("env clang-14 -m64|env clang++-14 -m64", chosen(project, path .. "CC='env clang-14 -m64'"))
  end)

  it("must be installed", function()
    local project <close> = new_project()
    local path = path_with(project, "")
    for _, command in ipairs({ "build -- true", "flags" }) do
      assert.matches("no clang on PATH; install clang", project:refusal(path .. "preinline " .. command))
    end
  end)

  it("needs lld for --lto", function()
    local project <close> = new_project()
    local path = path_with(project, "")
    support.write(project:path("../bin/clang-22"), "#!/bin/sh\necho 'invalid linker name' >&2; exit 1\n")
    project:must("chmod +x ../bin/clang-22")
    assert.matches("LTO needs lld 22.*install", project:refusal(path .. "preinline build --lto -- true"))
  end)
end)

describe("a build fails #llvm", function()
  it("with its command, whose output is shown or ends the message", function()
    local project <close> = new_project()
    local result = project:shell("preinline build -- sh -c 'echo broken; exit 3'")
    assert.same(
      { status = 1, stdout = "broken\n", stderr = "preinline: error: the build failed with status 3\n" },
      result
    )
    local built, message = build.run({ command = "echo broken; exit 3" })
    assert.is_nil(built)
    assert.matches("status 3.*\n +broken$", message)
  end)

  it("before it starts, for CC=gcc or a bad profile or forbid file", function()
    local project <close> = new_project()
    support.write(project:path("bad.prof"), "main:1:1\n what\n")
    support.write(project:path("good.prof"), "main:1:1\n 1: 1\n")
    for start, message in pairs({
      ["CC=gcc preinline build"] = "CC is gcc, which is not clang.*unset CC",
      ["preinline build --profile gone.prof"] = "gone.prof: cannot read",
      ["preinline build --profile bad.prof"] = "bad.prof:2",
      ["preinline build --profile good.prof --forbid-file gone"] = "forbid file.*gone: No such file",
    }) do
      assert.matches(message, project:refusal(start .. " -- touch started"))
    end
    assert.is_false(support.exists(project:path("started")))
    assert.equal(2, project:shell("preinline build --forbid-file good.prof -- true").status)
  end)

  it("if its Makefile names gcc, for all the code or for one language", function()
    local project <close> = new_project()
    local remedy = "with gcc %(as %S+%).*`make CC=clang%-%d+ CXX=clang%+%+%-%d+`"
    assert.matches(remedy, project:refusal("preinline build -- " .. MAKE .. " CC=cc CXX=c++"))
    assert.matches("its C%+%+ " .. remedy, project:refusal("preinline build -- " .. MAKE .. " CXX=g++"))
    assert.matches("its C%+%+ with gcc.*unset CXX", project:refusal("CXX=g++ preinline build -- " .. MAKE))
  end)

  it("in a CMake tree that was configured for gcc #cmake", function()
    local project <close> = new_project()
    local message = project:refusal("CC=gcc CXX=g++ cmake -G Ninja -B out && preinline build -- ninja -C out")
    assert.matches("with gcc.*delete CMakeCache.txt in .*/out", message)
  end)

  it("in a Meson tree that was configured for gcc #meson #long", function()
    local project <close> = new_project()
    local message = project:refusal("CC=gcc CXX=g++ meson setup out && preinline build -- ninja -C out")
    assert.matches("with gcc.*remove .*/out.*meson setup", message)
  end)

  it("if it only configures, and then with no build type #cmake #long", function()
    local project <close> = new_project()
    assert.matches("compiled nothing anew", project:refusal("preinline build -- cmake -G Ninja -B out"))
    assert.matches("no %-O.*CMAKE_BUILD_TYPE=Release", project:refusal("preinline build -- ninja -C out"))
  end)

  it("if it is up to date, only links, or only tests the compiler", function()
    local project <close> = new_project()
    project:must("preinline build -- " .. MAKE)
    for _, before in ipairs({ "true", "rm app main.i", "cp main.c try.c && $CC -O2 -c try.c && rm try.*" }) do
      local message = project:refusal(("preinline build -- '%s && make -f plain.mk'"):format(before))
      assert.matches("compiled nothing anew.*make clean all", message)
    end
  end)

  it("without optimisation or inlining", function()
    local project <close> = new_project()
    for _, flags in ipairs({ "", "-O2 -O0", "-O2 -fno-inline" }) do
      local message = project:refusal("preinline build -- clang-22 -c main.c " .. flags)
      assert.matches("1 source file, such as .*/main.c.*a profile can do nothing; add %-O2", message)
    end
  end)
end)

describe("a build warns #llvm", function()
  local function warnings(project, line)
    local result = project:shell(line)
    assert.equal(0, result.status, result.stderr)
    return table.concat(dkjson.decode(result.stdout).notes, "\n")
  end

  it("of objects that it did not compile", function()
    local project <close> = new_project("caf\u{e9} \\ \u{65e5}")
    project:must("preinline build -- " .. MAKE .. " && rm main.o")
    local notes = warnings(project, "preinline build --json -- make -f plain.mk")
    assert.matches("^warning: the build did not compile 3 object files anew, such as .*/empty.o", notes)
  end)

  it("of a forbid file that lies beside the profile, and is not given", function()
    local project <close> = new_project()
    support.write(project:path("app.prof"), "c_outer:9:9\n 1: 9\n")
    support.write(project:path("app.prof.forbid"), "")
    local result = project:shell("preinline build --strict --profile app.prof -- make -f plain.mk")
    assert.equal(1, result.status)
    assert.matches("warning: app.prof.forbid lies beside the profile", result.stderr, 1, true)
    project:must("preinline flags --profile app.prof --forbid-file app.prof.forbid")
  end)

  it("of a tool that gcc builds, and lets gcc work as before", function()
    local project <close> = new_project()
    support.write(project:path("tool.c"), "int main(void) { return 0; }\n")
    local notes = warnings(project, "preinline build --json -- 'gcc tool.c -o tool && ./tool && $CXX -O2 -c extra.cpp'")
    assert.matches("^warning: gcc compiled 1 source file, such as .*/tool.c", notes)
  end)
end)

describe("preinline build #llvm", function()
  it("prints one value with --json, and keeps the user's CCC_OVERRIDE_OPTIONS", function()
    local project <close> = new_project()
    local result = project:shell("CC=clang-22 CCC_OVERRIDE_OPTIONS=+-Dtally=mine preinline build --json -- " .. MAKE)
    local built = dkjson.decode(result.stdout)
    assert.same({ "clang 22", 3, {} }, { built.compiler, built.compiled, built.notes })
    assert.matches("-c -o main.o", result.stderr, 1, true)
    assert.matches(" mine\n", project:must("nm app"))
  end)

  it("keeps a forbidden call out of line in an LTO link #slow", function()
    local project <close> = new_project()
    project:must("sed -i 's/^#define LARGE_BODY.*/#define LARGE_BODY(x) tally += x;/' tally.h")
    support.write(project:path("app.prof"), "main:1:1\n 1: 1\n !CFGChecksum: 1\n")
    support.write(
      project:path("a, b"),
      "x: 'lto_inner' will not be inlined into 'lto_outer' at callsite lto_outer:1;\n"
    )
    local function calls()
      return project:must("objdump --disassemble=lto_outer app"):find("<lto_inner>") ~= nil
    end
    local own_lto = MAKE .. " CC=clang-22 CXX=clang++-22 AR=llvm-ar-22 OWN=-flto=thin"
    local result = project:shell("preinline build --profile app.prof --forbid-file 'a, b' -- " .. own_lto)
    assert.matches("warning: the project uses LTO.*give %-%-lto", result.stderr)
    assert.is_false(calls())

    -- The profiled binary shows the project's own LTO.
    local binary <close> = assert(require("preinline").binary(project:path("app")))
    assert(build.run({
      command = ("cd %s && %s"):format(support.quote(project.folder), own_lto),
      profile = project:path("app.prof"),
      forbid_file = project:path("a, b"),
      binaries = { binary },
    }))
    assert.is_true(calls())
    project:must("preinline build --lto --profile app.prof --forbid-file 'a, b' -- " .. MAKE)
    assert.is_true(calls())
  end)

  it("uses a line-based profile without probes", function()
    local project <close> = new_project()
    project:must("preinline build -- " .. MAKE)
    local inner = project:must("nm app"):match("_ZL7c_inneri%S+")
    support.write(project:path("app.prof"), ("c_outer:9:9\n 1: %s:9\n  1: 9\n  !Attributes: 2\n"):format(inner))
    project:must("preinline build --profile app.prof -- " .. MAKE)
    assert.is_false(project:has_probes())
    assert.equal(1, (project:honoured("app.prof")))
  end)
end)

describe("a setup #llvm", function()
  local function in_project(project, line)
    return ("cd %s && %s"):format(support.quote(project.folder), line)
  end

  it("serves other commands and several builds until it is closed", function()
    local project <close> = new_project()
    local setup = assert(build.setup({ phase = "record" }))
    assert.equal(0, process.run(in_project(project, "clang-22 -O2 -c part.c"), { env = setup.env }).status)
    assert.is_true(project:has_probes("part.o"))
    assert.matches("compiled nothing", select(2, setup:run("true")))
    assert.equal(1, assert(setup:run(in_project(project, "clang-22 -O2 -c part.c"))).compiled)
    setup:close()
    assert.is_false(support.exists(setup.env.COMPILER_PATH:match("[^:]+")))
  end)

  it("for the plain phase adds LTO if asked, and nothing else", function()
    local project <close> = new_project()
    local command = in_project(project, "clang-22 -O2 -c part.c -o ")
    assert(build.run({ phase = "plain", command = command .. "part.o" }))
    project:must("clang-22 -O2 -c part.c -o ordinary && cmp part.o ordinary")
    assert(build.run({ phase = "plain", lto = true, command = command .. "part.o" }))
    project:must("clang-22 -O2 -flto=thin -c part.c -o ordinary && cmp part.o ordinary")
  end)

  it("raises an error on misuse", function()
    for message, options in pairs({
      ["phase 'fast'"] = { phase = "fast" },
      ["needs a profile"] = { phase = "optimised" },
      ["option 'profil'"] = { profil = "app.prof" },
    }) do
      assert.error_matches(function()
        build.setup(options)
      end, message)
    end
  end)
end)

describe("preinline flags #llvm", function()
  it("works in CFLAGS and LDFLAGS for both phases", function()
    local project <close> = new_project()
    local make = "export CC=clang-22 CXX=clang++-22; %s AR=llvm-ar-22 "
      .. 'OWN="$(preinline flags --lto %s)" OWN_LINK="$(preinline flags --lto --link %s)"'
    project:must(make:format(MAKE, "", ""))
    project:write_profile("my profile, 1", { "c", "cxx", "lto" })
    project:must(make:format(MAKE, "--profile 'my profile, 1'", "--profile 'my profile, 1'"))
    assert.equal(3, (project:honoured("my profile, 1")))
  end)

  it("suits the clang of CC, and gives the list with --json #clang14", function()
    local project <close> = new_project("plain")
    support.write(project:path("app.prof"), "main:1:1\n 1: leaf:1\n  1: 1\n  !Attributes: 2\n")
    for compiler, lifts_cap in pairs({ ["clang-14"] = true, ["clang-22"] = false }) do
      local line = ("CC=%s preinline flags --profile app.prof"):format(compiler)
      local flags = dkjson.decode(project:must(line .. " --json")).flags
      assert.equal(table.concat(flags, " ") .. "\n", project:must(line))
      assert.equal(lifts_cap, table.concat(flags):find("inline-limit-max", 1, true) ~= nil)
    end
  end)
end)
