-- The main command, `preinline POLICY PROFILE...`: pre-inlines a sample profile, as llvm-profgen's CSPreInliner does,
-- but with the decisions made by a policy: a Lua file whose hooks are asked about each call. clang then rebuilds the
-- program with the output profile, and inlines the calls that the policy chose.
--
-- The command reads profiles or perf recordings, and runs the policy through `preinline.observe`. It then writes the
-- output profile and the forbid file (an inline replay file of the calls that clang must not inline), and prints a
-- summary or JSON. In the output, an inlined call has a mark, LLVM's `ShouldBeInlined` attribute. Any other call is
-- folded: its samples are merged into the callee's base, the record with no calling context.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local decision_log = require("preinline.engine.decision_log")
local extend = require("preinline.base.tables").extend
local flags = require("preinline.engine.flags")
local json = require("preinline.base.json")
local observe = require("preinline.explain")
local policies = require("preinline.engine.policy")
local profile_files = require("preinline.cli.common.profile_files")
local report_options = require("preinline.cli.common.report_options")
local samples = require("preinline.cli.common.samples")
local text = require("preinline.base.text")
local toolchain = require("preinline.engine.toolchain")

local command = {
  summary = "Decide which calls to inline, and write a profile that clang follows.",
  details = "The rules are a Lua file, called a policy, and `lean` is the one to start with. Give the program that "
    .. "was recorded with -b, so that the policy knows each function's size. Without -o, only a summary is "
    .. "printed.",
  example = "preinline lean app.raw -b app -o app.prof",
  page = "reference/running.md",
}

-- The width to which function names are shortened, in bytes.
local NAME_WIDTH <const> = 44

---@param parser table
function command.configure(parser)
  parser:argument("policy", "A Lua file, or one of: " .. table.concat(policies.shipped, ", ") .. "."):argname("POLICY")
  parser
    :argument(
      "profile",
      "Profiles, or samples from perf, gperftools or pprof, which are merged first; - is standard input."
    )
    :argname("PROFILE")
    :args("+")
  arguments.add_binary_options(parser, true)
  profile_files.configure(parser)
  parser
    :option(
      "--layout",
      "Callees inside their callers, or a record for each context. "
        .. "Default: nested, unless the binary's clang needs the other."
    )
    :choices({ "nested", "contexts" })
  parser:option("--forbid-file", 'Where to write the calls that the policy answers "never", for clang.'):argname("FILE")
  parser:option("--set", "Change a parameter of the policy."):argname("NAME=VALUE"):count("*")
  parser
    :option("--explain", "Say what became of the calls to a function, or in a context: 'main:3 @ parse*'.")
    :argname("PATTERN")
  parser:option("--log", "Write every decision to FILE.csv or FILE.jsonl."):argname("FILE")
  report_options.configure(parser, "to explore the decisions", true)
  parser
    :option(
      "--rebuilt",
      "A binary built with this run's output; repeat it for shared libraries. "
        .. "The page then shows what clang did with each call."
    )
    :argname("BINARY")
    :count("*")
  arguments.add_lto_option(parser)
  samples.configure(parser)
end

---Refuses outputs that cannot work, before any input is read.
local function check_outputs(args)
  console.check_usage(args.log and select(2, decision_log.format(args.log)))
  if args.rebuilt[1] and not args.report then
    console.usage("--rebuilt needs --report")
  elseif args.forbid_file and core.is_standard_output(args.forbid_file) then
    console.usage("--forbid-file needs a file, since clang reads it by name")
  end
  arguments.check_outputs(args)
  if not policies.is_shipped(args.policy) then
    arguments.check_not_input(args.output, args, { args.policy })
  end
end

---Formats a context as its last call: the caller, the call site and the callee.
local function describe_call(context)
  local frames = core.frames(context) or {}
  local caller, callee = frames[#frames - 1], frames[#frames]
  local shown = #frames > 2 and ("%s%s:%s @ %s"):format(core.ELIDED_FRAMES, caller.name, caller.site, callee.name)
  return text.context(shown or context, NAME_WIDTH)
end

---Describes the settings that the policy passes to clang through the profile, such as hotness thresholds. Returns nil
---if there are none.
---@param settings preinline.CompilerSettings
---@return string?
local function describe_compiler(settings)
  local parts = {}
  parts[1] = settings.hot and ("hot from %s, cold up to %s"):format(text.count(settings.hot), text.count(settings.cold))
  parts[#parts + 1] = settings.unsampled and "functions with no samples are " .. settings.unsampled
  parts[#parts + 1] = settings.working_set and "the working set is " .. settings.working_set
  return parts[1] and table.concat(parts, "; ")
end

---Formats flags so that a user can paste them into a shell.
---@param words string[]
---@return string
local function command_line(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = word:find("^[%w_.,/=-]+$") and word or text.shell_quote(word)
  end
  return text.label(table.concat(quoted, " "))
end

---Returns the summary's rows about clang: the calls that clang would refuse to inline, the calls that the policy
---forbade it to inline, the settings that the profile passes to it, and how those settings were mended (corrected so
---that clang follows the profile).
---@param result preinline.Result
---@return string[][]
local function compiler_rows(result)
  local rows, description = {}, describe_compiler(result.compiler)
  if result.blocked > 0 then
    local lto = ("; LTO would open %s of all call counts"):format(
      text.percent(result.call_count_for_lto, result.call_count)
    )
    local blocked = ("%s that clang would not inline"):format(text.plural(result.blocked, "call"))
    rows[1] = { "blocked", blocked .. (result.call_count_for_lto > 0 and lto or "") }
  end
  if result.forbidden > 0 then
    local share = text.percent(result.call_count_forbidden, result.call_count)
    rows[#rows + 1] =
      { "forbade", ("%s, with %s of all call counts"):format(text.plural(result.forbidden, "call"), share) }
  end
  rows[#rows + 1] = description and { "told clang", description }
  for index, correction in ipairs(result.corrections) do
    rows[#rows + 1] = { index == 1 and "mended" or "", correction }
  end
  return rows
end

---Returns the text that a run prints: a table of totals, and then the hottest decisions.
---@param result preinline.Result
---@param build preinline.FlagOptions
---@return string
local function summarise(result, args, build)
  local written = {}
  for _, option in ipairs(console.OUTPUTS) do
    written[#written + 1] = args[option]
  end
  written[#written + 1] = not args.output
      and (#written > 0 and "but no profile" or "nothing") .. "; name an output with -o"
    or nil
  local count, plural = text.count, text.plural
  local rows = {
    { "read", ("%s with %s"):format(plural(result.contexts_in, "context"), plural(result.samples_in, "sample")) },
    { "asked", ("%s about %s"):format(text.label(result.policy), plural(result.candidates, "call")) },
    {
      "inlined",
      ("%s, with %s of all call counts"):format(
        count(result.inlined),
        text.percent(result.call_count_inlined, result.call_count)
      ) .. (result.duplicated > 0 and ("; %s also counted in their bases"):format(count(result.duplicated)) or ""),
    },
    {
      "folded",
      ("%s into their bases, leaving %s; %s dropped"):format(
        count(result.folded),
        plural(result.contexts_out, "context"),
        plural(result.samples_dropped, "sample")
      ),
    },
    {
      "marked size",
      ("%.2fx, from %s to %s %s of profiled code"):format(
        result.growth,
        count(result.size_before),
        count(result.size_after),
        result.size_unit
      ),
    },
    table.unpack(compiler_rows(result)),
  }
  rows[#rows + 1] = { "wrote", text.label(table.concat(written, ", ")) }
  local link_flags = flags.for_link(build)
  if link_flags[1] then
    rows[#rows + 1] = { "compile with", command_line(flags.for_compile(build)) }
    rows[#rows + 1] = { "LTO link, also", command_line(link_flags) }
  end
  -- If the inputs were perf recordings, the rows about their samples go first.
  if result.generated then
    local first = samples.rows(result.generated, not args.binary[1])
    rows = table.move(rows, 1, #rows, #first + 1, first)
  end
  local decisions = { { "count", "size", "decision", "hottest calls" } }
  for _, decision in ipairs(result.hottest) do
    local reason = decision.reason and (" (%s)"):format(text.label(text.one_line(decision.reason))) or ""
    decisions[#decisions + 1] = {
      count(decision.count),
      text.amount(decision.size),
      decision.fate,
      describe_call(decision.context) .. reason,
    }
  end
  return text.table(rows, "ll") .. (#decisions > 1 and "\n" .. text.table(decisions, "rrll") or "")
end

---Writes the forbid file, but does not yet put it in place: the caller commits the returned output once the profile is
---written. With no path, nothing is written, and the result gets a warning if the policy forbade any call.
---@param result preinline.Result
---@param path? string
---@param tools preinline.Toolchain
---@return preinline.Output?
---@return string? text
local function prepare_forbid_file(result, path, tools)
  if not path then
    result.notes[#result.notes + 1] = result.forbidden > 0
        and ('warning: %s answered "never" for %s, which clang may inline all the same; give --forbid-file'):format(
          result.policy,
          text.plural(result.forbidden, "call")
        )
      or nil
    return nil
  end
  local lines, notes = result:prohibitions()
  console.check(lines, notes --[[@as string]])
  table.move(notes --[[@as table]], 1, #notes, #result.notes + 1, result.notes)
  -- ThinLTO renames a static function that another module imports. The file can predict the new name only if the link
  -- derives it from the source file's name.
  if assert(lines):find(core.PROMOTED_SUFFIX, 1, true) and not toolchain.links_statics_by_file(tools) then
    result.notes[#result.notes + 1] = "before LLVM 16, a ThinLTO link can still inline a forbidden call that involves "
      .. "a static function which another file imports"
  end
  return console.check(core.open_output(path)):write(lines), lines
end

---Returns the output's layout, which is "nested" (inlinees inside their callers' records) or "contexts" (a record for
---each context). Unless the user chose one, it is a layout in which the clang that built the binaries follows marks.
---@param tools preinline.Toolchain
---@return string
local function choose_layout(args, tools)
  local followed = toolchain.layout(tools, args.format)
  if args.output and args.layout == "nested" and followed ~= "nested" then
    console.note(("warning: %s ignores the marks of nested extbinary; leave out --layout"):format(tools.compiler))
  end
  return args.layout or followed
end

---@param args table
function command.run(args)
  local options = report_options.parse(args)
  check_outputs(args)
  local policy = console.check(policies.load(args.policy))
  local params = console.check(policies.params(policy, arguments.parse_settings(args.set)))
  local given = arguments.open_binaries(args)
  local rebuilt = arguments.open_binaries({ binary = args.rebuilt, debug_file = {} })

  local started = core.clock()
  local loaded = samples.read_inputs(args, given)
  local profile, binaries, reading = loaded.profile, loaded.binaries, core.clock() - started

  local tools = toolchain.oldest(binaries)
  toolchain.drop_unsupported(tools, profile)

  core.progress("deciding")
  options = extend(options, {
    binaries = binaries,
    params = params,
    layout = choose_layout(args, tools),
    mend = not args.no_mend,
    lto = args.lto,
    explain = args.explain,
    lazy = true,
    log = args.log,
    rebuilt = rebuilt,
  })
  local result, failure = observe(profile, policy, options)
  profile_files.print_notes(profile)
  result = console.check(result, failure)
  result.generated = loaded.generated
  samples.count_drops(result, loaded)
  if args.output and args.format == "text" then
    -- The text format cannot hold a policy's settings for clang. The writer warns if that matters.
    result.compiler = json.object({})
  end
  local forbid_file <close>, prohibitions = prepare_forbid_file(result, args.forbid_file, tools)
  console.note_all(result.notes)
  if args.explain and #result.explanations == 0 then
    console.note(("no function or context matches '%s'"):format(args.explain))
  end

  local build = {
    profile = args.output and not core.is_standard_output(args.output) and args.output or nil,
    forbid_file = args.forbid_file,
    prohibitions = prohibitions,
    binary = binaries and binaries[1],
    lto = args.lto,
  }
  -- The summary is built before anything is written, so that a run that lacks the memory for it fails with the old
  -- output intact.
  local summary = not args.json and summarise(result, args, build)

  started = core.clock()
  profile_files.write_output(profile, args)
  if forbid_file and console.may_write(args.forbid_file) then
    console.check(forbid_file:commit())
  end
  result.seconds.read, result.seconds.write = reading, core.clock() - started

  if summary then
    console.print(summary)
    if args.explain then
      console.stream(function(output)
        require("preinline.cli.common.decision_text").write(result, output)
      end)
    end
  else
    json.object(result.params) -- An empty table would otherwise be printed as a list.
    result.flags, result.link_flags = flags.for_clang(build), flags.for_link(build)
    console.print_json(result)
  end
end

return command
