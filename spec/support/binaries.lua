-- Small binaries for specs, and profiles that name their functions.
local preinline = require("preinline")
local support = require("spec.support")

local binaries = {}

binaries.PROBES = "-fpseudo-probe-for-profiling"

-- That of a function with one block and this many calls.
function binaries.checksum(calls)
  return calls << 48 | 0xffffffff
end

-- Runs a shell line in the scratch folder.
function binaries.run(scratch, line)
  return support.must(("cd %s && %s"):format(support.quote(scratch.folder), line))
end

-- Links fixtures/binaries/sized.c, which needs no C library, and returns the path.
function binaries.build_sized(scratch, name, flags, compiler)
  local source = support.quote(support.fixture("binaries/sized.c"))
  local command = compiler or "clang-22 -fuse-ld=lld"
  binaries.run(scratch, ("%s -O2 -nostdlib -Wl,-e,top %s %s -o %s"):format(command, flags, source, name))
  return scratch:path(name)
end

local CONTEXTS <const> = {
  "top:2 @ part",
  "top:3 @ wrapper",
  "top:3 @ wrapper:2 @ part",
  "top:4 @ nothing",
  "top:5 @ apart",
  "top:5 @ apart:9 @ part",
}

-- A profile of sized.c. `more` is appended to its text.
function binaries.sized_profile(probe_based, more)
  local lines = { "[top]:10:10", " 1: 10" }
  lines[#lines + 1] = probe_based and " !CFGChecksum: " .. binaries.checksum(5) or nil
  for _, context in ipairs(CONTEXTS) do
    lines[#lines + 1] = ("[%s]:10:10\n 1: 10"):format(context)
  end
  return assert(preinline.parse(table.concat(lines, "\n") .. "\n" .. (more or "")))
end

-- Returns "BYTES SOURCE" for each context, and the notes as one text.
function binaries.measure(path, profile, options)
  local binary <close> = assert(preinline.binary(path, options))
  local sizes <close> = assert(binary:sizes(profile))
  local found, id = {}, 2
  while profile:node(id) do
    local bytes, source = sizes:of(profile:node(id))
    found[profile:node(id):context()] = ("%s %s"):format(bytes, source)
    id = id + 1
  end
  return found, table.concat(profile:notes(), "\n")
end

function binaries.symbol_size(path, name)
  return tonumber(support.must({ "nm", "-S", path }):match("%x+ (%x+) %a " .. name:gsub("%p", "%%%0") .. "\n"), 16)
end

return binaries
