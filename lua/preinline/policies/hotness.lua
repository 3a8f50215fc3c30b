-- Inlines the hot calls, within llvm's budget. What makes a call hot is chosen with `--set by=...`:
--   entry  how often it is entered. A cold entry can hide a hot loop.
--   total  all its samples. A large body can look hot by that alone.
--   max    its hottest line.

local MEASURES <const> = { entry = true, total = true, max = true }

---@type preinline.PolicySource
return {
  params = { by = "entry", hot_cutoff = 990000 },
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
