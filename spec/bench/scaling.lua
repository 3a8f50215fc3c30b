-- Work that must grow no faster than its input. Each `command` takes the bench and a profile of each of its `shapes`.
local process = require("spec.bench.process")
local support = require("spec.support")

local PREINLINE <const> = { "lua5.4", "preinline.lua" }

local function script(name)
  return function(_, input)
    return { "lua5.4", "spec/bench/script.lua", name, input }
  end
end

local function run(...)
  local options = { ... }
  return function(_, input)
    return { PREINLINE, "all", input, options }
  end
end

local function run_writing(option, name)
  return function(bench, input)
    return { PREINLINE, "all", input, option, bench:scratch(name) }
  end
end

local function merge(...)
  local options = { ... }
  return function(bench, input)
    return { PREINLINE, "merge", input, options, "-o", bench:scratch("ours") }
  end
end

local function made_by(output, ...)
  process.output(process.line({ PREINLINE, { ... }, "-o", output }))
  return output
end

local function verify(bench, input)
  local source = "int step(int x) { return 3 * x; }\nint main(int count, char **words) { return step(count); }\n"
  local binary = bench:scratch("program")
  process.output(process.line({ "cc", "-O2", "-g", support.write(binary .. ".c", source), "-o", binary }))
  return { PREINLINE, "verify", input, binary }
end

local function imports(bench, input)
  return { PREINLINE, "imports", input, "--symbols", support.write(bench:scratch("symbols"), "main\nstep\n") }
end

local function compare(_, input)
  return { PREINLINE, "compare", "all", "none", "-p", input }
end

local function diff(bench, input)
  return { PREINLINE, "diff", input, made_by(bench:scratch("doubled"), "merge", input, input), "--top", 0 }
end

return {
  { name = "verify", title = "`verify`", shapes = { "recursion" }, command = verify },
  { name = "imports", title = "`imports`", shapes = { "recursion" }, command = imports },
  {
    name = "report",
    title = "`--report`",
    shapes = { "chain", "callees" },
    command = run_writing("--report", "a.html"),
  },
  { name = "log", title = "`--log`", shapes = { "chain", "callees" }, command = run_writing("--log", "a.csv") },
  { name = "explain", title = "`--explain '*'`", shapes = { "chain", "callees" }, command = run("--explain", "*") },
  { name = "compare", title = "`compare`", shapes = { "chain", "callees" }, command = compare },
  {
    name = "filter-command",
    title = "`merge --function`",
    shapes = { "gaps" },
    command = merge("--function", "f1.*0$"),
  },
  { name = "diff", title = "`profile:diff`", shapes = { "chain" }, command = script("diff") },
  { name = "diff-command", title = "`diff --top 0`", shapes = { "chain" }, command = diff },
  { name = "hook", title = "`contexts(name)` in a hook", shapes = { "cycle" }, command = script("hook") },
  { name = "rename", title = "`contexts(name)` between edits", shapes = { "callees" }, command = script("rename") },
  { name = "lines", title = "`lines` and `set_lines`", shapes = { "lines" }, command = script("lines") },
  {
    name = "nodes",
    title = "asking each node",
    shapes = { "callees" },
    command = script("nodes"),
  },
}
