-- `preinline.observe`: a run of the pre-inliner that can also be explained, logged and reported. These show a user why
-- a policy (the Lua hooks that decide which calls to inline) chose as it did. The command line runs every policy
-- through it.
--
-- Each of the options `explain`, `log` and `report` adds an observer, which sees every decision and then the result:
-- explain/explanations.lua, engine/decision_log.lua and report/ respectively. The observers' files are opened before
-- the run, so that a wrong path fails early, and replace any earlier files at those paths only when every observer has
-- finished.
local check_options = require("preinline.base.options").check
local decision_log = require("preinline.engine.decision_log")
local engine = require("preinline.engine")
local extend = require("preinline.base.tables").extend
local recorder = require("preinline.engine.recorder")
local report_options = require("preinline.report.options")

---An object that is told of each decision of a run, and then of its result.
---@class preinline.Observer
---@field on_decision fun(call: preinline.Call, answer: preinline.Answer, reason: string?)
---@field finish? fun(result: preinline.ObservedResult): string? Returns a message if it fails.
---@field output? preinline.Output Its file, which is committed once all observers have finished.

---The options of `preinline.observe`.
---@class preinline.ObserveOptions: preinline.RunOptions, preinline.ReportOptions
---@field explain? string A pattern of `--explain`. The result gains `explanations` for the calls that match.
---@field lazy? boolean Makes each of `explanations` only when it is indexed, which needs the profile to be still open.
---@field log? string The path of the decision log, which ends in .csv or .jsonl.
---@field rebuilt? preinline.Binary|preinline.Binary[] The binaries that were built with this run's output. The report
---then shows what clang did with each call.

---What `preinline.observe` returns.
---@class preinline.ObservedResult: preinline.Result
---@field explanations? preinline.Explanation[] The matching calls, hottest first.

local OPTIONS <const> = extend(
  engine.OPTIONS,
  report_options.REPORT,
  { explain = "string", lazy = "boolean", log = "string", rebuilt = "userdata|table" }
)

-- Closing a list of observers discards each file that was not committed.
local Observers = {
  __close = function(observers)
    for _, observer in ipairs(observers) do
      local _ <close> = observer.output
    end
  end,
}

---Returns an observer that records the run, and then writes the HTML report.
---@param input preinline.Profile An unchanged copy of `profile`.
---@param profile preinline.Profile The profile that the run changes.
---@param options preinline.ObserveOptions
---@return preinline.Observer? observer
---@return string? message
local function reporter(input, profile, options)
  local page, message = require("preinline.report").open(options)
  if not page then
    return nil, message
  end
  local recorded = recorder.new(input, options.rebuilt and true)
  local function finish(result)
    recorded.on_end(result)
    local problem = page:add_run(input, recorded, options.rebuilt and { binaries = options.rebuilt, profile = profile })
    if not problem then
      page:write(result.policy)
    end
    return problem
  end
  return { output = page.output, on_decision = recorded.on_decision, finish = finish }
end

---Runs a policy as `preinline.run` does, with more options. Only a run that succeeds replaces a log or a report.
---@param profile preinline.Profile
---@param policy string|table|function
---@param options? preinline.ObserveOptions
---@return preinline.ObservedResult? result
---@return string? message
local function observe(profile, policy, options)
  options = check_options(options, OPTIONS)
  if options.rebuilt and not options.report then
    error("option 'rebuilt' needs 'report'", 2)
  end
  -- A run moves and merges contexts, so the report needs a copy of the input. A pattern needs one only to learn the
  -- names of an MD5 profile's functions.
  local named = (options.explain or options.report) and recorder.named_copy(profile, options)
  local copy <close> = named or options.report and profile:clone() or nil
  local input = copy or profile
  local observers <close> = setmetatable({}, Observers)
  local problem
  if options.log then
    observers[1], problem = decision_log.open(options.log)
  end
  if options.report and not problem then
    observers[#observers + 1], problem = reporter(input, profile, options)
  end
  if problem then
    return nil, problem
  end
  if options.explain then
    observers[#observers + 1] = require("preinline.explain.explanations").observer(input, options.explain, options.lazy)
  end

  local run_options = {}
  for key in pairs(engine.OPTIONS) do
    run_options[key] = options[key] or nil
  end
  run_options.mend = options.mend -- The loop turns false into nil, but this option's default is true.
  if #observers > 0 then
    function run_options.on_decision(call, answer, reason)
      for _, observer in ipairs(observers) do
        observer.on_decision(call, answer, reason)
      end
      if options.on_decision then
        options.on_decision(call, answer, reason)
      end
    end
  end
  local result, message = engine.run(profile, policy, run_options)
  if not result then
    return nil, message
  end
  ---@cast result preinline.ObservedResult
  for _, observer in ipairs(observers) do
    message = observer.finish and observer.finish(result)
    if message then
      return nil, message
    end
  end
  for _, observer in ipairs(observers) do
    if observer.output then
      local committed, failure = observer.output:commit()
      if not committed then
        return nil, failure
      end
    end
  end
  return result
end

return observe
