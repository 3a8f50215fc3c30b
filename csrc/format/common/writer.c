// Puts a profile in the order in which LLVM writes it, so that our files and the output of `show --sample` can be
// compared byte for byte with llvm-profdata's.
//
// One pass over the trie collects the names in use. The records are listed in context order (frame by frame, with a
// prefix first), and a stable LSD radix sort then orders them by falling total, so that ties stay in context order as
// in LLVM. Inlinees are walked with an explicit stack, because the input decides how deep they nest.
#include "format/common/writer.h"

#include "base/radix_sort.h"
#include "profile/order.h"

// Progress is reported once in PROGRESS_RECORDS records, and nodes are prefetched PREFETCH_RECORDS records ahead.
enum { PROGRESS_RECORDS = 4096, PREFETCH_RECORDS = 16 };

// Records the names, attributes and checksum that the file must hold for this node.
static void scan_node(ProfileWriter *writer, const Node *node) {
  writer->uses[node->name] |= writer->contexts || node->parent == ROOT ? USE_KEY : USE_INLINEE;
  if (!node_has_record(node))
    return;
  writer->has_checksums |= node->checksum != 0;
  writer->attributes |= node->attributes;
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);)
    if (sample.kind != SAMPLE_LINE)
      // This bit is USE_TARGET or USE_VTABLE.
      writer->uses[sample.name] |= (uint8_t)(1 << sample.kind);
}

// Lists the names that the file needs. The name of a gap, which is a caller with no record of its own, is needed only
// if a record lies below it, so the scan climbs from each record towards the root.
static bool collect_names(ProfileWriter *writer) {
  const Profile *profile = writer->profile;
  writer->uses = new_array(uint8_t, names_limit(&profile->names));
  bool *seen = new_array(bool, profile->nodes.count);
  bool ok = writer->uses && seen;
  for (NodeId record = ROOT + 1; ok && record < profile->nodes.count; record++) {
    node_prefetch_body(profile, record + 2 * PREFETCH_DISTANCE);
    if (node_has_record(node_at(profile, record)))
      for (NodeId id = record; id > ROOT && !seen[id]; id = node_at(profile, id)->parent) {
        seen[id] = true;
        scan_node(writer, node_at(profile, id));
      }
  }
  free(seen);
  for (NameId id = 1; ok && id < names_limit(&profile->names); id++)
    if (writer->uses[id]) {
      writer->hashed_names += names_get(&profile->names, id)->hashed;
      writer->has_vtables |= (writer->uses[id] & USE_VTABLE) != 0;
      ok = vec_push(&writer->names, id);
    }
  return ok;
}

// Fills `records` from `nodes`, and sorts it.
static bool order_records(ProfileWriter *writer) {
  OrderedRecords *records = &writer->records;
  if (!vec_reserve(records, writer->nodes.count))
    return false;
  for (size_t i = 0; i < writer->nodes.count; i++) {
    const Node *node = node_at(writer->profile, writer->nodes.items[i]);
    records->items[records->count] = (OrderedRecord){node->total, writer->nodes.items[i], (uint32_t)records->count};
    records->count += node_has_record(node);
  }
  return vec_radix_sort(records, ORDER_FALLING);
}

bool writer_prepare(ProfileWriter *writer) {
  const Profile *profile = writer->profile;
  writer->contexts = profile->layout == LAYOUT_CONTEXTS;
  if (!collect_names(writer))
    return false;
  writer->ranks = order_rank_names(profile, &writer->names);
  return writer->ranks &&
         (writer->contexts ? order_contexts : order_children_by_site)(profile, ROOT, writer->ranks, &writer->nodes) &&
         order_records(writer);
}

void writer_free(ProfileWriter *writer) {
  free(writer->uses);
  free(writer->ranks);
  vec_free(&writer->names);
  vec_free(&writer->nodes);
  vec_free(&writer->records);
  vec_free(&writer->samples);
  vec_free(&writer->steps);
  vec_free(&writer->children);
}

OrderedRecord writer_take_record(ProfileWriter *writer, size_t index) {
  const OrderedRecord *records = writer->records.items;
  if (index % PROGRESS_RECORDS == 0)
    progress_report(writer->options->progress, index, writer->records.count);
  if (index + PREFETCH_RECORDS < writer->records.count) {
    node_prefetch(writer->profile, records[index + PREFETCH_RECORDS].node);
    // A body's address is in its node, so bodies are fetched half as far ahead, once the node has arrived.
    node_prefetch_body(writer->profile, records[index + PREFETCH_RECORDS / 2].node);
  }
  return records[index];
}

// Orders call targets by falling count and then by name, and vtables by name alone.
static int compare_named_samples(const void *left, const void *right, void *context) {
  const Sample *a = left;
  const Sample *b = right;
  const uint32_t *ranks = context;
  if (a->kind == SAMPLE_TARGET && a->count != b->count)
    return COMPARE(b->count, a->count);
  return COMPARE(ranks[a->name], ranks[b->name]);
}

void writer_load(ProfileWriter *writer, NodeId id) {
  Samples *samples = &writer->samples;
  if (!writer_check(writer, node_load(writer->profile, id, samples)))
    samples->count = 0;
  for (size_t start = 0, end; start < samples->count; start = end) {
    end = samples->items[start].kind == SAMPLE_LINE ? start + 1 : samples_run_end(samples, start);
    if (end - start > 1)
      qsort_r(samples->items + start, end - start, sizeof(Sample), compare_named_samples, writer->ranks);
  }
}

// Pushes the step that leaves the node, and then its inlinees from last to first, so that they are popped in order.
// Returns `step`, or if memory runs out a step with no node, which ends the walk.
static RecordStep enter(ProfileWriter *writer, RecordStep step) {
  NodeIds *children = &writer->children;
  children->count = 0;
  bool has_inlinees = !writer->contexts && node_at(writer->profile, step.node)->first_child;
  bool ok = !has_inlinees || order_children_by_site(writer->profile, step.node, writer->ranks, children);
  if (!writer_check(writer, ok && vec_reserve(&writer->steps, children->count + 1)))
    return (RecordStep){0};
  writer->steps.items[writer->steps.count++] = (RecordStep){step.node, step.depth, true};
  for (size_t i = children->count; i-- > 0;)
    writer->steps.items[writer->steps.count++] = (RecordStep){children->items[i], step.depth + 1, false};
  return step;
}

RecordStep writer_enter(ProfileWriter *writer, NodeId record) {
  writer->steps.count = 0;
  return enter(writer, (RecordStep){.node = record});
}

RecordStep writer_next(ProfileWriter *writer) {
  if (!writer->steps.count)
    return (RecordStep){0};
  RecordStep step = vec_pop(&writer->steps);
  return step.leaving ? step : enter(writer, step);
}
