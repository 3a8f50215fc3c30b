-- Blends last week's profile with today's, so that one odd day cannot swing a build.
--   lua5.4 blend.lua OLD NEW OUT [SHARE]
-- SHARE is the old profile's part of the result, 0.25 by default, however long either was recorded for.
local preinline = require("preinline")

local share = tonumber(arg[4] or "0.25")
if not (arg[3] and share and share >= 0 and share <= 1) then
  io.stderr:write("usage: blend.lua OLD NEW OUT [SHARE from 0 to 1]\n")
  os.exit(2)
end

local old, new = assert(preinline.read(arg[1])), assert(preinline.read(arg[2]))

-- A function whose checksum changed has been edited, so its old samples no longer fit its code.
local checksums, edited = {}, {}
for node in new:contexts() do
  checksums[node:name()] = node:checksum()
end
for node in old:contexts() do
  local name = node:name()
  edited[name] = edited[name] or (checksums[name] and checksums[name] ~= node:checksum())
end
old:remove_functions(function(name)
  return edited[name]
end, { keep_targets = true })

local old_samples = old:info().samples
if old_samples > 0 then
  old:scale(share * new:info().samples / old_samples)
  new:scale(1 - share)
  -- Each was scaled to its share, so one may be an estimate and the other a count of branch records.
  assert(new:merge(old, 1, { mix_units = true }))
end
assert(new:write(arg[3]))
for _, profile in ipairs({ old, new }) do
  for _, note in ipairs(profile:notes()) do
    io.stderr:write(note, "\n")
  end
end
