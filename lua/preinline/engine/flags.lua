-- The arguments that make clang follow a run: its profile, and its prohibitions.
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local files = require("preinline.base.files")
local toolchain = require("preinline.engine.toolchain")

local flags = {}

local OPTIONS <const> =
  { binary = "userdata", forbid_file = "string", lto = "boolean", profile = "string", prohibitions = "string" }

-- LLVM 14 stops following marks once a caller has grown twelvefold. These lift that cap to a million IR instructions.
local NO_SIZE_CAP <const> = { "-sample-profile-inline-limit-min=1000000", "-sample-profile-inline-limit-max=1000000" }

---@class preinline.FlagOptions
---@field profile? string
---@field forbid_file? string
---@field prohibitions? string The forbid file's text. Default: what the file holds now.
---@field binary? preinline.Binary The profiled program, which shows its compiler and how it is linked.
---@field lto? boolean The rebuild will use LTO, though the profiled build did not.

---@param args string[]
local function add(args, ...)
  table.move({ ... }, 1, select("#", ...), #args + 1, args)
end

---The options for LLVM's inliners, which run in a compile and again in a link with LTO.
---@param options preinline.FlagOptions
---@return string[]
local function inliner_options(options)
  local args = {}
  if options.profile and not toolchain.has(toolchain.of_binary(options.binary).llvm, "nested_marks") then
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

---Build caches hash the flags and the profile, but never read the forbid file. So the flags hold its digest.
---@param options preinline.FlagOptions
---@return integer? digest Nil if the file is missing or empty.
local function digest_of(options)
  local content = options.forbid_file and (options.prohibitions or files.read(options.forbid_file))
  return content and content ~= "" and tonumber(core.digest(content):sub(1, 15), 16) or nil
end

---What every compile needs.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_compile(options)
  local args, digest = { options.profile and "-fprofile-sample-use=" .. options.profile }, digest_of(options)
  for _, option in ipairs(inliner_options(options)) do
    add(args, "-mllvm", option)
  end
  -- No pass reads this attribute. It changes the bitcode's hash, which every linker's ThinLTO cache goes by.
  if digest then
    add(args, "-Xclang", "-default-function-attr", "-Xclang", "preinline-forbid=" .. digest)
  end
  return args
end

---What a link with LTO needs beside the profile, since it inlines again. lld and the GNU linkers all take this form.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_link(options)
  local passed, digest, args = inliner_options(options), digest_of(options), {}
  if options.forbid_file and options.binary then
    local can_name = options.binary:link().names_statics_by_file
      and toolchain.links_statics_by_file(toolchain.of_binary(options.binary))
    passed[#passed + 1] = can_name and "-use-source-filename-for-promoted-locals" or nil
  end
  -- No pass that runs by default is random. This is for a build that links again without compiling.
  passed[#passed + 1] = digest and "-rng-seed=" .. digest
  for _, option in ipairs(passed) do
    if option:find(",") then
      add(args, "-Xlinker", "-plugin-opt=" .. option)
    else
      add(args, "-Wl,-plugin-opt=" .. option)
    end
  end
  return args
end

---For every compile and for the link. GNU ld refuses the link's options without LTO, so they are given only where the
---profiled binary shows lld or LTO, or with the option `lto`.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_clang(options)
  options = check_options(options, OPTIONS)
  local args, link = flags.for_compile(options), options.binary and options.binary:link() or {}
  if link.by_lld or link.lto or options.lto then
    add(args, table.unpack(flags.for_link(options)))
  end
  -- Each step leaves some of them unused, which is an error under -Werror.
  if #args > 1 then
    table.insert(args, 1, "--start-no-unused-arguments")
    add(args, "--end-no-unused-arguments")
  end
  return args
end

return flags
