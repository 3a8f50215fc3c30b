-- What the registers of timer samples show of branches, and how stalls are told from trips.
local perf_data = require("spec.support.perf_data")
local preinline = require("preinline")
local support = require("spec.support")
local walk = require("spec.support.walk")

-- In perf's order, which has the segment registers after the flags.
local NAMES <const> = "ax bx cx dx si di bp sp ip flags cs ss r8 r9 r10 r11 r12 r13 r14 r15"
local ALL_REGISTERS <const> = 0xff0fff
local ZERO_FLAG <const> = 1 << 6

-- The operands of each width, as the assembler and as perf name them.
local OPERANDS <const> = {
  [8] = { { "%sil", "si" }, { "%r9b", "r9" }, { "%bl", "bx" } },
  [16] = { { "%cx", "cx" }, { "%r15w", "r15" } },
  [32] = { { "%edi", "di" }, { "%r8d", "r8" }, { "%edx", "dx" } },
  [64] = { { "%rax", "ax" }, { "%r12", "r12" }, { "%rbp", "bp" } },
}

-- Whether each jump is taken after `cmp`, by what it means in C. The operands have been extended with their signs.
-- stylua: ignore
local AFTER_COMPARE <const> = {
  je = function(a, b) return a == b end, jne = function(a, b) return a ~= b end,
  jl = function(a, b) return a < b end, jge = function(a, b) return a >= b end,
  jle = function(a, b) return a <= b end, jg = function(a, b) return a > b end,
  jb = math.ult, jae = function(a, b) return not math.ult(a, b) end,
  ja = function(a, b) return math.ult(b, a) end, jbe = function(a, b) return not math.ult(b, a) end,
}
-- stylua: ignore
local AFTER_TEST <const> = {
  je = function(a, b) return a & b == 0 end, jne = function(a, b) return a & b ~= 0 end,
  js = function(a, b) return a & b < 0 end, jg = function(a, b) return a & b > 0 end,
}

local function pick(random, choices)
  local keys = {}
  for key in pairs(choices) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  local key = keys[random(#keys)]
  return choices[key], key
end

describe("branch outcomes #llvm", function()
  local scratch = support.scratch()
  lazy_teardown(function()
    scratch:close()
  end)

  -- Makes a function of each case's `code`, which ends in a jump to one of two equal arms, and samples its first
  -- instruction with the case's `registers`. Returns the share of each function's flow that takes the jump.
  local function taken_shares(cases, options)
    options = options or {}
    local lines = { "void top(void) {}" }
    for i, case in ipairs(cases) do
      local code = case.code .. " 1f; incl %eax; ret; 1: decl %eax; ret"
      lines[#lines + 1] = ('__attribute__((naked)) void f%d(void) { __asm__("%s"); }'):format(i, code)
    end
    local source = scratch:write("cases.c", table.concat(lines, "\n"))
    local program = walk.build(scratch, "cases", "--target=x86_64-linux-gnu -static " .. walk.FLAGS.lines, source)
    local records, at = { perf_data.mmap(program.mapping) }, { fields = perf_data.REGISTER_FIELDS, period = 1000000 }
    for i, case in ipairs(cases) do
      local address, registers = program.functions["f" .. i], {}
      for name in NAMES:gmatch("%S+") do
        registers[#registers + 1] = case.registers[name] or name == "ip" and address or 0
      end
      for _ = 1, 50 do
        records[#records + 1] = perf_data.sample({ stack = { address }, registers = registers }, at)
      end
      records[#records + 1] = perf_data.sample({ stack = { address } }, at)
    end
    local header = { fields = at.fields, kinds = { { 0, 0 } }, register_mask = options.mask or ALL_REGISTERS }
    local _, figures = assert(preinline.generate(scratch:write("cases.data", perf_data.file(records, header)), {
      binaries = { program.path },
      range_counts = true,
      threads = options.threads,
    }))
    local counts, shares = {}, {}
    for _, range in ipairs(figures.binaries[1].range_counts) do
      counts[range.first] = range.count
    end
    for i in ipairs(cases) do
      local jump = program.at[program.functions["f" .. i]]
      while jump.flow ~= "conditional" do
        jump = program.at[jump.next]
      end
      local taken, not_taken = counts[jump.target] or 0, counts[jump.next] or 0
      shares[i] = taken + not_taken > 0 and taken / (taken + not_taken) or 0.5
    end
    return shares
  end

  it("follow any comparison of registers and constants, at any width", function()
    local random, cases = support.random(7), {}
    for i = 1, 400 do
      local operands, bits = pick(random, OPERANDS)
      local left, right = operands[random(#operands)], operands[random(#operands)]
      local least = -1 << bits - 1
      local values = { 0, 1, -1, least, ~least, random(-100, 100) }
      local a, b = values[random(#values)], values[random(#values)]
      -- The bits above an operand must not matter.
      local noise = bits < 64 and random(1 << 30) << bits or 0
      local registers = { [left[2]] = a ~ noise, flags = random(0, 0xfff) }
      if left == right then
        b = random(-100, 100)
        right = { "$" .. b }
      else
        registers[right[2]] = b
      end
      local mnemonic = ({ "cmp", "sub", "test", "and" })[random(4)]
      local is_taken, jump = pick(random, (mnemonic == "cmp" or mnemonic == "sub") and AFTER_COMPARE or AFTER_TEST)
      local code = ("%s %s, %s; %s"):format(mnemonic, right[1], left[1], jump)
      cases[i] = { code = code, registers = registers, is_taken = is_taken(a, b) }
    end
    for i, share in ipairs(taken_shares(cases)) do
      assert.near(cases[i].is_taken and 1 or 0, share, 0.1, cases[i].code)
    end
  end)

  it("follow the sampled flags, past instructions that leave them alone", function()
    local shares = taken_shares({
      { code = "je", registers = { flags = ZERO_FLAG } },
      { code = "je", registers = {} },
      { code = "movl (%rdi), %eax; leal 1(%rax), %ecx; jne", registers = {} },
      { code = "jp", registers = { flags = 1 << 2 } },
      { code = "jo", registers = { flags = 1 << 11 } },
      { code = "movl %esi, %ecx; cmpl $5, %esi; je", registers = { si = 5 } },
    })
    for i, expected in ipairs({ 1, 0, 1, 1, 1, 1 }) do
      assert.near(expected, shares[i], 0.1, i)
    end
  end)

  it("are unknown if the flags depend on anything but the sampled registers", function()
    local cases = {}
    for i, code in ipairs({
      "cmpl $0, (%rdi); je",
      "cmpl (%rdi), %eax; je",
      "movl (%rdi), %eax; testl %eax, %eax; je",
      "movb $1, %al; cmpl %eax, %ecx; je",
      "popq %rcx; cmpq $0, %rsp; je",
      "cmpb $0, %ah; je",
      "testl %eax, %eax; addl %ecx, %edx; je",
      "call *%rax; je",
      "jrcxz",
    }) do
      cases[i] = { code = code, registers = { flags = ZERO_FLAG } }
    end
    for i, share in ipairs(taken_shares(cases)) do
      assert.near(0.5, share, 0.05, cases[i].code)
    end
  end)

  it("ignore registers that are of a later instruction, or that are not all there", function()
    assert.near(0.5, taken_shares({ { code = "je", registers = { flags = ZERO_FLAG, ip = 1 } } })[1], 0.05)
    local case = { code = "je", registers = { flags = ZERO_FLAG } }
    assert.near(0.5, taken_shares({ case }, { mask = 0xfffff })[1], 0.05)
  end)
end)

describe("an estimate from a real recording #llvm #slow #long", function()
  local scratch = support.scratch()
  lazy_teardown(function()
    scratch:close()
  end)

  local function record(source, sampler)
    local app = scratch:path("app")
    assert(preinline.build({ command = { "clang-22", "-O2", scratch:write("app.c", source), "-o", app } }))
    return (assert(preinline.record({ command = { app }, sampler = sampler, samples = 10000 })))
  end

  for _, sampler in ipairs({ "perf", "gperftools" }) do
    it("has the probability of a branch that skips a single instruction, by #" .. sampler, function()
      local profile = record(
        [[
        static inline void usual(void) { __asm__ volatile("xor %%edx, %%edx" : : : "edx", "cc"); }
        int main(void) {
          unsigned long x = 3;
          #pragma nounroll
          for (long i = 0; i < 30000000; i++) {
            __asm__ volatile("imul %0, %0; imul %0, %0; imul %0, %0" : "+r"(x) : : "cc");
            if (i & 7) usual();
          }
        }]],
        sampler
      )
      -- Probe 2 is the head of the loop.
      local main = profile:find("main")
      assert.near(7 / 8, main:children()[1]:head() / main:count(2), 0.06)
    end)
  end

  it("does not read a lookup's cache misses as trips of its loop #perf", function()
    local profile = record(
      [[
      #include <stdlib.h>
      struct entry { unsigned long key; struct entry *next; char pad[48]; };
      static inline void trip(void) { __asm__ volatile(""); }
      __attribute__((noinline)) struct entry *find(struct entry **slot, unsigned long key) {
        for (struct entry *e = *slot; e; e = e->next) {
          trip();
          if (e->key == key) return e;
        }
        return 0;
      }
      int main(void) {
        unsigned long n = 1 << 21, x = 1;
        struct entry *all = calloc(n, sizeof *all), **slots = calloc(n / 2, sizeof *slots);
        for (unsigned long i = 0; i < n; i++)
          all[i] = (struct entry){ i, slots[i % (n / 2)] }, slots[i % (n / 2)] = &all[i];
        for (long i = 0; i < 2000000; i++) {
          x = x * 6364136223846793005ul + 1;
          x += find(&slots[(x >> 33) % (n / 2)], (x >> 33) % n)->key;
        }
        return !x;
      }]],
      "perf"
    )
    local find = profile:contexts("find")()
    assert.near(1.5, find:children()[1]:head() / find:head(), 1.2)
  end)
end)
