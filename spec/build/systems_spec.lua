-- `preinline build` gets both phases' flags through each build system, with no edit to a build file.
local new_project = require("spec.build.project")
local support = require("spec.support")

local ACROSS_FILES <const> = { "c", "cxx", "lto" }

describe("a build #llvm", function()
  it("by Make gets the flags in spite of its own CFLAGS, -Werror, and spaces and commas in every path", function()
    local project <close> = new_project()
    project:must("mkdir 'my tmp, 3:4'")
    project:check_both_builds("make -f plain.mk clean all", { env = 'TMPDIR="$PWD/my tmp, 3:4"' })
    assert.equal("", project:must("ls -A 'my tmp, 3:4'"))
  end)

  it("by Ninja gets flags that suit the clang 14 that it names #cmake #clang14", function()
    local project <close> = new_project()
    local verdict = project:check_both_builds("'ninja -f plain.ninja -t clean && ninja -f plain.ninja'")
    assert.same({ "clang 14", "used" }, { verdict.builds[1].compiler, verdict.builds[1].profile_use })
  end)

  it("by CMake and Ninja may configure inside the command, with --lto #cmake #slow", function()
    local project <close> = new_project()
    project:check_both_builds("cmake --build out --clean-first", {
      first = "'cmake -G Ninja -B out -DCMAKE_BUILD_TYPE=Release && ninja -C out'",
      options = "--lto",
      binary = "out/app",
      kinds = ACROSS_FILES,
    })
  end)

  it("by CMake and Make may be configured before, and uses the profile of another copy #cmake #slow #long", function()
    local recorded <close> = new_project()
    local rebuilt <close> = new_project("elsewhere")
    local configure = "CC=clang-22 CXX=clang++-22 cmake -B out -DCMAKE_BUILD_TYPE=Release && "
    recorded:must(configure .. "preinline build -- cmake --build out")
    recorded:write_profile("../app.prof", { "c", "cxx" }, "out/app")
    support.must({ "cp", recorded:path("../app.prof"), rebuilt.folder })
    rebuilt:must(configure .. "cd out && preinline build --profile ../app.prof -- make")
    assert.equal(2, (rebuilt:honoured("app.prof", "out/app")))
  end)

  it("by Meson gets the flags #meson #slow #long", function()
    local project <close> = new_project()
    project:check_both_builds("'ninja -C out clean && ninja -C out'", {
      first = "'meson setup out && ninja -C out'",
      binary = "out/app",
    })
  end)

  it("by Autoconf and libtool gets them into a shared library, with --lto #autotools #slow #long", function()
    local project <close> = new_project("libtool-takes-no-spaces")
    project:must("autoreconf -i")
    project:check_both_builds("make clean all", {
      first = "'./configure && make'",
      options = "--lto",
      binary = ".libs/libpart.so",
      program = "app",
    })
    assert.matches("libstdc++", project:must("readelf -d .libs/libpart.so"), 1, true)
  end)

  it("through ccache neither takes objects from a warm cache nor leaves any there #ccache", function()
    local project <close> = new_project()
    local ordinary = "make -f plain.mk clean all CC='ccache clang-22' CXX='ccache clang++-22'"
    project:must(ordinary)
    project:check_both_builds("make -f plain.mk clean all", { env = "CC='ccache clang-22'" })
    project:must(ordinary)
    assert.is_false(project:has_probes())
    assert.matches("direct_cache_hit\t[1-9]", project:must("ccache --print-stats"))
  end)
end)

describe("a project's own #llvm #slow #long", function()
  local function make(flags, link_flags)
    return ("make -f plain.mk clean all OWN='%s' OWN_LINK='%s'"):format(flags, link_flags or "")
  end

  it("-g is kept, and without it there are only line tables", function()
    local project <close> = new_project()
    for flags, has_variables in pairs({ ["-g"] = true, [""] = false }) do
      project:must("preinline build -- " .. make(flags))
      local dwarf = project:must("readelf --debug-dump=info app")
      assert.matches("DW_TAG_subprogram", dwarf)
      assert.equal(has_variables, dwarf:find("DW_TAG_variable") ~= nil)
    end
  end)

  it("-g0 and ways to strip take away neither the line tables nor the build id", function()
    local project <close> = new_project()
    project:check_both_builds(make("-g0", "-s -Wl,-O1,-s,--build-id=none -Xlinker --strip-all -Wl,-S"))
    assert.matches("Build ID", project:must("readelf -n app"))
  end)

  it("-gsplit-dwarf leaves the build for recording whole without .dwo files", function()
    local project <close> = new_project()
    project:must("preinline build -- " .. make("-g -gsplit-dwarf") .. " && rm -f *.dwo")
    local binary <close> = assert(require("preinline").binary(project:path("app")))
    assert.same({ dwarf = true, probes = true }, binary:info())
    project:check_both_builds(make("-g -gsplit-dwarf"))
  end)

  for _, flags in ipairs({ { "-flto=thin", "-fuse-ld=lld" }, { "-flto", "-fuse-ld=gold" } }) do
    it(("%s %s gets the profile at the link"):format(flags[1], flags[2]), function()
      local project <close> = new_project()
      project:check_both_builds(make(flags[1], flags[2]) .. " AR=llvm-ar-22", { kinds = ACROSS_FILES })
      assert.equal(flags[2] == "-fuse-ld=lld", support.read(project:path("app")):find("LLD %d") ~= nil)
    end)
  end

  it("linker gives way to --lto, whose lld suits the clang that the Makefile names #clang14", function()
    local project <close> = new_project()
    project:check_both_builds(
      make("", "-fuse-ld=bfd") .. " CC=clang-14 CXX=clang++-14",
      { options = "--lto", kinds = ACROSS_FILES }
    )
  end)

  it("-Werror does not fail on a warning that the profile causes", function()
    local project <close> = new_project()
    support.write(project:path("app.prof"), "c_outer:9:9\n 1: 9\n")
    project:must("sed -i 's/noinline/noinline, nodebug/' part.c")
    local result = project:shell("preinline build --profile app.prof -- " .. make(""))
    assert.equal(0, result.status, result.stderr)
    assert.matches("warning: No debug information found in function c_outer", result.stderr)
  end)
end)
