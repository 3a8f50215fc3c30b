// Takes one binary from its counts of ranges and branches to a finished profile, for generate.c:
//
// 1. List the binary's functions, and make records from its probes or lines (records/).
// 2. Correct the records for functions that the linker folded, have too many probes, or are multiversioned (mend/).
// 3. Finish as llvm-profgen does: nest a profile with no contexts, raise each line to the sum of its call targets, and
//    drop the names that stand for many functions.
//
// The setting `mends` turns on the corrections of step 2, except that for too many probes, which is always made.
#include "generate/finish.h"

#include "mend/icf.h"
#include "mend/multiversion.h"
#include "mend/probe_limit.h"
#include "profile/trie.h"
#include "transform/prune.h"

// Raises each line of a record to at least the sum of its call targets, which follow the line in the loaded samples.
// The record's total stays as it is.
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

// Raises the lines of every top-level record. As in LLVM, those of inlinees are left as they are.
static bool raise_all_lines(Profile *profile) {
  Samples samples = {0};
  bool ok = true;
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++)
    if (profile->layout == LAYOUT_CONTEXTS || node_at(profile, id)->parent == ROOT)
      ok = raise_lines(profile, id, &samples);
  vec_free(&samples);
  return ok;
}

// Gives a profile with no contexts the nested layout, in which every node is a record and a total includes the
// inlinees. The list has parents first, so popping it completes a node's total before that is added to its parent's.
// The root is never popped.
static bool make_nested(Profile *profile) {
  NodeIds nodes = {0};
  trie_prune(profile);
  profile->layout = LAYOUT_NESTED;
  bool ok = trie_list(profile, ROOT, &nodes);
  while (ok && nodes.count > 1) {
    Node *node = node_at(profile, vec_pop(&nodes)), *parent = node_at(profile, node->parent);
    node->state |= STATE_HAS_RECORD;
    if (node->parent != ROOT)
      parent->total = count_add(parent->total, node->total, &profile->account.saturated);
  }
  vec_free(&nodes);
  return ok;
}

// Removes the records of names that many functions share, such as the initialisers of globals.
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

// Recognises the manglings of C++ and Rust.
static bool is_mangled(Span name) { return span_starts_with(name, "_Z") || span_starts_with(name, "_R"); }

// Counts the executed functions whose DWARF lacks the linkage name, once for each of their ranges. clang will not find
// their line-based records.
static uint64_t count_misnamed(const FunctionTable *functions, const SymbolTable *symbols) {
  uint64_t count = 0;
  for (size_t i = 0; i < functions->ranges.count; i++) {
    const FunctionRange *range = &functions->ranges.items[i];
    const BinaryFunction *function = &functions->list.items[range->function];
    const ElfSymbol *symbol = function->is_executed ? symbols_function_at(symbols, range->start) : NULL;
    count += symbol && is_mangled(span_of(symbol->name)) && !is_mangled(function->name);
  }
  return count;
}

// Runs the steps that follow the correction for folded functions. Fails only when memory runs out.
static bool finish_records(ContextCounters *counters, const FunctionTable *functions, const RecordStats *stats) {
  const GenerationSettings *settings = counters->settings;
  Profile *profile = counters->profile;
  // With contexts and probes, each call has been added to its line already.
  bool has_calls_in_lines = settings->with_contexts && profile->probe_based;
  return (!stats->exceeds_probe_limit || probe_limit_mend(profile)) &&
         (!settings->mends || multiversion_mend(counters)) &&
         (!settings->with_symbol_list || function_table_list_symbols(functions, profile)) &&
         (settings->with_contexts || make_nested(profile)) && (has_calls_in_lines || raise_all_lines(profile)) &&
         drop_ambiguous(profile);
}

bool finish_profile(ContextCounters *counters, RecordStats *stats, Error *error) {
  const Binary *binary = counters->profiled->binary;
  counters->profile->probe_based = binary->has_probes;
  counters->profile->fs_discriminators = binary->symbols.has_fs_discriminators;
  FunctionTable functions = {0};
  bool ok = (counters_finish(counters) || fail_memory(error)) && function_table_build(&functions, counters, error) &&
            (binary->has_probes ? records_from_probes(counters, &functions, stats, error)
                                : records_from_lines(counters, &functions, stats, error)) &&
            (!counters->settings->mends || icf_mend(counters, &functions, error)) &&
            (finish_records(counters, &functions, stats) || fail_memory(error));
  stats->misnamed = ok && !binary->has_probes ? count_misnamed(&functions, &binary->symbols) : 0;
  function_table_free(&functions);
  return ok;
}
