-- What the specs that need a browser share: a Chromium and a folder for each spec file, and a policy that gives every
-- fate. busted loads this module afresh for each file.
local browser = require("spec.report.browser")
local busted = require("busted")
local preinline = require("preinline")
local support = require("spec.support")

local shared = { PROFILES = support.root .. "/workloads/profiles/" }

-- On a real profile, this gives every fate.
local POLICY <const> = [[return {
  gaps = "bridge",
  budget = function(func) return func.size * 12 end,
  should_inline = function(call)
    local answer = call.count >= 8 * call.size and (call.count % 7 > 0 or "duplicate") or call.size > 60 and "never"
    return answer, ("a reason that is too long for any one line of a table, with a count of %d"):format(call.count)
  end,
}]]

-- The table that lists each kind of call.
shared.TABLES = {
  declined = "declined",
  forbidden = "declined",
  blocked = "blocked",
  inlined = "inlined",
  duplicated = "inlined",
  budget = "unasked",
  callee_first = "unasked",
  parent_empty = "unasked",
  dropped = "unasked",
  undone = "undone",
  base = "rest",
  gap = "rest",
}

local open

local function close()
  if open then
    open.tab:close()
    open.scratch:close()
    open = nil
  end
  return nil, true -- busted goes on to its other subscribers.
end

local function state()
  if not open then
    open = { tab = browser.open(), scratch = support.scratch() }
    busted.subscribe({ "file", "end" }, close)
  end
  return open
end

function shared.tab()
  return state().tab
end

function shared.scratch()
  return state().scratch
end

-- Returns the path of a policy that gives every fate.
function shared.policy()
  return shared.scratch():write("every_fate.lua", POLICY)
end

-- Writes that policy's page for a workload's profile. Returns its path, and the run's result with `--explain '*'`.
function shared.real(name)
  local path = shared.scratch():path(name .. ".html")
  return path, support.json(shared.policy(), shared.PROFILES .. name .. ".prof", "--explain", "*", "--report", path)
end

-- Writes a run's page, opens it, and returns the result. `options` are the run's, and `screen` those of the visit.
function shared.show(profile, policy, options, screen)
  options = options or {}
  options.report = shared.scratch():path("run.html")
  local result = assert(preinline.observe(assert(profile), policy, options))
  shared.tab():visit(options.report, screen)
  return result
end

function shared.first(list, test)
  for _, item in ipairs(list) do
    if test(item) then
      return item
    end
  end
  error("there is none")
end

return shared
