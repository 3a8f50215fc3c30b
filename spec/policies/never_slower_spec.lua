-- No shipped policy makes a small program slower than it is with no profile. `none` and `all` are only extremes.
local programs = require("spec.support.programs")

local POLICIES <const> = { "lean", "llvm", "balanced", "hotness", "replay" }
local MAX_INSTRUCTIONS <const> = 1.02

local SHAPES <const> = {
  { name = "one loop", sources = "one-loop.c", is_typical = true },
  { name = "one loop, by lines", sources = "one-loop.c", lines = true },
  { name = "a minor loop beside the hot one", sources = "minor-loop.c" },
  { name = "hot loops that are entered once", sources = "matrix.c" },
  { name = "recursion", sources = "recursion.c" },
  { name = "recursion that is all calls", sources = "fibonacci.c" },
  { name = "a call cycle", sources = "parser.c" },
  { name = "a dispatch table", sources = "dispatch.c" },
  { name = "an interpreter's switch", sources = "interpreter.c" },
  { name = "a callback", sources = "callback.c" },
  { name = "templates and virtual calls", sources = "templates.cpp" },
  { name = "two files", sources = "caller.c callee.c" },
  { name = "two files with ThinLTO", sources = "caller.c callee.c", flags = "-flto=thin -fuse-ld=lld" },
  { name = "a shared library", sources = "caller.c", library = "callee.c" },
  { name = "a short recording of many functions", sources = "many-functions.c", size = 300, hertz = 2000 },
  { name = "a short recording of many loops", sources = "many-loops.c", size = 300, hertz = 2000 },
}

describe("with its profile #slow,", function()
  for _, shape in ipairs(SHAPES) do
    local tags = shape.is_typical and "#llvm #perf" or "#llvm #perf #long"
    it(shape.name .. " executes at most 2% more instructions " .. tags, function()
      local program <close> = programs.new(shape)
      program:build()
      local plain, expected = program:measure()
      local slower = {}
      for _, policy in ipairs(POLICIES) do
        program:decide(policy)
        program:build("-fprofile-sample-use=app.prof")
        local instructions, output = program:measure()
        assert.equal(expected, output)
        slower[policy] = instructions > MAX_INSTRUCTIONS * plain and instructions / plain or nil
      end
      assert.same({}, slower)
    end)
  end
end)
