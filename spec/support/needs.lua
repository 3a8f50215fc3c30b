-- busted's helper script, which gives the tags in the specs' titles their meaning.
--
-- A tag such as `#llvm` says what a spec needs. Where the machine lacks that, the spec, or the whole block, is pending
-- and none of its setup runs. Three tags name no need. `#slow` marks a spec that spends its time in other programs.
-- `#long` marks one of the costliest, which `make test` leaves to `make test-long`. `#threads` marks one that
-- ThreadSanitizer should run.
local busted = require("busted")
local support = require("spec.support")

-- `check` is a shell command that succeeds where the need is met. CI fails on a pending spec, unless its need is
-- `excused`, because `make setup-dev` cannot supply it.
local NEEDS <const> = {
  llvm = { check = "which clang-22 ld.lld-22 llvm-profgen-22 llvm-profdata-22" },
  clang14 = { check = "which clang-14 ld.lld-14" },
  bolt = { check = "which llvm-bolt-22" },
  dwz = { check = "which dwz" },
  valgrind = { check = "which valgrind" },
  cmake = { check = "which cmake ninja" },
  meson = { check = "which meson ninja" },
  autotools = { check = "which autoreconf automake libtoolize" },
  ccache = { check = "which ccache" },
  gperftools = { check = "/sbin/ldconfig -p | grep libprofiler.so.0" },
  go = { check = "which go" },
  parallel = { check = "parallel --version | grep ^GNU" },
  zsh = { check = "which zsh" },
  man = { check = "man --version" },
  terminal = { check = "which script" },
  stb = { check = "test -e /usr/include/stb/stb_image.h" },
  browser = { check = 'which "${CHROMIUM:-chromium}"' },
  perf = { check = "perf record -N --no-bpf-event -e cpu-clock:u -o - true >/dev/null", excused = true },
  rust = { check = "rustc -vV | grep '^LLVM version: 22' && which cargo", excused = true },
  x86 = { check = 'test "$(uname -m)" = x86_64', excused = true },
  shared = { check = "test -e ../shared/corpus/llvm/README.md", excused = true },
}
local OTHER_TAGS <const> = { slow = true, long = true, threads = true }

local function is_met(need)
  if need.is_met == nil then
    need.is_met = support.shell(need.check).status == 0
  end
  return need.is_met
end

-- A subscriber returns false as its second result to keep busted from registering the spec.
local function check_needs(title, _, ...)
  for tag in title:gmatch("%f[%S]#(%l%w*)") do
    local need = NEEDS[tag]
    assert(need or OTHER_TAGS[tag], "unknown tag #" .. tag)
    if need and not is_met(need) then
      local reason = ("%s [%sneeds %s]"):format(title, need.excused and "excused: " or "", tag)
      busted.publish({ "register", "pending" }, reason, function() end, ...)
      return nil, false
    end
  end
  return nil, true
end

busted.subscribe({ "register", "describe" }, check_needs, { priority = 1 })
busted.subscribe({ "register", "it" }, check_needs, { priority = 1 })
