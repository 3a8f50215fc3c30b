-- The options that `preinline build` and `preinline flags` share, which say what kind of build is wanted.
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local text = require("preinline.base.text")

local phase_options = {}

---@param parser table
function phase_options.configure(parser)
  parser:option("--profile", "Optimise with this profile. With none, the build is for recording."):argname("PROFILE")
  -- The key `forbid_file` would name an output (console.OUTPUTS), and here the file is read.
  parser:option("--forbid-file", "The calls that the profile's run forbade."):argname("FILE"):target("prohibitions")
  parser:flag("--lto", "Add ThinLTO with lld, so that calls are inlined across source files.")
end

---@param args table
---@return table options For `build.run` or `build.flags`.
function phase_options.read(args)
  if args.prohibitions and not args.profile then
    console.usage("--forbid-file needs --profile")
  elseif args.profile and not args.prohibitions and core.exists(args.profile .. ".forbid") then
    -- It is not taken unasked, since it may belong to an earlier profile of that name.
    local advice =
      "warning: %s.forbid lies beside the profile, but clang is not given it; add --forbid-file, or delete it"
    console.note_all({ advice:format(text.label(args.profile)) })
  end
  return { profile = args.profile, forbid_file = args.prohibitions, lto = args.lto }
end

return phase_options
