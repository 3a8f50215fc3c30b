local support = require("spec.support")

local NASTY <const> = "Q\27[31m\v\127\155\194\155\u{202e}Q\tQ"
local FORBIDDEN <const> = { "[\0-\8\11-\31\127]", "\194[\128-\159]", "\u{202e}", "Q[\t\n]Q" }

local PROFILE <const> = [[
[main]:9000:1
 1: 9000 NAME:100
[main:1 @ NAME]:10000:100
 1: 10000 _Z1fv.NAME:4
[main:1 @ NAME:1 @ _Z1fv.NAME]:10000:100
 1: 10000
]]

describe("control characters in names, reasons and paths", function()
  local scratch, files

  setup(function()
    scratch = support.scratch()
    local function write(name, content)
      return scratch:write(NASTY .. "\nQ" .. name, (content:gsub("NAME", NASTY)))
    end
    files = {
      PROFILE = write("a.txt", PROFILE),
      OTHER = write("b.txt", "[main]:9:1\n 1: 9\n[main:1 @ gNAME]:1:1\n 1: 1\n"),
      DAMAGED = write("bad.txt", "[main]:9:1\n NAME\n"),
      POLICY = write("p.lua", "return { params = { k = 1 }, should_inline = function(c) return true, c.callee end }"),
      FAILING = write("e.lua", "return { should_inline = function(c) error(c.callee) end }"),
      SYMBOLS = write("symbols", "main\n"),
      OUT = write("out", ""),
      NAME = NASTY,
    }
  end)

  teardown(function()
    scratch:close()
  end)

  for _, line in ipairs({
    "show PROFILE",
    "show PROFILE --tree --mangled",
    "show PROFILE --folded",
    "show PROFILE --dot --mangled",
    "show PROFILE --function NAME --lines --mangled",
    "show --sample PROFILE",
    "show DAMAGED",
    "diff PROFILE OTHER",
    "merge PROFILE DAMAGED --failure-mode all -o OUT",
    "imports PROFILE --symbols SYMBOLS --use-marks --hot-threshold 1",
    "POLICY PROFILE -o OUT --explain *",
    "FAILING PROFILE",
    "compare POLICY none --profile PROFILE",
  }) do
    it("are spelt out by " .. line, function()
      local words = {}
      for word in line:gmatch("%S+") do
        words[#words + 1] = files[word] or word
      end
      local result = support.preinline(table.unpack(words))
      local printed = result.stdout .. result.stderr
      assert.matches("\\x1b[31m", printed, 1, true)
      assert.is_number(utf8.len(printed))
      for _, forbidden in ipairs(FORBIDDEN) do
        assert.not_matches(forbidden, printed)
      end
    end)
  end
end)
