// Encodes the summary, the name table and the records, which LLVM's raw binary and extbinary formats store alike, and
// writes the raw format. All numbers are ULEB128, and `n × {...}` is a count followed by that many items:
//
//   record = head key body
//   body   = total, n × {site count n × {target count}}, n × {site inlinee body}, [n × {site n × {vtable count}}]
//
// A record's key is the index of its context or its name, and `head` is its entry count. Names are written as indices
// in the name table (`writer->ranks`). writer.h supplies the order of names, records and samples. LLVM's counterpart is
// SampleProfileWriterBinary.
#include "format/encode.h"

#include "format/common/wire.h"
#include "profile/summary.h"

// A site and two more numbers take at most this many bytes.
enum { ITEM_BYTES = 4 * ULEB_MAX_BYTES };

// A stored summary that still applies is written as it is, since it may have been chosen to set clang's thresholds.
void encode_summary(ProfileWriter *writer) {
  Summary summary = writer->profile->stored_summary;
  if (!stored_summary_is_written(writer->profile) && !writer_check(writer, summary_compute(writer->profile, &summary)))
    return;
  const uint64_t fields[] = {summary.total,      summary.max_count,     summary.max_head,
                             summary.num_counts, summary.num_functions, summary.cutoff_count};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
    encode_uleb(writer->output, fields[i]);
  for (size_t i = 0; i < summary.cutoff_count; i++) {
    encode_uleb(writer->output, summary.cutoffs[i].cutoff);
    encode_uleb(writer->output, summary.cutoffs[i].min_count);
    encode_uleb(writer->output, summary.cutoffs[i].num_counts);
  }
}

void encode_string_table(ProfileWriter *writer) {
  encode_uleb(writer->output, writer->names.count);
  for (size_t i = 0; i < writer->names.count; i++) {
    const Name *name = names_get(&writer->profile->names, writer->names.items[i]);
    output_write(writer->output, name->text, name->length + 1);
  }
}

// Writes an inlinee's call site and name.
void encode_call(ProfileWriter *writer, NodeId inlinee) {
  const Node *node = node_at(writer->profile, inlinee);
  uint8_t *out = output_reserve(writer->output, ITEM_BYTES);
  if (out)
    output_advance(writer->output, uleb_put(site_put(out, node->site), writer->ranks[node->name]));
}

// Writes the name and count of each loaded sample from `start` up to `end`.
static void encode_named_counts(ProfileWriter *writer, size_t start, size_t end) {
  for (size_t i = start; i < end; i++) {
    encode_uleb(writer->output, writer->ranks[writer->samples.items[i].name]);
    encode_uleb(writer->output, writer->samples.items[i].count);
  }
}

// Writes a node's line counts, each with its call targets.
static void encode_lines(ProfileWriter *writer, NodeId id) {
  writer_load(writer, id);
  const Sample *items = writer->samples.items;
  size_t count = writer->samples.count;
  size_t lines = 0;
  for (size_t i = 0; i < count; i++)
    lines += items[i].kind == SAMPLE_LINE;
  encode_uleb(writer->output, lines);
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

// Writes a node's vtable counts, grouped by site.
static void encode_vtables(ProfileWriter *writer, NodeId id) {
  const Samples *samples = &writer->samples;
  writer_load(writer, id);
  size_t sites = 0;
  for (size_t start = 0; start < samples->count; start = samples_run_end(samples, start))
    sites += samples->items[start].kind == SAMPLE_VTABLE;
  encode_uleb(writer->output, sites);
  for (size_t start = 0, end; start < samples->count; start = end) {
    end = samples_run_end(samples, start);
    if (samples->items[start].kind != SAMPLE_VTABLE)
      continue;
    encode_uleb(writer->output, site_line(samples->items[start].site));
    encode_uleb(writer->output, site_discriminator(samples->items[start].site));
    encode_uleb(writer->output, end - start);
    encode_named_counts(writer, start, end);
  }
}

void encode_record(ProfileWriter *writer, OrderedRecord record, bool with_vtables) {
  encode_uleb(writer->output, node_at(writer->profile, record.node)->head);
  encode_uleb(writer->output, encode_key_of(writer, record));
  for (RecordStep step = writer_enter(writer, record.node); step.node; step = writer_next(writer)) {
    // The walk visits each node twice, and the vtable counts come after the node's inlinees.
    if (step.leaving) {
      if (with_vtables)
        encode_vtables(writer, step.node);
      continue;
    }
    if (step.depth)
      encode_call(writer, step.node);
    encode_uleb(writer->output, node_at(writer->profile, step.node)->total);
    encode_lines(writer, step.node);
    encode_uleb(writer->output, writer->children.count);
  }
}

// Removes the names that only vtable counts use from the name table, since the raw format leaves those counts out.
static void drop_vtable_names(ProfileWriter *writer) {
  NameIds *names = &writer->names;
  uint32_t kept = 0;
  for (size_t i = 0; i < names->count; i++)
    if (writer->uses[names->items[i]] != USE_VTABLE) {
      writer->ranks[names->items[i]] = kept;
      names->items[kept++] = names->items[i];
    }
  names->count = kept;
}

bool raw_write(ProfileWriter *writer) {
  if (writer->contexts || writer->profile->probe_based)
    return fail(writer->error, "the raw binary format cannot hold a %s profile; use extbinary",
                writer->profile->probe_based ? "probe-based" : "context-sensitive");
  drop_vtable_names(writer);
  encode_uleb(writer->output, RAW_MAGIC);
  encode_uleb(writer->output, WIRE_VERSION);
  encode_summary(writer);
  encode_string_table(writer);
  for (size_t i = 0; i < writer->records.count && writer_ok(writer); i++)
    encode_record(writer, writer_take_record(writer, i), false);
  return true;
}
