-- Finds the calls in a module that name their callee differently from the profile, for the model of clang's sample
-- profile loader (imports/init.lua). The loader looks a callee up by the name in the call, so it finds no samples for
-- such a call.
--
-- There are two cases. A call may name an alias of the callee. Or it may name the callee's twin: the Itanium C++ ABI
-- gives each constructor and destructor one name for complete objects (C1, D1) and one for base subobjects (C2, D2).
-- The two mostly share their code, and a profile then has its samples under the C2 or D2 name.
local core = require("preinline.core")

local aliases = {}

---A call that reaches `callee` under another name.
---@class preinline.Route
---@field caller? string The function that makes the call, or nil for any function.
---@field callee string The callee's name in the profile.
---@field kind "alias"|"twin" Whether the call names an alias of the callee, or a twin that is a function of its own.

-- Letters such as `C1` may occur many times in a name. Only this many, from the end, are tried, since each try
-- demangles the name.
local MAX_POSITIONS_TRIED <const> = 8
local OTHER_DIGIT <const> = { ["1"] = "2", ["2"] = "1" }

---Returns the twin of a constructor's or destructor's mangled name, and whether the twin is the one for base
---subobjects. The twin has the digit swapped, and demangles to the same text. If the letters were only part of an
---ordinary identifier, the texts differ.
---@param name string
---@return string? twin
---@return boolean? is_for_bases
local function twin_of(name)
  local positions = {}
  for position in name:gmatch("[CD]I?()[12][%u%d]") do
    positions[#positions + 1] = position
  end
  for index = #positions, math.max(1, #positions - MAX_POSITIONS_TRIED + 1), -1 do
    local position = positions[index]
    local digit = OTHER_DIGIT[name:sub(position, position)]
    local twin = name:sub(1, position - 1) .. digit .. name:sub(position + 1)
    if core.demangle(twin) == core.demangle(name) then
      return twin, digit == "2"
    end
  end
end

local function set_of(names)
  local set = {}
  for _, name in ipairs(names or {}) do
    set[name] = true
  end
  return set
end

---Returns the aliases and routes that the calls in a module's IR show. The result is empty if the module has neither
---aliases nor twins.
---@param targets table<string, string> The function that each alias stands for.
---@param functions { caller: string, callees: string[] }[]
---@return { aliases: table<string, string>?, routes: preinline.Route[]? }
function aliases.from_ir(targets, functions)
  local routes, twins = {}, {}
  for _, body in ipairs(functions) do
    twins[body.caller] = twin_of(body.caller)
  end
  for _, body in ipairs(functions) do
    local seen = set_of(body.callees)
    for _, name in ipairs(body.callees) do
      local callee = targets[name] or twins[name]
      -- A caller that also calls the callee by its own name needs no route.
      if callee and not seen[callee] then
        seen[callee] = true
        routes[#routes + 1] = { caller = body.caller, callee = callee, kind = targets[name] and "alias" or "twin" }
      end
    end
  end
  return { aliases = next(targets) and targets, routes = (next(targets) or next(twins)) and routes }
end

---Guesses the routes of a module of which only the symbol names are known. If the module defines both twins, one is
---taken to be an alias of the other.
---@param module preinline.Symbols
---@return preinline.Route[] routes
---@return string[] structors The constructors and destructors, which alone can call a twin for base subobjects.
function aliases.from_names(module)
  local defined, declared = set_of(module.defined), set_of(module.declared)
  local routes, structors = {}, {}
  for _, list in ipairs({ module.defined, module.declared or {} }) do
    for _, name in ipairs(list) do
      local twin, is_for_bases = twin_of(name)
      structors[#structors + 1] = twin and name
      -- A call of C1 is taken to reach C2. A call of C2 is taken to reach C1 only if the module does not name C1 too.
      if twin and (is_for_bases or not (defined[twin] or declared[twin])) then
        routes[#routes + 1] = { callee = twin, kind = defined[name] and defined[twin] and "alias" or "twin" }
      end
    end
  end
  return routes, structors
end

return aliases
