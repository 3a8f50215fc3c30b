#include "generate/estimate.h"

#include <math.h>

#include "generate/callees.h"
#include "generate/context_flows.h"
#include "generate/lost_callers.h"
#include "generate/shapes.h"
#include "generate/ways_in.h"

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

static void count_thin_blocks(const Routine *routine, EstimateFigures *figures) {
  for (BlockId id = ENTRY_BLOCK; id < routine->blocks.list.count; id++) {
    const Block *block = &routine->blocks.list.items[id];
    double samples = 0;
    for (uint32_t i = block->first; i < block->first + block->count; i++)
      samples += routine->samples[i];
    figures->lone += round(samples) == 1;
    figures->paired += round(samples) == 2;
  }
}

static void take_figures(const StackSamples *samples, const Routines *routines, EstimateFigures *figures) {
  figures->samples = samples->total;
  for (size_t i = 0; i < samples->list.count; i++)
    figures->frameless += samples->list.items[i].stack == LOST_STACK ? samples->list.items[i].samples : 0;
  for (const Routine *routine = NULL; (routine = routines_next_called(routines, routine));) {
    count_thin_blocks(routine, figures);
    figures->unfitted += !network_can_fit(routine->network);
  }
}

bool estimate_counts(StackTallies *const *tallies, size_t count, Ledger *ledger, EstimateFigures *figures,
                     Error *error) {
  const Estimator *settings = &ledger->settings->estimator;
  size_t longest_repeat = ledger->settings->shortening.longest_repeat;
  StackSamples samples = {0};
  Routines routines = {.image = ledger->image};
  CallTree tree = {0};
  bool ok = stack_samples_gather(&samples, tallies, count);
  for (size_t i = 0; i < count; i++)
    stack_tallies_free(tallies[i]);
  ok = ok && routines_open(&routines) && add_to_routines(&samples, &routines) &&
       lost_callers_restore(&samples, &routines, longest_repeat) &&
       call_tree_build(&tree, &samples, &routines, longest_repeat) &&
       shapes_fit(&routines, samples.total, settings, count) && callees_hear(&routines, &tree, settings) &&
       shapes_fit(&routines, samples.total, settings, count);
  for (Routine *routine = NULL; ok && (routine = routines_next_called(&routines, routine));)
    ok = ways_in_find(routine);
  if (ok)
    take_figures(&samples, &routines, figures);
  double scale = fmax(samples.period / settings->cycles_per_count, settings->least_sample_count);
  stack_samples_free(&samples);
  ok = (ok || fail_memory(error)) && context_flows_count(&tree, &routines, scale, ledger, error);
  call_tree_free(&tree);
  routines_free(&routines);
  return ok;
}
