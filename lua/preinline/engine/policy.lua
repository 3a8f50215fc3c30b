-- Loads an inlining policy: the table of Lua hooks and parameters that decides which calls a run inlines.
--
-- A policy is one of those in lua/preinline/policies, a user's file, or a table or function from a script. It extends
-- another policy, `llvm` by default, and inherits whatever it leaves out. This module finds and runs the file, checks
-- its keys, follows the chain of `extends`, and returns a table with every key filled in, for engine/init.lua to run.
-- Users write policies by hand, so each error names the file and line at fault. docs/reference/policy-api.md describes
-- the keys.
local core = require("preinline.core")
local environment = require("preinline.engine.environment")
local errors = require("preinline.base.errors")
local ranges = require("preinline.engine.ranges")
local tables = require("preinline.base.tables")

local policy = {}

---The value of a policy's parameter. `--set` and an extending policy must keep its type.
---@alias preinline.Param number|string|boolean

---What `should_inline` says about a call. The run corrects an answer that would lose samples, as
---docs/reference/mending.md describes.
---@alias preinline.Answer
---| true # Marks the call, which asks clang to inline it. The callee's own calls are then offered too.
---| false # Leaves the call unmarked. clang's ordinary inliner may still inline it.
---| "never" # Forbids clang's ordinary inliner to inline it too, through the forbid file.
---| "duplicate" # Marks the call, and also counts its samples in the callee's base, in case clang refuses the mark.

---What a policy file returns. Every key is optional, and one that is left out comes from the policy that `extends`
---names. A file may also return just a function, which stands for `{ should_inline = that }`.
---@class preinline.PolicySource
---@field extends? string|preinline.PolicySource The policy to inherit from: a shipped one's name, or the path of a file
---from this file's folder. The default is `llvm`.
---@field params? table<string, preinline.Param> The policy's parameters and their defaults, beside those that it
---inherits. Hooks read them from `run.params`, and `--set NAME=VALUE` changes them.
---@field ranges? table<string, preinline.Range> The values that `tune` tries for each parameter. If given, they replace
---all the inherited ranges.
---@field setup? fun(run: preinline.Run) Runs once before the first decision, after the extended policy's own `setup`.
---@field size? fun(call: preinline.Call, run: preinline.Run): number Returns what inlining the call costs, which the
---other hooks then see as `call.size`. The root grows by that much if the call is inlined.
---@field priority? fun(call: preinline.Call, run: preinline.Run): number Returns the call's rank among the root's
---calls. The highest is decided first, and ties go to the higher count, then the smaller size, then the larger GUID.
---@field budget? fun(func: preinline.Function, run: preinline.Run): number Returns the size to which a function may
---grow. Once it is that large, its remaining calls are left as calls, and `should_inline` is not asked about them.
---@field should_inline? fun(call: preinline.Call, run: preinline.Run): preinline.Answer, string? Decides one call. The
---second result is the reason, in your own words, which the summary, `--explain`, the log and the report show.
---@field finish? fun(run: preinline.Run) Runs once after the last decision, after the extended policy's own `finish`.
---It is the only hook that may edit `run.profile`.
---@field compiler? fun(run: preinline.Run): preinline.CompilerSettings? Runs after `finish`, and returns the thresholds
---that clang is to use for the whole program.
---@field cycles? "fold"|"defer" What happens to a call whose callee takes its turn before its caller does. "fold", as
---in LLVM, leaves it as a call without asking. "defer" asks about every call.
---@field gaps? "fold"|"bridge" What happens to the calls below a context that has no samples. "fold", as in LLVM, never
---offers them to the root. "bridge" asks about the gap too, so that they can be reached.
---@field summary? "output"|"input" Which counts clang takes its thresholds from, unless `compiler` sets them: the
---output's, as in LLVM, or the input's.

---A loaded policy, with every key filled in. Only `setup` and `finish` are not inherited, since a run calls those of
---every policy in the chain.
---@class preinline.Policy: preinline.PolicySource
---@field name string Its name or path, as it was given.
---@field params table<string, preinline.Param> Its parameters, with the inherited ones.
---@field ranges table<string, preinline.Range> The values that `tune` tries.
---@field path? string The policy's file, if it has one.
---@field base? preinline.Policy The policy that this one extends.
---@field owners table<string, preinline.Policy> The policy that defines each hook. Internal.
---@field misspelt table<string, string> For each parameter that seems misspelt, the name that was probably meant.
---Internal.
local Policy = {}

local HOOKS <const> = { "setup", "size", "priority", "budget", "should_inline", "finish", "compiler" }
local CHOICES <const> = { cycles = { "fold", "defer" }, gaps = { "fold", "bridge" }, summary = { "output", "input" } }
local KEYS <const> = { "extends", "params", "ranges", "cycles", "gaps", "summary", table.unpack(HOOKS) }
local PARAM_TYPES <const> = { number = true, string = true, boolean = true }
-- The folder lua/preinline/, after the `@` with which Lua starts the name of a chunk from a file.
local LIBRARY_FOLDER <const> = debug.getinfo(1, "S").source:match("^(@.*/)engine/")
-- A longer chain of `extends` is assumed to be a cycle.
local MAX_ANCESTORS <const> = 32

policy.shipped = { "all", "balanced", "hotness", "lean", "llvm", "none", "replay" }

---The end of every chain of `extends`. It holds the defaults of the keys that the policy `llvm` does not set.
---@type preinline.Policy
local ROOT_POLICY <const> = {
  name = "",
  params = {},
  ranges = {},
  owners = {},
  misspelt = {},
  cycles = "fold",
  gaps = "fold",
  summary = "output",
  size = function(call)
    return call.size
  end,
  compiler = function()
    return {}
  end,
}
-- The default `size` hook. The engine recognises it, and saves the cost of calling it.
policy.measured_size = ROOT_POLICY.size

---@param name string
---@return boolean
function policy.is_shipped(name)
  return tables.contains(policy.shipped, name)
end

---Where a policy came from, for messages and for finding the files that it extends.
---@class preinline.PolicyOrigin
---@field name string
---@field path? string
---@field code? string The file's text.

---Raises an error at the line of the policy's file that assigns `key`, or else at its first line. Lua records no line
---number for a table's key, so the source text is searched for the assignment.
---@param origin preinline.PolicyOrigin
---@param within? string The key of an enclosing table. The search starts at the line that names it.
local function fail_at_key(origin, key, message, within)
  local line = 0
  local assignment = "%f[%w_]" .. tostring(key):gsub("%p", "%%%0") .. "[\"'%]%s]*[=(]"
  for code in (origin.code or ""):gmatch("[^\n]*") do
    line = line + 1
    local statement = code:gsub("%-%-.*", "")
    within = within and not statement:find("%f[%w_]" .. within .. "%f[^%w_]") and within or nil
    if key ~= nil and not within and statement:find(assignment) then
      error(("%s:%d: %s"):format(origin.path, line, message), 0)
    end
  end
  error(("%s: %s"):format(origin.path and origin.path .. ":1" or origin.name, message), 0)
end

---Raises an error if a policy's table has an unknown key, or a value of the wrong type.
local function check_source(source, origin)
  for _, key in ipairs(tables.keys_by_text(source)) do
    local value = source[key]
    if not tables.contains(KEYS, key) then
      fail_at_key(origin, key, core.unknown("key", key, KEYS))
    elseif tables.contains(HOOKS, key) and type(value) ~= "function" then
      fail_at_key(origin, key, ("%s must be a function, not a %s"):format(key, type(value)))
    elseif CHOICES[key] and not tables.contains(CHOICES[key], value) then
      fail_at_key(origin, key, core.unknown("value of " .. key, value, CHOICES[key]))
    elseif key == "params" and type(value) ~= "table" then
      fail_at_key(origin, key, "params must be a table")
    elseif key == "extends" and type(value) ~= "string" and type(value) ~= "table" then
      fail_at_key(origin, key, "extends must name a shipped policy or a file")
    end
  end
  for _, name in ipairs(tables.keys_by_text(source.params or {})) do
    if type(name) ~= "string" then
      fail_at_key(origin, "params", "each parameter needs a name")
    end
    local value = source.params[name]
    if not PARAM_TYPES[type(value)] or value ~= value then
      fail_at_key(origin, name, ("parameter %s must be a number, a string or a boolean"):format(name))
    end
  end
end

---Reads the file of a policy. A shipped policy's name wins over a file of that name, which `./NAME` still reaches.
---@param name string
---@param from? preinline.PolicyOrigin The policy that extends this one, from whose folder a relative path starts.
---@return preinline.PolicyOrigin?
---@return string? message
local function find(name, from)
  local path = name
  if policy.is_shipped(name) then
    path = ("%spolicies/%s.lua"):format(LIBRARY_FOLDER:sub(2), name)
  elseif from and from.path and name:sub(1, 1) ~= "/" then
    path = from.path:gsub("[^/]*$", "", 1) .. name
  end
  local file <close>, message = errors.check_memory(io.open(path, "rb"))
  if not file then
    return nil, name:find("[./]") and message or core.unknown("policy", name, policy.shipped)
  end
  local code, failure = file:read("a")
  return code and { name = name, path = path, code = code }, ("%s: %s"):format(path, failure)
end

---Runs a policy's file, and returns its value. As in Lua's own loader, a byte order mark and a `#!` line are skipped.
---@param origin preinline.PolicyOrigin
---@param globals table The globals that all files in the chain of `extends` share.
local function evaluate(origin, globals)
  local code = assert(origin.code)
  if code:find("^\255\254") or code:find("^\254\255") then
    fail_at_key(origin, nil, "the file is UTF-16; save it as UTF-8")
  end
  local env = policy.is_shipped(origin.name) and _G or environment.for_file(origin.path, globals)
  code = code:gsub("^\239\187\191", ""):gsub("^#[^\n]*", "")
  local chunk, message = errors.check_memory(load(code, "@" .. origin.path, "t", env))
  if not chunk then
    error(message .. (origin.path:find("%.lua$") and "" or " (the first argument must be a policy)"), 0)
  end
  local ran, source = errors.check_memory(xpcall(chunk, policy.locate))
  if not ran then
    error(source, 0)
  end
  return source
end

---Whether a policy seems to read a parameter: the name occurs in a hook's bytecode, or in the file's code apart from
---its definition in `params`.
local function mentions_param(source, origin, name)
  local word = "%f[%w_]" .. name:gsub("%p", "%%%0") .. "%f[^%w_]"
  for _, hook in ipairs(HOOKS) do
    local is_lua, code = errors.try(string.dump, source[hook], true)
    if is_lua and code:find(name, 1, true) then
      return true
    end
  end
  return select(2, (origin.code or ""):gsub("%-%-[^\n]*", ""):gsub(word, "")) > 1
end

---Finds the parameters that a policy adds but never reads, and whose names are close to an inherited parameter's. Such
---a parameter was probably meant to override the inherited one. Returns a table from each such name to the inherited
---name.
local function find_misspelt(source, origin, base)
  local misspelt, inherited = tables.extend(base.misspelt), tables.sorted_keys(base.params)
  for name in pairs(source.params or {}) do
    for _, known in ipairs(base.params[name] == nil and inherited or {}) do
      misspelt[name] = misspelt[name] or core.is_likely_typo(name, known) and known or nil
    end
  end
  for name, known in pairs(misspelt) do
    misspelt[name] = not mentions_param(source, origin, name) and known or nil
  end
  return misspelt
end

---Turns what a policy's file returned into a `preinline.Policy`, after doing the same for the policy that it extends.
---`ancestors` is the depth of that recursion.
local function resolve(source, origin, globals, ancestors)
  if getmetatable(source) == Policy then
    return source
  elseif type(source) == "function" then
    source = { should_inline = source }
  elseif type(source) ~= "table" then
    fail_at_key(origin, nil, "a policy must return a table or a should_inline function, not " .. type(source))
  end
  check_source(source, origin)
  if ancestors > MAX_ANCESTORS then
    fail_at_key(origin, "extends", "the policies extend each other in a circle")
  end

  local base, extends = ROOT_POLICY, source.extends or (origin.name ~= "llvm" and "llvm")
  if type(extends) == "string" then
    local found, message = find(extends, origin)
    if not found then
      fail_at_key(origin, "extends", message)
    end
    ---@cast found -nil
    base = resolve(evaluate(found, globals), found, globals, ancestors + 1)
  elseif extends then
    base = resolve(extends, { name = origin.name .. "'s base" }, globals, ancestors + 1)
  end

  for _, name in ipairs(tables.keys_by_text(source.params or {})) do
    local inherited = base.params[name]
    if inherited ~= nil and type(inherited) ~= type(source.params[name]) then
      fail_at_key(origin, name, ("parameter %s must be a %s, as in %s"):format(name, type(inherited), base.name))
    end
  end

  local resolved = setmetatable({ name = origin.name, base = base, owners = {} }, Policy)
  resolved.params, resolved.misspelt = tables.extend(base.params, source.params), find_misspelt(source, origin, base)
  for _, hook in ipairs({ "size", "priority", "budget", "should_inline", "compiler" }) do
    resolved[hook], resolved.owners[hook] = source[hook] or base[hook], source[hook] and resolved or base.owners[hook]
  end
  resolved.setup, resolved.finish, resolved.path = source.setup, source.finish, origin.path
  resolved.ranges = source.ranges == nil and base.ranges or source.ranges
  local problem, faulty = ranges.check(resolved.ranges, resolved.params)
  if problem then
    fail_at_key(origin, faulty, problem, "ranges")
  end
  for key in pairs(CHOICES) do
    resolved[key] = source[key] or base[key]
  end
  return resolved
end

---If Lua gave a message the `FILE:LINE: ` of this stack frame, returns the line and the rest of the message. Lua
---shortens a long path in that prefix, so the caller writes a new one.
local function split_position(message, frame)
  local prefix = frame.short_src .. ":"
  if message:sub(1, #prefix) == prefix then
    return message:match("^(%d+): (.*)", #prefix + 1)
  end
end

---A message handler for `xpcall`. The handler starts the message with the file and line of the innermost stack frame
---that is outside this library, so that an error points at the policy's code. Shipped policies count as outside.
---@param failure any
---@param name? string The policy to blame if a tail call or a C function has left no such code.
---@return string
function policy.locate(failure, name)
  local message = tostring(type(failure) == "table" and rawget(failure, "message") or failure)
  local called
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "Slf")
    if not frame then
      break
    end
    local is_library = frame.source:sub(1, #LIBRARY_FOLDER) == LIBRARY_FOLDER
      and not frame.source:find("/policies/", #LIBRARY_FOLDER, true)
    if is_library and called == xpcall then
      break -- The frames further out belong to the script that started the run.
    end
    local line, rest = split_position(message, frame)
    message, called = rest or message, frame.func
    if frame.currentline > 0 and not is_library then
      return ("%s:%s: %s"):format(frame.source:match("^@(.*)") or frame.short_src, line or frame.currentline, message)
    end
  end
  return name and ("%s: %s"):format(name, message) or message
end

---Loads and checks a policy, and all that it extends.
---@param source string|preinline.PolicySource|function A shipped policy's name, a file, or what a file would return.
---@return preinline.Policy?
---@return string? message
function policy.load(source)
  local globals = environment.new()
  local loaded, result = errors.try(function()
    if type(source) ~= "string" then
      return resolve(source, { name = "policy" }, globals, 0)
    end
    local origin, message = find(source)
    return origin and resolve(evaluate(origin, globals), origin, globals, 0) or error(message, 0)
  end)
  if not loaded then
    return nil, result --[[@as string]]
  end
  return result
end

---Returns an argument for `policy.load` that gives a fresh copy of a policy, with no state from an earlier run. For a
---policy that was loaded from a file, that is its name, so the file is run again. Any other source is returned as it
---is.
---@param source string|preinline.PolicySource|function
---@return string|preinline.PolicySource|function
function policy.fresh_source(source)
  local loaded = source --[[@as preinline.Policy]]
  return getmetatable(loaded) == Policy and loaded.path and loaded.name or source
end

---Returns a warning for each parameter that seems misspelt.
---@param loaded preinline.Policy
---@return string[]
function policy.warnings(loaded)
  local warnings, template = {}, "warning: %s never read its parameter '%s'; did you mean '%s'?"
  for index, name in ipairs(tables.sorted_keys(loaded.misspelt)) do
    warnings[index] = template:format(loaded.name, name, loaded.misspelt[name])
  end
  return warnings
end

local BOOLEANS <const> = { ["true"] = true, ["false"] = false, ["1"] = true, ["0"] = false }
local INFINITIES <const> = { inf = math.huge, ["-inf"] = -math.huge }

---Converts a setting to the type of the parameter's default, or returns nil. A command line gives only strings.
local function convert(value, default)
  if type(value) == "string" and type(default) == "number" then
    return tonumber(value) or INFINITIES[value]
  elseif type(value) == "string" and type(default) == "boolean" then
    return BOOLEANS[value]
  elseif type(value) == type(default) and value == value then
    return value
  end
end

---Returns the policy's parameters, with `settings` in place of their defaults.
---@param loaded preinline.Policy
---@param settings table<string, preinline.Param>
---@return table<string, preinline.Param>?
---@return string? message
function policy.params(loaded, settings)
  local params = tables.extend(loaded.params)
  for _, name in ipairs(tables.keys_by_text(settings)) do
    local default = loaded.params[name]
    if default == nil then
      return nil, ("%s: %s"):format(loaded.name, core.unknown("parameter", name, tables.sorted_keys(loaded.params)))
    end
    params[name] = convert(settings[name], default)
    if params[name] == nil then
      return nil, ("%s: parameter %s must be a %s, not '%s'"):format(loaded.name, name, type(default), settings[name])
    end
  end
  return params
end

return policy
