-- Writes one made-up recording of stacks both as perf.data and as the plain text that perf prints of it.
local perf_data = require("spec.support.perf_data")
local perf_script = require("spec.support.perf_script")
local walk = require("spec.support.walk")

local LIBC <const> = { start = 0x7f5e46b64000, size = 0x156000, offset = 0, path = "/lib/libc.so.6" }
local KERNEL <const> = { start = 0xffffffff81000000, size = 0x1000000, offset = 0, path = "[kernel.kallsyms]" }
local FORMS <const> = { "offsets", "addresses" }

local function moved(mapping, changes)
  local copy = {}
  for _, source in ipairs({ mapping, changes }) do
    for key, value in pairs(source) do
      copy[key] = value
    end
  end
  return copy
end

-- A story is a list of { load = MAPPING }, { fork = AT } and { frames = { { MAPPING, OFFSET }... }, at = AT }.
-- A load may have its own `time`. Where perf knows no file, it prints an address and the mapping's `printed` path.
-- This appends a sample of each stack, whose frames are offsets in the mapping's file, below a frame of libc.
local function run(story, mapping, stacks, at)
  for _, stack in ipairs(stacks) do
    local frames = {}
    for i, offset in ipairs(stack) do
      frames[i] = { mapping, offset }
    end
    frames[#frames + 1] = { LIBC, 0x2724a }
    story[#story + 1] = { frames = frames, at = at or { pid = mapping.pid } }
  end
  return story
end

local function address_of(frame)
  return frame[1].start - frame[1].offset + frame[2]
end

local function as_data(story, options)
  options = moved({ fields = perf_data.STACK_FIELDS }, options or {})
  local records = {}
  for time, step in ipairs(story) do
    if step.frames then
      local stack = {}
      for i, frame in ipairs(step.frames) do
        stack[i] = address_of(frame)
      end
      local at = moved(step.at, { time = time, fields = options.fields, event = step.at.id or 1 })
      records[time] = perf_data.sample({ stack = stack }, at)
    else
      records[time] = (step.load and perf_data.mmap or perf_data.fork)(
        moved(step.load or step.fork, { time = step.time or time })
      )
    end
  end
  return perf_data.file(records, options)
end

-- `form` may also be "one line", as without -g, and `shows_tasks` is as with --show-task-events.
local function as_text(story, form, shows_tasks)
  local parts = {}
  for i, step in ipairs(story) do
    if step.frames then
      local frames = {}
      for j, frame in ipairs(step.frames) do
        local mapping = frame[1]
        local is_offset = form == "offsets" and mapping ~= KERNEL and not mapping.printed
        frames[j] = { is_offset and frame[2] or address_of(frame), mapping.printed or mapping.path }
      end
      parts[i] = perf_script.plain(frames, moved(step.at, { one_line = form == "one line" }))
    elseif step.load then
      parts[i] = perf_script.lead(step.load) .. perf_script.mmap(step.load)
    else
      local at = step.fork
      local line = ("PERF_RECORD_FORK(%d:%d):(%d:%d)\n"):format(at.pid, at.tid or at.pid, at.parent, at.parent)
      parts[i] = shows_tasks and perf_script.lead(at) .. line or ""
    end
  end
  return table.concat(parts)
end

local function without_mappings(text)
  return (text:gsub("[^\n]*PERF_RECORD_MMAP[^\n]*\n", ""))
end

local function stacks_of(program, count)
  local stacks, mapping = {}, program.mapping
  for i, sample in ipairs(walk.samples(program, count)) do
    stacks[i] = perf_script.move(sample, mapping, mapping.offset).stack
  end
  return stacks
end

return {
  LIBC = LIBC,
  KERNEL = KERNEL,
  FORMS = FORMS,
  moved = moved,
  run = run,
  address_of = address_of,
  as_data = as_data,
  as_text = as_text,
  without_mappings = without_mappings,
  stacks_of = stacks_of,
}
