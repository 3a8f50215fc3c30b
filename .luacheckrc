std = "lua54"
max_line_length = 120
exclude_files = { "build", ".tools" }

files["spec"] = { std = "+busted" }
-- base/errors.lua has a pcall that does not hide a lack of memory.
files["lua/preinline"] = { not_globals = { "pcall" } }
files["lua/preinline/base/errors.lua"] = { read_globals = { "pcall" } }
-- These only declare the C module's functions, so they use no argument.
files["lua/preinline/meta"] = { unused = false }
files["rockspec/debian.lua"] = { globals = { "rocks_provided" } }
