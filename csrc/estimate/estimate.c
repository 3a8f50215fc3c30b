// Runs the steps of the estimator in order, to turn one binary's timer samples into block and call counts, and gathers
// the statistics from which the user is told whether the recording was good enough. estimate.h gives the model and
// lists the steps. generate/ calls this once for each binary, if no sample had branch records.
#include "estimate/estimate.h"

#include <math.h>

#include "estimate/block_frequency.h"
#include "estimate/context_frequency.h"
#include "estimate/missing_frames.h"

// Counts the blocks with one sample (`lone`) and with two (`paired`), from which the time in unsampled blocks is
// estimated. Returns whether any block has samples at more than one instruction.
static bool count_rare_blocks(const FunctionCfgs *functions, EstimateStats *stats) {
  bool is_spread = false;
  for (const FunctionCfg *function = NULL; (function = function_cfgs_next_in_context(functions, function));)
    for (const BasicBlock *block = function->cfg.blocks.items; block <= &vec_last(&function->cfg.blocks); block++) {
      double samples = 0;
      for (uint32_t i = block->first; i < block->first + block->count; i++) {
        is_spread |= samples > 0 && function->samples[i].all > 0;
        samples += function->samples[i].all;
      }
      stats->lone += round(samples) == 1;
      stats->paired += round(samples) == 2;
    }
  return is_spread;
}

// Counts the samples that have no callers, but would have had some if the program kept frame pointers. A sample in the
// prologue of a function that a library calls has no callers either, but no compiler flag would help there, so it does
// not count.
static void count_frameless(const StackSamples *samples, const FunctionCfgs *functions, EstimateStats *stats) {
  for (size_t i = 0; i < samples->list.count; i++) {
    StackSample sample = samples->list.items[i];
    const Cfg *cfg = &functions->items[sample.function]->cfg;
    if (sample.stack == LOST_STACK && (!cfg->sets_frame_pointer || cfg_has_frame(cfg, sample.instruction)))
      stats->frameless += sample.samples;
  }
}

bool estimate_counts(StackCounts *const *counts, size_t threads, ContextCounters *counters, EstimateStats *stats,
                     Error *error) {
  EstimatorSettings settings = counters->settings->estimator;
  size_t max_cycle_length = counters->settings->shortening.max_cycle_length;
  StackSamples samples = {0};
  FunctionCfgs functions = {.profiled = counters->profiled, .threads = threads};
  CallTree tree = {0};
  bool ok = stack_samples_merge(&samples, counts, threads);
  for (size_t i = 0; i < threads; i++)
    stack_counts_free(counts[i]);
  ok = ok && function_cfgs_open(&functions, &samples) &&
       missing_frames_restore(&samples, &functions, max_cycle_length) &&
       call_tree_build(&tree, &samples, &functions, max_cycle_length);
  if (ok) {
    count_frameless(&samples, &functions, stats);
    bool is_spread = count_rare_blocks(&functions, stats);
    // A simulator, or an event that counts branches, puts all of a block's samples at one instruction. Such a pile is
    // not a stall, so nothing is discounted.
    if (!is_spread) {
      settings.stall_share = settings.stall_weight = 1;
      settings.entry_cost = 0;
    }
  }
  stats->samples = samples.total;
  // A flow is in samples for each instruction. This factor converts it to the profile's counts.
  double count_per_flow = fmax(samples.period / settings.cycles_per_count, settings.least_sample_count);
  stack_samples_free(&samples);
  ok = ((ok && block_frequency_fit(&functions, &tree, stats->samples, &settings)) || fail_memory(error)) &&
       context_frequency_count(&tree, &functions, &settings, count_per_flow, counters, error);
  for (FunctionCfg *function = NULL; ok && (function = function_cfgs_next_in_context(&functions, function));)
    stats->unfitted += !flow_solver_is_tractable(function->solver);
  call_tree_free(&tree);
  function_cfgs_free(&functions);
  return ok;
}
