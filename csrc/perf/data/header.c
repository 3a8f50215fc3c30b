// Parses the parts of a perf.data file that are not records: the header, the events with their sample ids, and the list
// of build ids. It also checks that nothing but padding follows the recording.
//
// The header points to *sections* by offset and size. A file is read at those offsets. A pipe can only be read onwards,
// so there the input is buffered up to a section that lies ahead, and a section that has gone by is missing.
#include "perf/data/header.h"

#include <inttypes.h>

// A big-endian machine writes the magic number in this order.
#define SWAPPED_MAGIC "2ELIFREP"

enum {
  PIPE_HEADER_BYTES = 16,
  FILE_HEADER_BYTES = 104,
  FEATURES_OFFSET = 72, // The header ends in a bitmap of the feature sections that the file has.
  SECTION_BYTES = 16,   // An offset and a size.
  FEATURE_BUILD_IDS = 1 << 2,
  FEATURE_FOLDER = 1 << 24, // The records are in other files, as with `--threads`.
  MISC_BUILD_ID_HAS_SIZE = 1 << 15,
  // Thousands of events on thousands of processors stay below this size.
  MAX_SECTION_BYTES = 64 << 20,
};

typedef struct {
  uint64_t offset, size;
} DataSection;

// The header's size follows the magic number. Its zero bytes distinguish perf.data from a text profile whose first
// function's name starts with the same letters.
bool data_header_detect(const Input *input) {
  size_t size = count_min(input->size, PIPE_HEADER_BYTES);
  return size >= strlen(DATA_MAGIC) &&
         (!memcmp(input->bytes, DATA_MAGIC, 8) || !memcmp(input->bytes, SWAPPED_MAGIC, 8)) &&
         (size < PIPE_HEADER_BYTES || memchr(input->bytes, '\0', size));
}

bool data_header_has_parts(const Input *input) {
  return data_header_detect(input) && input->size >= FILE_HEADER_BYTES &&
         word_get(input->bytes + strlen(DATA_MAGIC)) >= FILE_HEADER_BYTES &&
         word_get(input->bytes + FEATURES_OFFSET) & FEATURE_FOLDER;
}

static DataSection take_section(ByteCursor *fields) {
  DataSection section = {.offset = wire_u64(fields)};
  section.size = wire_u64(fields);
  return section;
}

static ByteCursor cursor_of(const Bytes *bytes) { return cursor_over(bytes->items, bytes->count, false); }

// Copies a section to `out`, which stays empty if the section is too large or lies past the end or, in a pipe, if it
// has gone by or lies too far ahead.
static bool copy_section(const PerfReader *reader, DataSection section, Bytes *out) {
  const Input *input = reader->input;
  out->count = 0;
  uint64_t distance = count_subtract(count_sum(section.offset, section.size), input->offset);
  if (!section.size || section.size > MAX_SECTION_BYTES ||
      (!input->file_size && (section.offset < input->offset || distance > MAX_SECTION_BYTES)))
    return true;
  bool ok = perf_reader_peek(reader, section.offset, section.size, out);
  out->count = out->count == section.size ? out->count : 0;
  return ok;
}

static bool fail_section(const PerfReader *reader, DataSection section, const char *what) {
  return fail(reader->error,
              "%s: byte %" PRIu64 ": cannot read %s, of %" PRIu64 " bytes; the file is cut short or damaged",
              reader->input->name, section.offset, what, section.size);
}

// Each entry of the section is a perf_event_attr, followed by the place of the section that lists its sample ids.
static bool read_attrs(AttrTable *attrs, const PerfReader *reader, DataSection section, uint64_t entry_bytes) {
  Bytes entries = {0}, ids = {0};
  bool ok = copy_section(reader, section, &entries);
  if (ok && (!entries.count || entry_bytes < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || section.size % entry_bytes))
    ok = fail_section(reader, section, "the list of events");
  uint64_t all_ids = 0;
  for (size_t at = 0; ok && at < entries.count; at += entry_bytes) {
    ByteCursor entry = cursor_over(entries.items + at, entry_bytes, false);
    ByteCursor attr = wire_array(&entry, entry_bytes - SECTION_BYTES, 1);
    DataSection place = take_section(&entry);
    all_ids = count_sum(all_ids, place.size);
    ok = copy_section(reader, place, &ids) &&
         ((ids.count == place.size && all_ids <= MAX_SECTION_BYTES) || fail_section(reader, place, "an event's ids")) &&
         attr_table_add(attrs, attr, cursor_of(&ids), reader);
  }
  vec_free(&entries);
  vec_free(&ids);
  return ok;
}

BuildId data_header_id_field(ByteCursor *body, size_t size) {
  const uint8_t *bytes = cursor_take(body, BUILD_ID_BYTES);
  BuildId id = {.size = body->damaged ? 0 : count_min(size, BUILD_ID_BYTES)};
  if (id.size)
    memcpy(id.bytes, bytes, id.size);
  return id;
}

bool data_header_take_build_id(PerfReader *reader, uint16_t misc, ByteCursor body) {
  wire_u32(&body); // The process id is of no use.
  ByteCursor id_field = wire_array(&body, BUILD_ID_BYTES, 1);
  size_t size = wire_u32(&body) & UINT8_MAX;
  BuildId id = data_header_id_field(&id_field, misc & MISC_BUILD_ID_HAS_SIZE ? size : BUILD_ID_BYTES);
  return body.damaged ||
         mapped_files_add_build_id(&reader->files, (Span){(const char *)body.at, (const char *)body.end}, id) ||
         fail_memory(reader->error);
}

bool data_header_read_build_ids(DataHeader *header, PerfReader *reader) {
  if (!header->has_build_ids)
    return true;
  Bytes bytes = {0};
  bool ok = copy_section(reader, (DataSection){header->build_ids_entry, SECTION_BYTES}, &bytes);
  ByteCursor entry = cursor_of(&bytes);
  DataSection section = take_section(&entry);
  ok = ok && copy_section(reader, section, &bytes);
  ByteCursor list = cursor_of(&bytes);
  list.damaged = entry.damaged || bytes.count != section.size;
  while (ok && !list.damaged && list.at != list.end) {
    // Each entry starts with a record's header: 32 bits of type, 16 of `misc` and 16 of size.
    uint64_t word = wire_u64(&list);
    ByteCursor body = wire_array(&list, (word >> 48) - RECORD_HEADER_BYTES, 1);
    ok = list.damaged || data_header_take_build_id(reader, (uint16_t)(word >> 32), body);
  }
  vec_free(&bytes);
  header->has_build_ids = false;
  return ok && (!list.damaged ||
                perf_reader_warn(reader, "its build ids are cut off or damaged, so binaries are matched by name"));
}

bool data_header_take_attr(AttrTable *attrs, ByteCursor *body, const PerfReader *reader) {
  // The attr gives its own size in the upper half of its first word, and the sample ids follow it.
  uint64_t size = wire_u64(&(ByteCursor){body->at, .end = body->end}) >> 32;
  ByteCursor attr = wire_array(body, count_max(size, PERF_ATTR_SIZE_VER0), 1);
  return body->damaged || attr_table_add(attrs, attr, *body, reader);
}

// In pipe mode, `--tail-synthesize` puts even the events after the samples, which cannot be decoded without them. This
// function hops from record to record, and reads the first run of events if that comes after a sample.
static bool read_late_attrs(DataHeader *header, AttrTable *attrs, const PerfReader *reader) {
  Bytes bytes = {0};
  bool ok = true, has_samples = false;
  for (DataSection record = {PIPE_HEADER_BYTES, 0}; ok; record.offset += record.size) {
    ok = copy_section(reader, (DataSection){record.offset, RECORD_HEADER_BYTES}, &bytes);
    uint64_t word = ok && bytes.count ? word_get(bytes.items) : 0;
    uint32_t type = (uint32_t)word;
    record.size = word >> 48;
    // The search ends at an event that precedes all samples, which is the usual order, or after a run of late events.
    if (record.size < RECORD_HEADER_BYTES || (type == RECORD_HEADER_ATTR ? !has_samples : header->has_late_attrs))
      break;
    has_samples |= type == PERF_RECORD_SAMPLE || type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
    if (type != RECORD_HEADER_ATTR)
      continue;
    header->has_late_attrs = true;
    ok = copy_section(reader, record, &bytes);
    ByteCursor body = cursor_of(&bytes);
    wire_u64(&body); // Skips the record's header.
    ok = ok && data_header_take_attr(attrs, &body, reader);
  }
  vec_free(&bytes);
  return ok;
}

bool data_header_read(DataHeader *header, AttrTable *attrs, PerfReader *reader) {
  Input *input = reader->input;
  *header = (DataHeader){.records_end = UINT64_MAX};
  if (*input->bytes == *SWAPPED_MAGIC)
    return fail(reader->error, "%s: it was recorded on a big-endian machine; only x86-64 and AArch64 are supported",
                input->name);
  ByteCursor fields = {input->bytes + strlen(DATA_MAGIC), .end = input->bytes + input->size};
  uint64_t size = wire_u64(&fields);
  if (size == PIPE_HEADER_BYTES)
    return read_late_attrs(header, attrs, reader) && input_discard(input, size, reader->error);

  uint64_t entry_bytes = wire_u64(&fields);
  DataSection attr_section = take_section(&fields);
  DataSection records = take_section(&fields);
  take_section(&fields); // The section of event types is of no use.
  uint64_t features = wire_u64(&fields);
  if (input->size < FILE_HEADER_BYTES)
    return fail(reader->error, "%s: byte %zu: the file ends inside its header", input->name, input->size);
  if (size < FILE_HEADER_BYTES || records.offset < FILE_HEADER_BYTES)
    return fail(reader->error, "%s: byte 8: the header is damaged", input->name);

  header->has_parts = data_header_has_parts(input);
  header->was_killed = !records.size;
  if (records.size) {
    // After the records comes a table with the place of each feature section, in the order of their bits.
    // UINT64_MAX is kept to mean that the end is unknown.
    header->records_end = count_min(count_sum(records.offset, records.size), UINT64_MAX - 1);
    size_t earlier = (size_t)__builtin_popcountll(features & (FEATURE_BUILD_IDS - 1));
    header->build_ids_entry = count_sum(header->records_end, earlier * SECTION_BYTES);
    header->has_build_ids = features & FEATURE_BUILD_IDS;
    for (size_t at = FEATURES_OFFSET; at < FILE_HEADER_BYTES; at += sizeof features)
      header->feature_count += (size_t)__builtin_popcountll(word_get(input->bytes + at));
    header->attrs_end = count_sum(attr_section.offset, attr_section.size);
  }
  return read_attrs(attrs, reader, attr_section, entry_bytes) &&
         (!input->file_size || data_header_read_build_ids(header, reader)) &&
         input_discard(input, records.offset, reader->error);
}

// Sets `end` to the offset after the last section, or to UINT64_MAX if the file stops before the table of feature
// sections.
static bool find_end(const DataHeader *header, const PerfReader *reader, uint64_t *end) {
  DataSection table = {header->records_end, header->feature_count * SECTION_BYTES};
  Bytes bytes = {0};
  bool ok = copy_section(reader, table, &bytes);
  *end = bytes.count == table.size ? count_max(count_sum(table.offset, table.size), header->attrs_end) : UINT64_MAX;
  for (ByteCursor entries = cursor_of(&bytes); ok && entries.at != entries.end;) {
    DataSection section = take_section(&entries);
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

bool data_header_fail_second(const PerfReader *reader, uint64_t offset) {
  return fail(reader->error,
              "%s: byte %" PRIu64 ": a second recording starts here; recordings cannot be joined with `cat`, so give "
              "each as a file of its own",
              reader->input->name, offset);
}

// Files that were joined with `cat` would otherwise silently give only the first one's samples.
bool data_header_check_end(const DataHeader *header, PerfReader *reader) {
  Input *input = reader->input;
  uint64_t end;
  if (!find_end(header, reader, &end))
    return false;
  if (end == UINT64_MAX)
    return true;
  if (!input_discard(input, count_subtract(end, input->offset), reader->error) ||
      !input_fill(input, strlen(DATA_MAGIC), reader->error))
    return false;
  if (input->size >= strlen(DATA_MAGIC) && !memcmp(input->bytes, DATA_MAGIC, strlen(DATA_MAGIC)))
    return data_header_fail_second(reader, end);
  return skip_padding(input, reader->error) &&
         (!input->size ||
          perf_reader_warn(reader, "byte %" PRIu64 ": the recording ends here, and the rest of the file is left out",
                           end));
}
