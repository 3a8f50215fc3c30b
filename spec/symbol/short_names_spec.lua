-- The shorter forms of demangled names, which must hold nothing of a return type, however that is written.
local demangled = require("preinline.names.demangled")
local preinline = require("preinline")
local support = require("spec.support")

describe("a short name", function()
  it("has nothing of the return type", function()
    for full, path in pairs({
      ["decltype (({parm#1}.begin)()) std::begin<Box<int> >(Box<int>&)"] = "std::begin",
      ["decltype ((get<int>({parm#1}))<(2)) std::less<void>::operator()<int>(int) const"] = "std::less::operator()",
      ["decltype (({parm#1}.base)()->x) std::operator-<int>(int)"] = "std::operator-",
      ["decltype(auto) std::less<void>::compare<int>(int)"] = "std::less::compare",
      ["decltype(nullptr)& ns::get<int>(decltype(nullptr)&) (.cold)"] = "ns::get (.cold)",
      ["decltype (f())::type const* ns::get<int>()"] = "ns::get",
      ["void (*ns::handler<int>(int))(char)"] = "ns::handler",
      ["int (Box::*ns::member<int>() const)(char) const"] = "ns::member",
      ["int (&ns::row<int>(int)) [3]"] = "ns::row",
      ["Box::run() const::{lambda(int)#1}&& std::move<int>(int&)"] = "std::move",
      ["main()::Local const& pick<int>(int)"] = "pick",
      ["auto Box::run() const &::{lambda(auto:1)#1}::operator()<int>(int) &&"] = "Box::run::{lambda#1}::operator()",
      ["void Box::{unnamed type#1}::put<int>(int)"] = "Box::{unnamed type#1}::put",
    }) do
      assert.equal(path, demangled.path(full))
    end
  end)

  it("keeps an operator whole, with its class", function()
    for full, bare in pairs({
      ["bool std::operator< <char>(char, char)"] = "std::operator<",
      ["ns::Match<int>::operator std::abi::string<char>() const"] = "Match::operator std::abi::string",
      ["ns::Flag<true>::operator mpl::bool_<true> const&() const"] = "Flag::operator mpl::bool_ const&",
      ["main::$_0::operator void (*)()() const"] = "$_0::operator void (*)()",
    }) do
      assert.equal(bare, demangled.bare(full))
    end
  end)

  it("is cut to a width without a piece of the return type", function()
    local name = "decltype (({parm#1}.begin)()) std::begin<std::vector<int> >(std::vector<int>&)"
    assert.equal("decltype (...) std::begin<...>(...)", demangled.shorten(name, 40))
    assert.equal("...std::begin<...>(...)", demangled.shorten(name, 30))
  end)

  it("is only identifiers, lambdas and an operator, for each function of a real program", function()
    local profile <close> = assert(preinline.read(support.root .. "/workloads/profiles/docs.prof"))
    local seen, decltypes = {}, 0
    for _, line in ipairs((profile:outline({}))) do
      local symbol = line.node:name()
      local full = not seen[symbol] and preinline.demangle(symbol)
      seen[symbol] = true
      if full and full ~= symbol then
        local rest = demangled.path(full):gsub("{lambda#%d+}", "lambda"):gsub("operator%W.*", "operator")
        assert.is_true(not rest:find("[^%w_:~$]") and not rest:find("^decltype"), rest)
        decltypes = decltypes + (full:find("^decltype") and 1 or 0)
      end
    end
    assert.is_true(decltypes > 10)
  end)
end)
