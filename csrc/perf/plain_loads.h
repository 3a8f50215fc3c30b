// Which process loaded which file where, as far as plain text has said. It mostly names a sample's thread alone, and
// does not say whose thread or child that is, so a mapping is also found by the addresses that it holds.
#ifndef PREINLINE_PERF_PLAIN_LOADS_H
#define PREINLINE_PERF_PLAIN_LOADS_H

#include "base/map.h"
#include "perf/plain_lines.h"
#include "perf/space.h"

// In place of a path's hash, and of an address.
enum { ANY_PATH = 0, ANY_ADDRESS = 0 };

// A mapping, or the birth of a task, which shares those of its parent.
typedef struct {
  uint64_t offset; // Of its line in the input.
  uint64_t path;   // A hash.
  Mapping mapping;
  uint64_t base; // For a copy of code: the address of offset 0 in the file that holds it.
  uint32_t pid, tid, parent;
  bool is_fork;
} Load;

typedef VEC(Load) LoadList;

typedef struct {
  uint32_t load;
  uint32_t older; // The next link, plus 1.
} LoadLink;

// A zeroed table is empty.
typedef struct {
  LoadList list; // In the text's order, and possibly ahead of the sample.
  size_t applied;
  VEC(LoadLink) links;
  Map chains;       // The newest link plus 1, by path and process, and by path and region.
  Map tasks;        // By thread plus 1: its process, and the one that made its mappings.
  Map mapped_files; // The wanted ones, plus 1.
  bool has_copies;
} Loads;

typedef struct {
  uint32_t pid;
  uint32_t loader; // The process that made its mappings, if that is known, and else its own id.
  bool has_pid, has_loader;
} Lineage;

typedef struct {
  const Load *load; // NULL if none fits.
  bool is_guess;    // Another fits too, and would give another answer.
} LoadMatch;

// Takes in the list up to that offset. Returns false when memory runs out.
bool loads_advance(Loads *loads, uint64_t offset);
Lineage loads_lineage(const Loads *loads, TaskIds task);
LoadMatch loads_find(const Loads *loads, Lineage lineage, uint64_t path, uint64_t address);
bool loads_have_path(const Loads *loads, uint64_t path);
static inline bool loads_have_file(const Loads *loads, uint32_t file) {
  return map_get(&loads->mapped_files, file + 1);
}
void loads_free(Loads *loads);

#endif
