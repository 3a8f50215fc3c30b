-- The benchmark's cases, in order. Each `run` takes the bench of run.lua, and adds rows to its tables.
local commands = require("spec.bench.commands")
local json = require("dkjson")
local process = require("spec.bench.process")
local same = require("spec.bench.same")
local samples = require("spec.bench.samples")
local scaling = require("spec.bench.scaling")
local shapes = require("spec.bench.shapes")
local support = require("spec.support")
local tables = require("spec.bench.tables")

local LUA <const> = "lua5.4"
local PREINLINE <const> = { LUA, "preinline.lua" }
local PHASES <const> = { "read", "sizes", "order", "policy", "nest", "write" }

local cases = {}

local function case(name, run, opt_in)
  cases[#cases + 1] = { name = name, run = run, opt_in = opt_in }
end

local function base_name(path)
  return path:match("[^/]*$")
end

-- `llvm` is timed beside llvm-profgen, and must give its records. Another policy runs as users run it.
local function pre_inline(bench, input, options, policy)
  return bench:measure({
    PREINLINE,
    policy or { "llvm", "--no-mend" },
    input,
    options or {},
    "--json",
    "-o",
    bench:scratch("ours"),
  })
end

local function merge(bench, inputs, format)
  return bench:measure({ PREINLINE, "merge", inputs, "--format", format or "extbinary", "-o", bench:scratch("ours") })
end

-- Only a run reports its phases. The floor is a program that reads every byte, and does next to nothing with it.
local function add_phases(bench, title, ours, inputs)
  local seconds = (json.decode(ours.stdout) or {}).seconds or {}
  local row = { title }
  for i, phase in ipairs(PHASES) do
    row[i + 1] = seconds[phase] and tables.seconds(seconds[phase]) or ""
  end
  row[#row + 1] = tables.seconds(ours.seconds)
  row[#row + 1] = tables.seconds(bench:measure({ "wc", "-l", inputs }).seconds)
  bench:add("phases", row)
end

-- `target` has the least speed, and perhaps the most memory, as ratios.
local function add_ratios(bench, title, ours, llvm, target, sameness)
  if not llvm then
    bench:add("peers", { title, tables.seconds(ours.seconds), "", "", tables.bytes(ours.bytes), "", "", "", "" })
    return
  end
  local speed, memory = llvm.seconds / ours.seconds, ours.bytes / llvm.bytes
  local met = speed >= target.speed and memory <= (target.memory or math.huge)
  local stretch = target.goal and (" (goal %d×)"):format(target.goal) or ""
  local goal = target.speed .. "×" .. stretch .. (target.memory and (", 1/%.0f"):format(1 / target.memory) or "")
  bench:add("peers", {
    title,
    tables.seconds(ours.seconds),
    tables.seconds(llvm.seconds),
    tables.times(speed),
    tables.bytes(ours.bytes),
    tables.bytes(llvm.bytes),
    tables.fraction(memory),
    goal .. (met and ": met" or ": **missed**"),
    sameness,
  })
end

-- Our output must still be in the scratch folder. Returns LLVM's figures, if it ran.
local function add_peer(bench, title, ours, command, target)
  if bench.options.no_llvm then
    return add_ratios(bench, title, ours)
  end
  local llvm = process.measure({ command, "-o", bench:scratch("llvm") }, target.llvm_runs or 1)
  local agree, judge = same(bench:scratch("ours"), bench:scratch("llvm"), bench.options.strict)
  add_ratios(bench, title, ours, llvm, target, (agree and "yes, " or "**no**, ") .. judge)
  if not agree then
    error("our output differs from LLVM's", 0)
  end
  return llvm
end

-- `work` measures a list of inputs.
local function add_growth(bench, title, small_inputs, large_inputs, work)
  local small, large = work(bench, small_inputs), work(bench, large_inputs)
  local function total_size(inputs)
    local bytes = 0
    for _, path in ipairs(inputs) do
      bytes = bytes + process.file_size(path)
    end
    return bytes
  end
  bench:add("growth", {
    title,
    tables.times(total_size(large_inputs) / total_size(small_inputs)),
    tables.seconds(small.seconds) .. " to " .. tables.seconds(large.seconds),
    tables.times(large.seconds / small.seconds),
    tables.bytes(small.bytes) .. " to " .. tables.bytes(large.bytes),
    tables.times(large.bytes / small.bytes),
  })
end

for _, extension in ipairs({ "prof", "txt" }) do
  case("run-big-" .. extension, function(bench)
    local input = bench:input(bench.options.big, extension)
    local title = ("Pre-inline `%s`, no binary"):format(base_name(input))
    local ours = pre_inline(bench, input)
    add_phases(bench, title, ours, { input })
    -- llvm-profgen wants a binary even when it takes no sizes from it.
    local no_sizes = { "--binary", bench:input("image"), "--use-context-cost-for-preinliner=0" }
    local command = { "llvm-profgen-22", "--llvm-sample-profile", input, no_sizes }
    local target = { speed = 10, memory = 1 / 4 }
    local main_target = { speed = 25, goal = 50, memory = target.memory }
    local llvm = add_peer(bench, title, ours, command, extension == "prof" and main_target or target)
    for _, policy in ipairs(extension == "prof" and { "lean", "balanced" } or {}) do
      local own = pre_inline(bench, input, nil, policy)
      add_ratios(bench, ("%s, with `%s`"):format(title, policy), own, llvm, target, "other rules")
    end
  end)
end

for _, name in ipairs({ "js", "docs" }) do
  case("run-" .. name, function(bench)
    local input, binary = bench:input(name, "prof"), bench:input(name)
    local title = ("Pre-inline `%s.prof` with its binary"):format(name)
    local ours = pre_inline(bench, input, { "-b", binary })
    add_phases(bench, title, ours, { input, binary })
    local command = { "llvm-profgen-22", "--llvm-sample-profile", input, "--binary", binary }
    add_peer(bench, title, ours, command, { speed = 25, goal = 50, memory = 1 / 2, llvm_runs = bench.options.runs })
  end)
end

local RAW <const> = { "--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0" }

local function generate(bench, input, binary, options, output)
  return {
    PREINLINE,
    "generate",
    input,
    "-b",
    binary,
    "--no-mend",
    options or {},
    "-o",
    bench:scratch(output or "ours"),
  }
end

for _, name in ipairs({ "js", "docs", "docs-lines" }) do
  for _, form in ipairs({ { "data", "`perf.data`", 70, 100 }, { "script", "text", 35, 50 } }) do
    local kind, words, floor, goal = table.unpack(form)
    case(("generate-%s-%s"):format(kind, name), function(bench)
      local binary, script = bench:input(name), bench:input(name .. ".script")
      local input = kind == "data" and samples.as_perf_data(script) or script
      local title = ("Generate `%s` from %s"):format(name, words)
      local plain = bench:measure({ "wc", "-l", input })
      local alone = bench:measure(generate(bench, input, binary, { "--threads", 1 }, "alone"))
      local ours = bench:measure(generate(bench, input, binary))
      assert(process.succeeds({ "cmp", bench:scratch("ours"), bench:scratch("alone") }), "threads change the output")
      bench:add("samples", {
        title,
        ours.stdout:match("([%d,]+) read"),
        tables.bytes(process.file_size(input)),
        tables.seconds(plain.seconds),
        tables.seconds(alone.seconds),
        tables.seconds(ours.seconds),
      })
      local flag = kind == "data" and "--perfdata" or "--perfscript"
      local command = { "llvm-profgen-22", flag, input, "--binary", binary, RAW }
      add_peer(bench, title, ours, command, { speed = floor, goal = goal, memory = 1 / 3 })
    end)
  end
end

case("generate-pipe", function(bench)
  local script, ten = bench:input("docs.script"), {}
  for i = 1, 10 do
    ten[i] = script
  end
  add_growth(
    bench,
    "Generate `docs` through a pipe, from its samples once, then ten times",
    { script },
    ten,
    function(_, inputs)
      local line = process.line({ "cat", inputs }) .. " | " .. process.line(generate(bench, "-", bench:input("docs")))
      return bench:measure({ "sh", "-c", line })
    end
  )
end)

for _, name in ipairs({ "js", "docs", "image", "sqlite" }) do
  case("estimate-" .. name, function(bench)
    local input = bench:input(name .. ".stacks")
    local ours = bench:measure(generate(bench, input, bench:input(name)))
    local perf =
      bench:measure({ "sh", "-c", process.line({ "perf", "report", "--stdio", "-i", input }) .. " >/dev/null" })
    local speed = perf.seconds / ours.seconds
    bench:add("stacks", {
      ("Estimate `%s`"):format(name),
      ours.stdout:match("([%d,]+) read"),
      ours.stdout:match("([%d,]+) contexts"),
      tables.seconds(ours.seconds),
      tables.seconds(perf.seconds),
      tables.times(speed),
      tables.bytes(ours.bytes),
      tables.bytes(perf.bytes),
      "10×" .. (speed >= 10 and ": met" or ": **missed**"),
    })
  end)
end

case("estimate-growth", function(bench)
  local input, ten = bench:input("docs.stacks"), {}
  for i = 1, 10 do
    ten[i] = input
  end
  add_growth(bench, "Estimate `docs` from its samples once, then ten times", { input }, ten, function(_, inputs)
    return bench:measure(generate(bench, inputs, bench:input("docs")))
  end)
end)

case("generate-dwarf", function(bench)
  local binary = bench:input("libjvm.so")
  local plain, compressed = binary:gsub("so$", "debug"), binary:gsub("so$", "zlib.debug")
  local script = support.write(bench:scratch("script"), samples.made_up(binary, plain, 30))
  for _, debug_file in ipairs({ plain, compressed }) do
    local title = ("Generate from 30 functions of `libjvm.so`, %s DWARF"):format(
      debug_file == plain and "plain" or "compressed"
    )
    local ours = bench:measure(generate(bench, script, binary, { "--debug-file", debug_file }))
    local command = { "llvm-profgen-22", "--perfscript", script, "--binary", binary, "--debug-binary", debug_file }
    add_peer(bench, title, ours, command, { speed = 10 })
  end
end)

local function add_profdata(bench, title, inputs, format, target)
  local ours = merge(bench, inputs, format)
  add_phases(bench, title, ours, inputs)
  add_peer(bench, title, ours, { "llvm-profdata-22", "merge", "--sample", "--" .. format, inputs }, target)
end

case("merge", function(bench)
  local input = bench:input(bench.options.big, "prof")
  local two, four = { input, input }, { input, input, input, input }
  add_growth(bench, ("Merge two, then four, of `%s`"):format(base_name(input)), two, four, merge)
  add_profdata(bench, ("Merge four of `%s`"):format(base_name(input)), four, "extbinary", { speed = 60, goal = 100 })
end)

for _, conversion in ipairs({ { "txt", "extbinary" }, { "prof", "text" } }) do
  local extension, format = table.unpack(conversion)
  case("to-" .. format, function(bench)
    local input = bench:input(bench.options.big, extension)
    add_profdata(
      bench,
      ("`%s` to %s"):format(base_name(input), format),
      { input },
      format,
      { speed = 10, memory = 1 / 4 }
    )
  end)
end

table.move(commands, 1, #commands, #cases + 1, cases)

case("growth", function(bench)
  for _, extension in ipairs({ "prof", "txt" }) do
    local small, large = bench:input("big1", extension), bench:input(bench.options.big, extension)
    local title = ("Pre-inline `%s`, then `%s`"):format(base_name(small), base_name(large))
    add_growth(bench, title, { small }, { large }, pre_inline)
  end
end)

local function write_shape(bench, shape, size)
  local path = bench:scratch(shape.name .. size)
  local file = assert(io.open(path, "w"))
  shape.write(file, size)
  assert(file:close())
  if shape.extbinary then
    process.output(process.line({ PREINLINE, "merge", path, "-o", path }))
  end
  return path
end

-- Returns a profile of the shape, one four times as large, and a title for the two.
local function write_two_sizes(bench, shape)
  local size = math.ceil(shape.size * bench.options.scale / 4)
  local title = ("%s: %d, then %d"):format(shape.title, size, 4 * size)
  return write_shape(bench, shape, size), write_shape(bench, shape, 4 * size), title
end

local shapes_by_name = {}

for _, shape in ipairs(shapes) do
  shapes_by_name[shape.name] = shape
  case("shape-" .. shape.name, function(bench)
    local small, large, title = write_two_sizes(bench, shape)
    add_growth(bench, title .. ", pre-inlined", { small }, { large }, pre_inline)
    add_growth(bench, title .. ", merged twice", { small, small }, { large, large }, merge)
  end)
end

for _, work in ipairs(scaling) do
  case("scaling-" .. work.name, function(bench)
    for _, name in ipairs(work.shapes) do
      local small, large, title = write_two_sizes(bench, shapes_by_name[name])
      add_growth(bench, title .. ", " .. work.title, { small }, { large }, function(_, inputs)
        return bench:measure(work.command(bench, inputs[1]))
      end)
    end
  end)
end

-- The functions that are sampled in the records at evenly spaced places of a text profile.
local function spread_functions(path, count)
  local file <close> = assert(io.open(path))
  local size, names, taken = file:seek("end"), {}, {}
  for i = 1, count do
    file:seek("set", size * i // (count + 1))
    for line in file:lines() do
      local name = line:match("^%[.* (%S+)%]:")
      if name and not taken[name] then
        names[i], taken[name] = name, true
        break
      end
    end
  end
  return names
end

case("loading", function(bench)
  local input = bench:input(bench.options.big, "prof")
  local function add_load(what, names)
    local load = bench:measure({ LUA, "spec/bench/load.lua", input, names })
    local title = ("%s of `%s`"):format(what, base_name(input))
    bench:add("loading", { title, tonumber(load.stdout), tables.seconds(load.seconds), tables.bytes(load.bytes) })
  end
  add_load("All", {})
  add_load("Ten functions", spread_functions(bench:input(bench.options.big, "txt"), 10))
end)

-- LLVM would need about 26 GB even to convert this input, so it is made here, and has no peer.
case("copies", function(bench)
  local name = "big" .. bench.options.copies
  local text, input = bench:scratch(name .. ".txt"), bench:scratch(name .. ".prof")
  local scale =
    { "workloads/scale-profile", bench.options.copies, bench:input("js", "txt"), bench:input("docs", "txt") }
  process.output(process.line(scale) .. " >" .. process.line({ text }))
  process.output(process.line({ PREINLINE, "merge", text, "-o", input }))
  os.remove(text)
  local small = bench:input(bench.options.big, "prof")
  add_growth(
    bench,
    ("Pre-inline `%s`, then `%s.prof`"):format(base_name(small), name),
    { small },
    { input },
    pre_inline
  )
  add_phases(bench, ("Pre-inline `%s.prof`, no binary"):format(name), pre_inline(bench, input), { input })
end, true)

return cases
