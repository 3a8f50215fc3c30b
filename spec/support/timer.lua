-- Makes up timer samples by walking through fixtures/samples/timed.c, and keeps the true counts beside them.
local perf_data = require("spec.support.perf_data")
local support = require("spec.support")

local timer = {}

local HISTORY <const>, DEEPEST <const> = 16, 40
local LIBC <const> = 0x7f0000002724
timer.PERIOD = 100000
-- The estimator's setting for this made-up processor, on which every instruction takes the same time.
timer.ENTRY_COST = 0

local function leads_to_never_runs(program, address)
  local instruction = program.at[address]
  while instruction and not instruction.flow do
    instruction = program.at[instruction.next]
  end
  return instruction and instruction.target == program.functions.never_runs
end

-- The cases of a switch are the blocks after it that nothing else leads to.
local function cases_after(program, jump)
  local cases, instruction, is_target = {}, jump, {}
  for _, each in pairs(program.at) do
    is_target[each.target or 0] = true
  end
  while not program.names[instruction.next] do
    local next = program.at[instruction.next]
    local is_cut_off = instruction.flow == "jump" or instruction.flow == "return"
    cases[#cases + 1] = is_cut_off
        and not is_target[next.address]
        and not next.text:find("^[ni][on][pt]")
        and next.address
      or nil
    instruction = next
  end
  return cases
end

local function branch_target(program, instruction, returns, random)
  local flow, target = instruction.flow, instruction.target
  if flow == "return" then
    return table.remove(returns)
  elseif flow == "conditional" then
    local is_taken = leads_to_never_runs(program, instruction.next)
      or not leads_to_never_runs(program, target) and random() < (target < instruction.address and 0.75 or 0.3)
    return is_taken and target or nil
  elseif flow == "call" then
    returns[#returns + 1] = instruction.next
    return target or program.functions[random(4) == 1 and "long_leaf" or "leaf"]
  elseif flow and not target then
    instruction.cases = instruction.cases or cases_after(program, instruction)
    return instruction.cases[random(#instruction.cases)]
  end
  return flow and target
end

local function sets_frame(text)
  return text:find("^movq%s+%%rsp, %%rbp") or text:find("^mov%s+x29, sp") or text:find("^add%s+x29, sp")
end

local function drops_frame(text)
  return text:find("^popq%s+%%rbp") or text:find("^ld[pr]%s+x29")
end

local function stack_of(address, returns, depth)
  local stack = { address }
  for i = depth, 1, -1 do
    stack[#stack + 1] = returns[i]
  end
  stack[#stack + 1] = depth >= 0 and LIBC or nil
  return stack
end

-- Runs so many instructions, and samples one in `gap` on average. As in a real recording, a stack lacks the innermost
-- call while the frame pointer is the caller's. Also returns samples with branch records that cover the whole run.
function timer.run(program, instructions, gap, seed)
  local choose, sample = support.random(1), support.random(seed or 2)
  local address, returns, has_frame = program.functions.top, {}, false
  local samples, branch_samples, history = {}, {}, {}
  for _ = 1, instructions do
    local instruction = program.at[address]
    if sample(gap) == 1 then
      samples[#samples + 1] = { stack = stack_of(address, returns, #returns - (has_frame and 0 or 1)) }
    end
    local target = branch_target(program, instruction, returns, choose)
    has_frame = instruction.flow == "return"
      or instruction.flow ~= "call"
        and (has_frame or sets_frame(instruction.text))
        and not drops_frame(instruction.text)
    address = target or instruction.next
    assert(#returns < DEEPEST)
    if target then
      table.insert(history, 1, { instruction.address, target })
    end
    if #history == HISTORY then
      branch_samples[#branch_samples + 1] = { stack = stack_of(address, returns, #returns), branches = history }
      history = { history[1] }
    end
  end
  return samples, branch_samples
end

-- The event is cycles. A sample may have its own `period`.
function timer.data(program, samples, fields)
  local records = { perf_data.mmap(program.mapping) }
  fields = fields or samples[1].branches and perf_data.FIELDS or perf_data.STACK_FIELDS
  for i, sample in ipairs(samples) do
    records[i + 1] = perf_data.sample(sample, { fields = fields, period = sample.period or timer.PERIOD })
  end
  return perf_data.file(records, { fields = fields, kinds = { { 0, 0 } } })
end

return timer
