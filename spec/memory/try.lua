-- Fails each allocation of each case in turn, and prints a line for each case: `lua5.4 try.lua GROUP FOLDER [CASE]`.
-- allocator.c must be preloaded. Given a case, it skips no allocation, and prints the stack of each that goes wrong.
local allocator = require("allocator")
local dkjson = require("dkjson")

local group, folder, only = ...
local print = print -- A command may divert the global one.

local function describe(value)
  if type(value) == "userdata" then
    return assert(value:serialize()) .. table.concat(value:notes(), "\n")
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local fields = {}
  for key, field in pairs(value) do
    fields[#fields + 1] = ("%s=%s"):format(key, describe(field))
  end
  table.sort(fields)
  return "{" .. table.concat(fields, ",") .. "}"
end

local function close(value)
  return type(value) == "userdata" and value:close()
end

-- Returns whether the allocation was reached, whether the work succeeded, and its result or message.
local function attempt(case, number, traced)
  local input = case.input and case.input()
  local options = { stride = only and 1 or case.stride or 1, traced = traced }
  local reached, ok, result = allocator.fail(number, options, case.work, input)
  if ok and case.check then
    ok, result = pcall(case.check, result)
  end
  local outcome = ok and describe(result) or tostring(result)
  -- Whatever a failure left must still be safe to use.
  if not ok and type(input) == "userdata" then
    pcall(input.serialize, input)
  end
  close(input)
  close(result)
  return reached, ok, outcome
end

local function leaks()
  -- A finalizer can free the last reference to another object that has one.
  for _ = 1, 3 do
    if allocator.live() > 0 then
      collectgarbage()
    end
  end
  return allocator.live()
end

local function try(case)
  -- The first run also fills the caches of the C library.
  local _, works, expected = attempt(case, math.maxinteger)
  assert(works, expected)
  local report = { name = case.name, refusals = 0, faults = {} }
  for number = 1, math.maxinteger do
    allocator.track()
    local reached, ok, outcome = attempt(case, number)
    local is_refusal = not ok and outcome == "not enough memory"
    local fault = (not ok and not is_refusal and outcome)
      or (ok and outcome ~= expected and "a wrong result")
      or (leaks() > 0 and "a leak")
    report.refusals = report.refusals + (is_refusal and 1 or 0)
    if fault then
      report.faults[#report.faults + 1] = ("allocation %d: %s"):format(number, fault)
    end
    if fault and only then
      io.stderr:write(report.faults[#report.faults], "\n")
      attempt(case, number, true)
    end
    if not reached then
      return report
    end
  end
end

for _, case in ipairs(require("spec.memory.cases")[group](folder)) do
  if case.name == (only or case.name) then
    io.stderr:write("trying ", case.name, "\n")
    print(dkjson.encode(try(case)))
  end
end
