-- A small program for the specs on steering clang, built with probes or lines, with or without ThinLTO.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")

local steering = {}

-- Each function is one block, so its calls are probes 2, 3 and so on. Their lines have other numbers.
local MAIN <const> = [[
int mid(int), other(int), kept(int), (*volatile hook)(int);
int main(int argc, char **argv) {
  int sum = 0;


  sum += mid(argc);
  sum += other(argc);
  sum += kept(argc);
  sum += hook(argc);
  return sum;
}
]]

local LIBRARY <const> = [[
volatile int sink;
static int leaf(int x) { return sink += x; }
#define TEN(x) x x x x x x x x x x
__attribute__((noinline)) static int slow(int x) { TEN(sink += x;) return sink; }
__attribute__((noinline)) static int tiny(int x) { return sink ^ x; }
static int hidden(int x) { return sink * x; }
int mid(int x) {


  return leaf(x) + 1;
}
int other(int x) {
  return leaf(x) * 2;
}
int kept(int x) {
  int first = slow(x);
  int second = tiny(first);
  return tiny(second) + 1;
}
__attribute__((used)) int unsampled(int x) { return hidden(x) + 1; }
]]

local CALLS <const> = { main = 4, mid = 1, other = 1, kept = 3, leaf = 0, slow = 0, tiny = 0 }
-- A context with its probes, and with its lines.
local CONTEXTS <const> = {
  { "main", "main" },
  { "main:2 @ mid", "main:4 @ mid" },
  { "main:2 @ mid:2 @ leaf", "main:4 @ mid:3 @ leaf" },
  { "main:3 @ other", "main:5 @ other" },
  { "main:3 @ other:2 @ leaf", "main:5 @ other:1 @ leaf" },
  { "main:4 @ kept", "main:6 @ kept" },
  { "main:4 @ kept:2 @ slow", "main:6 @ kept:1 @ slow" },
  { "main:4 @ kept:3 @ tiny", "main:6 @ kept:2 @ tiny" },
  { "main:5 @ other", "main:7 @ other" },
}

local Program = {}
Program.__index = Program

-- Builds the program with more flags, and returns its path.
function Program:build(name, flags)
  local words = {}
  for index, flag in ipairs(flags or {}) do
    words[index] = support.quote(flag)
  end
  binaries.run(self.scratch, ("%s %s -o %s"):format(self.command, table.concat(words, " "), name))
  return self.scratch:path(name)
end

function Program:close()
  self.scratch:close()
end
Program.__close = Program.close

-- The full name of each function by its name in the source. Probes give a static one a longer name.
local function full_names(path)
  local profile <close>, names = preinline.new(), {}
  local binary <close> = assert(preinline.binary(path))
  assert(profile:add_symbols(binary))
  for _, name in ipairs(profile:symbols()) do
    names[name:match("^_ZL%d(%a+)i%.") or name] = name
  end
  return names
end

-- Returns the program, with `binary`, `profile` and `names`. Without LTO it is one module, so that clang can inline.
function steering.program(probes, lto, linker)
  local scratch = support.scratch()
  scratch:write("main.c", MAIN .. (lto and "" or '#include "library.c"\n'))
  scratch:write("library.c", LIBRARY)
  local command = ("clang-22 -O2 -g -fuse-ld=%s %s main.c %s"):format(
    linker or "lld",
    probes and binaries.PROBES or "",
    lto and "library.c -flto=thin" or ""
  )
  local program = setmetatable({ scratch = scratch, command = command }, Program)
  program.binary = program:build("profiled")
  program.names = full_names(program.binary)
  local records = {}
  for index, context in ipairs(CONTEXTS) do
    local path = context[probes and 1 or 2]
    local checksum = probes and (" !CFGChecksum: %d\n"):format(binaries.checksum(CALLS[path:match("%a+$")])) or ""
    local first = not probes and path:find("slow$") and 0 or 1
    records[index] = ("[%s]:1000:1000\n %d: 1000\n%s"):format(path:gsub("%a+", program.names), first, checksum)
  end
  program.profile = scratch:write("raw.prof", table.concat(records))
  return program
end

-- How many calls and jumps to `callee` the code of `caller` holds.
function steering.calls(path, caller, callee)
  local code, count = support.must({ "objdump", "-d", "--disassemble=" .. caller, path }), 0
  assert(code:find("<" .. caller .. ">:", 1, true), code)
  for target in code:gmatch("<([^>+]+)>\n") do
    count = count + (target:gsub("%.llvm%..*", "") == callee and 1 or 0)
  end
  return count
end

return steering
