// The input chooses the settings, and then the addresses of samples in a real binary, which come to it as text.
#include <inttypes.h>
#include <stdio.h>

#include "generate/density.h"
#include "generate/generate.h"
#include "round_trip.h"

enum { WITH_LINES = 1, NO_CONTEXTS = 2, MENDS = 4, LISTS_SYMBOLS = 8, SHORTENS = 16, ESTIMATES = 32 };

// The defaults are in Lua. Any settings in range will do here.
static const EstimatorSettings ESTIMATOR = {
    .cycles_per_count = 1000,
    .unknown_period = 1e5,
    .least_sample_count = 10,
    .cold_share = 1e-5,
    .cold_cost = 20,
    .stall_samples = 2,
    .stall_ratio = 4,
    .stall_weight = 0.25,
    .block_trust = 3,
    .outcome_trust = 15,
    .call_trust = 10,
    .entry_trust = 8,
    .branch_prior = 0.1,
    .thin_flow = 0.02,
    .shape_prior = 2,
    .least_unsampled_call = 0.1,
    .unsampled_depth = 3,
    .fit = 1,
    .rounds = 2,
};

typedef struct {
  Binary *binary;
  VEC(Instruction) all, branches;
} Program;

typedef struct {
  const uint8_t *at, *end;
} Choices;

static size_t choose(Choices *choices) { return choices->at < choices->end ? *choices->at++ : 0; }

static Program *open_program(bool with_lines) {
  static Program programs[2];
  Program *program = &programs[with_lines];
  if (program->binary)
    return program;
  char path[4096];
  Error error;
  (void)snprintf(path, sizeof path, "%s/%s.app", getenv("FUZZ_BINARIES"), with_lines ? "lines" : "probes");
  CodeCursor cursor;
  if (!(program->binary = binary_open(path, NULL, &error)) || !code_seek(&program->binary->code, 0, &cursor))
    abort();
  do {
    if (!vec_push(&program->all, *cursor.at) || (cursor.at->flow && !vec_push(&program->branches, *cursor.at)))
      abort();
  } while (code_next(&cursor));
  return program;
}

// Mostly an instruction, or what follows a branch. Sometimes a place inside one, or outside the binary.
static uint64_t choose_address(const Program *program, Choices *choices) {
  size_t kind = choose(choices), index = choose(choices) + (kind & 0xf0) * 16;
  const Instruction *branch = &program->branches.items[index % program->branches.count];
  if (kind % 16 < 8)
    return branch->address + branch->size;
  return kind % 16 == 15 ? index << 32 : program->all.items[index % program->all.count].address + (kind % 16 == 14);
}

// Goes back in time. Each branch mostly lands a little before the source of the next.
static void write_branches(FILE *text, const Program *program, Choices *choices) {
  size_t next = choose(choices);
  for (size_t left = choose(choices) % 16 + 1; left; left--) {
    size_t kind = choose(choices);
    const Instruction *source = &program->branches.items[next % program->branches.count];
    uint64_t target = source->is_direct && kind % 4 ? instruction_target(source) : choose_address(program, choices);
    (void)fprintf(text, " 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0 ",
                  kind % 32 == 31 ? choose_address(program, choices) : source->address, target);
    next = choose(choices);
  }
  (void)fputs("\n\n", text);
}

// Returns how many samples they stand for.
static uint64_t write_samples(FILE *text, const Program *program, Choices *choices) {
  uint64_t samples = 0;
  do {
    size_t kind = choose(choices);
    uint64_t count = kind == UINT8_MAX ? UINT64_MAX / 3 : kind % 4 + 1;
    samples = count_sum(samples, count);
    (void)fprintf(text, "%" PRIu64 "\n", count);
    for (size_t left = kind / 4 % 12; left; left--)
      (void)fprintf(text, "\t%16" PRIx64 "\n", choose_address(program, choices));
    write_branches(text, program, choices);
  } while (choices->at < choices->end);
  return samples;
}

static void check_account(const RecordingStats *figures, uint64_t samples) {
  for (ProfileSource source = 0; source < SOURCE_COUNT; source++) {
    const SampleAccount *account = &figures->groups[GROUP_MAIN].sources[source].samples;
    uint64_t sum = account->used;
    for (size_t cause = 0; cause < LEFT_CAUSE_COUNT; cause++)
      sum = count_sum(sum, account->left_out[cause]);
    if (sum != samples)
      abort();
  }
}

static void check_profile(Profile *profile) {
  ProfileDensity density;
  require(profile && density_compute(profile, &density), "no profile was made");
  check_format(profile, (WriteOptions){0});
  profile_free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Choices choices = {data, data + size};
  size_t flags = choose(&choices);
  Program *program = open_program(flags & WITH_LINES);
  GenerationSettings settings = {
      !(flags & NO_CONTEXTS), {SIZE_MAX, SIZE_MAX}, flags & LISTS_SYMBOLS, flags & MENDS, ESTIMATOR};
  if (flags & SHORTENS)
    settings.shortening = (ContextLimits){flags >> 6, choose(&choices) % 8};
  char *bytes = NULL;
  size_t length = 0;
  FILE *text = open_memstream(&bytes, &length);
  if (!text)
    abort();
  uint64_t samples = write_samples(text, program, &choices);
  (void)fclose(text);

  Error error;
  Input input = input_of_bytes("input", bytes, length);
  GeneratorOptions options = {settings, 0, 1, .ignores_branches = flags & ESTIMATES};
  Generator *generator = generator_new((Binaries){&program->binary, 1}, options, &error);
  const RecordingStats *figures = generator ? generator_read(generator, &input, NULL, &error) : NULL;
  if (!figures)
    abort();
  check_account(figures, samples);
  check_profile(generator_finish(generator, &(BinaryStats){0}, &error));
  generator_free(generator);
  free(bytes);
  return 0;
}
