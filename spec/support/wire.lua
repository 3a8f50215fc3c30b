-- Builds binary profiles by hand and takes them apart, for the inputs that no writer would produce.
local wire = {
  RAW = "\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53\x67",
  EXTBINARY = "\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67",
  SUMMARY = 1,
  NAMES = 2,
  SYMBOLS = 3,
  OFFSETS = 4,
  METADATA = 5,
  CONTEXTS = 6,
  RECORDS = 32,
}

-- Encodes each argument as ULEB128.
function wire.numbers(...)
  local bytes = {}
  for _, value in ipairs({ ... }) do
    repeat
      bytes[#bytes + 1] = string.char(value & 0x7f | (value >> 7 ~= 0 and 0x80 or 0))
      value = value >> 7
    until value == 0
  end
  return table.concat(bytes)
end

-- Decodes a run of ULEB128 numbers into a list.
function wire.decode(bytes)
  local numbers, value, shift = {}, 0, 0
  for i = 1, #bytes do
    value, shift = value | (bytes:byte(i) & 0x7f) << shift, shift + 7
    if bytes:byte(i) < 0x80 then
      numbers[#numbers + 1], value, shift = value, 0, 0
    end
  end
  return numbers
end

-- The sections of an extbinary file in the order of its table, each as { type, flags, payload }.
function wire.unpack(bytes)
  local sections = {}
  local count, at = string.unpack("<I8", bytes, #wire.EXTBINARY + 1)
  for i = 1, count do
    local type, flags, offset, size
    type, flags, offset, size, at = string.unpack("<I8I8I8I8", bytes, at)
    sections[i] = { type = type, flags = flags, payload = bytes:sub(offset + 1, offset + size) }
  end
  return sections
end

function wire.pack(sections)
  local entries, payloads = {}, {}
  local offset = #wire.EXTBINARY + 8 + 32 * #sections
  for i, section in ipairs(sections) do
    entries[i] = string.pack("<I8I8I8I8", section.type, section.flags, offset, #section.payload)
    payloads[i] = section.payload
    offset = offset + #section.payload
  end
  return wire.EXTBINARY .. string.pack("<I8", #sections) .. table.concat(entries) .. table.concat(payloads)
end

function wire.section(bytes, type)
  for _, section in ipairs(wire.unpack(bytes)) do
    if section.type == type then
      return section
    end
  end
end

-- Returns the file with the fields in `changes` set in its sections of one type.
function wire.change(bytes, type, changes)
  local sections = wire.unpack(bytes)
  for _, section in ipairs(sections) do
    for key, value in pairs(section.type == type and changes or {}) do
      section[key] = value
    end
  end
  return wire.pack(sections)
end

function wire.add_flags(bytes, type, flags)
  return wire.change(bytes, type, { flags = wire.section(bytes, type).flags | flags })
end

local function words(...)
  return string.pack("<" .. ("I4"):rep(select("#", ...)), ...)
end

local function gcov_instance(instance)
  local parts = { words(instance.name, #(instance.lines or {}), #(instance.inlinees or {})) }
  for _, line in ipairs(instance.lines or {}) do
    parts[#parts + 1] = string.pack("<I4I4I8", line.site, #(line.targets or {}), line.count)
    for _, target in ipairs(line.targets or {}) do
      parts[#parts + 1] = string.pack("<I4I8I8", 7, target.name, target.count)
    end
  end
  for _, inlinee in ipairs(instance.inlinees or {}) do
    parts[#parts + 1] = words(inlinee.site) .. gcov_instance(inlinee)
  end
  return table.concat(parts)
end

-- A name is a zero-based index, and a site is `offset << 16 | discriminator`.
function wire.gcov(names, functions)
  local parts = { "adcg*704", words(0, 0xaa000000, 0, #names) }
  for _, name in ipairs(names) do
    local size = #name // 4 + 1
    parts[#parts + 1] = words(size) .. string.pack("c" .. 4 * size, name)
  end
  parts[#parts + 1] = words(0xac000000, 0, #functions)
  for _, func in ipairs(functions) do
    parts[#parts + 1] = string.pack("<I8", func.head) .. gcov_instance(func)
  end
  return table.concat(parts)
end

return wire
