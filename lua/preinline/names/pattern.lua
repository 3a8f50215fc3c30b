-- Parses the patterns of `--explain`. A pattern is a callee's name, or the innermost frames of a calling context, as in
-- `main:3 @ parse`, where 3 is the call site's line offset in `main`. names/match.lua finds the functions that each
-- frame's name stands for, and the trace (csrc/trace) then selects the contexts that end in such frames.
--
-- Only `*` is special in a name. Since it stands for any text, it also matches the `*` of a C++ pointer.
local core = require("preinline.core")
local match = require("preinline.names.match")

local pattern = {}

---Splits a pattern that is not a valid context: a demangled name may hold colons, and the last frame may have a site.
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
  -- In a context, a final `:0` only protects a name such as `odd:3`. After any other name, the user means the site 0.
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
