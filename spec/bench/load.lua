-- load.lua PROFILE [FUNCTION...]: loads the named functions, or with none the whole profile, and prints its contexts.
local preinline = require("preinline")

local profile = assert(preinline.read(arg[1], { functions = arg[2] and { table.unpack(arg, 2) } }))
print(profile:info().contexts)
