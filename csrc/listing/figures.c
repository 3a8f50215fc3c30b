// Lists the summary, and the records that hold a hot line.
#include <inttypes.h>
#include <stdio.h>

#include "listing/lister.h"
#include "profile/entry_count.h"
#include "profile/summary.h"
#include "profile/trie.h"

enum { CELL_BYTES = 64 };

static double percent(uint64_t part, uint64_t whole) { return whole ? (double)part / (double)whole * 100 : 0; }

void list_summary(Output *output, const Summary *summary) {
  list_number(output, "Total functions: ", summary->num_functions);
  list_number(output, "\nMaximum function count: ", summary->max_head);
  list_text(output, "\nMaximum internal block count: 0"); // Only instrumentation counts those.
  list_number(output, "\nTotal number of blocks: ", summary->num_counts);
  list_number(output, "\nTotal count: ", summary->total);
  list_text(output, "\nDetailed summary:\n");
  for (size_t i = 0; i < summary->cutoff_count; i++) {
    Cutoff entry = summary->cutoffs[i];
    // In single precision, as LLVM rounds them.
    float blocks = summary->num_counts ? 100.F * (float)entry.num_counts / (float)summary->num_counts : 0;
    float cutoff = 100.F * (float)entry.cutoff / CUTOFF_SCALE;
    list_format(output, "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64, entry.num_counts, (double)blocks,
                entry.min_count);
    list_format(output, " account for %.6g%% of the total counts.\n", (double)cutoff);
  }
}

// Of a record and its inlinees.
static uint64_t hottest_line(Writer *writer, NodeId record) {
  uint64_t most = 0;
  for (NodeId id = record; id; id = writer->contexts ? NO_NODE : trie_next(writer->profile, id, record)) {
    writer_load(writer, id);
    for (size_t i = 0; i < writer->samples.count; i++)
      if (writer->samples.items[i].kind == SAMPLE_LINE)
        most = count_max(most, writer->samples.items[i].count);
  }
  return most;
}

// LLVM's estimate takes the lowest site alone, even where discriminators are flow-sensitive.
static uint64_t *plain_entries(Profile *profile) {
  bool flow_sensitive = profile->fs_discriminators;
  profile->fs_discriminators = false;
  uint64_t *entries = entry_count_all(profile);
  profile->fs_discriminators = flow_sensitive;
  return entries;
}

// A cell that overflows its column is followed by one space, and the next takes up the difference.
static void list_cells(Output *output, char cells[][CELL_BYTES]) {
  static const size_t ENDS[] = {24, 42, 58};
  size_t column = 1;
  list_spaces(output, column);
  for (size_t i = 0; i < sizeof ENDS / sizeof *ENDS; i++) {
    size_t spaces = count_max(1, count_subtract(ENDS[i], column + strlen(cells[i])));
    list_text(output, cells[i]);
    list_spaces(output, spaces);
    column += strlen(cells[i]) + spaces;
  }
}

typedef struct {
  NodeId id;
  uint64_t hottest;
} HotRecord;

typedef struct {
  VEC(HotRecord) records;
  uint64_t hot_total, total; // They wrap, as LLVM's do.
} HotList;

static void list_shares(Writer *writer, const HotList *hot, uint64_t threshold) {
  Output *output = writer->output;
  list_format(output, "%zu out of %zu functions with profile (", hot->records.count, writer->records.count);
  if (writer->records.count)
    list_format(output, "%.2f", percent(hot->records.count, writer->records.count));
  else
    list_text(output, "-nan");
  list_number(output, "%) are considered hot functions (max sample >= ", threshold);
  list_format(output, ").\n%" PRIu64 " out of %" PRIu64 " profile counts (%.2f%%) are from hot functions.\n",
              hot->hot_total, hot->total, percent(hot->hot_total, hot->total));
}

static void list_row(Writer *writer, HotRecord record, uint64_t entry, uint64_t whole) {
  char cells[3][CELL_BYTES];
  uint64_t total = node_at(writer->profile, record.id)->total;
  (void)snprintf(cells[0], CELL_BYTES, "%" PRIu64 " (%.2f%%)", total, whole ? (double)total * 100 / (double)whole : 0);
  (void)snprintf(cells[1], CELL_BYTES, "%" PRIu64, record.hottest);
  (void)snprintf(cells[2], CELL_BYTES, "%" PRIu64, entry);
  list_cells(writer->output, cells);
  list_context(writer, record.id);
  list_text(writer->output, "\n");
}

void list_hot_records(Writer *writer, uint64_t threshold, uint64_t limit) {
  HotList hot = {0};
  for (size_t i = 0; i < writer->records.count; i++) {
    NodeId id = writer_take_record(writer, i).node;
    uint64_t total = node_at(writer->profile, id)->total, hottest = hottest_line(writer, id);
    hot.total += total;
    if (hottest >= threshold && writer_check(writer, vec_push(&hot.records, (HotRecord){id, hottest})))
      hot.hot_total += total;
  }
  list_shares(writer, &hot, threshold);
  list_cells(writer->output, (char[][CELL_BYTES]){"Total sample (%)", "Max sample", "Entry sample"});
  list_text(writer->output, "Function name\n");
  uint64_t *entries = plain_entries(writer->profile);
  if (writer_check(writer, entries != NULL))
    for (size_t i = 0; i < hot.records.count && (!limit || i < limit); i++)
      list_row(writer, hot.records.items[i], entries[hot.records.items[i].id], hot.total);
  free(entries);
  vec_free(&hot.records);
}
