rockspec_format = "3.0"
package = "preinline"
version = "0.2.0-1"

-- `luarocks make` builds the checkout and ignores this. To pack or install from git, name your clone or remote here.
source = { url = "git+file:///usr/local/src/preinline" }

description = {
  summary = "Profile-guided optimisation for clang from samples, with inlining rules in Lua",
  detailed = [[
    Decides from the samples of perf, or a profile, which calls to inline, and writes a profile that clang follows.
    The heuristic is a Lua file. Gives the command `preinline` and the module of the same name.
  ]],
  license = "MIT",
}

supported_platforms = { "linux" }

dependencies = { "lua >= 5.4, < 5.5", "argparse >= 0.7" }

-- libiberty is needed too. LuaRocks cannot find it, since it is static and its header has no fixed folder.
external_dependencies = {
  DEFLATE = { header = "libdeflate.h", library = "deflate" },
  DW = { header = "dwarf.h" },
  ELF = { header = "libelf.h", library = "elf" },
  MD = { header = "md5.h", library = "md" },
  ZLIB = { header = "zlib.h", library = "z" },
  ZSTD = { header = "zstd.h", library = "zstd" },
  ZYDIS = { header = "Zydis/Decoder.h", library = "Zydis" },
}

build = {
  type = "make",
  -- Objects left from an earlier build may be for other headers or flags.
  build_target = "--always-make all",
  -- The man page and the completions would be of no use in a rock's folder.
  install_target = "install-files",
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS)",
    CPPFLAGS = "-I$(DEFLATE_INCDIR) -I$(DW_INCDIR) -I$(ELF_INCDIR) -I$(MD_INCDIR) "
      .. "-I$(ZLIB_INCDIR) -I$(ZSTD_INCDIR) -I$(ZYDIS_INCDIR)",
    LDFLAGS = "-L$(DEFLATE_LIBDIR) -L$(ELF_LIBDIR) -L$(MD_LIBDIR) "
      .. "-L$(ZLIB_LIBDIR) -L$(ZSTD_LIBDIR) -L$(ZYDIS_LIBDIR)",
    LUA = "$(LUA)",
    LUA_INCDIR = "$(LUA_INCDIR)",
    PREFIX = "$(PREFIX)",
    BINDIR = "$(BINDIR)",
    LIBDIR = "$(LIBDIR)",
    LUADIR = "$(LUADIR)",
  },
}
