-- Reads the LuaLS annotations of the library's source: the runs of `---` lines, and the function that follows each.
--
-- `lua-language-server --doc` exports them too, but it leaves out the functions of the module `preinline`, and writes
-- its own Markdown into the descriptions.
local files = require("preinline.base.files")

local annotations = {}

---A field, a parameter, a result, or one value of an alias. The name of an optional field or parameter ends in `?`.
---@class reference.Member
---@field name? string
---@field type string
---@field text string

---A class, an alias or a function.
---@class reference.Declaration
---@field name string
---@field text string
---@field members reference.Member[] The fields, the values or the parameters.
---@field parents? string A class's parents, as they are written.
---@field type? string What an alias stands for, if it does not list its values on lines of their own.
---@field results? reference.Member[]
---@field methods? reference.Declaration[]

---@class reference.Source
---@field types table<string, reference.Declaration>
---@field functions table<string, reference.Declaration> By `PATH:LINE`, and those of the C module by `core.NAME` too.

---Splits off the type at the start of a text. A space ends it, unless that is quoted, is in brackets, or follows `:`
---or `,`.
---@param text string
---@return string type
---@return string rest
local function split_type(text)
  local depth = 0
  local unquoted = text:gsub('"[^"]*"', function(literal)
    return ("_"):rep(#literal)
  end)
  for at, character in unquoted:gmatch("()(.)") do
    depth = depth + (character:find("[({<[]") and 1 or character:find("[)}>%]]") and -1 or 0)
    if character == " " and depth == 0 and not text:find("^[:,]", at - 1) then
      return text:sub(1, at - 1), text:sub(at + 1)
    end
  end
  return text, ""
end

---Joins each tag of a run of comment lines with the lines that continue it.
---@param lines string[] Without their `---`.
---@return string text What comes before the first tag.
---@return string[] tags
local function split_tags(lines)
  local parts = { "" }
  for _, line in ipairs(lines) do
    if line:find("^[@|]") then
      parts[#parts + 1] = line
    else
      parts[#parts] = parts[#parts] .. (line == "" and "\n\n" or " " .. line)
    end
  end
  return table.remove(parts, 1):match("^%s*(.*)"), parts
end

---@param text string
---@return reference.Member
local function named_member(text)
  local name, rest = text:match("^(%S+) (.*)")
  local type, description = split_type(rest)
  return { name = name, type = type, text = description }
end

---Adds what one run of comment lines declares.
---@param source reference.Source
---@param lines string[]
---@return reference.Declaration declaration The last that it declares, or else one for the function that follows.
local function read_block(source, lines)
  local text, tags = split_tags(lines)
  local current = { name = "", text = text, members = {}, results = {} }
  for _, tag in ipairs(tags) do
    local kind, rest = tag:match("^@?(%S+) ?(.*)")
    if kind == "class" or kind == "alias" then
      local name, more = rest:match("^([%w.]+):? ?(.*)")
      -- The files of meta/ each declare a part of one class.
      current = source.types[name] or { name = name, text = "", members = {}, methods = {} }
      source.types[name], current.text, text = current, current.text .. text, ""
      current[kind == "class" and "parents" or "type"] = more ~= "" and more or nil
    elseif kind == "|" then
      local value, description = split_type(rest)
      table.insert(current.members, { type = value, text = description:match("^#? ?(.*)") })
    elseif kind == "param" or kind == "field" and not rest:find("^package ") then
      table.insert(current.members, named_member(rest))
    elseif kind == "return" then
      local type, after = split_type(rest)
      local name, description = after:match("^(%S*) ?(.*)")
      table.insert(current.results, { name = name ~= "" and name or nil, type = type, text = description })
    end
  end
  return current
end

---@param source reference.Source
---@param path string
local function read_file(source, path)
  local block, number, class_of = {}, 0, {}
  for line in io.lines(path) do
    number = number + 1
    if line:find("^%-%-%-") then
      block[#block + 1] = line:sub(4)
    elseif block[1] then
      local declared, name = read_block(source, block), line:match("function ([%w_.:]+)%(")
      block = {}
      if name then
        local owner, method = name:match("^(%w+):(.*)")
        declared.name = method or name
        source.functions[path .. ":" .. number], source.functions[name] = declared, declared
        if class_of[owner] then
          table.insert(class_of[owner].methods, declared)
        end
      elseif declared.methods then
        class_of[line:match("^local (%w+) = ") or declared.name] = declared
      end
    end
  end
  read_block(source, block)
end

---Reads every Lua file below a folder.
---@param folder string
---@return reference.Source
function annotations.read(folder)
  local source = { types = {}, functions = {} }
  for _, path in ipairs(assert(files.expand({ folder }))) do
    if path:find("%.lua$") then
      read_file(source, path)
    end
  end
  return source
end

return annotations
