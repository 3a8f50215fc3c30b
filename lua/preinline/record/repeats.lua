-- Repeats a command under a sampler until its profile is steady, for `preinline record` (init.lua). The runs come in
-- batches, each under one start of the sampler (repeat_loop.lua). The first run is a batch of its own, and each later
-- batch is sized from the samples that the one before it gave. A run is never cut short, since a profile of its
-- beginning would be wrong about the rest.
local core = require("preinline.core")
local process = require("preinline.base.process")
local repeat_loop = require("preinline.record.repeat_loop")
local text = require("preinline.base.text")

local repeats = {}

---When to stop repeating. Samples are those that were used, and times are in seconds by the clock.
repeats.limits = {
  -- A profile needs `least_samples`. More are taken, up to `most_samples`, while over `steady_share` of the time is at
  -- addresses that have no sample yet.
  least_samples = 100000,
  most_samples = 400000,
  steady_share = 0.01,
  -- A sample with branch records holds 16 or 32 ranges of code, but of one moment, so it counts as this many.
  branch_sample_worth = 4,
  -- A slow sampler needs no more samples than it takes of one busy thread in this time.
  slow_sampler_seconds = 30,
  -- No run starts after this time. If more than `least_samples` were asked for, it grows in proportion.
  seconds = 60,
  -- Nor does a run start once the runs have given no sample for this time.
  idle_seconds = 2,
  -- A batch ends after this time, so that progress can be reported. Reports are at least `progress_seconds` apart.
  batch_seconds = 15,
  progress_seconds = 3,
}

-- A batch aims this much higher than it must, so that chance seldom makes another one necessary.
local MARGIN <const> = 1.15
-- Fewer samples than this say little about how many a run gives.
local FEW_SAMPLES <const> = 200
-- A repeat with under this share of the first run's samples did not do its work.
local HOLLOW_SHARE <const> = 0.1

---The state of the repeating.
---@class preinline.Repeats
---@field options preinline.RecordOptions
---@field sampler preinline.Sampler
---@field generation preinline.Generation
---@field input? string The redirection that gives a repeat the first run's standard input.
---@field lacks_input boolean Whether the first run had a standard input that the repeats cannot get.
---@field runs integer
---@field command_seconds number
---@field used integer
---@field so_far preinline.SoFar The generation's figures after the latest batch.
---@field first_yield number The samples of the first run.
---@field yield number The samples of a run of the latest batch.
---@field runs_alone boolean Whether a run leaves processes that only the end of its batch removes.
---@field started number This and the next two are readings of the clock.
---@field last_sample number
---@field last_report number
local Repeats = {}
Repeats.__index = Repeats

---Returns the least and the most samples to take, and the time that may be spent on them.
function Repeats:goals()
  local limits, asked = repeats.limits, self.options.samples
  local worth = self.sampler.has_branches and limits.branch_sample_worth or 1
  local least = math.min(limits.least_samples // worth, self.sampler.rate * limits.slow_sampler_seconds)
  return asked or least, asked or limits.most_samples // worth, limits.seconds * math.max((asked or 0) / least, 1)
end

---Whether the first run seems to have worked on standard input that the repeats did not get.
function Repeats:misses_input()
  return self.lacks_input and self.first_yield >= FEW_SAMPLES and self.yield < self.first_yield * HOLLOW_SHARE
end

---Returns the next batch and the number of samples that it aims for, or nothing if it is time to stop.
---@return preinline.Batch?
---@return integer? goal
function Repeats:plan()
  local limits, now, so_far = repeats.limits, core.clock(), self.so_far
  local least, most, seconds = self:goals()
  if self.used >= most or self.used >= least and so_far.unsampled_share <= limits.steady_share then
    return nil
  elseif self.sampler.has_branches and so_far.samples_read >= FEW_SAMPLES and so_far.source ~= "branches" then
    return nil
  end
  local goal = self.used < least and least or math.min(2 * self.used, most)
  local missing = (goal - self.used) * MARGIN
  seconds = math.min(self.started + seconds - now, limits.batch_seconds)
  if self.yield == 0 then
    seconds = math.min(seconds, self.last_sample + limits.idle_seconds - now)
  elseif self.used < FEW_SAMPLES then
    seconds = math.min(seconds, missing / self.sampler.rate)
  end
  if seconds <= 0 or self:misses_input() then
    return nil
  end
  local runs = self.runs_alone and 1 or math.ceil(math.min(missing / self.yield, 1 << 30))
  return { runs = runs, seconds = seconds, redirection = self.input }, goal
end

function Repeats:describe_failure(outcome)
  local role = self.options.role or "the command"
  if self.runs == 1 then
    return process.describe_failure(role, outcome)
  end
  return ("%s\n  The earlier runs succeeded, so the command may not be repeatable%s. %s"):format(
    process.describe_failure(("run %s of %s"):format(text.count(self.runs), role), outcome),
    self.lacks_input and ", or may need the standard input that only a file can give again" or "",
    "Let it clean up what it leaves, or give it enough work for one run."
  )
end

---Runs a batch, and reads its samples.
---@param batch preinline.Batch
---@param folder string
---@param read preinline.ReadRecording
---@return true? ok
---@return string? message
---@return boolean? is_samplers_failure
function Repeats:run_batch(batch, folder, read)
  local line, problem = repeat_loop.prepare(self.options.command, batch, folder)
  if not line then
    return nil, problem
  end
  local shows_output = self.runs == 0 and self.options.shows_output and true
  local outcome, message = self.sampler:record(
    line,
    { env = self.options.env, shows_output = shows_output, ends_leftovers = true },
    folder,
    read
  )
  if not outcome then
    return nil, message, true
  end
  local runs, seconds = repeat_loop.result(folder)
  self.so_far = self.generation:so_far()
  local used = self.so_far.samples_used
  self.yield = (used - self.used) / runs
  self.first_yield = self.runs == 0 and self.yield or self.first_yield
  self.last_sample = used > self.used and core.clock() or self.last_sample
  self.runs, self.command_seconds, self.used = self.runs + runs, self.command_seconds + seconds, used
  self.runs_alone = self.runs_alone or outcome.had_leftovers
  if outcome.status ~= 0 then
    return nil, self:describe_failure(outcome)
  end
  return true
end

function Repeats:report(goal)
  if self.options.on_progress and core.clock() >= self.last_report + repeats.limits.progress_seconds then
    self.last_report = core.clock()
    local words = "%s from %s; repeating the command for %s samples"
    self.options.on_progress(
      words:format(text.plural(self.used, "sample"), text.plural(self.runs, "run"), text.count(goal))
    )
  end
end

---Returns a warning if the repeating stopped with too few samples.
---@return string?
function Repeats:warning()
  local least = self:goals()
  if self.used >= least then
    return nil
  end
  local remedy = self:misses_input()
      and "the repeats did little, perhaps for lack of standard input; give that as a file, with `< FILE`"
    or self.yield == 0 and "the latest runs gave none; let each run do its work anew, with no cached result"
    or "the command spends little time in the binaries; give it more work, or less waiting"
  return ("warning: only %s of the %s that were wanted came from %s in %.0f seconds: %s"):format(
    text.plural(self.used, "sample"),
    text.count(least),
    text.plural(self.runs, "run"),
    core.clock() - self.started,
    remedy
  )
end

---Runs `options.command` until the generation has enough samples, or until more runs are of no use.
---@param options preinline.RecordOptions
---@param sampler preinline.Sampler
---@param generation preinline.Generation
---@param folder string A folder for temporary files.
---@param read preinline.ReadRecording Gives a recording to the generation.
---@param why_replace fun(so_far: preinline.SoFar): string? Asked after each batch. An answer is the sampler's failure.
---@return { runs: integer, command_seconds: number, so_far: preinline.SoFar, warning: string? }? result
---@return string? message
---@return boolean? is_samplers_failure
function repeats.run(options, sampler, generation, folder, read, why_replace)
  local now = core.clock()
  local state = { options = options, sampler = sampler, generation = generation, runs_alone = false }
  state.runs, state.command_seconds, state.used, state.first_yield, state.yield = 0, 0, 0, 0, 0
  state.started, state.last_sample, state.last_report = now, now, -math.huge
  -- A file on standard input can be opened again from its start. A pipe or a terminal has no position.
  local reopened <close> = options.shows_output and io.stdin:seek() == 0 and io.open("/proc/self/fd/0")
  state.input = reopened and "</proc/$preinline/fd/0" or nil
  state.lacks_input = options.shows_output and not state.input or false
  local self = setmetatable(state, Repeats)
  local redirection = (self.input or "") .. (options.shows_output == "error" and " >&2" or "")
  ---@type preinline.Batch?, integer?
  local batch, goal = { runs = 1, seconds = 0, redirection = redirection }, nil
  while batch do
    if goal then
      self:report(goal)
    end
    local ok, message, is_samplers_failure = self:run_batch(batch, folder, read)
    if not ok then
      return nil, message, is_samplers_failure
    end
    message = why_replace(self.so_far)
    if message then
      return nil, message, true
    end
    batch, goal = self:plan()
  end
  return { runs = self.runs, command_seconds = self.command_seconds, so_far = self.so_far, warning = self:warning() }
end

return repeats
