local dkjson = require("dkjson")
local support = require("spec.support")

describe("when any one allocation fails, there is a right result or an error that says so, and no leak, in", function()
  local scratch
  setup(function()
    scratch = support.scratch()
    local headers = "-I" .. (os.getenv("LUA_INCDIR") or "/usr/include/lua5.4")
    local flags = { "-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", headers }
    support.must({ "cc", "spec/memory/allocator.c", "-o", scratch:path("allocator.so"), table.unpack(flags) })
  end)
  teardown(function()
    scratch:close()
  end)

  local function try(group)
    -- The allocator must come before a sanitizer's runtime, to which it passes each call. It finds leaks itself, and
    -- the sanitizer would take the dynamic loader's blocks for some.
    local output = support.must({
      "env",
      "LD_PRELOAD=" .. scratch:path("allocator.so") .. " " .. (os.getenv("LD_PRELOAD") or ""),
      "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0",
      "LUA_PATH_5_4=" .. package.path,
      "LUA_CPATH_5_4=" .. scratch:path("?.so;") .. package.cpath,
      "lua5.4",
      "spec/memory/try.lua",
      group,
      scratch.folder,
    })
    local faults, refusals = {}, 0
    for line in output:gmatch("[^\n]+") do
      local report = assert(dkjson.decode(line), line)
      faults[report.name], refusals = report.faults[1] and report.faults, refusals + report.refusals
    end
    assert.same({}, faults)
    assert.is_true(refusals > 20)
  end

  for _, group in ipairs({ "reading", "writing", "merging", "editing", "running", "observing", "commands" }) do
    it(group, function()
      try(group)
    end)
  end
end)
