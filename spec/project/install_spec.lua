-- Other systems: a library that is too old, and Lua under another name.
local support = require("spec.support")

local function which(program)
  return support.must("command -v " .. program):match("[^\n]*")
end

describe("a library that is too old", function()
  it("is named at the start", function()
    local scratch <close> = support.scratch()
    scratch:write("argparse.lua", 'return { version = "0.6.0" }')
    local result = support.shell(("LUA_PATH_5_4='%s/?.lua;;' %s show --help"):format(scratch.folder, support.command))
    assert.equal(1, result.status)
    local message = "error: the Lua module argparse is too old: preinline needs 0.7 or later, not 0.6;"
    assert.matches(message, result.stderr, 1, true)
  end)

  it("is named by the build, before any other error #slow", function()
    local scratch <close> = support.scratch()
    support.must({ "mkdir", scratch:path("Zydis") })
    scratch:write("Zydis/Zydis.h", "#define ZYDIS_VERSION 3\n#define ZYDIS_VERSION_MAJOR(version) (version)\n")
    local result = support.shell({ "make", "-k", "BUILD=" .. scratch:path("build"), "CPPFLAGS=-I" .. scratch.folder })
    assert.equal(2, result.status)
    assert.matches("Zydis is too old; preinline needs version 4", result.stderr)
    assert.not_matches("instruction%.c", result.stdout)
  end)
end)

describe("make install #slow", function()
  local scratch = support.scratch()
  local bin, command = scratch:path("bin"), scratch:path("prefix/bin/preinline")
  support.must({ "mkdir", bin })
  support.must({ "ln", "-s", which("lua5.4"), bin .. "/lua" })

  -- Returns the installed command's first line.
  local function install(lua)
    support.install(scratch:path("prefix"), "LUA=" .. lua)
    return support.read(command):match("[^\n]*")
  end

  it("makes a command that starts with LUA, whether that is a name or a path", function()
    for lua, first_line in pairs({ lua = "#!/usr/bin/env lua", [bin .. "/lua"] = "#!" .. bin .. "/lua" }) do
      assert.equal(first_line, install(lua))
      assert.matches("^preinline %d", support.must({ "env", "PATH=" .. bin, command, "--version" }))
    end
  end)

  it("makes a command that uses its own modules through a link, though others are on Lua's path", function()
    install("lua5.4")
    support.must({ "ln", "-sf", command, bin .. "/linked" })
    support.must({
      "sed",
      "-i",
      's/^  version = .*/  version = "its own",/',
      scratch:path("prefix/share/lua/5.4/preinline/init.lua"),
    })
    local paths = { "LUA_PATH_5_4=" .. package.path, "LUA_CPATH_5_4=" .. package.cpath }
    assert.equal("preinline its own\n", support.must({ "env", paths[1], paths[2], bin .. "/linked", "--version" }))
  end)

  it("lets every user read all that it installs, whatever the umask, and expands a tilde", function()
    local home, build = scratch:path("home"), os.getenv("BUILD") or "build"
    local line = "umask 077 && HOME=%s make -o %s/preinline/core.so install-files BUILD=%s 'PREFIX=~/my prefix'"
    support.must(line:format(home, build, build))
    assert.equal("", support.must({ "find", home .. "/my prefix", "!", "-perm", "-o=r" }))
  end)

  it("makes a command that says so if it finds no Lua 5.4", function()
    install("no-such-lua")
    local result = support.shell({ "lua5.4", "-e", "_VERSION = 'Lua 5.3'", command, "--version" })
    assert.equal(1, result.status)
    assert.matches("Lua 5.4 is needed, but this is Lua 5.3; found none as `no-such-lua`", result.stderr, 1, true)
  end)
end)
