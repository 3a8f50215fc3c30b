-- Demangling of C++ and Rust symbols, and how the readable names are printed and matched on the command line.
local preinline = require("preinline")
local support = require("spec.support")

local function digit(value)
  return ("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"):sub(value + 1, value + 1)
end

local function base36(number)
  return (number < 36 and "" or base36(number // 36)) .. digit(number % 36):upper()
end

---The type `P<T, T>`, where `T` is the same again, `depth` times over.
local function doubling_type(depth)
  local mangled = "1PI" .. ("S_I"):rep(depth - 1) .. "iiE"
  for level = 0, depth - 2 do
    mangled = mangled .. "S" .. base36(level) .. "_E"
  end
  return mangled
end

local function reads(cases)
  for _, case in ipairs(cases) do
    assert.equal(case[2], preinline.demangle(case[1]))
  end
end

describe("demangle", function()
  it("reads both of Rust's schemes", function()
    reads({
      { "_RNvNtCs1234abcd_6ledger5store6append", "ledger::store::append" },
      { "_RINvC4shop4sortRShE", "shop::sort::<&[u8]>" },
      { "_RNvXC4shopNtB2_4CartNtB2_5Price5total", "<shop::Cart as shop::Price>::total" },
      { "_RNvC4shopu6f_5gaa", "shop::føø" },
      { "_ZN4shop5total17h0123456789abcdefE", "shop::total" },
      { "_ZN26_$LT$a..B$u20$as$u20$C$GT$3fmt17h0123456789abcdefE.llvm.12", "<a::B as C>::fmt" },
    })
  end)

  it("leaves alone what is no mangled name", function()
    for _, name in ipairs({ "", "f", "main.cold", "_Z", "_R", "_RESET", "_ZERO", "_ZN3ab", "_Z1fv\0x" }) do
      assert.equal(name, preinline.demangle(name))
    end
  end)

  it("tells a function's parts apart, and hides what only makes a name unique", function()
    reads({
      { "_Z4feedl.resume", "feed(long) (.resume)" },
      { "_ZL4feedl.__uniq.123.destroy", "feed(long) (.destroy)" },
      { "_Z4feedl.isra.0.cold.llvm.77", "feed(long) (.isra.0.cold)" },
      { "_ZL4feedl.__uniq.123.llvm.77", "feed(long)" },
      { "_RNvC4shop5total.specialized.2", "shop::total (.specialized.2)" },
    })
  end)

  it("gives the function's own name where the mangling is too new for libiberty", function()
    local cases = {
      { "_ZN2ns3BoxIiE3putIcTnNSt9enable_ifIXsr2okIT_EE5valueEiE4typeELi0EEEvS4_", "^[%l ]*ns::Box<.*>::put<.*>%(" },
      { "_ZN3BoxIiEC2ILb1ETnPiLDn0EEEv", "^Box<.*>::Box<.*>%(" },
      { "_Z5twiceITkSt8integraliET_S0_", "twice<.*>%(" },
      { "_ZNK3BoxIiEeqIcEEbT_Q4SameIT_iE", "Box<.*>::operator==<.*>%(.*%) const$" },
      { "_Z3addIiQrQT__Xplfp_Li1ENRSt7same_asIiEEEiS0_.cold", "add<.*>%(.*%) %(%.cold%)$" },
      { "_ZZ4mainENKUlTyT_E_clIiQ5SmallIS_EEEDaS_", "main::{lambda.*#1}::operator%(%)<" },
      { "_ZNH3Box3getERS_", "^Box::get%(" },
      { "_ZN2ns3runIi??EEvv", "^ns::run<%.%.%.>%.%.%.$" },
    }
    for _, case in ipairs(cases) do
      assert.matches(case[2], preinline.demangle(case[1]))
    end
  end)

  it("gives the function's own name where demangling all of it would never end", function()
    reads({
      { "_Z1f" .. doubling_type(2), "f(P<P<int, int>, P<int, int> >)" },
      { "_Z1f" .. doubling_type(14), "f(...)" },
      { "_Z1f" .. doubling_type(60) .. ".resume", "f(...) (.resume)" },
      -- The search for a pack prints nothing as it goes, and neither does the parser when it turns back.
      { "_Z1fDp" .. doubling_type(60), "f(...)" },
      { "_ZN1AcvT_" .. ("IT_"):rep(60) .. ("E"):rep(60) .. "Ev", "A::operator ...<...>(...)" },
      { "_Z1f" .. ("P"):rep(300000) .. "i", "f(...)" },
    })
    local nested = "_Z" .. ("Z1fvE"):rep(50000) .. "1g"
    assert.equal(nested, preinline.demangle(nested))
  end)

  it("leaves a Rust name mangled if the readable one would not fit", function()
    local tuples = "TuuE"
    for level = 1, 40 do
      tuples = ("T%sB%s_E"):format(tuples, digit(48 - level))
    end
    local name = "_RINvC1a1f" .. tuples .. "E"
    assert.equal(name, preinline.demangle(name))
  end)

  it("keeps to its bounds on damaged C++ names", function()
    local random = support.random(5)
    local seeds = {
      "_ZN2ns3BoxIiE3putIcTnNSt9enable_ifIXsr2okIT_EE5valueEiE4typeELi0EEEvS4_",
      "_ZZ4mainENKUlTyT_E_clIJiEQ5SmallIS_EEEDaDpS_.cold",
    }
    for _ = 1, 3000 do
      local name = seeds[random(#seeds)]
      local from, at = random(#name), 2 + random(#name - 2)
      name = name:sub(1, at) .. name:sub(from, from + random(6)):rep(random(3)) .. name:sub(at + random(4))
      local readable = preinline.demangle(name)
      assert.is_true(#readable <= 65536 and not readable:find("[^ -~]"), name)
    end
  end)
end)

describe("a name on the terminal", function()
  local scratch
  before_each(function()
    scratch = support.scratch()
  end)
  after_each(function()
    scratch:close()
  end)

  local function profile_calling(names)
    local lines = { "[main]:9:1\n 1: 9\n" }
    for site, name in ipairs(names) do
      lines[#lines + 1] = ("[main:%d @ %s]:100:100\n 1: 100\n"):format(site, name)
    end
    return scratch:write("in.txt", table.concat(lines))
  end

  local SPACE <const> = "a_namespace_with_a_long_name"
  local LONG <const> = ("_ZN28%s28%s3BoxIiE"):format(SPACE, SPACE)
  local OWN <const> = "a_function_whose_own_name_is_wider_than_the_column_that_it_is_in"
  local NAMES <const> = {
    [LONG .. "4feedEl"] = "::Box<...>::feed(...)",
    [LONG .. "4feedEl.resume"] = "::Box<...>::feed(...) (.resume)",
    [LONG .. "lsIcEEvT_"] = "::Box<...>::operator<< <...>(...)",
    [LONG .. #OWN .. OWN .. "Ev.cold"] = "..." .. OWN .. " (.cold)",
    [("_RINvXC4shopINtB3_4CartNtB3_28%sENtB3_5Price5totalFEhE.cold"):format(SPACE)] = "::total::<...> (.cold)",
  }

  it("keeps its own name and its suffix when shortened, and is found by what was printed", function()
    local names = {}
    for name in pairs(NAMES) do
      names[#names + 1] = name
    end
    local path = profile_calling(names)
    local shown = support.preinline("show", path).stdout
    for name, ending in pairs(NAMES) do
      local label = shown:match("main:%d @ ([^\n]*" .. ending:gsub("%p", "%%%0") .. ")\n")
      assert.is_string(label, ending .. " is not in\n" .. shown)
      local explained = support.json("llvm", path, "--explain", label).explanations
      assert.equal(1, #explained, label)
      assert.equal(name, explained[1].callee)
    end
  end)

  it("is found by --function with or without its arguments, apart from the function's other parts", function()
    local wanted = {
      ["feed"] = "_Z4feedl",
      ["feed(long)"] = "_Z4feedl",
      ["feed(long) (.resume)"] = "_Z4feedl.resume",
      ["feed.resume"] = "_Z4feedl.resume",
      ["ns::Box::put"] = "_ZN2ns3BoxIiE3putIcEEvT_",
      ["...Box<...>::put<...>(...)"] = "_ZN2ns3BoxIiE3putIcEEvT_",
      ["shop::Cart::total"] = "_RNvXC4shopNtB2_4CartNtB2_5Price5total",
    }
    local path = profile_calling({ "_Z4feedl", "_Z4feedl.resume", wanted["ns::Box::put"], wanted["shop::Cart::total"] })
    for pattern, name in pairs(wanted) do
      local shown = support.preinline("show", path, "--function", pattern, "--mangled")
      assert.equal(name, shown.stdout:match("^main:%d @ (%S+): [^@]*$"), shown.stdout .. shown.stderr)
    end
  end)

  it("has its control characters escaped, and its UTF-8 left whole", function()
    local path =
      profile_calling({ "a\vb\fc\td\127", "e\155f\194\155g\192\155", "h\u{202e}i\u{2066}", "größe_ě_関数" })
    local shown = support.preinline("show", path).stdout
    for _, label in ipairs({
      [[a\x0bb\x0cc\x09d\x7f]],
      [[e\x9bf\x9bg\xc0\x9b]],
      [[h\u202ei\u2066]],
      "größe_ě_関数",
    }) do
      assert.matches("@ " .. label .. "\n", shown, 1, true)
    end
  end)
end)
