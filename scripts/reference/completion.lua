-- Makes the completion scripts for bash and zsh.
--
-- argparse writes one function for each command. A function of ours chooses among them, since argparse's own
-- subcommands would inherit the options of the main command, and it has no place for a policy as the first word.
local cli = require("preinline.cli")
local policies = require("preinline.engine.policy")

local completion = {}

local BASH <const> = [[
_preinline() {
    case "$COMP_CWORD,${COMP_WORDS[1]}" in
        1,-*) _preinline_run ;;
        1,*) COMPREPLY=($(compgen -f -W "@FIRST_WORDS@" -- "${COMP_WORDS[1]}")) ;;
        *)
            case ${COMP_WORDS[1]} in
                @COMMANDS@) "_preinline_${COMP_WORDS[1]}" ;;
                *) _preinline_run ;;
            esac
            ;;
    esac
}

complete -F _preinline -o bashdefault -o default -o filenames preinline
]]

local ZSH <const> = [=[
_preinline() {
  if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
    _alternative 'commands:command or policy:(@FIRST_WORDS@)' 'files:policy file:_files'
    return
  fi
  case $words[2] in
    @COMMANDS@)
      shift words
      ((CURRENT--))
      "_preinline_$words[1]"
      ;;
    *) _preinline_run ;;
  esac
}

_preinline "$@"
]=]

---@param shell "bash"|"zsh"
---@param dispatcher string
---@return string
local function script(shell, dispatcher)
  local parts, subcommands = {}, {}
  for i, name in ipairs(cli.NAMES) do
    local parser, shown = cli.own_parser(name), {}
    cli.add_common_options(parser)
    for _, option in ipairs(parser._options) do
      shown[#shown + 1] = not option._hidden and option or nil
    end
    parser:name("preinline_" .. name)._options = shown
    -- Only the function is wanted, and not the lines around it that register it.
    parts[i] = assert(parser["get_" .. shell .. "_complete"](parser):match("_preinline_%l+%(%) {.*\n}\n"))
    subcommands[#subcommands + 1] = name ~= "run" and name or nil
  end
  parts[#parts + 1] = dispatcher:gsub("@([%u_]+)@", {
    COMMANDS = table.concat(subcommands, "|"),
    FIRST_WORDS = table.concat(subcommands, " ") .. " " .. table.concat(policies.shipped, " "),
  })
  return table.concat(parts, "\n")
end

---@return string
function completion.bash()
  return script("bash", BASH)
end

---@return string
function completion.zsh()
  return "#compdef preinline\n\n" .. script("zsh", ZSH)
end

return completion
