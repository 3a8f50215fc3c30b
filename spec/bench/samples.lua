-- Samples for the benchmark's cases of `generate`.
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local process = require("spec.bench.process")
local support = require("spec.support")
local walk = require("spec.support.walk")

local samples = {}

-- The same samples as the text at `script`, as perf.data beside it.
function samples.as_perf_data(script)
  local path = script:gsub("%.script$", ".data")
  if not support.exists(path) then
    perf_data.convert(script, path .. ".part")
    assert(os.rename(path .. ".part", path))
  end
  return path
end

local function spread_functions(symbols_path, count)
  local all, chosen = {}, {}
  local listing = process.output(process.line({ "nm", "-nS", symbols_path }))
  for start, size in listing:gmatch("%f[%x](%x+) (%x+) [tT] ") do
    all[#all + 1] = tonumber(size, 16) > 200 and { start = tonumber(start, 16), size = tonumber(size, 16) } or nil
  end
  for i = 1, count do
    chosen[i] = all[#all * i // count]
  end
  return chosen
end

-- Text with one sample for each block of a few functions, in a binary that cannot be run here.
function samples.made_up(binary, symbols_path, function_count)
  local list = {}
  for _, func in ipairs(spread_functions(symbols_path, function_count)) do
    local instructions, previous = walk.disassemble(binary, func).at, nil
    local at = instructions[func.start]
    while at do
      if at.flow and previous then
        list[#list + 1] = { branches = { { at.address, func.start }, { previous.address, previous.next } } }
      end
      previous, at = at.flow and at or previous, instructions[at.next]
    end
  end
  return perf_script.mmap(walk.mapping_of(binary)) .. perf_script.samples(list)
end

return samples
