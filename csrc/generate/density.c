#include "generate/density.h"

#include "profile/trie.h"

static const double HOT_SHARE = 0.99;

typedef struct {
  double sum, lines;
} Record;

static void add_lines(Record *record, const Body *body) {
  Sample sample;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE) {
      record->sum += (double)sample.count;
      record->lines++;
    }
}

static int compare_records(const void *left, const void *right) {
  const Record *a = left, *b = right;
  double first = a->sum / a->lines, second = b->sum / b->lines;
  return first != second ? COMPARE(second, first) : COMPARE(a->sum, b->sum);
}

bool profile_density(const Profile *profile, double *out) {
  VEC(Record) records = {0};
  bool ok = true, is_nested = profile->layout == LAYOUT_NESTED;
  for (NodeId top = ROOT + 1; ok && top < profile->nodes.count; top++) {
    const Node *node = node_at(profile, top);
    if (!node_has_record(node) || (is_nested && node->parent != ROOT))
      continue;
    Record record = {0};
    for (NodeId id = top; id; id = is_nested ? trie_next(profile, id, top) : NO_NODE)
      add_lines(&record, &node_at(profile, id)->body);
    ok = record.sum == 0 || vec_push(&records, record);
  }
  vec_sort(&records, compare_records);
  double all = 0, taken = 0;
  for (size_t i = 0; i < records.count; i++)
    all += records.items[i].sum;
  *out = 0;
  for (size_t i = 0; i < records.count && taken < all * HOT_SHARE; i++) {
    taken += records.items[i].sum;
    *out = records.items[i].sum / records.items[i].lines;
  }
  vec_free(&records);
  return ok;
}
