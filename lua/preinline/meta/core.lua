---@meta preinline.core
-- The LuaLS types of `preinline.core`, the C module that csrc/binding/ implements. The files of this folder are never
-- run: editors and `make lint-types` read them, and they are the reference for the library's arguments and fields.
-- This file declares the module and its constants. Each of the others describes one part of the binding, and names its
-- C files.
--
-- Scripts reach the public part through `require "preinline"`, so `core.read` is `preinline.read`. What is described
-- as internal may change in any release. Bad input returns `nil, message`, and misuse raises an error.

---The defaults of clang's sample profile loader.
---@class preinline.ClangDefaults
---@field HOT_CUTOFF integer The percentile, in millionths, at which clang reads its hot threshold from the summary.
---@field COLD_CUTOFF integer The percentile at which it reads its cold threshold.
---@field LARGE_WORKING_SET integer The number of hot counts above which clang takes the working set to be large.
---@field MAX_PROMOTED_TARGETS integer The most targets of one indirect call that clang promotes to direct calls.

---@class preinline.core
---@field clang preinline.ClangDefaults
---@field OUT_OF_MEMORY string The error value that is raised when memory runs out, in C or in Lua.
local core = {}

return core
