// The driver of `preinline generate`, which does the job of llvm-profgen's main program:
//
//   perf/ reads a recording → one SampleWorker for each thread → context counters → finish.c → profile
//
// Each worker counts into tables of its own, and this file adds up their statistics after each recording. At the end it
// flushes the branch counts or, if there are none, runs the estimator on the stack counts. Each binary gives a profile
// of its own, and those are merged. With found binaries, each of the two groups (binary_set.h) has its own workers and
// its own account, since only the end of the last recording shows which group gives the profile.
#include "generate/generate.h"

#include "generate/finish.h"
#include "mend/namesakes.h"
#include "transform/merge.h"

// The counting of one group of binaries.
typedef struct {
  SampleWorker *workers;               // One for each thread.
  uint64_t samples_used[SOURCE_COUNT]; // The sums over all recordings so far.
  Map truncated_frames;                // The outermost return addresses of truncated stacks, by binary and offset.
  MovedCodeCheck check;                // The check for the current recording.
} GroupCounts;

struct Generator {
  GeneratorOptions options;
  BinarySet set;
  GroupCounts groups[GROUP_COUNT];
  VEC(uint32_t) taken; // The binaries of the profile, in order.
  bool wants_contexts; // The caller asked for contexts, which the samples may turn out not to allow.
  bool has_begun;      // on_first_sample has decided on `with_contexts`.
  RecordingStats stats;
};

// The account of stacks counts the used samples with branch records too.
static bool has_used_samples(const GroupCounts *group) { return group->samples_used[SOURCE_STACKS] > 0; }

static bool has_fallback(const Generator *g) {
  return g->set.finds && !g->options.needs_probes && !has_used_samples(&g->groups[GROUP_MAIN]);
}

// Returns the group that gives the profile, by the recordings so far.
static const GroupCounts *chosen_group(const Generator *g) {
  return &g->groups[has_fallback(g) && has_used_samples(&g->groups[GROUP_FALLBACK]) ? GROUP_FALLBACK : GROUP_MAIN];
}

// Returns whether the profile is made from branch records, which is so if any sample's could be used.
static bool has_used_branches(const Generator *g) { return chosen_group(g)->samples_used[SOURCE_BRANCHES] > 0; }

// Fails only when memory runs out.
static bool create_workers(Generator *g, BinaryGroup group) {
  SampleWorker *workers = aligned_alloc(_Alignof(SampleWorker), g->options.threads * sizeof *workers);
  g->groups[group].workers = workers;
  for (size_t i = 0; workers && i < g->options.threads; i++)
    workers[i] = (SampleWorker){.set = &g->set,
                                .group = group,
                                .finds = g->set.finds,
                                .ignores_branches = g->options.ignores_branches,
                                .check = &g->groups[group].check};
  return workers;
}

// Every worker passes every sample to all given binaries. Fails only when memory runs out.
static bool take_given(Generator *g) {
  bool ok = true;
  for (uint32_t file = 0; ok && file < g->set.count; file++) {
    ok = vec_push(&g->taken, file);
    for (size_t i = 0; ok && i < g->options.threads; i++)
      ok = worker_add_binary(&g->groups[GROUP_MAIN].workers[i], file);
  }
  return ok;
}

Generator *generator_new(Binaries binaries, GeneratorOptions options, Error *error) {
  Generator *g = malloc(sizeof *g);
  if (!g) {
    (void)fail_memory(error);
    return NULL;
  }
  // A context has up to two frames beside its callers: the leaf and, in a line-based profile, a callee below it.
  options.settings.shortening.max_callers = count_min(options.settings.shortening.max_callers, MAX_DEPTH - 2);
  options.threads = count_max(count_min(options.threads, MAX_THREADS), 1);
  *g = (Generator){.options = options, .wants_contexts = options.settings.with_contexts};
  if (binary_set_open(&g->set, binaries, options.needs_probes, &g->options.settings, error) &&
      ((create_workers(g, GROUP_MAIN) && (!has_fallback(g) || create_workers(g, GROUP_FALLBACK)) && take_given(g)) ||
       fail_memory(error)))
    return g;
  generator_free(g);
  return NULL;
}

void generator_free(Generator *g) {
  if (!g)
    return;
  for (BinaryGroup index = 0; index < GROUP_COUNT; index++) {
    GroupCounts *group = &g->groups[index];
    for (size_t i = 0; group->workers && i < g->options.threads; i++)
      worker_free(&group->workers[i]);
    free(group->workers);
    map_free(&group->truncated_frames);
    for (ProfileSource source = 0; source < SOURCE_COUNT; source++)
      vec_free(&g->stats.groups[index].sources[source].binaries);
  }
  binary_set_free(&g->set);
  recording_facts_free(&g->stats.facts);
  vec_free(&g->taken);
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
  const SymbolTable *symbols = &((const Generator *)owner)->set.members[file]->profiled.binary->symbols;
  for (size_t i = 0; i < symbols->list.count; i++)
    if (span_equals(name, span_of(symbols->list.items[i].name)))
      return symbols->list.items[i].address;
  return 0;
}

// This callback of the reader returns the name of the function that starts exactly at this file offset, or NULL.
static const char *function_at(void *owner, uint32_t file, uint64_t offset) {
  BinarySet *set = &((Generator *)owner)->set;
  SetMember *member = set->members[file];
  // A lack of memory is kept in the member, and check_members reports it.
  if (member->state == MEMBER_UNOPENED)
    binary_set_open_member(set, member);
  if (member->state != MEMBER_OPEN)
    return NULL;
  const ProfiledBinary *profiled = &member->profiled;
  uint64_t address = offset < profiled->code_end ? profiled_address(profiled, (FileOffset)offset) : 0;
  const ElfSymbol *symbol = address ? symbols_function_at(&profiled->binary->symbols, address) : NULL;
  return symbol && symbol->address == address ? symbol->name : NULL;
}

static bool find_file(void *owner, const char *path, uint32_t *file, Error *problem) {
  return binary_set_find(&((Generator *)owner)->set, path, file, problem);
}

static bool check_members(const BinarySet *set, Error *error) {
  for (size_t i = 0; i < set->count; i++)
    if (set->members[i]->problem.out_of_memory)
      return fail_memory(error);
  return true;
}

static void move_count(uint64_t *sum, uint64_t *part) {
  *sum = count_sum(*sum, *part);
  *part = 0;
}

// Adds up the workers' statistics of one binary, and zeroes them for the next recording.
static SampleStats move_binary_stats(SampleWorker *workers, size_t threads, uint32_t file, ProfileSource source) {
  SampleStats sum = {0};
  for (size_t i = 0; i < threads; i++) {
    BinaryCounts *counts = worker_counts(&workers[i], file);
    if (!counts)
      continue;
    SampleStats *part = source == SOURCE_BRANCHES ? &counts->unwinder.stats : &counts->stacks.stats;
    move_count(&sum.used, &part->used);
    move_count(&sum.broken, &part->broken);
    move_count(&sum.skewed, &part->skewed);
    move_count(&sum.stackless, &part->stackless);
    move_count(&sum.assumed, &part->assumed);
    move_count(&sum.branches, &part->branches);
    move_count(&sum.misfits, &part->misfits);
    move_count(&sum.call_lists, &part->call_lists);
    move_count(&sum.histories, &part->histories);
  }
  return sum;
}

// Gathers a group's statistics of the recording that was just read, for one source of counts: branch records or stacks.
// Also remembers where its stacks were truncated, so that the estimator can restore their callers. Fails only when
// memory runs out.
static bool collect_stats(Generator *g, BinaryGroup index, ProfileSource source) {
  GroupCounts *group = &g->groups[index];
  SourceStats *stats = &g->stats.groups[index].sources[source];
  const UnreadSamples *unread = &g->stats.facts.unread;
  stats->samples = (SampleAccount){.left_out = {[LEFT_OTHER_PROCESS] = unread->other_process,
                                                [LEFT_MALFORMED] = unread->malformed,
                                                [LEFT_CUT_SHORT] = unread->cut_short}};
  DeepestStacks deepest = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < g->options.threads; i++) {
    SampleWorker *worker = &group->workers[i];
    move_count(&stats->samples.used, &worker->samples[source].used);
    for (size_t cause = 0; cause < LEFT_CAUSE_COUNT; cause++)
      move_count(&stats->samples.left_out[cause], &worker->samples[source].left_out[cause]);
    ok = deepest_stacks_merge(&deepest, &worker->deepest[source]);
  }
  stats->binaries.count = 0;
  for (uint32_t file = 0; ok && file < g->set.count; file++) {
    FileStats part = {file, move_binary_stats(group->workers, g->options.threads, file, source)};
    ok = (g->set.finds && !part.stats.branches) || vec_push(&stats->binaries, part);
  }
  group->samples_used[source] = count_sum(group->samples_used[source], stats->samples.used);
  bool are_cut = deepest_stacks_are_truncated(&deepest, g->stats.facts.stack_limit);
  stats->cut_stacks = are_cut ? deepest.samples : 0;
  stats->cut_depth = are_cut ? deepest.depth : 0;
  ok = ok && (!are_cut || source != SOURCE_STACKS || map_add_all(&group->truncated_frames, &deepest.outermost));
  map_free(&deepest.outermost);
  return ok;
}

// Counts the samples that a group's workers held back, and gathers its statistics.
static bool finish_recording(Generator *g, BinaryGroup index, Error *error) {
  bool ok =
      workers_finish_recording(g->groups[index].workers, g->options.threads, &g->stats.groups[index].outliers, error);
  for (ProfileSource source = 0; ok && source < SOURCE_COUNT; source++)
    ok = collect_stats(g, index, source) || fail_memory(error);
  return ok;
}

// Code that cannot add a node to a profile reports a lack of memory. This function corrects the message if the real
// cause was the profile's limit on nodes.
static void explain_failure(const Generator *g, Error *error) {
  for (size_t i = 0; i < g->set.count && error->out_of_memory; i++)
    if (g->set.members[i]->counters.profile)
      profile_fail(g->set.members[i]->counters.profile, error);
}

RecordingStats *generator_read(Generator *g, Input *input, Progress *progress, Error *error) {
  RecordingStats *stats = &g->stats;
  recording_facts_free(&stats->facts);
  stats->facts = (RecordingFacts){0};
  void *consumers[MAX_THREADS];
  for (size_t i = 0; i < g->options.threads; i++) {
    SampleWorker *worker = consumers[i] = &g->groups[GROUP_MAIN].workers[i];
    worker->fallback = has_fallback(g) ? &g->groups[GROUP_FALLBACK].workers[i] : NULL;
  }
  RecordingOptions options = {
      .files = g->set.wanted,
      .file_count = g->set.finds ? 0 : g->set.count,
      .pid = g->options.pid,
      .needs_stacks = g->wants_contexts,
      .mends = g->options.settings.mends,
      .progress = progress,
      .begin = on_first_sample,
      .symbol_address = symbol_address,
      .function_at = function_at,
      .find_file = g->set.finds ? find_file : NULL,
      .owner = g,
      .consume = g->set.finds ? worker_add_found_sample : worker_add_sample,
      .consumers = consumers,
      .threads = g->options.threads,
  };
  for (BinaryGroup index = 0; index < GROUP_COUNT; index++)
    moved_code_check_open(&g->groups[index].check, &g->set);
  bool ok = recording_read(input, &options, &stats->facts, error) && check_members(&g->set, error) &&
            finish_recording(g, GROUP_MAIN, error) && (!has_fallback(g) || finish_recording(g, GROUP_FALLBACK, error));
  stats->has_fallback = has_fallback(g);
  for (BinaryGroup index = 0; index < GROUP_COUNT; index++)
    moved_code_check_close(&g->groups[index].check);
  if (!ok)
    explain_failure(g, error);
  return ok ? stats : NULL;
}

const BinarySet *generator_binaries(const Generator *g) { return &g->set; }

// Lists the stack counts that the chosen group's workers have of a binary, and returns their number.
static size_t list_stack_counts(const Generator *g, size_t file, StackCounts **out) {
  size_t count = 0;
  for (size_t i = 0; i < g->options.threads; i++) {
    BinaryCounts *counts = worker_counts(&chosen_group(g)->workers[i], file);
    if (counts)
      out[count++] = &counts->stacks;
  }
  return count;
}

bool generator_offers(const Generator *g, size_t file) {
  StackCounts *counts[MAX_THREADS];
  return list_stack_counts(g, file, counts) && g->set.members[file]->owned;
}

Binary *generator_take(Generator *g, uint32_t file) {
  SetMember *member = g->set.members[file];
  if (!vec_push(&g->taken, file))
    return NULL;
  member->owned = NULL;
  return member->profiled.binary;
}

// Brings the workers' counts of a binary's branches into its context counters.
static bool flush_branches(const Generator *g, size_t file, Error *error) {
  for (size_t i = 0; i < g->options.threads; i++) {
    BinaryCounts *counts = worker_counts(&chosen_group(g)->workers[i], file);
    if (counts && !branch_counts_flush(&counts->unwinder.counts, error))
      return false;
  }
  return true;
}

bool generator_coverage(Generator *g, SampleCoverage *coverage, Error *error) {
  *coverage = (SampleCoverage){0};
  for (size_t file = 0; file < g->set.count; file++) {
    StackCounts *counts[MAX_THREADS];
    size_t count = list_stack_counts(g, file, counts);
    if (!flush_branches(g, file, error))
      return false;
    if (count && !(has_used_branches(g) ? counters_add_coverage(&g->set.members[file]->counters, coverage)
                                        : stack_counts_add_coverage(counts, count, coverage)))
      return fail_memory(error);
  }
  return true;
}

// Adjusts the settings for an estimate from stacks. llvm-profgen makes no estimate, so there is nothing to reproduce,
// and the corrections to its rules (`mends`) are always on.
static void switch_to_estimate(Generator *g) {
  bool has_stacks = false;
  for (size_t i = 0; i < g->taken.count; i++) {
    StackCounts *counts[MAX_THREADS];
    for (size_t left = list_stack_counts(g, g->taken.items[i], counts); left--;)
      has_stacks |= counts[left]->has_stacks;
  }
  g->options.settings.with_contexts = g->wants_contexts && has_stacks;
  g->options.settings.mends = true;
}

// Brings all workers' counts of one binary into its context counters, and makes its profile from them.
static bool finish_binary(Generator *g, uint32_t file, BinaryStats *stats, Error *error) {
  SetMember *member = g->set.members[file];
  const GroupCounts *group = chosen_group(g);
  if (!flush_branches(g, file, error))
    return false;
  StackCounts *counts[MAX_THREADS];
  for (size_t i = 0; i < g->options.threads; i++) {
    // The estimator runs on as many threads as it has counts, so a worker that met no sample gets empty ones.
    if (!worker_add_binary(&group->workers[i], file))
      return fail_memory(error);
    unwinder_free(&worker_counts(&group->workers[i], file)->unwinder);
    counts[i] = &worker_counts(&group->workers[i], file)->stacks;
  }
  if (!has_used_branches(g)) {
    if (!truncated_stacks_restore(counts, g->options.threads, &group->truncated_frames))
      return fail_memory(error);
    if (!estimate_counts(counts, g->options.threads, &member->counters, &stats->estimate, error))
      return false;
  }
  MachineCode *code = &member->profiled.binary->code;
  bool ok =
      finish_profile(&member->counters, &stats->record_stats, error) &&
      (!g->options.lists_ranges || counters_sum_ranges(&member->counters, &stats->range_counts) || fail_memory(error));
  stats->unknown_bytes = code_unknown_bytes(code);
  return ok && (!code->out_of_memory || fail_memory(error));
}

// Merges one binary's profile, with its notes, into the sum.
static bool add_profile(Profile *sum, Profile *part, Error *error) {
  return ((namesakes_mend(part, sum) && profile_collect_notes(part) &&
           notes_copy(&sum->account.notes, &part->account.notes)) ||
          fail_memory(error)) &&
         merge_profiles(sum, part, 1, error);
}

Profile *generator_finish(Generator *g, BinaryStats *stats, Error *error) {
  ContextCounters *first = &g->set.members[g->taken.items[0]]->counters;
  if (!has_used_branches(g))
    switch_to_estimate(g);
  for (size_t i = 0; i < g->taken.count; i++) {
    uint32_t file = g->taken.items[i];
    ContextCounters *counters = &g->set.members[file]->counters;
    if (!binary_set_check_compatible(&g->set, g->taken.items[0], file, error) ||
        !finish_binary(g, file, &stats[i], error) || (i && !add_profile(first->profile, counters->profile, error))) {
      explain_failure(g, error);
      return NULL;
    }
    if (i)
      counters_free(counters);
  }
  Profile *profile = first->profile;
  first->profile = NULL;
  const uint64_t *used = chosen_group(g)->samples_used;
  profile->provenance = has_used_branches(g) ? (Provenance){COUNTS_FROM_BRANCHES, used[SOURCE_BRANCHES]}
                                             : (Provenance){COUNTS_FROM_STACKS, used[SOURCE_STACKS]};
  return profile;
}
