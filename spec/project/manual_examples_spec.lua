-- The manual's examples work as they are shown. Each page is run from top to bottom, by one shell, in a fresh copy of
-- the example project, with an installed preinline. CONTRIBUTING.md describes the kinds of block.
local support = require("spec.support")

local LANGUAGES <const> = { console = true, sh = true, lua = true, cmake = true, text = true }

-- A spec needs this tag if its page has this text.
local TAGS <const> = {
  ["perf record"] = "#perf",
  ["--pid"] = "#perf",
  ["preinline record"] = "#gperftools",
  ["preinline optimize"] = "#gperftools",
  ["libprofiler"] = "#gperftools",
  ["go tool"] = "#go",
  ["cmake -G"] = "#cmake",
  ["merge-tree"] = "#parallel",
}

-- Stands before the installed command, and only makes recordings and timings shorter than their defaults. So short a
-- timing can by chance call the result slower, and then `optimize` gets a second try.
local SHORTEN <const> = [[
#!/bin/sh
real=$PREFIX/bin/preinline
case " $* " in
  " optimize "*" --test "*) "$real" "$@" --samples 5000 --repeat 6 || "$real" "$@" --samples 20000 --repeat 12 ;;
  " optimize "*) exec "$real" "$@" --samples 2000 ;;
  " compare "*" --test "*) exec "$real" "$@" --repeat 6 ;;
  " record "*" --pid "*) exec "$real" "$@" ;;
  " record "*) shift && exec "$real" record --samples 2000 "$@" ;;
  *) exec "$real" "$@" ;;
esac
]]

local START <const> = [[
set -o pipefail
SIGPIPE=141 # The status of a command that `head` has cut short.
trap 'kill $(jobs -p) 2>/dev/null' EXIT
unset BUILD PREINLINE_BUILD MAKEFLAGS MAKELEVEL CC CXX CFLAGS LDFLAGS
export HOME=$PWD PATH=$PREFIX/short:$PREFIX/bin:$PATH EXAMPLES=$PREFIX/share/doc/preinline/examples
export LUA_PATH_5_4="$PREFIX/share/lua/5.4/?.lua;$PREFIX/share/lua/5.4/?/init.lua;;"
export LUA_CPATH_5_4="$PREFIX/lib/lua/5.4/?.so;;"
cp -r "$EXAMPLES/demo" maze && cd maze || exit
]]

-- Returns a page's steps. Each is { command, shown, varies }, where `shown` lists the lines that it must print. If
-- it is empty, the output is not checked.
local function steps_of(text)
  local steps = {}
  assert(not text:find("\n +```"), "an indented block would not be run")
  for language, detail, block in text:gmatch("\n```(%a+) ?([^\n]*)(\n.-\n)```") do
    assert(LANGUAGES[language], "unknown kind of block: " .. language)
    if language == "console" then
      for line in block:gsub("\\\n", ""):gmatch("[^\n]+") do
        if line:find("^%$ ") then
          steps[#steps + 1] = { command = line:sub(3), shown = {}, varies = detail == "varies" }
        else
          table.insert(steps[#steps].shown, line)
        end
      end
    elseif detail ~= "" then
      steps[#steps + 1] = { command = ("cat >%s <<'END OF FILE'%sEND OF FILE"):format(detail, block), shown = {} }
    end
  end
  return steps
end

-- Of a line that varies, a warning's words must be as shown, and otherwise only the first word. Notes come and go.
local function steady_part(line)
  if line:find("^preinline: ") then
    return line:find("^preinline: note") and "" or (line:gsub("[%d.,]+", "N"))
  end
  return line:match("^[ *]*(%a[%w-]*)") or ""
end

-- Lines that are not shown may come only at a `...`, or anywhere in output that varies.
local function check_output(step, output)
  local next_line, key, may_skip = output:gmatch("[^\n]+"), step.varies and steady_part or tostring, step.varies
  local function fail(problem)
    error(("`%s` %s\nIt prints:\n%s"):format(step.command, problem, output), 0)
  end
  for _, shown in ipairs(step.shown) do
    if shown == "..." or key(shown) == "" then
      may_skip = true
    else
      local line
      repeat
        line = next_line()
      until not (line and may_skip) or key(line) == key(shown)
      if not line or key(line) ~= key(shown) then
        fail("does not print, in its place: " .. shown)
      end
      may_skip = step.varies
    end
  end
  if step.shown[1] and not may_skip and next_line() then
    fail("prints more than is shown.")
  end
end

describe("the manual's page #slow #llvm #x86", function()
  local prefix = support.scratch()

  lazy_setup(function()
    support.install(prefix.folder)
    support.must({ "mkdir", prefix:path("short") })
    support.must({ "chmod", "+x", prefix:write("short/preinline", SHORTEN) })
  end)

  for page in support.must("grep -rl '^```console' docs | sort"):gmatch("[^\n]+") do
    local steps, script, tags = steps_of(support.read(page)), START, page:find("reference") and " #long" or ""
    for i, step in ipairs(steps) do
      script = ('%s{ %s\n} >"$HOME/%d.out" 2>&1 || (($? == SIGPIPE)) || exit %d\n'):format(script, step.command, i, i)
    end
    for text, tag in pairs(TAGS) do
      tags = script:find(text, 1, true) and not tags:find(tag) and tags .. " " .. tag or tags
    end

    it(page .. " has examples that work" .. tags, function()
      local scratch <close> = support.scratch()
      local status =
        support.shell({ "env", "-C", scratch.folder, "PREFIX=" .. prefix.folder, "bash", "-c", script }).status
      for i, step in ipairs(steps) do
        local output = support.read(scratch:path(i .. ".out"))
        assert(status ~= i, ("`%s` failed:\n%s"):format(step.command, output))
        check_output(step, output)
      end
    end)
  end
end)
