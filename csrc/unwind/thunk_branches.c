#include "unwind/thunk_branches.h"

static ThunkKind kind_at(const ProfiledBinary *profiled, AddressMap *address_map, uint64_t sampled) {
  return profiled_thunk_at(profiled, address_map_offset(address_map, sampled));
}

size_t thunk_branches_shorten(const ProfiledBinary *profiled, AddressMap *address_map, const PerfSample *sample,
                              BranchEntry *out) {
  size_t count = 0;
  const BranchEntry *way_out = NULL; // Of the thunk whose way in is still to come, since the newest branch is first.
  for (const BranchEntry *branch = sample->branches; branch < sample->branches + sample->branch_count; branch++) {
    ThunkKind entered = kind_at(profiled, address_map, branch->target);
    if (kind_at(profiled, address_map, branch->source)) {
      way_out = entered ? way_out : branch;
      continue;
    }
    BranchEntry shortened = *branch;
    if (way_out && entered == THUNK_RETURNS)
      out[count++] = *way_out;
    if (way_out && entered)
      shortened.target = entered == THUNK_RETURNS ? way_out->source : way_out->target;
    out[count++] = shortened;
    way_out = NULL;
  }
  return count;
}
