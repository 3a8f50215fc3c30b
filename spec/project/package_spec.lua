-- The version, the man page and the completions. `make check-install` tries the packages that hold them.
local preinline = require("preinline")
local support = require("spec.support")

local function document(name)
  return support.must({ "lua5.4", "scripts/reference/print.lua", name })
end

describe("the version", function()
  it("is the same in the command, the rockspec and the list of changes", function()
    assert.equal("preinline " .. preinline.version .. "\n", support.preinline("--version").stdout)
    local rockspec = {}
    assert(loadfile(("rockspec/preinline-%s-1.rockspec"):format(preinline.version), "t", rockspec))()
    assert.equal(preinline.version .. "-1", rockspec.version)
    assert.equal(preinline.version, support.read("CHANGELOG.md"):match("\n## (%S+) %(%d+%-%d+%-%d+%)\n"))
  end)
end)

describe("the man page #man", function()
  it("is valid roff, and has every option that --help shows", function()
    local scratch <close> = support.scratch()
    local path = scratch:write("preinline.1", document("man"))
    local shown = support.shell({ "env", "MANWIDTH=100", "LC_ALL=C", "man", "--warnings", "--local-file", path })
    assert.same({ 0, "" }, { shown.status, shown.stderr })
    for _, name in ipairs(require("preinline.cli").NAMES) do
      for option in support.preinline(name, "--help").stdout:gmatch("\n +(%-%-[%w-]+)") do
        assert.matches(option, shown.stdout, 1, true)
      end
    end
  end)
end)

describe("completion", function()
  local scratch = support.scratch()
  scratch:write("leaves.lua", "")

  -- What is typed, what must be offered, and what must not.
  local CASES <const> = {
    { "opt", { "optimize" }, "verify" },
    { "lea", { "lean", "leaves.lua" }, "llvm" },
    { "--ve", { "--version" }, "--vary" },
    { "optimize --t", { "--train", "--test" }, "--threads" },
    { "lean app.raw --re", { "--report", "--rebuilt" }, "--repeat" },
    { "record --sampler ", { "perf", "gperftools" }, "leaves.lua" },
    { "", { "optimize", "lean" }, "--json" },
    { "merge a.raw --layout=x --fs-discriminator-pass=Pass", { "Pass1", "PassLast" }, "Base" },
    { "optimize --policy l", { "lean", "llvm", "leaves.lua" }, "none" },
    { "compare lean ba", { "balanced" }, "lean.lua" },
    { "build -- mktem", { "mktemp" }, "--lto" },
    { "merge --s", { "--split-layout", "--strict" }, "--sparse" },
  }

  local function check(offers)
    for _, case in ipairs(CASES) do
      local offered = " " .. offers("preinline " .. case[1]):gsub("%s+", " ") .. " "
      for _, word in ipairs(case[2]) do
        assert.matches(" " .. word .. " ", offered, 1, true)
      end
      assert.not_matches(" " .. case[3] .. " ", offered, 1, true)
    end
  end

  it("in bash offers commands, policies, and each command's own options", function()
    scratch:write("bash", document("bash"))
    local script = [[. ./bash && read -ra COMP_WORDS <<<"${1//=/ = }." && COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      COMP_WORDS[COMP_CWORD]=${COMP_WORDS[COMP_CWORD]%.} && _preinline; echo "${COMPREPLY[*]}"]]
    check(function(typed)
      return support.must({ "env", "-C", scratch.folder, "bash", "-c", script, "bash", typed })
    end)
  end)

  -- zsh completes only at a terminal, so one zsh types into another, which lists the matches at `@`.
  it("in zsh does the same #zsh", function()
    scratch:write("_preinline", document("zsh"))
    local keys = "bindkey -e; bindkey @ list-choices; bindkey % kill-whole-line"
    scratch:write(".zshrc", ("fpath=($PWD $fpath); autoload compinit; compinit -u; %s; echo READY\n"):format(keys))
    local script = [[zmodload zsh/zpty && zpty shell env ZDOTDIR=. TERM=dumb zsh -di && zpty -r shell _ '*READY*'
      zpty -w shell "$1"'@%echo END$?' && zpty -r shell output '*END[0-9]*' && print -r -- "$output"]]
    check(function(typed)
      return support.must({ "env", "-C", scratch.folder, "timeout", 20, "zsh", "-fc", script, "zsh", typed })
    end)
  end)
end)
