-- One run leaves nothing behind for the next, or for the program around it.
local preinline = require("preinline")
local support = require("spec.support")

local PROFILE <const> = support.root .. "/examples/demo/maze.prof"

describe("a policy's globals", function()
  for how, counter in pairs({
    plainly = "seen",
    ["through _G"] = "_G.seen",
    ["in a library"] = "math.seen",
    ["in the string library"] = "string.seen",
  }) do
    it("start afresh in each run when set " .. how, function()
      local scratch <close> = support.scratch()
      local path = scratch:write("p.lua", ("return function() N = (N or 0) + 1 return N <= 2 end"):gsub("N", counter))
      local profile <close> = assert(preinline.read(PROFILE))
      local loaded = assert(preinline.policy(path))
      for _, run in ipairs(assert(preinline.compare(profile, { path, path, loaded, loaded })).runs) do
        assert.equal(2, run.inlined)
      end
      assert.is_nil(load("return " .. counter)())
    end)
  end

  for how, counter in pairs({
    ["in the library's table"] = "require('preinline').seen",
    ["in package.loaded"] = "package.loaded.seen",
    ["in a module on its path"] = "require('counter').seen",
    ["by a module on its path"] = "require('counter').globals.seen",
  }) do
    it("start afresh in each run when set " .. how, function()
      local scratch <close> = support.scratch()
      support.must({ "mkdir", scratch:path("lib") })
      scratch:write("lib/counter.lua", "type = nil return { globals = _G }")
      local code = ("package.path = %q "):format(scratch:path("lib/?.lua"))
        .. ("return function() N = (N or 0) + 1 return N <= 2 end"):gsub("N", counter)
      local path, before = scratch:write("p.lua", code), package.path
      local runs = assert(preinline.compare(assert(preinline.read(PROFILE)), { path, path })).runs
      assert.same({ 2, 2, before }, { runs[1].inlined, runs[2].inlined, package.path })
      assert.same({}, { preinline.seen, package.loaded.seen, package.loaded.counter })
    end)
  end

  it("do not reach our own code, even those that hide Lua's", function()
    local scratch <close> = support.scratch()
    scratch:write("more.lua", "pairs = nil")
    local code = "dofile(%q) load('ipairs = 1')() type = 'hot' table.insert = 0 string.format = nil return {}"
    local path = scratch:write("p.lua", code:format(scratch:path("more.lua")))
    assert.equal(support.json("llvm", PROFILE).inlined, support.json(path, PROFILE, "--explain", "*").inlined)
  end)

  it("are shared with the policy that it extends, and may add methods to strings", function()
    local scratch <close> = support.scratch()
    scratch:write("base.lua", "WANTED = 'step' function string.is(a, b) return a == b end return { extends = 'all' }")
    local path = scratch:write(
      "p.lua",
      "return { extends = 'base.lua', should_inline = function(call) return call.callee:is(WANTED) end }"
    )
    local profile = scratch:write("in", "[main:1 @ step]:9:9\n 1: 9\n[main:2 @ other]:9:9\n 1: 9\n[main]:1:1\n 1: 1\n")
    assert.equal(1, support.json(path, profile).inlined)
  end)
end)

describe("requiring the modules", function()
  it("changes no global and no library", function()
    local scratch <close> = support.scratch()
    local script = scratch:write(
      "check.lua",
      [[
      local function snapshot()
        local entries = { tostring(io.output()) }
        for _, library in pairs({ _G, string, table, io, os, math, getmetatable("") }) do
          for key, value in pairs(library) do
            entries[#entries + 1] = key .. tostring(value)
          end
        end
        table.sort(entries)
        return table.concat(entries)
      end
      local before, count = snapshot(), 0
      require("preinline")
      for path in io.popen("cd lua && find preinline -name '*.lua' ! -path '*/meta/*'"):lines() do
        count = count + 1
        require((path:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")))
      end
      io.write(tostring(count > 50 and snapshot() == before))
    ]]
    )
    assert.equal("true", support.must(support.command:gsub("'[^']*preinline.lua'$", "") .. support.quote(script)))
  end)
end)

describe("a sweep's commands", function()
  -- The command notes its id and that of a process in another session, and signals the sweep.
  for _, signal in ipairs({ "TERM", "KILL" }) do
    it("end with it on SIG" .. signal, function()
      local scratch <close> = support.scratch()
      local measure = ": {}; setsid sleep 60 & echo $$ $! >>started; "
        .. "until [ -s sweep ]; do sleep 0.01; done; kill -%s $(cat sweep); wait"
      local line =
        "cd %s; %s sweep llvm %s --vary hot_threshold=0,3000,1e9 --measure %s >/dev/null 2>&1 & echo $! >sweep; wait"
      line = line:format(
        support.quote(scratch.folder),
        support.command,
        support.quote(PROFILE),
        support.quote(measure:format(signal))
      )
      support.must(line)
      local ids = support.read(scratch:path("started"))
      local wait = "for id in %s; do while kill -0 $id; do sleep 0.02; done; done"
      assert.equal(0, support.shell({ "timeout", "30", "sh", "-c", wait:format((ids:gsub("\n", ""))) }).status)
      assert.matches("^%d+ %d+\n$", support.read(scratch:path("started")))
    end)
  end
end)
