-- Lists the functions whose behaviour depends most on their caller: those that gain most from inlining with context.
--   lua5.4 caller-dependent.lua PROFILE [COUNT]
-- A function's score is the number of samples that would have to move to another line for each of its contexts to
-- have the shape of their sum.
local preinline = require("preinline")

local count = math.tointeger(tonumber(arg[2] or "20"))
if not (arg[1] and count) then
  io.stderr:write("usage: caller-dependent.lua PROFILE [COUNT]\n")
  os.exit(2)
end

local profile = assert(preinline.read(arg[1]))

local by_name, functions = {}, {}
for i, sums in ipairs(profile:functions()) do
  functions[i] = { name = sums.name, samples = sums.samples, contexts = sums.contexts, lines = {}, score = 0 }
  by_name[sums.name] = functions[i]
end

for node in profile:contexts() do
  local lines = by_name[node:name()].lines
  for _, line in ipairs(node:lines()) do
    lines[line.site] = (lines[line.site] or 0.0) + line.count
  end
end

for node in profile:contexts() do
  local func, samples = by_name[node:name()], node:samples()
  for _, line in ipairs(samples > 0 and node:lines() or {}) do
    local expected = samples * func.lines[line.site] / func.samples
    func.score = func.score + math.max(0, line.count - expected)
  end
end

table.sort(functions, function(a, b)
  return a.score > b.score or a.score == b.score and a.name < b.name
end)
print(("%12s %6s %9s  %s"):format("score", "share", "contexts", "function"))
for i = 1, math.min(count, #functions) do
  local func = functions[i]
  if func.score >= 0.5 then
    local name = preinline.demangle(func.name):gsub("%c", "?")
    print(("%12.0f %5.1f%% %9d  %s"):format(func.score, 100 * func.score / func.samples, func.contexts, name))
  end
end
