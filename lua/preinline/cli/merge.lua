local console = require("preinline.cli.console")
local core = require("preinline.core")
local lines = require("preinline.base.lines")
local merge = require("preinline.toolkit.inputs")
local profile_files = require("preinline.cli.profile_files")
local spelling = require("preinline.cli.spelling")
local symbols = require("preinline.toolkit.symbols")

local command = { summary = "Merge, weigh, convert and trim profiles.\nllvm-profdata's spellings are accepted too." }

local MAX_NAME_BYTES <const> = 1 << 20
local FORMATS <const> = { "extbinary", "text", "binary" }
local FS_PASSES <const> = { Base = "base", Pass1 = "pass1", Pass2 = "pass2", Pass3 = "pass3", PassLast = "last" }

-- stylua: ignore
local OPTIONS <const> = {
  { "-o --output", "Where to write; - is standard output.", value = "OUT" },
  { "--format", "extbinary (the default), text or binary.", value = "FORMAT", choices = FORMATS },
  { "--layout", "keep (the default), nested, contexts, or flat: one record for each function.", value = "LAYOUT",
    choices = { "keep", "nested", "contexts", "flat" } },
  { "--weighted-input", "An input whose counts are multiplied by W. Repeatable.", value = "W,FILE", repeats = true },
  { "-f --input-files", "A file that lists inputs, FILE or W,FILE on each line.", value = "LIST", repeats = true },
  { "--failure-mode", "any (the default) fails on any unreadable input; all and warn skip it.", value = "MODE",
    choices = { "any", "all", "warn" } },
  { "--compress --compress-all-sections", "Compress the sections with zlib." },
  { "--md5 --use-md5", "Store names as their MD5." },
  { "--split-layout", "Set the functions without inlinees apart." },
  { "--compress-recursion", "Drop repeated runs of caller frames." },
  { "--max-depth", "Keep the innermost N frames of each context.", value = "N", least = 1 },
  { "--trim-cold --sample-trim-cold-context", "Remove cold contexts." },
  { "--merge-cold --sample-merge-cold-context", "Merge cold contexts by their innermost frames." },
  { "--cold-frames --sample-frame-depth-for-cold-context", "How many frames those keep (1).", value = "N", least = 1 },
  { "--cold-cutoff --profile-summary-cutoff-cold", "The percentile of the cold count, in millionths (999999).",
    value = "N", least = 0 },
  { "--cold-count --profile-summary-cold-count", "The count below which a total is cold.", value = "N", least = 0 },
  { "--copy-to-bases --generate-merged-base-profiles", "When nesting, count each inlinee in its base too." },
  { "--function", "Keep only the records whose name or context matches.", value = "REGEX" },
  { "--no-function", "Drop the records whose name or context matches.", value = "REGEX" },
  { "-r --remapping-file", "Rename functions: OLD NEW on each line.", value = "FILE" },
  { "--symbols", "Keep only what the compiler loads for the module with these symbols.", value = "FILE" },
  { "--summary-from", "Store this profile's summary in place of the output's own.", value = "PROFILE" },
  { "--prof-sym-list", "Add the names in FILE, one a line, to the symbol list.", value = "FILE" },
  { "--drop-profile-symbol-list", "Leave out the inputs' symbol lists." },
  { "--drop-vtables", "Leave out vtable counts, which LLVM reads only from version 22." },
  { "--partial --gen-partial-profile", "Flag the output as covering only a part of the program." },
  { "--profile-isfs", "Take the inputs' discriminators as flow-sensitive." },
  { "--fs-discriminator-pass", "Keep their bits up to this pass.", value = "PASS",
    choices = { "Base", "Pass1", "Pass2", "Pass3", "PassLast" } },
  { "--sample" }, { "--instr" }, { "--gcc" }, { "--text" }, { "--binary" }, { "--extbinary" },
  { "--convert-sample-profile-layout", value = "LAYOUT", choices = { "nest", "flat" } },
  { "--extbinary-write-vtable-type-prof", off = "--drop-vtables" },
  { "-j --num-threads", value = "N", least = 0 },
}

function command.configure(parser)
  parser:argument("profiles", "Files, or folders of them; - is standard input."):argname("PROFILE"):args("*")
  spelling.configure(parser, OPTIONS)
end

function command.rewrite(words)
  return spelling.rewrite(words, OPTIONS)
end

local function agree(what, first, second)
  if first and second and first ~= second then
    console.usage(("two %ss were asked for: %s and %s"):format(what, first, second))
  end
  return first or second
end

-- Folds LLVM's spellings into ours, and refuses what cannot work before anything is read.
local function settle(args)
  if args.instr or args.gcc then
    console.usage(args.instr and "only sample profiles are supported" or "GCC's format can be read, but not written")
  end
  for _, format in ipairs(FORMATS) do
    args.format = agree("format", args.format, args[format] and format)
  end
  local converted = args.convert_sample_profile_layout
  args.layout = agree("layout", args.layout, converted == "nest" and "nested" or converted) or "keep"
  args.format = args.format or "extbinary"
  args.output = args.output or args.format == "text" and "-"
  if not args.output then
    console.usage("name the output with -o; only text goes to standard output by default")
  elseif args.cold_cutoff and args.cold_cutoff > 999999 then
    console.usage("--cold-cutoff is in millionths, at most 999999")
  end
  if (args.cold_count or args.cold_cutoff or args.cold_frames) and not (args.trim_cold or args.merge_cold) then
    console.note("the options on cold contexts do nothing without --trim-cold or --merge-cold")
  end
end

local function list_inputs(args)
  local inputs = {}
  for _, path in ipairs(args.profiles) do
    inputs[#inputs + 1] = { path = path, weight = 1 }
  end
  for _, word in ipairs(args.weighted_input) do
    local input, message = merge.parse_weighted(word)
    inputs[#inputs + 1] = input or console.usage("--weighted-input: " .. message)
  end
  for _, path in ipairs(args.input_files) do
    local listed = console.check(merge.read_list(path))
    console.check(listed[1], path .. ": lists no profiles")
    table.move(listed, 1, #listed, #inputs + 1, inputs)
  end
  if #inputs == 0 then
    console.usage("name at least one profile")
  end
  return console.check(merge.expand(inputs))
end

local function module_functions(path)
  local names = symbols.names(console.check(symbols.read(path)))
  if #names == 0 then
    console.note(("warning: %s names no function, so the output has no samples"):format(path))
  end
  return names
end

local function saturating(sum, count, weight)
  return count > (math.maxinteger - sum) // weight and math.maxinteger or sum + count * weight
end

local function add_inputs(args, inputs, functions, report)
  local function skip(message, input)
    console.note("warning: skipped " .. message)
    table.insert(report.skipped, input.path)
  end
  return console.check(merge.files(inputs, {
    read = {
      functions = functions,
      fs_discriminators = args.profile_isfs,
      fs_pass = FS_PASSES[args.fs_discriminator_pass],
    },
    on_unreadable = (args.failure_mode or "any") ~= "any" and skip or nil,
    on_note = console.note,
    on_read = function(profile, input)
      if args.json then
        report.samples_in = saturating(report.samples_in, profile:info().samples, input.weight)
      end
    end,
  }))
end

local function read_renaming(path)
  local renaming = {}
  for _, entry in ipairs(console.check(lines.read(path))) do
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

-- Tried on an empty profile, so that a slip shows before any input is read.
local function check_patterns(args)
  local patterns = { keep = args["function"], drop = args.no_function }
  local empty <close> = core.new()
  local ok, message = pcall(empty.filter, empty, patterns)
  if not ok then
    console.usage(tostring(message))
  end
  return next(patterns) and patterns
end

local function shorten(profile, args)
  if args.compress_recursion then
    profile:compress_recursion()
  end
  if args.max_depth then
    profile:limit_depth(args.max_depth)
  end
  local cold = { threshold = args.cold_count, cutoff = args.cold_cutoff }
  if args.merge_cold then
    cold.frames, cold.trim = args.cold_frames, args.trim_cold
    return profile:merge_cold(cold).threshold
  end
  return args.trim_cold and profile:trim_cold(cold).threshold or nil
end

local function convert(profile, args)
  if args.layout == "nested" then
    profile:nest({ copy_to_bases = args.copy_to_bases })
  elseif args.layout == "contexts" then
    profile:unnest()
  elseif args.layout == "flat" then
    profile:flatten()
  end
end

local function set_extras(profile, args)
  if args.drop_profile_symbol_list then
    profile:set_symbols({})
  end
  if args.prof_sym_list then
    local names = profile:symbols()
    for _, entry in ipairs(console.check(lines.read(args.prof_sym_list))) do
      console.check(
        #entry.text <= MAX_NAME_BYTES,
        ("%s:%d: the name is over 1 MiB"):format(args.prof_sym_list, entry.number)
      )
      names[#names + 1] = entry.text
    end
    profile:set_symbols(names)
  end
  if args.drop_vtables then
    profile:remove_vtables()
  end
  profile:set_flags({ partial = args.partial })
  if args.summary_from then
    local source <close> = profile_files.read_profile(args.summary_from, { functions = {} })
    profile:pin_summary(source)
  end
end

function command.run(args)
  settle(args)
  local inputs, patterns = list_inputs(args), check_patterns(args)
  local renaming = args.remapping_file and read_renaming(args.remapping_file)
  local functions = args.symbols and module_functions(args.symbols)
  -- Reading only the module's part is quick, but right only if nothing would change the whole.
  local reshaped = patterns
    or renaming
    or args.compress_recursion
    or args.max_depth
    or args.trim_cold
    or args.merge_cold
    or args.layout ~= "keep"
  local read_part = #inputs == 1 and inputs[1].weight == 1 and not reshaped
  local report = { inputs = #inputs, skipped = {}, samples_in = 0, output = args.output, format = args.format }

  local profile = add_inputs(args, inputs, read_part and functions or nil, report)
  if renaming then
    profile:rename(renaming)
  end
  report.cold_threshold = shorten(profile, args)
  convert(profile, args)
  if patterns then
    profile:filter(patterns)
  end
  if functions and not read_part then
    profile:cut(functions)
  end
  set_extras(profile, args)
  profile_files.write_profile(profile, args.output, {
    format = args.format,
    compress = args.compress,
    md5 = args.md5,
    split = args.split_layout,
  })

  if args.json then
    local info = profile:info()
    report.layout, report.contexts, report.functions = info.layout, info.contexts, info.functions
    report.samples_out, report.samples_dropped = info.samples, info.dropped_samples
    console.print_json(report)
  end
end

return command
