// Cuts perf.data into batches, and holds each back until its samples' mappings and call chains are sure to have come.
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "perf/data_header.h"
#include "perf/data_records.h"

// Two rounds wait at a time, and a round is at most a buffer for each processor. This bounds a file without rounds.
enum { MAX_HELD_BATCHES = MAX_LOOKAHEAD_BYTES / BATCH_BYTES };
enum { MOST_MISSING_PARTS = 1024 };

typedef struct {
  RecordScanner scanner;
  DataHeader header;
  RecordStream stored, inflated;
  ZSTD_DStream *inflater;
  bool is_inflating; // The inflater may have more to give.
  bool ended;
  bool has_looked_ahead;

  Input *input; // The reading's, or `part`.
  Input part;
  char *part_path;
  unsigned next_part;

  DataBatch *held, **held_end, *spare;
  size_t held_count;
} DataSource;

static void free_batch(void *batches) {
  for (DataBatch *batch = batches, *next; batch; batch = next) {
    next = batch->next;
    vec_free(&batch->bytes);
    vec_free(&batch->samples);
    vec_free(&batch->deferrals);
    vec_free(&batch->chains);
    vec_free(&batch->layouts);
    free(batch);
  }
}

static void close_source(void *opaque) {
  DataSource *source = opaque;
  events_free(&source->scanner.events);
  processes_free(&source->scanner.processes);
  deferred_free(&source->scanner.chains);
  ZSTD_freeDStream(source->inflater);
  input_close(&source->part);
  free(source->part_path);
  free_batch(source->stored.batch);
  free_batch(source->inflated.batch);
  free_batch(source->held);
  free_batch(source->spare);
  free(source);
}

static void *open_source(Reading *reading) {
  DataSource *source = calloc(1, sizeof *source);
  if (!source) {
    (void)fail_memory(reading->error);
    return NULL;
  }
  source->scanner.reading = reading;
  source->scanner.processes = processes_new(reading->options);
  source->input = reading->input;
  source->held_end = &source->held;
  if (data_header_read(&source->header, &source->scanner.events, reading)) {
    source->scanner.ignores_events = source->header.has_late_events;
    return source;
  }
  close_source(source);
  return NULL;
}

static void recycle(DataSource *source, DataBatch *batch) {
  batch->bytes.count = batch->samples.count = batch->latest_time = 0;
  batch->deferrals.count = batch->resolved = batch->chains.count = 0;
  batch->next = source->spare;
  source->spare = batch;
}

static size_t unscanned(const RecordStream *stream) {
  return stream->batch ? stream->batch->bytes.count - stream->scanned : 0;
}

// Puts the stream's batch in the queue, and starts another with the part of a record that it ended in.
static bool renew_batch(DataSource *source, RecordStream *stream, uint64_t offset) {
  DataBatch *old = stream->batch, *batch = source->spare ? source->spare : calloc(1, sizeof *batch);
  if (!batch)
    return fail_memory(source->scanner.reading->error);
  source->spare = batch->next;
  batch->next = NULL;
  batch->offset = offset;
  batch->is_inflated = stream == &source->inflated;
  bool ok = vec_reserve(&batch->bytes, BATCH_BYTES) &&
            (!old || vec_append(&batch->bytes, old->bytes.items + stream->scanned, unscanned(stream)));
  stream->batch = batch;
  stream->scanned = 0;
  if (old && old->samples.count) {
    *source->held_end = old;
    source->held_end = &old->next;
    source->held_count++;
  } else if (old) {
    recycle(source, old);
  }
  return ok || fail_memory(source->scanner.reading->error);
}

// The compressed records are pieces of one stream. One can hold far more than a batch, so this takes a batch's worth.
static bool inflate_more(DataSource *source, Hand *hand) {
  const Reading *reading = source->scanner.reading;
  RecordStream *stored = &source->stored, *inflated = &source->inflated;
  uint64_t offset = stored->batch->offset + (uint64_t)(stored->packed.at - stored->batch->bytes.items);
  if (!source->inflater && !(source->inflater = ZSTD_createDStream()))
    return fail_memory(reading->error);
  if ((!inflated->batch || inflated->batch->bytes.count == BATCH_BYTES) && !renew_batch(source, inflated, offset))
    return false;
  Bytes *bytes = &inflated->batch->bytes;
  ZSTD_inBuffer from = {stored->packed.at, (size_t)(stored->packed.end - stored->packed.at), 0};
  ZSTD_outBuffer to = {bytes->items, BATCH_BYTES, bytes->count};
  size_t status = ZSTD_decompressStream(source->inflater, &to, &from);
  if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
    return fail_memory(reading->error);
  if (ZSTD_isError(status))
    return fail(reading->error, "%s: byte %" PRIu64 ": cannot inflate the records: %s", source->input->name, offset,
                ZSTD_getErrorName(status));
  stored->packed.at += from.pos;
  bytes->count = to.pos;
  source->is_inflating = to.pos == to.size;
  if (!records_scan(&source->scanner, inflated, hand))
    return false;
  return !inflated->met_zeros ||
         fail(reading->error, "%s: byte %" PRIu64 ": the compressed records are damaged", source->input->name, offset);
}

static bool warn_of_cut(DataSource *source) {
  Reading *reading = source->scanner.reading;
  const DataHeader *header = &source->header;
  bool is_main = source->input == reading->input;
  uint64_t end = source->input->offset, left = unscanned(&source->stored);
  if (is_main && header->was_killed)
    return reading_warn(reading, "perf was killed before it finished the file; the whole records were read, and "
                                 "binaries are matched by name");
  if (source->stored.met_zeros)
    return fail(reading->error, "%s: byte %" PRIu64 ": the file is damaged: a record is all zeros", source->input->name,
                end - left);
  bool is_whole = !left && !unscanned(&source->inflated) && !source->stored.skipping &&
                  (!is_main || header->records_end == UINT64_MAX || end == header->records_end);
  return is_whole || (header->has_parts && source->scanner.ignores_changes) ||
         notes_add(&reading->facts->notes,
                   "warning: %s: the file is cut short at byte %" PRIu64 "; the whole records before that were read",
                   source->input->name, end) ||
         fail_memory(reading->error);
}

static bool name_part(DataSource *source) {
  free(source->part_path);
  if (asprintf(&source->part_path, "%s.%u", source->scanner.reading->input->name, source->next_part++) >= 0)
    return true;
  source->part_path = NULL;
  return fail_memory(source->scanner.reading->error);
}

// Whether the part that was just named, or a later one, exists. One that is missing among them then fails to open.
static bool has_more_parts(const DataSource *source) {
  char path[PATH_MAX];
  for (unsigned part = source->next_part - 1; part < source->next_part + MOST_MISSING_PARTS; part++)
    if (snprintf(path, sizeof path, "%s.%u", source->scanner.reading->input->name, part) > 0 && !access(path, F_OK))
      return true;
  return false;
}

// A part can hold the mappings of another's samples, so all are read twice: for the mappings, then for the samples.
static bool open_next_part(DataSource *source) {
  RecordScanner *scanner = &source->scanner;
  input_close(&source->part);
  if (!name_part(source))
    return false;
  if (source->next_part > 1 && !has_more_parts(source)) {
    source->ended = scanner->ignores_changes;
    scanner->ignores_changes = true;
    scanner->complete_time = UINT64_MAX;
    source->next_part = 0;
    if (source->ended || !name_part(source))
      return source->ended;
  }
  scanner->ignores_samples = !scanner->ignores_changes;
  source->input = &source->part;
  ZSTD_freeDStream(source->inflater);
  source->inflater = NULL;
  return input_open(&source->part, source->part_path, scanner->reading->error);
}

static bool end_stream(DataSource *source, RecordStream *stream) {
  stream->scanned += unscanned(stream);
  bool ok = renew_batch(source, stream, 0);
  *stream = (RecordStream){.batch = stream->batch};
  return ok;
}

static bool end_file(DataSource *source) {
  if (!warn_of_cut(source) || !end_stream(source, &source->stored) || !end_stream(source, &source->inflated) ||
      !data_header_finish(&source->header, source->scanner.reading) ||
      (source->input != &source->part && !data_header_check_end(&source->header, source->scanner.reading)))
    return false;
  source->ended = !source->header.has_parts;
  return source->ended || open_next_part(source);
}

static bool read_more(DataSource *source, Hand *hand) {
  RecordStream *stored = &source->stored;
  if (stored->packed.at != stored->packed.end || source->is_inflating)
    return inflate_more(source, hand);
  if (stored->batch && !records_scan(&source->scanner, stored, hand))
    return false;
  if (stored->packed.at != stored->packed.end)
    return true;

  Input *input = source->input;
  uint64_t left = input == &source->part ? UINT64_MAX : count_subtract(source->header.records_end, input->offset);
  if (!left || stored->met_zeros || (input->ended && !input->size))
    return end_file(source);
  return renew_batch(source, stored, input->offset - unscanned(stored)) &&
         input_take(input, count_min(left, BATCH_BYTES - stored->batch->bytes.count), &stored->batch->bytes,
                    source->scanner.reading->error);
}

// Reads the file's other changes with a source of its own, so that this one need only read samples from here on.
static bool scan_all_changes(DataSource *source, Input *again, Hand *hand) {
  RecordScanner *scanner = &source->scanner;
  Reading *reading = scanner->reading;
  // What the second source warns of, this one will too.
  Notes notes = reading->facts->notes;
  reading->facts->notes = (Notes){0};
  reading->input = again;
  DataSource *scout = input_fill(again, BATCH_BYTES, reading->error) ? open_source(reading) : NULL;
  bool ok = scout;
  if (scout) {
    scout->scanner.ignores_samples = true;
    scout->scanner.known_records = scanner->records;
    scout->scanner.processes = scanner->processes;
    while (ok && !scout->ended)
      ok = read_more(scout, hand);
    scanner->processes = scout->scanner.processes;
    scout->scanner.processes = (Processes){0};
    close_source(scout);
  }
  reading->input = source->input;
  notes_free(&reading->facts->notes);
  reading->facts->notes = notes;
  scanner->ignores_changes = true;
  return ok;
}

// `--tail-synthesize` and `--overwrite` write the mappings of the processes that were already running after all the
// samples. A pipe can only be held in memory until they come.
static bool look_ahead(DataSource *source, Hand *hand) {
  Input again;
  bool ok = true;
  source->has_looked_ahead = true;
  if (!source->ended && input_reopen(&again, source->input)) {
    ok = scan_all_changes(source, &again, hand);
    input_close(&again);
  } else {
    while (ok && !source->ended && source->held_count < MAX_HELD_BATCHES)
      ok = read_more(source, hand);
  }
  return ok && (processes_rewind(&source->scanner.processes) || fail_memory(source->scanner.reading->error));
}

static bool lacks_kernel(const Processes *processes) {
  for (size_t i = 0; !processes->first.space->count && i < processes->options->file_count; i++)
    if (wanted_is_kernel(&processes->options->files[i]))
      return true;
  return false;
}

// Gives each sample its process's mappings, and says whether any are missing.
static bool place_samples(RecordScanner *scanner, DataBatch *batch, bool *lacks_mappings) {
  if (!processes_advance(&scanner->processes, batch->latest_time))
    return fail_memory(scanner->reading->error);
  *lacks_mappings = lacks_kernel(&scanner->processes);
  const Era *era = &scanner->processes.first;
  for (size_t i = 0; i < batch->samples.count; i++) {
    SamplePlace *place = &batch->samples.items[i];
    if (!era_goes_on(era, place->pid, place->moment))
      era = processes_era(&scanner->processes, place->pid, place->moment);
    place->space = era->space;
    place->has_copies = era->has_copies;
    *lacks_mappings |= place->is_in_user_mode && !era->has_program;
  }
  return true;
}

// Whether every deferred chain of the batch has come. A thread that sleeps in the kernel can take long to write its
// own.
static bool has_all_chains(const DeferredChains *chains, DataBatch *batch) {
  while (batch->resolved < batch->deferrals.count &&
         !deferred_find(chains, batch->deferrals.items[batch->resolved].key).is_short)
    batch->resolved++;
  return batch->resolved == batch->deferrals.count;
}

// No sample that is still to be handed out is older than this.
static uint64_t earliest_waiting_time(const DataSource *source) {
  uint64_t time = source->scanner.complete_time;
  const DataBatch *const queues[] = {source->held, source->stored.batch, source->inflated.batch};
  for (size_t i = 0; i < sizeof queues / sizeof(DataBatch *); i++)
    for (const DataBatch *batch = queues[i]; batch; batch = batch->next)
      for (size_t j = 0; j < batch->samples.count; j++)
        time = count_min(time, batch->samples.items[j].moment.time);
  return time;
}

static bool copy_chains(DataSource *source, DataBatch *batch) {
  DeferredChains *chains = &source->scanner.chains;
  if (deferred_needs_pruning(chains))
    deferred_prune(chains, earliest_waiting_time(source));
  for (size_t i = 0; i < batch->deferrals.count; i++) {
    Deferral *deferral = &batch->deferrals.items[i];
    Fields frames = deferred_find(chains, deferral->key);
    deferral->start = batch->chains.count;
    deferral->size = (size_t)(frames.end - frames.at);
    if (!vec_append(&batch->chains, frames.at, deferral->size))
      return fail_memory(source->scanner.reading->error);
  }
  return true;
}

static bool hand_out(DataSource *source, Hand *hand) {
  RecordScanner *scanner = &source->scanner;
  bool lacks_mappings;
  if (!place_samples(scanner, source->held, &lacks_mappings))
    return false;
  if (lacks_mappings && !source->has_looked_ahead && !source->header.has_parts &&
      (!look_ahead(source, hand) || !place_samples(scanner, source->held, &lacks_mappings)))
    return false;
  scanner->missed_mappings |= lacks_mappings;
  if (!copy_chains(source, source->held))
    return false;

  DataBatch *batch = hand->batch = source->held;
  source->held = batch->next;
  batch->next = NULL;
  if (!--source->held_count)
    source->held_end = &source->held;

  scanner->handed_time = count_max(scanner->handed_time, batch->latest_time);
  batch->best_rank = scanner->events.best_rank;
  bool ok = true;
  // Events are only ever added, so a batch that is used again has the first ones already.
  while (ok && batch->layouts.count < scanner->events.list.count)
    ok = vec_push(&batch->layouts, scanner->events.list.items[batch->layouts.count].layout);
  return ok || fail_memory(scanner->reading->error);
}

static bool finish(void *opaque) {
  const RecordScanner *scanner = &((DataSource *)opaque)->scanner;
  return events_warn_of_several(&scanner->events, scanner->reading) &&
         (!scanner->late_mappings ||
          reading_warn(scanner->reading,
                       "%" PRIu64 " mappings came long after their time, so samples in them may count as outside; "
                       "give the recording as a file, or as the text of `perf script --show-mmap-events`",
                       scanner->late_mappings));
}

static bool take_batch(void *opaque, Hand *hand, bool *ended) {
  DataSource *source = opaque;
  if (hand->batch)
    recycle(source, hand->batch);
  hand->batch = NULL;
  while (!source->ended && source->held_count < MAX_HELD_BATCHES &&
         (!source->held || source->held->latest_time > source->scanner.complete_time ||
          !has_all_chains(&source->scanner.chains, source->held)))
    if (!read_more(source, hand))
      return false;
  *ended = !source->held;
  return *ended || hand_out(source, hand);
}

static Fields frames_of(const DataBatch *batch, const Deferral *deferral) {
  const uint8_t *start = deferral->size ? batch->chains.items + deferral->start : NULL;
  return (Fields){start, start ? start + deferral->size : NULL, false};
}

static bool deliver(const Reading *reading, Hand *hand) {
  const DataBatch *batch = hand->batch;
  for (size_t i = 0, next_deferral = 0; i < batch->samples.count; i++) {
    const SamplePlace *place = &batch->samples.items[i];
    const EventLayout *layout = &batch->layouts.items[place->event];
    Fields deferred = {0};
    if (next_deferral < batch->deferrals.count && batch->deferrals.items[next_deferral].sample == i)
      deferred = frames_of(batch, &batch->deferrals.items[next_deferral++]);
    const uint8_t *body = batch->bytes.items + place->body;
    PerfSample sample;
    if (!event_parse_sample(layout, (Fields){body, body + place->body_size, false}, deferred, hand->stack, &sample)) {
      hand->unread.malformed++;
      hand_note_damage(hand, batch->offset + (batch->is_inflated ? 0 : place->body - RECORD_HEADER_BYTES));
      continue;
    }
    sample.space = place->space;
    sample.may_be_in_copy = place->has_copies;
    sample.is_outranked = layout->kind.rank < batch->best_rank;
    if (!hand_over(hand, reading->options->consume, &sample, (Origin){place->pid, place->moment.time}, (Span){0}))
      return false;
  }
  return true;
}

const SourceFormat PERF_DATA = {data_header_detect, open_source, take_batch, deliver, finish, free_batch, close_source};
