-- The benchmark: `make bench BENCH="..."` runs this from the project's root, and prints Markdown.
local argparse = require("argparse")
local cases = require("spec.bench.cases")
local process = require("spec.bench.process")
local tables = require("spec.bench.tables")

local function positive(text)
  local number = tonumber(text)
  return number and number > 0 and number or nil
end

local function whole(text)
  return math.tointeger(positive(text) or 0.5)
end

local function parse_options()
  local names = {}
  for i, case in ipairs(cases) do
    names[i] = case.name .. (case.opt_in and " (only if named)" or "")
  end
  local parser = argparse("bench", "Times preinline beside LLVM 22.", "Cases: " .. table.concat(names, ", "))
  parser:help_max_width(100)
  parser:argument("cases", "Cases to run. A first word, such as run or shape, names all that start with it."):args("*")
  parser:option("--inputs", "The folder of workloads. Missing ones are prepared in it.", "build/workloads")
  parser:option("--runs", "Runs of ours, whose median counts. On a large profile LLVM runs once.", "5"):convert(whole)
  parser:option("--big", "The large profile.", "big10")
  parser:option("--scale", "Multiplies the sizes of the odd shapes.", "1"):convert(positive)
  parser:option("--copies", "The size of the case `copies`.", "100"):convert(whole)
  parser:flag("--no-llvm", "Time only preinline, and check no output.")
  parser:flag("--strict", "Have LLVM compare large outputs too, which takes minutes.")
  return parser, parser:parse()
end

local function choose_cases(parser, words)
  local chosen, used = {}, {}
  for _, case in ipairs(cases) do
    local wanted = #words == 0 and not case.opt_in
    for _, word in ipairs(words) do
      if (case.name .. "-"):sub(1, #word + 1) == word .. "-" then
        wanted, used[word] = true, true
      end
    end
    chosen[#chosen + 1] = wanted and case or nil
  end
  for _, word in ipairs(words) do
    if not used[word] then
      parser:error(("no case is named '%s'"):format(word))
    end
  end
  return chosen
end

local parser, options = parse_options()
local chosen = choose_cases(parser, options.cases)
local bench = { options = options, rows = {} }

function bench:input(name, extension)
  process.output(process.line({ "workloads/prepare", self.options.inputs, name }))
  return self.options.inputs .. "/" .. name .. (extension and "." .. extension or "")
end

function bench:scratch(name)
  return self.folder .. "/" .. name
end

function bench:measure(command)
  return process.measure(command, self.options.runs)
end

function bench:add(key, row)
  self.rows[key] = self.rows[key] or {}
  table.insert(self.rows[key], row)
end

local function describe_machine()
  return ("%s, %s cores, load %s at the start. Ours: the median of %d runs.%s"):format(
    process.output("LC_ALL=C lscpu"):match("Model name:%s*([^\n]+)") or "An unnamed processor",
    process.output("nproc"),
    process.output("cat /proc/loadavg"):match("%S+"),
    options.runs,
    options.no_llvm and "" or (" LLVM %s."):format(process.output("llvm-profgen-22 --version"):match("version (%S+)"))
  )
end

local machine, failures = describe_machine(), 0
for _, case in ipairs(chosen) do
  io.stderr:write("bench: ", case.name, "\n")
  bench.folder = process.output("mktemp -d")
  local ok, message = pcall(case.run, bench)
  process.output(process.line({ "rm", "-r", bench.folder }))
  if not ok then
    io.stderr:write(("bench: %s: %s\n"):format(case.name, message))
    failures = failures + 1
  end
end
print(machine)
tables.print(bench.rows)
os.exit(failures == 0)
