-- The command-line code for perf recordings as inputs. `generate` accepts only recordings, while the main command,
-- `compare`, `sweep` and `tune` accept recordings and profiles alike. This module declares the options of profile
-- generation, reads a mixed list of inputs into one profile, and formats how many samples were used and why the others
-- were not.
--
-- To mend is to correct the quirks of LLVM that would lose samples or slow the program. `--no-mend` gives
-- llvm-profgen's exact records.
local arguments = require("preinline.cli.common.arguments")
local console = require("preinline.cli.common.console")
local counts = require("preinline.base.counts")
local estimator = require("preinline.generate.estimator")
local inputs = require("preinline.profile.inputs")
local text = require("preinline.base.text")

local samples = {}

-- The summary names at most this many of the binaries that were found.
local MAX_LISTED <const> = 3

-- The keys in `args` of the options that apply only to recordings.
local OPTIONS <const> = {
  "no_contexts",
  "no_branches",
  "estimator",
  "pid",
  "max_depth",
  "compress_recursion",
  "symbol_list",
  "threads",
}

---@param parser table
function samples.configure(parser)
  local recursion_help = "Drop repeated runs of at most N frames. Default: of any length."
  parser:mutex(
    parser:flag("--mend", "Correct what would lose samples or slow the program. This is the default."),
    parser:flag("--no-mend", "Correct nothing, and give llvm-profgen's exact records.")
  )
  parser:group(
    "Reading samples",
    parser:flag("--no-contexts", "Ignore the stacks, and make a plain AutoFDO profile."),
    parser:flag("--no-branches", "Ignore branch records, and estimate from the stacks."),
    parser:option("--estimator", "Change a setting of the estimate from stacks."):argname("NAME=VALUE"):count("*"),
    arguments.add_number(parser, "--pid", 1, "Take only this process's samples."),
    arguments.add_number(parser, "--max-depth", 0, "Keep at most N callers in a context."),
    arguments.add_number(parser, "--compress-recursion", 0, recursion_help),
    parser:flag("--symbol-list", "List the binaries' functions, so that clang takes unsampled ones as cold."),
    arguments.add_number(
      parser,
      "--threads",
      1,
      "How many threads read them. Default: one for each processor, up to 8."
    )
  )
end

---Returns the options for generate/init.lua.
---@param args table
---@param binaries? preinline.Binary[] With none, they are found from the samples.
---@return preinline.GenerateOptions
function samples.options(args, binaries)
  local options =
    { binaries = binaries, contexts = not args.no_contexts, branches = not args.no_branches, mend = not args.no_mend }
  for _, name in ipairs(OPTIONS) do
    -- The two `no_` options were set above, in their positive form.
    options[name] = not name:find("^no_") and args[name] or nil
  end
  local settings, message = estimator.settings(arguments.parse_settings(args.estimator))
  options.estimator = settings or console.usage(message --[[@as string]])
  return options
end

---Describes the binaries in one line, with their shares of the used samples if there are several.
---@param figures preinline.Generated
local function describe_binaries(figures)
  local binaries, parts = figures.binaries, {}
  for i = 1, math.min(#binaries, MAX_LISTED) do
    local share = binaries[2] and (" (%s)"):format(text.percent(binaries[i].samples_used, figures.samples_used))
    parts[i] = text.label(binaries[i].path) .. (share or "")
  end
  parts[#parts + 1] = #binaries > MAX_LISTED and ("and %d more, which --json lists"):format(#binaries - MAX_LISTED)
    or nil
  return table.concat(parts, ", ")
end

---Returns the rows of a command's summary that say how many samples were used, why the others were left out, and which
---defects the used ones have. The last row is the density, a mean count per line that shows whether the recording was
---long enough, or else says that the counts are estimates.
---@param figures preinline.Generated
---@param lists_binaries? boolean Puts a row with the binaries first, for a user who did not name them.
---@return string[][]
function samples.rows(figures, lists_binaries)
  local read, used = figures.samples_read, figures.samples_used
  local function share(count, whole)
    return ("%s (%s)"):format(text.count(count), text.percent(count, whole))
  end
  local rows = { { "samples", ("%s read, %s used"):format(text.count(read), share(used, read)) } }
  for _, entry in ipairs(require("preinline.generate.checks").causes) do
    local count = figures.left_out[entry.cause]
    local words = entry[figures.source] or entry.words
    rows[#rows + 1] = count and { #rows == 1 and "left out" or "", ("%s %s"):format(share(count, read), words) }
  end
  if lists_binaries then
    table.insert(rows, 1, { "binaries", describe_binaries(figures) })
  end
  local defects = {
    { figures.samples_broken, "lost their callers where the branches do not follow from each other" },
    { figures.samples_skewed, "have the stack and the newest branch in different functions" },
    { figures.samples_frameless, "have a stack that ends at once" },
    { figures.samples_cut, "have a stack that was cut at the limit on its depth" },
  }
  for _, defect in ipairs(defects) do
    rows[#rows + 1] = defect[1] > 0 and { "of those used", ("%s %s"):format(share(defect[1], used), defect[2]) } or nil
  end
  if figures.source == "stacks" then
    rows[#rows + 1] = { "counts", "estimated from stacks" }
    return rows
  end
  local by_function = figures.has_contexts and (" by context, %.1f by function"):format(figures.function_density) or ""
  rows[#rows + 1] = { "density", ("%.1f%s"):format(figures.density, by_function) }
  return rows
end

---Refuses the options for recordings, when no input was one.
local function refuse_options(args)
  for _, name in ipairs(OPTIONS) do
    -- `--estimator` may be repeated, so its value is a list even when the option is not given.
    if args[name] and (name ~= "estimator" or args.estimator[1]) then
      console.usage(("--%s is for samples, and every input is a profile"):format((name:gsub("_", "-"))))
    end
  end
end

---Refuses an output that would overwrite one of the binaries, which the user need not have named.
---@param args table
---@param figures preinline.Generated
function samples.protect_binaries(args, figures)
  local paths = {}
  for i, binary in ipairs(figures.binaries) do
    paths[i] = binary.path
  end
  for _, option in ipairs(console.OUTPUTS) do
    arguments.check_not_input(args[option], args, paths)
  end
end

---The inputs of a command, merged into one profile.
---@class preinline.cli.Loaded
---@field profile preinline.Profile
---@field generated? preinline.Generated The generator's statistics, if any input was a recording.
---@field binaries? preinline.Binary[] The binaries that were given, or else those that were found from the samples.
---@field dropped { samples: integer, heads: integer } The body and head samples that reading and merging dropped.

---Reads the profiles and recordings, and merges them.
---@param args table Its field `profile` lists the paths.
---@param binaries? preinline.Binary[]
---@return preinline.cli.Loaded
function samples.read_inputs(args, binaries)
  local has_notes = false
  local profile, generated, found = inputs.files(args.profile, {
    samples = samples.options(args, binaries),
    on_samples = function(path)
      -- The output may replace an input profile, but never a recording.
      arguments.check_not_input(args.output, args, { path })
    end,
    on_note = function(note)
      has_notes = true
      console.note(note, true)
    end,
  })
  profile = console.check(profile, generated --[[@as string]])
  ---@cast generated preinline.Generated?
  if generated then
    samples.protect_binaries(args, generated)
  else
    refuse_options(args)
  end
  -- `profile:info` visits every sample, so it is called only if something may have been dropped. Every drop has a note.
  local info = has_notes and profile:info() or { dropped_samples = 0, dropped_heads = 0 }
  return {
    profile = profile,
    generated = generated,
    binaries = binaries or found,
    dropped = { samples = info.dropped_samples, heads = info.dropped_heads },
  }
end

---Adds the samples that loading dropped to the totals of one run of an inlining policy, both as read and as dropped,
---since the pre-inliner never saw them. Body samples and head samples each have such a pair of totals.
---@param result preinline.Figures
---@param loaded preinline.cli.Loaded
function samples.count_drops(result, loaded)
  for kind, dropped in pairs(loaded.dropped) do
    for _, field in ipairs({ kind .. "_in", kind .. "_dropped" }) do
      result[field] = counts.sum(result[field], dropped)
    end
  end
end

return samples
