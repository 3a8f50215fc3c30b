-- What was written against a release, or stored with one, keeps working. fixtures/released was made with fa9da98.
local preinline = require("preinline")
local support = require("spec.support")

local function released(name)
  return support.fixture("released/" .. name)
end

describe("the release's interface", function()
  it("still has every function, method and flag", function()
    local help, registry = {}, debug.getregistry()
    for owner, name in support.read(released("names.txt")):gmatch("(%S+) (%S+)") do
      if owner == "preinline" then
        assert(preinline[name] ~= nil, name)
      elseif owner:find("^%u") then
        assert(registry["preinline." .. owner].__index[name], owner .. ":" .. name)
      else
        help[owner] = help[owner] or support.preinline(owner, "--help").stdout
        assert.matches("[%s%[]" .. name:gsub("%-", "%%-") .. "%f[^%w-]", help[owner])
      end
    end
  end)

  for _, name in ipairs({ "policy", "balanced" }) do
    it(("gives the same profile under its %s.lua"):format(name), function()
      local result =
        support.preinline(released(name .. ".lua"), released("maze.prof"), "--no-mend", "--format", "text", "-o", "-")
      assert.equal(support.read(released("expected/" .. name .. ".txt")), result.stdout)
    end)
  end

  it("still takes one binary as `binary`, and gives it to the policy", function()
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

describe("what the release stored", function()
  for name in support.must({ "ls", released("profiles") }):gmatch("[^\n]+") do
    it("opens whole: " .. name, function()
      local profile <close> = assert(preinline.read(released("profiles/" .. name)))
      assert.equal(support.read(released("expected/" .. name .. ".txt")), profile:serialize({ format = "text" }))
    end)
  end

  it("resumes a sweep from its state folder", function()
    local scratch <close> = support.scratch()
    support.must({ "cp", "-r", released("state"), scratch:path("state") })
    local words = { "--no-mend", "--measure", "echo bytes=$(wc -c <{})", "--state", scratch:path("state") }
    local runs =
      support.json("sweep", "llvm", released("maze.prof"), "--vary", "hot_threshold=0,3000", table.unpack(words)).runs
    assert.same(
      { true, 1474, true, 1738 },
      { runs[1].resumed, runs[1].measured.bytes, runs[2].resumed, runs[2].measured.bytes }
    )
  end)

  it("takes a stored result as the first of several repeats", function()
    local scratch <close> = support.scratch()
    support.must({ "cp", "-r", released("state"), scratch:path("state") })
    local words =
      { "--no-mend", "--measure", "echo bytes=$(wc -c <{})", "--state", scratch:path("state"), "--repeat", "2" }
    local result, stderr =
      support.json("sweep", "llvm", released("maze.prof"), "--vary", "hot_threshold=0", table.unpack(words))
    assert.same({ low = 1474, high = 1474 }, result.runs[1].spread.bytes)
    assert.matches("[1/1]", stderr, 1, true)
  end)
end)
