-- Declines the calls that the compiler refused in an earlier build, so that their samples reach the callee's base.
--
--   preinline verify first.prof app-rebuilt --json > refused.json
--   preinline examples/policies/feedback.lua raw.prof -b app --set reports=refused.json -o second.prof
local json = require("dkjson")
local preinline = require("preinline")

local policy = {
  extends = "llvm",
  -- A call that is declined is missing from the next report, so give those of all rounds, separated by colons.
  params = { reports = "refused.json" },
}

---The cause of each refusal, by callee and then by context.
---@type table<string, table<string, string>>
local causes = {}

---`verify` takes names from the binary, while a run on an MD5 profile may know only their GUIDs.
---@param context string
---@return string
local function hashed(context)
  return (
    (context .. " @ "):gsub("(.-) @ ", function(frame)
      local name, site = frame:match("^(.+)(:[%d.]+)$")
      name = name or frame
      return (name:find("^%d+$") and name or preinline.guid(name)) .. (site or "") .. " "
    end)
  )
end

---@param path string
local function read_report(path)
  local file <close> = assert(io.open(path, "rb"))
  local report = json.decode(assert(file:read("a")))
  if type(report) ~= "table" or type(report.refused) ~= "table" then
    error(path .. " is not the output of `preinline verify --json`")
  end
  for _, refusal in ipairs(report.refused) do
    local callee = hashed(refusal.callee)
    causes[callee] = causes[callee] or {}
    causes[callee][hashed(refusal.context)] = refusal.cause
  end
end

---@param run preinline.Run
function policy.setup(run)
  causes = {}
  for path in run.params.reports:gmatch("[^:]+") do
    read_report(path)
  end
end

---@param call preinline.Call
---@param run preinline.Run
function policy.should_inline(call, run)
  local by_context = causes[hashed(call.callee)]
  local cause = by_context and by_context[hashed(call.context)]
  if cause then
    return false, "the compiler refused it: " .. cause
  end
  return run.base.should_inline(call, run)
end

return policy
