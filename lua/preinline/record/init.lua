-- Samples a command or a running process, and makes a raw profile of it. This module implements `preinline.record` and
-- the `record` command, and is a step of `optimize`. It picks the best sampler that works: perf's branch records,
-- perf's timer (both in perf.lua), or gperftools' profiler (gperftools.lua). The samples go straight to the generator
-- (generate/init.lua), which finds the binaries from them, and repeats.lua decides how often the command runs.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local generate = require("preinline.generate")
local process = require("preinline.base.process")
local repeats = require("preinline.record.repeats")
local running = require("preinline.record.running")
local text = require("preinline.base.text")

local record = {}

---Takes one recording, which is a file or a FIFO.
---@alias preinline.ReadRecording fun(path: string): boolean?, string?

---Runs a shell line once under a sampler, and calls `read` on each recording. `folder` is for temporary files.
---@alias preinline.RecordLine fun(self, line: string, options, folder: string, read): preinline.Outcome?, string?

---A way to take samples that works on this machine. Internal.
---@class preinline.Sampler
---@field name "perf"|"gperftools"
---@field description string As in "perf's timer, 10,000 Hz".
---@field rate integer The samples that it takes of one busy thread in a second.
---@field has_branches? boolean Whether its samples should have branch records.
---@field fallback? preinline.Sampler The same tool's next best way.
---@field is_required? boolean Whether it was asked for by name, so that no other tool may replace it.
---@field why_not_better? string Why no better sampler is used, in a few words.
---@field note? string The same in full, with the remedy.
---@field record preinline.RecordLine
---@field attach? fun(self, pid: integer, seconds: number, folder: string, read: function): preinline.Outcome?, string?

---The options of `preinline.record`.
---@class preinline.RecordOptions
---@field command? preinline.ShellCommand What to run. Give either this or `pid`.
---@field role? string What a failure calls the command. The default is "the command". Internal.
---@field pid? integer A running process to sample.
---@field seconds? number How long to sample that process.
---@field samples? integer How many used samples to take. By default, as many as make the profile steady.
---@field sampler? string|preinline.Sampler "perf" or "gperftools" allows no other. By default the best that works is
---used.
---@field binaries? (string|preinline.Binary)[] By default they are found from the samples.
---@field needs_probes? boolean Finds only binaries that have pseudo-probes.
---@field env? table<string, string|false> Variables to set for the command, or with false to unset.
---@field shows_output? boolean|"error" Gives the first run preinline's standard streams. With "error", all its output
---goes to standard error.
---@field on_progress? fun(message: string) Receives a line of progress now and then.
---@field output? string Where to write the profile.

---The account of a recording.
---@class preinline.Recorded: preinline.Generated
---@field sampler "perf"|"gperftools" The tool that took the samples.
---@field description string Its event and rate, as in "perf's timer, 10,000 Hz".
---@field why_not_better? string Why no better sampler was used.
---@field runs integer How often the command ran under that sampler, which is 0 for a running process.
---@field command_seconds number The time of those runs, by the clock.

-- stylua: ignore
local OPTIONS <const> = {
  binaries = "table", command = "string|table", env = "table", needs_probes = "boolean", on_progress = "function",
  output = "string", pid = "integer", role = "string", sampler = "string|table", samples = "integer",
  seconds = "number", shows_output = "boolean|string",
}

-- perf's timer starts a whole period anew in each thread, so a thread loses half a sample on average, and one that is
-- shorter than the period gets none. That counts from this many threads, and from this many for each sample.
local MANY_THREADS <const>, MANY_THREADS_PER_SAMPLE <const> = 100, 0.1

local IDLE_PROCESS <const> = "process %d gave no samples, so it was idle; put it under load, or give more --seconds"
local IDLE_COMMAND <const> = "%s gave no samples; it must run a program that `preinline build` made, and give it work"

---The samplers' names, best first. Each is that of a module in this folder.
record.SAMPLERS = { "perf", "gperftools" }

---Returns what is wrong with a combination of options, if anything is.
---@param options preinline.RecordOptions
---@return string?
function record.misuse(options)
  local has_command = options.command and #options.command > 0
  if has_command and options.pid or not has_command and not options.pid then
    return "give either a command or the pid of a running process"
  elseif options.pid and not options.seconds or options.seconds and not options.pid then
    return "a pid and the seconds to sample it go together"
  elseif options.seconds and not (options.seconds > 0 and options.seconds < 1e9) then
    return "the seconds must be a number above 0"
  elseif options.samples and (options.pid or options.samples < 1) then
    return "the number of samples must be at least 1, and is only for a command"
  elseif options.pid and options.sampler == "gperftools" then
    return "gperftools cannot attach to a running process; use perf, or give the command that starts it"
  end
  return nil
end

local function find(name)
  return require("preinline.record." .. name).find()
end

---Returns gperftools' sampler in place of a perf that has failed, or the reasons against both.
local function replace_perf(why_not_perf, in_short)
  local sampler, why_not = find("gperftools")
  if not sampler then
    return nil, ("no sampler works here; either of these remedies would do:\n  %s\n  %s"):format(why_not_perf, why_not)
  end
  sampler.why_not_better, sampler.note = in_short, "gperftools takes the samples, since " .. why_not_perf
  return sampler
end

---Finds the best sampler that works, or the one with the given name.
---@param name? string
---@return preinline.Sampler? sampler
---@return string? message Each cause, with its remedy.
function record.find_sampler(name)
  if name and name ~= "perf" and name ~= "gperftools" then
    error(core.unknown("sampler", name, record.SAMPLERS), 2)
  end
  local sampler, why_not = find(name or "perf")
  if sampler then
    sampler.is_required = name ~= nil
  elseif not name then
    return replace_perf(why_not, "perf cannot record here")
  end
  return sampler, why_not
end

---Returns what is wrong if the program's threads are too short for perf's timer.
---@param sampler preinline.Sampler
---@param so_far preinline.SoFar
---@return string?
local function describe_short_threads(sampler, so_far)
  local most = math.max(MANY_THREADS, so_far.samples_read * MANY_THREADS_PER_SAMPLE)
  if sampler.name ~= "perf" or sampler.has_branches or so_far.new_threads < most then
    return nil
  end
  return ("perf's timer undercounts short threads, and %s started during %s"):format(
    text.count(so_far.new_threads),
    text.plural(so_far.samples_read, "sample")
  )
end

---Makes a profile with one sampler.
---@param options preinline.RecordOptions
---@param sampler preinline.Sampler
---@return { profile: preinline.Profile, figures: preinline.Recorded, binaries: preinline.Binary[]? }? made
---@return string? message
---@return boolean? is_samplers_failure Whether another sampler might do better.
local function record_with(options, sampler)
  local scratch <close>, no_folder = process.scratch()
  local generation <close>, no_binary =
    generate.start({ binaries = options.binaries, needs_probes = options.needs_probes })
  if not scratch or not generation then
    return nil, no_folder or no_binary --[[@as string]]
  end
  local read_failure
  local function read(path)
    local ok, message = generation:read_file(path, "the recording")
    read_failure = message
    return ok, message
  end
  local function why_replace(so_far)
    local problem = describe_short_threads(sampler, so_far)
    return problem and not sampler.is_required and find("gperftools") and problem or nil
  end
  local result, message, is_samplers_failure
  if options.pid then
    result, message = sampler:attach(options.pid, options.seconds, scratch.path, read)
    is_samplers_failure = true
  else
    result, message, is_samplers_failure = repeats.run(options, sampler, generation, scratch.path, read, why_replace)
  end
  if not result then
    return nil, message, is_samplers_failure and message ~= read_failure
  end
  local so_far = result.so_far or generation:so_far()
  if sampler.has_branches and so_far.source ~= "branches" then
    return nil, "no sample had branch records in the binaries", true
  elseif so_far.samples_read == 0 then
    return nil, options.pid and IDLE_PROCESS:format(options.pid) or IDLE_COMMAND:format(options.role or "the command")
  end
  local profile, figures, binaries = generation:finish()
  if not profile then
    return nil, tostring(figures), sampler.has_branches
  end
  ---@cast figures preinline.Recorded
  figures.sampler, figures.description = sampler.name, sampler.description
  figures.why_not_better = sampler.why_not_better
  figures.runs, figures.command_seconds = result.runs or 0, result.command_seconds or 0
  figures.notes[#figures.notes + 1] = sampler.note
  figures.notes[#figures.notes + 1] = result.warning
  local short_threads = describe_short_threads(sampler, so_far)
  figures.notes[#figures.notes + 1] = short_threads
    and ("warning: %s; record the program's command with `--sampler gperftools`"):format(short_threads)
  return { profile = profile, figures = figures, binaries = binaries }
end

---Returns the sampler to try after one has failed, or the message to fail with.
local function next_sampler(options, failed, message)
  local sampler = failed.fallback
  if sampler then
    sampler.why_not_better, sampler.note =
      "the branch records were of no use", "the timer takes the samples, since " .. message
    sampler.is_required = failed.is_required
    return sampler
  elseif failed.name == "perf" and not failed.is_required and not options.pid then
    return replace_perf(message, "perf gave no true recording")
  end
  return nil, failed.note and ("%s\n  %s"):format(message, failed.note) or message
end

local function first_sampler(options)
  local problem = options.pid and running.check(options.pid, options.binaries or {})
  if problem then
    return nil, problem
  elseif type(options.sampler) == "table" then
    return options.sampler
  elseif not options.pid then
    return record.find_sampler(options.sampler or nil)
  end
  local sampler, why_not = find("perf")
  local words = "only perf can attach to a running process; mend it, or record the command that starts the process\n  "
  return sampler, why_not and words .. why_not
end

---Returns why an output cannot be written, which is better known before a recording than after it.
---@param path? string
---@return string?
function record.check_output(path)
  -- Opening a FIFO or a device could wait for a reader, or end its input.
  if not path or path == "-" or core.exists(path) and not core.same_file(path, path) then
    return nil
  end
  local _ <close>, problem = core.open_output(path)
  return problem
end

local function write(made, path)
  if path then
    local written, message = made.profile:write(path)
    if not written then
      return nil, message
    end
  end
  return made.profile, made.figures, made.binaries
end

---Records a command or a process, and returns its raw profile. If a sampler fails, the next best one starts afresh.
---@param options preinline.RecordOptions
---@return preinline.Profile?
---@return preinline.Recorded|string account The account of the samples, or the message of a failure.
---@return preinline.Binary[]? found The open binaries, if none were given. They belong to the caller.
function record.run(options)
  options = check_options(options, OPTIONS)
  local misuse = record.misuse(options)
  if misuse then
    error(misuse, 2)
  end
  local unwritable = record.check_output(options.output)
  if unwritable then
    return nil, unwritable
  end
  local sampler, message = first_sampler(options)
  while sampler do
    if options.on_progress then
      local why = sampler.why_not_better and ", since " .. sampler.why_not_better or ""
      options.on_progress(("recording with %s%s"):format(sampler.description, why))
    end
    local made, problem, is_samplers_failure = record_with(options, sampler)
    if made then
      return write(made, options.output)
    elseif not is_samplers_failure then
      return nil, problem --[[@as string]]
    end
    sampler, message = next_sampler(options, sampler, problem)
  end
  return nil, message --[[@as string]]
end

return record
