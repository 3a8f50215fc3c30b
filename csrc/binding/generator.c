// The Lua object that generates a profile from perf's samples, which is llvm-profgen's job. core.generator takes the
// binaries and the settings, `read` takes each recording, and `finish` returns the profile. The work is done in
// csrc/generate/. This file converts its statistics to Lua tables, from which lua/preinline/generate/ decides what to
// warn about. lua/preinline/meta/generate.lua describes every field.
#include <sched.h>

#include "binding/binary.h"
#include "binding/common/parts.h"
#include "binding/common/scratch.h"
#include "binding/system/streams.h"
#include "binding/system/system.h"
#include "format/format.h"
#include "generate/density.h"
#include "generate/generate.h"
#include "perf/common/mapped_files.h"

#define GENERATOR_TYPE "preinline.Generator"

// Threads parse the recording in batches, but only one at a time can read its batch from the input, so threads beyond
// this number would only wait their turn.
enum { MAX_USEFUL_THREADS = 8 };

// The userdata of a generator. Its user value is the list of the binaries that were given or taken.
typedef struct {
  Generator *generator; // NULL once closed.
  size_t binary_count;
} GeneratorBox;

// The keys of the table `left_out`, which counts the samples that were not used for each reason.
static const char *const CAUSES[LEFT_CAUSE_COUNT] = {
    [LEFT_OUTSIDE] = "outside_binaries",    [LEFT_IN_PROLOG_EPILOG] = "prologue_or_epilogue",
    [LEFT_NO_STACK] = "no_stack",           [LEFT_NO_BRANCHES] = "no_branches",
    [LEFT_OTHER_PROCESS] = "other_process", [LEFT_OTHER_BUILD] = "other_build",
    [LEFT_IN_KERNEL] = "in_kernel",         [LEFT_OTHER_EVENT] = "other_event",
    [LEFT_MALFORMED] = "malformed",         [LEFT_CUT_SHORT] = "cut_short",
};

// Returns the number of CPUs that this process may run on, up to the useful limit.
static size_t default_threads(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : count_min(CPU_COUNT(&allowed), MAX_USEFUL_THREADS);
}

static double check_setting(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  double value = luaL_checknumber(L, -1);
  lua_pop(L, 1);
  return value;
}

// Reads the settings of the estimator, which infers counts from stacks where samples have no branch records (LBR).
// lua/preinline/generate/estimator.lua has filled in every default and checked every range.
static EstimatorSettings check_estimator(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
#define SETTING(name) .name = check_setting(L, index, #name)
  return (EstimatorSettings){
      SETTING(cycles_per_nanosecond),
      SETTING(cycles_per_count),
      SETTING(unknown_period),
      SETTING(least_sample_count),
      SETTING(cold_share),
      SETTING(cold_cost),
      SETTING(stall_samples),
      SETTING(stall_ratio),
      SETTING(stall_share),
      SETTING(stall_weight),
      SETTING(entry_cost),
      SETTING(block_trust),
      SETTING(outcome_trust),
      SETTING(call_trust),
      SETTING(entry_trust),
      SETTING(branch_prior),
      SETTING(thin_flow),
      SETTING(seen_prior),
      SETTING(shape_prior),
      SETTING(unsampled_callee_cost),
      SETTING(least_unsampled_call),
      SETTING(unsampled_depth),
      SETTING(least_flow),
      SETTING(loop_flow),
      SETTING(fit),
      SETTING(rounds),
  };
#undef SETTING
}

// core.generator(binaries, options, estimator) -> generator | nil, message
static int l_generator(lua_State *L) {
  lua_settop(L, 3);
  luaL_checktype(L, 1, LUA_TTABLE);
  GeneratorOptions options = {
      .settings.with_contexts = option_flag(L, 2, "contexts", true),
      .settings.shortening.max_cycle_length = option_count(L, 2, "compress_recursion", SIZE_MAX),
      .settings.shortening.max_callers = option_count(L, 2, "max_depth", SIZE_MAX),
      .settings.with_symbol_list = option_flag(L, 2, "symbol_list", false),
      .settings.mends = option_flag(L, 2, "mend", true),
      .settings.estimator = check_estimator(L, 3),
      .ignores_branches = !option_flag(L, 2, "branches", true),
      .needs_probes = option_flag(L, 2, "needs_probes", false),
      .lists_ranges = option_flag(L, 2, "range_counts", false),
      .pid = (uint32_t)count_min(option_count(L, 2, "pid", 0), UINT32_MAX),
      .threads = option_count(L, 2, "threads", default_threads()),
  };
  lua_pushvalue(L, 1);
  GeneratorBox *box = push_object(L, GENERATOR_TYPE, sizeof *box, 1);
  Binaries binaries = lua_rawlen(L, 1) ? check_binaries(L, 1) : (Binaries){0};
  Error error;
  *box = (GeneratorBox){generator_new(binaries, options, &error), binaries.count};
  // This drops the array that check_binaries pushed, and leaves the generator on top.
  lua_settop(L, 4);
  return box->generator ? 1 : return_failure(L, &error);
}

// generator:close()
static int l_close(lua_State *L) {
  GeneratorBox *box = luaL_checkudata(L, 1, GENERATOR_TYPE);
  generator_free(box->generator);
  box->generator = NULL;
  return 0;
}

// Returns the generator at index 1. Raises if it, or one of its binaries, is closed.
static GeneratorBox *check_generator(lua_State *L) {
  GeneratorBox *box = luaL_checkudata(L, 1, GENERATOR_TYPE);
  int top = lua_gettop(L);
  lua_getiuservalue(L, 1, 1);
  if (box->binary_count)
    check_binaries(L, -1);
  lua_settop(L, top);
  luaL_argcheck(L, box->generator, 1, "the generator is closed");
  return box;
}

// Pushes the statistics of one recording's samples in one binary.
static void push_binary_stats(lua_State *L, const FileStats *part, const BinarySet *set,
                              const RecordingFacts *recording) {
  const SampleStats *stats = &part->stats;
  const WantedFacts *facts = set->finds ? &(WantedFacts){.was_mapped = true} : &recording->files[part->file];
  const SetMember *member = set->members[part->file];
  lua_newtable(L);
  set_count(L, "file", part->file + 1);
  set_text(L, "path", set->finds ? member->path : member->profiled.binary->file.path);
  set_count(L, "used", stats->used);
  set_count(L, "broken", stats->broken);
  set_count(L, "skewed", stats->skewed);
  set_count(L, "stackless", stats->stackless);
  set_count(L, "assumed", stats->assumed);
  set_count(L, "branches", stats->branches);
  set_count(L, "misfits", stats->misfits);
  set_count(L, "call_lists", stats->call_lists);
  set_count(L, "histories", stats->histories);
  set_flag(L, "is_kernel", facts->is_kernel);
  set_flag(L, "was_mapped", facts->was_mapped);
  if (*facts->other_build.message)
    set_text(L, "other_build", facts->other_build.message);
}

// Sets a field to the numbers of a recording's samples that are used and left out if the profile is made from `source`:
// branch records or stacks. The choice depends on all recordings, later ones too, so Lua gets the numbers for both.
static void set_source_stats(lua_State *L, const char *key, const SourceStats *stats, const BinarySet *set,
                             const RecordingFacts *facts) {
  lua_newtable(L);
  set_count(L, "used", stats->samples.used);
  set_count(L, "cut_stacks", stats->cut_stacks);
  set_count(L, "cut_depth", stats->cut_depth);
  lua_newtable(L);
  for (size_t cause = 0; cause < LEFT_CAUSE_COUNT; cause++)
    set_count(L, CAUSES[cause], stats->samples.left_out[cause]);
  lua_setfield(L, -2, "left_out");
  lua_newtable(L);
  for (size_t i = 0; i < stats->binaries.count; i++) {
    push_binary_stats(L, &stats->binaries.items[i], set, facts);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "binaries");
  lua_setfield(L, -2, key);
}

static void set_group_stats(lua_State *L, const RecordingStats *stats, BinaryGroup index, const BinarySet *set) {
  const GroupStats *group = &stats->groups[index];
  set_count(L, "outliers", group->outliers);
  set_source_stats(L, "branches", &group->sources[SOURCE_BRANCHES], set, &stats->facts);
  set_source_stats(L, "stacks", &group->sources[SOURCE_STACKS], set, &stats->facts);
}

// Sets the field `places` to the numbers of samples in the binaries, in the kernel, and in other files.
static void set_distribution(lua_State *L, const SampleDistribution *places) {
  lua_newtable(L);
  set_count(L, "all", places->all);
  set_count(L, "in_binaries", places->in_wanted);
  set_count(L, "in_kernel", places->in_kernel);
  lua_newtable(L);
  for (size_t i = 0; i < places->others.count; i++) {
    lua_newtable(L);
    set_text(L, "path", places->others.items[i].path);
    set_count(L, "samples", places->others.items[i].samples);
    set_text(L, "problem", places->others.items[i].problem);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "others");
  lua_newtable(L);
  for (size_t i = 0; i < places->in_found.capacity; i++) {
    MapSlot slot = places->in_found.slots[i];
    if (slot.key) {
      push_count(L, slot.value);
      lua_rawseti(L, -2, (lua_Integer)slot.key);
    }
  }
  lua_setfield(L, -2, "in_found");
  lua_setfield(L, -2, "places");
}

// Fails with advice if the input is not a recording but a file that users pass by mistake, such as a gzip file.
static bool reject_other_files(Input *input, Error *error) {
  bool is_recording;
  if (!recording_detect(input, &is_recording, error))
    return false;
  const char *diagnosis = is_recording ? NULL : format_diagnose(input);
  return !diagnosis || fail(error, "%s: %s", input->name, diagnosis);
}

// generator:read(input) -> stats | nil, message
static int l_read(lua_State *L) {
  Progress *progress = current_progress(L);
  GeneratorBox *box = check_generator(L);
  Input input = take_input(L, 2);
  Error error;
  RecordingStats *stats =
      reject_other_files(&input, &error) ? generator_read(box->generator, &input, progress, &error) : NULL;
  input_close(&input);
  if (!stats) {
    l_close(L);
    return return_failure(L, &error);
  }
  RecordingFacts *facts = &stats->facts;
  lua_newtable(L);
  set_count(L, "lost", facts->lost);
  set_count(L, "new_threads", facts->new_threads);
  set_flag(L, "has_mappings", facts->has_mappings);
  set_flag(L, "is_text", facts->is_text);
  set_flag(L, "is_from_profiler", facts->is_from_profiler);
  set_flag(L, "has_trace", facts->has_trace);
  set_distribution(L, &facts->places);
  push_notes(L, &facts->notes);
  lua_setfield(L, -2, "notes");
  const BinarySet *set = generator_binaries(box->generator);
  set_group_stats(L, stats, GROUP_MAIN, set);
  if (stats->has_fallback) {
    lua_newtable(L);
    set_group_stats(L, stats, GROUP_FALLBACK, set);
    lua_setfield(L, -2, "fallback");
  }
  return 1;
}

// generator:unsampled_share() -> share | nil, message
static int l_unsampled_share(lua_State *L) {
  SampleCoverage coverage;
  Error error;
  if (!generator_coverage(check_generator(L)->generator, &coverage, &error)) {
    l_close(L);
    return return_failure(L, &error);
  }
  lua_pushnumber(L, coverage.all > 0 ? coverage.lone / coverage.all : 1);
  return 1;
}

// generator:found() -> list of {path, is_offered, problem}
static int l_found(lua_State *L) {
  const Generator *generator = check_generator(L)->generator;
  const BinarySet *set = generator_binaries(generator);
  lua_newtable(L);
  for (size_t i = 0; set->finds && i < set->count; i++) {
    const SetMember *member = set->members[i];
    lua_newtable(L);
    set_text(L, "path", member->path);
    set_flag(L, "is_offered", generator_offers(generator, i));
    set_text(L, "problem", member->state == MEMBER_UNUSABLE ? member->problem.message : NULL);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

// generator:take(file) -> binary
static int l_take(lua_State *L) {
  uint64_t file = check_count(L, 2) - 1;
  GeneratorBox *box = check_generator(L);
  luaL_argcheck(L, generator_offers(box->generator, file), 2, "that binary is not on offer");
  lua_getiuservalue(L, 1, 1);
  Binary **binary = push_binary(L);
  lua_pushvalue(L, -1);
  lua_rawseti(L, -3, (lua_Integer)box->binary_count + 1);
  check_memory(L, (*binary = generator_take(box->generator, (uint32_t)file)));
  box->binary_count++;
  return 1;
}

// core.is_system_file(path) -> boolean
static int l_is_system_file(lua_State *L) { return return_flag(L, mapped_path_is_system(check_bytes(L, 1))); }

// The statistics of all binaries of a profile.
typedef struct {
  size_t count;
  BinaryStats items[];
} AllBinaryStats;

static void free_binary_stats(void *object) {
  AllBinaryStats *all = object;
  for (size_t i = 0; i < all->count; i++)
    vec_free(&all->items[i].range_counts);
}

static void set_range_counts(lua_State *L, const RangeCounts *ranges) {
  lua_newtable(L);
  for (size_t i = 0; i < ranges->count; i++) {
    lua_newtable(L);
    set_count(L, "first", ranges->items[i].first);
    set_count(L, "last", ranges->items[i].last);
    set_count(L, "count", ranges->items[i].count);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "range_counts");
}

// generator:finish() -> profile, stats | nil, message
static int l_finish(lua_State *L) {
  size_t count = check_generator(L)->binary_count;
  luaL_argcheck(L, count, 1, "no binary was given or taken");
  AllBinaryStats *all = push_temporary(L, sizeof *all + count * sizeof *all->items, free_binary_stats);
  all->count = count;
  BinaryStats *binaries = all->items;
  ProfileBox *result = push_profile_box(L);
  Error error;
  Profile *profile = result->profile = generator_finish(check_generator(L)->generator, binaries, &error);
  l_close(L);
  if (!profile)
    return return_failure(L, &error);
  // The profile is read before anything is allocated in Lua. Its density is llvm-profgen's measure of whether there
  // were enough samples.
  ProfileDensity density;
  check_memory(L, density_compute(profile, &density));
  size_t contexts = profile_record_count(profile);
  bool has_contexts = profile->layout == LAYOUT_CONTEXTS;
  bool has_probes = profile->probe_based;
  report_profile_memory(L, profile);

  lua_newtable(L);
  set_count(L, "contexts", contexts);
  set_flag(L, "has_contexts", has_contexts);
  set_flag(L, "has_probes", has_probes);
  set_number(L, "function_density", density.of_functions);
  set_number(L, "density", density.of_records);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_newtable(L);
    set_count(L, "ranges", binaries[i].record_stats.all);
    set_count(L, "unplaced", binaries[i].record_stats.unplaced);
    set_flag(L, "lacks_call_probes", binaries[i].record_stats.lacks_call_probes);
    set_count(L, "misnamed", binaries[i].record_stats.misnamed);
    set_count(L, "unknown_bytes", binaries[i].unknown_bytes);
    set_number(L, "samples", binaries[i].estimate.samples);
    set_number(L, "frameless", binaries[i].estimate.frameless);
    set_number(L, "lone", binaries[i].estimate.lone);
    set_number(L, "paired", binaries[i].estimate.paired);
    set_count(L, "unfitted", binaries[i].estimate.unfitted);
    set_range_counts(L, &binaries[i].range_counts);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "binaries");
  return 2;
}

void bind_generator(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"read", l_read},     {"unsampled_share", l_unsampled_share},
      {"found", l_found},   {"take", l_take},
      {"finish", l_finish}, {NULL, NULL},
  };
  add_methods(L, GENERATOR_TYPE, METHODS);
  add_close_methods(L, GENERATOR_TYPE, l_close);
  luaL_setfuncs(L, (const luaL_Reg[]){{"generator", l_generator}, {"is_system_file", l_is_system_file}, {NULL, NULL}},
                0);
}
