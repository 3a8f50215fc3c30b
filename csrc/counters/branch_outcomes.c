// Counts the branch outcomes that the registers of timer samples show (branch_outcomes.h). This runs for every sample,
// so the search for the branch is made once for each instruction.
#include "counters/branch_outcomes.h"

#include <elf.h>

// Whether a sample has the registers as they were at its address. With a precise event (PEBS), the address is that of
// the event, while the registers are those of the interrupt, some instructions later.
static bool has_own_registers(const PerfSample *sample) {
  return (sample->registers.mask & NEEDED_REGISTERS) == NEEDED_REGISTERS &&
         registers_get(sample->registers, REGISTER_IP) == sample->address;
}

bool branch_outcomes_add(BranchOutcomes *counts, const ProfiledBinary *profiled, FileOffset offset,
                         const PerfSample *sample) {
  if (!has_own_registers(sample) || profiled->binary->file.machine != EM_X86_64)
    return true;
  uint64_t index = map_get(&counts->indices, offset);
  if (!index) {
    SectionBytes code = code_constants_at(&profiled->binary->code, profiled_address(profiled, offset));
    if (!vec_push(&counts->sites, (OutcomeSite){offset, .branch = next_branch_find(code)}) ||
        !map_put(&counts->indices, offset, index = counts->sites.count))
      return false;
  }
  OutcomeSite *site = &counts->sites.items[index - 1];
  if (site->branch.source == FLAGS_UNKNOWN)
    return true;
  if (next_branch_is_taken(&site->branch, sample->registers))
    site->outcomes.taken += sample->count;
  else
    site->outcomes.not_taken += sample->count;
  return true;
}

void branch_outcomes_free(BranchOutcomes *counts) {
  vec_free(&counts->sites);
  map_free(&counts->indices);
}
