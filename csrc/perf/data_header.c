#include "perf/data_header.h"

#include <inttypes.h>

#define SWAPPED_MAGIC "2ELIFREP"

enum {
  PIPE_HEADER_BYTES = 16,
  FILE_HEADER_BYTES = 104,
  FEATURES_OFFSET = 72,
  SECTION_BYTES = 16,
  FEATURE_BUILD_IDS = 1 << 2,
  FEATURE_FOLDER = 1 << 24,
  MISC_BUILD_ID_HAS_SIZE = 1 << 15,
  // Thousands of events on thousands of processors stay below it.
  MAX_SECTION_BYTES = 64 << 20,
};

typedef struct {
  uint64_t offset, size;
} Section;

// The magic number is followed by a small one, which tells it from a profile whose first name starts the same way.
bool data_header_detect(const Input *input) {
  size_t size = count_min(input->size, PIPE_HEADER_BYTES);
  return size >= strlen(DATA_MAGIC) &&
         (!memcmp(input->bytes, DATA_MAGIC, 8) || !memcmp(input->bytes, SWAPPED_MAGIC, 8)) &&
         (size < PIPE_HEADER_BYTES || memchr(input->bytes, '\0', size));
}

bool recording_has_parts(const Input *input) {
  return data_header_detect(input) && input->size >= FILE_HEADER_BYTES &&
         word_get(input->bytes + strlen(DATA_MAGIC)) >= FILE_HEADER_BYTES &&
         word_get(input->bytes + FEATURES_OFFSET) & FEATURE_FOLDER;
}

static Section take_section(Fields *fields) {
  Section section = {.offset = fields_word(fields)};
  section.size = fields_word(fields);
  return section;
}

static Fields fields_of(const Bytes *bytes) {
  return bytes->count ? (Fields){bytes->items, bytes->items + bytes->count, false} : (Fields){0};
}

// Leaves `out` empty if the section is not within reach: past the end, or behind us in a pipe.
static bool copy_section(const Reading *reading, Section section, Bytes *out) {
  Input *input = reading->input;
  out->count = 0;
  uint64_t end = count_sum(section.offset, section.size);
  if (!section.size || section.size > MAX_SECTION_BYTES)
    return true;
  if (input->file_size) {
    if (end > input->file_size)
      return true;
    if (!vec_reserve(out, section.size))
      return fail_memory(reading->error);
    out->count = section.size;
    return input_copy_at(input, section.offset, out->items, section.size, reading->error);
  }
  if (section.offset < input->offset || end - input->offset > MAX_SECTION_BYTES)
    return true;
  return input_fill(input, end - input->offset, reading->error) &&
         (end - input->offset > input->size ||
          vec_append(out, input->bytes + (section.offset - input->offset), section.size) ||
          fail_memory(reading->error));
}

static bool fail_section(const Reading *reading, Section section, const char *what) {
  return fail(reading->error,
              "%s: byte %" PRIu64 ": cannot read %s, of %" PRIu64 " bytes; the file is cut short or damaged",
              reading->input->name, section.offset, what, section.size);
}

static bool read_events(Events *events, const Reading *reading, Section section, uint64_t entry_bytes) {
  Bytes entries = {0}, ids = {0};
  bool ok = copy_section(reading, section, &entries);
  if (ok && (!entries.count || entry_bytes < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || section.size % entry_bytes))
    ok = fail_section(reading, section, "the list of events");
  uint64_t all_ids = 0;
  for (size_t at = 0; ok && at < entries.count; at += entry_bytes) {
    Fields attribute = {entries.items + at, entries.items + at + entry_bytes - SECTION_BYTES, false};
    Section place = take_section(&(Fields){attribute.end, attribute.end + SECTION_BYTES, false});
    all_ids = count_sum(all_ids, place.size);
    ok =
        copy_section(reading, place, &ids) &&
        ((ids.count == place.size && all_ids <= MAX_SECTION_BYTES) || fail_section(reading, place, "an event's ids")) &&
        events_add(events, attribute, fields_of(&ids), reading);
  }
  vec_free(&entries);
  vec_free(&ids);
  return ok;
}

BuildId data_build_id(Fields *body, size_t size) {
  const uint8_t *bytes = fields_take(body, BUILD_ID_BYTES, 1);
  BuildId id = {.size = body->is_short ? 0 : count_min(size, BUILD_ID_BYTES)};
  if (id.size)
    memcpy(id.bytes, bytes, id.size);
  return id;
}

bool data_list_build_id(Reading *reading, uint16_t misc, Fields body) {
  fields_half(&body); // A process.
  Fields id_field = body;
  fields_take(&body, BUILD_ID_BYTES, 1);
  size_t size = fields_half(&body) & UINT8_MAX;
  BuildId id = data_build_id(&id_field, misc & MISC_BUILD_ID_HAS_SIZE ? size : BUILD_ID_BYTES);
  return body.is_short ||
         mapped_files_list(&reading->files, (Span){(const char *)body.at, (const char *)body.end}, id) ||
         fail_memory(reading->error);
}

static bool read_build_ids(DataHeader *header, Reading *reading) {
  Bytes bytes = {0};
  bool ok = copy_section(reading, (Section){header->build_ids_entry, SECTION_BYTES}, &bytes);
  Fields entry = fields_of(&bytes);
  Section section = take_section(&entry);
  ok = ok && copy_section(reading, section, &bytes);
  Fields list = fields_of(&bytes);
  list.is_short = entry.is_short || bytes.count != section.size;
  while (ok && !list.is_short && list.at != list.end) {
    fields_half(&list);
    uint16_t misc = (uint16_t)fields_number(&list, sizeof misc);
    uint64_t size = fields_number(&list, sizeof misc) - RECORD_HEADER_BYTES;
    const uint8_t *body = fields_take(&list, size, 1);
    ok = list.is_short || data_list_build_id(reading, misc, (Fields){body, list.at, false});
  }
  vec_free(&bytes);
  header->has_build_ids = false;
  return ok && (!list.is_short ||
                reading_warn(reading, "its build ids are cut off or damaged, so binaries are matched by name"));
}

bool data_take_attribute(Events *events, Fields *body, const Reading *reading) {
  Fields attribute = *body;
  fields_half(&attribute);
  uint32_t size = fields_half(&attribute);
  attribute.at = fields_take(body, count_max(size, PERF_ATTR_SIZE_VER0), 1);
  attribute.end = body->at;
  return body->is_short || events_add(events, attribute, *body, reading);
}

// In the form for pipes, `--tail-synthesize` puts even the events after the samples, which mean nothing without them.
static bool read_late_events(DataHeader *header, Events *events, const Reading *reading) {
  Bytes bytes = {0};
  bool ok = true, has_samples = false;
  for (Section record = {PIPE_HEADER_BYTES, 0}; ok; record.offset += record.size) {
    ok = copy_section(reading, (Section){record.offset, RECORD_HEADER_BYTES}, &bytes);
    uint64_t word = ok && bytes.count ? word_get(bytes.items) : 0;
    uint32_t type = (uint32_t)word;
    record.size = word >> 48;
    if (record.size < RECORD_HEADER_BYTES || (type == RECORD_ATTR ? !has_samples : header->has_late_events))
      break;
    has_samples |= type == PERF_RECORD_SAMPLE || type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
    if (type != RECORD_ATTR)
      continue;
    header->has_late_events = true;
    ok = copy_section(reading, record, &bytes);
    Fields body = fields_of(&bytes);
    fields_word(&body);
    ok = ok && data_take_attribute(events, &body, reading);
  }
  vec_free(&bytes);
  return ok;
}

bool data_header_read(DataHeader *header, Events *events, Reading *reading) {
  Input *input = reading->input;
  *header = (DataHeader){.records_end = UINT64_MAX};
  if (*input->bytes == *SWAPPED_MAGIC)
    return fail(reading->error, "%s: it was recorded on a big-endian machine; only x86-64 and AArch64 are supported",
                input->name);
  Fields fields = {input->bytes + strlen(DATA_MAGIC), input->bytes + input->size, false};
  uint64_t size = fields_word(&fields);
  if (size == PIPE_HEADER_BYTES)
    return read_late_events(header, events, reading) && input_discard(input, size, reading->error);

  uint64_t entry_bytes = fields_word(&fields);
  Section attributes = take_section(&fields);
  Section records = take_section(&fields);
  take_section(&fields);
  uint64_t features = fields_word(&fields);
  if (input->size < FILE_HEADER_BYTES)
    return fail(reading->error, "%s: byte %zu: the file ends inside its header", input->name, input->size);
  if (size < FILE_HEADER_BYTES || records.offset < FILE_HEADER_BYTES)
    return fail(reading->error, "%s: byte 8: the header is damaged", input->name);

  header->has_parts = recording_has_parts(input);
  header->was_killed = !records.size;
  if (records.size) {
    // An entry follows the records for each feature.
    header->records_end = count_min(count_sum(records.offset, records.size), UINT64_MAX - 1);
    size_t earlier = (size_t)__builtin_popcountll(features & (FEATURE_BUILD_IDS - 1));
    header->build_ids_entry = count_sum(header->records_end, earlier * SECTION_BYTES);
    header->has_build_ids = features & FEATURE_BUILD_IDS;
    for (size_t at = FEATURES_OFFSET; at < FILE_HEADER_BYTES; at += sizeof features)
      header->feature_count += (size_t)__builtin_popcountll(word_get(input->bytes + at));
    header->attributes_end = count_sum(attributes.offset, attributes.size);
  }
  return read_events(events, reading, attributes, entry_bytes) &&
         (!input->file_size || data_header_finish(header, reading)) &&
         input_discard(input, records.offset, reading->error);
}

// Where the last of the header's sections ends, or UINT64_MAX if the file stops before saying so.
static bool find_end(const DataHeader *header, const Reading *reading, uint64_t *end) {
  Section table = {header->records_end, header->feature_count * SECTION_BYTES};
  Bytes bytes = {0};
  bool ok = copy_section(reading, table, &bytes);
  *end =
      bytes.count == table.size ? count_max(count_sum(table.offset, table.size), header->attributes_end) : UINT64_MAX;
  for (Fields entries = fields_of(&bytes); ok && entries.at != entries.end;) {
    Section section = take_section(&entries);
    *end = count_max(*end, count_sum(section.offset, section.size));
  }
  vec_free(&bytes);
  return ok;
}

// Some versions of perf leave 4 or 8 spare bytes after the last section, and copying in blocks adds zeros.
static bool skip_padding(Input *input, Error *error) {
  for (size_t spare = 1; spare;) {
    if (!input_fill(input, BATCH_BYTES, error))
      return false;
    spare = input->size == sizeof(uint32_t) || input->size == sizeof(uint64_t) ? input->size : 0;
    while (spare < input->size && !input->bytes[spare])
      spare++;
    input_skip(input, spare);
  }
  return true;
}

bool data_header_check_end(const DataHeader *header, Reading *reading) {
  Input *input = reading->input;
  uint64_t end;
  if (!find_end(header, reading, &end))
    return false;
  if (end == UINT64_MAX)
    return true;
  if (!input_discard(input, count_subtract(end, input->offset), reading->error) ||
      !input_fill(input, strlen(DATA_MAGIC), reading->error) ||
      (input->size >= strlen(DATA_MAGIC) && !data_refuse_second(reading, input->bytes, end)) ||
      !skip_padding(input, reading->error))
    return false;
  return !input->size ||
         reading_warn(reading, "byte %" PRIu64 ": the recording ends here, and the rest of the file is left out", end);
}

bool data_header_finish(DataHeader *header, Reading *reading) {
  return !header->has_build_ids || read_build_ids(header, reading);
}
