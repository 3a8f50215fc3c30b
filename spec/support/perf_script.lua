-- Writes the text of `perf script`. A sample is { stack = { ADDRESS... }, branches = { { SOURCE, TARGET }... } }.
local perf_script = {}

-- A mapping has `start`, `size`, `offset` and `path`, and perhaps `pid`, `protection` and `build_id`.
function perf_script.mmap(mapping)
  local id = mapping.build_id
    and "<" .. mapping.build_id:gsub(".", function(byte)
      return ("%02x"):format(byte:byte())
    end) .. ">"
  return ("PERF_RECORD_MMAP2 %d/%d: [0x%x(0x%x) @ 0x%x %s]: %s %s\n"):format(
    mapping.pid or 1,
    mapping.pid or 1,
    mapping.start,
    mapping.size,
    mapping.offset,
    id or "fe:00 109 192",
    mapping.protection or "r-xp",
    mapping.path
  )
end

function perf_script.samples(samples)
  local parts = {}
  for _, sample in ipairs(samples) do
    for _, address in ipairs(sample.stack or {}) do
      parts[#parts + 1] = ("\t%16x\n"):format(address)
    end
    parts[#parts + 1] = not sample.stack and ("%17x"):format(sample.branches[1][2]) or nil
    for _, branch in ipairs(sample.branches) do
      parts[#parts + 1] = (" 0x%x/0x%x/P/-/-/0 "):format(branch[1], branch[2])
    end
    parts[#parts + 1] = sample.stack and "\n\n" or "\n"
  end
  return table.concat(parts)
end

-- What plain `perf script` prints before a stack or a record. `at` may give the `command`, and the `pid` or `tid`.
function perf_script.lead(at)
  return ("%s %5d  1587.911525: "):format(at.command or "app", at.tid or at.pid or 1)
end

-- A sample as plain `perf script` prints it. A frame is { NUMBER, PATH }. `at` may also give the `period` and the
-- `event`, and `one_line` for a recording with no stacks.
function perf_script.plain(frames, at)
  local heading = ("%10d %s: "):format(at.period or 1000, at.event or "cycles:u")
  local lines = {}
  for i, frame in ipairs(frames) do
    lines[i] = ("%16x f+0x1c (%s)\n"):format(frame[1], frame[2])
  end
  if at.one_line then
    local command = ("%16s"):format(at.command or "app")
    return perf_script.lead({ command = command, tid = at.tid or at.pid }) .. heading .. " " .. lines[1]
  end
  return perf_script.lead(at) .. heading .. (#lines > 0 and "\n\t" or "\n") .. table.concat(lines, "\t") .. "\n"
end

-- Visits what `workloads/record` wrote: `nil, mapping` or a sample.
function perf_script.read(path, visit)
  local stack = {}
  for line in io.lines(path) do
    local lead = line:sub(1, 1)
    if lead == "\t" then
      stack[#stack + 1] = tonumber(line, 16)
    elseif lead == " " then
      local branches = {}
      for source, target in line:gmatch("0x(%x+)/0x(%x+)") do
        branches[#branches + 1] = { tonumber(source, 16), tonumber(target, 16) }
      end
      visit({ stack = stack, branches = branches })
      stack = {}
    elseif lead == "P" then
      local start, size, offset, name = line:match("%[(%w+)%((%w+)%) @ (%w+) .*%]: %S+ (.*)")
      visit(nil, { start = tonumber(start), size = tonumber(size), offset = tonumber(offset), path = name })
    end
  end
end

-- The sample as it would be if what the mapping holds lay at `start`.
function perf_script.move(sample, mapping, start)
  local function move(address)
    return math.ult(address - mapping.start, mapping.size) and address - mapping.start + start or address
  end
  local moved = { stack = sample.stack and {}, branches = {} }
  for i, address in ipairs(sample.stack or {}) do
    moved.stack[i] = move(address)
  end
  for i, branch in ipairs(sample.branches) do
    moved.branches[i] = { move(branch[1]), move(branch[2]) }
  end
  return moved
end

return perf_script
