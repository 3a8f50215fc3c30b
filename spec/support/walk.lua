-- Makes up samples by walking through a binary's instructions, and taking each conditional branch at random.
local support = require("spec.support")

local walk = {}

local HISTORY <const>, DEEPEST <const> = 16, 12

walk.FLAGS = { probes = "-fpseudo-probe-for-profiling", lines = "-fdebug-info-for-profiling" }

local function flow_of(mnemonic)
  if mnemonic:find("^call") or mnemonic == "bl" or mnemonic:find("^blr") then
    return "call"
  elseif mnemonic:find("^ret") then
    return "return"
  elseif mnemonic:find("^jmp") or mnemonic == "b" or mnemonic:find("^br") then
    return "jump"
  end
  return (mnemonic:find("^j") or mnemonic:find("^b%.") or mnemonic:find("^[ct]bn?z")) and "conditional" or nil
end

-- Returns the functions by name, and their names and the instructions by address.
-- `part` may give a start and a size.
function walk.disassemble(path, part)
  local program = { path = path, functions = {}, names = {}, at = {} }
  local words = { "llvm-objdump-22", "-d", "--no-show-raw-insn", path }
  if part then
    words[5], words[6] = "--start-address=" .. part.start, "--stop-address=" .. part.start + part.size
  end
  local listing = support.must(words)
  local previous
  for line in listing:gmatch("[^\n]+") do
    local start, label = line:match("^(%x+) <(.*)>:$")
    local address, mnemonic, operands = line:match("^%s+(%x+):%s+(%S+)(.*)")
    if start then
      program.functions[label], program.names[tonumber(start, 16)] = tonumber(start, 16), label
    elseif address then
      local target = operands:gsub("%s#%s.*", ""):match("0x(%x+) <")
      local instruction = { address = tonumber(address, 16), flow = flow_of(mnemonic), text = mnemonic .. operands }
      instruction.target = target and tonumber(target, 16)
      if previous then
        previous.next = instruction.address
      end
      program.at[instruction.address], previous = instruction, instruction
    end
  end
  return program
end

-- The mapping that puts a binary's code where it was linked: its first segment of code, or the one with `address`.
function walk.mapping_of(path, address)
  for offset, start, size in support.must({ "readelf", "-lW", path }):gmatch("LOAD +(%w+) (%w+) %w+ %w+ (%w+) R E") do
    local pages, name = (tonumber(size) + 0xfff) & ~0xfff, path:match("[^/]*$")
    if not address or address < tonumber(start) + pages then
      return { start = tonumber(start), size = pages, offset = tonumber(offset), path = "/bin/" .. name }
    end
  end
end

-- Builds a source file, by default fixtures/samples/walked.c.
function walk.build(scratch, name, flags, file, clang)
  local path = scratch:path(name)
  local compiler = (clang or "clang-22")
    .. " -O2 -g -fno-omit-frame-pointer -nostdlib -fuse-ld=lld -Wl,-e,top,-z,separate-code,--build-id"
  local source = support.quote(file or support.fixture("samples/walked.c"))
  support.must(("%s %s %s -o %s"):format(compiler, flags, source, support.quote(path)))
  local program = walk.disassemble(path)
  program.mapping = walk.mapping_of(path)
  local id = support.must({ "readelf", "-n", path }):match("Build ID: (%x+)") or ""
  program.build_id = id:gsub("..", function(digits)
    return string.char(tonumber(digits, 16))
  end)
  return program
end

local function take_step(program, instruction, returns, random)
  local flow, target = instruction.flow, instruction.target
  if flow == "return" then
    return table.remove(returns)
  elseif flow == "conditional" then
    return random(2) == 1 and target or nil
  elseif flow == "call" then
    returns[#returns + 1] = instruction.next
  end
  return flow and (target or program.functions[({ "leaf", "even", "first_hop" })[random(3)]])
end

local function make_sample(address, returns, history)
  local sample = { stack = { address }, branches = {} }
  for i = #returns, 1, -1 do
    sample.stack[#sample.stack + 1] = returns[i]
  end
  for i = 1, HISTORY do
    sample.branches[i] = history[#history + 1 - i]
  end
  return sample
end

-- A sample is taken just after a branch, and its stack is whole.
function walk.samples(program, count, seed)
  local random, samples = support.random(seed or 1), {}
  local address, returns, history = program.functions.top, {}, {}
  while #samples < count do
    local instruction = program.at[address]
    local target = take_step(program, instruction, returns, random)
    address = target or instruction.next
    history[#history + 1] = target and { instruction.address, target } or nil
    if #returns > DEEPEST then
      address, returns, history = program.functions.top, {}, {}
    elseif target and #history >= HISTORY and random(8) == 1 then
      samples[#samples + 1] = make_sample(address, returns, history)
    end
  end
  return samples
end

return walk
