-- DWARF that is stripped, split, packed, moved, cut or changed.
local binaries = require("spec.support.binaries")
local preinline = require("preinline")
local support = require("spec.support")
local walk = require("spec.support.walk")

local SOURCES <const> = support.quote(support.fixture("binaries/sized.c"))
  .. " "
  .. support.quote(support.fixture("binaries/other.c"))

describe("a binary's DWARF #llvm", function()
  local scratch
  setup(function()
    scratch = support.scratch()
  end)
  teardown(function()
    scratch:close()
  end)

  local function run(folder, line)
    return binaries.run(scratch, ("mkdir -p %s && cd %s && %s"):format(folder, folder, line))
  end

  -- Leaves FOLDER/bin/app, and what the compiler wrote in FOLDER/obj.
  local function build(folder, compiler, flags, linker)
    local steps = "mkdir obj bin && cp %s . && for unit in other sized; do "
      .. "%s -O2 -g -ffunction-sections %s -c $unit.c -o obj/$unit.o || exit; done && %s -e top obj/*.o -o bin/app"
    run(folder, steps:format(SOURCES, compiler, flags, linker or "ld"))
    return scratch:path(folder .. "/bin/app")
  end

  local function profile()
    local contexts = { "top:2 @ part", "top:3 @ wrapper:2 @ part", "top:5 @ apart", "other:2 @ scattered", "" }
    return assert(preinline.parse((table.concat(contexts, "\n"):gsub("([^\n]+)", "[%1]:10:10\n 1: 10"))))
  end

  local function measure(path, debug_file)
    return binaries.measure(path, profile(), { debug_file = debug_file })
  end

  -- The error, or else the notes.
  local function complaint(path, debug_file, given)
    local binary <close>, message = preinline.binary(path, { debug_file = debug_file })
    local measured <close> = given or profile()
    if binary then
      message = select(2, binary:sizes(measured))
    end
    return message and "error: " .. message or table.concat(measured:notes(), "\n")
  end

  local unsplit = setmetatable({}, {
    __index = function(known, compiler)
      known[compiler] = { measure(build("whole-" .. compiler, compiler, "")) }
      assert.equal("400 context", known[compiler][1]["top:2 @ part"])
      assert.is_true(tonumber(known[compiler][1]["other:2 @ scattered"]:match("%d+")) > 770)
      return known[compiler]
    end,
  })

  for i, case in ipairs({
    { "clang-22", "-gdwarf-5", "llvm-dwp-22" },
    { "clang-22", "-gdwarf-4 -fsplit-dwarf-inlining", "dwp" },
    { "gcc", "-gdwarf-4", "dwp" },
  }) do
    it(("gives the unsplit sizes from the .dwo files of %s %s, and from %s"):format(table.unpack(case)), function()
      local path = build("packed" .. i, case[1], "-gsplit-dwarf " .. case[2])
      assert.same(unsplit[case[1]], { measure(path) })
      run("packed" .. i, ("timeout 20 %s obj/*.dwo -o bin/app.dwp && rm -r obj"):format(case[3]))
      assert.same(unsplit[case[1]], { measure(path) })
    end)
  end

  for _, mode in ipairs({ "Disabled", "Expressions", "Form" }) do
    it("gives the usual sizes with -minimize-addr-in-v5=" .. mode, function()
      local path = build("minimized" .. mode, "clang-22", "-mllvm -minimize-addr-in-v5=" .. mode)
      assert.same(unsplit["clang-22"], { measure(path) })
    end)
  end

  it("names a form that cannot be read", function()
    local path = build("strange", "clang-22", "-mllvm -minimize-addr-in-v5=Form")
    run("strange", "llvm-objcopy-22 --dump-section .debug_abbrev=abbrev bin/app")
    -- DW_AT_low_pc and DW_FORM_LLVM_addrx_offset, as ULEB128.
    local bytes, changes = support.read(scratch:path("strange/abbrev")):gsub("\x11\x81\x40", "\x11\x85\x40")
    scratch:write("strange/abbrev", bytes)
    run("strange", "llvm-objcopy-22 --update-section .debug_abbrev=abbrev bin/app")
    assert.is_true(changes > 0)
    assert.matches("^error: .*%.debug_info, byte %d+: the entry has DWARF form 0x2005, which", complaint(path))
  end)

  describe("when it is split", function()
    local count = 0
    setup(function()
      build("built/tree", "clang-22", "-gsplit-dwarf")
      run("built/tree", "timeout 20 llvm-dwp-22 obj/*.dwo -o all.dwp && cd .. && mv tree ../moved")
      build("stranger", "clang-22", "-gsplit-dwarf -Dscattered=renamed -Dpart=piece")
    end)

    -- The files are no longer where the DWARF says.
    local function rearrange(line)
      count = count + 1
      local folder = ("case%d/a/b/c"):format(count)
      run(folder, ("cp -r %s/* . && %s"):format(support.quote(scratch:path("moved")), line))
      return scratch:path(folder) .. "/"
    end

    local APART <const> = "rm -r obj && mkdir bin/.debug && objcopy --only-keep-debug bin/app bin/.debug/x.debug"
      .. " && objcopy --strip-all --add-gnu-debuglink=bin/.debug/x.debug bin/app && "

    for _, case in ipairs({
      { "in a moved build tree", "true" },
      { "beside the binary, by base name", "mv obj/*.dwo bin" },
      { "beside the file that a link leads to", "mkdir real && mv obj/*.dwo bin/app real && ln -s ../real/app bin" },
      { "past a file of another build", "cp ../../../../stranger/obj/*.dwo bin" },
      { "past a package that is damaged", "head -c 99 all.dwp >bin/app.dwp" },
      { "compressed", "llvm-objcopy-22 --compress-debug-sections=zstd all.dwp bin/app.dwp && rm -r obj" },
      { "beside the debug file", APART .. "mv all.dwp bin/.debug/x.dwp" },
      { "in a given package", "rm -r obj", "all.dwp" },
      { "in a given folder", "mv obj elsewhere", "elsewhere" },
      { "in a package in a given folder", "rm obj/* && mv all.dwp obj/app.dwp", "obj" },
    }) do
      it("is found " .. case[1], function()
        local folder = rearrange(case[2])
        assert.same(unsplit["clang-22"], { measure(folder .. "bin/app", case[3] and folder .. case[3]) })
      end)
    end

    it("is taken with a debug file, in either order, for one binary or several", function()
      local folder = rearrange(APART .. "mv bin/.debug/x.debug .")
      local input = scratch:write("top.prof", "[top:2 @ part]:10:10\n 1: 10\n")
      local given = { "--debug-file", folder .. "all.dwp", "--debug-file", folder .. "x.debug" }
      for _, more in ipairs({ folder .. "bin/app", scratch:path("stranger/bin/app") }) do
        local result = support.preinline("llvm", input, "-b", folder .. "bin/app", "-b", more, table.unpack(given))
        assert.same({ 0, "" }, { result.status, result.stderr })
      end
      assert.error_matches(function()
        preinline.binary(folder .. "bin/app", { debug_file = { true } })
      end, "list of strings")
    end)

    it("is never taken from another build", function()
      local folder = rearrange("cp ../../../../stranger/obj/other.dwo obj")
      assert.matches(
        "split DWARF of 1 unit is missing.*other%.dwo comes from another build",
        complaint(folder .. "bin/app")
      )
      assert.equal("nil lines", measure(folder .. "bin/app")["other:2 @ scattered"])
      assert.matches(
        "^error: .*holds none of the split units",
        complaint(folder .. "bin/app", folder .. "obj/other.dwo")
      )
    end)

    it("says that binutils cannot pack DWARF 5", function()
      local folder = rearrange("dwp obj/*.dwo -o bin/app.dwp 2>&1 && rm -r obj")
      assert.matches("^warning: .*pack it with llvm%-dwp", complaint(folder .. "bin/app"))
    end)

    it("names each section that its package lacks", function()
      local folder = rearrange("rm -r obj")
      for name in ("cu_index info.dwo abbrev.dwo str.dwo str_offsets.dwo rnglists.dwo"):gmatch("%S+") do
        run(folder, ("objcopy -R .debug_%s all.dwp bin/app.dwp"):format(name))
        assert.matches(("section .debug_%s is missing"):format(name), complaint(folder .. "bin/app"), 1, true)
      end
    end)
  end)

  -- None of these is packed: llvm-dwp 22 never ends on 64-bit DWARF, or on gcc's DWARF 5.
  for i, case in ipairs({
    { "clang-22", "-gdwarf64" },
    { "clang-22", "-gdwarf64 -gsplit-dwarf" },
    { "clang-22", "-gsplit-dwarf=single" },
    { "gcc", "-gdwarf-5 -gsplit-dwarf" },
  }) do
    it(("gives the usual sizes with %s %s"):format(table.unpack(case)), function()
      assert.same(unsplit[case[1]], { measure(build("unpacked" .. i, table.unpack(case))) })
    end)
  end

  for i, flags in ipairs({ "", "--dwarf-5" }) do
    it(("is completed from the file that `dwz %s` shares out, or warns of its loss #dwz"):format(flags), function()
      local path, folder = build("shared" .. i, "gcc", ""), ("shared%d/bin"):format(i)
      run(folder, ("cp app twin && dwz %s -m common app twin"):format(flags))
      assert.same(unsplit.gcc, { measure(path) })
      run(folder, "mv twin common")
      assert.matches("^warning: .*part of its DWARF is in common, which is missing", complaint(path))
    end)
  end

  it("is found in ThinLTO's folder, wherever the units were compiled", function()
    build("thin", "clang-22", "-flto=thin -gsplit-dwarf", "true")
    run("thin/link", "ld.lld-22 -e top -u other --plugin-opt=dwo_dir=parts ../obj/*.o -o app")
    local found = measure(scratch:path("thin/link/app"))
    assert.equal("400 context", found["top:2 @ part"])
    assert.matches("context", found["other:2 @ scattered"])
  end)

  it("is found from the working folder when the build's folder is relative", function()
    local path = build("relative", "clang-22", '-gsplit-dwarf -ffile-prefix-map="$PWD"=.')
    run("far/from/the/build/tree", "mv " .. support.quote(path) .. " .")
    scratch:write("relative/in.prof", "[top:2 @ part]:10:10\n 1: 10\n")
    local line = support.command .. " llvm in.prof -b ../far/from/the/build/tree/app 2>&1 >/dev/null"
    assert.equal("", run("relative", line))
  end)

  it("gives `generate` the unsplit profile from a package", function()
    local bench = require("spec.support.generating")("lines", 40)
    finally(function()
      bench:close()
    end)
    local whole = bench:make(bench:script())
    assert.matches(" @ ", whole)
    local flags = "--target=x86_64-linux-gnu -fPIE -static-pie -gsplit-dwarf " .. walk.FLAGS.lines
    walk.build(bench.scratch, "app", flags)
    binaries.run(bench.scratch, "timeout 20 llvm-dwp-22 -e app -o app.dwp && rm *.dwo")
    assert.equal(whole, (bench:make(bench:script())))
  end)

  for i, case in ipairs({
    { "clang-22", "", "info abbrev str str_offsets addr rnglists line" },
    { "gcc", "", "str line_str rnglists" },
    { "gcc", "-gdwarf-4", "ranges" },
  }) do
    it(("names a section of %s %s that is removed or cut"):format(case[1], case[2]), function()
      local path = build("cut" .. i, case[1], case[2])
      for name in case[3]:gmatch("%S+") do
        local steps = "objcopy --dump-section S=all app cut && objcopy -R S app removed"
          .. " && head -c $(($(wc -c <all) / 3)) all >part && objcopy --update-section S=part app cut"
        run(("cut%d/bin"):format(i), (steps:gsub("S", ".debug_" .. name)))
        assert.matches(
          ("section .debug_%s is missing"):format(name),
          complaint((path:gsub("app$", "removed"))),
          1,
          true
        )
        assert.matches(("section .debug_%s, byte"):format(name), complaint((path:gsub("app$", "cut"))), 1, true)
      end
    end)
  end

  it("names a section of probes that is removed, or cut between two records", function()
    local path = build("probes", "clang-22", binaries.PROBES, "ld.lld-22")
    for _, name in ipairs({ ".pseudo_probe", ".pseudo_probe_desc" }) do
      run("probes/bin", ("objcopy -R %s app app.less"):format(name))
      assert.matches(("section %s is missing"):format(name), complaint(path .. ".less"), 1, true)
    end
    run(
      "probes",
      "llvm-objcopy-22 --dump-section .pseudo_probe=first obj/other.o unused.o"
        .. " && llvm-objcopy-22 --update-section .pseudo_probe=first bin/app bin/app.less"
    )
    assert.equal("", complaint(path, nil, binaries.sized_profile(true)))
    assert.matches(
      "section .pseudo_probe has no record of 2 of the profile's functions",
      complaint(path .. ".less", nil, binaries.sized_profile(true)),
      1,
      true
    )
  end)

  describe("when it is absent", function()
    local stripped, partial
    setup(function()
      partial = build("partial", "gcc", "$([ $unit = other ] || echo -g0)")
      stripped = partial .. ".stripped"
      run("partial", "echo 'int main(void) { return 0; }' | gcc -xc -c - && ld -S -e top obj/*.o ./-.o -o " .. stripped)
    end)

    -- `shape` is the text for one of many functions that have no symbol.
    local function judge(path, start, shape)
      local text = start
      for i = 1, 20 do
        text = text .. shape:gsub("#", i)
      end
      return complaint(path, nil, assert(preinline.parse(text)))
    end

    it("leaves room for inlinees, in every layout", function()
      for _, case in ipairs({
        { "", "[top:# @ f#]:9:9\n 1: 9\n" },
        { "", "[top:1 @ f1:# @ f#]:9:9\n 1: 9\n" },
        { "top:180:1\n", " #: f#:9\n  1: 9\n" },
        { "", "top:1:1\n #: 1 f#:1\nf#:9:9\n 1: 9\n" },
      }) do
        for _, path in ipairs({ stripped, partial }) do
          assert.matches(
            "^[^:]*has no symbol for 20 .*, with 180 samples, which may be inlined",
            judge(path, case[1], case[2])
          )
        end
      end
      assert.matches(
        "^[^:]*no symbol for 20",
        judge(stripped, "", "[main]:1:1\n #: 1 f#:1\n[main:# @ f#]:9:0\n 1: 9\n")
      )
      assert.equal(binaries.symbol_size(stripped, "apart") .. " symbol", measure(stripped)["top:5 @ apart"])
    end)

    it("still tells another program", function()
      local called = "[main]:1:1\n #: 1 f#:1\n[main:# @ f#]:9:9\n 1: 9\n[main:# @ f#:1 @ g#]:9:0\n 1: 9\n"
      assert.matches("^error: .*only 1 of the profile's 41 functions", judge(stripped, "", called))
      assert.matches("^error: .*only 1 of the profile's 21", judge(stripped, "top:1:1\n 1: 1\n", "f#:9:9\n 1: 9\n"))
      assert.matches("^error: .*only 1 of the profile's 21", judge(partial, "", "[other:# @ f#]:9:9\n 1: 9\n"))
    end)
  end)

  describe("when its file is cut after it was opened", function()
    local function cut_and_size(path)
      local binary <close> = assert(preinline.binary(path))
      support.write(path, "")
      local measured <close> = profile()
      local sizes, message = binary:sizes(measured)
      return sizes and sizes:of(measured:find("top:2 @ part")) or message
    end

    it("has all been read if it is small", function()
      assert.equal(400, cut_and_size(build("small", "gcc", "")))
    end)

    it("gives an error if it is large", function()
      local path = build("large", "gcc", "")
      -- A unit of DWARF 5 that holds a type, and is never read.
      local filler = ".section .debug_info\n.long 17000000\n.short 5\n.byte 2, 8\n.skip 17000000 - 4\n"
      scratch:write("large/filler.s", filler)
      run("large", "as filler.s -o filler.o && ld -e top obj/*.o filler.o -o bin/app")
      assert.same(unsplit.gcc, { measure(path) })
      assert.equal(path .. ": the file changed while it was read", cut_and_size(path))
    end)
  end)
end)
