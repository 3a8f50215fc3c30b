-- What the specs of `generate` share: a program, its samples, and making a profile from bytes.
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local preinline = require("preinline")
local support = require("spec.support")
local walk = require("spec.support.walk")

local Bench = {}
Bench.__index = Bench

-- The program is position-independent, and its samples lie at `mapping`, far from where it was linked.
local function new(kind, count)
  local scratch = support.scratch()
  local program = walk.build(scratch, "app", "--target=x86_64-linux-gnu -fPIE -static-pie " .. walk.FLAGS[kind])
  local bench = setmetatable({ scratch = scratch, program = program, linked = walk.samples(program, count) }, Bench)
  bench.mapping, bench.samples = bench:place(0x55d0c0de1000)
  return bench
end

-- A mapping at `start` with the fields of `more`, and the samples there.
function Bench:place(start, more)
  local linked, samples = self.program.mapping, {}
  local mapping = { start = start, size = linked.size, offset = linked.offset, path = linked.path }
  for key, value in pairs(more or {}) do
    mapping[key] = value
  end
  for i, sample in ipairs(self.linked) do
    samples[i] = perf_script.move(sample, linked, start)
  end
  return mapping, samples
end

function Bench:script(samples)
  return perf_script.mmap(self.mapping) .. perf_script.samples(samples or self.samples)
end

-- Appends the samples to `records`, which by default hold the mapping.
function Bench:records(records, samples, at)
  records = records or { perf_data.mmap(self.mapping) }
  for _, sample in ipairs(samples or self.samples) do
    records[#records + 1] = perf_data.sample(sample, at)
  end
  return records
end

-- Returns the profile as text, its figures, and their notes as one text; or nil and a message.
function Bench:try(bytes, options)
  options = options or {}
  options.binaries = options.binaries or { self.program.path }
  local profile <close>, figures = preinline.generate(self.scratch:write("input", bytes), options)
  if not profile then
    return nil, figures
  end
  local sum = figures.samples_used
  for _, count in pairs(figures.left_out) do
    sum = sum + count
  end
  assert(sum == figures.samples_read or figures.samples_read == math.maxinteger, "some samples are not accounted for")
  return profile:serialize({ format = "text" }), figures, table.concat(figures.notes, "\n")
end

function Bench:make(bytes, options)
  return assert(self:try(bytes, options))
end

function Bench:refusal(bytes, options)
  local made, message = self:try(bytes, options)
  assert(not made, "it made a profile")
  return message
end

function Bench:close()
  self.scratch:close()
end

return new
