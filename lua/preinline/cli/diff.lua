-- The command `preinline diff A B`: compares two sample profiles, where a user of llvm-profdata would run `overlap`.
-- That shows how far two recordings agree, or what two runs of the pre-inliner decided differently. It prints their
-- similarity, the changes in their summaries, the calls that only one of them marks for inlining (LLVM's
-- `ShouldBeInlined`), and the contexts whose samples differ most. The C core computes the difference (`profile:diff`),
-- and this file formats it.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local files = require("preinline.base.files")
local profile_files = require("preinline.cli.common.profile_files")
local show = require("preinline.profile.show")
local text = require("preinline.base.text")

local command = {
  summary = "Compare two profiles: how similar they are, and what differs.",
  details = "It lists the calling contexts whose counts differ most, and the calls that only one of the two asks "
    .. "clang to inline.",
  example = "preinline diff monday.raw tuesday.raw --top 5",
  page = "reference/toolkit.md",
}

local DEFAULT_TOP <const> = 20

function command.configure(parser)
  parser:argument("a", "The first profile; - is standard input."):argname("A")
  parser:argument("b", "The second profile."):argname("B")
  local top_help = ("How many differences of each kind to list (%d); 0 for all."):format(DEFAULT_TOP)
  arguments.add_number(parser, "-n --top", 0, top_help)
  parser:flag("--mangled", "Leave C++ names as they are, and long contexts whole.")
  parser:flag("--exit-code", "Exit with status 1 if they differ.")
  arguments.add_binary_options(parser)
end

local STATUS <const> = { added = "only in B", removed = "only in A" }

local function describe_change(change)
  return STATUS[change.status] or table.concat(change.differences, ", ")
end

local function describe_decision(change)
  return change.marked_a and "inlined only in A" or "inlined only in B"
end

---Prints one list of differences. `all` is the list's length before `--top` cut it, and `describe` returns the text of
---an entry's "Difference" column.
local function print_changes(title, changes, all, describe, args)
  if all == 0 then
    return
  end
  local rows = { { "Weight", "A", "B", "Difference", title } }
  for i, change in ipairs(changes) do
    rows[i + 1] = {
      text.count(change.weight),
      change.status == "added" and "-" or text.count(change.samples_a),
      change.status == "removed" and "-" or text.count(change.samples_b),
      describe(change),
      show.brief_context(change.context, { mangled = args.mangled }),
    }
  end
  console.print("\n", text.table(rows, "rrrll"))
  if all > #changes then
    console.print(("and %s more; --top 0 lists all\n"):format(text.count(all - #changes)))
  end
end

---Prints the entries in which the two profile summaries differ. A cutoff is in millionths, and is shown as a
---percentage.
local function print_figures(figures)
  local rows = { { "A", "B", "Summary" } }
  for i, change in ipairs(figures) do
    rows[i + 1] = {
      change.a and text.count(change.a) or "-",
      change.b and text.count(change.b) or "-",
      change.figure:gsub("_", " ") .. (change.cutoff and (" at %g%%"):format(change.cutoff / 1e4) or ""),
    }
  end
  console.print("\n", text.table(rows, "rrl"))
end

---Whether the profiles agree in their records, and also in what they store beside them, such as the summary and the
---symbol list.
local function is_same(diff)
  return diff.identical and not diff.settings[1]
end

local function print_diff(diff, args)
  local count = text.count
  -- The similarity is rounded down, so that only a perfect match reads 100%. The 1e-9 keeps a floating-point error from
  -- lowering the last digit.
  local similarity = ("%.2f%%"):format(math.floor(diff.similarity * 1e4 + 1e-9) / 100)
  local contexts = ("%s the same, %s changed, %s only in A, %s only in B"):format(
    count(diff.same),
    count(diff.changed),
    count(diff.removed),
    count(diff.added)
  )
  console.print(text.table({
    { "Similarity", similarity .. (is_same(diff) and " (identical)" or "") },
    { "Samples", ("%s in A, %s in B"):format(count(diff.samples_a), count(diff.samples_b)) },
    { "Contexts", contexts },
    {
      "Marks",
      ("%s in A, %s in B, %s on one side only"):format(
        count(diff.marks_a),
        count(diff.marks_b),
        count(diff.decisions_changed)
      ),
    },
    diff.settings[1] and { "Settings", "differ in " .. table.concat(diff.settings, ", "):gsub("_", " ") },
  }, "ll"))
  if diff.summary[1] then
    print_figures(diff.summary)
  end
  print_changes("Decisions", diff.decisions, diff.decisions_changed, describe_decision, args)
  print_changes("Contexts", diff.contexts, diff.changed + diff.added + diff.removed, describe_change, args)
end

function command.run(args)
  local binaries = arguments.open_binaries(args)
  local a, b = profile_files.read_profile(args.a), profile_files.read_profile(args.b)
  profile_files.resolve_md5_names(a, binaries)
  profile_files.resolve_md5_names(b, binaries)
  if a:info().probe_based ~= b:info().probe_based then
    console.note("warning: only one of the profiles is probe-based, so their sites do not mean the same")
  end
  local limit = args.top ~= 0 and (args.top or DEFAULT_TOP) or nil
  local diff = a:diff(b, { limit = limit, brief = not (args.json or args.mangled), lazy = true })
  if diff.nested then
    console.note("the layouts differ, so both are compared in nested form")
  end
  if args.json then
    console.print_json(diff)
  else
    print_diff(diff, args)
  end
  if args.exit_code and not is_same(diff) then
    console.fail(("%s and %s differ"):format(files.label(args.a), files.label(args.b)))
  end
end

return command
