-- The shell script that measures one build. It needs nothing but a shell and the files beside it, and finds their
-- paths when it runs, since a runner may have moved them to another machine.
local extend = require("preinline.base.tables").extend
local flags = require("preinline.engine.flags")

local job = {}

-- Each line of the answer is short and carries the key, since jobs that run together share one pipe.
-- A job exits with 0 whatever its command did, or a runner might give up on the rest.
local SCRIPT <const> = [[
#!/bin/sh
# Measures the profile beside this file.
quote() {
  case $1 in
    *[!A-Za-z0-9_./=,-]*) printf "'%%s'" "$(printf %%s "$1" | LC_ALL=C sed "s/'/'\\\\''/g")" ;;
    *) printf %%s "$1" ;;
  esac
}
answer() { while IFS= read -r word; do printf 'preinline:%s %%.4000s\n' "$word"; done; }
profile=$(realpath -- "${0%%.sh}.prof") && forbid=$(realpath -- "${0%%.sh}.forbid") || exit 0
%sflags=%s
profile=$(quote "$profile")
output=$(sh -c %s </dev/null)
status=$?
{
  echo start
  printf '%%s\n' "$output" | tr -s ' \t\r' '\n\n\n' | LC_ALL=C grep -a =
  echo "exit $status"
} | answer
]]
local NEEDS_FORBID_FILE <const> = [[
[ -s "$forbid" ] || { printf 'start\nexit unequipped\n' | answer; exit 0; }
]]

-- What stands for each path in the flags. A path may hold a comma, so these do.
local PROFILE <const>, FORBID_FILE <const> = "/\0profile,", "/\0forbid,"

-- Calls `replace` with each placeholder. `${flags}` is the shell's own.
local function substitute(command, replace)
  return (
    command:gsub("(%$?)({%l*})", function(dollar, word)
      local value = (word == "{}" or (word == "{flags}" and dollar == "")) and replace(word)
      return value and dollar .. value
    end)
  )
end

---@param command string
---@param placeholder "{}"|"{flags}"
---@return boolean
function job.uses(command, placeholder)
  local found = false
  substitute(command, function(word)
    found = found or word == placeholder
  end)
  return found
end

local function in_quotes(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

local function flags_of(trial, binary, lto)
  -- The key is a digest of the profile and the prohibitions.
  local options = { profile = PROFILE, forbid_file = trial.forbid_file and FORBID_FILE, prohibitions = trial.key }
  local words = trial.path and flags.for_clang(extend(options, { binary = binary, lto = lto })) or {}
  for index, word in ipairs(words) do
    words[index] = ("$(quote %s)"):format((in_quotes(word):gsub("/\0(%l+),", [['"$%1"']])))
  end
  return '"' .. table.concat(words, " ") .. '"'
end

---What results depend on beside the build: the command, the form of the flags that it gets, and its kind of link.
---@param command string
---@param binary? preinline.Binary The profiled one.
---@param lto? boolean
---@return string
function job.identity(command, binary, lto)
  local words = job.uses(command, "{flags}") and flags.for_clang({ forbid_file = FORBID_FILE, binary = binary }) or {}
  return command .. table.concat(words) .. (lto and "\0lto" or "")
end

---@param command string
---@param trial preinline.Trial
---@param binary? preinline.Binary The profiled one.
---@param lto? boolean
---@return string
function job.script(command, trial, binary, lto)
  local has_flags = job.uses(command, "{flags}")
  return SCRIPT:format(
    trial.key,
    has_flags and trial.forbid_file and NEEDS_FORBID_FILE or "",
    has_flags and flags_of(trial, binary, lto) or "",
    substitute(in_quotes(command), function(word)
      return word == "{}" and [['"$profile"']] or [['"$flags"']]
    end)
  )
end

return job
