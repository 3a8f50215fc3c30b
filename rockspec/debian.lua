-- Settings for LUAROCKS_CONFIG. LuaRocks does not count Debian's lua-argparse, and would fetch its own.
rocks_provided = { argparse = "0.7.1-1" }
