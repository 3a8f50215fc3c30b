-- Asks clang for a module's symbols and import lists, and compares those with the prediction.
local preinline = require("preinline")
local random_module = require("spec.imports.random_module")
local support = require("spec.support")

local clang_imports = {}

function clang_imports.flags(probes)
  return "-O2 -gline-tables-only " .. (probes and "-fpseudo-probe-for-profiling" or "-fdebug-info-for-profiling")
end

-- The output of llvm-nm, from before any function is inlined away.
function clang_imports.symbols(source, flags)
  local line = "clang-22 %s -Xclang -disable-llvm-passes -emit-llvm -c %s -o - | llvm-nm-22 -"
  return support.must(line:format(flags, support.quote(source)))
end

-- Returns { ["function guid"] = true }, with each GUID as a signed number, as the IR prints it.
function clang_imports.actual_pairs(source, flags, profile)
  local line = "clang-22 %s -flto=thin -fprofile-sample-use=%s -S -emit-llvm %s -o -"
  local ir = support.must(line:format(flags, support.quote(profile), support.quote(source)))
  local pairs_found = {}
  for name, id in ir:gmatch("\ndefine [^\n@]*@([%w_.]+)%([^\n]*!prof !(%d+)") do
    local list = ir:match("\n!" .. id .. ' = !{!"function_entry_count", i64 %-?%d+([^\n]*)')
    for guid in list:gmatch("i64 (%-?%d+)") do
      pairs_found[name .. " " .. guid] = true
    end
  end
  return pairs_found
end

function clang_imports.predicted_pairs(profile, options)
  local pairs_found = {}
  for _, entry in ipairs(assert(preinline.imports(profile, options)).imports) do
    local signed = 0
    for digit in entry.guid:gmatch("%d") do
      signed = signed * 10 + tonumber(digit)
    end
    pairs_found[entry["function"] .. " " .. signed] = true
  end
  return pairs_found
end

local function listing(set, pattern)
  local seen, items = {}, {}
  for key in pairs(set) do
    local item = key:match(pattern)
    items[#items + 1] = not seen[item] and item or nil
    seen[item] = true
  end
  table.sort(items)
  return table.concat(items, "\n")
end

local function compare(actual, predicted)
  return {
    module = listing(actual, "%S+$") == listing(predicted, "%S+$"),
    functions = listing(actual, ".*") == listing(predicted, ".*"),
  }
end

-- Compiles the module of one seed. `plain` is the match from the symbols alone, and `told` the one with `noinline`.
function clang_imports.try(seed, scratch)
  local made = random_module.make(seed)
  local source, profile = scratch:write("module.c", made.source), scratch:write("profile.txt", made.profile)
  if seed % 2 == 0 then
    local read <close> = assert(preinline.read(profile))
    profile = scratch:path("profile.prof")
    assert(read:write(profile, { md5 = seed % 4 == 0 }))
  end
  local flags = clang_imports.flags(made.shape.probes)
  local symbols = scratch:write("module.nm", clang_imports.symbols(source, flags))
  local actual = clang_imports.actual_pairs(source, flags, profile)
  return {
    kind = made.shape.kind,
    has_imports = next(actual) ~= nil,
    plain = compare(actual, clang_imports.predicted_pairs(profile, { symbols = symbols })),
    told = compare(actual, clang_imports.predicted_pairs(profile, { symbols = symbols, noinline = made.noinline })),
  }
end

return clang_imports
