-- The source keeps the shape that docs/internals/architecture.md describes.
local support = require("spec.support")

local MAX_FILES <const> = 20

local function files(command)
  local paths = {}
  for path in support.must(command):gmatch("[^\n]+") do
    paths[#paths + 1] = path
  end
  assert(#paths > 0, "no files: " .. command)
  return paths
end

local C_FILES <const> = files("find csrc -name '*.[ch]' | sort")
local LUA_FILES <const> = files("find lua -name '*.lua' | sort")

local function folder_of(path)
  return path:match("^(.*)/")
end

local function module_of(path)
  return path:match("^(.*)%.")
end

-- Each pair is a file and a file that it includes or requires.
local function dependencies()
  local found = {}
  for _, path in ipairs(C_FILES) do
    for header in support.read(path):gmatch('#include "([^"]+)"') do
      found[#found + 1] = { path, "csrc/" .. header }
    end
  end
  for _, path in ipairs(LUA_FILES) do
    for name in support.read(path):gmatch('require%("(preinline%.[%w_.]+)"%)') do
      local stem = "lua/" .. name:gsub("%.", "/")
      local required = support.exists(stem .. ".lua") and stem .. ".lua" or stem .. "/init.lua"
      found[#found + 1] = name ~= "preinline.core" and { path, required } or nil
    end
  end
  return found
end

describe("the source", function()
  for unit, unit_of in pairs({ modules = module_of, folders = folder_of }) do
    it("has no circle among its " .. unit, function()
      local scratch <close>, lines = support.scratch(), {}
      for i, pair in ipairs(dependencies()) do
        lines[i] = unit_of(pair[1]) .. " " .. unit_of(pair[2])
      end
      assert.equal("", support.shell({ "tsort", scratch:write("pairs", table.concat(lines, "\n") .. "\n") }).stderr)
    end)
  end

  it("uses only the folders that the architecture page lists earlier", function()
    local rank, top = {}, nil
    for line in io.lines("docs/internals/architecture.md") do
      top = line:match("^| `([%w/]+/)` | Holds") or top
      local folder = top and line:match("^| `(%l+)` |")
      if folder then
        rank[#rank + 1] = top .. folder
        rank[top .. folder] = #rank
      end
    end
    local function rank_of(path)
      local folder = path:match("^(csrc/%l+)/") or path:match("^(lua/preinline/%l+)/")
      return folder and assert(rank[folder], folder .. " is not listed") or math.huge
    end
    for _, pair in ipairs(dependencies()) do
      assert(rank_of(pair[2]) <= rank_of(pair[1]), pair[1] .. " uses " .. pair[2])
    end
  end)

  it(("has at most %d files in a folder"):format(MAX_FILES), function()
    local counts = {}
    for _, path in ipairs(files("find csrc lua spec -type f ! -path 'spec/fixtures/*'")) do
      local folder = folder_of(path)
      counts[folder] = (counts[folder] or 0) + 1
      assert(counts[folder] <= MAX_FILES, folder .. " has too many files")
    end
  end)

  it("defines a type's name in one header at most", function()
    local homes = {}
    for _, path in ipairs(files("find csrc -name '*.h'")) do
      for line in io.lines(path) do
        local name = line:match("^} (%u%w*);") or line:match("^typedef .*[ *](%u%w*);")
        if name then
          assert((homes[name] or path) == path, ("%s is in %s and %s"):format(name, homes[name], path))
          homes[name] = path
        end
      end
    end
    assert.equal("csrc/base/span.h", homes.Span)
  end)

  it("includes Lua's headers in the binding alone", function()
    for _, path in ipairs(files("grep -rlE '<(lua|lauxlib)[.]h>' csrc")) do
      assert.matches("^csrc/binding/", path)
    end
  end)
end)
