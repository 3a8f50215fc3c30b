-- Makes docs/reference/commands.md.
local commands = require("scripts.reference.commands")
local markdown = require("scripts.reference.markdown")

---`--help` is plain text, so what Markdown would take for its own is escaped, and options and quotations become code.
---@param help string
---@return string
local function from_help(help)
  local coded = help:gsub("%f[^%s(]'([^'`]*)'", "`%1`"):gsub("%f[^%s\0](%-%-%l[%l%d-]*)", "`%1`")
  return (
    ("`" .. coded .. "`")
      :gsub("`([^`]*)`", function(prose)
        return "`" .. prose:gsub("[*<_]", "\\%0") .. "`"
      end)
      :sub(2, -2)
  )
end

---@param page reference.Page
---@param group reference.Group
local function add_entries(page, group)
  local items = {}
  for i, entry in ipairs(group.entries) do
    items[i] = ("`%s`: %s"):format(entry.label, from_help(entry.help))
  end
  page:list(items)
end

---@return string
return function()
  local page, list, index = markdown.page("Commands", "lua/preinline/cli"), commands.list(), {}
  page:text(
    "This page lists every command and option, as `--help` and `man preinline` do. The [glossary](glossary.md) "
      .. "explains their terms."
  )
  for i, command in ipairs(list) do
    local anchor = command.name:lower():gsub(" ", "-")
    index[i] = ("[`preinline %s`](#%s): %s"):format(command.name, anchor, command.definition.summary)
  end
  page:list(index)
  page:heading(2, "In every command")
  add_entries(page, commands.common_options())
  page:text(table.concat(commands.CONVENTIONS, "\n\n"))
  for _, command in ipairs(list) do
    local definition = command.definition
    page:heading(2, command.name)
    page:code("text", command.synopsis)
    page:text(("%s %s"):format(definition.summary, from_help(definition.details)))
    page:text(("The manual has more in [%s](../%s). For example:"):format(definition.page, definition.page))
    page:code("sh", definition.example)
    for _, group in ipairs(command.groups) do
      page:text(("**%s**"):format(group.name))
      add_entries(page, group)
    end
  end
  return page:finish()
end
