-- manifest.lua SEED LIBRARIES SOURCES HEADERS: prints a Ninja manifest for so many libraries, each with up to so many
-- sources, of which each includes up to so many headers.
local function number(index)
  return (assert(math.tointeger(tonumber(arg[index]))))
end
local seed, libraries, sources, headers = number(1), number(2), number(3), number(4)
math.randomseed(seed)
local upto = math.random

io.write("flags = -O2 -Wall\n")
io.write("rule cxx\n  command = c++ $flags $defines -c $in -o $out\n  description = CXX $out\n")
io.write("rule archive\n  command = rm -f $out && ar rcs $out $in\n")
io.write("rule generate\n  command = touch $out\n")
for header = 1, 500 do
  io.write(("build include/part%d/header%d.h: generate\n"):format(header % 17, header))
end
for library = 1, libraries do
  local objects = {}
  for source = 1, upto(sources) + 10 do
    local stem, included = ("library%d/source%d"):format(library, source), {}
    for index = 1, upto(headers) do
      local header = upto(500)
      included[index] = ("src/../include/part%d/header%d.h"):format(header % 17, header)
    end
    objects[source] = ("obj/%s.o"):format(stem)
    io.write(("build src/%s.cc: generate\n"):format(stem))
    io.write(("build %s: cxx src/%s.cc | %s\n"):format(objects[source], stem, table.concat(included, " ")))
    io.write(("  defines = -DLIBRARY=%d $flags\n"):format(library))
  end
  io.write(("build lib/library%d.a: archive %s\n"):format(library, table.concat(objects, " $\n    ")))
end
