-- One table of cases for both matchers of names. spec/explain/match_spec.lua runs it against names/match.lua, and
-- search_spec.lua against the search of the report, page/pattern.js.
local preinline = require("preinline")

local FEED <const> = "_Z4feedl" -- feed(long)
local RESUME <const> = "_Z4feedl.resume" -- feed(long) (.resume)
local PUT <const> = "_ZN2ns3BoxIiE3putIcEEvT_" -- void ns::Box<int>::put<char>(char)
local GET <const> = "_ZN2ns3BoxIiE3getEv" -- ns::Box<int>::get()
local LAMBDA <const> = "_ZZN2ns3BoxIiE3getEvENKUlvE_clEv" -- ns::Box<int>::get()::{lambda()#1}::operator()() const
local INDEX <const> = "_ZNSt6vectorIPcSaIS0_EEixEm" -- std::vector<char*, std::allocator<char*> >::operator[](...)
local SCAN <const> = "_ZN12_GLOBAL__N_15lexerIcE4scanEv" -- (anonymous namespace)::lexer<char>::scan()
local TOTAL <const> = "_RNvXC4shopNtB2_4CartNtB2_5Price5total" -- <shop::Cart as shop::Price>::total
local UNIQUE <const> = "helper.__uniq.12.llvm.34"
local HASHED <const> = preinline.guid("hashed")

-- stylua: ignore
local SYMBOLS <const> = {
  "parse", "parse_all", "helper_two", "split.cold", FEED, RESUME, PUT, GET, LAMBDA, INDEX, SCAN, TOTAL, UNIQUE, HASHED,
}

-- `symbols` are the callees that the pattern finds. `whole` are those that it finds where a substring is not enough.
local function case(pattern, symbols, whole)
  whole = whole or symbols
  table.sort(symbols)
  table.sort(whole)
  return { pattern = pattern, symbols = symbols, whole = whole }
end

local CASES <const> = {
  -- An exact name hides the names that contain it.
  case("parse", { "parse" }),
  case(FEED, { FEED }),
  case(HASHED, { HASHED }),
  case("feed(long)", { FEED }),
  case("feed(long) (.resume)", { RESUME }),
  case("helper", { UNIQUE }),
  -- Substrings, in which punctuation is plain text.
  case("pars", { "parse", "parse_all" }, {}),
  case("3putI", { PUT }, {}),
  case("vector<char*>::operator[](", { INDEX }, {}),
  case("lexer*::scan", { SCAN }, {}),
  case("feed", { FEED, RESUME }, { FEED }),
  case("p.rse", {}),
  -- Names without their arguments.
  case("ns::Box::put", { PUT }),
  case("feed.resume", { RESUME }),
  case("lexer::scan", { SCAN }),
  case("shop::Cart::total", { TOTAL }),
  case("ns::Box<int>::get", { GET, LAMBDA }, { GET }),
  case("split", { "split.cold" }),
  case("Box::p*", { PUT }, {}),
  -- Names as they are printed when they are too long.
  case("feed(...)", { FEED }),
  case("feed(...) (.resume)", { RESUME }),
  case("...Box<...>::put<...>(...)", { PUT }),
  case("...space)::lexer::scan", { SCAN }),
  case("...Price>::total", { TOTAL }),
  case("Box<...>::put<...>(...)", {}),
  -- Several frames.
  case("main:2", { "parse_all" }, {}),
  case("main:1 @ pars", { "parse" }, {}),
  case("mai @ feed(...)", { FEED }, {}),
  case("parse @ *", {}),
}

-- Returns a profile in which `main` calls each symbol, at the site that is its index.
local function profile()
  local made = preinline.new()
  made:add("main"):set_count(1, 9)
  for site, symbol in ipairs(SYMBOLS) do
    made:add(("main:%d @ %s"):format(site, symbol)):set_count(1, 9)
  end
  return made
end

return { SYMBOLS = SYMBOLS, CASES = CASES, profile = profile }
