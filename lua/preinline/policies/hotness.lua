-- The policy `hotness`: asks clang to inline every hot call, however large the callee, hottest first. It stops only at
-- the size budget of the policy `llvm`, from which it inherits all that it leaves out. It is short, and so a good
-- policy to copy and change. docs/reference/policy-api.md describes the hooks, and the fields of `call` and `run`.
--
-- A call is hot if its count reaches the hot threshold. `--set by=...` chooses which count of the callee's context:
--   entry  How often it is entered, which clang tests in a context-sensitive profile. A cold entry can hide a hot loop.
--   total  All its samples, which clang tests in plain AutoFDO. A large body can look hot by its size alone.
--   max    The count of its hottest line.

local MEASURES <const> = { entry = true, total = true, max = true }

---@type preinline.PolicySource
return {
  -- To find the hot threshold, the line counts are added up from the largest down, until they hold `hot_cutoff`
  -- millionths of all samples. The threshold is the last count added. The default is clang's: 99%.
  params = { by = "entry", hot_cutoff = 990000 },
  -- The values that `preinline tune` tries. `growth_limit` and `limit_min` are parameters of the inherited budget.
  ranges = {
    by = { values = { "entry", "total", "max" } },
    hot_cutoff = { values = { 500000, 700000, 800000, 900000, 950000, 980000, 990000, 995000, 999000, 999900 } },
    growth_limit = { 1, 100, scale = "log" },
    limit_min = { 10, 10000, scale = "log" },
  },
  setup = function(run)
    if not MEASURES[run.params.by] then
      error(("by must be entry, total or max, not '%s'"):format(run.params.by))
    end
    run.hot = run:percentile(run.params.hot_cutoff)
  end,
  priority = function(call, run)
    return call[run.params.by]
  end,
  should_inline = function(call, run)
    local count = call[run.params.by]
    local hot = count > 0 and count >= run.hot
    return hot, (hot and "hot by " or "cold by ") .. run.params.by
  end,
}
