std = "lua54"
max_line_length = 120
exclude_files = { "build", ".tools" }

files["spec"] = { std = "+busted" }
-- These only declare the C module's functions, so they use no argument.
files["lua/preinline/meta"] = { unused = false }
files["rockspec/debian.lua"] = { globals = { "rocks_provided" } }
