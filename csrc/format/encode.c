#include "format/encode.h"

#include "profile/summary.h"

// The most that a site and two numbers take.
enum { ITEM_BYTES = 4 * ULEB_MAX_BYTES };

void encode_summary(Writer *writer) {
  Summary summary = writer->profile->stored_summary;
  if (!stored_summary_is_written(writer->profile) && !writer_check(writer, summary_compute(writer->profile, &summary)))
    return;
  const uint64_t figures[] = {summary.total,      summary.max_count,     summary.max_head,
                              summary.num_counts, summary.num_functions, summary.cutoff_count};
  for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
    encode_number(writer->output, figures[i]);
  for (size_t i = 0; i < summary.cutoff_count; i++) {
    encode_number(writer->output, summary.cutoffs[i].cutoff);
    encode_number(writer->output, summary.cutoffs[i].min_count);
    encode_number(writer->output, summary.cutoffs[i].num_counts);
  }
}

void encode_string_table(Writer *writer) {
  encode_number(writer->output, writer->names.count);
  for (size_t i = 0; i < writer->names.count; i++) {
    const Name *name = names_get(&writer->profile->names, writer->names.items[i]);
    output_write(writer->output, name->text, name->length + 1);
  }
}

void encode_call(Writer *writer, NodeId inlinee) {
  const Node *node = node_at(writer->profile, inlinee);
  uint8_t *out = output_reserve(writer->output, ITEM_BYTES);
  if (out)
    output_advance(writer->output, uleb_put(site_put(out, node->site), writer->ranks[node->name]));
}

static void encode_named_counts(Writer *writer, size_t start, size_t end) {
  for (size_t i = start; i < end; i++) {
    encode_number(writer->output, writer->ranks[writer->samples.items[i].name]);
    encode_number(writer->output, writer->samples.items[i].count);
  }
}

static void encode_lines(Writer *writer, NodeId id) {
  writer_load(writer, id);
  const Sample *items = writer->samples.items;
  size_t count = writer->samples.count;
  size_t lines = 0;
  for (size_t i = 0; i < count; i++)
    lines += items[i].kind == SAMPLE_LINE;
  encode_number(writer->output, lines);
  for (size_t i = 0; i < count; i++) {
    if (items[i].kind != SAMPLE_LINE)
      continue;
    size_t end = i + 1;
    while (end < count && items[end].kind == SAMPLE_TARGET && items[end].site == items[i].site)
      end++;
    uint8_t *out = output_reserve(writer->output, ITEM_BYTES);
    if (!out)
      return;
    output_advance(writer->output, uleb_put(uleb_put(site_put(out, items[i].site), items[i].count), end - i - 1));
    encode_named_counts(writer, i + 1, end);
  }
}

static void encode_vtables(Writer *writer, NodeId id) {
  const Samples *samples = &writer->samples;
  writer_load(writer, id);
  size_t sites = 0;
  for (size_t start = 0; start < samples->count; start = samples_run_end(samples, start))
    sites += samples->items[start].kind == SAMPLE_VTABLE;
  encode_number(writer->output, sites);
  for (size_t start = 0, end; start < samples->count; start = end) {
    end = samples_run_end(samples, start);
    if (samples->items[start].kind != SAMPLE_VTABLE)
      continue;
    encode_number(writer->output, site_line(samples->items[start].site));
    encode_number(writer->output, site_discriminator(samples->items[start].site));
    encode_number(writer->output, end - start);
    encode_named_counts(writer, start, end);
  }
}

void encode_record(Writer *writer, Record record, bool with_vtables) {
  encode_number(writer->output, node_at(writer->profile, record.node)->head);
  encode_number(writer->output, record_key(writer, record));
  for (Step step = writer_enter(writer, record.node); step.node; step = writer_next(writer)) {
    if (step.leaving) {
      if (with_vtables)
        encode_vtables(writer, step.node);
      continue;
    }
    if (step.depth)
      encode_call(writer, step.node);
    encode_number(writer->output, node_at(writer->profile, step.node)->total);
    encode_lines(writer, step.node);
    encode_number(writer->output, writer->children.count);
  }
}
