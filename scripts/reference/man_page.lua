-- Makes the man page preinline(1), in roff.
local commands = require("scripts.reference.commands")

local DESCRIPTION <const> = {
  "preinline makes C and C++ programs faster by profile-guided optimisation with clang. It samples a running program, "
    .. "makes a context-sensitive sample profile, decides which calls to inline, and writes the profile so that clang "
    .. "follows those decisions. The rules for deciding are a Lua file, called a policy.",
  "Start with `preinline optimize`, which takes all those steps on your project's own build.",
}

---@param text string
---@return string
local function escape(text)
  return (text:gsub("[\\'-]", { ["\\"] = "\\e", ["'"] = "\\(aq", ["-"] = "\\-" }):gsub("`(.-)`", "\\fB%1\\fR"))
end

---@return string
return function()
  local lines, list = {}, commands.list()
  local function request(name, argument)
    lines[#lines + 1] = argument and ('.%s "%s"'):format(name, escape(argument)) or "." .. name
  end
  local function text(line)
    lines[#lines + 1] = escape(line):gsub("^%.", "\\&.")
  end
  local function paragraphs(texts)
    for _, paragraph in ipairs(texts) do
      request("PP")
      text(paragraph)
    end
  end
  local function entries(group)
    for _, entry in ipairs(group.entries) do
      request("TP")
      request("B", entry.label)
      text(entry.help)
    end
  end

  lines[1] = ('.TH PREINLINE 1 "" "preinline %s" "User Commands"'):format(require("preinline").version)
  request("nh")
  request("ad l")
  request("SH", "NAME")
  text("preinline - profile-guided optimisation for clang, from samples")
  request("SH", "SYNOPSIS")
  for _, command in ipairs(list) do
    text(command.synopsis)
    request("br")
  end
  request("SH", "DESCRIPTION")
  paragraphs(DESCRIPTION)
  request("SH", "IN EVERY COMMAND")
  entries(commands.common_options())
  paragraphs(commands.CONVENTIONS)
  request("SH", "COMMANDS")
  for _, command in ipairs(list) do
    local definition = command.definition
    request("SS", "preinline " .. command.name)
    text(
      ("%s %s The manual has more in `%s`. For example:"):format(
        definition.summary,
        definition.details,
        definition.page
      )
    )
    request("PP")
    request("EX")
    text(definition.example)
    request("EE")
    for _, group in ipairs(command.groups) do
      paragraphs({ group.name .. ":" })
      request("RS 2")
      entries(group)
      request("RE")
    end
  end
  request("SH", "SEE ALSO")
  text("The manual is in `share/doc/preinline/docs` under the prefix, as in `/usr/share/doc/preinline/docs`.")
  text("Start at its `README.md`.")
  paragraphs({ "`clang`(1), `perf-record`(1), `llvm-profgen`(1), `llvm-profdata`(1)" })
  return table.concat(lines, "\n") .. "\n"
end
