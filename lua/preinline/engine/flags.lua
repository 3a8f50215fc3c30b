-- The arguments that make clang follow a run: its profile, and its prohibitions.
local check_options = require("preinline.base.options").check

local flags = {}

local OPTIONS <const> = { binary = "userdata", forbid_file = "string", profile = "string" }

---@class preinline.FlagOptions
---@field profile? string
---@field forbid_file? string
---@field binary? preinline.Binary The profiled program, which shows how it is linked.

---@param path string
---@return string[]
local function replay_options(path)
  return {
    "-cgscc-inline-replay=" .. path,
    "-cgscc-inline-replay-scope=Module",
    "-cgscc-inline-replay-fallback=Original",
    "-cgscc-inline-replay-format=Line",
  }
end

---@param words string[]
local function add(words, ...)
  table.move({ ... }, 1, select("#", ...), #words + 1, words)
end

---What every compile needs.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_compile(options)
  local words = { options.profile and "-fprofile-sample-use=" .. options.profile }
  for _, option in ipairs(options.forbid_file and replay_options(options.forbid_file) or {}) do
    add(words, "-mllvm", option)
  end
  return words
end

---What a link with LTO needs beside the profile, since it inlines again. lld and the GNU linkers all take this form.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_link(options)
  if not options.forbid_file then
    return {}
  end
  local link, words = options.binary and options.binary:link() or {}, {}
  local passed = replay_options(options.forbid_file)
  passed[#passed + 1] = link.names_statics_by_file and "-use-source-filename-for-promoted-locals" or nil
  for _, option in ipairs(passed) do
    if option:find(",") then
      add(words, "-Xlinker", "-plugin-opt=" .. option)
    else
      add(words, "-Wl,-plugin-opt=" .. option)
    end
  end
  return words
end

---For every compile and for the link. GNU ld refuses the link's options without LTO, so they are given only where the
---profiled binary shows lld or LTO.
---@param options preinline.FlagOptions
---@return string[]
function flags.for_clang(options)
  options = check_options(options, OPTIONS)
  local words, link = flags.for_compile(options), options.binary and options.binary:link() or {}
  if link.by_lld or link.lto then
    add(words, table.unpack(flags.for_link(options)))
  end
  -- Each step leaves some of them unused, which is an error under -Werror.
  if options.forbid_file then
    table.insert(words, 1, "--start-no-unused-arguments")
    add(words, "--end-no-unused-arguments")
  end
  return words
end

return flags
