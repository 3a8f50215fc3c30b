-- The manual's links and file names lead somewhere, and what it repeats from the source is current.
local preinline = require("preinline")
local support = require("spec.support")

local MAX_COLUMNS <const> = 120

local PAGES <const> = {}
for page in support.must("ls *.md docs/*.md docs/*/*.md workloads/README.md"):gmatch("[^\n]+") do
  PAGES[page] = support.read(page)
end

local function has_heading(path, anchor)
  for heading in PAGES[path]:gmatch("\n#+ ([^\n]*)") do
    if heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-") == anchor then
      return true
    end
  end
end

-- Iterates over the paths, from the top of the checkout, and the anchors that a page links to.
local function links(page)
  local next_link = PAGES[page]:gmatch("%]%(([%w_./-]*)#?([%w_-]*)%)")
  return function()
    local file, anchor = next_link()
    local path, removed = file and (file == "" and page or page:gsub("[^/]*$", "", 1) .. file), 1
    while path and removed > 0 do
      path, removed = path:gsub("[%w_-]+/%.%./", "", 1)
    end
    return path, anchor
  end
end

describe("the manual", function()
  it("has no broken link", function()
    local broken = {}
    for page in pairs(PAGES) do
      for path, anchor in links(page) do
        local is_whole = support.exists(path) and (anchor == "" or has_heading(path, anchor))
        broken[#broken + 1] = not is_whole and ("%s: %s#%s"):format(page, path, anchor) or nil
      end
    end
    assert.same({}, broken)
  end)

  it("links from its guides and its reference only to files that are installed with them", function()
    for page in pairs(PAGES) do
      for path in links(page) do
        local is_installed = path:find("^docs/") or path:find("^examples/") or not path:find("/")
        assert(is_installed or not page:find("^docs/"), page .. " links to " .. path)
      end
    end
  end)

  it("lists each of its pages in its index", function()
    local is_listed = { ["docs/README.md"] = true }
    for path in links("docs/README.md") do
      is_listed[path] = true
    end
    for page in pairs(PAGES) do
      assert(is_listed[page] or not page:find("^docs/"), page .. " is not listed")
    end
  end)

  it("names only source files that exist", function()
    local missing = {}
    for page, text in pairs(PAGES) do
      for path in text:gmatch("`([%w_]+/[%w_/]+%.%l+)`") do
        local is_source = (path:find("%.[ch]$") or path:find("%.lua$")) and not path:find("^src/")
        local exists = support.exists(path)
          or support.exists("csrc/" .. path)
          or support.exists("lua/preinline/" .. path)
        missing[#missing + 1] = is_source and not exists and page ~= "CHANGELOG.md" and page .. ": " .. path or nil
      end
    end
    assert.same({}, missing)
  end)

  it("has every page that the source names", function()
    for page in support.must("grep -rhoE 'docs/[a-z/-]+[.]md' csrc lua scripts Makefile | sort -u"):gmatch("[^\n]+") do
      assert(PAGES[page], "there is no " .. page)
    end
  end)

  it(("has no line of over %d columns"):format(MAX_COLUMNS), function()
    for page, text in pairs(PAGES) do
      for line in text:gmatch("[^\n]+") do
        assert(utf8.len(line) <= MAX_COLUMNS, page .. ": " .. line)
      end
    end
  end)

  for _, name in ipairs({ "commands", "policy-api", "lua-api" }) do
    it(("has a current %s.md"):format(name), function()
      local printed = support.must({ "lua5.4", "scripts/reference/print.lua", name })
      assert(printed == PAGES["docs/reference/" .. name .. ".md"], "the page is out of date: run `make reference`")
    end)
  end

  it("describes every field that a policy can read of a call", function()
    local fields = support.read("csrc/binding/call.h"):match("#define CALL_FIELDS%(X%)(.-)\n//")
    local section = PAGES["docs/reference/policy-api.md"]:match("\n### Call\n(.-)\n###")
    for field in fields:gmatch("X%(([%w_]+)%)") do
      assert.matches("\n- `" .. field .. "` (", section, 1, true)
    end
    assert.matches('`reach` ("same module"|"some modules"|', section, 1, true)
  end)

  it("describes every option that a function of the library accepts", function()
    local missing, api = {}, PAGES["docs/reference/lua-api.md"]
    for path in support.must("grep -rl 'OPTIONS' lua --exclude-dir=cli"):gmatch("[^\n]+") do
      for options in support.read(path):gmatch("OPTIONS[^=\n]*=[^{\n]*(%b{})") do
        for name in options:gmatch('([%l_]+) = "') do
          missing[#missing + 1] = not api:find("\n- `" .. name .. "` (", 1, true) and name or nil
        end
      end
    end
    assert.same({ "role" }, missing) -- That one is internal.
  end)

  it("gives each parameter of `lean` with its default", function()
    local shown = {}
    local section = PAGES["docs/reference/policies.md"]:match("\n### `lean`\n(.-)\n###")
    for name, default in section:gmatch("\n| `([%w_]+)` | (%S+) |") do
      shown[name] = tonumber(default) or default
    end
    assert.same(dofile("lua/preinline/policies/lean.lua").params, shown)
  end)

  it("tells the worked run's questions in their real order", function()
    local profile <close> = assert(preinline.read("examples/demo/five.txt"))
    local questions = {}
    local function on_decision(call, answer)
      questions[#questions + 1] = call.context .. " " .. tostring(answer)
    end
    assert(preinline.run(profile, "examples/demo/thirty.lua", { on_decision = on_decision }))
    assert.same(
      { "main:2 @ parse true", "main:2 @ parse:2 @ next true", "main:3 @ report false", "report:2 @ next true" },
      questions
    )
  end)
end)
