-- The command `preinline imports`: predicts what LLVM's sample profile loader will do with a profile when clang
-- compiles one module, so that a user can see why a call is not inlined or imported without debugging the compiler. The
-- prediction lists the contexts that the loader inlines, the contexts that it promotes (moves into their function's
-- base, the record with no caller), and the functions that it asks ThinLTO to import. A mark is the profile's request
-- to inline a context, LLVM's `ShouldBeInlined`. imports/init.lua makes the prediction, and this file parses the
-- arguments and prints the result.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local imports = require("preinline.imports")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local command = {
  summary = "Predict what clang inlines and imports from a profile, for one source file.",
  details = "Under ThinLTO, clang can inline a function of another file only if the profile makes it import that "
    .. "function. This models that step before the build.",
  example = "preinline imports app.prof --symbols module.ll",
  page = "reference/imports.md",
}

-- The width to which function names are shortened, in bytes.
local NAME_WIDTH <const> = 60
local DEFAULT_ROWS <const> = 20

local KINDS <const> = { contexts = "one record for each context", nested = "nested", autofdo = "plain AutoFDO" }

-- The lists of contexts that are printed: the key of each in the prediction, and its heading. Synthetic is LLVM's state
-- for a context that was promoted, or that lies below one.
local SECTIONS <const> = {
  { "inlined", "Inlined" },
  { "not_inlined", "Not inlined" },
  { "promoted", "Promoted to their bases, where they are synthetic" },
  { "ignored_marks", "Marks ignored" },
}

---@param parser table
function command.configure(parser)
  parser:argument("profile", "The profile that the compiler is given."):argname("PROFILE")
  parser
    :option("--symbols", "The module's functions: nm output, an ELF object, textual IR, or one name a line.")
    :argname("FILE")
    :count(1)
  parser:option("--inline", "A local callee that is inlined even where it is cold."):argname("NAME"):count("*")
  parser:option("--noinline", "A local callee that is never inlined."):argname("NAME"):count("*")
  parser:mutex(
    parser:flag("--use-marks", "Use marks even if the profile is not flagged as pre-inlined."),
    parser:flag("--ignore-marks", "Do not use marks.")
  )
  arguments.add_number(parser, "--hot-threshold", 0, "Replace the hot threshold of the profile's summary.")
  parser:option("--hotness", "A Lua file that returns a replacement for LLVM's hotness test."):argname("FILE")
  arguments
    .add_number(parser, "--top", 0, "Rows in each list of contexts; 0 for all. Imports and --json are never cut.")
    :default(tostring(DEFAULT_ROWS))
end

local function print_heading(title, count)
  console.print(("\n%s: %s\n"):format(title, count == 0 and "none" or text.count(count)))
end

local function print_contexts(title, entries, top)
  print_heading(title, #entries)
  local shown = tables.largest_first(entries, nil, top ~= 0 and top or nil)
  local rows = {}
  for i, entry in ipairs(shown) do
    local context = ("[%s]"):format(text.context(entry.context, NAME_WIDTH))
    rows[i] = entry.cause and { "", entry.reason, context } or { "", context }
  end
  console.print(text.table(rows, "lll"))
  if #shown < #entries then
    console.print(("  ... and %s more; --top 0 shows all\n"):format(text.count(#entries - #shown)))
  end
end

local function print_imports(entries)
  print_heading("Import requests", #entries)
  local rows = { { "", "for", "import", "GUID", "reason" } }
  for i, entry in ipairs(entries) do
    local reason = entry.reason
    if entry.conditional then
      reason = ("%s; conditional: only if the call to %s is indirect"):format(
        reason,
        text.name(entry.condition, NAME_WIDTH)
      )
    end
    rows[i + 1] =
      { "", text.name(entry["function"], NAME_WIDTH), text.name(entry.name, NAME_WIDTH), entry.guid, reason }
  end
  console.print(#entries > 0 and text.table(rows, "lllrl") or "")
end

local function print_result(result, top)
  local marks = result.use_marks and "marks in use" or "marks not in use"
  console.print(
    ("Profile: %s, %s, hot threshold %s\n"):format(KINDS[result.kind], marks, text.count(result.hot_threshold))
  )
  console.print(
    ("Module: %s, %s with samples\n"):format(
      text.plural(result.functions, "function"),
      text.count(result.functions_profiled)
    )
  )
  for _, section in ipairs(SECTIONS) do
    print_contexts(section[2], result[section[1]], top)
  end
  print_imports(result.imports)
  console.print("\nThis is a prediction, and its split by function an estimate. Only the module's IR can tell:\n")
  for _, caveat in ipairs(result.unknown) do
    console.print("  - ", caveat, "\n")
  end
end

local function check_arguments(args)
  if args.profile == "-" and args.symbols == "-" then
    console.usage("the profile and --symbols cannot both come from standard input")
  end
  local given = {}
  for _, option in ipairs({ "inline", "noinline" }) do
    for _, name in ipairs(args[option]) do
      if not name:find("^[^\r\n]+$") then
        console.usage(("--%s needs a function's name"):format(option))
      elseif (given[name] or option) ~= option then
        console.usage(("%s is given to both --inline and --noinline"):format(name))
      end
      given[name] = option
    end
  end
end

---@param args table
function command.run(args)
  check_arguments(args)
  local options = {
    symbols = args.symbols,
    inline = args.inline,
    noinline = args.noinline,
    hot_threshold = args.hot_threshold,
    hotness = args.hotness,
  }
  if args.use_marks or args.ignore_marks then
    options.use_marks = not args.ignore_marks
  end
  local result = console.check(imports.predict(args.profile, options))
  console.note_all(result.notes)
  if args.json then
    console.print_json(result)
  else
    print_result(result, args.top)
  end
end

return command
