-- Runs and measures whole processes. A command is a list of words, in which a nested list is spliced.
local core = require("preinline.core")
local support = require("spec.support")

local process = {}

function process.line(command)
  local words = {}
  for i, word in ipairs(command) do
    words[i] = type(word) == "table" and process.line(word) or support.quote(word)
  end
  return table.concat(words, " ")
end

function process.succeeds(command)
  return os.execute(process.line(command) .. " >&2") == true
end

function process.output(line)
  local pipe = assert(io.popen(line))
  local text = pipe:read("a")
  if not pipe:close() then
    error("failed: " .. line, 0)
  end
  return (text:gsub("%s+$", ""))
end

local function take_file(path)
  local text = support.read(path)
  os.remove(path)
  return text
end

-- GNU time gives the peak. Its clock counts only hundredths, so the time is taken here, start-up included.
local function measure_once(command)
  local peak, stdout, stderr = os.tmpname(), os.tmpname(), os.tmpname()
  local line = process.line({ "time", "-f", "%M", "-o", peak, command })
  local start = core.clock()
  local ok = os.execute(("exec %s >%s 2>%s"):format(line, stdout, stderr))
  local seconds = core.clock() - start
  peak, stdout, stderr = take_file(peak), take_file(stdout), take_file(stderr)
  if not ok then
    error(("failed: %s\n%s"):format(process.line(command), stderr:sub(-2000)), 0)
  end
  return { seconds = seconds, bytes = tonumber(peak) * 1024, stdout = stdout }
end

-- Returns the run of median time: its seconds, peak bytes and stdout.
function process.measure(command, runs)
  local results = {}
  for i = 1, runs do
    results[i] = measure_once(command)
  end
  table.sort(results, function(a, b)
    return a.seconds < b.seconds
  end)
  return results[runs // 2 + 1]
end

function process.file_size(path)
  local file <close> = assert(io.open(path))
  return file:seek("end")
end

return process
