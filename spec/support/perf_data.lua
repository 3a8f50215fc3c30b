-- Writes perf.data. Samples and mappings are as in perf_script.lua. `at` may give a record's pid, time and event.
local perf_script = require("spec.support.perf_script")

local perf_data = {}

local MMAP2 <const>, LOST <const>, COMM <const>, FORK <const>, SAMPLE <const> = 10, 2, 3, 7, 9
local CALLCHAIN_DEFERRED <const>, CONTEXT_USER_DEFERRED <const> = 22, -640
local ATTR <const>, BUILD_ID <const>, ROUND <const>, COMPRESSED <const>, COMPRESSED2 <const> = 64, 67, 68, 81, 83
local USER <const>, CONTEXT_USER <const>, HEADER_BYTES <const> = 2, -512, 104
local CYCLES <const>, TAKEN_BRANCHES <const> = { 0, 0 }, { 0, 4 }

-- The identifier, address, pid, time, chain, period and branches.
perf_data.FIELDS = 1 << 16 | 1 | 1 << 1 | 1 << 2 | 1 << 5 | 1 << 8 | 1 << 11
local PERIOD <const>, CHAIN <const>, BRANCHES <const> = 1 << 8, 1 << 5, 1 << 11
-- Those of `perf record -g`, and of the same with -c, and without -g.
perf_data.STACK_FIELDS = perf_data.FIELDS & ~BRANCHES
perf_data.FIXED_PERIOD_FIELDS = perf_data.STACK_FIELDS & ~PERIOD
perf_data.ADDRESS_FIELDS = perf_data.STACK_FIELDS & ~CHAIN
-- Those of `perf record -g --user-regs`.
local REGISTERS <const> = 1 << 12
perf_data.REGISTER_FIELDS = perf_data.STACK_FIELDS | REGISTERS
perf_data.ANY_BRANCH = 1 << 3 | 1

function perf_data.record(kind, body, misc)
  return string.pack("<I4I2I2", kind, misc or 0, 8 + #body) .. body
end

local function padded(name)
  return name .. ("\0"):rep(8 - #name % 8)
end

local function dated(kind, body, at, misc)
  local pid = at.pid or 1
  return perf_data.record(kind, body .. string.pack("<I4I4i8i8", pid, pid, at.time or 1, at.event or 1), misc)
end

function perf_data.mmap(mapping)
  local pid, protection = mapping.pid or 1, (mapping.protection or "r-xp"):find("x") and 5 or 1
  local id = mapping.build_id and string.pack("<Bxxxc20", #mapping.build_id, mapping.build_id) or ("\0"):rep(24)
  local body = string.pack("<I4I4i8i8i8", pid, pid, mapping.start, mapping.size, mapping.offset)
    .. id
    .. string.pack("<I4I4", protection, 2)
  return dated(MMAP2, body .. padded(mapping.path), mapping, USER | (mapping.build_id and 1 << 14 or 0))
end

function perf_data.comm(at)
  return dated(COMM, string.pack("<I4I4", at.pid or 1, at.pid or 1) .. padded("app"), at, at.exec and 1 << 13 or 0)
end

function perf_data.fork(at)
  return dated(FORK, string.pack("<I4I4I4I4i8", at.pid, at.parent, at.pid, at.parent, at.time or 1), at)
end

-- The user's frames of the samples that end in this cookie.
function perf_data.deferred_chain(cookie, stack, at)
  local body = string.pack("<" .. ("i8"):rep(2 + #stack), cookie, #stack, table.unpack(stack))
  return dated(CALLCHAIN_DEFERRED, body, at, USER)
end

function perf_data.lost(count)
  return dated(LOST, string.pack("<i8i8", 1, count), {})
end

function perf_data.round()
  return perf_data.record(ROUND, "")
end

function perf_data.build_id(path, id)
  return perf_data.record(BUILD_ID, string.pack("<i4c20Bxxx", -1, id, #id) .. padded(path), USER | 1 << 15)
end

-- `at` may also give the `fields`, a `tid`, a `period`, and a `cookie` to stand for the stack.
function perf_data.sample(sample, at)
  at = at or {}
  local stack, pid, fields = sample.stack or {}, at.pid or 1, at.fields or perf_data.FIELDS
  local address = sample.address or stack[1] or sample.branches[1][2]
  local words = { at.event or 1, address, (at.tid or pid) << 32 | pid, at.time or 2 }
  words[#words + 1] = fields & PERIOD ~= 0 and (at.period or 1000) or nil
  if at.cookie then
    table.move({ 2, CONTEXT_USER_DEFERRED, at.cookie }, 1, 3, #words + 1, words)
  elseif fields & CHAIN ~= 0 then
    words[#words + 1], words[#words + 2] = #stack + 1, CONTEXT_USER
    table.move(stack, 1, #stack, #words + 1, words)
  end
  local branches = fields & BRANCHES ~= 0 and sample.branches or nil
  words[#words + 1] = branches and #branches
  for _, branch in ipairs(branches or {}) do
    local count = #words
    words[count + 1], words[count + 2], words[count + 3] = branch[1], branch[2], 2
  end
  if fields & REGISTERS ~= 0 then
    -- The first word names the registers' ABI, and is 0 if the thread has none.
    words[#words + 1] = sample.registers and 2 or 0
    table.move(sample.registers or {}, 1, #(sample.registers or {}), #words + 1, words)
  end
  return perf_data.record(SAMPLE, string.pack("<" .. ("i8"):rep(#words), table.unpack(words)), USER)
end

-- A list of records that hold one zstd stream, which is never ended. Its blocks are stored as they are.
function perf_data.compressed(bytes, piece_bytes, is_second_form)
  local records = {}
  for at = 1, #bytes, piece_bytes do
    local piece = bytes:sub(at, at + piece_bytes - 1)
    piece = (at == 1 and "\x28\xb5\x2f\xfd\x00\x58" or "") .. string.pack("<I3", #piece << 3) .. piece
    records[#records + 1] = is_second_form
        and perf_data.record(COMPRESSED2, string.pack("<i8", #piece) .. padded(piece))
      or perf_data.record(COMPRESSED, piece)
  end
  return records
end

-- It samples user code alone, follows mappings and names, and dates every record.
local function attribute(options, event)
  local flags = 1 << 5 | 1 << 8 | 1 << 9 | 1 << 18 | 1 << 23 | (options.defers and 3 << 38 or 0)
  local fields, branches = options.fields or perf_data.FIELDS, options.branches or perf_data.ANY_BRANCH
  local kind = options.kinds and options.kinds[event] or (fields & BRANCHES ~= 0 and TAKEN_BRANCHES or CYCLES)
  return string.pack(
    "<I4I4i8i8i8i8i8c24i8i8c20I2c18",
    kind[1],
    128,
    kind[2],
    options.period or 1000,
    fields,
    0,
    flags,
    "",
    branches,
    options.register_mask or 0,
    "",
    options.max_stack or 0,
    ""
  )
end

-- `options` may give `fields`, `branches` and the number of `events`, whose ids count from 1. For those it may give a
-- fixed `period`, and their `kinds`, each as { TYPE, CONFIGURATION }, a `max_stack`, a `register_mask`, and `defers`.
function perf_data.header(data_bytes, options)
  local events, attributes, ids = options.events or 1, {}, {}
  for i = 1, events do
    ids[i] = string.pack("<i8", i)
    attributes[i] = attribute(options, i) .. string.pack("<i8i8", HEADER_BYTES + 8 * (i - 1), 8)
  end
  local first, size = HEADER_BYTES + 8 * events, #attributes[1]
  local sections = string.pack("<i8i8i8i8c16", first, size * events, first + size * events, data_bytes, "")
  return string.pack("<c8i8i8", "PERFILE2", HEADER_BYTES, size)
    .. sections
    .. string.pack("<i8c24", options.build_ids and 1 << 2 or 0, "")
    .. table.concat(ids)
    .. table.concat(attributes)
end

-- `options` may also give `build_ids` by path, and `killed`.
function perf_data.file(records, options)
  options = options or {}
  local data, list = table.concat(records), ""
  local bytes = perf_data.header(options.killed and 0 or #data, options) .. data
  for path, id in pairs(options.build_ids or {}) do
    list = list .. perf_data.build_id(path, id)
  end
  return options.build_ids and bytes .. string.pack("<i8i8", #bytes + 16, #list) .. list or bytes
end

-- `options` may also give `event_last`, as with --tail-synthesize.
function perf_data.pipe(records, options)
  local event = perf_data.record(ATTR, attribute(options or {}, 1) .. string.pack("<i8", 1))
  local data = table.concat(records)
  return string.pack("<c8i8", "PERFILE2", 16) .. (options and options.event_last and data .. event or event .. data)
end

-- Converts what `workloads/record` wrote. The code is put where its addresses equal its file offsets, since perf 6.1
-- prints a stack as offsets, and llvm-profgen would otherwise lose it.
function perf_data.convert(script_path, path)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(perf_data.header(0, {})))
  local start, time, mapping = file:seek(), 1, nil
  perf_script.read(script_path, function(sample, next_mapping)
    time, mapping = time + 1, next_mapping or mapping
    if sample then
      assert(file:write(perf_data.sample(perf_script.move(sample, mapping, mapping.offset), { time = time })))
    else
      local moved = { start = mapping.offset, size = mapping.size, offset = mapping.offset, path = mapping.path }
      assert(file:write(perf_data.comm({}), perf_data.mmap(moved)))
    end
    assert(file:write(time % 1500 == 0 and perf_data.round() or ""))
  end)
  local size = file:seek() - start
  assert(file:seek("set") and file:write(perf_data.header(size, {})))
end

return perf_data
