-- `script.lua NAME PROFILE` puts a profile through one of the library's loops that could be quadratic.
local preinline = require("preinline")

local scripts = {}

function scripts.count(profile)
  local node = profile:find("main")
  for _, line in ipairs(node:lines()) do
    node:set_count(line.site, 1000 * node:count(line.site) // node:entry())
  end
  for _, line in ipairs(node:lines()) do
    node:set_count(line.site, nil)
  end
  assert(node:samples() == 0)
end

function scripts.targets(profile)
  local node = profile:find("main")
  for _, line in ipairs(node:lines()) do
    node:set_target(line.site, "f", line.count)
    node:set_vtable(line.site, "v", node:targets(line.site).f)
    assert(node:vtables(line.site).v == line.count)
  end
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

function scripts.filter(profile)
  profile:unnest():filter({ keep = "^f0.*[13579]$", drop = "absent" })
end

function scripts.diff(profile)
  local doubled <close> = profile:clone()
  doubled:scale(2)
  assert(profile:diff(doubled).contexts[1].context)
end

function scripts.recursion(profile)
  profile:compress_recursion()
end

scripts[arg[1]](assert(preinline.read(arg[2])))
