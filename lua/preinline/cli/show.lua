-- The command `preinline show`: prints a sample profile in one of several views, as text or as JSON, so that a user can
-- see where the samples lie and which calls are marked. The views are a summary, the hottest contexts line by line, the
-- context trie, folded stacks for flame graphs, a Graphviz graph, and the symbol list. profile/show.lua computes their
-- data.
--
-- The command also stands in for `llvm-profdata show --sample`, whose output cli/common/llvm_listing.lua reproduces. A
-- marked context has LLVM's `ShouldBeInlined` attribute, and a base is a function's record with no calling context.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local json = require("preinline.base.json")
local llvm_listing = require("preinline.cli.common.llvm_listing")
local llvm_options = require("preinline.cli.common.llvm_options")
local profile_files = require("preinline.cli.common.profile_files")
local show = require("preinline.profile.show")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local command = {
  summary = "Show a profile's summary, thresholds and hottest contexts, or its tree.",
  details = "It reads every sample profile format of LLVM, and also takes the options of `llvm-profdata show`.",
  example = "preinline show app.raw --tree",
  page = "reference/toolkit.md",
}

-- The width to which function names are shortened, in bytes.
local NAME_WIDTH <const> = 60
-- The most levels that the tree is indented. A deeper row states its depth instead.
local MAX_INDENT <const> = 40

-- Each entry is a `preinline.cli.Option` (cli/common/llvm_options.lua). The entries with no help text are
-- llvm-profdata's options for other kinds of profile, which are ignored or refused.
-- stylua: ignore
local OPTIONS <const> = {
  { "--function", "Show this function's contexts, line by line, or narrow another view to them.", value = "NAME",
    may_be_empty = true },
  { "--tree", "Show the heaviest part of the tree of contexts." },
  { "--folded", "Print stacks for flame graph tools." },
  { "--dot", "Print the heaviest part of the tree for Graphviz." },
  { "--symbol-list", "Print the profile's symbol list." },
  { "--lines", "Show the hottest contexts line by line." },
  { "--cutoffs", "List all of the summary's cutoffs." },
  { "-n --top --topn", "How many contexts to show; 0 for all.", value = "N", min = 0 },
  { "--mangled", "Leave C++ names as they are, and long contexts whole." },
  { "-o --output", "Write to this file.", value = "OUT" },
  llvm_options.PROFILE_ISFS,
  llvm_options.FS_PASS,
  { "--sample", "Print llvm-profdata's lines, unless one of the views above or --json is asked for." },
  { "--all-functions", "With --sample, list every record. Else as --lines." },
  { "--show-prof-sym-list", "With --sample, add the symbol list. Else as --symbol-list." },
  { "--detailed-summary", "With --sample, add the summary. Else as --cutoffs." },
  { "--hot-func-list", "With --sample, add the records that hold a hot line. So does --topn." },
  { "--show-format", "json lists every record as llvm-profdata does.", value = "FORMAT", choices = { "text", "json" } },
  { "--show-sec-info-only", "List the sections of an extbinary file." },
  { "--memory", refused = "only sample profiles are supported" },
  { "--debug-info", value = "FILE", may_be_empty = true, refused = "only sample profiles are supported" },
  llvm_options.not_for_samples("--counts --text --binary-ids --covered --ic-targets --list-below-cutoff --memop-sizes"),
  llvm_options.not_for_samples("--profile-version --show-vtables --showcs --temporal-profile-traces"),
  llvm_options.not_for_samples("--detailed-summary-cutoffs --value-cutoff", "N"),
}

function command.configure(parser)
  parser:argument("profile", "The profile; - is standard input, and @FILE holds more arguments."):argname("PROFILE")
  llvm_options.configure(parser, OPTIONS)
  arguments.add_binary_options(parser)
end

function command.rewrite(words)
  return llvm_options.rewrite(words, OPTIONS)
end

local function name_of(name, options)
  return options.mangled and text.label(name) or text.name(name, NAME_WIDTH)
end

---Returns a context's attributes in brackets, or "" if it has none.
local function tags_of(node)
  local tags = {}
  tags[#tags + 1] = not node:has_samples() and "no record" or nil
  tags[#tags + 1] = node:marked() and "inline" or nil
  tags[#tags + 1] = node:was_inlined() and "was inlined" or nil
  tags[#tags + 1] = node:duplicated() and "also in its base" or nil
  return #tags > 0 and ("  [%s]"):format(table.concat(tags, ", ")) or ""
end

local function note_omitted(left_out)
  if left_out > 0 then
    console.note(("%s left out; --top 0 shows all"):format(text.plural(left_out, "lighter context")))
  end
end

---Returns the summary's first row. A profile that is not context-sensitive is called nested if it has any inlinee.
local function describe_kind(overview)
  local words = {
    overview.layout == "contexts" and "context-sensitive" or overview.contexts > overview.bases and "nested" or "flat",
    overview.probe_based and "probe-based" or "line-based",
  }
  words[#words + 1] = overview.preinlined and "pre-inlined" or nil
  words[#words + 1] = overview.partial and "partial" or nil
  words[#words + 1] = overview.fs_discriminators and "flow-sensitive discriminators" or nil
  words[#words + 1] = overview.md5 and "MD5 names" or nil
  return table.concat(words, ", ")
end

local SOURCES <const> = {
  branches = "counted from the branch records of %s",
  stacks = "estimated from the stacks of %s",
  mixed = "partly counted and partly estimated, from %s",
}

---Returns the row that says how the counts were obtained, or nil if the profile does not record that.
local function provenance_row(overview)
  local words = SOURCES[overview.source]
  return words and { "Counts", words:format(text.plural(overview.samples_used, "recorded sample")) }
end

-- Each view is a function of the profile, the options, an output and the parsed arguments. The options are `limit` (the
-- most contexts to show), `name` (the only function to show) and `mangled`. A view writes its text to `out`. With
-- `--json`, `out` is nil, and the view returns the value to print.
local views = {}

function views.summary(profile, options, out, args)
  local overview = show.overview(profile)
  local nodes, functions = show.hottest_contexts(profile, options), show.hottest_functions(profile, options)
  if not out then
    overview.hottest, overview.hottest_functions = {}, functions
    for i, node in ipairs(nodes) do
      overview.hottest[i] = show.describe(node)
    end
    -- In JSON, `function` is the symbol and `name` is its demangled form.
    for _, sums in ipairs(functions) do
      sums["function"], sums.name = sums.name, core.demangle(sums.name)
    end
    return overview
  end
  out:write(text.table({
    { "Kind", describe_kind(overview) },
    { "Functions", text.count(overview.functions) },
    { "Contexts", ("%s (%s marked for inlining)"):format(text.count(overview.contexts), text.count(overview.marked)) },
    { "Samples", text.count(overview.samples) },
    { "Hottest line", text.count(overview.summary.max_count) },
    { "Hot threshold", text.count(overview.hot) },
    { "Cold threshold", text.count(overview.cold) },
    provenance_row(overview),
  }, "ll"))
  local rows = { { "Cutoff", "Least count", "Lines" } }
  -- A cutoff is in millionths, and is shown as a percentage.
  for i, entry in ipairs(overview.summary.cutoffs) do
    rows[i + 1] = { ("%.4f%%"):format(entry.cutoff / 1e4), text.count(entry.min_count), text.count(entry.num_counts) }
  end
  out:write(args.cutoffs and "\n" .. text.table(rows, "rrr") or "")

  rows = { { "Total", "Samples", "Share", "Entry", "Hottest contexts" } }
  for i, node in ipairs(nodes) do
    local samples = node:samples()
    local share, label =
      text.percent(samples, overview.samples), show.brief_context(node:context(), options) .. tags_of(node)
    rows[i + 1] = { text.count(node:total()), text.count(samples), share, text.count(node:entry()), label }
  end
  out:write("\n", text.table(rows, "rrrrl"))

  rows = { { "Samples", "Share", "Contexts", "Hottest functions" } }
  for i, sums in ipairs(functions) do
    local share = text.percent(sums.samples, overview.samples)
    rows[i + 1] = { text.count(sums.samples), share, text.count(sums.contexts), name_of(sums.name, options) }
  end
  out:write("\n", text.table(rows, "rrrl"))
end

---Appends a line's call targets or vtables to `parts`, hottest first.
local function list_counts(parts, prefix, counts, options)
  for _, name in ipairs(tables.keys_by_count(counts)) do
    parts[#parts + 1] = ("%s %s (%s)"):format(prefix, name_of(name, options), text.count(counts[name]))
  end
end

---Writes one context: its totals, a row for each sampled line, and a row for each callee context.
local function write_body(node, options, out)
  local figures = ("total %s, entry %s"):format(text.count(node:total()), text.count(node:entry()))
  local context = options.mangled and text.label(node:context()) or text.context(node:context(), NAME_WIDTH)
  out:write(context, ": ", figures, tags_of(node), "\n")
  local rows = {}
  for i, line in ipairs(node:lines()) do
    local parts = {}
    list_counts(parts, "calls", line.targets, options)
    list_counts(parts, "vtable", line.vtables, options)
    rows[i] = { "  " .. line.site, text.count(line.count), parts[1] and table.concat(parts, ", ") }
  end
  for _, child in ipairs(node:children()) do
    rows[#rows + 1] =
      { "  " .. child:site(), text.count(child:total()), "in " .. name_of(child:name(), options) .. tags_of(child) }
  end
  out:write(text.table(rows, "lrl"))
end

function views.lines(profile, options, out)
  local nodes, all = show.hottest_contexts(profile, options)
  local contexts = {}
  for i, node in ipairs(nodes) do
    if out then
      out:write(i > 1 and "\n" or "")
      write_body(node, options, out)
    else
      contexts[i] = show.describe(node)
      contexts[i].lines = node:lines()
      for _, line in ipairs(contexts[i].lines) do
        line.targets, line.vtables = json.object(line.targets), json.object(line.vtables)
      end
    end
  end
  note_omitted(all - #nodes)
  return { ["function"] = options.name, contexts = contexts, left_out = all - #nodes }
end

function views.tree(profile, options, out)
  local outline, left_out = profile:outline({ limit = options.limit, name = options.name })
  local rows = out and { { "Subtree", "Samples", "Entry", "Context" } } or {}
  for _, row in ipairs(outline) do
    local node = row.node
    if out then
      local indent = ("  "):rep(math.min(row.depth - 1, MAX_INDENT))
        .. (row.depth - 1 > MAX_INDENT and ("(depth %d) "):format(row.depth) or "")
      local label = indent .. (row.depth > 1 and node:site() .. ": " or "") .. name_of(node:name(), options)
      rows[#rows + 1] =
        { text.count(row.weight), text.count(node:samples()), text.count(node:entry()), label .. tags_of(node) }
    else
      local described = show.describe(node)
      described.depth, described.subtree_samples = row.depth, row.weight
      rows[#rows + 1] = described
    end
  end
  if out then
    out:write(text.table(rows, "rrrl"))
  end
  note_omitted(left_out)
  return { tree = rows, left_out = left_out }
end

function views.folded(profile, options, out)
  local stacks = {}
  for stack, samples in show.folded(profile, options) do
    if out then
      out:write(stack, " ", samples, "\n")
    else
      stacks[#stacks + 1] = { stack = stack, samples = samples }
    end
  end
  return { stacks = stacks }
end

function views.dot(profile, options, out)
  local graph, left_out = show.dot(profile, options)
  if out then
    out:write(graph)
  end
  note_omitted(left_out)
  return { dot = graph, left_out = left_out }
end

function views.symbol_list(profile, _, out)
  local names = profile:symbols()
  for _, name in ipairs(out and names or {}) do
    out:write(text.label(name), "\n")
  end
  return { symbols = names }
end

-- The number of contexts that each view shows without `--top`. The other views show everything.
local DEFAULT_LIMITS <const> = { summary = 10, lines = 50, tree = 200, dot = 100 }

-- The flags that ask for one of our own views, even beside `--sample`.
local VIEW_FLAGS <const> = { "tree", "folded", "dot", "symbol_list", "lines", "cutoffs", "json" }

---Whether the options ask for llvm-profdata's output, and not for one of our views. Asking for both is a usage error,
---except that `--sample` yields to a view.
local function wants_listing(args)
  local needs_listing = args.show_sec_info_only and "--show-sec-info-only"
    or args.show_format == "json" and "--show-format=json"
  for _, flag in ipairs(VIEW_FLAGS) do
    if args[flag] and needs_listing then
      console.usage(("choose one of %s and --%s"):format(needs_listing, flag:gsub("_", "-")))
    elseif args[flag] then
      return false
    end
  end
  return args.sample or needs_listing
end

local function note_ignored_options(args, view)
  local function note(is_ignored, message)
    if is_ignored then
      console.note(message:format("--" .. view:gsub("_", "-")))
    end
  end
  note(args.sample and args.json, "--json prints preinline's own value; --show-format=json prints llvm-profdata's")
  note(args.show_format and args.json, "--show-format=text does nothing beside --json")
  note(args.hot_func_list, "--hot-func-list does nothing in this view; it adds to the lines of --sample")
  note(args.cutoffs and view ~= "summary", "--cutoffs does nothing in the view %s")
  note((args.top or 0) > 0 and not DEFAULT_LIMITS[view], "--top does nothing in the view %s, which shows all")
  note(args["function"] and view == "symbol_list", "--function does nothing in the view %s")
  note(args.mangled and args.json and view ~= "folded" and view ~= "dot", "--mangled does nothing beside --json")
end

---Returns the name of our view that the options ask for. llvm-profdata's `--all-functions`, `--detailed-summary` and
---`--show-prof-sym-list` count as the nearest options of ours.
local function choose_view(args)
  args.lines, args.cutoffs = args.lines or args.all_functions, args.cutoffs or args.detailed_summary
  args.symbol_list = args.symbol_list or args.show_prof_sym_list
  local chosen
  for _, view in ipairs({ "tree", "folded", "dot", "symbol_list", "lines" }) do
    if args[view] and chosen then
      console.usage("choose one of --tree, --folded, --dot, --lines and --symbol-list")
    end
    chosen = args[view] and view or chosen
  end
  return chosen or args["function"] and "lines" or "summary"
end

---Reads only one function's contexts, to save time on a large profile. Returns nil if the caller must read the whole
---file: the name matched nothing, or the profile is nested, so that copies of the function lie in other functions'
---records.
local function read_function_contexts(path, name, options)
  local part = profile_files.read_profile(path, tables.extend(options, { functions = { name } }))
  local info = part:info()
  if info.layout == "contexts" and info.contexts > 0 then
    return part
  end
  part:close()
end

---Reads the profile, and replaces its MD5 hashes with the functions' names if binaries were given.
---@param name? string The only function that is needed.
local function load_profile(args, name)
  local binaries = arguments.open_binaries(args)
  local options =
    { fs_discriminators = args.profile_isfs, fs_pass = llvm_options.FS_PASSES[args.fs_discriminator_pass] }
  local profile = name and args.profile ~= "-" and read_function_contexts(args.profile, name, options)
    or profile_files.read_profile(args.profile, options)
  if options.fs_pass and not profile:info().fs_discriminators then
    console.note("--fs-discriminator-pass does nothing, since the discriminators are not flow-sensitive")
  end
  profile_files.resolve_md5_names(profile, binaries)
  return profile
end

---Returns the symbol that the value of `--function` stands for. Fails unless there is exactly one.
local function choose_function(profile, args)
  local wanted = args["function"]
  local names = show.find_functions(profile, wanted)
  if #names > 1 then
    local demangled = {}
    for _, name in ipairs(names) do
      demangled[#demangled + 1] = core.demangle(name) ~= name and text.name(name) or nil
    end
    local hint = demangled[1] and ": " .. table.concat(demangled, ", ") or ""
    console.fail(("'%s' could be any of %s%s"):format(wanted, table.concat(names, ", "), hint))
  end
  return console.check(names[1], ("%s: no function '%s' has samples"):format(args.profile, wanted))
end

function command.run(args)
  arguments.check_not_input(args.output, args, { args.profile })
  if wants_listing(args) and args.show_sec_info_only then
    return llvm_listing.print_sections(args)
  elseif wants_listing(args) then
    local options = llvm_listing.choose_parts(args)
    return llvm_listing.print_records(load_profile(args), options, args)
  end
  local view = choose_view(args)
  note_ignored_options(args, view)
  local name = view ~= "symbol_list" and args["function"] or nil
  local profile = load_profile(args, name)
  local options = {
    limit = args.top ~= 0 and (args.top or DEFAULT_LIMITS[view]) or nil,
    name = name and choose_function(profile, args),
    mangled = args.mangled,
  }
  local out <close> = console.check(core.open_output(args.output or "-"))
  local value = views[view](profile, options, not args.json and out or nil, args)
  profile_files.print_notes(profile)
  if args.json then
    console.print_json(value, out)
  end
  -- After a warning, `--strict` withholds a file, but not a view that goes to standard output.
  if (args.output or "-") == "-" or console.may_write(args.output) then
    console.check(out:commit())
  end
end

return command
