#include "generate/finish.h"

#include "generate/large_functions.h"
#include "generate/multiversion.h"
#include "generate/unfolding.h"
#include "profile/trie.h"
#include "transform/prune.h"

// A line is at least the sum of its targets, which follow it. Totals stay as they are.
static bool raise_lines(Profile *profile, NodeId id, Samples *samples) {
  if (!node_load(profile, id, samples))
    return false;
  bool is_raised = false;
  Sample *line = samples->items;
  uint64_t calls = 0;
  for (size_t i = 0; i < samples->count; i++) {
    Sample *sample = &samples->items[i];
    line = sample->kind == SAMPLE_LINE ? sample : line;
    calls = sample->kind == SAMPLE_LINE ? 0 : count_add(calls, sample->count, &profile->account.saturated);
    is_raised |= calls > line->count;
    line->count = count_max(line->count, calls);
  }
  return !is_raised || body_replace(&node_at(profile, id)->body, samples, &profile->bodies);
}

// As in LLVM, inlinees are left as they are.
static bool raise_all_lines(Profile *profile) {
  Samples samples = {0};
  bool ok = true;
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++)
    if (profile->layout == LAYOUT_CONTEXTS || node_at(profile, id)->parent == ROOT)
      ok = raise_lines(profile, id, &samples);
  vec_free(&samples);
  return ok;
}

// The list has parents first, and the root at its head.
static bool include_inlinees(Profile *profile) {
  NodeIds nodes = {0};
  trie_prune(profile);
  profile->layout = LAYOUT_NESTED;
  bool ok = trie_list(profile, ROOT, &nodes);
  while (ok && nodes.count > 1) {
    Node *node = node_at(profile, vec_pop(&nodes)), *parent = node_at(profile, node->parent);
    node->state |= STATE_RAW;
    if (node->parent != ROOT)
      parent->total = count_add(parent->total, node->total, &profile->account.saturated);
  }
  vec_free(&nodes);
  return ok;
}

static bool drop_ambiguous(Profile *profile) {
  bool *ambiguous = prune_find_ambiguous(profile);
  DropTotals drop = {0};
  bool ok = ambiguous && prune_account_ambiguous(profile, ambiguous, profile->layout, &drop);
  if (ok) {
    prune_ambiguous(profile, ambiguous);
    trie_prune(profile);
  }
  free(ambiguous);
  return ok;
}

static bool is_mangled(Span name) { return span_starts_with(name, "_Z") || span_starts_with(name, "_R"); }

static uint64_t count_misnamed(const Functions *functions, const SymbolTable *symbols) {
  uint64_t count = 0;
  for (size_t i = 0; i < functions->ranges.count; i++) {
    const FunctionRange *range = &functions->ranges.items[i];
    const Function *function = &functions->list.items[range->function];
    const ElfSymbol *symbol = function->has_ranges ? symbols_function_at(symbols, range->start) : NULL;
    count += symbol && is_mangled(span_of(symbol->name)) && !is_mangled(function->name);
  }
  return count;
}

// Makes the records describe the source's functions, under the names that clang will look for. A file that clang would
// refuse is of no use even as a copy of llvm-profgen's, so large functions are trimmed either way.
static bool correct_records(ContextCounters *counters, const Functions *functions, const RecordStats *placement,
                            Error *error) {
  bool mends = counters->settings->mends;
  return (!mends || unfolding_mend(counters, functions, error)) &&
         (((!placement->has_large_function || large_functions_trim(counters->profile)) &&
           (!mends || multiversion_mend(counters))) ||
          fail_memory(error));
}

bool finish_profile(ContextCounters *counters, RecordStats *placement, Error *error) {
  const Binary *binary = counters->profiled->binary;
  const GenerationSettings *settings = counters->settings;
  Profile *profile = counters->profile;
  profile->probe_based = binary->has_probes;
  profile->fs_discriminators = binary->symbols.marks_fs_discriminators;
  Functions functions = {0};
  bool ok = (counters_finish(counters) || fail_memory(error)) && functions_list(&functions, counters, error) &&
            (binary->has_probes ? records_from_probes(counters, &functions, placement, error)
                                : records_from_lines(counters, &functions, placement, error)) &&
            correct_records(counters, &functions, placement, error) &&
            (!settings->with_symbol_list || functions_fill_symbol_list(&functions, profile) || fail_memory(error));
  placement->misnamed = ok && !binary->has_probes ? count_misnamed(&functions, &binary->symbols) : 0;
  functions_free(&functions);
  ok = ok && (settings->with_contexts || include_inlinees(profile) || fail_memory(error));
  // With contexts and probes, each call has been added to its line.
  bool has_calls_in_lines = settings->with_contexts && binary->has_probes;
  return ok && (((has_calls_in_lines || raise_all_lines(profile)) && drop_ambiguous(profile)) || fail_memory(error));
}
