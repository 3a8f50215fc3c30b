-- Finds the functions that a user means by a typed name, for `--explain` and `show --function`.
--
-- The name may be a symbol, a GUID (the symbol's MD5 hash), a demangled name with or without its arguments, or a name
-- that preinline printed shortened. `RULES` runs from strict to loose, and the first rule that finds any function wins.
--
-- The HTML report must search offline, so report/page/pattern.js repeats the rules in JavaScript. The cases in
-- spec/report/name_cases.lua are run against both.
local core = require("preinline.core")
local demangled = require("preinline.names.demangled")

local match = {}

-- The rules compare these forms of a name, each of which is derived from the symbol or from the demangled name:
--   symbol     _ZN12_GLOBAL__N_13BoxIiE3getEv
--   canonical  the symbol without `.llvm.N`, `.part.N` and `.__uniq.N`
--   demangled  (anonymous namespace)::Box<int>::get()
--   qualified  (anonymous namespace)::Box::get
--   path       Box::get
-- The last two need the demangled name to be parsed, which is slow.
local PARSERS <const> = { qualified = demangled.qualified, path = demangled.path }

-- The metatable of a name, whose keys are its forms. A form is derived when a rule first reads it, since most searches
-- end before they need the slow ones.
local Name = {
  __index = function(name, form)
    name[form] = form == "canonical" and core.canonical_name(name.symbol, true)
      or form == "demangled" and core.demangle(name.symbol)
      or PARSERS[form](name.demangled)
    return name[form]
  end,
}

---A typed name, with what the rules need of it.
---@class preinline.WantedName
---@field text string
---@field guid string The GUID of `text`.
---@field is_number boolean Whether `text` may itself be a GUID.
---@field word string The first identifier in `text`. A name that lacks it cannot match, and so need not be parsed.
---@field between_stars string[] The pieces of `text` around each `*`.
---@field between_dots string[] The pieces of `text` around each `...`.

---Splits `text` at each `separator`, which consists of punctuation.
local function split(text, separator)
  local pieces = {}
  for piece in (text .. separator):gmatch("(.-)" .. separator:gsub(".", "%%%0")) do
    pieces[#pieces + 1] = piece
  end
  return pieces
end

local function contains_in_order(text, pieces)
  local from = 1
  for index = 1, #pieces do
    local _, last = text:find(pieces[index], from, true)
    if not last then
      return false
    end
    from = last + 1
  end
  return true
end

-- Each of the next functions tests one form of a name, `text`, against a preinline.WantedName.

---Either the profile's name or the typed one may be a GUID, which is written in decimal.
local function has_same_guid(text, wanted)
  return text == wanted.text or text == wanted.guid or wanted.is_number and core.guid(text) == wanted.text
end

local function equals(text, wanted)
  return text == wanted.text
end

local function contains(text, wanted)
  return contains_in_order(text, wanted.between_stars)
end

---A suffix may be written as in a symbol: `feed.cold` for `feed (.cold)`.
local function equals_in_either_style(text, wanted)
  return text == wanted.text or text:gsub(" %((%.[^ ]*)%)$", "%1") == wanted.text
end

---Each `...` stands for any text but the suffix, or else `feed(...)` would also find `feed(long) (.resume)`.
local function is_shortened_to(text, wanted)
  local pieces = wanted.between_dots
  local first, last = pieces[1], pieces[#pieces]
  local has_ends = #pieces > 1 and text:sub(1, #first) == first and text:sub(#text - #last + 1) == last
  return has_ends and contains_in_order(text, pieces) and demangled.suffix(text) == demangled.suffix(wanted.text)
end

---Whether `text` is the wanted name, followed at most by parameters or a suffix. A `)::` in the rest means that `text`
---names something inside the wanted function, such as a lambda, which is no match.
local function is_extension_of(text, wanted)
  local rest = text:sub(1, #wanted.text) == wanted.text and text:sub(#wanted.text + 1)
  return rest == "" or rest and rest:find("^ ?[.(]") and not rest:find(")::", 1, true)
end

-- A rule finds the names of which some form passes its test.
local RULES <const> = {
  -- 1. The symbol, or its GUID. A profile with hashed names has GUIDs in place of symbols.
  { test = has_same_guid, forms = { "symbol" } },
  -- 2. The demangled name, or the symbol without the suffixes that the compiler ignores.
  { test = equals, forms = { "demangled", "canonical" } },
  -- 3. A substring of the symbol or of the demangled name, where `*` stands for any text.
  { test = contains, forms = { "symbol", "demangled" } },
  -- 4. The name without its arguments.
  { test = equals_in_either_style, forms = { "qualified" } },
  -- 5. The name as preinline prints it when it is too long.
  { test = is_shortened_to, forms = { "demangled", "qualified" } },
  -- 6. The path, or the name without its parameters or its suffix.
  { test = is_extension_of, forms = { "symbol", "demangled", "path" } },
  -- 7. A substring of the path.
  { test = contains, forms = { "path" } },
}

---Returns the symbols of the names that pass a rule, in order.
local function apply(rule, names, wanted)
  local found, forms, test = {}, rule.forms, rule.test
  for index = 1, #names do
    local name = names[index]
    for at = 1, #forms do
      local form = forms[at]
      if (not PARSERS[form] or name.demangled:find(wanted.word, 1, true)) and test(name[form], wanted) then
        found[#found + 1] = name.symbol
        break
      end
    end
  end
  return found
end

---Returns a function that gives the symbols which a typed name stands for, in the order of `symbols`. That function
---demangles each symbol at most once, however often it is called.
---@param symbols string[]
---@param allows_substrings? boolean Whether a part of a name is enough, with `*` for any text (rules 3 and 7).
---@return fun(text: string): string[]
function match.finder(symbols, allows_substrings)
  local names = {}
  for index, symbol in ipairs(symbols) do
    -- Naming the two common forms makes room for them, which spares each table two rehashes.
    names[index] = setmetatable({ symbol = symbol, demangled = nil, canonical = nil }, Name)
  end
  return function(text)
    local wanted = { text = text, guid = core.guid(text), word = text:match("[%w_]+") or "" }
    wanted.between_stars, wanted.between_dots = split(text, "*"), split(text, "...")
    wanted.is_number = text:find("^%d+$") ~= nil
    for _, rule in ipairs(RULES) do
      local found = (allows_substrings or rule.test ~= contains) and apply(rule, names, wanted) or {}
      if found[1] then
        return found
      end
    end
    return {}
  end
end

return match
