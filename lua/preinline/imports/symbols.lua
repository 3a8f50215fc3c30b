-- Reads which functions one module (a translation unit) defines and declares. `preinline imports` and
-- `preinline merge --symbols` need the two lists, since clang loads only the part of a profile that a module names.
--
-- The input is the output of `nm` in its BSD or POSIX format, a list of names, an ELF object or textual LLVM IR, and
-- its content shows which. Names are made canonical, as LLVM does before it looks a function up in a profile: suffixes
-- such as `.llvm.N` are dropped. Scripts get this table as `preinline.symbols`.
local aliases = require("preinline.imports.aliases")
local core = require("preinline.core")
local files = require("preinline.base.files")

local symbols = {}

---The functions that one module defines and uses.
---@class preinline.Symbols
---@field defined string[] The functions whose bodies are in the module.
---@field declared? string[] The names that it uses without defining them.
---@field aliases? table<string, string> From IR: the function that each alias stands for.
---@field routes? preinline.Route[] From IR: the calls that do not name their callee as a profile does.

-- Whether each of nm's symbol types defines or declares a function. Symbols of any other type are ignored.
local KIND_OF_LETTER <const> =
  { T = "defined", t = "defined", W = "defined", i = "defined", U = "declared", w = "declared" }

local MAX_LINE_BYTES <const> = 1 << 20

-- The errors for files that a user may well give by mistake. UNSUPPORTED has them by the file's magic number.
local BITCODE <const> = "this is LLVM bitcode; give the output of `llvm-nm` or `llvm-dis` for it"
local ARCHIVE <const> = "this is an archive of several modules; give one object, or the output of `nm` for it"
local UTF16 <const> = "this is UTF-16 text; save it as UTF-8"
local UNSUPPORTED <const> = {
  ["BC\xc0\xde"] = BITCODE,
  ["\xde\xc0\x17\x0b"] = BITCODE,
  ["!<arch>"] = ARCHIVE,
  ["!<thin>"] = ARCHIVE,
  ["\xff\xfe"] = UTF16,
  ["\xfe\xff"] = UTF16,
}

symbols.canonical = core.canonical_name

---Lists every name that a profile may use for the module's functions, for `preinline.read`'s `functions`.
---@param module preinline.Symbols
---@return string[]
function symbols.names(module)
  local names, seen = {}, {}
  for _, list in ipairs({ module.defined, module.declared or {} }) do
    for _, symbol in ipairs(list) do
      for _, name in ipairs({ symbols.canonical(symbol), symbols.canonical(symbol, true) }) do
        if not seen[name] then
          seen[name] = true
          names[#names + 1] = name
        end
      end
    end
  end
  return names
end

---Whether a field can be an address or a size. Bitcode has no addresses, so llvm-nm prints dashes for them.
local function is_number(field)
  return field ~= nil and field:find("^[%x-]+$") ~= nil
end

local function is_letter(field)
  return field ~= nil and field:find("^[%a?-]$") ~= nil
end

---Matches `[address [size]] letter name`, nm's default format. A number must have eight digits or more, since a type
---letter such as `b` is a hexadecimal digit too. Returns the letter and the name, or nothing.
local function match_bsd(fields)
  local at = 1
  while at < 3 and is_number(fields[at]) and #fields[at] >= 8 do
    at = at + 1
  end
  if is_letter(fields[at]) and fields[at + 1] then
    return fields[at], table.concat(fields, " ", at + 1)
  end
end

---Matches `name letter [address [size]]`, the format of `nm -P`. Only an undefined symbol (U, w or v) has no address.
---Returns the letter and the name, or nothing.
local function match_posix(fields)
  for at = math.max(2, #fields - 2), #fields do
    local rest_fits = is_number(fields[at + 1] or "0") and is_number(fields[at + 2] or "0")
    if is_letter(fields[at]) and rest_fits and (at < #fields or fields[at]:find("[Uwv]")) then
      return fields[at], table.concat(fields, " ", 1, at - 1)
    end
  end
end

---Returns nm's letter and the name from a line in either format, or nothing. A bare name counts as defined.
local function match_symbol(line)
  local fields = {}
  for field in line:gmatch("%S+") do
    fields[#fields + 1] = field
  end
  if #fields == 1 then
    return "T", fields[1]
  end
  local letter, name = match_bsd(fields)
  -- `f U` fits both formats, but the default format would have indented the line.
  local posix_undefined = line:find("^[^%sTUW] [Uwv]%s*$")
  if name and not name:find(" ") and not posix_undefined then
    return letter, name
  end
  local posix_letter, posix_name = match_posix(fields)
  return posix_letter or letter, posix_name or name
end

---Whether a line is blank, a comment, a file's heading, or nm's remark on a file without symbols.
local function has_no_symbol(line)
  return not line:find("%S") or line:find("^%s*#") or line:find(":%s*$") or line:find(": no symbols%s*$")
end

---Drops the source position that `nm -l` appends, and the file name that `nm -A` puts first.
local function strip_locations(line)
  line = line:match("^([^\t]*%S)\t[^\t]*:%d+%s*$") or line
  return line:match("^%S*[^%s:]:(%s.*)") or line:match("^%S*[^%s:]:(%x%x%x%x%x%x%x%x+ .*)") or line
end

local function is_demangled(name)
  return name:find("[(<]") or name:find("::", 1, true)
end

local function is_objective_c(name)
  return name:find("^[+-]%[.*%]$")
end

---Returns the line's kind ("defined", "declared" or "other") and its name, or nil and the problem.
local function read_line(line)
  if #line > MAX_LINE_BYTES then
    return nil, "the line is longer than 1 MiB"
  elseif line:find("[\0-\8\14-\31]") then
    return nil, "this is neither text nor an ELF object"
  elseif has_no_symbol(line) then
    return "other"
  end
  local letter, name = match_symbol(strip_locations(line))
  if name and is_objective_c(name) then
    return KIND_OF_LETTER[letter] or "other", name
  elseif is_demangled(name or line) then
    return nil, "the name is demangled, but profiles hold mangled names; run `nm` without -C"
  elseif name and not KIND_OF_LETTER[letter] then
    return "other"
  elseif not name or name:find("[ |]") or name:find(":%d+$") then
    return nil, "expected one name, or a line of `nm` in its default or POSIX format"
  end
  return KIND_OF_LETTER[letter], name
end

-- Reads nm's output or a list of names. Returns the defined and the declared names, or nil and a message.
local function read_text(text, label)
  local lists, number = { defined = {}, declared = {}, other = {} }, 0
  for line in text:gmatch("([^\n]*)\n?") do
    number = number + 1
    local kind, name = read_line(line)
    if not kind then
      return nil, ("%s:%d: %s"):format(label, number, name)
    end
    lists[kind][#lists[kind] + 1] = name
  end
  return lists.defined, lists.declared
end

local function unescape(digits)
  return string.char(tonumber(digits, 16))
end

---Returns the canonical name of an IR global, given the text after its `@`. The name may be quoted, with escapes. A
---leading `\01` only tells LLVM not to add a prefix, and is not part of the name.
local function ir_name(rest)
  local quoted = rest:match('^"([^"]+)"')
  return symbols.canonical(quoted and quoted:gsub("^\\01", ""):gsub("\\(%x%x)", unescape) or rest:match("^[%w_.$-]*"))
end

---Scans textual IR for definitions, declarations, aliases and calls. Unlike nm, the IR shows the bodies that are there
---only to be inlined: C99 `inline` functions and extern templates.
local function read_ir(text)
  local lists, targets, calls, callees = { define = {}, declare = {} }, {}, {}, {}
  for start, rest in text:gmatch("\n([^\n@]*)@([^\n]*)") do
    local keyword = start:match("^(de%l+) ")
    local target = start == "" and rest:find(" alias ", 1, true) and rest:match(" @(.*)")
    if target then
      targets[ir_name(rest)] = ir_name(target)
    elseif lists[keyword] and not rest:find("^llvm%.") then
      table.insert(lists[keyword], ir_name(rest))
      callees = {}
      calls[#calls + 1] = { caller = ir_name(rest), callees = callees }
    elseif start:find(" call ", 1, true) or start:find(" invoke ", 1, true) then
      callees[#callees + 1] = ir_name(rest)
    end
  end
  return lists.define, lists.declare, aliases.from_ir(targets, calls)
end

---Detects the format. Returns the defined names, the declared names and, for IR, a table of aliases and routes; or else
---nil and a message.
local function read_lists(bytes, label)
  for magic, problem in pairs(UNSUPPORTED) do
    if bytes:sub(1, #magic) == magic then
      return nil, label .. ": " .. problem
    end
  end
  if bytes:sub(1, 4) ~= "\127ELF" then
    local text = bytes:gsub("^\xef\xbb\xbf", ""):gsub("\r\n?", "\n")
    if text:find("^%s*; ModuleID = ") then
      return read_ir(text)
    end
    return read_text(text, label)
  end
  local defined, declared = core.object_symbols(bytes)
  return defined, defined and declared or label .. ": " .. declared
end

---Whether a profile could hold this name.
local function is_valid(name)
  return #name <= MAX_LINE_BYTES and name:find("^[^\0\r\n]+$")
end

---Returns the canonical names of a list, in its order, without those in the set `seen`, to which it adds them.
local function new_names(list, seen)
  local names = {}
  for _, symbol in ipairs(list) do
    -- A linked file adds a version, as in `puts@GLIBC_2.2.5`. Microsoft's names start with `?` and hold `@` anyway.
    local name = symbols.canonical(symbol:match("^([^?@][^@]*)@") or symbol)
    if not seen[name] and is_valid(name) then
      seen[name] = true
      names[#names + 1] = name
    end
  end
  return names
end

---Like `symbols.read`, for the contents of a file.
---@param bytes string
---@param label? string The file's name in messages.
---@return preinline.Symbols? module
---@return string? message
function symbols.parse(bytes, label)
  local defined, declared, more = read_lists(bytes, label or "symbols")
  if not defined then
    return nil, declared --[[@as string]]
  end
  local seen = {}
  defined = new_names(defined, seen)
  more = more or {}
  return { defined = defined, declared = new_names(declared, seen), aliases = more.aliases, routes = more.routes }
end

---Reads `nm` or `llvm-nm` output, an ELF object, textual IR, or a list with one defined name on each line.
---@param path string `-` is standard input.
---@return preinline.Symbols? module
---@return string? message
function symbols.read(path)
  local bytes, message = files.read(path)
  if not bytes then
    return nil, message
  end
  return symbols.parse(bytes, files.label(path))
end

return symbols
