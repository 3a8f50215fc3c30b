-- The patterns of `--explain`: a callee's name, or the innermost frames of a context, as in `main:3 @ parse`.
-- Only `*` is special, and since it stands for any text, it also stands for the `*` of a C++ pointer.
local core = require("preinline.core")
local readable = require("preinline.names.demangled")

local pattern = {}

-- Returns the set of `names` that `wanted` stands for: those that it spells in full, else all that contain it, else
-- those that it is short for, else those that contain it once their arguments are left out, as the report shows them.
-- report/page/pattern.js follows this, but for hashes.
local function select_names(wanted, names)
  local exact, partial, pieces, all = {}, {}, {}, {}
  for piece in wanted:gmatch("[^*]+") do
    pieces[#pieces + 1] = piece
  end
  for name, spelt in pairs(names) do
    all[#all + 1] = name
    exact[name] = (name == wanted or spelt == wanted or core.canonical_name(name, true) == wanted) or nil
    partial[name] = (readable.contains(name, pieces) or readable.contains(spelt, pieces)) or nil
  end
  -- A profile with hashed names knows a function only by its GUID.
  if wanted:find("^[^\0\r\n]+$") and names[core.guid(wanted)] then
    exact[core.guid(wanted)] = true
  end
  for _, name in ipairs(wanted:find("^%d+$") and all or {}) do
    exact[name] = exact[name] or core.guid(name) == wanted or nil
  end
  for _, name in ipairs(not next(exact) and not next(partial) and readable.select(wanted, all) or {}) do
    partial[name] = true
  end
  for _, name in ipairs(not next(exact) and not next(partial) and all or {}) do
    partial[name] = readable.contains(readable.path(names[name]), pieces) or nil
  end
  return next(exact) and exact or partial
end

-- For what is no context: a readable name may hold colons, and the last frame may have a site.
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

local function split_frames(text)
  local frames = core.frames(text)
  -- In a context, a final `:0` only guards a name that seems to end in a site.
  local ends_in_site = frames and text:find(":0[%s%]]*$") and not frames[#frames].name:find(":[%d.]+$")
  return not ends_in_site and frames or split_loosely(text)
end

---The frames of a pattern, outermost first, each with those of `functions` that it stands for.
---@param text string
---@param functions string[]
---@return { names: table<string, true>, site: string? }[]
function pattern.frames(text, functions)
  local names = {}
  for _, name in ipairs(functions) do
    names[name] = core.demangle(name)
  end
  local frames, selected = {}, {}
  for index, frame in ipairs(split_frames(text)) do
    selected[frame.name] = selected[frame.name] or select_names(frame.name, names)
    frames[index] = { names = selected[frame.name], site = frame.site }
  end
  return frames
end

return pattern
