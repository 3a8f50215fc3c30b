-- Every command with each of its outputs, and the library's main calls, as the benchmark's rows.
--
-- A row is the words after `preinline`. A word in capitals stands for one of a subject's files, and `out.EXT` for a
-- file in the scratch folder. A row that begins with `+` adds its words to the last row without one, which is the plain
-- command that it is compared with. `library NAME` is a function of library.lua.
--
--   SAMPLES  a recording          RAW       the profile made from it      BINARY   the recorded program
--   LOG      the log of a run     FINISHED  the profile that it wrote     REBUILT  the program built with that
--   VERDICT  what `verify --json` printed   TEXT  RAW in the text format
local process = require("spec.bench.process")
local samples = require("spec.bench.samples")
local support = require("spec.support")
local tables = require("spec.bench.tables")

local PREINLINE <const> = { "lua5.4", "preinline.lua" }

local ROWS <const> = {
  "lean RAW -b BINARY -o out.prof",
  "+ --json",
  "+ --log out.csv",
  "+ --log out.jsonl",
  "+ --explain *",
  "+ --explain * --json",
  "+ --report out.html",
  "+ --report out.html --rebuilt REBUILT",
  "+ --format text",
  "+ --compress",
  "all RAW -o out.prof",
  "+ --log out.csv",
  "+ --explain *",
  "lean SAMPLES -b BINARY -o out.prof",
  "generate SAMPLES -b BINARY -o out.prof",
  "+ --json",
  "+ --format text",
  "show RAW",
  "+ --json",
  "+ --tree",
  "+ --dot",
  "+ --lines",
  "+ --folded",
  "+ --function main",
  "+ --sample --all-functions",
  "+ --sample --show-format json",
  "show FINISHED --top 0",
  "+ --json",
  "merge RAW RAW -o out.prof",
  "+ --json",
  "+ --format text",
  "+ --compress",
  "+ --md5",
  "+ --layout flat",
  "+ --trim-cold --merge-cold",
  "merge TEXT -o out.prof",
  "diff RAW FINISHED",
  "+ --json",
  "diff RAW FINISHED --top 0",
  "+ --json",
  "imports FINISHED --symbols BINARY",
  "+ --json",
  "verify FINISHED REBUILT",
  "+ --json",
  "+ --join LOG",
  "+ --join LOG -o out.csv",
  "compare lean llvm -p RAW -b BINARY",
  "+ --json",
  "+ --report out.html",
  "sweep llvm RAW -b BINARY --vary growth_limit=3,12 --measure FIGURE",
  "+ --json",
  "+ --report out.html",
  "tune llvm RAW -b BINARY --budget 4 --minimize bytes --measure FIGURE -o out.lua",
  "+ --json",
  "+ --report out.html",
  "flags --profile FINISHED",
  "+ --json",
  "library read RAW",
  "library read TEXT",
  "library write RAW out.prof",
  "library walk RAW",
  "library generate SAMPLES BINARY",
  "library run RAW BINARY",
  "library observe RAW BINARY out.csv",
  "library merge RAW RAW",
  "library diff RAW FINISHED",
  "library imports FINISHED BINARY",
  "library verify FINISHED REBUILT",
  "library join_log FINISHED REBUILT LOG out.csv",
  "library read_verdict VERDICT",
}

--- What `--measure` runs: next to nothing, so that the time is ours.
local FIGURE <const> = "echo bytes=$(wc -c <{})"

-- The size of each subject's profile, and its workload.
local SUBJECTS <const> = { { "small", "image" }, { "real", "vim" }, { "large", "cpython" } }

local function files_of(bench, size, name)
  local files = {
    REBUILT = bench:input(name .. ".rebuilt"),
    BINARY = bench:input(name),
    RAW = bench:input(name, "prof"),
    FINISHED = bench:input(name, "lean.prof"),
    TEXT = bench:scratch("raw.txt"),
    LOG = bench:scratch("log.csv"),
    VERDICT = bench:scratch("verdict.json"),
  }
  files.SAMPLES = size == "small"
      and support.write(bench:scratch("script"), samples.made_up(files.BINARY, files.BINARY, 30))
    or bench:input(name .. ".stacks")
  local function make(...)
    return process.output(process.line({ PREINLINE, ... }) .. " 2>/dev/null")
  end
  make("merge", files.RAW, "--format", "text", "-o", files.TEXT)
  make("lean", files.RAW, "-b", files.BINARY, "--log", files.LOG)
  support.write(files.VERDICT, make("verify", files.FINISHED, files.REBUILT, "--json"))
  return files
end

-- Returns a row's command, and the files that it reads.
local function expand(bench, files, row)
  local command, inputs = { PREINLINE }, {}
  for word in row:gmatch("%S+") do
    if word == "library" then
      command[1] = { "lua5.4", "spec/bench/library.lua" }
    else
      inputs[#inputs + 1] = files[word]
      command[#command + 1] = files[word]
        or word == "FIGURE" and FIGURE
        or word:find("^out%.") and bench:scratch(word)
        or word
    end
  end
  return command, inputs
end

local function add_row(bench, key, title, ours, inputs, plain)
  bench:add(key, {
    ("`%s`"):format(title),
    tables.seconds(ours.seconds),
    tables.bytes(ours.bytes),
    inputs[1] and tables.seconds(bench:measure({ "wc", "-l", inputs }).seconds) or "",
    plain and tables.times(ours.seconds / plain.seconds) or "",
    plain and tables.times(ours.bytes / plain.bytes) or "",
  })
end

local function time_rows(bench, size, name)
  local files, plain_row, plain = files_of(bench, size, name), nil, nil
  for _, row in ipairs(ROWS) do
    local more = row:match("^%+(.*)")
    local command, inputs = expand(bench, files, more and plain_row .. more or row)
    local ours = bench:measure(command)
    add_row(bench, size, row, ours, inputs, more and plain)
    if not more then
      plain_row, plain = row, ours
    end
  end
end

-- These commands spend their time in the user's build and program, so each is set beside those alone.
local function time_drivers(bench)
  local binary = bench:scratch("image")
  local build, train = { "workloads/build", "image", binary }, { "workloads/run", "image", "train", binary }
  local function add_pair(title, command, alone_title, alone_command)
    local alone = bench:measure(alone_command)
    add_row(bench, "drivers", alone_title, alone, {})
    add_row(bench, "drivers", title, bench:measure(command), {}, alone)
  end
  add_pair("--version", { PREINLINE, "--version" }, "lua5.4 -e ''", { "lua5.4", "-e", "" })
  add_pair("build -- BUILD", { PREINLINE, "build", "--", build }, "BUILD", build)
  local once = { "--samples", 1, "-o", bench:scratch("out.prof") }
  add_pair("record --samples 1 -- TRAIN", { PREINLINE, "record", once, "--", train }, "TRAIN", train)
  build, train = process.line(build), process.line(train)
  add_pair(
    "optimize --samples 1 --build BUILD --train TRAIN",
    { PREINLINE, "optimize", once, "--build", build, "--train", train },
    "BUILD; TRAIN; BUILD",
    { "sh", "-ec", table.concat({ build, train, build }, "; ") }
  )
end

local cases = { { name = "commands-drivers", run = time_drivers } }
for _, subject in ipairs(SUBJECTS) do
  cases[#cases + 1] = {
    name = "commands-" .. subject[1],
    run = function(bench)
      time_rows(bench, table.unpack(subject))
    end,
  }
end
return cases
