-- A run that can be explained, logged and reported.
local check_options = require("preinline.base.options").check
local decision_log = require("preinline.engine.decision_log")
local engine = require("preinline.engine")
local explain = require("preinline.explain.explain")
local extend = require("preinline.base.tables").extend
local recorder = require("preinline.engine.recorder")
local report = require("preinline.report")

---@class preinline.Observer
---@field on_decision fun(call: preinline.Call, answer: preinline.Answer, reason: string?)
---@field finish? fun(result: preinline.ObservedResult): string? Returns what went wrong.
---@field output? preinline.Output Committed once all have finished.

---@class preinline.ObserveOptions: preinline.RunOptions, preinline.ReportOptions
---@field explain? string A pattern. The result gains `explanations`.
---@field log? string A path that ends in .csv or .jsonl.
---@field rebuilt? preinline.Binary|preinline.Binary[] Built with this run's output. The report shows what clang did.

---@class preinline.ObservedResult: preinline.Result
---@field explanations? preinline.Explanation[] Hottest first.

local OPTIONS <const> =
  extend(engine.OPTIONS, report.OPTIONS, { explain = "string", log = "string", rebuilt = "userdata|table" })

local Observers = {
  __close = function(observers)
    for _, observer in ipairs(observers) do
      local _ <close> = observer.output
    end
  end,
}

---@param profile preinline.Profile The one that is run.
---@param options preinline.ObserveOptions
---@return preinline.Observer? observer
---@return string? message
local function reporter(input, profile, options)
  local page, message = report.open(options)
  if not page then
    return nil, message
  end
  local watched = recorder.new(input, options.rebuilt and true)
  local function finish(result)
    watched.on_end(result)
    local problem = page:add_run(input, watched, options.rebuilt and { binaries = options.rebuilt, profile = profile })
    if not problem then
      page:write(result.policy)
    end
    return problem
  end
  return { output = page.output, on_decision = watched.on_decision, finish = finish }
end

---@param observers preinline.Observer[]
---@return true? ok
---@return string? message
local function start(observers, input, profile, options)
  local observer, message
  if options.log then
    observer, message = decision_log.open(options.log)
    observers[#observers + 1] = observer
  end
  if options.report and not message then
    observer, message = reporter(input, profile, options)
    observers[#observers + 1] = observer
  end
  if options.explain and not message then
    observers[#observers + 1] = explain(input, options.explain)
  end
  return not message or nil, message
end

---Like preinline.run, with more options. A file is replaced only by a run that ends well.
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
  -- A run moves and merges contexts, so those that speak of the input need a copy of it.
  local needs_input = options.explain or options.report
  local input <close> = needs_input and (recorder.named_copy(profile, options) or profile:clone()) or nil
  local observers <close> = setmetatable({}, Observers)
  local started, problem = start(observers, input, profile, options)
  if not started then
    return nil, problem
  end

  local run_options = {}
  for key in pairs(engine.OPTIONS) do
    run_options[key] = options[key] or nil
  end
  run_options.mend = options.mend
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
