-- `preinline.read_verdict`: lets an inlining policy learn from earlier builds.
--
-- `preinline verify --json` lists the calls whose marks (requests to inline) clang refused, and the calls that clang
-- inlined with no mark. This module reads such files, and indexes their calls by calling context. A policy can then ask
-- about each call that it is offered, and for example decline one that clang would refuse again.
-- examples/policies/feedback.lua does that.
local context = require("preinline.names.context")
local core = require("preinline.core")
local errors = require("preinline.base.errors")
local files = require("preinline.base.files")
local json = require("preinline.base.json")

local feedback = {}

---Values by the callee's GUID (the MD5 hash of its name), then by call site, then by context. Formatting a call's
---context is slow, and the first two levels answer most lookups without it.
---@alias preinline.CallTable table<string, table<string, table<string, any>?>?>

---The verdicts on earlier builds, which a policy can ask about each call.
---@class preinline.Feedback
---@field package guids table<string, string> A cache of each name's GUID.
---@field package refusals preinline.CallTable The cause of each refused mark.
---@field package anyway preinline.CallTable True for each call that was inlined with no mark.
---@field package by_callee table<string, preinline.RefusalCause?> By GUID, the callees that were refused for one of
---CALLEE_CAUSES and are inlined nowhere.
local Feedback = {}
Feedback.__index = Feedback

-- The causes of a refusal that lie in the callee, and so hold for every caller.
local CALLEE_CAUSES <const> = { ["never-inlined"] = true, ["external"] = true }

-- Functions are compared by GUID, LLVM's MD5 hash of a name. `verify` takes names from the binary, while a run on an
-- MD5 profile may know only the GUIDs, which it shows as decimal numbers.
local Guids = {
  __index = function(guids, name)
    guids[name] = name:find("^%d+$") and name or core.guid(name)
    return guids[name]
  end,
}

---Rewrites a context with GUIDs for its names, as the key of a `preinline.CallTable`. Returns nil if it names no call.
---@param guids table<string, string>
---@param frames_text string
---@return string? key
---@return string? site The site of the innermost call.
---@return string? callee The GUID of the innermost function.
local function hash_context(guids, frames_text)
  local frames, parts = core.frames(frames_text), {}
  if not frames or #frames < 2 then
    return nil
  end
  for index, frame in ipairs(frames) do
    parts[index] = guids[frame.name] .. ":" .. (frame.site or "")
  end
  return table.concat(parts, " "), frames[#frames - 1].site, guids[frames[#frames].name]
end

---@param calls preinline.CallTable
---@param guids table<string, string>
---@param call preinline.Call
local function look_up(calls, guids, call)
  local sites = calls[guids[call.callee]]
  local values = sites and sites[call.site]
  local frames_text = values and context.of_call(call)
  return values and frames_text and values[hash_context(guids, frames_text)]
end

---Returns why the compiler refused the mark on this call in its context, or nil if it did not.
---@param call preinline.Call
---@return preinline.RefusalCause? cause
function Feedback:refused(call)
  return look_up(self.refusals, self.guids, call)
end

---Whether the compiler inlined this call in its context, though it had no mark.
---@param call preinline.Call
---@return boolean
function Feedback:inlined_anyway(call)
  return look_up(self.anyway, self.guids, call) or false
end

---Returns the cause if the compiler refused this callee and inlined it nowhere, or else nil.
---@param call preinline.Call
---@return preinline.RefusalCause? cause
function Feedback:refused_everywhere(call)
  return self.by_callee[self.guids[call.callee]]
end

---Stores `value` in `calls`, under the context of one entry of a report.
---@param calls preinline.CallTable
---@param guids table<string, string>
---@return string? callee The callee's GUID, or nil if the entry names no call.
local function add_entry(calls, guids, entry, value)
  if type(entry) ~= "table" or type(entry.context) ~= "string" then
    return nil
  end
  local is_context, key, site, callee = errors.try(hash_context, guids, entry.context)
  if not (is_context and key and site and callee) then
    return nil
  end
  calls[callee] = calls[callee] or {}
  calls[callee][site] = calls[callee][site] or {}
  calls[callee][site][key] = value
  return callee
end

---@param path string
---@return { refused: any[], inlined_anyway: any[]? }? report
---@return string? message
local function read_report(path)
  local content, message = files.read(path)
  if not content then
    return nil, message
  end
  local report, problem = json.decode(content)
  if problem and content:find("\0", 1, true) then
    problem = "it is UTF-16 or binary"
  elseif not problem and (type(report) ~= "table" or type(report.refused) ~= "table") then
    problem = "it has no list 'refused'"
  elseif not problem and type(report.inlined_anyway or {}) ~= "table" then
    problem = "'inlined_anyway' is not a list"
  end
  if problem then
    return nil, ("%s is not the output of `preinline verify --json`: %s"):format(files.label(path), problem)
  end
  return report --[[@as table]]
end

---@param self preinline.Feedback
---@param report { refused: any[], inlined_anyway: any[]? }
---@return string? problem
local function add_report(self, report)
  for index, entry in ipairs(report.refused) do
    local cause = type(entry) == "table" and entry.cause
    local callee = type(cause) == "string" and add_entry(self.refusals, self.guids, entry, cause)
    if not callee then
      return ("entry %d of 'refused' lacks a call's context or a cause"):format(index)
    end
    self.by_callee[callee] = CALLEE_CAUSES[cause] and cause or self.by_callee[callee]
  end
  for index, entry in ipairs(report.inlined_anyway or {}) do
    if not add_entry(self.anyway, self.guids, entry, true) then
      return ("entry %d of 'inlined_anyway' lacks a call's context"):format(index)
    end
  end
end

---Reads the files that `verify --json` wrote, oldest first. Once a policy declines a call, that call is missing from
---the next build's refusals, so give the files of all rounds.
---@param ... string|string[] Paths, or lists of them.
---@return preinline.Feedback? feedback
---@return string? message
function feedback.read(...)
  local paths = {}
  -- The loop runs at least once, and nil becomes false, so that a missing argument is reported as a bad one.
  for index = 1, math.max(1, select("#", ...)) do
    local argument = select(index, ...)
    for _, path in ipairs(type(argument) == "table" and argument or { argument or false }) do
      paths[#paths + 1] = type(path) == "string" and path
        or error(("bad argument #%d to 'read_verdict' (a path or a list of paths expected)"):format(index), 2)
    end
  end
  local self = setmetatable({ guids = setmetatable({}, Guids), refusals = {}, anyway = {}, by_callee = {} }, Feedback)
  for _, path in ipairs(paths) do
    local report, message = read_report(path)
    if not report then
      return nil, message
    end
    local problem = add_report(self, report)
    if problem then
      return nil, ("%s: %s"):format(files.label(path), problem)
    end
  end
  -- A callee that some build inlined without a mark is evidently not refused everywhere.
  for callee in pairs(self.anyway) do
    self.by_callee[callee] = nil
  end
  return self
end

return feedback
