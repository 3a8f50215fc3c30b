-- The fields of a `call` (an inline candidate, as a policy's Lua hooks see it) that are computed in Lua: `callee_name`
-- and `caller_name`, the names as in the source, and `callee_noinline`, a guess at whether clang would refuse to inline
-- the callee even if the profile asks for it.
--
-- csrc/binding/call.c calls these functions when a policy reads the field. The guess is a heuristic about clang's cost
-- model, so it is here and not in the C core, which only supplies the facts (`call.callee_facts`).
local core = require("preinline.core")
local demangled = require("preinline.names.demangled")
local text = require("preinline.base.text")

local call_fields = {}

-- No binary records `noinline`. But clang inlines some calls whenever it may: those of a small callee, and the only
-- call of a static function. A function that had such a call, and yet was inlined nowhere, is probably `noinline`.
-- These limits are bytes of machine code.
local SMALL_BYTES <const> = 80 -- A callee this small costs less than the inliner's usual threshold.
local ONLY_CALL_BYTES <const> = 8000 -- A callee this small is under the threshold for a static function's only call.
local SMALL_CALLER_BYTES <const> = 500 -- In a larger caller, clang takes many calls to be rare and leaves them alone.

-- The standard libraries put their types in an inline namespace, which nobody writes.
local INLINE_NAMESPACES <const> = { "__cxx11::", "__1::", "__ndk1::" }

---Returns a function's qualified name as in the source, with no arguments or suffix, as in `std::vector::push_back`.
---@param symbol string
---@return string
local function source_name(symbol)
  local name = core.demangle(symbol)
  if name == symbol then
    -- A name that is not mangled may still have a suffix, such as `.llvm.123`. No identifier has a dot, so that is cut.
    return symbol:match("^[%w_$]+%f[.]") or symbol
  end
  -- Besides the arguments, this drops a suffix, which demangles as ` (.llvm.123)`.
  name = demangled.path(text.label(name)):gsub(" %(%.[^ ]*%)$", "")
  for _, namespace in ipairs(INLINE_NAMESPACES) do
    name = name:gsub("%f[%w_]" .. namespace, "")
  end
  return name
end

---Returns the binary's evidence that clang cannot inline a function anywhere, or false. "no body" means that the
---function has no debug information, as in a prebuilt library, so the compiler probably never sees its source. "only
---call" means that clang left alone the only call of a static function, and "small" that it left alone the calls of a
---small one.
---@param callee? preinline.FunctionFacts
---@return "no body"|"only call"|"small"|false
local function guess_noinline(callee)
  if not callee or callee.inlined then
    return false
  elseif callee.opaque then
    return "no body"
  elseif
    callee.calls_itself
    or callee.bytes == 0
    or (callee.smallest_caller_bytes or math.huge) > SMALL_CALLER_BYTES
  then
    return false -- clang may have had other reasons not to inline it, so there is no evidence.
  elseif callee.static and callee.direct_calls == 1 and callee.bytes <= ONLY_CALL_BYTES then
    return "only call"
  end
  return callee.bytes <= SMALL_BYTES and "small"
end

---Whether the rebuild can inline across source files, because the user says so or the profiled binary had LTO. The
---binary that counts is that of the call's root, the function into which the callee would be inlined.
---@param call preinline.Call
---@param lto? boolean The run's option.
---@return boolean
function call_fields.has_lto(call, lto)
  return lto or (call.root_facts or {}).lto or false
end

---Returns the functions that the engine calls in one run. It caches the results of `source_name`, and asks for
---`callee_noinline` only if the run has a binary.
---@param lto? boolean
---@return table<string, function>
function call_fields.new(lto)
  local guesses, fields = {}, { source_name = source_name }

  ---Returns the guess about the callee, adjusted for this call. `call.reach` says where the callee's body is, seen from
  ---the function into which it would be inlined. The result is "other module" if the body is in another binary, or in
  ---another source file with no LTO, unless the profiled build inlined the call even so.
  function fields.callee_noinline(call)
    local callee, reach = call.callee, call.reach
    if guesses[callee] == nil then
      guesses[callee] = guess_noinline(call.callee_facts)
    end
    local guess = guesses[callee]
    local is_out_of_reach = reach == "other binary" or reach == "other module" and not call_fields.has_lto(call, lto)
    if is_out_of_reach and guess ~= "no body" and not call.was_inlined then
      return "other module"
    elseif guess == "only call" and call.indirect then
      return false -- This call goes through a pointer, so the one direct call is not the function's only use.
    end
    return guess
  end

  return fields
end

return call_fields
