-- What the specs of the formats share.
local preinline = require("preinline")

local formats = {}

function formats.parse(bytes, options)
  return assert(preinline.parse(bytes, options))
end

-- Converts a profile in any format.
function formats.convert(bytes, options)
  local profile <close> = formats.parse(bytes)
  return assert(profile:serialize(options))
end

function formats.text(bytes, read_options)
  local profile <close> = formats.parse(bytes, read_options)
  return assert(profile:serialize({ format = "text" }))
end

-- Returns the message with which the input, named `in.prof`, is refused.
function formats.refusal(bytes, options)
  options = options or {}
  options.name = "in.prof"
  local profile, message = preinline.parse(bytes, options)
  assert(not profile, "the input was accepted")
  return message
end

-- Returns the notes from reading a profile and, given options, writing it.
function formats.notes(bytes, options)
  local profile <close> = formats.parse(bytes)
  assert(not options or profile:serialize(options))
  return table.concat(profile:notes(), "\n")
end

return formats
