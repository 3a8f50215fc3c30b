#include "estimate/callees.h"

#include <math.h>

#include "estimate/block_frequency.h"

// Keeps a share for a callee that was only on stacks.
static const double LEAST_SAMPLES = 0.01;

// What runs once in a call tells how often the routine is called. A loop tells no more than one turn of it.
static void count_entry_samples(const CallTree *tree, Context *context, const EstimatorSettings *settings) {
  const Routine *routine = context->routine;
  for (uint32_t i = context->first_hit; i < context->first_hit + context->hit_count; i++) {
    const Hit *hit = &tree->hits.items[i];
    double flow = routine->flows[routine->blocks.block_of[hit_instruction(hit)]];
    context->entry_samples += shape_kept(routine, hit, settings) * fmin(shape_entries(routine) / flow, 1);
  }
}

static void find_entry_cost(Routine *routine) {
  for (BlockId id = ENTRY_BLOCK; id < routine->blocks.blocks.count; id++)
    routine->entry_cost += routine->costs[id] * fmin(routine->flows[id] / shape_entries(routine), 1);
}

// Samples with no callers say nothing of any call, so a callee gives that much fewer for each.
static double cost_to_callers(const Routine *callee, const EstimatorSettings *settings) {
  if (!callee || !callee->contexts)
    return settings->unsampled_callee_cost;
  return callee->entry_cost * (callee->total > 0 ? fmax(1 - callee->callerless / callee->total, 0) : 1);
}

// The callees' shares come as samples.
static void price_call(Call *call, const Routines *routines, const EstimatorSettings *settings) {
  double samples = 0, flow = 0;
  for (size_t i = 0; i < call->callees.count; i++) {
    Callee *callee = &call->callees.items[i];
    samples += callee->share;
    flow += callee->share /= fmax(cost_to_callers(routines->items[callee->routine], settings), 1);
  }
  for (size_t i = 0; i < call->callees.count; i++)
    call->callees.items[i].share /= flow;
  if (call->callee != NO_ROUTINE)
    call->below.price = cost_to_callers(routines->items[call->callee], settings);
  else if (call->callees.count)
    call->below.price = samples / flow;
}

static bool add_callee(Map *places, const Routine *caller, const Context *context) {
  Call *call = context->call;
  uint64_t key = hash_pair(map_key(caller->id, call->instruction), context->routine->id) | 1;
  if (!map_get(places, key) &&
      (!vec_push(&call->callees, (Callee){context->routine->id, 0}) || !map_put(places, key, call->callees.count)))
    return false;
  call->callees.items[map_get(places, key) - 1].share += context->entry_samples + LEAST_SAMPLES;
  return true;
}

bool callees_hear(Routines *routines, CallTree *tree, const EstimatorSettings *settings) {
  Context *contexts = tree->contexts.items;
  Map places = {0};
  bool ok = true;
  for (Context *context = contexts + 1; ok && context < contexts + tree->contexts.count; context++) {
    if (!context->call)
      continue;
    count_entry_samples(tree, context, settings);
    context->call->below.gain += context->entry_samples;
    ok = context->call->callee != NO_ROUTINE || add_callee(&places, contexts[context->parent].routine, context);
  }
  map_free(&places);
  for (Routine *routine = NULL; (routine = routines_next_called(routines, routine));)
    find_entry_cost(routine);
  for (Routine *routine = NULL; (routine = routines_next_called(routines, routine));)
    for (size_t i = 0; i < routine->calls.count; i++)
      price_call(&routine->calls.items[i], routines, settings);
  return ok;
}
