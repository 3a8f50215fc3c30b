-- Shorter forms of demangled C++ and Rust names, which may run to thousands of bytes. Tables and the report print these
-- forms, and names/match.lua compares them with what a user typed.
--
-- The functions here work on the demangler's text, by matching brackets. They expect a name to consist of an optional
-- return type, a qualified name with template arguments, parameters, and a suffix such as ` (.cold)`, which the
-- compiler adds to a part or a clone of a function. Every name given to them must be demangled, and free of control
-- characters.
local replace_lists = require("preinline.core").replace_lists

local demangled = {}

-- Some punctuation says nothing of a name's structure, such as the brackets of `operator<` and `operator()`. While a
-- name is parsed, it is masked: in each match of a pattern in `MASKED`, a control character from `MASKS` replaces each
-- such character.
local MASKS <const> =
  { ["<"] = "\1", [">"] = "\2", ["("] = "\3", [")"] = "\4", [" "] = "\5", ["*"] = "\14", ["&"] = "\15", [":"] = "\16" }
local UNMASKS <const> = {}
for character, masked in pairs(MASKS) do
  UNMASKS[masked] = character
end
-- Each pattern comes after a text that all of its matches hold. Most names lack it, and a plain search is far quicker.
local MASKED <const> = {
  { "operator(", "%f[%w_]operator%(%)" },
  { "operator<", "%f[%w_]operator<[<=]?[=>]? ?" },
  { "operator>", "%f[%w_]operator>>?" },
  { "operator*", "%f[%w_]operator%*[*&]*" },
  { "operator&", "%f[%w_]operator&[*&]*" },
  { "operator->*", "%f[%w_]operator%->%*" },
  { "(*)(", "%f[%w_]operator [%w_: *&]*%(%*%)%b()" }, -- A conversion to a function pointer.
  { "operator ", "%f[%w_]operator [%w_:.][%w_: ]*[*&]*" },
  { 'operator"', '%f[%w_]operator"+ [%w_:][%w_: ]*[*&]*' },
  { "(anonymous", "%(anonymous namespace%)" },
  { "->", "%->" },
}

local function mask_match(found)
  return (found:gsub("[<>() *&:]", MASKS))
end

local function mask_spaces(found)
  return (found:gsub("[ *&]", MASKS))
end

local function mask(name)
  for _, masked in ipairs(MASKED) do
    name = name:find(masked[1], 1, true) and name:gsub(masked[2], mask_match) or name
  end
  return name
end

local function unmask(name)
  return (name:gsub("[\1-\5\14-\16]", UNMASKS))
end

---Splits a name before its suffix: `feed(long) (.resume)` gives `feed(long)` and ` (.resume)`.
local function split_suffix(name)
  local at = name:find(" (.", 1, true) and name:find(" %(%.[^.() ][^() ]*%)$")
  return at and name:sub(1, at - 1) or name, at and name:sub(at) or ""
end

---Replaces each `decltype (...)` of a masked name. Its expression has parentheses that are no parameter lists, and may
---name other functions. `%1` in `filler` is the keyword.
local function replace_decltypes(name, filler)
  return name:find("decltype", 1, true) and name:gsub("%f[%w_](decltype ?)%b()", filler) or name
end

---Strips a masked name of its return type, and of the qualifiers such as `const` that follow its parameters. The name
---has no template arguments, and `\6` in place of each parameter list.
local function without_types(name)
  -- A returned pointer to a function or an array is written around the name, as in `void (*handler(int))(char)`.
  name = name:match("%(([^()]*\6[^()]*)%)") or name
  -- A return type may hold a parameter list too, as in `run() const::Local make()`. So qualifiers are known by a `::`
  -- or the end after them, and the return type ends at the last space that is left outside brackets.
  name = name:gsub("\6[%l &]+::", "\6::"):gsub("\6 [^\6]*$", "\6")
  name = name:gsub("%b{}", mask_spaces):gsub("%b<>", mask_spaces)
  return name:match("^.*[ *&](.*)") or name
end

---Strips a masked name of its return type, template arguments, ABI tags and parameters.
local function qualified(name)
  name = replace_lists(replace_decltypes(name, "decltype"), "<", ""):gsub("%[abi:[%w_]+%]", "")
  -- The type of a conversion operator may go on after its template arguments, as in `operator Box<int> const&`.
  name = replace_lists((name:gsub("operator\5[^(]*", mask_match)), "(", "\6")
  name = name:find("\6") and without_types(name) or name
  -- A final `\5` is the space that parts `operator<` from its template arguments.
  return (name:gsub("\6", ""):gsub("::::", "::"):gsub("::$", ""):gsub("\5$", ""))
end

---Rewrites Rust's `<a::Type as b::Trait>::method` as a caller would write it: `a::Type::method`.
local function by_type(path)
  return (path:gsub("^<([^ \5<>]*)[^<>]*>", "%1"))
end

---Returns the position at which the last `count` components of a qualified name start. A lambda or a closure, such as
---`f::{lambda#1}::operator()`, counts as one component together with the function that holds it.
local function last_parts(name, count)
  local starts = { 1 }
  for at in name:gmatch("::()") do
    local in_closure = name:sub(at - 3, at - 3) == "}"
    starts[#starts + 1] = not in_closure and not name:find("^[{<]", at) and at or nil
  end
  return starts[math.max(#starts - count + 1, 1)]
end

---Cuts the start off a name to fit `width` bytes, but never inside a UTF-8 character.
local function keep_end(name, width)
  return #name <= width and name or "..." .. name:sub(-math.max(width - 3, 1)):gsub("^[.\128-\191]+", "")
end

---Shortens a name to `width` bytes by putting `...` for its template arguments and what a `decltype` holds, then for
---its parameters, and then for its start. The function's own name and its suffix stay, even if that makes the result up
---to twice as wide.
---@param name string
---@param width integer
---@return string
function demangled.shorten(name, width)
  if #name <= width then
    return name
  end
  local stem, suffix = split_suffix(name)
  local room = math.max(width - #suffix, 0)
  stem = replace_lists(replace_decltypes(mask(stem), "%1(...)"), "<", "<...>")
  stem = #stem > room and replace_lists(stem, "(", "(...)") or stem
  if #stem > room then
    -- Cutting off the start will do if the function's own name survives it. Otherwise the end of the qualified name is
    -- shown, with extra room for the function's own name.
    local path = qualified(stem)
    local own = path:sub(last_parts(path, 1))
    local cut = keep_end(stem, room)
    if cut:find(own:match("^[^:\16]*"), 1, true) then
      -- The tail of a return type says nothing, so the cut moves on to the first word of the qualified name.
      local first_word = path:match("^[%w_]+")
      stem = first_word and cut:gsub("^%.%.%..- (" .. first_word .. "%f[^%w_])", "...%1") or cut
    else
      stem = keep_end(path, math.min(math.max(room, #own + #"..."), room + width))
    end
  end
  return unmask(stem) .. keep_end(suffix, width)
end

---Returns a name's suffix with the space before it, or an empty string.
---@param name string
---@return string
function demangled.suffix(name)
  return (select(2, split_suffix(name)))
end

---Returns a name with its scopes and its suffix, but with no return type, template arguments or parameters.
---@param name string
---@return string
function demangled.qualified(name)
  local stem, suffix = split_suffix(name)
  return unmask(qualified(mask(stem))) .. suffix
end

---Returns what `demangled.path` does, but in two parts: the name, still masked, and its suffix.
local function path_of(name)
  local stem, suffix = split_suffix(name)
  stem = stem:find("(anonymous", 1, true) and stem:gsub("%(anonymous namespace%)::", "") or stem
  return by_type(qualified(mask(stem))), suffix
end

---Returns a function's path, such as `json::Parser::next (.cold)`. That is its qualified name as a caller would write
---it, with no anonymous namespace and no Rust trait.
---@param name string
---@return string
function demangled.path(name)
  local path, suffix = path_of(name)
  return unmask(path) .. suffix
end

---Returns a function's path with only its innermost class or module, such as `Parser::next (.cold)`.
---@param name string
---@return string
function demangled.bare(name)
  local path, suffix = path_of(name)
  return unmask(path:sub(last_parts(path, 2))) .. suffix
end

return demangled
