-- imports.lua [MODULES [SEED]]: counts the random modules for which `imports` predicts the lists that clang makes.
require("preinline")
local clang_imports = require("spec.imports.clang_imports")
local support = require("spec.support")
local text = require("preinline.base.text")

local count, first = tonumber(arg[1] or 150), tonumber(arg[2] or 1)
local scratch <close> = support.scratch()
local tallies = {}
for seed = first, first + count - 1 do
  local outcome = clang_imports.try(seed, scratch)
  local hits = {
    true,
    outcome.has_imports,
    outcome.plain.module,
    outcome.plain.functions,
    outcome.told.module,
    outcome.told.functions,
  }
  for _, kind in ipairs({ outcome.kind, "all" }) do
    tallies[kind] = tallies[kind] or {}
    for column, hit in ipairs(hits) do
      tallies[kind][column] = (tallies[kind][column] or 0) + (hit and 1 or 0)
    end
  end
  if not outcome.told.module then
    io.stderr:write(("seed %d (%s) differs\n"):format(seed, outcome.kind))
  end
end

local rows = { { "", "modules", "with imports", "same list", "by function", "with --noinline", "by function" } }
for _, kind in ipairs({ "flat", "nested", "autofdo", "all" }) do
  local row = { kind }
  for column, tally in ipairs(tallies[kind] or {}) do
    row[column + 1] = tostring(tally)
  end
  rows[#rows + 1] = row
end
io.write(text.table(rows, "lrrrrrr"))
