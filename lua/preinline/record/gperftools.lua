-- The sampler that `record` uses where perf may not run. It needs no permission: a library of ours (csrc/preload/) is
-- preloaded into the command's processes, samples each thread, and uses gperftools for stacks that have no frame
-- pointers. This file prepares the folder that the library writes to, and turns what it finds there into profiles in
-- gperftools' format. docs/reference/gperftools.md is the guide.
local core = require("preinline.core")
local files = require("preinline.base.files")
local process = require("preinline.base.process")
local text = require("preinline.base.text")

local gperftools = {}

local INSTALL <const> = "install gperftools (Debian and Ubuntu: libgoogle-perftools4; Fedora: gperftools-libs), "
  .. "or set PREINLINE_PROFILER to the path of its libprofiler.so"
local USE_PERF <const> = "or record where perf may run"

-- Why a program's samples are missing, by the kind of note that the library left.
local REFUSALS <const> = {
  static = "%s is linked statically, so the sampler cannot be loaded into it; link it dynamically, " .. USE_PERF,
  sanitizer = "%s was built with a sanitizer, whose checks would fill the profile; build it without -fsanitize",
  signal = "%s uses signal 64, which the sampler needs for its timers; give it another signal, " .. USE_PERF,
  stream = "%s uses stdio on a socket with a timeout, where the sampler's signal made a call fail; "
    .. "train it without the timeout, "
    .. USE_PERF,
  timer = "%s could not get a timer for each thread; raise `ulimit -i`, " .. USE_PERF,
  file = "%s could not write its samples; it needs room in TMPDIR, two free descriptors, and no chroot or sandbox",
  profiler = "%s has no frame pointers, and could not load gperftools 2.8 or later; " .. INSTALL,
}

-- The samples in a second of a thread's user time, as csrc/preload/timer.c takes them.
local RATE <const> = 10000
-- The registers that csrc/preload/store.c adds to each record, as a mask of perf's.
local REGISTER_MASK <const> = 0xff03ff
local PROFILE_HEADER <const> = ("<I8"):rep(5):pack(0, 3, 0, 1000000 // RATE, REGISTER_MASK)
local PROFILE_TRAILER <const> = ("<I8"):rep(3):pack(0, 1, 0)

-- The layouts of SharedNotes and ChunkHeader in csrc/preload/store.c.
local NOTES_BYTES <const>, NOTES_TEXT <const> = 1 << 16, 9
local CHUNK_HEADER <const> = ("<I8"):rep(5)
-- The chunks are read while the command runs, whenever they have grown by this many units of 64 KiB.
local MOST_GROWTH <const> = 512

-- Makes the folder that csrc/preload/store.c expects. A server that is started as root may become another user, so
-- anyone who knows the folder's random name may write there, but nobody else can list its parent to learn the name.
local PREPARE <const> = [[
set -e
folder=$(mktemp -d "$1/XXXXXXXXXXXX")
ln -s "$(realpath -- "$2")" "$folder/preload.so"
ln -s "$(realpath -- "$3")" "$folder/libprofiler.so"
cd "$folder"
mkdir -m 733 chunks
mkfifo -m 666 growth
head -c "$4" /dev/zero >notes
chmod 666 notes
chmod 711 . ..
printf %s "$folder"
]]

---@class preinline.GperftoolsSampler: preinline.Sampler
---@field package library string The path of our preloaded library.
---@field package profiler string The path of gperftools' library.
local Sampler = {
  name = "gperftools",
  description = ("a preloaded timer with gperftools, %s Hz"):format(text.count(RATE)),
  rate = RATE,
}
Sampler.__index = Sampler

local function find_profiler()
  local named = os.getenv("PREINLINE_PROFILER")
  if named and named ~= "" then
    return core.exists(named) and named or nil, ("PREINLINE_PROFILER names %s, which does not exist"):format(named)
  end
  for folder in (os.getenv("LD_LIBRARY_PATH") or ""):gmatch("[^:]+") do
    if core.exists(folder .. "/libprofiler.so.0") then
      return folder .. "/libprofiler.so.0"
    end
  end
  local listed = process.run("PATH=$PATH:/sbin:/usr/sbin; ldconfig -p | grep -F libprofiler.so.0").output
  return listed:match("x86%-64[^\n]* => ([^\n]+)"), "gperftools' libprofiler.so.0 was not found"
end

---Returns the sampler, or why it cannot be used and what to do about that.
---@return preinline.GperftoolsSampler?
---@return string? message
function gperftools.find()
  local library = package.searchpath("preinline.preload", package.cpath)
  if not library then
    return nil, "preinline's preload.so is missing; `make` builds it, on x86-64 only"
  end
  local profiler, why_not = find_profiler()
  if not profiler then
    return nil, why_not .. "; " .. INSTALL
  end
  return (setmetatable({ library = library, profiler = profiler }, Sampler))
end

-- Takes a chunk from the process that writes it, and returns it as a profile of gperftools. Returns nothing for a chunk
-- that has no sample yet, which may still be in the making.
local function take_chunk(path)
  local file <close> = io.open(path, "r+b")
  local size = CHUNK_HEADER:packsize()
  local header = file and file:read(size)
  if not file or not header or #header < size then
    return nil
  end
  local _, is_unwound, maps_end, records_start, records_end = CHUNK_HEADER:unpack(header)
  if records_end <= records_start then
    return nil
  end
  file:seek("set")
  file:write("\1")
  file:flush()
  file:seek("set")
  local content = file:read("a")
  os.remove(path)
  records_end = select(5, CHUNK_HEADER:unpack(content))
  return table.concat({
    PROFILE_HEADER,
    content:sub(records_start + 1, records_end),
    PROFILE_TRAILER,
    -- This line tells the reader that a stack may lack a caller in a prologue.
    is_unwound == 0 and "stacks=frame-pointers\n" or "",
    content:sub(size + 1, maps_end),
  })
end

local function write_profile(path, bytes)
  local file <close>, problem = io.open(path, "wb")
  if not file then
    return nil, problem
  end
  file:setvbuf("no")
  local ok, why = file:write(bytes)
  return ok, why and ("%s: %s"):format(path, why)
end

-- Hands each chunk in the folder to `read`, as a profile of gperftools, and returns how many there were.
local function read_chunks(folder, read)
  local paths, problem = core.files_below(folder .. "/chunks")
  if not paths then
    return nil, problem or folder .. ": the command removed the sampler's folder"
  end
  local profile, count = folder .. "/samples.prof", 0
  for _, path in ipairs(paths) do
    local bytes = take_chunk(path)
    if bytes then
      local ok, message = write_profile(profile, bytes)
      if ok then
        ok, message = read(profile)
      end
      os.remove(profile)
      if not ok then
        return nil, message
      end
      count = count + 1
    end
  end
  return count
end

-- Returns why the recording would not be true, if the library noted a reason. A static program is no reason if it is
-- only a tool of the training run: it has no probes, and `may_be_tool` says that the run is accounted for without it.
local function find_refusal(folder, may_be_tool)
  for kind, program in (files.read(folder .. "/notes") or ""):sub(NOTES_TEXT):gmatch("(%l+) ([^\0]*)") do
    local is_tool = kind == "static" and may_be_tool and not (core.describe_elf(program) or {}).has_probes
    if REFUSALS[kind] and not is_tool then
      return REFUSALS[kind]:format(program)
    end
  end
end

-- Returns a line that runs `line` with the library preloaded after any of the user's, and holds the FIFO `growth` open
-- until it ends. AddressSanitizer would stop a program in which it is not the first library, before ours could say why
-- it is refused.
local function sampled_line(line, folder)
  return ([[exec 9>%s/growth
LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}%s/preload.so \
ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0 \
/bin/sh -c %s 9>&-
exit]]):format(text.shell_quote(folder), text.shell_quote(folder), text.shell_quote(line))
end

---Runs a shell line once, and samples it and all that it starts.
---@param line string
---@param options? preinline.ProcessOptions
---@param _ string The caller's scratch folder. The sampler makes its own, since it opens that to other users.
---@param read fun(path: string): any, string? Gets each recording, which is deleted afterwards.
---@return preinline.Outcome? outcome
---@return string? message
function Sampler:record(line, options, _, read)
  local scratch <close>, problem = process.scratch()
  if not scratch then
    return nil, problem
  end
  local prepared =
    process.run({ "sh", "-c", PREPARE, "sh", scratch.plain_path, self.library, self.profiler, tostring(NOTES_BYTES) })
  if prepared.status ~= 0 then
    return nil, process.describe_failure("making the sampler's folder", prepared)
  end
  local folder = prepared.output

  local child <close> = process.start(sampled_line(line, folder), options)
  local fifo <close> = assert(io.open(folder .. "/growth", "rb"))
  local growth, chunks = 0, 0
  local outcome
  repeat
    local units = fifo:read(1)
    growth = growth + (units and units:byte() or 0)
    outcome = not units and child:wait() or nil
    if outcome or growth >= MOST_GROWTH then
      local count, message = read_chunks(folder, read)
      if not count then
        return nil, message
      end
      growth, chunks = 0, chunks + count
    end
  until outcome
  ---@cast outcome preinline.Outcome

  local refusal = find_refusal(folder, chunks > 0 or outcome.status ~= 0)
  if refusal then
    return nil, refusal
  end
  return outcome
end

return gperftools
