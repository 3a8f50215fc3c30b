-- Collects rows, and prints them as Markdown tables.
local tables = {}

local COMMAND_COLUMNS <const> = "Work | Time | Peak | Plain read | Time, of the plain command's | Peak, of its"

local HEADINGS <const> = {
  { "peers", "Against LLVM", "Work | Ours | LLVM | Speed | Our peak | LLVM's peak | Memory | Target | Same output" },
  { "phases", "Our time by phase", "Work | Read | Sizes | Order | Policy | Nest | Write | Whole process | Plain read" },
  { "samples", "Reading samples", "Work | Samples | Input | Plain read | One thread | Ours" },
  {
    "stacks",
    "Against perf report",
    "Work | Samples | Contexts | Ours | perf | Speed | Our peak | perf's peak | Target",
  },
  { "small", "Commands on a small input, `image`", COMMAND_COLUMNS },
  { "real", "Commands on a real input, `vim`", COMMAND_COLUMNS },
  { "large", "Commands on a large input, `cpython`", COMMAND_COLUMNS },
  { "drivers", "Start-up, and commands that run others, on `image`", COMMAND_COLUMNS },
  { "growth", "Growth with the input", "Work | Input | Time | Growth | Peak | Growth" },
  { "loading", "Selective loading", "Load | Contexts | Time | Peak" },
}

function tables.seconds(seconds)
  if seconds >= 1 then
    return ("%.2f s"):format(seconds)
  end
  return (seconds < 0.01 and "%.1f ms" or "%.0f ms"):format(seconds * 1000)
end

function tables.bytes(bytes)
  return (bytes < 1e7 and "%.1f MB" or "%.0f MB"):format(bytes / 1e6)
end

function tables.times(ratio)
  return ("%.1f×"):format(ratio)
end

function tables.fraction(ratio)
  return ratio < 1 and ("1/%.1f"):format(1 / ratio) or tables.times(ratio)
end

-- `rows` maps a table's key to its rows, each a list of cells.
function tables.print(rows)
  for _, heading in ipairs(HEADINGS) do
    local key, title, columns = table.unpack(heading)
    if rows[key] then
      print(("\n## %s\n\n| %s |\n| %s |"):format(title, columns, columns:gsub("[^|]+", "---"):gsub("|", " | ")))
      for _, row in ipairs(rows[key]) do
        print("| " .. table.concat(row, " | ") .. " |")
      end
    end
  end
end

return tables
