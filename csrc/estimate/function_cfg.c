#include "estimate/function_cfg.h"

#include "base/task.h"

// An unsampled jump is still a way, and one that names its target is likelier than one that could lead anywhere.
static const double UNSAMPLED_DENSITY = 0.01, INDIRECT_ODDS = 0.001;

// A jump into the middle of other code is no call, and neither is a conditional return through a thunk.
static bool add_call(Routine *routine, const ProfiledBinary *profiled, uint32_t instruction, uint32_t pipe) {
  const Instruction *at = &routine->blocks.instructions->items[instruction];
  RoutineId callee = at->is_direct ? profiled_function_at(profiled, instruction_target(at)) : NO_ROUTINE;
  bool is_jump = at->flow != FLOW_CALL;
  if (is_jump && callee != NO_ROUTINE &&
      (instruction_target(at) != profiled->binary->code.ranges.items[callee].start ||
       thunks_entered_by(&profiled->thunks, at)))
    return true;
  return vec_push(&routine->calls, (Call){instruction, pipe, callee, is_jump, .is_direct = at->is_direct});
}

static int compare_calls(const void *left, const void *right) {
  return COMPARE(((const Call *)left)->instruction, ((const Call *)right)->instruction);
}

static bool list_calls(Routine *routine, const ProfiledBinary *profiled) {
  const Cfg *blocks = &routine->blocks;
  bool ok = true;
  for (BlockId id = ENTRY_BLOCK; ok && id < blocks->blocks.count && blocks->blocks.items[id].count; id++) {
    const BasicBlock *block = &blocks->blocks.items[id];
    for (uint32_t i = block->first; ok && i < block->first + block->count; i++)
      ok = blocks->instructions->items[i].flow != FLOW_CALL || add_call(routine, profiled, i, id);
    const CfgEdge *link = &blocks->edges.items[block->first_edge];
    InstructionFlow flow = cfg_last_instruction(blocks, block)->flow;
    if (ok && link->to == OUTSIDE_BLOCK && !link->is_unlikely && (flow == FLOW_JUMP || flow == FLOW_CONDITIONAL))
      ok = add_call(routine, profiled, block->first + block->count - 1, routine_link_pipe(routine, block->first_edge));
  }
  // The blocks of a fragment that lies before the entry come last.
  if (routine->code.entry)
    vec_sort(&routine->calls, compare_calls);
  return ok;
}

Routine *routines_get(Routines *routines, RoutineId id) {
  const ProfiledBinary *profiled = routines->profiled;
  MachineCode *code = &profiled->binary->code;
  if (routines->items[id] || !code_instructions(code, id)->count)
    return routines->out_of_memory ? NULL : routines->items[id];
  Routine *routine = routines->items[id] = calloc(1, sizeof *routine);
  if (!routine || !function_code_open(&routine->code, code, &profiled->fragments, &profiled->thunks, id) ||
      !cfg_build(&routine->blocks, code, &routine->code) || !list_calls(routine, profiled) ||
      !(routine->samples = new_array(double, routine->blocks.instructions->count))) {
    routines->out_of_memory = true;
    return NULL;
  }
  routine->id = id;
  return routine;
}

bool routines_find(Routines *routines, FileOffset offset, Place *out) {
  uint64_t known = map_get(&routines->places, offset);
  if (known) {
    *out = (Place){routines->items[(known >> 32) - 1], (uint32_t)known};
    return true;
  }
  uint64_t address = profiled_address(routines->profiled, offset);
  out->routine = routines_get(routines, profiled_function_at(routines->profiled, address));
  out->instruction = out->routine ? instructions_find(out->routine->blocks.instructions, address) : 0;
  // Padding is in no block, and no sample should be there.
  while (out->routine && out->routine->blocks.block_of[out->instruction] == OUTSIDE_BLOCK)
    out->instruction--;
  return out->routine && map_put(&routines->places, offset, map_key(out->routine->id + 1, out->instruction));
}

Routine *routines_next_called(const Routines *routines, const Routine *previous) {
  for (size_t id = previous ? previous->id + 1 : 0; id < routines->count; id++)
    if (routines->items[id] && routines->items[id]->contexts)
      return routines->items[id];
  return NULL;
}

typedef struct Job {
  Routines *routines;
  bool (*step)(const struct Job *job, RoutineId id);
  bool (*work)(Routine *routine, const void *argument);
  const void *argument;
  atomic_size_t next;
} Job;

static bool take_part(void *opaque) {
  Job *job = opaque;
  for (size_t id; (id = job->next++) < job->routines->count;)
    if (!job->step(job, (RoutineId)id))
      return false;
  return true;
}

static bool run_job(Job *job) {
  Task *tasks = new_array(Task, job->routines->threads);
  bool ok = tasks;
  for (size_t i = job->routines->threads; tasks && i--;)
    task_start(&tasks[i], take_part, job, i > 0);
  for (size_t i = 0; tasks && i < job->routines->threads; i++)
    ok &= task_finish(&tasks[i]);
  free(tasks);
  return ok;
}

static bool work_if_called(const Job *job, RoutineId id) {
  Routine *routine = job->routines->items[id];
  return !routine || !routine->contexts || job->work(routine, job->argument);
}

bool routines_share_out(Routines *routines, bool (*work)(Routine *routine, const void *argument),
                        const void *argument) {
  return run_job(&(Job){routines, work_if_called, work, argument, 0});
}

static bool open_if_wanted(const Job *job, RoutineId id) {
  const bool *is_wanted = job->argument;
  return !is_wanted[id] || routines_get(job->routines, id) || !job->routines->out_of_memory;
}

// The sampled routines are sure to be needed, and most of their callees are, so those are opened on all threads.
bool routines_open(Routines *routines, const StackSamples *samples) {
  const MachineCode *code = &routines->profiled->binary->code;
  routines->count = code->ranges.count;
  routines->items = new_array(Routine *, routines->count);
  bool *is_wanted = new_array(bool, routines->count), ok = routines->items && is_wanted;
  const SymbolRange *latest = code->ranges.items;
  for (size_t i = 0; ok && i < samples->list.count; i++) {
    uint64_t address = profiled_address(routines->profiled, samples->list.items[i].offset);
    if (address < latest->start || address >= latest->end)
      latest = &code->ranges.items[code_range_at(code, address)];
    is_wanted[fragments_main(&routines->profiled->fragments, (uint32_t)(latest - code->ranges.items))] = true;
  }
  ok = ok && run_job(&(Job){routines, open_if_wanted, .argument = is_wanted});
  for (size_t id = 0; ok && id < routines->count; id++)
    for (size_t i = 0; routines->items[id] && i < routines->items[id]->calls.count; i++)
      if (routines->items[id]->calls.items[i].callee != NO_ROUTINE)
        is_wanted[routines->items[id]->calls.items[i].callee] = true;
  ok = ok && run_job(&(Job){routines, open_if_wanted, .argument = is_wanted});
  free(is_wanted);
  return ok;
}

void routines_free(Routines *routines) {
  for (size_t id = 0; routines->items && id < routines->count; id++) {
    Routine *routine = routines->items[id];
    if (!routine)
      continue;
    for (size_t i = 0; i < routine->calls.count; i++)
      vec_free(&routine->calls.items[i].callees);
    cfg_free(&routine->blocks);
    function_code_free(&routine->code);
    vec_free(&routine->calls);
    network_free(routine->network);
    free(routine->samples);
    free(routine->flows);
    free(routine->priors);
    free(routine->costs);
    free(routine->comes_from);
    free(routine);
  }
  free((void *)routines->items);
  map_free(&routines->places);
  map_free(&routines->tail_calls);
}

Call *routine_call_at(const Routine *routine, uint32_t instruction) {
  Call key = {.instruction = instruction};
  return vec_search(&routine->calls, &key, compare_calls);
}

double routine_density(const Routine *routine, const Call *call) {
  const BasicBlock *block = &routine->blocks.blocks.items[routine->blocks.block_of[call->instruction]];
  double sum = 0;
  for (uint32_t i = block->first; i < block->first + block->count; i++)
    sum += routine->samples[i];
  return sum / block->count + UNSAMPLED_DENSITY;
}

// The odds of the likeliest chain of at most `jumps`. Each further jump halves them, so following the best never loops.
static double chain_odds(Routines *routines, const Routine *from, RoutineId to, unsigned jumps, const Call **first) {
  double best = 0;
  for (const Call *call = from->calls.items; call && call < from->calls.items + from->calls.count; call++) {
    if (!call->is_jump || (call->is_direct && call->callee == NO_ROUTINE))
      continue;
    double odds = routine_density(from, call) * (call->is_direct ? 1 : INDIRECT_ODDS);
    if (odds > best && call->is_direct && call->callee != to) {
      const Routine *next = jumps > 1 ? routines_get(routines, call->callee) : NULL;
      double rest = next ? chain_odds(routines, next, to, jumps - 1, &(const Call *){NULL}) : 0;
      odds = (rest < odds ? rest : odds) / 2;
    }
    if (odds > best)
      best = odds, *first = call;
  }
  return best;
}

Call *routines_tail_call(Routines *routines, Routine *from, RoutineId to) {
  uint64_t key = map_key(from->id + 1, to), known = map_get(&routines->tail_calls, key);
  if (!known) {
    const Call *first = NULL;
    chain_odds(routines, from, to, MOST_TAIL_CALLS, &first);
    known = 1 + (first ? (size_t)(first - from->calls.items) : from->calls.count);
    if (!map_put(&routines->tail_calls, key, known))
      routines->out_of_memory = true;
  }
  return known <= from->calls.count ? &from->calls.items[known - 1] : NULL;
}
