-- `library.lua NAME FILE...` makes one of the library's main calls as a script would, and reads what it needs.
local preinline = require("preinline")

local function read(path)
  return assert(preinline.read(path))
end

local function binary(path)
  return assert(preinline.binary(path))
end

local calls = { read = read }

function calls.write(raw, output)
  return read(raw):write(output)
end

function calls.walk(raw)
  local samples = 0
  for node in read(raw):walk() do
    samples = samples + node:samples()
  end
  return samples > 0
end

function calls.generate(samples, program)
  return preinline.generate({ samples }, { binaries = { binary(program) } })
end

function calls.run(raw, program)
  return preinline.run(read(raw), "lean", { binary = binary(program) })
end

function calls.observe(raw, program, log)
  return preinline.observe(read(raw), "lean", { binary = binary(program), log = log })
end

function calls.merge(...)
  return preinline.merge({ ... })
end

function calls.diff(raw, finished)
  return read(raw):diff(read(finished))
end

function calls.imports(finished, program)
  return preinline.imports(read(finished), { symbols = assert(preinline.symbols.read(program)) })
end

function calls.verify(finished, rebuilt)
  return preinline.verify(read(finished), binary(rebuilt))
end

function calls.join_log(finished, rebuilt, log, output)
  return preinline.join_log(read(finished), binary(rebuilt), log, output)
end

calls.read_verdict = preinline.read_verdict

assert(calls[arg[1]](table.unpack(arg, 2)))
