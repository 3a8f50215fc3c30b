-- Checks each answer of an inlining policy against what clang can do, so that no samples are lost in the rebuild.
-- A policy is the set of Lua hooks that decides each call. engine/init.lua passes the guard every answer of the hook
-- `should_inline`, unless the user gives `--no-mend`. llvm-profgen has no such step.
--
-- A mark (LLVM's `ShouldBeInlined`) asks clang to inline a call. The samples of a marked call are stored inside its
-- caller, and are missing from the callee's base, the record for its out-of-line copy. If clang's sample profile loader
-- then refuses the mark, it moves the samples to the base only for a direct call within one module, and even then it
-- ignores the marks in that base.
--
-- So a call that clang cannot inline is blocked: it is merged into the base, whatever the policy says. A mark that
-- clang may refuse is duplicated: it stays, and the base gets a copy of its samples. docs/reference/mending.md lists
-- the cases.
local call_fields = require("preinline.engine.call_fields")
local core = require("preinline.core")
local counts = require("preinline.base.counts")

local guard = {}

-- The loader inlines an indirect call's target only after promoting it to a direct call, from the hottest target down.
-- Each target but the first needs this share of the site's calls, the default of -sample-profile-icp-relative-hotness.
-- At most `core.clang.MAX_PROMOTED_TARGETS` are promoted, the default of -sample-profile-icp-max-prom.
local MIN_LATER_TARGET_SHARE <const> = 0.25

-- The reasons for which a call is blocked, as `--explain` and the log show them.
local BLOCKS <const> = {
  other_binary = "the callee is in another binary",
  root_prebuilt = "the caller is in code that is not rebuilt with the profile",
  callee_prebuilt = "the callee is in code that is not rebuilt with the profile",
  other_module = "the callee is in another source file, and the build has no LTO",
  recursion = "a function is not inlined into itself",
  cold_target = "the call is indirect, and clang promotes only a hot target",
  minor_target = "the call is indirect, and clang promotes only the few targets that dominate it",
}

-- The reasons for which a mark is duplicated.
local RISKS <const> = {
  indirect = "the call is indirect",
  noinline = "the callee may be noinline",
  recursion = "its deeper calls stay calls",
  weak = "the callee is weak",
  module = "the callee may be out of the caller's reach",
}

-- In rustc's legacy mangling, a name ends with a hash of 16 hexadecimal digits.
local LEGACY_RUST_HASH <const> = "17h" .. ("%x"):rep(16) .. "E"

---Whether rustc mangled the name, in its v0 scheme or its legacy one.
---@param name string
---@return boolean
local function is_rust(name)
  return name:find("^_R%u") ~= nil or name:find("17h", 1, true) ~= nil and name:find(LEGACY_RUST_HASH) ~= nil
end

---Whether a function is in code that will not be rebuilt with the profile. Such code mostly has neither DWARF nor
---probes. Rust's standard library comes compiled but has DWARF, so it is known by the name of its compilation unit,
---which rustc writes as `PATH/@/CODEGEN_UNIT`.
---@param facts? preinline.FunctionFacts
---@return boolean
local function is_prebuilt(facts)
  local path = facts and facts.unit and facts.unit:match("^(.*)/@/") or ""
  return facts and facts.opaque or path:find("^library/") ~= nil or path:find("^/rust/deps/") ~= nil
end

---The facts against which one run's answers are checked.
---@class preinline.Guard
---@field input preinline.InputFacts
---@field lto? boolean
---@field may_span_modules boolean Whether the program may have several source files. That is false only for a text
---profile that may have been written by hand, and whose static functions are all from one file.
---@field has_rust boolean Whether the profile has Rust functions. If so, the guard must see every call.
---@field call_count_for_lto integer The summed counts of the calls that were blocked only for lack of LTO.
---@field private roots table<string, { prebuilt: boolean, lto: boolean, rust: boolean }> A cache for `root_of`.
local Guard = {}
Guard.__index = Guard

---@param input preinline.InputFacts
---@param lto? boolean
---@return preinline.Guard
function guard.new(input, lto)
  local self = { input = input, lto = lto, has_rust = false, call_count_for_lto = 0, roots = {} }
  self.may_span_modules = input.info.source ~= nil or input.is_from_tool
  local first_module
  for _, func in ipairs(input.functions) do
    -- A static function's unique name ends in `.__uniq.` and a hash of its source file's path.
    local _, suffix_end = func.name:find(core.UNIQUE_SUFFIX, 1, true)
    local module = suffix_end and func.name:match("^%d+", suffix_end + 1)
    first_module = first_module or module
    self.may_span_modules = self.may_span_modules or module ~= nil and module ~= first_module
    self.has_rust = self.has_rust or is_rust(func.name)
  end
  return setmetatable(self, Guard)
end

---Returns the facts about a call's root, the function into which the call would be inlined.
---@private
---@param call preinline.Call
function Guard:root_of(call)
  local name = call.root
  self.roots[name] = self.roots[name]
    or { prebuilt = is_prebuilt(call.root_facts), lto = call_fields.has_lto(call, self.lto), rust = is_rust(name) }
  return self.roots[name]
end

---Returns why the loader would not promote an indirect call to a direct call of this callee, or nil.
---@private
---@param call preinline.Call
---@return string? cause
function Guard:why_not_promoted(call)
  -- If the profiled build inlined the call, then inlining its callers may have made the target known, and will again.
  if not call.indirect or call.was_inlined then
    return nil
  elseif call.entry < self.input.hot then
    return BLOCKS.cold_target
  end
  local rank = call.site_rank
  local is_minor = rank > 1 and (rank > core.clang.MAX_PROMOTED_TARGETS or call.share < MIN_LATER_TARGET_SHARE)
  return is_minor and BLOCKS.minor_target or nil
end

---Returns why the compiler will not have both the callee's body and the profile when it compiles the root, or nil. A
---call that the profiled build inlined is within reach, unless the input is plain AutoFDO: that has no attributes, so
---its `was_inlined` is only presumed.
---@private
---@param call preinline.Call
---@return string? cause
function Guard:why_out_of_reach(call)
  local root, reach = self:root_of(call), call.reach
  if root.prebuilt then
    return BLOCKS.root_prebuilt
  elseif call.was_inlined and not self.input.is_autofdo or reach == "same module" then
    return nil
  elseif reach == "other binary" then
    return BLOCKS.other_binary
  elseif is_prebuilt(call.callee_facts) then
    return BLOCKS.callee_prebuilt
  elseif reach == "other module" and not root.lto then
    -- Lack of LTO is given as the cause only if LTO would really let clang inline the call.
    return self:why_not_promoted(call) or BLOCKS.other_module
  end
end

---Returns why the callee's base may need the samples of a marked call too, or nil if the mark is safe.
---@private
---@param call preinline.Call
---@return string? reason
function Guard:why_duplicate(call)
  if call.indirect then
    return RISKS.indirect
  elseif self.input.recursion[call.callee] then
    -- The context holds the samples of every level of the recursion, and the deeper ones run in the callee's own code.
    return RISKS.recursion
  elseif call.was_inlined then
    return nil
  elseif not self.input.has_binary then
    return self.may_span_modules and RISKS.module or nil
  elseif call.callee_noinline then
    return RISKS.noinline
  end
  local callee = call.callee_facts
  -- C++ gives every inline function a weak symbol. Any other weak function can be replaced when linking.
  if callee and callee.weak and not callee.inlined and not call.callee:find("^_Z") then
    return RISKS.weak
  end
  return call.reach ~= "same module" and RISKS.module or nil
end

---Whether a call must stay marked because rustc may inline it before LLVM reads the profile. LLVM then looks for the
---call's samples only inside the caller. The binary does not tell such calls from those that LLVM inlined later.
---@private
---@param call preinline.Call
---@return boolean
function Guard:may_be_inlined_by_rustc(call)
  return self.has_rust
    and self:root_of(call).rust
    and (call.was_inlined or call.gap and (call.callee_facts or {}).inlined or false)
end

---Returns the answer that is safe to act on in place of the policy's, with its reason. A call out of the compiler's
---reach is blocked even if the policy declined it, so that `call_count_for_lto` counts it. "never" always stands.
---@param call preinline.Call
---@param answer preinline.Answer
---@param reason? string
---@return preinline.Answer|"blocked" answer
---@return string? reason
function Guard:check(call, answer, reason)
  if answer == "never" then
    return answer, reason
  end
  local cause = self.input.has_binary and self:why_out_of_reach(call) or nil
  if cause == BLOCKS.other_module then
    self.call_count_for_lto = counts.sum(self.call_count_for_lto, call.count)
  elseif not cause and not answer and self:may_be_inlined_by_rustc(call) then
    answer, reason = true, "rustc may inline it before the profile is read"
  end
  if answer and not cause then
    cause = call.callee == call.root and BLOCKS.recursion or self:why_not_promoted(call)
  end
  if cause then
    return "blocked", cause
  end
  local risk = answer == true and self:why_duplicate(call)
  if risk then
    return "duplicate", reason and ("%s, but %s"):format(reason, risk) or risk
  end
  return answer, reason
end

return guard
