#include "verify/block_order.h"

#include "base/map.h"

// Ext-TSP layout leaves a block in line if it runs a third of the time, so "cold" starts well below that.
enum { COLD_RATIO = 5 };

typedef struct {
  uint64_t address;
  double count;    // Of all its copies together.
  uint32_t copies; // Unrolling and tail duplication make several.
} CountedProbe;

typedef VEC(CountedProbe) CountedProbes;

static StackId find_inlinee(const Rebuilt *rebuilt, StackId caller, const ProbeFrame *frame) {
  FunctionId callee = rebuilt_function_with(rebuilt, frame->guid);
  const InlineStack *stacks = rebuilt->stacks.items;
  StackId id = caller ? stacks[caller].first_child : NO_STACK;
  while (id && (stacks[id].site != site_make(frame->site, 0) || stacks[id].function != callee))
    id = stacks[id].next_sibling;
  return id;
}

static int compare_addresses(const void *left, const void *right) {
  return COMPARE(((const CountedProbe *)left)->address, ((const CountedProbe *)right)->address);
}

static bool count_probes(Annotation *annotation, ProbedCode code, const ProbeTrees *trees, CountedProbes *out) {
  StackId *stacks = new_array(StackId, trees->frames.count);
  Map copies = {0};
  bool ok = stacks && map_reserve(&copies, trees->probes.count + 1) && vec_reserve(out, trees->probes.count + 1);
  for (size_t i = 0; ok && i < trees->frames.count; i++) {
    const ProbeFrame *frame = &trees->frames.items[i];
    stacks[i] = i ? find_inlinee(annotation->rebuilt, stacks[frame->parent], frame) : code.top;
  }
  for (size_t i = 0; ok && i < trees->probes.count; i++)
    ++*map_claim(&copies, map_key(trees->probes.items[i].frame + 1, trees->probes.items[i].index));
  uint64_t symbol = guid_of(code.symbol->name, strlen(code.symbol->name));
  for (size_t i = 0; ok && i < trees->probes.count; i++) {
    const Probe *probe = &trees->probes.items[i];
    if (probe->type == PROBE_BLOCK && (!probe->place.symbol || probe->place.symbol == symbol))
      out->items[out->count++] =
          (CountedProbe){probe->place.offset + (probe->place.symbol ? code.symbol->address : 0),
                         annotation_count(annotation, stacks[probe->frame], site_make(probe->index, 0), NO_NAME),
                         (uint32_t)map_get(&copies, map_key(probe->frame + 1, probe->index))};
  }
  vec_sort(out, compare_addresses);
  map_free(&copies);
  free(stacks);
  return ok;
}

// Whether there are probes from `start` to just before `end`, and all of them are far colder than `weight`.
static bool is_cold_between(const CountedProbes *probes, uint64_t start, uint64_t end, double weight) {
  size_t first = vec_count_up_to(probes, address, start - 1), i = first;
  for (; i < probes->count && probes->items[i].address < end; i++)
    if (probes->items[i].count < 0 || probes->items[i].count * COLD_RATIO >= weight)
      return false;
  return i > first;
}

static bool ends_block(const Instruction *at) { return at->flow != FLOW_STRAIGHT && at->flow != FLOW_CALL; }

// Whether the code from an address up to the next branch, or else to `limit`, has only cold probes.
static bool starts_cold(const CountedProbes *probes, MachineCode *code, uint64_t start, uint64_t limit, double weight) {
  CodeCursor cursor;
  bool more = code_find(code, start, &cursor);
  while (more && !ends_block(cursor.at) && cursor.at->address + cursor.at->size < limit)
    more = code_next(&cursor);
  return more && is_cold_between(probes, start, cursor.at->address + 1, weight);
}

static void judge_branch(const CountedProbes *probes, MachineCode *code, const Instruction *at, double weight,
                         Jumps *jumps) {
  uint64_t next = at->address + at->size, target = instruction_target(at);
  bool falls_cold = starts_cold(probes, code, next, target, weight),
       jumps_cold = starts_cold(probes, code, target, UINT64_MAX, weight);
  jumps->to_cold += jumps_cold && !falls_cold;
  jumps->over_cold += falls_cold && !jumps_cold && is_cold_between(probes, next, target, weight);
}

// A block's weight comes only from probes with one copy, since the others' counts are shared out in unknown ways.
static void judge_branches(const CountedProbes *probes, ProbedCode code, double hot, Jumps *jumps) {
  uint64_t end = code.symbol->address + code.symbol->size;
  double weight = 0;
  size_t next = 0;
  CodeCursor cursor;
  for (bool more = code_find(&code.binary->code, code.symbol->address, &cursor); more && cursor.at->address < end;
       more = code_next(&cursor)) {
    const Instruction *at = cursor.at;
    for (; next < probes->count && probes->items[next].address <= at->address; next++)
      if (probes->items[next].copies == 1 && probes->items[next].count > weight)
        weight = probes->items[next].count;
    uint64_t target = instruction_target(at);
    if (at->flow == FLOW_CONDITIONAL && weight >= hot && target > at->address && target < end)
      judge_branch(probes, &code.binary->code, at, weight, jumps);
    weight = ends_block(at) ? 0 : weight;
  }
}

bool block_order_survey(Annotation *annotation, ProbedCode code, double hot, Jumps *jumps, double *peak) {
  ProbeTrees trees = {0};
  CountedProbes probes = {0};
  bool ok = probes_decode(&code.binary->probes, code.record, &trees) && count_probes(annotation, code, &trees, &probes);
  *peak = 0;
  for (size_t i = 0; ok && i < probes.count; i++)
    if (probes.items[i].count / probes.items[i].copies > *peak)
      *peak = probes.items[i].count / probes.items[i].copies;
  if (ok && code.binary->code.decode)
    judge_branches(&probes, code, hot, jumps);
  vec_free(&probes);
  probe_trees_free(&trees);
  return ok && !code.binary->code.out_of_memory;
}
