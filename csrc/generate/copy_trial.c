#include "generate/copy_trial.h"

#include "counters/stacks.h"

// The trial ends once this many samples for each binary have been in a copy.
enum { DECISIVE_SAMPLES = 1024 };

// A true copy has a few misfits, from stacks that were walked wrongly and from code that was patched.
enum { FITS_PER_MISFIT = 9 };

bool copy_trial_open(CopyTrial *trial, const ProfiledBinary *profiled, size_t image_count) {
  *trial = (CopyTrial){profiled, image_count, .lock = PTHREAD_MUTEX_INITIALIZER};
  return (trial->evidence = new_array(CopyEvidence, image_count));
}

void copy_trial_close(CopyTrial *trial) {
  for (size_t i = 0; i < trial->held.count; i++)
    held_sample_free(&trial->held.items[i]);
  vec_free(&trial->held);
  free(trial->evidence);
}

typedef enum { AS_SAMPLED, AS_RETURN, AS_BRANCH } AddressRole;

// Whether any address of a sample lies in a copy's code, and whether any of those does not fit it.
typedef struct {
  const Mapping *copy;
  bool has_misfit;
} Testimony;

static bool fits(const ProfiledBinary *profiled, FileOffset offset, AddressRole role) {
  CodeCursor cursor;
  if (role == AS_RETURN)
    return offset_is_internal(profiled_call_before(profiled, offset)) ||
           offset_is_internal(profiled_call_before(profiled, offset + 1));
  return profiled_find_instruction(profiled, offset, &cursor) &&
         (role == AS_SAMPLED || cursor.at->flow != FLOW_STRAIGHT);
}

static void examine(const CopyTrial *trial, const PerfSample *sample, uint64_t address, AddressRole role,
                    Testimony *testimony) {
  const Mapping *copy = address_space_find(sample->space, address);
  if (!copy || copy->kind != MAPPING_COPY || (testimony->copy && testimony->copy->file != copy->file))
    return;
  const ProfiledBinary *profiled = &trial->profiled[copy->file];
  FileOffset offset = (FileOffset)(address - copy->start + copy->offset);
  if (!code_covers(&profiled->binary->code, profiled_address(profiled, offset)))
    return;
  testimony->copy = copy;
  testimony->has_misfit |= !fits(profiled, offset, role);
}

static Testimony examine_sample(const CopyTrial *trial, const PerfSample *sample) {
  Testimony testimony = {0};
  examine(trial, sample, perf_sample_address(sample), AS_SAMPLED, &testimony);
  for (size_t i = 1; i < sample->depth && !sample->stack_has_offsets; i++)
    examine(trial, sample, sample->stack[i], AS_RETURN, &testimony);
  // An interrupt leaves from any instruction, for the kernel.
  for (size_t i = 0; i < sample->branch_count; i++)
    if (!is_kernel_address(sample->branches[i].target))
      examine(trial, sample, sample->branches[i].source, AS_BRANCH, &testimony);
  return testimony;
}

bool copy_trial_hear(CopyTrial *trial, const PerfSample *sample, bool *is_held) {
  *is_held = false;
  if (trial->is_over)
    return true;
  Testimony testimony = examine_sample(trial, sample);
  if (!testimony.copy)
    return true;
  bool ok = true;
  pthread_mutex_lock(&trial->lock);
  if ((*is_held = !trial->is_over)) {
    CopyEvidence *evidence = &trial->evidence[testimony.copy->file];
    evidence->fits += !testimony.has_misfit;
    evidence->misfits += testimony.has_misfit;
    ok = vec_push(&trial->held, (HeldSample){0}) && held_sample_set(&vec_last(&trial->held), sample);
    trial->is_over = trial->held.count >= DECISIVE_SAMPLES * trial->image_count;
  }
  pthread_mutex_unlock(&trial->lock);
  return ok;
}

bool copy_trial_apply(const CopyTrial *trial, const AddressSpace *space, AddressSpace *out) {
  out->count = 0;
  if (!vec_reserve(out, space->count))
    return false;
  bool is_over = trial->is_over;
  for (size_t i = 0; i < space->count; i++) {
    Mapping mapping = space->items[i];
    const CopyEvidence *evidence = &trial->evidence[mapping.file];
    if (mapping.kind == MAPPING_COPY && is_over && evidence->fits >= evidence->misfits * FITS_PER_MISFIT)
      mapping.kind = MAPPING_WANTED;
    if (mapping.kind != MAPPING_COPY)
      out->items[out->count++] = mapping;
  }
  return true;
}
