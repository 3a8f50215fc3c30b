#include "generate/costs.h"

enum { LEARNING_ROUNDS = 8 };

// A block counts as at most this many samples, so that the quirks of one hot loop do not pass for a rule.
static const double MOST_BLOCK_SAMPLES = 10;

enum { WAY_JUMP = 1, WAY_FALL = 2 };

// A sampled block.
typedef struct {
  const Routine *routine;
  BlockId id;
  uint8_t ways_in;
  double flow;
} Lesson;

typedef VEC(Lesson) Lessons;

// Not for the first in its block.
static Kind kind_of(const Instruction *at) {
  if (at[-1].flow == FLOW_CALL)
    return KIND_AFTER_CALL;
  if (at->flow == FLOW_CONDITIONAL)
    return KIND_CONDITIONAL;
  return at[-1].role == ROLE_MEMORY ? KIND_AFTER_MEMORY : KIND_PLAIN;
}

double costs_of_block(const Costs *costs, const Blocks *blocks, BlockId id, double jumped_to) {
  const Block *block = &blocks->list.items[id];
  if (!block->count)
    return 0;
  double sum = id == ENTRY_BLOCK
                   ? costs->of[KIND_ENTRY]
                   : jumped_to * costs->of[KIND_JUMPED_TO] + (1 - jumped_to) * costs->of[KIND_FALLEN_INTO];
  for (uint32_t i = block->first + 1; i < block->first + block->count; i++)
    sum += costs->of[kind_of(&blocks->instructions->items[i])];
  return sum;
}

static bool list_lessons(const Routine *routine, Lessons *out) {
  const Blocks *blocks = &routine->blocks;
  uint8_t *ways_in = new_array(uint8_t, blocks->list.count);
  bool ok = ways_in;
  for (size_t i = 0; ok && i < blocks->links.count; i++)
    ways_in[blocks->links.items[i].to] |= blocks->links.items[i].is_taken ? WAY_JUMP : WAY_FALL;
  for (BlockId id = ENTRY_BLOCK; ok && id < blocks->list.count; id++) {
    const Block *block = &blocks->list.items[id];
    double samples = 0;
    for (uint32_t i = block->first; i < block->first + block->count; i++)
      samples += routine->samples[i];
    ok = samples <= 0 || vec_push(out, (Lesson){routine, id, ways_in[id], samples / block->count});
  }
  free(ways_in);
  return ok;
}

// Adds, for each kind, the samples that it had and those that a cost of 1 would give it.
static void study(Lesson *lesson, const Costs *costs, const Estimator *settings, Term *sums) {
  const Blocks *blocks = &lesson->routine->blocks;
  const Block *block = &blocks->list.items[lesson->id];
  Term kinds[KINDS] = {0};
  Kind first = lesson->ways_in == WAY_JUMP ? KIND_JUMPED_TO : KIND_FALLEN_INTO;
  first = lesson->id == ENTRY_BLOCK ? KIND_ENTRY : first;
  double samples = 0, cost = 0;
  for (uint32_t i = block->first + (lesson->ways_in == (WAY_JUMP | WAY_FALL)); i < block->first + block->count; i++) {
    Kind kind = i == block->first ? first : kind_of(&blocks->instructions->items[i]);
    double kept = without_stall(lesson->routine->samples[i], lesson->flow, settings);
    kinds[kind].gain += kept;
    kinds[kind].price++;
    samples += kept;
    cost += costs->of[kind];
  }
  lesson->flow = cost > 0 ? samples / cost : 0;
  double weight = MOST_BLOCK_SAMPLES / (MOST_BLOCK_SAMPLES + samples);
  for (Kind kind = 0; kind < KINDS; kind++) {
    sums[kind].gain += weight * kinds[kind].gain;
    sums[kind].price += weight * kinds[kind].price * lesson->flow;
  }
}

bool costs_learn(Costs *costs, const Routines *routines, const Estimator *settings) {
  Lessons lessons = {0};
  bool ok = true;
  for (size_t id = 0; ok && id < routines->count; id++)
    ok = !routines->items[id] || routines->items[id]->total <= 0 || list_lessons(routines->items[id], &lessons);
  for (Kind kind = 0; kind < KINDS; kind++)
    costs->of[kind] = 1;
  for (size_t round = 0; ok && lessons.count && round < LEARNING_ROUNDS; round++) {
    Term sums[KINDS] = {0};
    for (size_t i = 0; i < lessons.count; i++)
      study(&lessons.items[i], costs, settings, sums);
    double samples = settings->cost_prior, runs = settings->cost_prior;
    for (Kind kind = 0; kind < KINDS; kind++)
      samples += sums[kind].gain, runs += sums[kind].price;
    for (Kind kind = 0; kind < KINDS; kind++)
      costs->of[kind] =
          (sums[kind].gain + settings->cost_prior) / (sums[kind].price * samples / runs + settings->cost_prior);
  }
  vec_free(&lessons);
  return ok;
}
