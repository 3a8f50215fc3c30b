-- The least code at LLVM's speed.

---@type preinline.PolicySource
return {
  extends = "balanced",
  compiler = function(run)
    return { hot = 2 * run:percentile(990000), cold = 2 * run:percentile(999999), unsampled = "cold" }
  end,
}
