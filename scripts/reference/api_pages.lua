-- Makes docs/reference/policy-api.md and lua-api.md from the annotations.
--
-- A page has the functions and types that are listed here, and every type that those lead to. A field or a method whose
-- description has the word "Internal" is left out. Whatever a page shows must have a description, or this fails.
local annotations = require("scripts.reference.annotations")
local core = require("preinline.core")
local markdown = require("scripts.reference.markdown")
local preinline = require("preinline")
local tables = require("preinline.base.tables")

local api_pages = {}

-- stylua: ignore
local POLICY_TYPES <const> = {
  "PolicySource", "Answer", "Call", "Run", "Function", "CompilerSettings", "FunctionFacts", "SizeSource", "Range",
  "Param",
}

-- The module's functions, by subject. A table stands for all its functions.
local SECTIONS <const> = {
  { "Optimising a project", "optimize", "build", "record", "flags" },
  {
    "Making and reading profiles",
    "generate",
    "estimator_settings",
    "read",
    "parse",
    "new",
    "merge",
    "read_input_list",
  },
  { "Running a policy", "run", "observe", "policy", "binary" },
  { "Experiments", "compare", "sweep", "tune" },
  { "Checking a build", "verify", "join_log", "read_verdict", "imports", "llvm_hotness", "symbols" },
  { "Names and views", "demangle", "guid", "show" },
}

---@class reference.ApiPage
---@field page reference.Page
---@field source reference.Source
---@field home fun(name: string): string The page that describes a type, or "" for this one.
---@field types string[] The types that this page describes, which grows as it mentions more.
---@field undescribed string[]
local ApiPage = {}
ApiPage.__index = ApiPage

---@param described { text: string }
local function is_internal(described)
  return described.text:find("%f[%a]Internal%f[%A]") ~= nil
end

---Returns a type as Markdown, in which each of the library's own types is a link.
---@param type string
---@return string
function ApiPage:link(type)
  local public = type:gsub("|(preinline%.%w+)", function(name)
    return is_internal(self.source.types[name]) and "" or nil
  end)
  return (
    public:gsub("[<[]", "\\%0"):gsub("preinline%.(%u%w*)", function(name)
      local home = self.home(name)
      if home == "" and not tables.contains(self.types, name) then
        table.insert(self.types, name)
      end
      return ("[%s](%s#%s)"):format(name, home, name:lower())
    end)
  )
end

---Returns a description, and notes it if there is none.
---@param described { text: string }
---@param name string
---@return string
function ApiPage:text_of(described, name)
  if described.text == "" then
    table.insert(self.undescribed, name)
  end
  return (described.text:gsub("docs/reference/([%w-]+%.md)", "[%1](%1)"))
end

---@param member reference.Member
---@param text string
---@return string
function ApiPage:item(member, text)
  local name, type = member.name, member.type
  if name and name:find("%?$") then
    name, type = name:sub(1, -2), type .. ", optional"
  end
  return (name and ("`%s` (%s)"):format(name, self:link(type)) or self:link(type))
    .. (text ~= "" and ": " .. text or "")
end

---@param name string As a script calls it.
---@param declared reference.Declaration
---@param level integer
function ApiPage:add_function(name, declared, level)
  local parameters, items = {}, {}
  for i, parameter in ipairs(declared.members) do
    parameters[i], items[i] = parameter.name:gsub("%?$", ""), self:item(parameter, parameter.text)
  end
  for i, result in ipairs(declared.results) do
    items[#items + 1] = (i == 1 and "Returns " or "Then ") .. self:item(result, result.text)
  end
  self.page:heading(level, ("`%s(%s)`"):format(name, table.concat(parameters, ", ")))
  self.page:text(self:text_of(declared, name))
  self.page:list(items)
end

---Returns a class's fields with those of its parents. A reader wants all of a function's options in one list.
---@param declared reference.Declaration
---@return reference.Member[]
function ApiPage:all_members(declared)
  local members, is_listed = {}, {}
  local function add(class)
    for _, member in ipairs(class.members) do
      local name = member.name:gsub("%?$", "")
      members[#members + 1], is_listed[name] = not is_listed[name] and member or nil, true
    end
    for parent in (class.parents or ""):gmatch("[%w.]+") do
      add(self.source.types[parent])
    end
  end
  add(declared)
  return members
end

---@param name string
function ApiPage:add_type(name)
  local declared, items = self.source.types["preinline." .. name] or error("no type " .. name), {}
  local inherits_options = declared.parents and declared.parents:find("Options$")
  self.page:heading(3, name)
  self.page:text(self:text_of(declared, name))
  if declared.type then
    self.page:text(("Its type is %s."):format(self:link(declared.type)))
  elseif declared.parents and not inherits_options then
    self.page:text(("It has all the fields of %s."):format(self:link(declared.parents):gsub(", ", " and ")))
  end
  for _, member in ipairs(inherits_options and self:all_members(declared) or declared.members) do
    if not is_internal(member) then
      local text = self:text_of(member, name .. "." .. (member.name or member.type))
      items[#items + 1] = member.name and self:item(member, text) or ("`%s`: %s"):format(member.type, text)
    end
  end
  self.page:list(items)
  for _, method in ipairs(declared.methods) do
    if not is_internal(method) then
      self:add_function(name:lower() .. ":" .. method.name, method, 4)
    end
  end
end

---Describes the page's types, and returns the page.
---@return string
function ApiPage:finish()
  self.page:heading(2, "Types")
  for _, name in ipairs(self.types) do
    self:add_type(name)
  end
  if self.undescribed[1] then
    error("these annotations have no description: " .. table.concat(self.undescribed, ", "), 0)
  end
  return self.page:finish()
end

---Finds the annotations of one of the module's functions.
---@param source reference.Source
---@param value function
---@return reference.Declaration
local function declaration_of(source, value)
  local info = debug.getinfo(value, "Su")
  if info.what == "C" then
    for name, other in pairs(core) do
      if other == value then
        return source.functions["core." .. name]
      end
    end
  elseif info.source:find("base/lazy%.lua$") then
    for i = 1, info.nups do
      local name, load = debug.getupvalue(value, i)
      if name == "load" then
        return declaration_of(source, load())
      end
    end
  end
  local place = info.source:match("lua/preinline/.*") .. ":" .. info.linedefined
  return source.functions[place] or error("no annotations at " .. place)
end

---Describes one of the module's functions, or each function of one of its tables.
---@param api reference.ApiPage
---@param name string
---@param value function|table
local function add_export(api, name, value)
  if type(value) == "table" then
    for _, key in ipairs(tables.sorted_keys(value)) do
      add_export(api, name .. "." .. key, value[key])
    end
    return
  end
  local declared = declaration_of(api.source, value)
  if not is_internal(declared) then
    api:add_function(name, declared, 3)
  end
end

---@return reference.ApiPage
local function new_page(title, types, home)
  local page = markdown.page(title, "the annotations in lua/preinline")
  local source = annotations.read("lua/preinline")
  return setmetatable({ page = page, source = source, home = home, types = types, undescribed = {} }, ApiPage)
end

---@return string
function api_pages.policy()
  local api = new_page("The policy API", POLICY_TYPES, function(name)
    return tables.contains(POLICY_TYPES, name) and "" or "lua-api.md"
  end)
  api.page:text([[
    A policy is a Lua file that returns a [PolicySource](#policysource): a table of parameters and of functions, called
    hooks. The hooks are given a [Call](#call) and the [Run](#run). This page lists every key and field.

    To learn how to use them, read [Writing a policy](../guide/writing-a-policy.md). [Policies](policies.md) has the
    rules of a run, and the [glossary](glossary.md) the terms. An optional field is nil where it is not known.]])
  return api:finish()
end

---@return string
function api_pages.library()
  local api = new_page("The Lua API", { "Profile", "Node", "Binary", "Sizes" }, function(name)
    return tables.contains(POLICY_TYPES, name) and "policy-api.md" or ""
  end)
  api.page:text([[
    This page lists every function of the module `preinline`, and then the [types](#types) of their arguments and
    results. Most commands' `--json` prints what their function returns. [The Lua library](library.md) is the
    introduction, and [the policy API](policy-api.md) has what a policy sees. `preinline.version` is the version, as a
    string.

    A type that ends in `?` may be nil. Given bad input, a function returns nil and a message.]])
  local is_listed = { version = true }
  for _, section in ipairs(SECTIONS) do
    api.page:heading(2, section[1])
    for _, name in ipairs({ table.unpack(section, 2) }) do
      is_listed[name] = true
      add_export(api, "preinline." .. name, preinline[name] --[[@as function|table]])
    end
  end
  for name in pairs(preinline) do
    assert(is_listed[name], ("preinline.%s is in none of the SECTIONS"):format(name))
  end
  return api:finish()
end

return api_pages
