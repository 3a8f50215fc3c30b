-- Writes the winner of `tune`, the best values that it found for an inlining policy's parameters, as a small Lua policy
-- file. The file `extends` the tuned policy and overrides the parameters that changed. The user passes that file to
-- later runs in place of the original policy. Most of the work is in finding the path from the new file to the policy
-- that it extends, and in printing values so that they load back exactly.
local core = require("preinline.core")
local policies = require("preinline.engine.policy")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local policy_file = {}

---Returns the components of the real path of a file's folder, or nil if the folder does not exist. Symbolic links are
---resolved, because `..` in a relative path does not go back through a link.
local function folders_to(path)
  local folder = (path:find("^/") and "" or "./") .. (path:match("^.*/") or "")
  local pipe <close> = assert(io.popen(("cd -P %s 2>/dev/null && pwd -P"):format(text.shell_quote(folder))))
  local real, names = pipe:read("a"):match("^(/.*)\n$"), {}
  for name in (real or ""):gmatch("[^/]+") do
    names[#names + 1] = name
  end
  return real and names
end

---Returns the path from the folder `from` to the file `name` in the folder `to`. The path is relative, so that a
---project can be moved, unless the folders share only the root. A path that is also the name of a shipped policy, such
---as `llvm`, gets `./` in front.
local function path_between(from, to, name)
  local shared = 0
  while from[shared + 1] and from[shared + 1] == to[shared + 1] do
    shared = shared + 1
  end
  to[#to + 1] = name
  local path = (shared == 0 and "/" or ("../"):rep(#from - shared)) .. table.concat(to, "/", shared + 1)
  return policies.is_shipped(path) and "./" .. path or path
end

---Returns the value of `extends` for a file at `output`. Fails if that file could not be written, or would replace the
---policy or one that the policy extends. `tune` calls this before the search, so that the user learns of the problem
---early.
---@param policy preinline.Policy A policy that was loaded by its name or path.
---@param output string
---@return string? extends
---@return string? message
function policy_file.extends(policy, output)
  ---@type preinline.Policy?
  local ancestor = policy
  while ancestor do
    if ancestor.path and core.same_file(ancestor.path, output) then
      return nil, ("%s: the winner cannot replace a policy that it extends"):format(output)
    end
    ancestor = ancestor.base
  end
  local folder = folders_to(output)
  if not folder then
    return nil, output .. ": its folder does not exist"
  elseif os.execute("test -d " .. text.shell_quote(output)) then
    return nil, output .. ": is a folder"
  elseif not os.execute("test -w " .. text.shell_quote("/" .. table.concat(folder, "/"))) then
    return nil, output .. ": its folder cannot be written to"
  elseif policies.is_shipped(policy.name) then
    return policy.name
  end
  return path_between(folder, assert(folders_to(policy.path)), policy.path:match("[^/]*$"))
end

---Formats a value as Lua source. A float stays a float, since a parameter's type decides how its range is searched. It
---gets 17 digits if `tostring` would lose some.
local function literal(value)
  if math.type(value) ~= "float" then
    -- `%q` writes a line break as a backslash and a real line break. This turns it into `\n`.
    return (("%q"):format(value):gsub("\n", "n"))
  elseif value == math.huge or value == -math.huge then
    return value > 0 and "math.huge" or "-math.huge"
  end
  return tonumber(tostring(value)) == value and tostring(value) or ("%.16e"):format(value)
end

---Formats a parameter's name as a key in a table constructor. `load` fails for a keyword, which needs brackets.
local function key(name)
  local is_plain = name:find("^[A-Za-z_][A-Za-z0-9_]*$") and load("local " .. name)
  return is_plain and name or ("[%s]"):format(literal(name))
end

---Writes the policy file, with `comments` as its first lines.
---@param output string
---@param extends string
---@param params table<string, preinline.Param>
---@param comments string[]
---@return true? ok
---@return string? message
function policy_file.write(output, extends, params, comments)
  local lines = {}
  for index, comment in ipairs(comments) do
    lines[index] = "-- " .. text.one_line(text.printable(comment))
  end
  lines[#lines + 1] = ("return {\n  extends = %s,"):format(literal(extends))
  if next(params) then
    lines[#lines + 1] = "  params = {"
    for _, name in ipairs(tables.sorted_keys(params)) do
      lines[#lines + 1] = ("    %s = %s,"):format(key(name), literal(params[name]))
    end
    lines[#lines + 1] = "  },"
  end
  return core.write_file(output, table.concat(lines, "\n") .. "\n}\n")
end

return policy_file
