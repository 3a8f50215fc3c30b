-- Builds, records and rebuilds the small programs of fixtures/programs, as the README says to.
local diagnosis = require("preinline.record.perf_diagnosis")
local support = require("spec.support")

local programs = {}

local FLAGS <const> = "-O2 -g"
local STACKS <const> = "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls"
local PROBES <const> = "-fpseudo-probe-for-profiling"

local Program = {}
Program.__index = Program

function Program:run(line)
  return support.must(("cd %s && %s"):format(support.quote(self.scratch.folder), line))
end

-- Leaves `app`, and `libpart.so` if the program has a library.
function Program:build(flags)
  local shape, link = self.shape, ""
  local compiler = shape.sources:find("%.cpp") and "clang++-22" or "clang-22"
  local kind = shape.lines and "-fdebug-info-for-profiling -funique-internal-linkage-names" or PROBES
  local command = table.concat({ compiler, FLAGS, kind, shape.flags or "", flags or "" }, " ")
  if shape.library then
    self:run(("%s -shared -fPIC %s -o libpart.so"):format(command, shape.library))
    link = "-L. -lpart '-Wl,-rpath,$ORIGIN'"
  end
  self:run(("%s %s %s -o app"):format(command, shape.sources, link))
end

-- Records the build with no profile, and keeps its binaries aside.
function Program:record()
  local shape = self.shape
  local hertz = math.min(diagnosis.setting("max_sample_rate") or 25000, shape.hertz or 25000)
  local size = (shape.size or 4000) * (shape.hertz or 25000) // hertz
  self:run(("perf record -q -N --no-bpf-event -e cpu-clock:u -F %d -g -o perf.data ./app %d"):format(hertz, size))
  self:run("mkdir profiled && cp app " .. (shape.library and "libpart.so" or "") .. " profiled")
end

-- Returns the run's result, and leaves `app.prof`.
function Program:decide(policy, ...)
  local path = self.scratch.folder .. "/"
  local words = { policy, path .. "perf.data", "-o", path .. "app.prof", "-b", path .. "profiled/app", ... }
  if self.shape.library then
    table.move({ "-b", path .. "profiled/libpart.so" }, 1, 2, #words + 1, words)
  end
  return support.json(table.unpack(words))
end

-- The instructions that the present build executes, and what it prints. Valgrind 3.19 cannot read DWARF 5. Several
-- policies often give the same build, which is measured once.
function Program:measure()
  local digest = self:run(
    "for file in app *.so; do [ ! -e $file ] || objcopy -g -R .pseudo_probe -R .note.gnu.build-id $file; done"
      .. " && cat app *.so 2>/dev/null | md5sum"
  )
  if not self.measured[digest] then
    local output = self:run("valgrind -q --tool=cachegrind --cache-sim=no --cachegrind-out-file=counts ./app 100")
    self.measured[digest] = { tonumber(support.read(self.scratch:path("counts")):match("summary: (%d+)")), output }
  end
  return table.unpack(self.measured[digest])
end

function Program:__close()
  self.scratch:close()
end

-- A shape has `sources`, and may have a `library`, more `flags`, `lines` for no probes, and the `size` and `hertz` of
-- its recording.
function programs.new(shape)
  local program = setmetatable({ shape = shape, scratch = support.scratch(), measured = {} }, Program)
  program:run(("cp %s/* ."):format(support.quote(support.fixture("programs"))))
  program:build(STACKS)
  program:record()
  return program
end

return programs
