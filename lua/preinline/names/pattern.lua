-- Parses the patterns with which a user tells `--explain` which calls to explain. A pattern is a callee's name, or the
-- innermost frames of a calling context, as in `main:3 @ parse`, where 3 is the call site's line offset in `main`.
-- names/match.lua finds the functions that each frame's name stands for, and the record of the run (csrc/trace) then
-- selects the contexts that end in such frames.
--
-- Only `*` is special in a name. Since it stands for any text, it also matches the `*` of a C++ pointer.
local core = require("preinline.core")
local match = require("preinline.names.match")

local pattern = {}

---Splits a pattern that is not a valid context: a demangled name may hold colons, and the last frame may have a call
---site. Brackets around the whole pattern are dropped, and so is a discriminator of 0, as in `3.0`.
local function split_loosely(text)
  local frames = {}
  text = text:match("^%s*%[([^%]].*)%]%s*$") or text
  for frame in (text .. " @ "):gmatch("(.-) @ ") do
    frame = frame:match("^%s*(.*%S)") or ""
    local name, site = frame:match("^(.*[^:]):(%d+%.?%d*)$")
    frames[#frames + 1] = { name = name or frame, site = site and site:gsub("%.0*$", "") }
  end
  -- `main:3` stands for whatever is called there.
  frames[#frames + 1] = frames[#frames].site and { name = "*" } or nil
  return frames
end

---Splits a pattern by the grammar of contexts if it can, so that any context that preinline printed is a pattern.
local function split_frames(text)
  local frames = core.frames(text)
  -- A function may be named `odd:3`. A context that ends in it is written `odd:3:0`, so that the 3 is not read as a
  -- site, and `core.frames` drops such a `:0`. After any other name, a final `:0` is the user's way to say site 0.
  local ends_in_site = frames and text:find(":0[%s%]]*$") and not frames[#frames].name:find(":[%d.]+$")
  return not ends_in_site and frames or split_loosely(text)
end

---Returns the frames of a pattern, outermost first, each with the set of `symbols` that its name stands for.
---@param text string
---@param symbols string[]
---@return { names: table<string, true>, site: string? }[]
function pattern.frames(text, symbols)
  local find, frames, sets = match.finder(symbols, true), {}, {}
  for index, frame in ipairs(split_frames(text)) do
    if not sets[frame.name] then
      sets[frame.name] = {}
      for _, symbol in ipairs(find(frame.name)) do
        sets[frame.name][symbol] = true
      end
    end
    frames[index] = { names = sets[frame.name], site = frame.site }
  end
  return frames
end

return pattern
