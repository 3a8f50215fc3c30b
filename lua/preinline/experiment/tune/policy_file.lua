-- Writes a tuning's winner as a policy that extends the tuned one.
local core = require("preinline.core")
local policies = require("preinline.engine.policy")
local tables = require("preinline.base.tables")
local text = require("preinline.base.text")

local policy_file = {}

-- The names on the way from the root to a file's folder, with no links among them, since `..` follows none back.
local function folders_to(path)
  local folder = (path:find("^/") and "" or "./") .. (path:match("^.*/") or "")
  local pipe <close> = assert(io.popen(("cd -P %s 2>/dev/null && pwd -P"):format(text.shell_quote(folder))))
  local real, names = pipe:read("a"):match("^(/.*)\n$"), {}
  for name in (real or ""):gmatch("[^/]+") do
    names[#names + 1] = name
  end
  return real and names
end

-- Relative, so that a project can move, unless the two share only the root.
local function path_between(from, to, name)
  local shared = 0
  while from[shared + 1] and from[shared + 1] == to[shared + 1] do
    shared = shared + 1
  end
  to[#to + 1] = name
  local path = (shared == 0 and "/" or ("../"):rep(#from - shared)) .. table.concat(to, "/", shared + 1)
  return policies.is_shipped(path) and "./" .. path or path
end

---What a file at `output` must extend. It fails if the file could not be written, so that this shows before a search.
---@param policy preinline.Policy Loaded by its name or path.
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

-- As Lua source. A float stays one, since that decides how its range is searched.
local function literal(value)
  if math.type(value) ~= "float" then
    return (("%q"):format(value):gsub("\n", "n"))
  elseif value == math.huge or value == -math.huge then
    return value > 0 and "math.huge" or "-math.huge"
  end
  return tonumber(tostring(value)) == value and tostring(value) or ("%.16e"):format(value)
end

local function key(name)
  local is_plain = name:find("^[A-Za-z_][A-Za-z0-9_]*$") and load("local " .. name)
  return is_plain and name or ("[%s]"):format(literal(name))
end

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
