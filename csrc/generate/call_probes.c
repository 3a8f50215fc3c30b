#include "generate/call_probes.h"

#include "dwarf/discriminator.h"

typedef struct {
  ProbeMap *map;
  Ledger *ledger;
  const Functions *functions;
  Map seen;   // Addresses.
  Map frames; // By scope: 1 more than its frame.
  VEC(ScopeId) scopes;
  VEC(PlacedProbe) placed;
} Restorer;

static bool find_frame(Restorer *r, ScopeId scope, uint32_t *frame) {
  const Scope *scopes = r->ledger->spots.scopes.items;
  r->scopes.count = 0;
  for (; scope && !map_get(&r->frames, scope); scope = scopes[scope].parent)
    if (!vec_push(&r->scopes, scope))
      return false;
  *frame = scope ? (uint32_t)map_get(&r->frames, scope) - 1 : (uint32_t)r->map->frames.count;
  while (r->scopes.count) {
    scope = vec_pop(&r->scopes);
    uint32_t packed = site_discriminator(scopes[scope].site);
    ProbeFrame added = {names_get(&r->ledger->profile->names, scopes[scope].name)->guid, *frame,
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
  SpotId id = map_put(&r->seen, address, true) || fail_memory(error) ? spots_at(&r->ledger->spots, address, error) : 0;
  Spot spot = r->ledger->spots.list.items[id];
  if (!spot.scope || !discriminator_is_probe(site_discriminator(spot.site)))
    return id != 0;
  MappedProbe probe = {site_make(discriminator_probe_index(site_discriminator(spot.site)), 0), 0,
                       functions_at(r->functions, address), PROBE_DIRECT_CALL};
  return (find_frame(r, spot.scope, &probe.frame) &&
          vec_push(&r->placed, (PlacedProbe){address, (uint32_t)r->map->probes.count, UINT32_MAX}) &&
          vec_push(&r->map->probes, probe)) ||
         fail_memory(error);
}

// A jump within a function can share a call's row of the line table.
static bool is_call(const Restorer *r, const Edge *edge) {
  CodeCursor source;
  return !edge->is_range && code_find(&r->ledger->image->binary->code, edge->from, &source) &&
         (source.at->flow == FLOW_CALL || (source.at->flow != FLOW_RETURN && functions_at(r->functions, edge->from) !=
                                                                                 functions_at(r->functions, edge->to)));
}

bool call_probes_restore(ProbeMap *map, Ledger *ledger, const Functions *functions, Error *error) {
  for (size_t i = 0; i < map->probes.count; i++)
    if (probe_type_is_call(map->probes.items[i].type))
      return true;
  Restorer r = {.map = map, .ledger = ledger, .functions = functions};
  bool ok = true;
  for (size_t i = 0; ok && i < ledger->edges.count; i++)
    ok = !is_call(&r, &ledger->edges.items[i]) || restore_call(&r, ledger->edges.items[i].from, error);
  for (size_t i = LOST_STACK + 1; ok && i < ledger->contexts.frames.count; i++)
    ok = restore_call(&r, image_address(ledger->image, ledger->contexts.frames.items[i].call), error);
  ok = ok && (!r.placed.count || probe_map_place(map, r.placed.items, r.placed.count) || fail_memory(error));
  map_free(&r.seen);
  map_free(&r.frames);
  vec_free(&r.scopes);
  vec_free(&r.placed);
  return ok;
}
