-- tables.lua FIGURES [SET_ASIDE...]: prints the Markdown tables of `suite`. Each line of FIGURES has a program, a row,
-- its bytes of code, and its CPU time over instrumented PGO's. Rows such as `lean.1` and `lean.2` are recordings of one
-- kind of build, which gets their median. Each later round, such as `again.1`, is a kind of its own.
local is_set_aside = {}
for index = 2, #arg do
  is_set_aside[arg[index]] = true
end

---@alias Figure "time"|"code"
---@type string[], string[], table<string, table<string, table<Figure, number[]>>>
local programs, kinds, figures = {}, {}, {}
for line in io.lines(arg[1]) do
  local program, row, code, time = line:match("^(%S+) (%S+) (%d+) (%S+)$")
  local kind = row:find("^again") and row or row:gsub("%.%d+$", "")
  if not figures[program] then
    programs[#programs + 1], figures[program] = program, {}
  end
  if not figures[program][kind] then
    kinds[#kinds + 1] = #programs == 1 and kind ~= "instrumented" and kind or nil
    figures[program][kind] = { time = {}, code = {} }
  end
  table.insert(figures[program][kind].time, tonumber(time))
  table.insert(figures[program][kind].code, tonumber(code))
end

---@param values number[]
local function median(values)
  table.sort(values)
  return (values[(#values + 1) // 2] + values[#values // 2 + 1]) / 2
end

---@param program string
---@param kind string
---@param figure Figure
local function ratio(program, kind, figure)
  return median(figures[program][kind][figure]) / figures[program].instrumented[figure][1]
end

---Prints a row of geometric means, over the programs that `is_chosen` accepts.
---@param label string
---@param figure Figure
---@param is_chosen fun(program: string): boolean?
local function print_means(label, figure, is_chosen)
  local cells = {}
  for index, kind in ipairs(kinds) do
    local sum, count = 0, 0
    for _, program in ipairs(programs) do
      if is_chosen(program) then
        sum, count = sum + math.log(ratio(program, kind, figure)), count + 1
      end
    end
    cells[index] = count > 0 and ("**%.3f**"):format(math.exp(sum / count)) or ""
  end
  print(("| **%s** | %s |"):format(label, table.concat(cells, " | ")))
end

for _, figure in ipairs({ "time", "code" }) do
  print(("\n| %s | %s |\n|%s"):format(figure, table.concat(kinds, " | "), (" --- |"):rep(#kinds + 1)))
  for _, program in ipairs(programs) do
    local cells = {}
    for index, kind in ipairs(kinds) do
      cells[index] = ("%.3f"):format(ratio(program, kind, figure))
    end
    print(("| `%s`%s | %s |"):format(program, is_set_aside[program] and " †" or "", table.concat(cells, " | ")))
  end
  print_means("All", figure, function()
    return true
  end)
  print_means("Set aside", figure, function(program)
    return is_set_aside[program]
  end)
end
