#include "estimate/estimate.h"

#include <math.h>

#include "estimate/block_frequency.h"
#include "estimate/callees.h"
#include "estimate/context_frequency.h"
#include "estimate/entry_paths.h"
#include "estimate/missing_frames.h"

static bool add_to_routines(const StackSamples *samples, Routines *routines) {
  for (size_t i = 0; i < samples->list.count; i++) {
    Place place;
    if (!routines_find(routines, samples->list.items[i].offset, &place))
      return false;
    place.routine->samples[place.instruction] += samples->list.items[i].samples;
    place.routine->total += samples->list.items[i].samples;
  }
  return true;
}

// Returns whether some block has samples at more than one instruction.
static bool survey_blocks(const Routines *routines, EstimateFigures *figures) {
  bool is_spread = false;
  for (const Routine *routine = NULL; (routine = routines_next_called(routines, routine));)
    for (const BasicBlock *block = routine->blocks.blocks.items; block <= &vec_last(&routine->blocks.blocks); block++) {
      double samples = 0;
      for (uint32_t i = block->first; i < block->first + block->count; i++) {
        is_spread |= samples > 0 && routine->samples[i] > 0;
        samples += routine->samples[i];
      }
      figures->lone += round(samples) == 1;
      figures->paired += round(samples) == 2;
    }
  return is_spread;
}

// The prologue of a function that a library calls has no callers either, and no flag mends that.
static bool count_frameless(const StackSamples *samples, Routines *routines, EstimateFigures *figures) {
  for (size_t i = 0; i < samples->list.count; i++) {
    Place place;
    if (samples->list.items[i].stack != LOST_STACK)
      continue;
    if (!routines_find(routines, samples->list.items[i].offset, &place))
      return false;
    if (!place.routine->blocks.keeps_frames || cfg_has_frame(&place.routine->blocks, place.instruction))
      figures->frameless += samples->list.items[i].samples;
  }
  return true;
}

static bool fit_shapes(Routines *routines, CallTree *tree, double samples, const EstimatorSettings *settings,
                       EstimateFigures *figures) {
  bool ok = shapes_fit(routines, samples, settings) && callees_hear(routines, tree, settings) &&
            shapes_fit(routines, samples, settings);
  for (Routine *routine = NULL; ok && (routine = routines_next_called(routines, routine));) {
    ok = ways_in_find(routine);
    figures->unfitted += !network_can_fit(routine->network);
  }
  return ok;
}

bool estimate_counts(StackCounts *const *counts, size_t count, ContextCounters *counters, EstimateFigures *figures,
                     Error *error) {
  EstimatorSettings settings = counters->settings->estimator;
  size_t max_cycle_length = counters->settings->shortening.max_cycle_length;
  StackSamples samples = {0};
  Routines routines = {.profiled = counters->profiled, .threads = count};
  CallTree tree = {0};
  bool ok = stack_samples_gather(&samples, counts, count);
  for (size_t i = 0; i < count; i++)
    stack_counts_free(counts[i]);
  ok = ok && routines_open(&routines, &samples) && add_to_routines(&samples, &routines) &&
       (samples.are_whole || lost_callers_restore(&samples, &routines, max_cycle_length)) &&
       call_tree_build(&tree, &samples, &routines, max_cycle_length) && count_frameless(&samples, &routines, figures);
  figures->samples = samples.total;
  double scale = fmax(samples.period / settings.cycles_per_count, settings.least_sample_count);
  stack_samples_free(&samples);
  // A simulator, or an event of branches, puts all of a block's samples at one instruction. That is no stall.
  if (ok && !survey_blocks(&routines, figures))
    settings.stall_share = 1;
  ok = ((ok && fit_shapes(&routines, &tree, figures->samples, &settings, figures)) || fail_memory(error)) &&
       context_flows_count(&tree, &routines, &settings, scale, counters, error);
  call_tree_free(&tree);
  routines_free(&routines);
  return ok;
}
