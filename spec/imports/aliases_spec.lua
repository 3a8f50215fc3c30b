-- Calls that name a constructor, a destructor or an alias otherwise than the profile does.
local binaries = require("spec.support.binaries")
local clang_imports = require("spec.imports.clang_imports")
local preinline = require("preinline")
local support = require("spec.support")
local tables = require("preinline.base.tables")

local SOURCE <const> = [[
void below(), beneath();
struct Far { Far(); ~Far(); };
struct Near { Near(); };
struct Base { Base(); };
struct Derived : Base { Derived(); };
struct Shape { virtual ~Shape(); };
namespace option { void termD1(); }
Near::Near() {
  below();
}
Derived::Derived() {}
void far() {
  Far far;
}
void near() {
  Near near;
}
void base() {
  Base base;
}
void drop(Shape *one, Shape *other) {
  delete one;
  other->Shape::~Shape();
}
void price(void (*term)()) {
  term();
  option::termD1();
}
extern "C" void real() {
  beneath();
}
extern "C" void other_name() __attribute__((alias("real")));
void renamed() {
  other_name();
}
]]

local CONTEXTS <const> = {
  "_Z3farv:1 @ _ZN3FarC2Ev",
  "_Z3farv:2 @ _ZN3FarD2Ev",
  "_Z4nearv:1 @ _ZN4NearC2Ev",
  "_Z4nearv:1 @ _ZN4NearC2Ev:1 @ _Z5belowv",
  "_Z4basev:1 @ _ZN4BaseC2Ev",
  "_ZN7DerivedC2Ev:0 @ _ZN4BaseC2Ev",
  "_Z4dropP5ShapeS0_:1.1 @ _ZN5ShapeD0Ev",
  "_Z4dropP5ShapeS0_:2 @ _ZN5ShapeD2Ev",
  "_Z5pricePFvvE:1 @ _ZN6option6termD2Ev",
  "_Z7renamedv:1 @ real",
  "_Z7renamedv:1 @ real:1 @ _Z7beneathv",
}

local FLAGS <const> = clang_imports.flags(false) .. " -fno-exceptions"

describe("imports in a module with aliases", function()
  local scratch
  setup(function()
    scratch = support.scratch()
    local records, seen = {}, {}
    for _, context in ipairs(CONTEXTS) do
      local base = context:match("^[^:]*")
      records[#records + 1] = not seen[base] and ("[%s]:100:100\n 0: 100\n"):format(base) or nil
      records[#records + 1] = ("[%s]:100:100\n 0: 100\n !Attributes: 2\n"):format(context)
      seen[base] = true
    end
    local profile <close> = assert(preinline.parse(table.concat(records)))
    profile:set_flags({ preinlined = true })
    assert(profile:write(scratch:path("contexts.prof")))
    profile:nest()
    assert(profile:write(scratch:path("nested.prof")))
    scratch:write("m.cc", SOURCE)
    if support.has("clang-22") then
      local line = "clang-22 %s -Xclang -disable-llvm-passes -S -emit-llvm m.cc && clang-22 -c m.ll && nm m.o > m.nm"
      binaries.run(scratch, line:format(FLAGS))
    end
  end)
  teardown(function()
    scratch:close()
  end)

  local function predict(layout, symbols)
    return assert(preinline.imports(scratch:path(layout .. ".prof"), { symbols = scratch:path(symbols) }))
  end

  for _, layout in ipairs({ "contexts", "nested" }) do
    it("are those that clang requests, in the layout " .. layout .. " #llvm", function()
      local profile = scratch:path(layout .. ".prof")
      local actual = clang_imports.actual_pairs(scratch:path("m.cc"), FLAGS, profile)
      assert.same(actual, clang_imports.predicted_pairs(profile, { symbols = scratch:path("m.ll") }))
      -- Names alone do not show that `other_name` is an alias.
      for pair in pairs(actual) do
        actual[pair] = not pair:find("^real ") or nil
      end
      for _, symbols in ipairs({ "m.nm", "m.o" }) do
        assert.same(actual, clang_imports.predicted_pairs(profile, { symbols = scratch:path(symbols) }), symbols)
      end
      local names = {}
      for _, entry in ipairs(predict(layout, "m.ll").imports) do
        names[entry.name] = true
      end
      local expected = { "_Z5belowv", "_Z7beneathv", "_ZN4BaseC2Ev", "_ZN5ShapeD0Ev", "_ZN6option6termD2Ev" }
      assert.same(expected, tables.sorted_keys(names))
    end)
  end

  it("leave a call through an alias out of line, as clang's loader does #llvm", function()
    local line = "clang-22 %s -flto=thin -fprofile-sample-use=nested.prof -Rpass=sample-profile-inline -c m.cc -o m.bc"
    assert.equal("", binaries.run(scratch, line:format(FLAGS) .. " 2>&1"))
    for symbols, expected in pairs({
      ["m.ll"] = { _ZN4NearC2Ev = "alias", real = "alias" },
      ["m.nm"] = { _ZN4NearC2Ev = "alias" },
    }) do
      local causes = {}
      for _, entry in ipairs(predict("nested", symbols).not_inlined) do
        causes[entry.name] = entry.cause
      end
      assert.same(expected, causes)
    end
  end)
end)
