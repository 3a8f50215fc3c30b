-- A flag of merge or show is obeyed or refused, or a note says that it does nothing.
local samples = require("spec.support.format_samples")
local support = require("spec.support")

describe("llvm-profdata's command lines", function()
  local scratch = support.scratch()
  scratch:write("a", samples.plain)
  scratch:write("cs", samples.contexts)

  local function run(line, command)
    return support.shell(("cd %s && %s %s"):format(support.quote(scratch.folder), command or support.command, line))
  end

  it("hold no option that is unknown here #llvm", function()
    local refused = { instr = true, gcc = true, memory = true, ["supplement-instr-with-sample"] = true }
    for _, command in ipairs({ "merge", "show" }) do
      local words, help = {}, support.must({ "llvm-profdata-22", command, "--help-hidden" })
      for name, equals in help:gmatch("\n +%-%-([%w-]+)(=?)") do
        local value = ({ ["failure-mode"] = "any", ["show-format"] = "text" })[name] or name:find("layout$") and "flat"
        if not (refused[name] or name == "debug-info" or name:find("^help")) then
          words[#words + 1] = "--" .. name .. equals .. (equals == "=" and (value or "1") or "")
        end
      end
      assert.is_true(#words > 20)
      local result = run(("%s a %s --no-such-option"):format(command, table.concat(words, " ")))
      assert.matches("unknown option '--no-such-option'", result.stderr, 1, true)
    end
  end)

  it("get a note for each option that does nothing", function()
    for line, idle in pairs({
      ["merge a -o out -sparse -j 4 --memprof-version 3"] = { "--sparse", "--num-threads", "--memprof-version" },
      ["merge cs -o out --cold-count 1 --copy-to-bases"] = { "--cold-count", "--copy-to-bases" },
      ["merge cs -o out --trim-cold --cold-frames 2 --cold-count 0 --cold-cutoff 5"] = { "-frames", "-cutoff" },
      ["merge a -o out --merge-cold --layout nested --copy-to-bases"] = { "cold contexts", "to bases" },
      ["merge a -o other -o out --fs-discriminator-pass Base"] = { "--output=other", "a pass" },
      ["show a --counts --hot-func-list --fs-discriminator-pass Base"] = { "--counts", "-list", "-pass" },
      ["show a --symbol-list --top 1 --cutoffs --function f"] = { "--top", "--cutoffs", "--function" },
      ["show a --sample --all-functions --function left --value-cutoff=3"] = { "--function", "--value-cutoff" },
    }) do
      local result = run(line)
      assert.equal(0, result.status, line)
      for _, name in ipairs(idle) do
        assert.matches(name .. " does nothing", result.stderr, 1, true)
      end
      assert.equal(#idle, select(2, result.stderr:gsub("does nothing", "")), line)
    end
  end)

  it("are refused where they ask for what cannot be done", function()
    for _, line in ipairs({
      "merge a -o out --supplement-instr-with-sample=a",
      "show a --memory",
      "show a --sample --show-format=yaml",
      "show a --sample --show-format=json --function=main",
      "show a --show-format=json --tree",
      "show a --output",
      "show a --sample -o a",
    }) do
      assert.equal(2, run(line).status, line)
    end
  end)

  it("may switch a flag off again, or leave a value empty", function()
    local line =
      "merge a --text --use-md5 --use-md5=0 -sparse=false --instr=0 --prof-sym-list= --no-function= -r '' -f ''"
    assert.same({ status = 0, stdout = samples.plain, stderr = "" }, run(line))
  end)

  it("may list the inputs in place of merging them", function()
    scratch:write("list", "5,a\n")
    assert.equal("1,cs\n2,a\n5,a\n", run("merge -f list --weighted-input=2,a cs --dump-input-file-list").stdout)
    assert.equal(1, run("merge absent --dump-input-file-list").status)
  end)

  describe("with @FILE", function()
    for _, name in ipairs({ "two words", "it's", 'say "hi"', "back\\slash", "#x" }) do
      scratch:write(name, "")
    end
    scratch:write("inner", "\u{FEFF}--weighted-input\r\n\r\n3,a  \r\n")
    scratch:write("outer", [["two words" two\ words t'wo w'ords "it's" '' 'say "hi"' "back\\slash" #x @inner cs]])
    local DUMP <const> = "merge --sample --dump-input-file-list @outer a"
    local LISTED <const> = ("1,two words\n"):rep(3) .. '1,it\'s\n1,say "hi"\n1,back\\slash\n1,#x\n1,cs\n1,a\n3,a\n'

    it("take quoted and nested words", function()
      assert.equal(LISTED, run(DUMP).stdout)
    end)

    it("take the words that LLVM does #llvm", function()
      assert.equal(LISTED, run(DUMP, "llvm-profdata-22").stdout)
    end)

    it("still open a profile, or write one, whose name starts with @", function()
      scratch:write("@inner", samples.plain)
      finally(function()
        os.remove(scratch:path("@inner"))
      end)
      assert.equal(0, run("merge @inner --text -o @cs").status)
      assert.equal(samples.plain, support.read(scratch:path("@cs")))
    end)

    it("fail on a loop, an open quote or a missing file", function()
      scratch:write("loop", "a @./loop")
      scratch:write("open", "a\n'b\n")
      for word, message in pairs({ loop = "includes itself", open = "open:2: the quote", absent = "@absent" }) do
        local result = run("show @" .. word)
        assert.equal(1, result.status)
        assert.matches(message, result.stderr, 1, true)
      end
    end)
  end)
end)
