// The driver of `preinline generate`, which does the job of llvm-profgen's main program:
//
//   perf/ reads a recording → one SampleWorker for each thread → context counters → finish.c → profile
//
// Each worker counts into tables of its own, and this file adds up their statistics after each recording. At the end it
// flushes the branch counts or, if there are none, runs the estimator on the stack counts. Each binary gives a profile
// of its own, and those are merged.
#include "generate/generate.h"

#include "generate/finish.h"
#include "transform/merge.h"

struct Generator {
  SampleWorker workers[MAX_THREADS];
  GeneratorOptions options;
  size_t binary_count;
  ProfiledBinary *profiled; // This array and the next two have an entry for each binary.
  WantedFile *wanted;
  ContextCounters *counters;
  bool wants_contexts;                 // The caller asked for contexts, which the samples may turn out not to allow.
  bool has_begun;                      // on_first_sample has decided on `with_contexts`.
  uint64_t samples_used[SOURCE_COUNT]; // The sums over all recordings so far.
  Map truncated_frames;                // The outermost return addresses of truncated stacks, by binary and offset.
  MovedCodeCheck check;                // The check for the current recording.
  RecordingStats stats;
};

// Returns whether the profile is made from branch records, which is so if any sample's could be used.
static bool has_used_branches(const Generator *g) { return g->samples_used[SOURCE_BRANCHES] > 0; }

// Fails unless the two binaries' counts can go into one profile, whose flags hold for all its records.
static bool check_compatible(const Binary *a, const Binary *b, Error *error) {
  if (a->has_probes != b->has_probes)
    return fail(error, "%s has probes and %s has none, so they cannot share a profile; make one for each",
                (a->has_probes ? a : b)->file.path, (a->has_probes ? b : a)->file.path);
  bool is_fs = a->symbols.has_fs_discriminators;
  return is_fs == b->symbols.has_fs_discriminators ||
         fail(error, "%s has flow-sensitive discriminators and %s has none, so they cannot share a profile",
              (is_fs ? a : b)->file.path, (is_fs ? b : a)->file.path);
}

static bool open_binaries(Generator *g, Binaries binaries, Error *error) {
  for (size_t i = 0; i < binaries.count; i++) {
    if (!profiled_binary_open(&g->profiled[i], binaries.items[i], error) ||
        !check_compatible(binaries.items[0], binaries.items[i], error) ||
        !counters_open(&g->counters[i], &g->profiled[i], &g->options.settings, error))
      return false;
    g->wanted[i] = g->profiled[i].wanted;
  }
  return true;
}

static bool create_workers(Generator *g) {
  for (size_t i = 0; i < g->options.threads; i++) {
    SampleWorker *worker = &g->workers[i];
    if (!(worker->unwinders = new_array(Unwinder, g->binary_count)) ||
        !(worker->counts = new_array(StackCounts, g->binary_count)))
      return false;
    worker->binary_count = g->binary_count;
    worker->check = &g->check;
    worker->ignores_branches = g->options.ignores_branches;
    for (uint32_t file = 0; file < g->binary_count; file++) {
      worker->unwinders[file] = (Unwinder){.file = file, .counts.counters = &g->counters[file]};
      worker->counts[file] = (StackCounts){file, &g->profiled[file], .settings = &g->options.settings};
    }
  }
  return true;
}

Generator *generator_new(Binaries binaries, GeneratorOptions options, Error *error) {
  Generator *g = aligned_alloc(_Alignof(Generator), sizeof *g);
  if (!g) {
    (void)fail_memory(error);
    return NULL;
  }
  // A context has up to two frames beside its callers: the leaf and, in a line-based profile, a callee below it.
  options.settings.shortening.max_callers = count_min(options.settings.shortening.max_callers, MAX_DEPTH - 2);
  options.threads = count_max(count_min(options.threads, MAX_THREADS), 1);
  *g = (Generator){.options = options, .wants_contexts = options.settings.with_contexts};
  g->profiled = new_array(ProfiledBinary, binaries.count);
  g->wanted = new_array(WantedFile, binaries.count);
  g->counters = new_array(ContextCounters, binaries.count);
  bool ok = g->profiled && g->wanted && g->counters;
  for (ProfileSource source = 0; ok && source < SOURCE_COUNT; source++)
    ok = (g->stats.sources[source].binaries = new_array(SampleStats, binaries.count));
  g->binary_count = ok ? binaries.count : 0;
  if (((ok && create_workers(g)) || fail_memory(error)) && open_binaries(g, binaries, error))
    return g;
  generator_free(g);
  return NULL;
}

void generator_free(Generator *g) {
  if (!g)
    return;
  for (size_t i = 0; i < MAX_THREADS; i++)
    worker_free(&g->workers[i]);
  map_free(&g->truncated_frames);
  for (size_t i = 0; i < g->binary_count; i++) {
    counters_free(&g->counters[i]);
    profiled_binary_close(&g->profiled[i]);
  }
  recording_facts_free(&g->stats.facts);
  for (ProfileSource source = 0; source < SOURCE_COUNT; source++)
    free(g->stats.sources[source].binaries);
  free(g->counters);
  free(g->wanted);
  free(g->profiled);
  free(g);
}

// The reader calls this once it knows whether a recording's samples with branch records have stacks too. The first such
// recording decides whether the profile has contexts. If contexts were asked for, the later ones must agree. For an
// estimate, switch_to_estimate decides instead.
static bool on_first_sample(void *owner, const char *name, bool has_stacks, Error *error) {
  Generator *g = owner;
  GenerationSettings *settings = &g->options.settings;
  if (g->options.ignores_branches)
    return true;
  if (!g->has_begun)
    settings->with_contexts &= has_stacks;
  g->has_begun = true;
  return !g->wants_contexts || has_stacks == settings->with_contexts ||
         fail(error, "%s: its samples have %s, unlike the earlier ones; give --no-contexts to use them together", name,
              has_stacks ? "stacks" : "no stacks");
}

// This callback of the reader returns the address of a binary's symbol, or 0 if it has none of that name.
static uint64_t symbol_address(void *owner, uint32_t file, Span name) {
  const SymbolTable *symbols = &((const Generator *)owner)->profiled[file].binary->symbols;
  for (size_t i = 0; i < symbols->list.count; i++)
    if (span_equals(name, span_of(symbols->list.items[i].name)))
      return symbols->list.items[i].address;
  return 0;
}

// This callback of the reader returns the name of the function that starts exactly at this file offset, or NULL.
static const char *function_at(void *owner, uint32_t file, uint64_t offset) {
  const ProfiledBinary *profiled = &((const Generator *)owner)->profiled[file];
  uint64_t address = offset < profiled->code_end ? profiled_address(profiled, (FileOffset)offset) : 0;
  const ElfSymbol *symbol = address ? symbols_function_at(&profiled->binary->symbols, address) : NULL;
  return symbol && symbol->address == address ? symbol->name : NULL;
}

static void move_count(uint64_t *sum, uint64_t *part) {
  *sum = count_sum(*sum, *part);
  *part = 0;
}

// Adds a worker's statistics to `stats`, and zeroes them for the next recording.
static void move_worker_stats(SourceStats *stats, SampleWorker *worker, ProfileSource source) {
  move_count(&stats->samples.used, &worker->samples[source].used);
  for (size_t cause = 0; cause < LEFT_CAUSE_COUNT; cause++)
    move_count(&stats->samples.left_out[cause], &worker->samples[source].left_out[cause]);
  for (size_t i = 0; i < worker->binary_count; i++) {
    SampleStats *sum = &stats->binaries[i];
    SampleStats *part = source == SOURCE_BRANCHES ? &worker->unwinders[i].stats : &worker->counts[i].stats;
    move_count(&sum->used, &part->used);
    move_count(&sum->broken, &part->broken);
    move_count(&sum->skewed, &part->skewed);
    move_count(&sum->stackless, &part->stackless);
    move_count(&sum->assumed, &part->assumed);
    move_count(&sum->branches, &part->branches);
    move_count(&sum->misfits, &part->misfits);
    move_count(&sum->call_lists, &part->call_lists);
    move_count(&sum->histories, &part->histories);
  }
}

// Gathers the statistics of the recording that was just read, for one source of counts: branch records or stacks. Also
// remembers where its stacks were truncated, so that the estimator can restore their callers. Fails only when memory
// runs out.
static bool collect_stats(Generator *g, ProfileSource source) {
  SourceStats *stats = &g->stats.sources[source];
  const UnreadSamples *unread = &g->stats.facts.unread;
  memset(stats->binaries, 0, g->binary_count * sizeof *stats->binaries);
  stats->samples = (SampleAccount){.left_out = {[LEFT_OTHER_PROCESS] = unread->other_process,
                                                [LEFT_MALFORMED] = unread->malformed,
                                                [LEFT_CUT_SHORT] = unread->cut_short}};
  DeepestStacks deepest = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < g->options.threads; i++) {
    move_worker_stats(stats, &g->workers[i], source);
    ok = deepest_stacks_merge(&deepest, &g->workers[i].deepest[source]);
  }
  g->samples_used[source] = count_sum(g->samples_used[source], stats->samples.used);
  bool are_cut = deepest_stacks_are_truncated(&deepest, g->stats.facts.stack_limit);
  stats->cut_stacks = are_cut ? deepest.samples : 0;
  stats->cut_depth = are_cut ? deepest.depth : 0;
  ok = ok && (!are_cut || source != SOURCE_STACKS || map_add_all(&g->truncated_frames, &deepest.outermost));
  map_free(&deepest.outermost);
  return ok;
}

// Code that cannot add a node to a profile reports a lack of memory. This function corrects the message if the real
// cause was the profile's limit on nodes.
static void explain_failure(const Generator *g, Error *error) {
  for (size_t i = 0; i < g->binary_count && error->out_of_memory; i++)
    profile_fail(g->counters[i].profile, error);
}

RecordingStats *generator_read(Generator *g, Input *input, Progress *progress, Error *error) {
  RecordingStats *stats = &g->stats;
  recording_facts_free(&stats->facts);
  stats->facts = (RecordingFacts){0};
  void *workers[MAX_THREADS];
  for (size_t i = 0; i < MAX_THREADS; i++)
    workers[i] = &g->workers[i];
  RecordingOptions options = {
      .files = g->wanted,
      .file_count = g->binary_count,
      .pid = g->options.pid,
      .needs_stacks = g->wants_contexts,
      .mends = g->options.settings.mends,
      .progress = progress,
      .begin = on_first_sample,
      .symbol_address = symbol_address,
      .function_at = function_at,
      .owner = g,
      .consume = worker_add_sample,
      .consumers = workers,
      .threads = g->options.threads,
  };
  bool ok = (moved_code_check_open(&g->check, g->profiled, g->binary_count) || fail_memory(error)) &&
            recording_read(input, &options, &stats->facts, error) &&
            workers_finish_recording(g->workers, g->options.threads, &stats->outliers, error);
  moved_code_check_close(&g->check);
  for (ProfileSource source = 0; ok && source < SOURCE_COUNT; source++)
    ok = collect_stats(g, source) || fail_memory(error);
  if (!ok)
    explain_failure(g, error);
  return ok ? stats : NULL;
}

// Adjusts the settings for an estimate from stacks. llvm-profgen makes no estimate, so there is nothing to reproduce,
// and the corrections to its rules (`mends`) are always on.
static void switch_to_estimate(Generator *g) {
  bool has_stacks = false;
  for (size_t i = 0; i < g->options.threads; i++)
    for (size_t file = 0; file < g->binary_count; file++)
      has_stacks |= g->workers[i].counts[file].has_stacks;
  g->options.settings.with_contexts = g->wants_contexts && has_stacks;
  g->options.settings.mends = true;
}

// Brings all workers' counts of one binary into its context counters, and makes its profile from them.
static bool finish_binary(Generator *g, size_t index, BinaryStats *stats, Error *error) {
  StackCounts *counts[MAX_THREADS];
  for (size_t i = 0; i < g->options.threads; i++) {
    Unwinder *unwinder = &g->workers[i].unwinders[index];
    if (!branch_counts_flush(&unwinder->counts, error))
      return false;
    unwinder_free(unwinder);
    counts[i] = &g->workers[i].counts[index];
  }
  if (!has_used_branches(g)) {
    if (!truncated_stacks_restore(counts, g->options.threads, &g->truncated_frames))
      return fail_memory(error);
    if (!estimate_counts(counts, g->options.threads, &g->counters[index], &stats->estimate, error))
      return false;
  }
  MachineCode *code = &g->profiled[index].binary->code;
  bool ok = finish_profile(&g->counters[index], &stats->record_stats, error);
  stats->unknown_bytes = code_unknown_bytes(code);
  return ok && (!code->out_of_memory || fail_memory(error));
}

// Merges one binary's profile, with its notes, into the sum.
static bool add_profile(Profile *sum, Profile *part, Error *error) {
  return ((profile_collect_notes(part) && notes_copy(&sum->account.notes, &part->account.notes)) ||
          fail_memory(error)) &&
         merge_profiles(sum, part, 1, error);
}

Profile *generator_finish(Generator *g, BinaryStats *stats, Error *error) {
  ContextCounters *first = &g->counters[0];
  if (!has_used_branches(g))
    switch_to_estimate(g);
  for (size_t i = 0; i < g->binary_count; i++) {
    if (!finish_binary(g, i, &stats[i], error) || (i && !add_profile(first->profile, g->counters[i].profile, error))) {
      explain_failure(g, error);
      return NULL;
    }
    if (i)
      counters_free(&g->counters[i]);
  }
  Profile *profile = first->profile;
  first->profile = NULL;
  profile->provenance = has_used_branches(g) ? (Provenance){COUNTS_FROM_BRANCHES, g->samples_used[SOURCE_BRANCHES]}
                                             : (Provenance){COUNTS_FROM_STACKS, g->samples_used[SOURCE_STACKS]};
  return profile;
}
