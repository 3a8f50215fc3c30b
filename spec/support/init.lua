-- What specs share: files, commands, and the outside tools that some of them need.
local dkjson = require("dkjson")

local support = {}

function support.quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

function support.write(path, content)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  return path
end

function support.exists(path)
  local file <close> = io.open(path)
  return file ~= nil
end

local function capture(line)
  local errors = os.tmpname()
  local pipe = assert(io.popen(("{ %s\n} 2>%s </dev/null"):format(line, errors)))
  local stdout = pipe:read("a")
  local _, how, code = pipe:close()
  local stderr = support.read(errors)
  os.remove(errors)
  return { status = how == "signal" and 128 + code or code, stdout = stdout, stderr = stderr }
end

local function join(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = support.quote(word)
  end
  return table.concat(quoted, " ")
end

support.root = capture("pwd").stdout:match("[^\n]*")

-- "asan" or "tsan" if `lua5.4` runs with that sanitizer's runtime.
support.sanitizer = os.getenv("SANITIZER")

-- The command as it is written in a line for support.shell.
support.command = join({ "lua5.4", support.root .. "/preinline.lua" })

-- Runs a shell line or a list of words, and returns { status, stdout, stderr }.
function support.shell(command)
  return capture(type(command) == "table" and join(command) or command)
end

-- The same, but it must succeed. Returns its standard output.
function support.must(command)
  local result = support.shell(command)
  assert(result.status == 0, result.stderr .. result.stdout)
  return result.stdout
end

-- Runs preinline with these arguments, and returns { status, stdout, stderr }.
function support.preinline(...)
  return support.shell(support.command .. " " .. join({ ... }))
end

-- Runs preinline with --json, which must succeed. Returns the value, and standard error.
function support.json(...)
  local result = support.shell(support.command .. " " .. join({ ... }) .. " --json")
  assert(result.status == 0, result.stderr)
  return assert(dkjson.decode(result.stdout)), result.stderr
end

-- A fresh folder, which goes when the value is closed or collected. `scratch:path(name)`, `scratch:write(name, text)`.
local Scratch = {}
Scratch.__index = Scratch

function Scratch:path(name)
  return self.folder .. "/" .. name
end

function Scratch:write(name, content)
  return support.write(self:path(name), content)
end

function Scratch:close()
  os.execute("rm -rf " .. support.quote(self.folder))
end
Scratch.__close, Scratch.__gc = Scratch.close, Scratch.close

function support.scratch()
  return setmetatable({ folder = support.must("mktemp -d"):match("[^\n]*") }, Scratch)
end

function support.fixture(name)
  return support.root .. "/spec/fixtures/" .. name
end

-- Installs the module as it is built, and all else that a rock would hold. The arguments are more settings for make.
function support.install(prefix, ...)
  local build = os.getenv("BUILD") or "build"
  local module = build .. "/preinline/core.so"
  support.must({ "make", "-o", module, "install-files", "BUILD=" .. build, "PREFIX=" .. prefix, ... })
end

function support.has(program)
  return support.shell("command -v " .. support.quote(program)).status == 0
end

-- The folder of other people's test files, for the specs that are tagged #shared.
support.shared = support.exists(support.root .. "/../shared/corpus/llvm/README.md") and support.root .. "/../shared"

-- How many seeds a property spec tries. SEEDS in the environment asks for a longer run.
function support.seeds(usual)
  return tonumber(os.getenv("SEEDS")) or usual
end

-- Returns a seeded generator that is called like math.random, but shares no state.
function support.random(seed)
  local state = seed
  return function(low, high)
    state = state * 6364136223846793005 + 1442695040888963407
    local bits = (state ~ (state >> 29)) >> 11
    if not low then
      return bits / 2 ^ 53
    elseif not high then
      low, high = 1, low
    end
    return low + (bits >> 8) % (high - low + 1)
  end
end

return support
