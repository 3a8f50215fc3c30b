local support = require("spec.support")
local symbols = require("preinline").symbols

local MODULE = { defined = { "main", "helper", "f" }, declared = { "puts", "maybe" } }

describe("a module's symbols", function()
  local formats = {
    ["nm's default format"] = [[
0000000000000000 T main
0000000000000020 t helper
0000000000000040 W f
0000000000000000 D table
0000000000000008 b counter
0000000000000000 V _ZTV1A
                 U puts
                 w maybe
]],
    ["llvm-nm on bitcode"] = [[
---------------- T main
---------------- t helper
---------------- W f
---------------- d .str
                 U puts
                 w maybe
]],
    ["the POSIX format"] = "main T 0 1a\nhelper t ---------------- 0\nf T 40 a\ntable D 0 4\nputs U\nmaybe w 0 0\n",
    ["several files with headings"] = [[

my file.o:
00000000 0000001a T main
         U helper
         U puts

nm: empty.o: no symbols
lib.a[b.o]:
00000000 T helper
00000010 T f
         U puts
         w maybe
]],
    ["lines that start with their file"] = [[
a.o:0000000000000000 T main	/src/a.c:3
a.o: ---------------- t helper
a.o: f T 0 4
a.o:                 U puts@GLIBC_2.2.5
lib.a:b.o:                 w maybe
]],
    ["textual IR"] = [[
; ModuleID = 'm.c'
@table = global i32 0
define dso_local i32 @main() #0 {
  call void @puts()
}
declare void @puts()
define internal void @"\01helper"() {
}
define available_externally range(i32 0, 2) i32 @f(i32 %0) {
}
declare void @llvm.trap()
declare extern_weak void @maybe()
]],
    ["a typed list"] = "# the module\nmain\n  helper\nf\nU puts\nU maybe\n",
  }
  for name, text in pairs(formats) do
    it("are read from " .. name .. ", however it was saved", function()
      assert.same(MODULE, symbols.parse(text))
      assert.same(MODULE, symbols.parse("\xef\xbb\xbf" .. text:gsub("\n", "  \r\n\r\n")))
    end)
  end

  it("lose the suffixes that the compiler drops", function()
    local module = symbols.parse("f.part.3.llvm.9\nf\ng.cold.1\n_ZL2sti.__uniq.12.llvm.7\nh.llvm.1.x\n")
    assert.same({ "f", "g.cold.1", "_ZL2sti.__uniq.12", "h.llvm.1.x" }, module.defined)
    assert.same({ "f", "g.cold.1", "_ZL2sti.__uniq.12", "_ZL2sti", "h.llvm.1.x" }, symbols.names(module))
  end)

  it("are refused with a cure when they are in another form", function()
    for text, message in pairs({
      ["BC\xc0\xde\x35\x14"] = "^m: this is LLVM bitcode; give the output of `llvm%-nm`",
      ["!<arch>\n"] = "^m: this is an archive",
      ["main\n0000000000000000 T ns::f(int, char)\n"] = "^m:2: the name is demangled",
      ["f(int)\n"] = "^m:1: the name is demangled",
      ["main:10:1\n 1: 10\n"] = "^m:1: expected one name",
      ["main\nsome other words\n"] = "^m:2: expected one name",
      ["\0\1\2"] = "^m:1: this is neither text nor an ELF object",
      ["\127ELF\2\1"] = "^m: damaged ELF file",
    }) do
      assert.matches(message, select(2, symbols.parse(text, "m")))
    end
    assert.matches("absent.nm: No such file", select(2, symbols.read("absent.nm")))
  end)

  it("are read from an ELF object", function()
    local scratch <close> = support.scratch()
    local source = scratch:write(
      "m.c",
      "int table[4]; int outside(int);\n"
        .. "static int helper(int x) { return outside(x); }\nint f(int x) { return helper(x); }\n"
    )
    support.must({ "cc", "-O0", "-fno-pic", "-c", source, "-o", scratch:path("m.o") })
    assert.same({ defined = { "helper", "f" }, declared = { "outside" } }, symbols.read(scratch:path("m.o")))
    local image = support.read(scratch:path("m.o"))
    for size = 4, #image - 1, 37 do
      assert.matches("ELF file", select(2, symbols.parse(image:sub(1, size))))
    end
  end)
end)
