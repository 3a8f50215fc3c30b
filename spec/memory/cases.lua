-- The work whose allocations try.lua fails, in groups. A case's `input` makes the argument of its `work`, which returns
-- a profile or plain data, and raises if it fails. A `check` may then turn that into another result, or raise.
-- Every allocation of C fails in turn. So do Lua's, or to save time one in each `stride` of them.
local binaries = require("spec.support.binaries")
local formats = require("spec.support.formats")
local preinline = require("preinline")
local samples = require("spec.support.format_samples")
local support = require("spec.support")

local cases = {}

local CHAIN <const> = support.read(support.fixture("field/chain.prof"))
local RECURSIVE <const> = samples.contexts
  .. "[main:2 @ left:1 @ left:1 @ left:2 @ leaf]:7:1\n 1: 7\n[left]:4:1\n 1: 4 main:1\n !CFGChecksum: 9\n"
-- Enough children for an index, and a body too large for the pool.
local WIDE <const> = (function()
  local lines = { "main:900:1" }
  for i = 1, 200 do
    lines[#lines + 1] = (i <= 12 and " %d: callee%d:1\n  1: 1" or " %d: %d"):format(i, i)
  end
  return table.concat(lines, "\n")
end)()

local function parser(text)
  return function()
    return formats.parse(text)
  end
end

local function sorted(by_name)
  local list = {}
  for name, case in pairs(by_name) do
    case.name, list[#list + 1] = name, case
  end
  table.sort(list, function(a, b)
    return a.name < b.name
  end)
  return list
end

local WRITINGS <const> = {
  text = { samples.contexts, { format = "text" } },
  ["nested text"] = { samples.nested, { format = "text" } },
  ["wide text"] = { WIDE, { format = "text" } },
  extbinary = { samples.contexts, {} },
  ["compressed extbinary"] = { samples.contexts, { compress = true } },
  ["split extbinary with MD5"] = { samples.nested, { split = true, md5 = true } },
  raw = { samples.plain, { format = "binary" } },
}

function cases.reading(folder)
  local files = { gcov = samples.gcov .. "stray" }
  for name, writing in pairs(WRITINGS) do
    files[name] = formats.convert(writing[1], writing[2])
  end
  local found = {}
  for name, bytes in pairs(files) do
    local path = support.write(folder .. "/" .. name, bytes)
    for suffix, options in pairs({ [""] = {}, [", in part"] = { functions = { "left" } } }) do
      found[name .. suffix] = {
        work = function()
          return assert(preinline.read(path, options))
        end,
      }
    end
  end
  local large = support.write(folder .. "/large", formats.convert(samples.large(1), {}))
  found["two large files, on two threads"] = {
    work = function()
      return assert(preinline.merge({ large, large }))
    end,
    stride = 20,
  }
  return sorted(found)
end

function cases.writing(folder)
  local found = {}
  for name, writing in pairs(WRITINGS) do
    found[name] = {
      input = parser(writing[1]),
      work = function(profile)
        return assert(profile:serialize(writing[2]))
      end,
    }
  end
  for name, options in pairs({ text = { summary = true, hot = true, symbols = true }, JSON = { json = true } }) do
    found["a listing as " .. name] = {
      input = parser(samples.nested),
      work = function(profile)
        assert(preinline.show.write_listing(profile, folder .. "/listing", options))
      end,
      check = function()
        return support.read(folder .. "/listing")
      end,
    }
  end
  found["a file in another layout"] = {
    input = parser(samples.contexts),
    work = function(profile)
      assert(profile:write(folder .. "/written", { layout = "nested" }))
      return assert(preinline.read(folder .. "/written"))
    end,
  }
  return sorted(found)
end

function cases.merging(folder)
  local stale = samples.contexts:gsub("Checksum: 9", "Checksum: 8")
  local found = {}
  for name, texts in pairs({
    contexts = { samples.contexts, RECURSIVE, formats.convert(stale, { md5 = true }) },
    nested = { samples.plain, WIDE },
  }) do
    local inputs = {}
    for i, text in ipairs(texts) do
      inputs[i] = { path = support.write(("%s/%s%d"):format(folder, name, i), text), weight = i }
    end
    found[name] = {
      work = function()
        local notes = {}
        local function on_note(note)
          notes[#notes + 1] = note
        end
        return { assert(preinline.merge(inputs, { on_note = on_note })), notes }
      end,
    }
  end
  local decided = formats.parse(samples.contexts)
  assert(preinline.run(decided, "balanced"))
  decided:set_thresholds({ cold = 0 })
  assert(decided:write(folder .. "/steered"))
  found["steered profiles, as text"] = {
    work = function()
      return assert(
        assert(preinline.merge({ folder .. "/steered", folder .. "/steered" })):serialize({ format = "text" })
      )
    end,
  }
  found["a size limit"] = {
    work = function()
      return assert(preinline.merge({ folder .. "/nested1" }, { size_limit = 150, write = { format = "text" } }))
    end,
  }
  support.must({ "mkdir", "-p", folder .. "/hosts/more" })
  support.write(folder .. "/hosts/first", samples.plain)
  support.write(folder .. "/hosts/more/second", samples.plain)
  found["a folder"] = {
    work = function()
      return assert(preinline.merge({ folder .. "/hosts" }))
    end,
  }
  return sorted(found)
end

local EDITS <const> = {
  add = { ("main:9 @ new:1 @ "):rep(10) .. "last" },
  compress_recursion = {},
  cut = { { "left" } },
  filter = { { drop = "[l-m]e.t$", keep = "\\bma+in" } },
  flatten = {},
  limit_depth = { 1 },
  merge_cold = { { threshold = 100 } },
  nest = { { copy_to_bases = true } },
  remove_functions = { { "left" } },
  remove_vtables = {},
  rename = { { left = "leaf", main = "start" } },
  scale = { 1000.5 },
  set_symbols = { { "cold", "main" } },
  set_thresholds = { { hot = 50 } },
  trim_cold = { { threshold = 100 } },
  unnest = {},
}

local function edit_nodes(profile)
  local node = profile:find("main:2 @ left")
  node:set_count(7, 1 << 40)
  node:set_target(7, "other", 3)
  node:set_name("renamed")
  profile:find("main:2 @ renamed"):promote()
  profile:find("main"):remove()
  return profile
end

local QUERIES <const> = {
  clone = function(profile)
    return profile:clone()
  end,
  diff = function(profile)
    local other <close> = formats.parse(samples.contexts)
    return assert(profile:diff(other))
  end,
  figures = function(profile)
    return { profile:info(), profile:summary(), profile:percentile(500000) }
  end,
  nodes = edit_nodes,
  ranks = function(profile)
    return { #profile:hottest(3), #profile:outline(), #profile:functions() }
  end,
  walk = function(profile)
    local found = {}
    for node in profile:walk() do
      found[node:context()] = node:lines()
    end
    return found
  end,
}

function cases.editing()
  local found = {}
  for layout, text in pairs({ contexts = RECURSIVE, nested = samples.nested }) do
    for method, arguments in pairs(EDITS) do
      local function work(profile)
        profile[method](profile, table.unpack(arguments))
        return profile
      end
      -- Some edits are for one layout.
      found[method .. ", " .. layout] = pcall(work, formats.parse(text)) and { input = parser(text), work = work }
        or nil
    end
    for name, work in pairs(QUERIES) do
      found[name .. ", " .. layout] = { input = parser(text), work = work }
    end
  end
  return sorted(found)
end

local function run(profile, policy, options)
  local result = assert(preinline.run(profile, policy, options))
  return { profile, result.inlined, result.size_after, (assert(result:prohibitions())) }
end

function cases.running()
  local found, llvm = {}, assert(preinline.policy("llvm"))
  local forbidding = {
    should_inline = function(call)
      return call.count > 100 or "never"
    end,
  }
  for name, source in pairs({ llvm = llvm, lean = "lean", forbidding = forbidding }) do
    local policy = assert(preinline.policy(source))
    for input, text in pairs({ chain = CHAIN, recursive = RECURSIVE, nested = samples.plain }) do
      found[name .. ", " .. input] = {
        stride = input ~= "chain" and 7 or 1,
        input = parser(text),
        work = function(profile)
          return run(profile, policy, { layout = "nested" })
        end,
      }
    end
  end
  for input, text in pairs({ chain = CHAIN, nested = samples.nested }) do
    found["imports, " .. input] = {
      input = parser(text),
      work = function(profile)
        return assert(preinline.imports(profile, { symbols = { defined = { "main" }, declared = { "left" } } }))
      end,
    }
  end
  return sorted(found)
end

function cases.observing(folder)
  local llvm, all = assert(preinline.policy("llvm")), assert(preinline.policy("all"))
  local rivals = { assert(preinline.policy({ extends = "none" })), assert(preinline.policy({ extends = "all" })) }
  local verdict = support.write(folder .. "/verdict", '{"refused":[{"context":"main:2 @ left","cause":"external"}]}')
  local found = {
    explaining = {
      input = parser(CHAIN),
      work = function(profile)
        return assert(preinline.observe(profile, llvm, { explain = "main:* @ *" })).explanations
      end,
    },
    comparing = {
      stride = 7,
      input = parser(CHAIN),
      work = function(profile)
        return assert(preinline.compare(profile, rivals)).differences
      end,
    },
    reporting = {
      stride = 23,
      input = parser(CHAIN),
      work = function(profile)
        assert(preinline.observe(profile, all, { report = folder .. "/page.html", log = folder .. "/log.csv" }))
      end,
      check = function()
        return support.read(folder .. "/log.csv") .. #support.read(folder .. "/page.html"):gsub('"seconds":%b{}', "")
      end,
    },
    ["a verdict"] = {
      work = function()
        return assert(preinline.read_verdict(verdict))
      end,
    },
    demangling = {
      work = function()
        local names = { "_ZN1a1bIiEEvT_", "_ZN1a1bITnDaLi1EEEvv.resume", "_RNvCs1234_7mycrate3foo" }
        for i, name in ipairs(names) do
          names[i] = preinline.demangle(name)
        end
        return names
      end,
    },
  }
  return sorted(found)
end

local COMMANDS <const> = {
  "lean contexts -o out --explain left",
  "merge nested -o out --text --no-function=right --failure-mode=all",
  "show --sample extbinary --detailed-summary --fs-discriminator-pass=Base -o out",
  "show --sample extbinary --show-sec-info-only -o out",
  "show contexts --tree -o out",
  "diff contexts extbinary --json",
}

local NO_MEMORY <const> = "preinline: error: out of memory\n"

-- A command ends as it would have, or breaks off with one line and status 1. Its output is the old one, or whole.
function cases.commands(folder)
  local paths = {
    out = folder .. "/out",
    contexts = support.write(folder .. "/contexts", RECURSIVE),
    nested = support.write(folder .. "/nested", samples.nested),
    extbinary = support.write(folder .. "/extbinary", formats.convert(samples.contexts, { compress = true })),
  }
  local core, printed = require("preinline.core"), nil
  local write_stream = core.write_stream
  rawset(core, "write_stream", function(stream, text)
    -- Standard output is for the reports of try.lua.
    local written, message = write_stream("error", text)
    printed[stream] = printed[stream] .. (written and text or "")
    return written, message
  end)
  local streamed = folder .. "/streamed"
  rawset(core, "open_stream", function()
    return core.open_output(streamed)
  end)
  local found = {}
  for _, line in ipairs(COMMANDS) do
    local words, whole, usual = {}, nil, nil
    for word in line:gmatch("%S+") do
      words[#words + 1] = paths[word] or word
    end
    found[line] = {
      stride = 307,
      input = function()
        printed = { output = "", error = "" }
        support.write(paths.out, "old")
        support.write(streamed, "")
        -- It keeps what it has said, for one command.
        for name, value in pairs(dofile("lua/preinline/cli/common/console.lua")) do
          require("preinline.cli.common.console")[name] = value
        end
        return words
      end,
      work = require("preinline.cli").main,
      check = function(status)
        local written, errors = support.read(paths.out), printed.error
        whole, usual = whole or written, usual or errors
        assert(written == "old" or written == whole, "a part of an output")
        local is_clear = status == 1 and errors == usual:sub(1, #errors - #NO_MEMORY) .. NO_MEMORY
        if status ~= 0 then
          error(is_clear and "not enough memory" or "said " .. errors, 0)
        end
        return { printed, written, support.read(streamed) }
      end,
    }
  end
  return sorted(found)
end

-- The folder of these two groups holds one for each kind, with `app`, its `profile`, and its samples in each form.
local KINDS <const> = { "probes", "lines" }

function cases.verifying(folder)
  local found, policy = {}, assert(preinline.policy("all"))
  for _, kind in ipairs(KINDS) do
    local path = folder .. "/" .. kind
    found[kind] = {
      stride = kind == "lines" and 7 or 1,
      input = parser(support.read(path .. "/profile")),
      work = function(profile)
        local binary <close> = assert(preinline.binary(path .. "/app"))
        return { run(profile, policy, { binary = binary }), (assert(preinline.verify(profile, binary))) }
      end,
    }
    found[kind .. ", symbols"] = {
      work = function()
        return assert(preinline.symbols.read(path .. "/app"))
      end,
    }
  end
  return sorted(found)
end

function cases.generating(folder)
  local found = {}
  for kind, forms in pairs({ probes = { "data", "plain", "gperftools" }, lines = { "script", "stacks", "pprof" } }) do
    local path = folder .. "/" .. kind
    for _, form in ipairs(forms) do
      found[kind .. ", " .. form] = {
        stride = 7,
        work = function()
          local options = { binaries = { path .. "/app" }, threads = form == "stacks" and 2 or 1, symbol_list = true }
          return { assert(preinline.generate(path .. "/" .. form, options)) }
        end,
      }
    end
  end
  return sorted(found)
end

-- The recordings name a binary with probes, one with lines, and one that is gone. There is one thread, since the C
-- library keeps libelf's thread-local block of any other that opens a binary, which would pass for a leak.
function cases.finding(folder)
  local found = {}
  for _, form in ipairs({ "data", "plain", "fallback" }) do
    found[form] = {
      stride = 11,
      work = function()
        local generation <close> = assert(require("preinline.generate").start({ threads = 1 }))
        local input <close> = assert(require("preinline.core").open_input(folder .. "/finding/" .. form))
        assert(generation:read(input, form))
        local so_far = generation:so_far()
        local profile, figures, opened = assert(generation:finish())
        for _, binary in ipairs(opened) do
          binary:close()
        end
        return { profile, figures, so_far }
      end,
    }
  end
  return sorted(found)
end

-- Each of these folders holds a build of sized.c as `app`.
function cases.sizing(folder)
  local found = {}
  for _, name in ipairs({ "split", "packed" }) do
    found[name] = {
      input = binaries.sized_profile,
      work = function(profile)
        local binary <close> = assert(preinline.binary(("%s/%s/app"):format(folder, name)))
        local sizes <close> = assert(binary:sizes(profile))
        return { profile, binary:notes(), sizes:of(profile:find("top:3 @ wrapper:2 @ part")) }
      end,
    }
  end
  return sorted(found)
end

return cases
