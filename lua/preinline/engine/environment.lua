-- Builds the global environment (`_ENV`) in which a user's policy file, the Lua code that decides which calls to
-- inline, runs.
--
-- `compare`, `sweep` and `tune` run many policies in one process, and one run must not affect the next. So a policy can
-- read the program's globals, but whatever it assigns stays its own, even inside `string` or `table`. Its `require`
-- looks beside the policy's file first. This is isolation from accidents and no sandbox: a policy keeps `io` and `os`.
-- engine/policy.lua is the caller.
local errors = require("preinline.base.errors")
local extend = require("preinline.base.tables").extend

local environment = {}

-- Each policy gets its own copy of these standard libraries, and of `string`.
local LIBRARIES <const> = { "coroutine", "debug", "io", "math", "os", "table", "utf8" }
local PLAIN_STRING <const> = extend(string)

---Handles an assignment to a new key of a policy's `string`. A method call such as `name:trim()` looks only in the real
---library, so a new function goes there too. None of Lua's own functions is replaced.
local function add_string_method(library, name, value)
  rawset(library, name, value)
  if type(value) == "function" and not PLAIN_STRING[name] then
    rawset(string, name, value)
  end
end

---Returns fresh globals for one policy and the files that it extends. Code that they load gets these globals too,
---unless `load` or `loadfile` is given an environment.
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

---Looks for the module `name` in the folder of a policy's file.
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

---Runs a module's file, and stores its value in `modules`. As with `require`, a module that returns nothing gets true.
local function run_module(modules, name, path, mode, globals)
  local module = assert(errors.check_memory(loadfile(path, mode, globals)))(name, path)
  if module ~= nil or modules[name] == nil then
    modules[name] = module == nil or module
  end
end

---Returns a view of `globals` for one file, whose `require` looks beside that file first. So files in different folders
---may each have their own module of one name. A Lua module runs with the policy's globals, and is private to the
---policy, unless the program has loaded it already.
---@param path string
---@param globals table
---@return table
function environment.for_file(path, globals)
  local beside, loaded, view = {}, globals.package.loaded, {}
  function view.require(name)
    if type(name) ~= "string" then
      return require(name)
    elseif name == "preinline" then
      -- The policy gets its own copy of the library's table, as of the standard libraries.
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
