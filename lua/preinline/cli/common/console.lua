-- Prints for the commands, and ends them on a failure. Results go to standard output, and notes, warnings and errors to
-- standard error. If an output file is standard output itself, the results move to standard error too.
--
-- The module also implements `--strict`, under which any warning fails the command. Output files are then held back
-- until the command has succeeded, so that a failure leaves the old files as they were. A process runs one command, so
-- this state is kept in the module's locals.
local core = require("preinline.core")
local text = require("preinline.base.text")

local console = {}

-- The keys in `args` of the options that name a file to write.
console.OUTPUTS = { "output", "forbid_file", "log", "report" }

-- The messages that were noted with `is_final`, and that are never printed again.
---@type table<string, boolean?>
local final_notes = {}
---@type string[]
local notes_so_far = {}
local warnings, is_strict = 0, false
-- Under `--strict`, these lists have the path of each output, and the handle whose commit puts the new file in place.
---@type string[], preinline.Output[]
local withheld_paths, pending_outputs = {}, {}
local prints_json = false
-- The stream that gets the results: standard output, unless an output file is written there.
---@type "output"|"error"
local result_stream = "output"

---The error value for a failure that the user can fix. Any other error is a bug, and gets a traceback.
---@class preinline.cli.Failure
---@field status integer
---@field message string

---Ends the command with status 1, for bad input.
---@param message string
function console.fail(message)
  error({ status = 1, message = message })
end

---Ends the command with status 2, for wrong arguments.
---@param message string
function console.usage(message)
  error({ status = 2, message = message })
end

---Like `assert`, for a library call that returns `nil, message`.
---@generic T
---@param value T?
---@param message? string
---@return T
function console.check(value, message)
  if not value then
    console.fail(message or "failed")
  end
  return value
end

---Calls `console.usage` if there is a problem.
---@param problem? string
function console.check_usage(problem)
  if problem then
    console.usage(problem)
  end
end

---Prints a line to standard error, after erasing the progress meter, which `core.progress` does when it gets no label.
---A write error is ignored, since there is nowhere to report it.
local function print_message(message)
  core.progress()
  core.write_stream("error", "preinline: " .. text.message(message) .. "\n")
end

---Prints a message to standard error, and keeps it for the JSON output. A message that starts with neither "warning: "
---nor "error: " is labelled as a note.
---@param message string
---@param is_final? boolean If a later step of the command gives the same message, it is not printed again.
function console.note(message, is_final)
  if final_notes[message] then
    return
  end
  final_notes[message] = is_final
  notes_so_far[#notes_so_far + 1] = message
  warnings = warnings + (message:find("^warning: ") and 1 or 0)
  local kind = (message:find("^warning: ") or message:find("^error: ")) and "" or "note: "
  print_message(kind .. message)
end

---Calls `console.note` for each message.
---@param messages string[]
---@param is_final? boolean
function console.note_all(messages, is_final)
  for _, message in ipairs(messages) do
    console.note(message, is_final)
  end
end

---Prints a line on a long job's progress, which is left out of the JSON output. The line stays on the screen, unlike
---the meter of `core.progress`.
---@param message string
function console.progress(message)
  print_message("note: " .. message)
end

---Prints a note or a line of progress. This is the `on_note` callback of the library's long jobs.
---@param message string
---@param is_progress? boolean
function console.note_or_progress(message, is_progress)
  (is_progress and console.progress or console.note)(message)
end

---An inlining policy is the user's Lua code, and may call `print` or `io.write`. This function sends that text to
---standard error, so that it cannot corrupt a profile or JSON on standard output.
local function redirect_policy_output()
  io.output(io.stderr)
  rawset(io, "stdout", io.stderr)
  rawset(_G, "print", function(...)
    local words = table.pack(...)
    for i = 1, words.n do
      words[i] = tostring(words[i])
    end
    core.write_stream("error", table.concat(words, "\t") .. "\n")
  end)
end

---Applies `--strict`, `--json` and the output options. cli/init.lua calls this before the command runs.
---@param args table
function console.begin(args)
  is_strict, prints_json = args.strict or false, args.json or false
  for _, option in ipairs(console.OUTPUTS) do
    local path = args[option]
    result_stream = path and core.is_standard_output(path) and "error" or result_stream
    if path and is_strict and not core.is_standard_output(path) then
      withheld_paths[#withheld_paths + 1], pending_outputs[#pending_outputs + 1] = path, core.hold_output(path)
    end
  end
  if prints_json or result_stream == "error" then
    redirect_policy_output()
  end
end

---Completes a command by committing the outputs that were held back. It fails instead if buffered output cannot be
---flushed, or if there was a warning under `--strict`.
function console.finish()
  console.check(core.write_stream(result_stream, ""))
  console.check_strict()
  for _, output in ipairs(pending_outputs) do
    console.check(output:commit())
  end
end

---@return boolean
function console.is_strict()
  return is_strict
end

---Under `--strict`, ends the command with status 1 if it has warned.
function console.check_strict()
  if is_strict and warnings > 0 then
    local unwritten = withheld_paths[1] and ("; nothing was written to %s"):format(table.concat(withheld_paths, " or "))
      or ""
    console.fail(("%s under --strict%s"):format(text.plural(warnings, "warning"), unwritten))
  end
end

---Whether an output may be written. After a warning under `--strict`, none may. Callers ask before they write to a
---stream, which cannot be held back, or to avoid building an output that would be discarded. A refusal ends the
---command, except that with `--json` it returns false, so that the command can still print its value. If `path` is
---standard output, the results move to standard error from here on.
---@param path string
---@return boolean
function console.may_write(path)
  result_stream = core.is_standard_output(path) and "error" or result_stream
  if not is_strict or warnings == 0 then
    return true
  end
  withheld_paths[#withheld_paths + 1] = core.is_standard_output(path) and "standard output" or nil
  if not prints_json then
    console.check_strict()
  end
  return false
end

---Prints a command's results.
---@param ... string|number
function console.print(...)
  core.progress()
  -- A single text may be large, and `table.concat` would copy it.
  local whole = select("#", ...) == 1 and tostring((...)) or table.concat({ ... })
  console.check(core.write_stream(result_stream, whole))
end

---Prints results that may be too large to hold in memory. `write` gets the stream.
---@param write fun(output: preinline.Output)
function console.stream(write)
  core.progress()
  local output <close> = console.check(core.open_stream(result_stream))
  write(output)
  console.check(output:commit())
end

---Prints the one value of `--json`, after setting its `notes` to all the notes and warnings so far.
---@param value table
---@param output? preinline.Output The file to write to, in place of the stream for results.
function console.print_json(value, output)
  value.notes = notes_so_far
  local function write(destination)
    destination:write_json(value):write("\n")
  end
  if output then
    write(output)
  else
    console.stream(write)
  end
end

return console
