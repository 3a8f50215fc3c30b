-- The command `preinline optimize`: builds a project with its own command, records a training run, pre-inlines, and
-- builds again with the profile. optimize/init.lua does the work. This file parses the arguments, and prints the few
-- lines that a user needs afterwards.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local files = require("preinline.base.files")
local optimize = require("preinline.optimize")
local policies = require("preinline.engine.policy")
local process = require("preinline.base.process")
local speedup = require("preinline.project.speedup")
local text = require("preinline.base.text")

local command = {
  summary = "Make a project faster: build it, sample it, and build it again with a profile.",
  details = "Run it at the top of the project. It edits no build file, and leaves the project built with the profile. "
    .. "With --test, it also times the result against a build with no profile, and fails if the result is "
    .. "slower.",
  example = "preinline optimize --build 'make clean all' --train './app bench' --test './app other-bench'",
  page = "guide/optimizing.md",
}

-- The summary names at most this many binaries.
local MAX_NAMED <const> = 3

---@param parser table
function command.configure(parser)
  parser:option("--build", "A shell command that compiles everything anew: 'make clean all'."):argname("CMD"):count(1)
  parser
    :option("--train", "A shell command that runs the program as your users do. A short one is repeated.")
    :argname("CMD")
    :count(1)
  parser:option("--test", "A shell command to time on the result, and on a build with no profile."):argname("CMD")
  parser
    :option(
      "--policy",
      "A Lua file, or one of: " .. table.concat(policies.shipped, ", ") .. ".",
      optimize.DEFAULT_POLICY
    )
    :argname("POLICY")
  parser:option("--set", "Change a parameter of the policy."):argname("NAME=VALUE"):count("*")
  parser:flag("--lto", "Build with ThinLTO and lld, which lets clang inline across source files.")
  parser:option("-o --output", "Where to write the profile.", optimize.DEFAULT_OUTPUT):argname("PROFILE")
  parser
    :option("--sampler", "The tool that takes the samples. Default: perf where it may run.")
    :choices({ "perf", "gperftools" })
  arguments.add_number(parser, "--samples", 1, "How many samples to record. Default: until the profile is steady.")
  arguments.add_number(
    parser,
    "--repeat",
    speedup.MIN_ROUNDS,
    "How often each build's test is timed. Default: 6 to 40, by the noise."
  )
end

local function kilobytes(bytes)
  return text.count((bytes + 500) // 1000) .. " KB"
end

---@param result preinline.Optimized
local function describe_speedup(result)
  if not result.speedup then
    return "not measured; give --test to time it against a build with no profile"
  end
  local low, high = result.spread.low, result.spread.high
  return ("%.2f times as fast as with no profile (%.2f to %.2f in %s%s); %.2f by CPU time"):format(
    result.speedup,
    low,
    high,
    text.plural(result.rounds, "round"),
    low <= 1 and high >= 1 and ", so within the noise" or "",
    result.cpu_speedup
  )
end

---@param result preinline.Optimized
local function describe_code(result)
  local names, before = {}, result.text_before
  if not result.binaries[1] then
    return "not measured"
  end
  for index, path in ipairs(result.binaries) do
    names[index] = files.name(path)
  end
  local more = #names > MAX_NAMED and (" and %d more"):format(#names - MAX_NAMED) or ""
  return ("%s in %s%s"):format(kilobytes(result.text), table.concat(names, ", ", 1, math.min(#names, MAX_NAMED)), more)
    .. (before and before > 0 and ("; %+.1f%% on no profile"):format(100 * (result.text / before - 1)) or "")
end

---@param verdict? preinline.Verdict
local function describe_marks(verdict)
  if not verdict or verdict.marked == 0 then
    return verdict and "no call is marked for inlining" or "not verified"
  end
  return ("clang inlined %s of %s, with %s of their counts"):format(
    text.count(verdict.honoured),
    text.plural(verdict.marked, "marked call"),
    text.percent(verdict.honoured_count, verdict.marked_count)
  )
end

---Returns the command that removes the probes, which GNU strip would otherwise keep.
---@param result preinline.Optimized
local function describe_strip(result)
  local targets = #result.binaries > MAX_NAMED and "FILE..." or process.line(result.binaries)
  return ("strip -R .pseudo_probe -R .pseudo_probe_desc %s   # %s of probes"):format(
    targets,
    kilobytes(result.probe_bytes)
  )
end

---@param result preinline.Optimized
local function summarise(result)
  local run = result.run
  local rows = {
    { "speed-up", describe_speedup(result) },
    { "code", describe_code(result) },
    { "samples", ("%s, by %s"):format(text.count(result.samples_used), result.recorded.description) },
    { "marks", describe_marks(result.verify) },
  }
  rows[#rows + 1] = run.call_count_for_lto > 0
      and {
        "--lto",
        ("would open %s of all call counts, which cross source files"):format(
          text.percent(run.call_count_for_lto, run.call_count)
        ),
      }
    or nil
  local written = result.profile .. (result.forbid_file and ", " .. result.forbid_file or "")
  rows[#rows + 1] = { "wrote", ("%s, for %s"):format(written, result.compiler) }
  rows[#rows + 1] = { "build again", result.build_again }
  rows[#rows + 1] = result.probe_bytes > 0 and { "to ship", describe_strip(result) } or nil
  return text.table(rows, "ll")
end

---@param args table
function command.run(args)
  if core.is_standard_output(args.output) then
    console.usage("-o needs a file, since clang reads the profile by name")
  elseif args["repeat"] and not args.test then
    console.usage("--repeat needs --test")
  end
  for _, name in ipairs({ "build", "train", "test" }) do
    console.check_usage(args[name] and not args[name]:find("%S") and ("--%s needs a command"):format(name) or nil)
  end
  arguments.check_not_input(args.output, { binary = policies.is_shipped(args.policy) and {} or { args.policy } })
  local result, message, rejected = optimize.run({
    build = args.build,
    train = args.train,
    test = args.test,
    policy = args.policy,
    params = arguments.parse_settings(args.set),
    lto = args.lto,
    output = args.output,
    sampler = args.sampler,
    samples = args.samples,
    repeats = args["repeat"],
    on_note = console.note_or_progress,
    strict = args.strict,
  })
  if args.json and (result or rejected) then
    console.print_json(result or rejected --[[@as table]])
  end
  console.check(result, message)
  if not args.json then
    console.print(summarise(result --[[@as preinline.Optimized]]))
  end
end

return command
