-- Builds a page of the manual in Markdown, wrapped as the hand-written pages are.
local markdown = {}

local WIDTH <const> = 120

---Breaks text at spaces, but not inside `code`, and not before a word that would start a list or a heading.
---@param text string
---@param first string What the first line starts with. The others get as many spaces.
---@return string
local function wrap(text, first)
  local protected = text:gsub("`[^`]*`", function(code)
    return #code < WIDTH // 2 and code:gsub(" ", "\0") or code
  end)
  protected = protected:gsub(" ([-+*#>] )", "\0%1"):gsub(" (%d+[.)] )", "\0%1")
  local lines = {}
  for word in protected:gmatch("%S+") do
    if lines[1] and utf8.len(lines[#lines] .. word) < WIDTH then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      lines[#lines + 1] = (lines[1] and (" "):rep(#first) or first) .. word
    end
  end
  return (table.concat(lines, "\n"):gsub("\0", " "))
end

---@class reference.Page
---@field package blocks string[]
local Page = {}
Page.__index = Page

---@param level integer
---@param title string
function Page:heading(level, title)
  table.insert(self.blocks, ("#"):rep(level) .. " " .. title)
end

---Adds each of the text's paragraphs, which blank lines separate.
---@param text string
function Page:text(text)
  for paragraph in (text .. "\n\n"):gmatch("%s*(%S.-)\n\n") do
    table.insert(self.blocks, wrap(paragraph, ""))
  end
end

---@param items string[]
function Page:list(items)
  local wrapped = {}
  for i, item in ipairs(items) do
    wrapped[i] = wrap(item, "- ")
  end
  self.blocks[#self.blocks + 1] = wrapped[1] and table.concat(wrapped, "\n")
end

---@param language string
---@param code string
function Page:code(language, code)
  table.insert(self.blocks, ("```%s\n%s\n```"):format(language, code))
end

---@return string
function Page:finish()
  return table.concat(self.blocks, "\n\n") .. "\n"
end

---@param title string
---@param source string What a contributor must edit to change the page.
---@return reference.Page
function markdown.page(title, source)
  local warning = ("<!-- `make reference` writes this page from %s. -->"):format(source)
  return setmetatable({ blocks = { "# " .. title, warning } }, Page)
end

return markdown
