-- Makes the completion scripts for bash and zsh.
--
-- argparse writes one function for each command. A function of ours chooses among them, since argparse's own
-- subcommands would inherit the options of the main command, and it has no place for a policy as the first word.
local cli = require("preinline.cli")
local policies = require("preinline.engine.policy")

local completion = {}

-- bash splits `--format=text` into three words, and the middle one is dropped. With no match, it completes files.
local BASH <const> = [=[
_preinline() {
    local typed=("${COMP_WORDS[@]:0:COMP_CWORD+1}") word
    local COMP_WORDS=() COMP_CWORD
    [[ ${typed[-1]} != = ]] || typed+=("")
    for word in "${typed[@]}"; do [[ $word == = ]] || COMP_WORDS+=("$word"); done
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) word=${COMP_WORDS[-1]}
    case $COMP_CWORD,${COMP_WORDS[1]},${COMP_WORDS[-2]},$word in
        *,--,*) COMPREPLY=($(compgen -c -- "$word")) ;;
        1,[^-]*) COMPREPLY=($(compgen -f -W "@COMMANDS@ @POLICIES@" -- "$word")) ;;
        *,--policy,* | [23],compare,[^-]*,[^-]* | 2,sweep,*,[^-]* | 2,tune,*,[^-]*)
            COMPREPLY=($(compgen -f -W "@POLICIES@" -- "$word"))
            ;;
        *)
            case ${COMP_WORDS[1]} in
                @COMMAND_PATTERN@) "_preinline_${COMP_WORDS[1]}" ;;
                *) _preinline_run ;;
            esac
            ;;
    esac
}

complete -F _preinline -o bashdefault -o default -o filenames preinline
]=]

local ZSH <const> = [=[
_preinline() {
  case $CURRENT,$words[2],$words[CURRENT-1],$PREFIX in
    *,--,*) _command_names -e ;;
    2,[^-]*) _alternative 'commands:command or policy:(@COMMANDS@ @POLICIES@)' 'files:policy file:_files' ;;
    *,--policy,* | [34],compare,[^-]*,[^-]* | 3,(sweep|tune),*,[^-]*)
      _alternative 'policies:policy:(@POLICIES@)' 'files:policy file:_files'
      ;;
    <->,(@COMMAND_PATTERN@),*)
      shift words
      ((CURRENT--))
      "_preinline_$words[1]"
      ;;
    *) _preinline_run ;;
  esac
}

_preinline "$@"
]=]

---Mends what argparse writes for each shell.
---@type table<string, fun(code: string): string>
local MENDS <const> = {
  -- bash's own completion of files copes with spaces in their names.
  bash = function(code)
    return (code:gsub('COMPREPLY=%(%$%(compgen %-f %-%- "%$cur"%)%)', "COMPREPLY=()"))
  end,
  -- A `=` after an option's name lets its value follow in the same word.
  zsh = function(code)
    return (
      code:gsub("(\n[^[\n]*)(%[[^\n]*%]: :)", function(names, rest)
        return names:gsub("%-%-[%w-]+", "%0=") .. rest
      end)
    )
  end,
}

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
    parts[i] = MENDS[shell](parser["get_" .. shell .. "_complete"](parser):match("_preinline_%l+%(%) {.*\n}\n"))
    subcommands[#subcommands + 1] = name ~= "run" and name or nil
  end
  parts[#parts + 1] = dispatcher:gsub("@([%u_]+)@", {
    COMMANDS = table.concat(subcommands, " "),
    COMMAND_PATTERN = table.concat(subcommands, "|"),
    POLICIES = table.concat(policies.shipped, " "),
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
