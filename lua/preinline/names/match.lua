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

---The forms of one function's name. The examples are those of a C++ method.
---@class preinline.NameForms
---@field symbol string As the profile has it: `_ZN12_GLOBAL__N_13BoxIiE3getEv`.
---@field demangled string `(anonymous namespace)::Box<int>::get()`
---@field qualified string `(anonymous namespace)::Box::get`
---@field path string `Box::get`

-- A form is derived when a rule first reads it, since most searches end before they need the slow ones.
local NameForms = {
  __index = function(name, form)
    name[form] = form == "demangled" and core.demangle(name.symbol) or demangled[form](name.demangled)
    return name[form]
  end,
}

---A typed name, with what the rules need of it.
---@class preinline.WantedName
---@field text string
---@field guid string The GUID of `text`.
---@field is_number boolean Whether `text` may itself be a GUID.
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
  for _, piece in ipairs(pieces) do
    local _, last = text:find(piece, from, true)
    if not last then
      return false
    end
    from = last + 1
  end
  return true
end

---Returns whether `wanted` is `text` with some parts replaced by `...`. The suffix may not be such a part, or else
---`feed(...)` would also find `feed(long) (.resume)`.
local function shortens(wanted, text)
  local first, last = wanted.between_dots[1], wanted.between_dots[#wanted.between_dots]
  return text:sub(1, #first) == first
    and text:sub(#text - #last + 1) == last
    and contains_in_order(text, wanted.between_dots)
    and demangled.suffix(text) == demangled.suffix(wanted.text)
end

---Returns whether `text` is `wanted` followed by a suffix or by parameters. A `)::` would make it a lambda, or another
---local name, inside the wanted function.
local function extends(text, wanted)
  local rest = text:sub(1, #wanted.text) == wanted.text and text:sub(#wanted.text + 1) or ""
  return rest:find("^ ?[.(]") and not rest:find(")::", 1, true)
end

---@class preinline.MatchRule
---@field test fun(name: preinline.NameForms, wanted: preinline.WantedName): any
---@field is_substring? true The rule applies only if the caller lets substrings count.
---@field is_slow? true The rule needs the demangled name to be parsed.

---@type preinline.MatchRule[]
local RULES <const> = {
  { -- 1. The symbol, or its GUID. A profile with hashed names has GUIDs in place of symbols.
    test = function(name, wanted)
      return name.symbol == wanted.text
        or name.symbol == wanted.guid
        or wanted.is_number and core.guid(name.symbol) == wanted.text
    end,
  },
  { -- 2. The demangled name, or the symbol without `.llvm.N`, `.part.N` and `.__uniq.N`.
    test = function(name, wanted)
      return name.demangled == wanted.text or core.canonical_name(name.symbol, true) == wanted.text
    end,
  },
  { -- 3. A substring of the symbol or of the demangled name, where `*` stands for any text.
    is_substring = true,
    test = function(name, wanted)
      return contains_in_order(name.symbol, wanted.between_stars)
        or contains_in_order(name.demangled, wanted.between_stars)
    end,
  },
  { -- 4. The name without its arguments. A suffix may be written as in a symbol: `feed.cold` for `feed (.cold)`.
    is_slow = true,
    test = function(name, wanted)
      return name.qualified == wanted.text or name.qualified:gsub(" %((%.[^ ]*)%)$", "%1") == wanted.text
    end,
  },
  { -- 5. The name as preinline prints it when it is too long.
    is_slow = true,
    test = function(name, wanted)
      return wanted.between_dots[2] and (shortens(wanted, name.demangled) or shortens(wanted, name.qualified))
    end,
  },
  { -- 6. The path, or any form of the name without its parameters or its suffix.
    is_slow = true,
    test = function(name, wanted)
      return name.path == wanted.text
        or extends(name.symbol, wanted)
        or extends(name.demangled, wanted)
        or extends(name.path, wanted)
    end,
  },
  { -- 7. A substring of the path.
    is_substring = true,
    is_slow = true,
    test = function(name, wanted)
      return contains_in_order(name.path, wanted.between_stars)
    end,
  },
}

---Returns a function that gives the symbols which a typed name stands for, in the order of `symbols`. That function
---demangles each symbol at most once, however often it is called.
---@param symbols string[]
---@param substrings_count? boolean Whether a part of a name is enough, with `*` for any text.
---@return fun(text: string): string[]
function match.finder(symbols, substrings_count)
  local names = {}
  for index, symbol in ipairs(symbols) do
    names[index] = setmetatable({ symbol = symbol }, NameForms)
  end
  return function(text)
    local wanted = { text = text, guid = core.guid(text), is_number = text:find("^%d+$") ~= nil }
    wanted.between_stars, wanted.between_dots = split(text, "*"), split(text, "...")
    -- No rule finds a name that lacks the first word of `text`, so the slow rules skip such a name.
    local word, found = text:match("[%w_]+") or "", {}
    for _, rule in ipairs(RULES) do
      for _, name in ipairs((substrings_count or not rule.is_substring) and names or {}) do
        local may_match = not rule.is_slow or name.demangled:find(word, 1, true) or name.symbol:find(word, 1, true)
        found[#found + 1] = may_match and rule.test(name, wanted) and name.symbol or nil
      end
      if found[1] then
        break
      end
    end
    return found
  end
end

return match
