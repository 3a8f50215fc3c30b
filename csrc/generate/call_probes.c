#include "generate/call_probes.h"

#include "dwarf/discriminator.h"

typedef struct {
  ProbeMap *map;
  ContextCounters *counters;
  const Functions *functions;
  Map seen;   // Addresses.
  Map frames; // By scope: 1 more than its frame.
  VEC(InlineScopeId) scopes;
  VEC(PlacedProbe) placed;
} Restorer;

static bool find_frame(Restorer *r, InlineScopeId scope, uint32_t *frame) {
  const InlineScope *scopes = r->counters->source_map.scopes.items;
  r->scopes.count = 0;
  for (; scope && !map_get(&r->frames, scope); scope = scopes[scope].parent)
    if (!vec_push(&r->scopes, scope))
      return false;
  *frame = scope ? (uint32_t)map_get(&r->frames, scope) - 1 : (uint32_t)r->map->frames.count;
  while (r->scopes.count) {
    scope = vec_pop(&r->scopes);
    uint32_t packed = site_discriminator(scopes[scope].site);
    ProbeFrame added = {names_get(&r->counters->profile->names, scopes[scope].name)->guid, *frame,
                        .site = discriminator_is_probe(packed) ? discriminator_probe_index(packed) : 0};
    *frame = (uint32_t)r->map->frames.count;
    if (!vec_push(&r->map->frames, added) || !map_put(&r->frames, scope, *frame + 1))
      return false;
  }
  return true;
}

static bool restore_call(Restorer *r, uint64_t address, Error *error) {
  if (!address || map_get(&r->seen, address) || probe_map_call_at(r->map, address) != NO_PROBE)
    return true;
  SourceLocationId id = map_put(&r->seen, address, true) || fail_memory(error)
                            ? source_map_at(&r->counters->source_map, address, error)
                            : 0;
  SourceLocation location = r->counters->source_map.list.items[id];
  if (!location.scope || !discriminator_is_probe(site_discriminator(location.site)))
    return id != 0;
  MappedProbe probe = {site_make(discriminator_probe_index(site_discriminator(location.site)), 0), 0,
                       functions_at(r->functions, address), PROBE_DIRECT_CALL};
  return (find_frame(r, location.scope, &probe.frame) &&
          vec_push(&r->placed, (PlacedProbe){address, (uint32_t)r->map->probes.count, UINT32_MAX}) &&
          vec_push(&r->map->probes, probe)) ||
         fail_memory(error);
}

// A jump within a function can share a call's row of the line table.
static bool is_call(const Restorer *r, const AddressPair *pair) {
  CodeCursor source;
  return !pair->is_range && code_find(&r->counters->profiled->binary->code, pair->from, &source) &&
         (source.at->flow == FLOW_CALL || (source.at->flow != FLOW_RETURN && functions_at(r->functions, pair->from) !=
                                                                                 functions_at(r->functions, pair->to)));
}

bool call_probes_restore(ProbeMap *map, ContextCounters *counters, const Functions *functions, Error *error) {
  for (size_t i = 0; i < map->probes.count; i++)
    if (probe_type_is_call(map->probes.items[i].type))
      return true;
  Restorer r = {.map = map, .counters = counters, .functions = functions};
  bool ok = true;
  for (size_t i = 0; ok && i < counters->pairs.count; i++)
    ok = !is_call(&r, &counters->pairs.items[i]) || restore_call(&r, counters->pairs.items[i].from, error);
  for (size_t i = LOST_STACK + 1; ok && i < counters->contexts.frames.count; i++)
    ok = restore_call(&r, profiled_address(counters->profiled, counters->contexts.frames.items[i].call), error);
  ok = ok && (!r.placed.count || probe_map_place(map, r.placed.items, r.placed.count) || fail_memory(error));
  map_free(&r.seen);
  map_free(&r.frames);
  vec_free(&r.scopes);
  vec_free(&r.placed);
  return ok;
}
