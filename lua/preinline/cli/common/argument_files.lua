-- `@FILE` stands for the words in FILE, as it does for LLVM's tools.
local console = require("preinline.cli.common.console")
local core = require("preinline.core")
local files = require("preinline.base.files")

local argument_files = {}

---Blanks part words unless they are quoted, a backslash protects any character, and an empty word counts for nothing.
---@param content string
---@param path string
---@return string[]
local function split(content, path)
  local words, pieces, quote, quote_at, at = {}, {}, nil, 0, 1
  while at <= #content + 1 do
    local plain, mark, after = content:match("^([^%s\\\"']*)(.?)()", at)
    pieces[#pieces + 1] = plain
    if mark == "\\" and after <= #content then
      pieces[#pieces + 1], after = content:sub(after, after), after + 1
    elseif mark == quote then
      quote = nil
    elseif quote or mark == "\\" then
      pieces[#pieces + 1] = mark
    elseif mark == '"' or mark == "'" then
      quote, quote_at = mark, after - 1
    else
      local word = table.concat(pieces)
      words[#words + 1], pieces = word ~= "" and word or nil, {}
    end
    at = mark == "" and after + 1 or after
  end
  if quote then
    local _, breaks = content:sub(1, quote_at):gsub("\n", "")
    console.fail(("%s:%d: the quote is never closed"):format(path, breaks + 1))
  end
  return words
end

---Iterates over the words and those of the files that they name. The iterator takes `true` for an option's value, which
---is never such a name. Nor is a word that is the name of a file itself.
---@param words string[]
---@return fun(is_value?: boolean): string?
function argument_files.words(words)
  local open = { { words = words, taken = 0 } }
  local function enter(path)
    for i = 2, #open do
      if open[i].path == path or core.same_file(open[i].path, path) then
        console.fail(("%s: the file of arguments includes itself"):format(path))
      end
    end
    local content = console.check(files.read_text(path, "a file of arguments"))
    open[#open + 1] = { path = path, words = split(content, path), taken = 0 }
  end
  return function(is_value)
    while open[1] do
      local source = open[#open]
      source.taken = source.taken + 1
      local word = source.words[source.taken]
      local path = word and not is_value and word:match("^@(.+)")
      if not word then
        open[#open] = nil
      elseif path and not core.exists(word) and core.exists(path) then
        enter(path)
      else
        return word
      end
    end
  end
end

return argument_files
