-- `balanced`, for Rust with v0 mangling. Samples are lost below a mark that is not followed, and below a declined call
-- that rustc has inlined itself. On the way from the standard library to `main`, either loses the whole profile.
--
--   preinline examples/policies/rust.lua perf.data -b app -o app.prof
local policy = { extends = "balanced" }

local PREBUILT <const> = { std = true, core = true, alloc = true, hashbrown = true }
-- This is never inlined, and calls through a pointer.
local STARTER <const> = "__rust_begin_short_backtrace"

---The name of a generic or inline function also holds the crate that it was compiled for, as `Cs`, a hash, `_`,
---a length and the crate's name.
---@param name string
---@return boolean
local function is_prebuilt(name)
  if not name:find("^_R") then
    return false
  end
  for length, at in name:gmatch("Cs%w+_(%d+)()") do
    if not PREBUILT[name:sub(at, at + tonumber(length) - 1)] then
      return false
    end
  end
  return true
end

---@param call preinline.Call
---@param run preinline.Run
function policy.should_inline(call, run)
  if is_prebuilt(call.root) then
    return false, "the caller is in the prebuilt standard library"
  elseif call.was_inlined then
    return true, "rustc may inline it before the profile is read"
  elseif call.root:find(STARTER, 1, true) or call.callee:find(STARTER, 1, true) then
    return false, "it starts the program or a thread"
  end
  return run.base.should_inline(call, run)
end

return policy
