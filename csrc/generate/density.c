// Computes the density of a generated profile, which is llvm-profgen's measure of whether there were enough samples. A
// record's density is the sum of its line counts over its number of lines. Records are taken from the densest down
// until they hold 99% of all counts, and the profile's density is that of the last one taken.
#include "generate/density.h"

#include "base/map.h"
#include "profile/trie.h"

static const double HOT_SHARE = 0.99;

// The sum of the line counts, and the number of lines, of one record or of one function.
typedef struct {
  double sum, lines;
} LineTotals;

// Adds a node's lines to the totals, and returns a hash of its function and their sites.
static uint64_t add_lines(LineTotals *record, const Node *node) {
  uint64_t hash = node->name;
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE) {
      *record = (LineTotals){record->sum + (double)sample.count, record->lines + 1};
      hash = hash_pair(hash, sample.site);
    }
  return hash;
}

// Adds a context to its function's totals, in which a line that several contexts have counts once. `seen` is the set of
// each function's lines so far, and of its contexts' whole lists of lines, most of which are the same. Its keys are
// made odd, since none may be 0. Fails only when memory runs out.
static bool add_context(LineTotals *function, const Node *node, double sum, uint64_t lines_hash, Map *seen) {
  function->sum += sum;
  if (map_get(seen, lines_hash | 1))
    return true;
  size_t known = seen->count;
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE && !map_put(seen, hash_pair(sample.site, ~(uint64_t)node->name) | 1, true))
      return false;
  function->lines += (double)(seen->count - known);
  return map_put(seen, lines_hash | 1, true);
}

// Orders by falling density.
static int compare_records(const void *left, const void *right) {
  const LineTotals *a = left, *b = right;
  double first = a->sum / a->lines, second = b->sum / b->lines;
  return first != second ? COMPARE(second, first) : COMPARE(a->sum, b->sum);
}

// Returns the density of a profile with these records, and reorders them.
static double density_of(LineTotals *records, size_t count) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++)
    if (records[i].sum > 0)
      records[kept++] = records[i];
  qsort(records, kept, sizeof *records, compare_records);
  double all = 0, taken = 0, density = 0;
  for (size_t i = 0; i < kept; i++)
    all += records[i].sum;
  for (size_t i = 0; i < kept && taken < all * HOT_SHARE; i++) {
    taken += records[i].sum;
    density = records[i].sum / records[i].lines;
  }
  return density;
}

bool density_compute(Profile *profile, ProfileDensity *out) {
  LineTotals *records = new_array(LineTotals, profile->nodes.count);
  LineTotals *functions = new_array(LineTotals, names_limit(&profile->names));
  Map seen = {0};
  bool ok = records && functions, is_nested = profile->layout == LAYOUT_NESTED;
  // In a nested profile, an inlinee's lines count towards the top-level record above it, `base`, which is the last such
  // record that the pre-order walk has visited.
  NodeId base = NO_NODE;
  for (NodeId id = ROOT; ok && (id = trie_next(profile, id, ROOT));) {
    Node *node = node_at(profile, id);
    base = node->parent == ROOT ? id : base;
    ok = body_normalise(&node->body, &profile->bodies);
    uint64_t hash = add_lines(&records[is_nested ? base : id], node);
    ok = ok && (is_nested || add_context(&functions[node->name], node, records[id].sum, hash, &seen));
  }
  if (ok) {
    out->of_records = density_of(records, profile->nodes.count);
    out->of_functions = is_nested ? out->of_records : density_of(functions, names_limit(&profile->names));
  }
  map_free(&seen);
  free(records);
  free(functions);
  return ok;
}
