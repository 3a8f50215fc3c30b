-- Checks that our output and LLVM's hold the same profile.
local preinline = require("preinline")
local process = require("spec.bench.process")

-- LLVM is the better judge, but above this size it takes longer to check a result than to make it.
local LLVM_JUDGES_BYTES <const> = 4 << 20

-- Rewrites the records as text, and returns what only a binary header holds.
local function unpack_profile(path, text_path)
  local profile <close> = assert(preinline.read(path))
  assert(profile:write(text_path, { format = "text" }))
  return { preinlined = profile:info().preinlined, summary = profile:stored_summary() }
end

local function equal(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b
  end
  for _, side in ipairs({ a, b }) do
    for key in pairs(side) do
      if not equal(a[key], b[key]) then
        return false
      end
    end
  end
  return true
end

local function same_to_us(ours, theirs)
  local our_text, their_text = ours .. ".txt", theirs .. ".txt"
  local same = equal(unpack_profile(ours, our_text), unpack_profile(theirs, their_text))
    and process.succeeds({ "cmp", our_text, their_text })
  os.remove(our_text)
  os.remove(their_text)
  return same
end

-- Returns whether they are the same, and how that was judged. `strict` leaves it to LLVM at any size.
return function(ours, theirs, strict)
  if process.succeeds({ "cmp", "-s", ours, theirs }) then
    return true, "byte for byte"
  elseif strict or process.file_size(theirs) <= LLVM_JUDGES_BYTES then
    return process.succeeds({ "workloads/same-profile", ours, theirs }), "read by LLVM"
  end
  return same_to_us(ours, theirs), "read by preinline"
end
