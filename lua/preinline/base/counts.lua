-- Counts as LLVM treats them: sums saturate, and thresholds are read from a summary's cutoffs.
local counts = {}

---@param a integer
---@param b integer
---@return integer sum At most `math.maxinteger`.
function counts.sum(a, b)
  return a + math.min(b, math.maxinteger - a)
end

---The first cutoff that is not below `millionths`. A stored summary may have none.
---@param summary preinline.Summary
---@param millionths integer
---@return { cutoff: integer, min_count: integer, num_counts: integer }?
function counts.cutoff_at(summary, millionths)
  for _, entry in ipairs(summary.cutoffs) do
    if entry.cutoff >= millionths then
      return entry
    end
  end
end

return counts
