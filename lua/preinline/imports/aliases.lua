-- Calls that do not name their callee as a profile does. A constructor or destructor has one name for whole objects
-- (C1, D1) and one for base classes (C2, D2). They mostly share their code, which a profile knows by the second.
local core = require("preinline.core")

local aliases = {}

---@class preinline.Route
---@field caller? string Nil for any.
---@field callee string As in the profile.
---@field kind "alias"|"twin" The call names an alias of the callee, or its other variant, which is a function too.

local MAX_POSITIONS_TRIED <const> = 8
local OTHER_DIGIT <const> = { ["1"] = "2", ["2"] = "1" }

---The other name of a constructor or destructor, and whether that is the one for base classes. Such letters can end
---any identifier too, but then the two names demangle differently.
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

---The routes that the calls in a module's IR show. The result is empty if there is nothing to tell.
---@param targets table<string, string> By alias.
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
      if callee and not seen[callee] then
        seen[callee] = true
        routes[#routes + 1] = { caller = body.caller, callee = callee, kind = targets[name] and "alias" or "twin" }
      end
    end
  end
  return { aliases = next(targets) and targets, routes = (next(targets) or next(twins)) and routes }
end

---The likely routes, where only the names are known. Two variants that are both defined are taken for aliases.
---@param module preinline.Symbols
---@return preinline.Route[] routes
---@return string[] structors The constructors and destructors, which alone can call a variant for base classes.
function aliases.from_names(module)
  local defined, declared = set_of(module.defined), set_of(module.declared)
  local routes, structors = {}, {}
  for _, list in ipairs({ module.defined, module.declared or {} }) do
    for _, name in ipairs(list) do
      local twin, is_for_bases = twin_of(name)
      structors[#structors + 1] = twin and name
      if twin and (is_for_bases or not (defined[twin] or declared[twin])) then
        routes[#routes + 1] = { callee = twin, kind = defined[name] and defined[twin] and "alias" or "twin" }
      end
    end
  end
  return routes, structors
end

return aliases
