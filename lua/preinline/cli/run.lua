-- The main command: runs a policy over a profile, and writes the result.
local common = require("preinline.cli.common")
local core = require("preinline.core")
local json = require("preinline.json")
local policies = require("preinline.policy")
local preinline = require("preinline")
local text = require("preinline.text")

local command = { summary = "Decides from a sample profile which calls to inline, and rewrites it so that clang follows." }

local NAME_WIDTH <const> = 44
local ANSWERS <const> = { [true] = "inlined", [false] = "declined", duplicate = "duplicated" }

---@param parser table
function command.configure(parser)
  parser:argument("policy", "A Lua file, or one of: " .. table.concat(policies.shipped, ", ") .. ".")
  parser:argument("profile", "Sample profiles, which are merged first; - is standard input."):args("+")
  common.add_binary_options(parser)
  parser:option("-o --output", "Where to write the profile; - is standard output."):argname("OUT")
  parser:option("--format", "The output's format.", "extbinary"):choices({ "extbinary", "text" })
  parser:option("--layout", "Callees inside their callers, or a record for each context.", "nested"):choices({ "nested", "contexts" })
  parser:option("--set", "Change a parameter of the policy."):argname("NAME=VALUE"):count("*")
end

---The last two frames of a context.
local function describe_call(context)
  local shown = context:match("^.* @ (.* @ .*)$")
  return (shown and "... @ " or "") .. text.context(shown or context, NAME_WIDTH)
end

---@param result preinline.Result
---@return string
local function summarise(result, output)
  local count, plural = text.count, text.plural
  local rows = {
    { "read", ("%s with %s"):format(plural(result.contexts_in, "context"), plural(result.samples_in, "sample")) },
    { "asked", ("%s about %s"):format(text.printable(result.policy), plural(result.candidates, "call")) },
    {
      "inlined",
      ("%s, with %s of their counts"):format(count(result.inlined), text.percent(result.call_count_inlined, result.call_count))
        .. (result.duplicated > 0 and ("; %s also counted in their bases"):format(count(result.duplicated)) or ""),
    },
    {
      "folded",
      ("%s into their bases, leaving %s; %s dropped"):format(count(result.folded), plural(result.contexts_out, "context"), plural(result.samples_dropped, "sample")),
    },
    {
      "growth",
      ("about %.2fx, from %s to %s %s of profiled code"):format(result.growth, count(result.size_before), count(result.size_after), result.size_unit),
    },
    { "wrote", output and text.printable(output) or "nothing; name an output with -o" },
  }
  local decisions = { { "count", "size", "decision", "hottest calls" } }
  for _, decision in ipairs(result.hottest) do
    local why = decision.reason and (" (%s)"):format(text.printable(decision.reason)) or ""
    decisions[#decisions + 1] = { count(decision.count), count(decision.size), ANSWERS[decision.answer], describe_call(decision.context) .. why }
  end
  return text.table(rows, "ll") .. (#decisions > 1 and "\n" .. text.table(decisions, "rrll") or "")
end

---@param args table
function command.run(args)
  local policy = common.check(preinline.policy(args.policy))
  local settings = common.parse_settings(args.set)
  local params, message = policies.params(policy, settings)
  if not params then
    common.fail(message --[[@as string]])
  end
  local binary = common.open_binary(args)

  local started = core.clock()
  local profile = common.read_profiles(args.profile)
  local reading = core.clock() - started

  core.progress("deciding")
  local result, failure = preinline.run(profile, policy, { binary = binary, params = params, layout = args.layout })
  common.print_notes(profile)
  result = common.check(result, failure)
  for _, note in ipairs(result.notes) do
    common.note(note)
  end

  started = core.clock()
  if args.output then
    common.write_profile(profile, args.output, { format = args.format })
  end
  result.seconds.read, result.seconds.write = reading, core.clock() - started

  core.progress()
  -- The profile has standard output to itself.
  local report = args.output == "-" and io.stderr or io.stdout
  if args.json then
    json.object(result.params)
    common.print_json(result, report)
  else
    report:write(summarise(result, args.output))
  end
end

return command
