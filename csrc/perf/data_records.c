#include "perf/data_records.h"

#include <inttypes.h>

#include "perf/data_header.h"

enum { MISC_MMAP_HAS_BUILD_ID = 1 << 14, PROTECTION_EXECUTE = 4 };

typedef struct {
  uint32_t type;
  uint16_t misc;
  Fields body;
} Record;

static bool expect(RecordScanner *scanner, const Record *record, Change change) {
  change.moment = (Moment){events_time_of(&scanner->events, record->body, scanner->latest_time), scanner->records};
  scanner->latest_time = count_max(scanner->latest_time, change.moment.time);
  // The mappings that perf lists itself have the time 0. They are late only if samples have gone without them.
  scanner->late_mappings += change.mapping.kind == MAPPING_WANTED &&
                            (change.moment.time ? change.moment.time < scanner->handed_time : scanner->missed_mappings);
  return processes_expect(&scanner->processes, change) || fail_memory(scanner->reading->error);
}

static bool scan_mapping(RecordScanner *scanner, const Record *record, Fields *body) {
  Change change = {.kind = CHANGE_MAP, .pid = (uint32_t)fields_word(body)};
  Mapping *mapping = &change.mapping;
  mapping->start = fields_word(body);
  mapping->end = count_sum(mapping->start, fields_word(body));
  mapping->offset = fields_word(body);
  BuildId id = {0};
  bool is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
  if (record->type == PERF_RECORD_MMAP2) {
    size_t size = fields_half(body) & UINT8_MAX;
    id = data_build_id(body, record->misc & MISC_MMAP_HAS_BUILD_ID ? size : 0);
    uint32_t protection = (uint32_t)fields_word(body);
    is_code &= !protection || protection & PROTECTION_EXECUTE;
  }
  if (body->is_short || !is_code || mapping->start == mapping->end)
    return true;
  Span path = {(const char *)body->at, (const char *)body->at + strnlen((const char *)body->at, body->end - body->at)};
  Reading *reading = scanner->reading;
  Origin origin = {change.pid, events_time_of(&scanner->events, record->body, 0)};
  if (!mapped_files_identify(&reading->files, path, id, origin, mapping))
    return fail_memory(reading->error);
  if (change.pid == KERNEL_PID)
    return mapping->kind == MAPPING_UNRELATED || processes_share(&scanner->processes, *mapping) ||
           fail_memory(reading->error);
  change.may_be_copy = mapping->kind == MAPPING_UNRELATED && mapped_path_may_be_copy(path);
  change.is_program = mapped_path_is_program(path) && !change.may_be_copy;
  return expect(scanner, record, change);
}

static bool scan_fork(RecordScanner *scanner, const Record *record, Change change) {
  MappedFiles *files = &scanner->reading->files;
  uint64_t key = change.pid + UINT64_C(1), time = events_time_of(&scanner->events, record->body, UINT64_MAX);
  return ((map_put(&files->parents, key, change.parent) && map_put(&files->birth_times, key, time)) ||
          fail_memory(scanner->reading->error)) &&
         expect(scanner, record, change);
}

static bool scan_change(RecordScanner *scanner, const Record *record, Fields *body) {
  Change change = {.kind = CHANGE_FORK};
  uint64_t lost = 0;
  switch (record->type) {
  case PERF_RECORD_MMAP:
  case PERF_RECORD_MMAP2:
    return scan_mapping(scanner, record, body);
  case PERF_RECORD_FORK:
    change.pid = fields_half(body);
    change.parent = fields_half(body);
    // A new thread has its process's id. A process that perf found running has its mappings listed instead.
    return change.pid == change.parent || record->misc & PERF_RECORD_MISC_FORK_EXEC ||
           scan_fork(scanner, record, change);
  case PERF_RECORD_COMM:
    change = (Change){.kind = CHANGE_EXEC, .pid = fields_half(body)};
    return !(record->misc & PERF_RECORD_MISC_COMM_EXEC) || expect(scanner, record, change);
  case PERF_RECORD_LOST:
    fields_word(body);
    lost = fields_word(body);
    scanner->reading->facts->lost = count_sum(scanner->reading->facts->lost, lost);
    return true;
  case PERF_RECORD_LOST_SAMPLES:
    lost = fields_word(body);
    // At its end, perf sums up the losses that it has already recorded, in records with no time.
    if (events_time_of(&scanner->events, record->body, 1))
      scanner->reading->facts->lost = count_sum(scanner->reading->facts->lost, lost);
    return true;
  case RECORD_BUILD_ID:
    return data_list_build_id(scanner->reading, record->misc, *body);
  default:
    return true;
  }
}

static bool scan_deferred_chain(RecordScanner *scanner, const Record *record, Fields *body) {
  uint64_t cookie = fields_word(body);
  Fields frames = {.at = fields_take(body, fields_word(body), sizeof cookie)};
  frames.end = body->at;
  const PerfEvent *event = scanner->events.list.items;
  bool has_thread = event && event->layout.sample_type & PERF_SAMPLE_TID;
  uint32_t thread = has_thread ? (uint32_t)(fields_word(&(Fields){body->at, body->end, false}) >> 32) : 0;
  return body->is_short ||
         deferred_add(&scanner->chains, deferred_key(thread, cookie),
                      events_time_of(&scanner->events, record->body, UINT64_MAX), frames) ||
         fail_memory(scanner->reading->error);
}

static bool note_deferral(DataBatch *batch, const EventLayout *layout, Fields body) {
  uint32_t thread;
  uint64_t cookie;
  return !event_find_cookie(layout, body, &thread, &cookie) ||
         vec_push(&batch->deferrals, (Deferral){.key = deferred_key(thread, cookie), .sample = batch->samples.count});
}

static bool scan_sample(RecordScanner *scanner, DataBatch *batch, const Record *record, Hand *hand) {
  Reading *reading = scanner->reading;
  Fields body = record->body;
  SamplePlace place = {.body = (uint32_t)(body.at - batch->bytes.items), .body_size = (uint32_t)(body.end - body.at)};
  PerfEvent *event = events_find(&scanner->events, body);
  if (!event) {
    hand->unread.malformed++;
    hand_note_damage(hand, batch->offset + (batch->is_inflated ? 0 : place.body - RECORD_HEADER_BYTES));
    return true;
  }
  event_place_sample(&event->layout, body, &place.pid, &place.moment.time);
  scanner->latest_time = count_max(scanner->latest_time, place.moment.time);
  if (reading->options->pid && place.pid != reading->options->pid) {
    hand->unread.other_process++;
    return true;
  }
  event->samples++;
  if (event->layout.sample_type & PERF_SAMPLE_BRANCH_STACK && !events_outrank(&scanner->events, &event->layout) &&
      !reading_begin(reading, event->layout.has_stacks))
    return false;
  if (event->layout.defers_stacks && !note_deferral(batch, &event->layout, body))
    return fail_memory(reading->error);
  place.is_in_user_mode = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
  place.moment.record = scanner->records;
  place.event = (uint32_t)(event - scanner->events.list.items);
  batch->latest_time = count_max(batch->latest_time, place.moment.time);
  return vec_push(&batch->samples, place) || fail_memory(reading->error);
}

static bool scan_record(RecordScanner *scanner, RecordStream *stream, const Record *record, Fields *body, Hand *hand) {
  switch (record->type) {
  case PERF_RECORD_SAMPLE:
    return scanner->ignores_samples || scan_sample(scanner, stream->batch, record, hand);
  case RECORD_CALLCHAIN_DEFERRED:
    return scanner->ignores_samples || scan_deferred_chain(scanner, record, body);
  case RECORD_ATTR:
    return scanner->ignores_events || data_take_attribute(&scanner->events, body, scanner->reading);
  case RECORD_FINISHED_ROUND:
    // Every buffer has been emptied once more, so all that was in one at the previous round has come.
    if (!scanner->ignores_samples)
      scanner->complete_time = count_max(scanner->complete_time, scanner->previous_round_time);
    scanner->previous_round_time = scanner->latest_time;
    return true;
  case RECORD_TRACING_DATA:
    stream->skipping = fields_half(body);
    return true;
  case RECORD_AUXTRACE:
    scanner->reading->facts->has_trace = true;
    stream->skipping = fields_word(body);
    return true;
  case RECORD_COMPRESSED:
  case RECORD_COMPRESSED2: {
    uint64_t size = record->type == RECORD_COMPRESSED ? (uint64_t)(body->end - body->at) : fields_word(body);
    stream->packed.at = fields_take(body, size, 1);
    stream->packed.end = body->at;
    body->is_short |= stream->batch->is_inflated;
    return true;
  }
  default:
    return scanner->ignores_changes || scanner->records <= scanner->known_records || scan_change(scanner, record, body);
  }
}

static bool fail_record(const RecordScanner *scanner, const RecordStream *stream, const Record *record, size_t size) {
  const DataBatch *batch = stream->batch;
  return fail(scanner->reading->error,
              "%s: byte %" PRIu64 ": the file is damaged: %s record of type %" PRIu32 " cannot have %zu bytes",
              scanner->reading->input->name, batch->offset + (batch->is_inflated ? 0 : stream->scanned),
              batch->is_inflated ? "a compressed" : "this", record->type, size);
}

bool records_scan(RecordScanner *scanner, RecordStream *stream, Hand *hand) {
  const Bytes *bytes = &stream->batch->bytes;
  while (stream->packed.at == stream->packed.end) {
    size_t skipped = count_min(stream->skipping, bytes->count - stream->scanned);
    stream->scanned += skipped;
    stream->skipping -= skipped;
    size_t left = bytes->count - stream->scanned;
    if (left < RECORD_HEADER_BYTES)
      break;
    const uint8_t *start = bytes->items + stream->scanned;
    uint64_t header = word_get(start);
    if (!data_refuse_second(scanner->reading, start, stream->batch->offset + stream->scanned))
      return false;
    size_t size = header >> 48;
    if (size > left || (stream->met_zeros = !header))
      break;
    Record record = {(uint32_t)header, (uint16_t)(header >> 32), {start + RECORD_HEADER_BYTES, start + size, false}};
    if (size < RECORD_HEADER_BYTES)
      return fail_record(scanner, stream, &record, size);
    scanner->records++;
    Fields body = record.body;
    if (!scan_record(scanner, stream, &record, &body, hand))
      return false;
    if (body.is_short)
      return fail_record(scanner, stream, &record, size);
    stream->scanned += size;
  }
  return true;
}
