-- What users stored with a release still opens, whole. The releases wrote fixtures/released, so never regenerate it:
-- fa9da98 wrote the profiles and `state`, and 650e4d1 the other state folders and `decisions`.
local preinline = require("preinline")
local support = require("spec.support")

local function released(name)
  return support.fixture("released/" .. name)
end

describe("a stored profile", function()
  for name in support.must({ "ls", released("profiles") }):gmatch("[^\n]+") do
    it("opens whole: " .. name, function()
      local profile <close> = assert(preinline.read(released("profiles/" .. name)))
      assert.equal(support.read(released("expected/" .. name .. ".txt")), profile:serialize({ format = "text" }))
    end)
  end
end)

describe("a stored state folder", function()
  -- Runs an experiment on a copy of the folder, and returns its JSON and its standard error.
  local function resume(folder, command, ...)
    local scratch <close> = support.scratch()
    support.must({ "cp", "-r", released(folder), scratch:path("state") })
    local words = { "--no-mend", "--measure", "echo bytes=$(wc -c <{})", "--state", scratch:path("state"), ... }
    return support.json(command, "llvm", released("maze.prof"), table.unpack(words))
  end

  it("resumes a sweep", function()
    local runs = resume("state", "sweep", "--vary", "hot_threshold=0,3000").runs
    assert.same(
      { true, 1474, true, 1738 },
      { runs[1].resumed, runs[1].measured.bytes, runs[2].resumed, runs[2].measured.bytes }
    )
  end)

  it("gives its one result as the first of several repeats", function()
    local result, stderr = resume("state", "sweep", "--vary", "hot_threshold=0", "--repeat", "2")
    assert.same({ low = 1474, high = 1474 }, result.runs[1].spread.bytes)
    assert.matches("[1/1]", stderr, 1, true)
  end)

  it("gives all of its repeats", function()
    local result, stderr = resume("state-repeats", "sweep", "--vary", "hot_threshold=0", "--repeat", "2")
    assert.same({ true, { low = 1474, high = 1474 } }, { result.runs[1].resumed, result.runs[1].spread.bytes })
    assert.not_matches("%[%d/%d%]", stderr)
  end)

  it("resumes a tuning with no new measurement", function()
    local result, stderr = resume("state-tuning", "tune", "--minimize", "bytes", "--budget", "6")
    assert.same({ cold_threshold = 15 }, result.params)
    assert.not_matches("%[%d/%d%]", stderr)
  end)
end)

describe("a stored verdict", function()
  it("tells a policy which calls the compiler inlined anyway", function()
    local earlier, found = assert(preinline.read_verdict(released("decisions/verdict.json"))), {}
    local profile <close> = assert(preinline.parse("[visit:12 @ push_move:7 @ swap_moves]:9:9\n 1: 9\n"))
    assert(profile:add("visit:12 @ push_move")):set_count(1, 9)
    assert(profile:add("visit")):set_count(1, 9)
    assert(preinline.run(profile, function(call)
      found[#found + 1] = earlier:inlined_anyway(call) and call.context or nil
      return true
    end))
    assert.same({ "visit:12 @ push_move:7 @ swap_moves" }, found)
  end)
end)

describe("a stored decision log #llvm", function()
  local scratch = support.scratch()
  local marked = released("decisions/marked.prof")

  lazy_setup(function()
    local flags = "-O2 -g -fpseudo-probe-for-profiling -fprofile-sample-use=" .. support.quote(marked)
    support.must(("clang-22 %s examples/demo/maze.c -o %s"):format(flags, support.quote(scratch:path("rebuilt"))))
  end)

  for _, form in ipairs({ "csv", "jsonl" }) do
    it("is labelled in every row, as " .. form, function()
      local log, output = released("decisions/decisions." .. form), scratch:path("labelled." .. form)
      support.json("verify", marked, scratch:path("rebuilt"), "--join", log, "-o", output)
      local next_labelled, inlined = io.lines(output), 0
      for row in io.lines(log) do
        local labelled, kept = next_labelled(), row:gsub("}$", "")
        assert.equal(kept, labelled:sub(1, #kept))
        inlined = inlined
          + ((labelled:find('"outcome":"inlined"') or labelled:find("^,inlined,", #kept + 1)) and 1 or 0)
      end
      assert.equal(20, inlined)
    end)
  end
end)
