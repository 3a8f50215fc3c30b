-- `script.lua NAME PROFILE` puts a profile through one of the library's loops that could be quadratic.
local preinline = require("preinline")

local scripts = {}

function scripts.lines(profile)
  local node = profile:find("main")
  local lines, samples = node:lines(), node:samples()
  for _, line in ipairs(lines) do
    line.count = 2 * line.count
  end
  node:set_lines(lines)
  assert(node:samples() == 2 * samples)
end

function scripts.nodes(profile)
  for node, depth in profile:walk() do
    assert(node:depth() == depth and node:state() and node:entry() > 0)
    for _, child in ipairs(node:children()) do
      assert(node:child(child:site(), child:name()) == child and node:entry() > 0)
    end
  end
  assert(profile:outline()[1] and profile:hottest(math.maxinteger)[1])
end

function scripts.rename(profile)
  for _, func in ipairs(profile:functions()) do
    for node in profile:contexts(func.name) do
      profile:add(node:set_name(func.name .. ".new"):name())
    end
  end
end

function scripts.hook(profile)
  local policy = {}
  function policy.setup(run)
    run.cold = 0
  end
  function policy.should_inline(call, run)
    assert(run.profile:contexts(call.callee)())
    return false
  end
  assert(preinline.run(profile, policy))
end

function scripts.diff(profile)
  local doubled <close> = profile:clone()
  doubled:scale(2)
  assert(profile:diff(doubled).contexts[1].context)
end

scripts[arg[1]](assert(preinline.read(arg[2])))
