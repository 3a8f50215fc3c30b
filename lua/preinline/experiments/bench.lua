-- Measures profiles with the user's command. All state is in files, so that a sweep can resume:
--
--   STATE/COMMAND/KEY.prof     a profile; COMMAND and KEY are digests of the command and of the profile's bytes
--   STATE/COMMAND/KEY.sh       its job, which needs nothing but a shell and the profile beside it
--   STATE/COMMAND/KEY.result   what a successful job measured
--
-- A runner gets the path of one job on each line of its input. A job answers on its standard output, which runners
-- carry back from other machines, and only this module writes results.
local core = require("preinline.core")
local files = require("preinline.files")
local shell = require("preinline.experiments.shell")

local DEFAULT_STATE <const> = ".preinline-state"
local KEY_DIGITS <const> = 20

-- Each line of the answer is short and carries the key, since jobs that run together share one pipe.
-- A job exits with 0 whatever its command did, or a runner might give up on the rest.
local JOB <const> = [[
#!/bin/sh
# Measures the profile beside this file.
profile=$(realpath -- "${0%%.sh}.prof") || exit 0
case $profile in
  *[!A-Za-z0-9_./-]*) profile="'$(printf %%s "$profile" | sed "s/'/'\\\\''/g")'" ;;
esac
output=$(sh -c %s </dev/null)
status=$?
{
  echo start
  printf '%%s\n' "$output" | tr -s ' \t\r' '\n\n\n' | LC_ALL=C grep -a =
  echo "exit $status"
} | while IFS= read -r word; do printf 'preinline:%s %%.4000s\n' "$word"; done
]]

---@class preinline.MeasureOptions
---@field command string A shell command that prints `name=number` pairs; `{}` stands for the profile's path.
---@field jobs? integer How many commands run at once. Default 1.
---@field runner? string A shell command that runs each line of its input, in place of xargs.
---@field state? string The folder for profiles and results. Default `.preinline-state`.
---@field fresh? boolean Ignore stored results.
---@field maximize? string[] The figures of which more is better.
---@field format? string As for profile:write.
---@field layout? string "nested", the default, or "contexts".

---@class preinline.Trial One distinct profile.
---@field path string
---@field key string
---@field measured? table<string, number>
---@field error? string
---@field resumed? boolean The figures come from an earlier sweep.
---@field ignored? string[] Words that looked like figures, but were not.

---@class preinline.Bench
---@field private options preinline.MeasureOptions
---@field private folder string
---@field private by_key table<string, preinline.Trial>
---@field trials preinline.Trial[]
local Bench = {}
Bench.__index = Bench

local function key_of(bytes)
  return core.digest(bytes):sub(1, KEY_DIGITS)
end

local function decimal(text)
  local number = text:find("^[-+]?[%d.]+[eE]?[-+]?%d*$") and tonumber(text)
  return number and math.abs(number) < math.huge and number or nil
end

-- Returns the figures, or nil if there is none, and the words that only nearly were figures, such as `time=3s`.
local function read_figures(words)
  local figures, ignored = {}, {}
  for _, word in ipairs(words) do
    -- A comma may part two pairs, but `size=1,234` must not be read as 1.
    for pair in word:gsub("^\u{FEFF}", ""):gsub("[,;]$", ""):gsub("[,;]([A-Za-z_])", " %1"):gmatch("[^ ]+") do
      local name, value = pair:match("^([A-Za-z_][A-Za-z0-9_.:/-]*)=(.*)$")
      if name and decimal(value) then
        figures[name] = decimal(value)
      elseif name and value:find("^[-+.]?%d") then
        ignored[#ignored + 1] = pair
      end
    end
  end
  return next(figures) and figures or nil, ignored
end

-- A result is the job's words and a last line that shows it to be whole.
local function stored_figures(path)
  local text = files.read(path)
  local body = text and text:match("^(.*\n)end\n$")
  local words = {}
  for word in (body or ""):gmatch("[^\n]+") do
    words[#words + 1] = word
  end
  return (read_figures(words))
end

---@private
function Bench:file(name)
  return self.folder .. "/" .. name
end

---Writes the profile, unless an equal one was added before.
---@param profile preinline.Profile
---@return preinline.Trial? trial
---@return string? message
function Bench:add(profile)
  local options = self.options
  local bytes, message = profile:serialize({ format = options.format })
  if not bytes then
    return nil, message
  end
  local key = key_of(bytes)
  if not self.by_key[key] then
    local trial = { key = key, path = self:file(key .. ".prof") }
    local written, failure = core.write_file(trial.path, bytes)
    if not written then
      return nil, failure
    end
    trial.measured = not options.fresh and stored_figures(self:file(key .. ".result")) or nil
    trial.resumed = trial.measured and true
    self.by_key[key], self.trials[#self.trials + 1] = trial, trial
  end
  return self.by_key[key]
end

---Writes the jobs and their list, and returns the shell command that runs them.
---@private
---@param waiting preinline.Trial[]
---@return string? command
---@return string? message
function Bench:prepare(waiting)
  local options, lines = self.options, {}
  local command = "'" .. options.command:gsub("'", [['\'']]):gsub("{}", [['"$profile"']]) .. "'"
  for index, trial in ipairs(waiting) do
    local job = self:file(trial.key .. ".sh")
    local written, message = core.write_file(job, JOB:format(command, trial.key))
    if not written then
      return nil, message
    end
    os.remove(self:file(trial.key .. ".result"))
    lines[index] = shell.quote(job) .. "\n"
  end
  -- The list is named after its content, so that sweeps can share a folder.
  local text = table.concat(lines)
  local list = self:file(key_of(text) .. ".jobs")
  local written, message = core.write_file(list, text)
  if not written then
    return nil, message
  end
  local runner = options.runner or ("xargs -n 1 -P %d sh"):format(options.jobs or 1)
  return ("exec <%s && xargs chmod +x <%s && sh -c %s"):format(
    shell.quote(list),
    shell.quote(list),
    shell.quote(runner)
  )
end

---@private
function Bench:settle(trial, words, status)
  local figures, ignored = read_figures(words)
  trial.ignored = ignored
  if status ~= "0" then
    trial.error = "the command exited with status " .. status
  elseif not figures then
    trial.error = "the command printed no name=number"
  else
    trial.measured, trial.error = figures, nil
    return core.write_file(self:file(trial.key .. ".result"), table.concat(words, "\n") .. "\nend\n")
  end
  return true
end

---Measures each profile that has no stored result. A failure is left in its trial's `error`.
---@param on_done fun(trial: preinline.Trial, done: integer, total: integer)
---@param note fun(text: string)
---@return true? ok
---@return string? message
function Bench:run(on_done, note)
  local waiting = {}
  for _, trial in ipairs(self.trials) do
    waiting[#waiting + 1] = not trial.measured and trial or nil
  end
  if #waiting == 0 then
    return true
  end
  local command, message = self:prepare(waiting)
  if not command then
    return nil, message
  end

  local pipe <close> = assert(io.popen(command))
  local words, done = {}, 0
  for line in pipe:lines() do
    local key, word = line:match("preinline:(%x+) (.-)\r?$")
    local trial = self.by_key[key]
    if not trial then
      note("the runner said: " .. line)
    elseif word == "start" then
      words[key] = {}
    elseif words[key] and word:find("^exit %d+$") then
      local saved, failure = self:settle(trial, words[key], word:match("%d+"))
      if not saved then
        note("a result will not survive this sweep: " .. failure)
      end
      words[key], done = nil, done + 1
      on_done(trial, done, #waiting)
    elseif words[key] then
      table.insert(words[key], word)
    end
  end

  local _, how, status = pipe:close()
  for _, trial in ipairs(waiting) do
    if not trial.measured and not trial.error then
      trial.error = ("the runner ended (%s %d) with no result for it"):format(how, status)
    end
  end
  return true
end

---@param options preinline.MeasureOptions
---@return preinline.Bench? bench
---@return string? message
local function open(options)
  local state = options.state or DEFAULT_STATE
  if state == "" or state:find("%c") then
    return nil, "the state folder needs a name with no control characters"
  end
  -- With `./`, a shell takes a job's path as a command, and no tool takes it as an option.
  local folder = (state:find("^%.?/") and "" or "./") .. state:gsub("/+$", "") .. "/" .. key_of(options.command)
  if not os.execute("mkdir -p " .. shell.quote(folder)) then
    return nil, state .. ": cannot make the state folder"
  end
  local written, message = core.write_file(folder .. "/.gitignore", "*\n")
  if not written then
    return nil, message
  end
  local bench = { options = options, folder = folder, trials = {}, by_key = {} }
  return (setmetatable(bench, Bench))
end

return { open = open }
