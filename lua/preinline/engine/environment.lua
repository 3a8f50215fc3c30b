-- The globals of a policy. It reads the program's, but what it assigns stays its own, even inside `string` or `table`.
local errors = require("preinline.base.errors")
local extend = require("preinline.base.tables").extend

local environment = {}

local LIBRARIES <const> = { "coroutine", "debug", "io", "math", "os", "table", "utf8" }
local PLAIN_STRING <const> = extend(string)

---`name:trim()` finds only what is in the real library, so a new function goes there too. It replaces nothing of Lua's.
local function add_string_method(library, name, value)
  rawset(library, name, value)
  if type(value) == "function" and not PLAIN_STRING[name] then
    rawset(string, name, value)
  end
end

---Globals for one policy and the files that it extends.
---@return table
function environment.new()
  local globals = { string = setmetatable(extend(PLAIN_STRING), { __index = string, __newindex = add_string_method }) }
  for _, name in ipairs(LIBRARIES) do
    globals[name] = extend(_G[name])
  end
  function globals.load(chunk, name, mode, ...)
    return errors.check_memory(load(chunk, name, mode, select("#", ...) == 0 and globals or ...))
  end
  function globals.loadfile(path, mode, ...)
    return errors.check_memory(loadfile(path, mode, select("#", ...) == 0 and globals or ...))
  end
  function globals.dofile(path)
    return assert(errors.check_memory(loadfile(path, "bt", globals)))()
  end
  local loaded = setmetatable({}, { __index = package.loaded })
  globals.package = setmetatable({ loaded = loaded, path = package.path }, { __index = package, __newindex = package })
  globals._G = globals
  return setmetatable(globals, { __index = _G })
end

---@return string? path
local function find_beside(policy_path, name)
  local stem = (policy_path:match("^.*/") or "./") .. name:gsub("%.", "/")
  for _, path in ipairs({ stem .. ".lua", stem .. "/init.lua" }) do
    local file <close> = errors.check_memory(io.open(path))
    if file and path ~= policy_path then
      return path
    end
  end
end

---Runs a module's file, and keeps its value in `modules`.
local function run_module(modules, name, path, mode, globals)
  local module = assert(errors.check_memory(loadfile(path, mode, globals)))(name, path)
  if module ~= nil or modules[name] == nil then
    modules[name] = module == nil or module
  end
end

---A view of `globals` whose `require` looks beside the file first. A module in Lua runs with these globals, and is the
---policy's own, unless the program has loaded it already. Two files in different folders may each have one of a name.
---@param path string
---@param globals table
---@return table
function environment.for_file(path, globals)
  local beside, loaded, view = {}, globals.package.loaded, {}
  function view.require(name)
    if type(name) ~= "string" then
      return require(name)
    elseif name == "preinline" then
      loaded[name] = rawget(loaded, name) or extend((require(name)))
    end
    local found = beside[name] == nil and loaded[name] == nil and find_beside(path, name)
    if found then
      run_module(beside, name, found, "t", view)
    end
    if beside[name] ~= nil then
      return rawget(loaded, name) or beside[name]
    end
    local is_shared = loaded[name] ~= nil or package.preload[name] or name:find("^preinline%.")
    found = not is_shared and package.searchpath(name, globals.package.path)
    if found then
      run_module(loaded, name, found, "bt", view)
    end
    return loaded[name] or require(name)
  end
  return setmetatable(view, { __index = globals, __newindex = globals })
end

return environment
