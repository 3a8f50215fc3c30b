-- Arithmetic on sample counts that follows LLVM's rules: a sum saturates and does not wrap, and a hot or cold threshold
-- is looked up in the profile summary. The engine, `generate`, `show` and `verify` share these two functions, so that
-- their figures agree with clang's.
local counts = {}

---Adds two counts that are not negative.
---@param a integer
---@param b integer
---@return integer sum The sum, or `math.maxinteger` if it would overflow.
function counts.sum(a, b)
  return a + math.min(b, math.maxinteger - a)
end

---Returns the summary's first entry whose cutoff is at least `millionths`, as LLVM's `getEntryForPercentile` does. An
---entry says that the `num_counts` largest counts, the least of which is `min_count`, hold `cutoff` millionths of all
---samples. A summary that was read from a file may have no such entry.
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
