-- The command `preinline merge`: adds up sample profiles, and converts, filters or trims the sum. It is the counterpart
-- of `llvm-profdata merge --sample`, and accepts that tool's options too, so that existing scripts keep working
-- (cli/common/llvm_options.lua).
--
-- This file turns the options, and the list files that they name, into the steps of profile/merge.lua, which does the
-- work. In the help texts, a base is a function's record with no calling context. The nested layout puts inlinees
-- inside their callers' records, and the contexts layout has one record for each calling context.
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local files = require("preinline.base.files")
local inputs = require("preinline.profile.inputs")
local llvm_options = require("preinline.cli.common.llvm_options")
local merge = require("preinline.profile.merge")
local profile_files = require("preinline.cli.common.profile_files")
local symbols = require("preinline.imports.symbols")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local command = {
  summary = "Add up, weigh, convert and trim profiles.",
  details = "It reads every sample profile format of LLVM, and also takes the options of `llvm-profdata merge`.",
  example = "preinline merge monday.raw tuesday.raw -o week.raw",
  page = "reference/toolkit.md",
}

-- The longest line that the files of `--remapping-file` and `--prof-sym-list` may have.
local MAX_NAME_BYTES <const> = 1 << 20
local FORMATS <const> = { "extbinary", "text", "binary" }

-- Each entry is a `preinline.cli.Option` (cli/common/llvm_options.lua). The entries with no help text are
-- llvm-profdata's. They are other names for our options, or are ignored or refused.
-- stylua: ignore
local OPTIONS <const> = {
  { "-o --output", "Where to write; - is standard output.", value = "OUT" },
  { "--format", "extbinary (the default), text or binary.", value = "FORMAT", choices = FORMATS },
  { "--layout", "keep (the default), nested, contexts, or flat: one record for each function.", value = "LAYOUT",
    choices = { "keep", "nested", "contexts", "flat" } },
  { "--weighted-input", "An input whose counts are multiplied by W. Repeatable.", value = "W,FILE", repeats = true },
  { "-f --input-files", "A file that lists inputs, FILE or W,FILE on each line.", value = "LIST", repeats = true,
    may_be_empty = true },
  { "--mix-units", "Add estimated and counted profiles up, once your weights make their units agree." },
  { "--dump-input-file-list", "Print each input as W,FILE, and merge nothing." },
  { "--failure-mode", "any (the default) fails on any unreadable input; all and warn skip it.", value = "MODE",
    choices = { "any", "all", "warn" } },
  { "--compress --compress-all-sections", "Compress the sections with zlib." },
  { "--md5 --use-md5", "Store names as their MD5." },
  { "--split-layout", "Set the functions without inlinees apart." },
  { "--compress-recursion", "Drop repeated runs of caller frames." },
  { "--max-depth", "Keep the innermost N frames of each context.", value = "N", min = 1 },
  { "--trim-cold --sample-trim-cold-context", "Remove cold contexts." },
  { "--merge-cold --sample-merge-cold-context", "Merge cold contexts by their innermost frames." },
  {
    "--cold-frames --sample-frame-depth-for-cold-context",
    "How many frames --merge-cold keeps (1).",
    value = "N",
    min = 1,
  },
  { "--cold-cutoff --profile-summary-cutoff-cold", "The percentile of the cold count, in millionths (999999).",
    value = "N", min = 0 },
  { "--cold-count --profile-summary-cold-count", "The count below which a total is cold.", value = "N", min = 0 },
  { "--copy-to-bases --generate-merged-base-profiles", "When nesting, count each inlinee in its base too." },
  { "--function", "Keep only the records whose name or context matches.", value = "REGEX", may_be_empty = true },
  { "--no-function", "Drop the records whose name or context matches.", value = "REGEX", may_be_empty = true },
  { "-r --remapping-file", "Rename functions: OLD NEW on each line.", value = "FILE", may_be_empty = true },
  { "--symbols", "Keep only what the compiler loads for the module with these symbols.", value = "FILE" },
  { "--summary-from", "Store this profile's summary in place of the output's own.", value = "PROFILE" },
  { "--prof-sym-list", "Add the names in FILE, one a line, to the symbol list.", value = "FILE",
    may_be_empty = true },
  { "--drop-profile-symbol-list", "Leave out the inputs' symbol lists." },
  { "--drop-vtables", "Leave out vtable counts, which LLVM reads only from version 22." },
  { "--partial --gen-partial-profile", "Flag the output as covering only a part of the program." },
  { "--output-size-limit", "Drop the coldest records until the output has at most N bytes.", value = "N", min = 0 },
  llvm_options.PROFILE_ISFS,
  llvm_options.FS_PASS,
  { "--sample" }, { "--text" }, { "--binary" }, { "--extbinary" },
  { "--convert-sample-profile-layout", value = "LAYOUT", choices = { "nest", "flat" } },
  { "--extbinary-write-vtable-type-prof", off = "--drop-vtables" },
  { "-j --num-threads", value = "N", min = 0 },
  { "--gcc", refused = "GCC's format can be read, but not written" },
  { "--supplement-instr-with-sample", value = "FILE", may_be_empty = true,
    refused = "only sample profiles are supported" },
  llvm_options.not_for_samples("--sparse"),
  llvm_options.not_for_samples("--debuginfod"),
  llvm_options.not_for_samples("--keep-vtable-symbols"),
  llvm_options.not_for_samples("--memprof-full-schema --memprof-random-hotness"),
  llvm_options.not_for_samples("--binary-file --debug-info", "FILE"),
  llvm_options.not_for_samples("--memprof-version --memprof-random-hotness-seed", "N"),
  llvm_options.not_for_samples("--instr-prof-cold-threshold --suppl-min-size-threshold --zero-counter-threshold", "N"),
  llvm_options.not_for_samples("--temporal-profile-max-trace-length --temporal-profile-trace-reservoir-size", "N"),
}

function command.configure(parser)
  parser
    :argument("profiles", "Files, or folders of them; - is standard input, and @FILE holds more arguments.")
    :argname("PROFILE")
    :args("*")
  llvm_options.configure(parser, OPTIONS)
end

function command.rewrite(words)
  return llvm_options.rewrite(words, OPTIONS)
end

---Combines two options that set the same thing. Returns the value that was given, if any, and refuses two different
---values.
local function agree(what, first, second)
  if first and second and first ~= second then
    console.usage(("two %ss were asked for: %s and %s"):format(what, first, second))
  end
  return first or second
end

---Sets `format`, `layout` and `output` from our options and llvm-profdata's, and refuses a missing output or a cutoff
---that is too high. This runs before any input is read.
local function resolve_format_and_layout(args)
  for _, format in ipairs(FORMATS) do
    args.format = agree("format", args.format, args[format] and format)
  end
  local converted = args.convert_sample_profile_layout
  args.layout = agree("layout", args.layout, converted == "nest" and "nested" or converted) or "keep"
  args.format = args.format or "extbinary"
  args.output = args.output or args.format == "text" and "-"
  if not args.output then
    console.usage("name the output with -o; only text goes to standard output by default")
  elseif args.cold_cutoff and args.cold_cutoff > core.clang.COLD_CUTOFF then
    console.usage("--cold-cutoff is in millionths, at most 999999")
  end
end

---Removes each option that the other options leave without effect, and prints a note about it. The library would refuse
---such options, but scripts that were written for llvm-profdata pass them.
local function drop_ignored_options(args)
  local function drop(name, is_ignored, reason)
    if args[name] and is_ignored then
      console.note(("--%s does nothing %s"):format(name:gsub("_", "-"), reason))
      args[name] = nil
    end
  end
  local keeps_cold = not (args.trim_cold or args.merge_cold)
  drop("cold_count", keeps_cold, "without --trim-cold or --merge-cold")
  drop("cold_cutoff", keeps_cold, "without --trim-cold or --merge-cold")
  drop("cold_cutoff", args.cold_count, "beside --cold-count")
  drop("cold_frames", not args.merge_cold, "without --merge-cold")
  drop("copy_to_bases", args.layout ~= "nested", "without --layout nested")
  drop("extbinary_write_vtable_type_prof", args.drop_vtables, "beside --drop-vtables")
  drop("num_threads", (args.num_threads or 0) > 1, "here: the inputs are added one at a time")
end

---Returns the weighted inputs from the arguments, `--weighted-input` and `--input-files`, with folders expanded.
local function list_inputs(args)
  local entries = {}
  for _, path in ipairs(args.profiles) do
    entries[#entries + 1] = { path = path, weight = 1 }
  end
  for _, word in ipairs(args.weighted_input) do
    local input, message = inputs.parse_weighted(word)
    entries[#entries + 1] = input or console.usage("--weighted-input: " .. message)
  end
  for _, path in ipairs(args.input_files) do
    local listed = console.check(inputs.read_list(path))
    console.check(listed[1], path .. ": lists no profiles")
    table.move(listed, 1, #listed, #entries + 1, entries)
  end
  if #entries == 0 then
    console.usage("name at least one profile")
  end
  return console.check(inputs.expand(entries))
end

---Implements `--dump-input-file-list`.
local function print_inputs(args)
  local entries = list_inputs(args)
  for _, input in ipairs(entries) do
    console.check(input.path == "-" or core.exists(input.path), input.path .. ": No such file or directory")
  end
  if args.output then
    console.note("--dump-input-file-list merges nothing, so the output is not written")
  end
  local out <close> = console.check(core.open_output("-"))
  if args.json then
    console.print_json({ inputs = entries }, out)
  end
  for _, input in ipairs(args.json and {} or entries) do
    out:write(input.weight, ",", text.label(input.path), "\n")
  end
  console.check(out:commit())
end

---Returns the names of the functions in the file of `--symbols`.
local function module_functions(path)
  local names = symbols.names(console.check(symbols.read(path)))
  if #names == 0 then
    console.note(("warning: %s names no function, so the output has no samples"):format(path))
  end
  return names
end

---Reads the file of `--remapping-file` into a map from old names to new ones.
local function read_renaming(path)
  local renaming = {}
  for _, entry in ipairs(console.check(files.read_list(path))) do
    local old, new = entry.text:match("^(%S+)%s+(%S+)$")
    if not old or #entry.text > MAX_NAME_BYTES then
      console.fail(("%s:%d: expected two names, OLD NEW"):format(path, entry.number))
    elseif renaming[old] and renaming[old] ~= new then
      console.fail(("%s:%d: %s is already renamed to %s"):format(path, entry.number, old, renaming[old]))
    end
    renaming[old] = new
  end
  return renaming
end

local function read_symbol_list(path)
  local names = {}
  for i, entry in ipairs(console.check(files.read_list(path))) do
    if #entry.text > MAX_NAME_BYTES then
      console.fail(("%s:%d: the name is over 1 MiB"):format(path, entry.number))
    end
    names[i] = entry.text
  end
  return names
end

---Returns the filter of `--function` and `--no-function`, or nil if there is none. A bad regex is a usage error.
local function parse_filter(args)
  local filter = { keep = args["function"], drop = args.no_function }
  console.check_usage(merge.check_filter(filter))
  return next(filter) and filter
end

---Returns the options for `merge.files`. `write` holds the output's format and compression, which `--output-size-limit`
---needs to compute the file's size. A limit of 0 means none.
local function choose_steps(args, write)
  local size_limit = args.output_size_limit ~= 0 and args.output_size_limit
  return {
    read = { fs_discriminators = args.profile_isfs, fs_pass = llvm_options.FS_PASSES[args.fs_discriminator_pass] },
    mix_units = args.mix_units,
    filter = parse_filter(args),
    rename = args.remapping_file and read_renaming(args.remapping_file),
    compress_recursion = args.compress_recursion,
    max_depth = args.max_depth,
    merge_cold = args.merge_cold,
    trim_cold = args.trim_cold,
    cold_frames = args.cold_frames,
    cold_count = args.cold_count,
    cold_cutoff = args.cold_cutoff,
    layout = args.layout,
    copy_to_bases = args.copy_to_bases,
    cut = args.symbols and module_functions(args.symbols),
    drop_symbols = args.drop_profile_symbol_list,
    add_symbols = args.prof_sym_list and read_symbol_list(args.prof_sym_list),
    drop_vtables = args.drop_vtables,
    partial = args.partial,
    -- An empty list of functions loads no record, since only the summary is needed.
    summary_from = args.summary_from and profile_files.read_profile(args.summary_from, { functions = {} }),
    size_limit = size_limit,
    write = size_limit and write,
  }
end

---Returns sum + count * weight, or the largest integer if that overflows.
local function saturating_multiply_add(sum, count, weight)
  return count > (math.maxinteger - sum) // weight and math.maxinteger or sum + count * weight
end

---Returns the callbacks for `merge.files`, which print its notes and fill in `report`, the value that `--json` prints.
local function make_hooks(args, report)
  return {
    on_note = console.note,
    on_unreadable = (args.failure_mode or "any") ~= "any" and function(message, input)
      console.note("warning: skipped " .. message)
      table.insert(report.skipped, input.path)
    end,
    on_read = args.json and function(profile, input)
      report.samples_in = saturating_multiply_add(report.samples_in, profile:info().samples, input.weight)
    end,
    on_cold = function(threshold)
      report.cold_threshold = threshold
    end,
  }
end

function command.run(args)
  if args.dump_input_file_list then
    return print_inputs(args)
  end
  resolve_format_and_layout(args)
  drop_ignored_options(args)
  local entries = list_inputs(args)
  local write = { format = args.format, compress = args.compress, md5 = args.md5, split = args.split_layout }
  local report = { inputs = #entries, skipped = {}, samples_in = 0, output = args.output, format = args.format }
  local sum, problem = merge.files(entries, tables.extend(choose_steps(args, write), make_hooks(args, report)))
  local profile = console.check(sum, problem --[[@as string]])
  profile_files.write_profile(profile, args.output, write)

  if args.json then
    local info = profile:info()
    report.layout, report.contexts, report.functions = info.layout, info.contexts, info.functions
    report.samples_out, report.samples_dropped = info.samples, info.dropped_samples
    console.print_json(report)
  end
end

return command
