-- lua spec/bench/opening.lua PAGE...: how long each report takes to open in Chromium, beside the first.
local browser = require("spec.report.browser")
local support = require("spec.support")

local ROUNDS <const> = 15

assert(arg[1], "usage: lua spec/bench/opening.lua PAGE...")
local tab <close>, times = browser.open(), {}
for round = 1, ROUNDS do
  for index, path in ipairs(arg) do
    tab:visit(support.must({ "realpath", path }):match("[^\n]*"))
    times[index] = times[index] or {}
    -- A visit ends with the first frame after the page has loaded.
    times[index][round] = tab:call("() => performance.now()")
  end
end
for index, path in ipairs(arg) do
  table.sort(times[index])
  local median = times[index][ROUNDS // 2 + 1]
  print(("%5.0f ms  %.2fx  %s"):format(median, median / times[1][ROUNDS // 2 + 1], path))
end
