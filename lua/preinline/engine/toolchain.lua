-- Finds out which version of LLVM built a binary, and lists what each version from 14 up supports.
--
-- The program will probably be rebuilt by the compiler that built the profiled binary. So the pre-inliner uses this
-- module to choose a profile layout (nested, or one record for each context) and flags that this compiler understands,
-- and `verify` uses it to explain why requests to inline were ignored. The versions come from the strings in which
-- compilers and linkers name themselves in a binary.
local toolchain = {}

---@class preinline.Toolchain
---@field compiler? string As in "clang 14" or "rustc 1.63".
---@field llvm? integer The major version of the compiler's LLVM.
---@field lld? integer The major version of the linker, if that was lld.

---@alias preinline.Feature "nested_marks"|"statics_by_file"|"stale_matching"|"full_lto_call_graph"|"vtables"

---The first version of LLVM that has each feature. A mark is the attribute that asks clang to inline a context.
---@type table<preinline.Feature, integer>
local SINCE <const> = {
  nested_marks = 15, -- 14 overlooks extbinary's pre-inlined flag, and so follows marks only in the context layout.
  full_lto_call_graph = 15, -- Full LTO tells lld which calls have counts.
  statics_by_file = 16, -- The option -use-source-filename-for-promoted-locals.
  stale_matching = 17, -- Stale profile matching fits a record with another checksum to the code; 16 drops it.
  vtables = 22, -- Older readers refuse a profile that has vtable counts.
}

-- For each version of LLVM, the minor version of the first rustc 1.x that uses it. rustc names only its own version.
local FIRST_RUSTC <const> =
  { [14] = 60, [15] = 65, [16] = 70, [17] = 73, [18] = 78, [19] = 82, [20] = 87, [21] = 91, [22] = 95 }

---@param minor integer
---@return integer
local function llvm_of_rustc(minor)
  local version = 13 -- This stands for any version before the table's first.
  while FIRST_RUSTC[version + 1] and FIRST_RUSTC[version + 1] <= minor do
    version = version + 1
  end
  return version
end

---Returns the toolchain that built a binary, or an empty table if there is no binary. If several compilers had a part,
---the newest is taken for the project's own, and the others for those of prebuilt libraries.
---@param binary? preinline.Binary
---@return preinline.Toolchain
function toolchain.of_binary(binary)
  local found = {}
  for line in (binary and binary:producers() or ""):gmatch("[^\n]+") do
    local clang, rustc = line:match("clang version (%d%d?%d?)%."), line:match("rustc version 1%.(%d%d?%d?)%.")
    local llvm = rustc and llvm_of_rustc(tonumber(rustc) --[[@as integer]]) or tonumber(clang)
    if llvm and llvm > (found.llvm or 0) then
      found.llvm, found.compiler = llvm, rustc and "rustc 1." .. rustc or "clang " .. clang
    end
    found.lld = found.lld or tonumber(line:match(" LLD (%d+)%."))
  end
  return found
end

---Returns the oldest toolchain among a program and its libraries, since one profile must suit them all.
---@param binaries? preinline.Binary[]
---@return preinline.Toolchain
function toolchain.oldest(binaries)
  local oldest = {}
  for _, binary in ipairs(binaries or {}) do
    local found = toolchain.of_binary(binary)
    oldest = (found.llvm or math.huge) < (oldest.llvm or math.huge) and found or oldest
  end
  return oldest
end

---@param version? integer A major version of LLVM. An unknown version is taken for the newest.
---@param feature preinline.Feature
---@return boolean
function toolchain.has(version, feature)
  return not version or version >= SINCE[feature]
end

---Whether an LTO link can name promoted static functions after their source files. lld's own version decides that. A
---GNU linker runs the compiler's plug-in, so there the compiler's version decides.
---@param tools preinline.Toolchain
---@return boolean
function toolchain.links_statics_by_file(tools)
  return toolchain.has(tools.lld or tools.llvm, "statics_by_file")
end

---Returns the profile layout in which the toolchain's compiler follows marks. That is the nested one, except for
---extbinary files and LLVM 14.
---@param tools preinline.Toolchain
---@param format? string The profile's file format. The default is extbinary.
---@return "nested"|"contexts"
function toolchain.layout(tools, format)
  return (format == "text" or toolchain.has(tools.llvm, "nested_marks")) and "nested" or "contexts"
end

---Removes from a profile what the toolchain's compiler would refuse to read. The profile's notes say what was removed.
---@param tools preinline.Toolchain
---@param profile preinline.Profile
function toolchain.drop_unsupported(tools, profile)
  if not toolchain.has(tools.llvm, "vtables") then
    profile:remove_vtables()
  end
end

return toolchain
