-- Builds the command-line arguments that make clang follow the pre-inliner's output. `preinline.flags` returns them, a
-- run's summary prints them, and experiments put them in place of `{flags}`.
--
-- The profile itself needs only `-fprofile-sample-use`. But a profile cannot say "do not inline". The calls that an
-- inlining policy forbade are therefore in a separate forbid file, which clang reads through LLVM's inline replay
-- options. A link with LTO inlines again, so it needs those options too, in the linker's syntax. The profiled binary
-- shows which LLVM version and linker the arguments must suit.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local files = require("preinline.base.files")
local toolchain = require("preinline.engine.toolchain")

local flags = {}

local OPTIONS <const> =
  { binary = "userdata", forbid_file = "string", lto = "boolean", profile = "string", prohibitions = "string" }

-- LLVM 14 stops inlining the calls that the profile asks for once a caller has grown twelvefold. These options lift
-- that cap to a million IR instructions.
local NO_SIZE_CAP <const> = { "-sample-profile-inline-limit-min=1000000", "-sample-profile-inline-limit-max=1000000" }

---The options of `preinline.flags`.
---@class preinline.FlagOptions
---@field profile? string The path of the profile.
---@field forbid_file? string The path of the file that lists the calls which the policy forbade.
---@field prohibitions? string The forbid file's text. By default the file is read.
---@field binary? preinline.Binary The profiled program, which shows its compiler and how it is linked.
---@field lto? boolean The rebuild will use LTO, though the profiled build did not.
---@field llvm? integer The compiler's major version, where `binary` does not show it. Internal.

---@param args string[]
local function add(args, ...)
  table.move({ ... }, 1, select("#", ...), #args + 1, args)
end

---Returns the options for LLVM's inliners, which run in a compile and again in a link with LTO.
---@param options preinline.FlagOptions
---@return string[]
local function inliner_options(options)
  local args = {}
  -- Of the supported versions, only LLVM 14 lacks the feature "nested_marks".
  local llvm = options.llvm or toolchain.of_binary(options.binary).llvm
  if options.profile and not toolchain.has(llvm, "nested_marks") then
    add(args, table.unpack(NO_SIZE_CAP))
  end
  if options.forbid_file then
    add(
      args,
      "-cgscc-inline-replay=" .. options.forbid_file,
      "-cgscc-inline-replay-scope=Module",
      "-cgscc-inline-replay-fallback=Original",
      "-cgscc-inline-replay-format=Line"
    )
  end
  return args
end

---Returns a hash of the forbid file, cut to 60 bits so that it fits a Lua integer. Build caches hash the flags and the
---profile, but never read that file. So the flags must carry its hash, or a changed file would not cause a rebuild.
---@param options preinline.FlagOptions
---@return integer? digest Nil if the file is missing or empty.
local function digest_of(options)
  local content = options.forbid_file and (options.prohibitions or files.read(options.forbid_file))
  return content and content ~= "" and tonumber(core.digest(content):sub(1, 15), 16) or nil
end

---Returns the arguments that every compile needs.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_compile(options)
  local args, digest = { options.profile and "-fprofile-sample-use=" .. options.profile }, digest_of(options)
  for _, option in ipairs(inliner_options(options)) do
    add(args, "-mllvm", option)
  end
  -- No pass reads this attribute. It is there to change the bitcode's hash, which is the key of every linker's ThinLTO
  -- cache.
  if digest then
    add(args, "-Xclang", "-default-function-attr", "-Xclang", "preinline-forbid=" .. digest)
  end
  return args
end

---Returns the linker's own arguments that a link with LTO needs beside the profile. lld and the GNU linkers all take
---`-plugin-opt`.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_linker(options)
  local passed, digest = inliner_options(options), digest_of(options)
  if options.forbid_file and options.binary then
    -- ThinLTO renames a static function that another module uses, with a hash that the forbid file cannot predict. This
    -- option makes it use the source file's name instead.
    local can_name = options.binary:link().names_statics_by_file
      and toolchain.links_statics_by_file(toolchain.of_binary(options.binary))
    passed[#passed + 1] = can_name and "-use-source-filename-for-promoted-locals" or nil
  end
  -- No pass that runs by default is random, so the seed changes no code. It carries the hash for a build that links
  -- again without compiling.
  passed[#passed + 1] = digest and "-rng-seed=" .. digest
  for index, option in ipairs(passed) do
    passed[index] = "-plugin-opt=" .. option
  end
  return passed
end

---Returns the arguments with which clang hands these to the linker.
---@param linker_args string[]
---@return string[]
function flags.through_clang(linker_args)
  local args = {}
  for _, arg in ipairs(linker_args) do
    -- `-Wl,` would split the argument at a comma in its path.
    if arg:find(",") then
      add(args, "-Xlinker", arg)
    else
      add(args, "-Wl," .. arg)
    end
  end
  return args
end

---Like `flags.for_linker`, as arguments of clang.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_link(options)
  return flags.through_clang(flags.for_linker(options))
end

---Returns one list of arguments that serves every compile and the link. GNU ld refuses the link's options without LTO,
---so those are included only if the profiled binary shows lld or LTO, or with the option `lto`. Unlike the command
---`flags`, it gives only those for the profile and the forbid file, and none for probes, debug information or LTO.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_clang(options)
  options = check_options(options, OPTIONS)
  local args, link = flags.for_compile(options), options.binary and options.binary:link() or {}
  if link.by_lld or link.lto or options.lto then
    add(args, table.unpack(flags.for_link(options)))
  end
  -- A compile and a link each leave some of the arguments unused, which is an error under -Werror. A lone
  -- -fprofile-sample-use needs no such cover.
  if #args > 1 then
    table.insert(args, 1, "--start-no-unused-arguments")
    add(args, "--end-no-unused-arguments")
  end
  return args
end

return flags
