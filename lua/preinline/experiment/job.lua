-- Generates the job that measures one build of an experiment: a shell script around the user's `--measure` command. A
-- build is a profile (`.prof`), with its prohibitions: the calls that clang must not inline, in an LLVM inline replay
-- file (`.forbid`). A trial is the measurer's record of one build. experiment/measurer.lua stores the jobs, hands them
-- to a runner such as xargs, and reads their output.
--
-- The script puts the profile's path in place of `{}` and clang's flags in place of `{flags}`, runs the command, and
-- prints the words of its output that may be figures (`name=number`). A runner may copy a job to another machine. So
-- the script needs only a shell and the `.prof` and `.forbid` files beside it, and resolves their paths when it runs.
local extend = require("preinline.base.tables").extend
local flags = require("preinline.engine.flags")

local job = {}

-- The template of a job. It prints `start`, each word that has an `=`, and `exit STATUS`, a line for each. Parallel
-- jobs share one pipe, so each line carries the build's key (its digest), and a word is cut at 4,000 bytes, so that the
-- line fits the 4,096 that a Linux pipe writes atomically. A job exits with 0 whatever its command did, or a runner
-- might abandon the other jobs. If it cannot resolve its paths, it exits with 0 and prints no result, which the
-- measurer counts as a failure.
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
-- The check that a job makes if its build has an inline replay file, which a runner may have failed to copy. If the
-- file is missing or empty, the job reports the status `unequipped`, and skips the command.
local NEEDS_FORBID_FILE <const> = [[
[ -s "$forbid" ] || { printf 'start\nexit unequipped\n' | answer; exit 0; }
]]

-- These placeholders stand for the two paths while the flags are built, and `flags_of` replaces them with the script's
-- variables. The NUL makes them unlike any real text. Each has a comma, because a real path may: engine/flags.lua then
-- passes the path to the linker with `-Xlinker`, and not with `-Wl,`, which would split it.
local PROFILE <const>, FORBID_FILE <const> = "/\0profile,", "/\0forbid,"

---Replaces each `{}` and `{flags}` with the result of `replace`, unless that is nil. `${flags}` is a shell variable,
---and stays.
local function substitute(command, replace)
  return (
    command:gsub("(%$?)({%l*})", function(dollar, word)
      local value = (word == "{}" or (word == "{flags}" and dollar == "")) and replace(word)
      return value and dollar .. value
    end)
  )
end

---Whether the command contains the placeholder.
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

---Quotes a text for the shell. The quotes are always there, so that a caller can splice `'"$name"'` into the result.
local function in_quotes(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

---Returns a shell expression for clang's flags, in which the paths are the script's variables.
local function flags_of(trial, binary, lto)
  -- The flags carry a hash of `prohibitions`, so that a changed replay file defeats build caches. The trial's key
  -- changes whenever that file does, so it can stand in for the file's text.
  local options = { profile = PROFILE, forbid_file = trial.forbid_file and FORBID_FILE, prohibitions = trial.key }
  local words = trial.path and flags.for_clang(extend(options, { binary = binary, lto = lto })) or {}
  for index, word in ipairs(words) do
    words[index] = ("$(quote %s)"):format((in_quotes(word):gsub("/\0(%l+),", [['"$%1"']])))
  end
  return '"' .. table.concat(words, " ") .. '"'
end

---Returns a text that identifies how builds are measured: the command, the form of its flags, and whether it uses LTO.
---A digest of the text names the results' folder, so a change to the text's form would orphan the results that users
---have stored.
---@param command string
---@param binary? preinline.Binary The profiled binary.
---@param lto? boolean
---@return string
function job.identity(command, binary, lto)
  local words = job.uses(command, "{flags}") and flags.for_clang({ forbid_file = FORBID_FILE, binary = binary }) or {}
  return command .. table.concat(words) .. (lto and "\0lto" or "")
end

---Returns the text of the job for one trial.
---@param command string
---@param trial preinline.Trial
---@param binary? preinline.Binary The profiled binary.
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
