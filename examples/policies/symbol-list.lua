-- llvm-profgen's rules with its --populate-profile-symbol-list: clang optimises functions with no samples for size.
--
--   preinline examples/policies/symbol-list.lua raw.prof -b app -o app.prof
return {
  extends = "llvm",
  compiler = function()
    return { unsampled = "cold" }
  end,
}
