-- The command `preinline verify`: checks whether clang followed a pre-inlined profile, since a wrong build flag or a
-- changed source can undo the pre-inliner's decisions. It compares the profile's marks (LLVM's `ShouldBeInlined`
-- attribute) with the inlining that shows in the binaries that were rebuilt with it, and prints the result, which is
-- called the verdict.
--
-- verify/verdicts.lua makes the comparison, and cli/common/verdict_text.lua formats it. This file adds `--join`, which
-- labels each row of a decision log (the file that `--log` wrote) with what clang did with that call, and
-- `--fail-under`, which exits with status 1 if clang honoured too small a share of the marked calls.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local join_log = require("preinline.verify.join_log")
local profile_files = require("preinline.cli.common.profile_files")
local text = require("preinline.base.text")
local verdict_text = require("preinline.cli.common.verdict_text")
local verdicts = require("preinline.verify.verdicts")

local command = {
  summary = "Check that clang followed a profile, and report what it inlined.",
  details = "A mark is the profile's request to inline a call. This reads the rebuilt program, counts the marks that "
    .. "clang honoured, gives a cause for each that it refused, and names any flag that the build lacked.",
  example = "preinline verify app.prof app-rebuilt",
  page = "reference/verify.md",
}

local DEFAULT_ROWS <const> = 10

---Converts the value of `--fail-under` for argparse, which uses the message only if the number is nil.
---@param word string
---@return number?, string
local function percentage(word)
  local number = tonumber(word:match("^([%d.]+)%%?$") or "")
  return number and number <= 100 and number or nil, ("'%s' is not a percentage from 0 to 100"):format(word)
end

---@param parser table
function command.configure(parser)
  parser:argument("profile", "The pre-inlined profile that the compiler was given."):argname("PROFILE")
  parser
    :argument("binary", "The program that was built with it, and its shared libraries.")
    :argname("REBUILT")
    :args("+")
  parser
    :option("--debug-file", "A binary's separate debug file, if it is not in a usual place.")
    :argname("FILE")
    :count("*")
  local top_help = "How many rows of each list to show. --json has all."
  arguments.add_number(parser, "--top", 0, top_help):default(tostring(DEFAULT_ROWS))
  parser
    :option(
      "--fail-under",
      "Exit with status 1 if a smaller share of the marked call counts is honoured, "
        .. "or if a binary never got the profile."
    )
    :argname("PERCENT")
    :convert(percentage)
  parser:option("--join", "A file that --log wrote: say what became of the calls with each answer."):argname("LOG")
  parser:option("-o --output", "Write that log again, with the outcome of each row."):argname("FILE")
end

local function check_join(args)
  console.check_usage(args.join and join_log.check_paths(args.join, args.output))
  if args.output and not args.join then
    console.usage("-o needs a log to label: give it with --join")
  end
end

---Prints the verdict's notes, and the signs that the user gave the wrong profile or the wrong log.
---@param verdict preinline.Verdict
---@param profile preinline.Profile
local function print_warnings(verdict, profile, args)
  if verdict.marked == 0 and not profile:info().preinlined then
    console.note(("%s marks no call; is it the profile that a run wrote?"):format(args.profile))
  end
  console.note_all(verdicts.notes(verdict))
  local unknown = 0
  for _, sums in pairs(verdict.joined and verdict.joined.answers or {}) do
    unknown = unknown + sums.unknown.rows
  end
  if verdict.joined and verdict.joined.rows == 0 then
    console.note(("warning: %s has no rows"):format(args.join))
  elseif unknown > 0 and unknown > verdict.joined.rows / 2 then
    local message = "warning: %s: the binary says nothing of %s of its %s; is it the log of this profile?"
    console.note(message:format(args.join, text.count(unknown), text.plural(verdict.joined.rows, "row")))
  end
end

---Implements `--fail-under`. Fails the command if a binary was compiled without the profile, or if clang honoured less
---than `min` percent of the marks, each weighted by its call's count. If all those counts are zero, the marks weigh the
---same.
---@param verdict preinline.Verdict
---@param min number
local function check_share(verdict, min)
  for _, build in ipairs(verdict.builds) do
    if build.profile_use == "unused" then
      console.fail(("%s never got the profile, so --fail-under %g is not met"):format(build.path, min))
    end
  end
  if verdict.marked == 0 and min > 0 then
    console.fail(("no call is marked, so --fail-under %g cannot be met"):format(min))
  end
  local part, whole = verdict.honoured_count, verdict.marked_count
  if whole == 0 then
    part, whole = verdict.honoured, verdict.marked
  end
  local share = part == whole and 100 or 100.0 * part / whole
  if share < min then
    -- The share is rounded down, so that it never appears to reach the limit.
    local shown = math.floor(share * 100) / 100
    console.fail(("%.2f%% of the marked call counts are honoured, which is under %.10g%%"):format(shown, min))
  end
end

---@param args table
function command.run(args)
  check_join(args)
  arguments.check_not_input(args.output, args, { args.profile })
  local labelled <close> = args.output and console.check(core.open_output(args.output))
  local profile <close> = profile_files.read_profile(args.profile)
  local binaries = assert(arguments.open_binaries(args))
  local verdict =
    console.check((args.join and join_log.label or verdicts.examine)(profile, binaries, args.join, labelled))
  -- Warnings about the build come first, since a mistake there may be the cause of the profile's notes.
  print_warnings(verdict, profile, args)
  profile_files.print_notes(profile)
  if args.output and console.may_write(args.output) then
    console.check(labelled:commit())
  end
  if args.json then
    console.print_json(verdicts.publish(verdict, true))
  else
    console.print(verdict_text.format(verdict, args.top))
  end
  if args.fail_under then
    check_share(verdict, args.fail_under)
  end
end

return command
