-- The sampler that runs `perf record`, for `preinline record` (init.lua). It takes branch records (LBR) where the
-- processor gives them, and otherwise timer samples. perf writes into a FIFO that the generator reads while the command
-- runs, so no recording reaches the disk.
--
-- Each start of perf costs about 0.2 seconds, in which it reads the kernel's symbols. An event that it does not know by
-- name fails before that, so the search for branch records costs little on a machine that has none.
local core = require("preinline.core")
local diagnosis = require("preinline.record.perf_diagnosis")
local files = require("preinline.base.files")
local generate = require("preinline.generate")
local process = require("preinline.base.process")
local text = require("preinline.base.text")

local perf = {}

-- Samples a second, in each thread, unless the kernel's limit is lower.
local RATE <const> = 10000
-- A busy thread takes about this many branches a second, which turns the rate into a period. The period must be fixed
-- for AMD's BRS, and is made odd so that it does not keep step with a loop.
local BRANCHES_PER_SECOND <const> = 1000000000

local REGISTERS <const> = "ax,bx,cx,dx,si,di,bp,sp,ip,flags,r8,r9,r10,r11,r12,r13,r14,r15"

-- The events that may give branch records, best first.
local BRANCH_EVENTS <const> = {
  "br_inst_retired.near_taken:upp", -- Intel's taken branches, with precise addresses (PEBS).
  "cpu/event=0xc4/u", -- AMD's taken branches, for LBRv2 and BRS. On Intel it is all branches, and needs no PEBS.
  "br_retired:u", -- Arm's branches, for BRBE.
}

-- The variables that perf is given, so that no perfconfig changes the recording and its messages are in English.
local PERF_ENVIRONMENT <const> = "PERF_CONFIG=/dev/null LC_ALL=C"
-- The command gets the user's values of those two back, and of the variables that perf itself changes.
local CHANGED_VARIABLES <const> = { "PERF_CONFIG", "LC_ALL", "PATH", "PREFIX", "PERF_BUILDID_DIR", "DEBUGINFOD_URLS" }

-- The ring buffers' size in KiB, for each processor and for all. A buffer must hold the samples that arrive while the
-- generator opens a binary. perf's own default is the smallest.
local MIN_BUFFER <const>, MAX_BUFFER <const>, MAX_ALL_BUFFERS <const> = 512, 8 << 10, 128 << 10
-- The kernel adds a page of this many KiB to each buffer. It limits their size unless a process has the
-- capability CAP_IPC_LOCK.
local HEADER_PAGE <const>, CAP_IPC_LOCK <const> = 4, 14

---@class preinline.PerfSampler: preinline.Sampler
---@field event string[] perf's options that choose the event.
---@field extras { option: string, refusal: string, is_for_timer: boolean? }[] Further options, each with a pattern for
---perf's refusal of it.
local Sampler = { name = "perf" }
Sampler.__index = Sampler

---Returns the shell's lines that undo perf's changes to the environment.
local function restore_environment(env)
  local lines = {}
  for i, name in ipairs(CHANGED_VARIABLES) do
    local value = env[name] == nil and os.getenv(name) or env[name]
    lines[i] = value and ("export %s=%s"):format(name, text.shell_quote(value)) or "unset " .. name
  end
  return table.concat(lines, "\n")
end

---Runs a shell line under perf, and calls `read` on the stream. The line's exit status goes through a file, since
---perf's own could mean either. Its output goes around perf's through the descriptors 8 and 9.
---@param pid? integer The process to sample, in place of the line.
---@return preinline.Outcome? outcome
---@return string? message
---@return string? complaint What perf printed, if it failed.
function Sampler:run(line, options, folder, read, pid)
  local stream, status_file, log = folder .. "/perf.fifo", folder .. "/perf.status", folder .. "/perf.log"
  local made = core.exists(stream) and { status = 0 } or process.run({ "mkfifo", stream })
  if made.status ~= 0 then
    return nil, process.describe_failure("mkfifo", made)
  end
  os.remove(status_file)
  local script = ("exec >&8 2>&9 8>&- 9>&-\n%s\n: >%s\n(%s\n)\necho $? >%s"):format(
    restore_environment(options.env or {}),
    text.shell_quote(status_file),
    line,
    text.shell_quote(status_file)
  )
  local words = { "perf", "record", "-N", "-B", "-o", "-", "--call-graph", "fp", table.unpack(self.event) }
  for _, extra in ipairs(self.extras) do
    words[#words + 1] = not (self.has_branches and extra.is_for_timer) and extra.option or nil
  end
  words[#words + 1] = pid and "--pid=" .. pid
  local child <close> = process.start(
    ("%s %s -- /bin/sh -c %s 8>&1 9>&2 >%s 2>%s"):format(
      PERF_ENVIRONMENT,
      process.line(words),
      text.shell_quote(script),
      text.shell_quote(stream),
      text.shell_quote(log)
    ),
    options
  )
  local was_read, problem = read(stream)
  if not was_read and core.exists(status_file) then
    return nil, problem
  end
  local outcome, complaint = child:wait(), files.read(log) or ""
  local status = math.tointeger(tonumber(files.read(status_file) or ""))
  -- When an attached process ends first, perf ends the line, and then itself by the same signal.
  local has_ended = pid and not core.exists(("/proc/%d/exe"):format(pid))
  if was_read and (status and outcome.status == 0 or has_ended) then
    outcome.status = status or 0
    return outcome
  end
  return nil, diagnosis.explain(outcome.status, complaint), complaint
end

function Sampler:record(line, options, folder, read)
  local outcome, message = self:run(line, options, folder, read)
  return outcome, message
end

---Samples all threads of a running process, and the children that it starts, for some seconds or until it ends.
---@param pid integer
---@param seconds number
---@param folder string
---@param read preinline.ReadRecording
---@return preinline.Outcome? outcome
---@return string? message
function Sampler:attach(pid, seconds, folder, read)
  local line = ("sleep %de-3"):format(math.ceil(seconds * 1000))
  local outcome, message = self:run(line, { ends_leftovers = true }, folder, read, pid)
  return outcome, message
end

---Records a loop that is worth some dozens of samples, and checks that they arrive, since perf in a virtual machine can
---accept an event that never fires, or whose branch records are empty.
---@return boolean? works
---@return string? message
---@return string? complaint What perf printed, if it failed.
function Sampler:probe(folder)
  local generation <close> = assert(generate.start({}))
  local loop = ("i=%d; while [ $i -gt 0 ]; do i=$((i - 1)); done"):format(5000 * RATE // math.max(self.rate, 100))
  local outcome, message, complaint = self:run(loop, {}, folder, function(path)
    return generation:read_file(path, "perf's test recording")
  end)
  if not outcome then
    return nil, message, complaint
  end
  local account = generation.recordings[1].branches
  local with_branches, without = account.used + account.left_out.outside_binaries, account.left_out.no_branches
  if self.has_branches and with_branches <= without or with_branches + without == 0 then
    return nil, "perf runs, but its timer gives no samples on this machine."
  end
  return true
end

---Returns the largest size of a ring buffer that this process may lock in memory, in KiB.
local function buffer_size()
  local _, processors = diagnosis.proc_file("stat"):gsub("\ncpu%d", "")
  local limit = tonumber(diagnosis.proc_file("self/limits"):match("Max locked memory%s+(%d+)"))
  local allowed = MAX_ALL_BUFFERS // math.max(processors, 1)
  if limit and not diagnosis.has_capability(CAP_IPC_LOCK) then
    local own_share = limit // 1024 // math.max(processors, 1)
    allowed = math.min(allowed, (diagnosis.setting("mlock_kb") or 0) + own_share - HEADER_PAGE)
  end
  local size = MAX_BUFFER
  while size > allowed and size > MIN_BUFFER do
    size = size // 2
  end
  return size
end

---Returns the timer, without any option that this perf or this kernel refuses.
local function find_timer(folder)
  local rate = math.min(RATE, diagnosis.setting("max_sample_rate") or RATE)
  local timer = setmetatable({
    description = ("perf's timer, %s Hz"):format(text.count(rate)),
    rate = rate,
    event = { "-e", "cpu-clock:u", "-F", tostring(rate) },
    extras = {
      -- The registers show which way the next branch will go. perf refuses x86-64's on other processors.
      { option = "--user-regs=" .. REGISTERS, refusal = "[Uu]nknown[^\n]*reg[is]", is_for_timer = true },
      -- Some kernels give stacks to a user who is not root only if the event leaves out the kernel's frames.
      { option = "--user-callchains", refusal = "user%-callchains" },
      -- Without this option, perf waits up to a second for a thread of its own when it exits.
      { option = "--no-bpf-event", refusal = "bpf%-event" },
      -- A stream has no table of build ids, so they must come with the mappings. That needs Linux 5.12.
      { option = "--buildid-mmap", refusal = "build.?id" },
      { option = ("--mmap-pages=%dK"):format(buffer_size()), refusal = "mapping pages" },
    },
  }, Sampler)
  while true do
    local works, message, complaint = timer:probe(folder)
    if works then
      return timer
    end
    local accepted = {}
    for _, extra in ipairs(timer.extras) do
      accepted[#accepted + 1] = not (complaint or ""):find(extra.refusal) and extra or nil
    end
    if #accepted == #timer.extras then
      return nil, message
    end
    timer.extras = accepted
  end
end

---Finds the best way in which perf records here, by trying each.
---@return preinline.PerfSampler? sampler
---@return string? why_not With the remedy.
function perf.find()
  local scratch <close>, problem = process.scratch()
  if not scratch then
    return nil, problem
  end
  local timer, why_not = find_timer(scratch.path)
  if not timer then
    return nil, why_not
  end
  local period = BRANCHES_PER_SECOND // timer.rate | 3
  for _, event in ipairs(BRANCH_EVENTS) do
    local sampler = setmetatable({
      description = ("perf's branch records, every %s of %s"):format(text.count(period), event),
      rate = timer.rate,
      has_branches = true,
      fallback = timer,
      event = { "-e", event, "-j", "any,u", "-c", tostring(period) },
      extras = timer.extras,
    }, Sampler)
    if sampler:probe(scratch.path) then
      return sampler
    end
  end
  timer.why_not_better = "this machine gives no branch records"
  return timer
end

return perf
