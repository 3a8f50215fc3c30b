-- `compare`, `sweep` and `tune` on a project's own build and test.
local new_project = require("spec.optimize.project")

describe("--build and --test", function()
  it("go together, and with no other way to measure", function()
    local project <close> = new_project()
    for message, words in pairs({
      ["--build needs --test"] = { "--build", "make" },
      ["--test needs --build"] = { "--test", "true" },
      ["take the place of --measure"] = { "--build", "make", "--test", "true", "--measure", "echo {}" },
      ["neither --jobs nor --runner"] = { "--build", "make", "--test", "true", "-j", 2 },
    }) do
      local result = project:preinline("compare", "lean", "-p", "raw", table.unpack(words))
      assert.equal(2, result.status)
      assert.matches(message, result.stderr, 1, true)
    end
  end)
end)

describe("an experiment on a project #llvm #gperftools #slow", function()
  local project
  local BUILD <const> = "echo >>builds; make clean all"
  -- The test is slow unless `step` has been inlined into `main`, or for the other unless it has not.
  local CALLS <const> = "objdump -d --disassemble=main app | grep -c 'call.*<step>' | grep -qx 2"
  local LIKES_INLINING <const>, LIKES_CALLS <const> = "! " .. CALLS .. " || sleep 0.15", CALLS .. " || sleep 0.15"

  lazy_setup(function()
    project = new_project()
    local result = project:shell(
      "preinline build -- make && cp app profiled && preinline record -o raw --samples 3000 -- ./profiled 100"
    )
    assert.equal(0, result.status, result.stderr)
    project:write(
      "mine.lua",
      [[return {
        params = { inlines = 0 }, ranges = { inlines = { 0, 1 } },
        should_inline = function(call, run) return run.params.inlines == 1 or "never" end,
      }]]
    )
  end)

  lazy_teardown(function()
    project:__close()
  end)

  before_each(function()
    project:write("builds", "")
  end)

  local function with(test, ...)
    return "-b", "profiled", "--build", BUILD, "--test", test, ...
  end

  it("builds each setting once, and leaves the fastest in the tree", function()
    local runs =
      project:json("sweep", "mine.lua", "raw", "--vary", "inlines=1,0", with(LIKES_INLINING, "--repeat", 3)).runs
    assert.is_true(runs[1].measured.seconds < runs[2].measured.seconds)
    assert.is_true(runs[2].spread.seconds.low >= 0.15)
    assert.same({ true, false }, { runs[1].built, runs[2].built or false })
    assert.not_equal(runs[1].measured.text, runs[2].measured.text)
    assert.equal(runs[1].measured.text, project:code_size())
    assert.equal(3, #project:read("builds"))
    assert.equal("", project:temporary_files())
  end)

  it("builds no more if the last setting is the fastest", function()
    local result =
      project:preinline("compare", "mine.lua:inlines=1", "mine.lua", "-p", "raw", with(LIKES_CALLS, "--repeat", 2))
    assert.matches("seconds +text.*\nmine.lua [^\n]*left in the tree\n", result.stdout)
    assert.equal(2, #project:read("builds"))
    assert.equal(0, project:shell(CALLS .. " && make -q all").status)
    assert.equal(0, project:shell(result.stderr:match("to build it again: ([^\n]*)") .. " && " .. CALLS).status)
  end)

  it("pairs the rounds, and so shows a gain that the machine's drift hides in the ranges #long", function()
    -- Each run takes 15 ms longer than the one before, and those with no profile take 150 ms more.
    local test = "echo >>runs; ms=$(($(wc -l <runs) * 15)); %s || ms=$((ms + 150)); sleep ${ms}e-3"
    local result = project:preinline(
      "compare",
      "lean",
      "-p",
      "raw",
      with(test:format(project.HAS_PROFILE), "--baseline", "no-profile", "--repeat", 9)
    )
    assert.matches("\nlean [^\n]*%(%-[%d.]+%%%)", result.stdout)
    assert.matches(
      "Speed%-up over no%-profile[^\n]*\n  lean  [1-9][%d.]+ %([%d.]+ to [%d.]+%)  faster\n",
      result.stdout
    )
  end)

  it("gives no speed-up from stored times #long", function()
    local function compare()
      local stored = { "--baseline", "no-profile", "--repeat", 6, "--state", "kept" }
      local result, said = project:json("compare", "lean", "-p", "raw", with("true", table.unpack(stored)))
      return result.runs[2].speedup ~= nil, said:find("stored times give no speed-up", 1, true) ~= nil
    end
    assert.same({ true, false }, { compare() })
    assert.same({ false, true }, { compare() })
  end)

  it("counts the code of the program that the profiled file is named after, or else says that it counts all", function()
    local function text_with(name)
      project:shell("cp profiled " .. name)
      local build = "make clean all && cp app tool"
      local result, said =
        project:json("compare", "lean", "-p", "raw", "-b", name, "--build", build, "--test", "true", "--repeat", 2)
      return result.runs[1].measured.text // project:code_size(), said:match("text is the sum of [^;]*")
    end
    assert.same({ 1 }, { text_with("app.recorded") })
    assert.same({ 2, "text is the sum of 2 built files, from app to tool" }, { text_with("other") })
    project:shell("rm tool")
  end)

  it("leaves no profile in the tree if that is fastest", function()
    local test = ("! %s || sleep 0.15"):format(project.HAS_PROFILE)
    local runs =
      project:json("compare", "lean", "-p", "raw", with(test, "--baseline", "no-profile", "--repeat", 2)).runs
    assert.is_true(runs[1].built)
    assert.equal(1, project:shell(project.HAS_PROFILE).status)
  end)

  it("tunes for time by default, and leaves the winner in the tree", function()
    local result = project:json("tune", "mine.lua", "raw", with(LIKES_INLINING, "--budget", 4))
    assert.same({ "improved", { inlines = 1 } }, { result.outcome, result.params })
    assert.is_true(result.runs[result.winner].built)
    assert.equal(1, project:shell(CALLS).status)
  end)

  it("goes on past a setting whose test fails", function()
    local result, said = project:json("sweep", "mine.lua", "raw", "--vary", "inlines=0,1", with(CALLS, "--repeat", 2))
    assert.matches("test of the build .*inlines=1 failed with status 1", result.runs[2].error)
    assert.is_true(result.runs[1].built)
    assert.matches("the tree is built with the profile of inlines=0", said)
    assert.equal(0, project:shell(CALLS).status)
  end)

  it("bears a build that removes the state folder, and a profile with no binary #long", function()
    local build = "rm -rf .preinline-state; make clean all"
    local result, said =
      project:json("compare", "lean", "none", "-p", "raw", "--build", build, "--test", "true", "--repeat", 2)
    assert.is_true(result.runs[1].measured.text > 0 and result.runs[2].measured.text > 0)
    assert.matches("give %-%-state a folder outside", said)
    assert.not_matches("could not be stored", said)
  end)

  it("fails if no build works, and says how it left the tree", function()
    local result = project:preinline("compare", "lean", "-p", "raw", "--build", "echo oops; false", "--test", "true")
    assert.equal(1, result.status)
    assert.matches("oops.*The tree is as the build .* left it.*every measurement failed", result.stderr)
  end)
end)
