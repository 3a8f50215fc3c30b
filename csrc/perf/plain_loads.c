#include "perf/plain_loads.h"

#include "base/hash.h"
#include "base/number.h"

// A mapping is listed in each region that it touches, as far as a binary's code can reach.
enum { REGION_BITS = 26, MOST_REGIONS = 65 };

// Programs that are not position-independent all have the same addresses, so only the latest are compared.
enum { MOST_RIVALS = 64 };

// Regions, processes and the whole of a path have numbers that cannot meet.
static uint64_t region_of(uint64_t address) { return address >> REGION_BITS; }
static uint64_t process_scope(uint32_t pid) { return UINT64_C(1) << 63 | pid; }
static const uint64_t EVERYWHERE = UINT64_MAX;

static uint64_t chain_key(uint64_t path, uint64_t scope) { return hash_pair(path, scope) | 1; }

// Whether both would turn an address into the same place.
static bool agree(const Mapping *a, const Mapping *b, bool needs_place) {
  return a->kind == b->kind && (a->kind == MAPPING_UNRELATED ||
                                (a->file == b->file && (!needs_place || a->start - a->offset == b->start - b->offset)));
}

static const Load *load_of(const Loads *loads, uint64_t link) {
  return &loads->list.items[loads->links.items[link - 1].load];
}

// Links the load that is being applied, unless it only repeats the chain's newest.
static bool link_load(Loads *loads, uint64_t path, uint64_t scope) {
  uint64_t key = chain_key(path, scope), newest = map_get(&loads->chains, key);
  const Mapping *mapping = &loads->list.items[loads->applied].mapping;
  const Mapping *before = newest ? &load_of(loads, newest)->mapping : NULL;
  if (before && agree(before, mapping, scope != EVERYWHERE) &&
      (scope == EVERYWHERE || (before->start == mapping->start && before->end == mapping->end)))
    return true;
  return vec_push(&loads->links, (LoadLink){(uint32_t)loads->applied, (uint32_t)newest}) &&
         map_put(&loads->chains, key, loads->links.count);
}

static bool link_by_place(Loads *loads, const Load *load, uint64_t path) {
  uint64_t first = region_of(load->mapping.start);
  uint64_t count = count_min(region_of(load->mapping.end - 1) - first + 1, MOST_REGIONS);
  for (uint64_t i = 0; i < count; i++)
    if (!link_load(loads, path, first + i))
      return false;
  return link_load(loads, path, process_scope(load->pid));
}

static bool apply(Loads *loads, const Load *load) {
  uint32_t loader =
      load->is_fork ? loads_lineage(loads, (TaskIds){.tid = load->parent, .has_tid = true}).loader : load->pid;
  if (!map_put(&loads->tasks, load->tid + UINT64_C(1), map_key(load->pid, loader)))
    return false;
  if (load->is_fork)
    return true;
  loads->has_copies |= load->mapping.kind == MAPPING_COPY;
  return link_by_place(loads, load, ANY_PATH) &&
         (load->mapping.kind == MAPPING_UNRELATED ||
          (link_by_place(loads, load, load->path) && link_load(loads, load->path, EVERYWHERE) &&
           map_put(&loads->mapped_files, load->mapping.file + 1, true)));
}

bool loads_advance(Loads *loads, uint64_t offset) {
  for (; loads->applied < loads->list.count && loads->list.items[loads->applied].offset <= offset; loads->applied++)
    if (!apply(loads, &loads->list.items[loads->applied]))
      return false;
  return true;
}

Lineage loads_lineage(const Loads *loads, TaskIds task) {
  uint32_t id = task.has_pid ? task.pid : task.tid;
  uint64_t known = task.has_tid ? map_get(&loads->tasks, id + UINT64_C(1)) : 0;
  return (Lineage){.pid = known && !task.has_pid ? (uint32_t)(known >> 32) : id,
                   .loader = known ? (uint32_t)known : id,
                   .has_pid = task.has_pid || known,
                   .has_loader = task.has_tid};
}

// Moves along a chain to the next load that holds the address.
static const Load *next_holder(const Loads *loads, uint64_t *link, uint64_t address) {
  while (*link) {
    const Load *load = load_of(loads, *link);
    *link = loads->links.items[*link - 1].older;
    if (address == ANY_ADDRESS || mapping_holds(&load->mapping, address))
      return load;
  }
  return NULL;
}

LoadMatch loads_find(const Loads *loads, Lineage lineage, uint64_t path, uint64_t address) {
  uint64_t link = lineage.has_loader ? map_get(&loads->chains, chain_key(path, process_scope(lineage.loader))) : 0;
  LoadMatch match = {next_holder(loads, &link, address), false};
  if (match.load)
    return match;
  link = map_get(&loads->chains, chain_key(path, address == ANY_ADDRESS ? EVERYWHERE : region_of(address)));
  const Load *rival;
  for (int i = 0; i < MOST_RIVALS && (rival = next_holder(loads, &link, address)); i++) {
    bool is_replaced = match.load && match.load->mapping.kind == MAPPING_COPY && match.load->pid == rival->pid;
    if (is_replaced || (!lineage.has_loader && rival->mapping.kind == MAPPING_UNRELATED))
      continue;
    match.is_guess |= match.load && !agree(&match.load->mapping, &rival->mapping, address != ANY_ADDRESS);
    // Ids are given out in order, so the likeliest ancestor has the nearest one below.
    if (!match.load || (lineage.has_loader && lineage.loader - rival->pid < lineage.loader - match.load->pid))
      match.load = rival;
  }
  return match;
}

bool loads_have_path(const Loads *loads, uint64_t path) { return map_get(&loads->chains, chain_key(path, EVERYWHERE)); }

void loads_free(Loads *loads) {
  vec_free(&loads->list);
  vec_free(&loads->links);
  map_free(&loads->chains);
  map_free(&loads->tasks);
  map_free(&loads->mapped_files);
}
