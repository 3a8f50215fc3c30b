-- Writes a run as one page that needs no other file.
local core = require("preinline.core")
local data = require("preinline.report.data")
local engine = require("preinline.engine")
local files = require("preinline.base.files")
local json = require("preinline.base.json")

local report = {}

local DEFAULT_LIMIT <const> = 20000
local SCRIPTS <const> = { "model.js", "cards.js", "tree.js", "plot.js", "page.js" }

local function asset(name)
  local folder = debug.getinfo(1, "S").source:match("^@(.*/)")
  return (assert(files.read(folder .. name)))
end

local function page(content)
  local scripts = {}
  for index, name in ipairs(SCRIPTS) do
    scripts[index] = asset(name)
  end
  return asset("page.html"):gsub("{{(%a+)}}", {
    style = asset("page.css"),
    library = "/*\n" .. asset("vendor/LICENSE") .. "*/\n" .. asset("vendor/d3.min.js"),
    script = table.concat(scripts, "\n"),
    -- With no `<`, no name can end the element that holds the data.
    data = json.encode(content):gsub("<", "\\u003c"),
  })
end

---@param path string
---@return true? ok
---@return string? message
function report.check_path(path)
  if path:lower():find("%.html?$") then
    return true
  end
  return nil, path .. ": a report's name must end in .html"
end

---@param path string
---@param input preinline.Profile The profile as it is before the run.
---@param options { limit?: integer, title?: string }
---@return preinline.Observer? observer
---@return string? message
function report.open(path, input, options)
  local named_well, problem = report.check_path(path)
  if not named_well then
    return nil, problem
  end
  local output, message = core.open_output(path)
  if not output then
    return nil, message
  end
  local trace = core.trace(input)
  local decisions, on_decision = data.recorder(trace)
  local function finish(result)
    trace:finish(engine.steps_of(result))
    local content = data.build(input, result, trace, decisions, options.limit or DEFAULT_LIMIT)
    content.title = result.policy .. (options.title and " on " .. options.title or "")
    output:write((page(content)))
  end
  return { output = output, on_decision = on_decision, finish = finish }
end

return report
