-- What a command says: its results, notes and warnings, and how it fails.
local core = require("preinline.core")
local json = require("preinline.base.json")
local text = require("preinline.base.text")

local console = {}

---The options that name a file to write.
console.OUTPUTS = { "output", "forbid_file", "log", "report" }

---@type table<string, boolean?>
local final_notes = {}
---@type string[]
local notes_so_far = {}
local warnings, is_strict = 0, false
-- Under `--strict`: the paths of the command's outputs, and where each file waits until the command has succeeded.
---@type string[], preinline.Output[]
local withheld_paths, pending_outputs = {}, {}
local prints_json = false
---@type "output"|"error"
local result_stream = "output"

---An error that is the user's to mend, as against a bug, which gets a traceback.
---@class preinline.cli.Failure
---@field status integer
---@field message string

---Ends the command with status 1, for bad input.
---@param message string
function console.fail(message)
  error({ status = 1, message = message })
end

---Ends the command with status 2, for a wrong call.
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

---@param problem? string
function console.check_usage(problem)
  if problem then
    console.usage(problem)
  end
end

-- If this fails, there is nowhere to say so.
local function print_message(message)
  core.progress()
  core.write_stream("error", "preinline: " .. text.message(message) .. "\n")
end

---Prints to standard error. A message that is no warning or error is a note.
---@param message string
---@param is_final? boolean A later step that finds the same is not to repeat it.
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

---@param messages string[]
---@param is_final? boolean
function console.note_all(messages, is_final)
  for _, message in ipairs(messages) do
    console.note(message, is_final)
  end
end

---Prints a note that is no part of the result.
---@param message string
function console.progress(message)
  print_message("note: " .. message)
end

-- What a policy prints must not land inside a profile or a JSON value.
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

---Takes the options that every command has.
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

---Fails if anything that a policy printed was lost, or under `--strict` after a warning. Else the outputs that have
---waited replace their files.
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

---Ask before writing to a stream, which cannot wait, or to spare the work of an output that would be discarded. After
---a warning under `--strict`, it ends the command, or with `--json` returns false, so that the command can still print.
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

---Prints results. They go to standard error while an output has standard output to itself.
---@param ... string|number
function console.print(...)
  core.progress()
  -- A lone text may be large, and joining would copy it.
  local whole = select("#", ...) == 1 and tostring((...)) or table.concat({ ... })
  console.check(core.write_stream(result_stream, whole))
end

---Prints a command's one value, whose `notes` become all the notes and warnings so far.
---@param value table
---@param output? preinline.Output In place of the results.
function console.print_json(value, output)
  value.notes = notes_so_far
  if output then
    output:write(json.encode(value, true), "\n")
  else
    console.print(json.encode(value, true), "\n")
  end
end

return console
