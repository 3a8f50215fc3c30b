-- The globals of a policy. It reads the program's, but what it assigns stays its own, even inside `string` or `table`.
local core = require("preinline.core")
local extend = require("preinline.base.options").extend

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
    return load(chunk, name, mode, select("#", ...) == 0 and globals or ...)
  end
  function globals.loadfile(path, mode, ...)
    return loadfile(path, mode, select("#", ...) == 0 and globals or ...)
  end
  function globals.dofile(path)
    return assert(loadfile(path, "bt", globals))()
  end
  globals._G = globals
  return setmetatable(globals, { __index = _G })
end

---A view of `globals` whose `require` looks beside the file first. What it finds there stays out of `package.loaded`,
---since two policies that are compared may each have a module of one name.
---@param path string
---@param globals table
---@return table
function environment.for_file(path, globals)
  local folder, modules, view = path:match("^.*/") or "./", {}, {}
  function view.require(name)
    if modules[name] == nil and package.loaded[name] == nil and type(name) == "string" then
      local stem = folder .. name:gsub("%.", "/")
      for _, module_path in ipairs({ stem .. ".lua", stem .. "/init.lua" }) do
        local file <close> = core.check_memory(io.open(module_path))
        if file and module_path ~= path then
          local module = assert(loadfile(module_path, "t", view))(name, module_path)
          modules[name] = module == nil or module
          break
        end
      end
    end
    if modules[name] ~= nil then
      return modules[name]
    end
    return require(name)
  end
  return setmetatable(view, { __index = globals, __newindex = globals })
end

return environment
