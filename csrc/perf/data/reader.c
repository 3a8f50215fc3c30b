// Cuts perf.data into batches of records for the worker threads, and decodes the samples of each batch. The samples are
// what `preinline generate` makes a profile from.
//
// Records are not in the order of time, since perf writes each processor's buffer in turn. So a batch that has been
// scanned (records.h) waits in a queue until no older mmap event can come, and until its deferred callchains
// (deferred.h) have come. perf ends each *round*, one pass over all buffers, with a FINISHED_ROUND record, which is how
// the reader knows that no older event is left. Only then does each sample get its process's address space. If a
// process still has no mappings, the reader looks ahead for them once, as some options of perf write them last.
#include "perf/data/reader.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "perf/data/header.h"
#include "perf/data/records.h"

// Two rounds wait at a time, and a round is at most a buffer for each processor. This limit is for a file that has no
// rounds.
enum { MAX_QUEUED_BATCHES = MAX_LOOKAHEAD_BYTES / BATCH_BYTES };
// One long wait, as for a sleeping thread's callchain, does not keep the queue longer than this.
enum { MAX_READ_AHEAD_BATCHES = 256 };
// When a part of a `--threads` recording is absent, this many later numbers are tried, to distinguish a gap from the
// end.
enum { MAX_MISSING_PARTS = 1024 };

typedef struct {
  PerfReader *reader;
  RecordScanner scanner;
  DataHeader header;
  RecordStream stored, inflated; // The records in the file, and those inside its compressed records.
  ZSTD_DStream *inflater;
  bool is_inflating; // The inflater may have more to give.
  bool ended, has_looked_ahead;

  Input *input; // The reader's input, or `part`.
  Input part;   // One of the files that `--threads` writes.
  char *part_path;
  unsigned next_part;

  DataBatch *queue, **queue_end; // The scanned batches that wait for a worker, oldest first.
  size_t queue_length;
  // The queue is kept as long as it ever had to be, so that each worker reads about one batch when it takes one.
  // Otherwise a worker would read a whole round under the lock, while the others had nothing to do.
  size_t read_ahead;
  DataBatch *spare; // A list of batches to use again.
} DataSource;

static void free_batches(void *list) {
  for (DataBatch *batch = list, *next; batch; batch = next) {
    next = batch->next;
    vec_free(&batch->bytes);
    vec_free(&batch->samples);
    vec_free(&batch->attrs);
    free(batch);
  }
}

static void close_source(void *opaque) {
  DataSource *source = opaque;
  attr_table_free(&source->scanner.attrs);
  process_table_free(&source->scanner.processes);
  deferred_chains_free(&source->scanner.chains);
  ZSTD_freeDStream(source->inflater);
  input_close(&source->part);
  free(source->part_path);
  free_batches(source->stored.batch);
  free_batches(source->inflated.batch);
  free_batches(source->queue);
  free_batches(source->spare);
}

static bool open_source(void *opaque, PerfReader *reader) {
  DataSource *source = opaque;
  *source = (DataSource){reader,
                         {reader, .processes = process_table_new(reader->options)},
                         .input = reader->input,
                         .queue_end = &source->queue};
  bool ok = data_header_read(&source->header, &source->scanner.attrs, reader);
  source->scanner.ignores_attrs = source->header.has_late_attrs;
  return ok;
}

static void recycle(DataSource *source, DataBatch *batch) {
  batch->bytes.count = batch->samples.count = batch->resolved = batch->latest_time = 0;
  batch->next = source->spare;
  source->spare = batch;
}

static size_t unscanned(const RecordStream *stream) {
  return stream->batch ? stream->batch->bytes.count - stream->scanned : 0;
}

// Queues the stream's batch if that has samples, and starts another batch. An incomplete record at the end of the old
// batch moves to the new one.
static bool renew_batch(DataSource *source, RecordStream *stream, uint64_t offset) {
  DataBatch *old = stream->batch, *batch = source->spare ? source->spare : calloc(1, sizeof *batch);
  if (!batch)
    return fail_memory(source->reader->error);
  source->spare = batch->next;
  batch->next = NULL;
  batch->offset = offset;
  batch->is_inflated = stream == &source->inflated;
  bool ok = vec_reserve(&batch->bytes, BATCH_BYTES) &&
            (!old || vec_append(&batch->bytes, old->bytes.items + stream->scanned, unscanned(stream)));
  stream->batch = batch;
  stream->scanned = 0;
  if (old && old->samples.count) {
    *source->queue_end = old;
    source->queue_end = &old->next;
    source->queue_length++;
  } else if (old) {
    recycle(source, old);
  }
  return ok || fail_memory(source->reader->error);
}

// Inflates and scans up to a batch of records. The compressed records are pieces of one zstd stream, and one of them
// can hold far more than a batch.
static bool inflate_more(DataSource *source) {
  Error *error = source->reader->error;
  RecordStream *stored = &source->stored, *inflated = &source->inflated;
  uint64_t offset = stored->batch->offset + (uint64_t)(stored->compressed.at - stored->batch->bytes.items);
  if (!source->inflater && !(source->inflater = ZSTD_createDStream()))
    return fail_memory(error);
  if ((!inflated->batch || inflated->batch->bytes.count == BATCH_BYTES) && !renew_batch(source, inflated, offset))
    return false;
  Bytes *bytes = &inflated->batch->bytes;
  ZSTD_inBuffer from = {stored->compressed.at, cursor_left(stored->compressed), 0};
  ZSTD_outBuffer to = {bytes->items, BATCH_BYTES, bytes->count};
  size_t status = ZSTD_decompressStream(source->inflater, &to, &from);
  if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
    return fail_memory(error);
  if (ZSTD_isError(status))
    return fail(error, "%s: byte %" PRIu64 ": cannot inflate the records: %s", source->input->name, offset,
                ZSTD_getErrorName(status));
  stored->compressed.at += from.pos;
  bytes->count = to.pos;
  source->is_inflating = to.pos == to.size;
  return record_scanner_scan(&source->scanner, inflated) &&
         (!inflated->met_zeros ||
          fail(error, "%s: byte %" PRIu64 ": the compressed records are damaged", source->input->name, offset));
}

// Warns if the records of the file that has just ended stop early, and fails if they run into zeros.
static bool check_records_end(DataSource *source) {
  PerfReader *reader = source->reader;
  const DataHeader *header = &source->header;
  bool is_main = source->input == reader->input;
  uint64_t end = source->input->offset, left = unscanned(&source->stored);
  if (is_main && header->was_killed)
    return perf_reader_warn(reader, "perf was killed before it finished the file; the whole records were read, and "
                                    "binaries are matched by name");
  if (source->stored.met_zeros)
    return fail(reader->error, "%s: byte %" PRIu64 ": the file is damaged: a record is all zeros", source->input->name,
                end - left);
  bool is_whole = !left && !unscanned(&source->inflated) && !source->stored.skipping &&
                  (!is_main || header->records_end == UINT64_MAX || end == header->records_end);
  // The parts of a `--threads` recording are read twice, and the first pass has warned.
  return is_whole || (header->has_parts && source->scanner.ignores_side_band) ||
         notes_add(&reader->facts->notes,
                   "warning: %s: the file is cut short at byte %" PRIu64 "; the whole records before that were read",
                   source->input->name, end) ||
         fail_memory(reader->error);
}

// Says whether the next part, or a later one, exists. If the next is missing and a later one exists, opening the next
// fails, which reports the gap.
static bool has_more_parts(const DataSource *source) {
  char path[PATH_MAX];
  for (unsigned part = source->next_part; part <= source->next_part + MAX_MISSING_PARTS; part++)
    if (snprintf(path, sizeof path, "%s.%u", source->reader->input->name, part) > 0 && !access(path, F_OK))
      return true;
  return false;
}

// A part can hold the mappings of another's samples, so all are read twice: for the side-band records (all that
// describe processes), and then for the samples.
static bool open_next_part(DataSource *source) {
  RecordScanner *scanner = &source->scanner;
  input_close(&source->part);
  if (source->next_part && !has_more_parts(source)) {
    source->ended = scanner->ignores_side_band;
    if (source->ended)
      return true;
    scanner->ignores_side_band = true;
    scanner->complete_time = UINT64_MAX;
    source->next_part = 0;
  }
  scanner->ignores_samples = !scanner->ignores_side_band;
  source->input = &source->part;
  ZSTD_freeDStream(source->inflater);
  source->inflater = NULL;
  char *path;
  if (asprintf(&path, "%s.%u", source->reader->input->name, source->next_part++) < 0)
    return fail_memory(source->reader->error);
  free(source->part_path);
  source->part_path = path;
  return input_open(&source->part, path, source->reader->error);
}

// Queues the stream's last batch, and drops any part of a record at its end.
static bool end_stream(DataSource *source, RecordStream *stream) {
  stream->scanned += unscanned(stream);
  bool ok = renew_batch(source, stream, 0);
  *stream = (RecordStream){.batch = stream->batch};
  return ok;
}

// Ends the current file, and opens the next part if the recording has parts.
static bool end_file(DataSource *source) {
  if (!check_records_end(source) || !end_stream(source, &source->stored) || !end_stream(source, &source->inflated) ||
      !data_header_read_build_ids(&source->header, source->reader) ||
      (source->input != &source->part && !data_header_check_end(&source->header, source->reader)))
    return false;
  source->ended = !source->header.has_parts;
  return source->ended || open_next_part(source);
}

// Takes one step through the input: inflates, scans, reads the next batch, or ends the file.
static bool read_more(DataSource *source) {
  RecordStream *stored = &source->stored;
  if (cursor_left(stored->compressed) || source->is_inflating)
    return inflate_more(source);
  if (stored->batch && !record_scanner_scan(&source->scanner, stored))
    return false;
  if (cursor_left(stored->compressed))
    return true;

  Input *input = source->input;
  uint64_t left = input == &source->part ? UINT64_MAX : count_subtract(source->header.records_end, input->offset);
  if (!left || stored->met_zeros || (input->ended && !input->size))
    return end_file(source);
  return renew_batch(source, stored, input->offset - unscanned(stored)) &&
         input_take(input, count_min(left, BATCH_BYTES - stored->batch->bytes.count), &stored->batch->bytes,
                    source->reader->error);
}

// Reads the rest of the file's side-band records through a second source, on the reopened input, so that this source
// need only read samples from here on.
static bool scan_all_side_band(DataSource *source, Input *reopened) {
  RecordScanner *scanner = &source->scanner;
  PerfReader *reader = source->reader;
  // The second source's warnings are dropped, since this one will give them too.
  Notes notes = reader->facts->notes;
  reader->facts->notes = (Notes){0};
  reader->input = reopened;
  DataSource second = {0};
  bool ok = input_fill(reopened, BATCH_BYTES, reader->error) && open_source(&second, reader);
  second.scanner.ignores_samples = true;
  second.scanner.known_records = scanner->records;
  second.scanner.processes = scanner->processes;
  while (ok && !second.ended)
    ok = read_more(&second);
  scanner->processes = second.scanner.processes;
  second.scanner.processes = (ProcessTable){0};
  close_source(&second);
  reader->input = source->input;
  notes_free(&reader->facts->notes);
  reader->facts->notes = notes;
  scanner->ignores_side_band = true;
  return ok;
}

// `--tail-synthesize` and `--overwrite` write the mappings of the processes that were already running after all the
// samples. A file is read a second time for them. A pipe can only be held in memory until they come.
static bool look_ahead(DataSource *source) {
  Input reopened;
  bool ok = true;
  source->has_looked_ahead = true;
  if (!source->ended && input_reopen(&reopened, source->input)) {
    ok = scan_all_side_band(source, &reopened);
    input_close(&reopened);
  } else {
    while (ok && !source->ended && source->queue_length < MAX_QUEUED_BATCHES)
      ok = read_more(source);
  }
  process_table_rewind(&source->scanner.processes);
  return ok;
}

// Says whether one of the binaries being profiled is a kernel whose mapping has not come.
static bool lacks_kernel(const ProcessTable *processes) {
  for (size_t i = 0; !processes->initial.space->count && i < processes->options->file_count; i++)
    if (wanted_file_is_kernel(&processes->options->files[i]))
      return true;
  return false;
}

// Gives each sample its process's address space, and sets `lacks_mappings` to whether any mappings are missing.
static bool assign_spaces(RecordScanner *scanner, DataBatch *batch, bool *lacks_mappings) {
  if (!process_table_advance(&scanner->processes, batch->latest_time))
    return fail_memory(scanner->reader->error);
  *lacks_mappings = lacks_kernel(&scanner->processes);
  const MappingEpoch *epoch = &scanner->processes.initial;
  for (size_t i = 0; i < batch->samples.count; i++) {
    ScannedSample *sample = &batch->samples.items[i];
    if (!mapping_epoch_holds(epoch, sample->pid, sample->when))
      epoch = process_table_find(&scanner->processes, sample->pid, sample->when);
    sample->space = epoch->space;
    sample->has_copies = epoch->has_copies;
    *lacks_mappings |= sample->is_in_user_mode && !epoch->has_program;
  }
  return true;
}

// Says whether the batch's mappings and deferred callchains are sure to have come. A thread that sleeps in the kernel
// can take many rounds to write its callchain.
static bool is_ready(const RecordScanner *scanner, DataBatch *batch) {
  for (; batch->resolved < batch->samples.count; batch->resolved++) {
    uint64_t key = batch->samples.items[batch->resolved].cookie_key;
    if (key && !deferred_chains_find(&scanner->chains, key))
      return false;
  }
  return batch->latest_time <= scanner->complete_time;
}

// Returns a time such that no sample that is still to go to a worker is older.
static uint64_t earliest_waiting_time(const DataSource *source) {
  uint64_t time = source->scanner.complete_time;
  const DataBatch *const lists[] = {source->queue, source->stored.batch, source->inflated.batch};
  for (size_t i = 0; i < sizeof lists / sizeof(DataBatch *); i++)
    for (const DataBatch *batch = lists[i]; batch; batch = batch->next)
      for (size_t j = 0; j < batch->samples.count; j++)
        time = count_min(time, batch->samples.items[j].when.time);
  return time;
}

// Copies into the batch what its worker needs of the scanner's tables, which change while the worker runs. Returns
// false when memory runs out.
static bool copy_tables(DataSource *source, DataBatch *batch) {
  DeferredChains *chains = &source->scanner.chains;
  if (chains->bytes.count > chains->prune_at + BATCH_BYTES)
    deferred_chains_prune(chains, earliest_waiting_time(source));
  for (size_t i = 0; chains->list.count && i < batch->samples.count; i++) {
    ScannedSample *sample = &batch->samples.items[i];
    const DeferredChain *chain = deferred_chains_find(chains, sample->cookie_key);
    sample->chain = (uint32_t)batch->bytes.count;
    sample->chain_size = chain ? (uint32_t)chain->size : 0;
    if (chain && !vec_append(&batch->bytes, chains->bytes.items + chain->start, chain->size))
      return false;
  }
  // Events are only ever added, so a batch that is used again has the first ones already.
  const AttrTable *attrs = &source->scanner.attrs;
  size_t known = batch->attrs.count;
  batch->best_rank = attrs->best_rank;
  return vec_append(&batch->attrs, attrs->list.items + known, attrs->list.count - known);
}

static bool take_batch(void *opaque, PerfWorker *worker, bool *ended) {
  DataSource *source = opaque;
  RecordScanner *scanner = &source->scanner;
  if (worker->batch)
    recycle(source, worker->batch);
  worker->batch = NULL;
  while (!source->ended && source->queue_length < MAX_QUEUED_BATCHES &&
         (source->queue_length < source->read_ahead || !(source->queue && is_ready(scanner, source->queue))))
    if (!read_more(source))
      return false;
  source->read_ahead = count_min(count_max(source->read_ahead, source->queue_length), MAX_READ_AHEAD_BATCHES);
  DataBatch *batch = source->queue;
  *ended = !batch;
  if (*ended)
    return true;

  bool lacks_mappings;
  if (!assign_spaces(scanner, batch, &lacks_mappings))
    return false;
  if (lacks_mappings && !source->has_looked_ahead && !source->header.has_parts &&
      (!look_ahead(source) || !assign_spaces(scanner, batch, &lacks_mappings)))
    return false;
  if (!copy_tables(source, batch))
    return fail_memory(source->reader->error);
  scanner->missed_mappings |= lacks_mappings;
  scanner->delivered_time = count_max(scanner->delivered_time, batch->latest_time);

  worker->batch = batch;
  source->queue = batch->next;
  batch->next = NULL;
  if (!--source->queue_length)
    source->queue_end = &source->queue;
  return true;
}

static bool parse_batch(PerfWorker *worker) {
  const DataBatch *batch = worker->batch;
  for (size_t i = 0; i < batch->samples.count; i++) {
    const ScannedSample *scanned = &batch->samples.items[i];
    const EventAttr *attr = &batch->attrs.items[scanned->attr];
    ByteCursor body = cursor_over(batch->bytes.items + scanned->body, scanned->body_size, false);
    ByteCursor deferred = cursor_over(batch->bytes.items + scanned->chain, scanned->chain_size, false);
    PerfSample sample;
    if (!attr_read_sample(attr, body, deferred, worker->stack, &sample)) {
      unread_note_malformed(&worker->unread, 1, data_batch_offset(batch, scanned->body - RECORD_HEADER_BYTES));
      continue;
    }
    sample.space = scanned->space;
    sample.may_be_in_copy = scanned->has_copies;
    sample.is_outranked = attr->kind.rank < batch->best_rank;
    if (!perf_worker_deliver(worker, &sample, (SampleOrigin){scanned->pid, .time = scanned->when.time}))
      return false;
  }
  return true;
}

static bool finish(void *opaque) {
  const RecordScanner *scanner = &((DataSource *)opaque)->scanner;
  return attr_table_warn_of_several(&scanner->attrs, scanner->reader) &&
         (!scanner->late_mappings ||
          perf_reader_warn(scanner->reader,
                           "%" PRIu64 " mappings came long after their time, so samples in them may count as outside; "
                           "give the recording as a file, or as the text of `perf script --show-mmap-events`",
                           scanner->late_mappings));
}

const SourceFormat DATA_READER = {sizeof(DataSource), open_source, take_batch, parse_batch, finish,
                                  free_batches,       close_source};
