// Reads the file of gperftools' CPU profiler, which samples one process from a timer's signal, and so needs no
// permission. The file is 64-bit words, and then text:
//
//   0 3 0 PERIOD 0            The header. The period is in microseconds.
//   COUNT DEPTH ADDRESS...    A record: the sampled address, and then return addresses. A stack may have several.
//   0 1 0                     The trailer.
//   START-END r-xp OFFSET ... The process's mappings when the profiler stopped, as in /proc/self/maps.
//
// The profiler leaves out the frames of its signal handler. It mostly unwinds with libunwind, so that a stack is
// complete even in a prologue, and in code that has no frame pointers. The sampler of `preinline record` (preload/)
// writes this format too, and adds the line `stacks=frame-pointers` to the text if it follows those instead. It
// also puts a line `build-id=HEX` before the mapping of each file that has one. And each of its records ends with the
// thread's registers, which it announces by their mask (base/registers.h) in the header's last word.
#include "perf/profiler/gperftools.h"

#include <ctype.h>
#include <limits.h>

#include "io/cursor.h"
#include "perf/common/moved_code.h"
#include "perf/common/scan.h"
#include "perf/profiler/profiler.h"

static const size_t WORD = sizeof(uint64_t), HEADER_BYTES = 5 * sizeof(uint64_t);

// The kernel allows a process 65,530 mappings by default, whose text is far shorter than this.
enum { MAX_MAPS_BYTES = 256 << 20 };

typedef struct {
  ProfilerSource base;
  uint64_t period; // In nanoseconds.
  uint64_t register_mask;
  AddressSpace space;
  AddressSpace nameless; // The executable memory to which the program may have moved its code (moved_code.h).
  bool has_program, has_copies;
  bool follows_frame_pointers; // The file says that its stacks were not unwound.
} GperftoolsSource;

bool gperftools_detect(const Input *input) {
  const uint8_t *header = input->bytes;
  return input->size >= 3 * WORD && !word_get(header) && word_get(header + WORD) == 3 && !word_get(header + 2 * WORD);
}

// The profiler keeps its busiest stacks in memory until it stops, so the records of an unfinished file are a biased
// part of the samples, and nothing says which files their addresses lie in.
static bool fail_as_unfinished(const PerfReader *reader) {
  return profiler_fail(reader->error, reader->input, reader->input->file_size,
                       "gperftools' profile is cut short, as when the program is killed or calls _exit; record again, "
                       "and let the program exit, or stop the profiler with CPUPROFILESIGNAL");
}

static bool read_header(GperftoolsSource *source, Bytes *buffer) {
  PerfReader *reader = source->base.reader;
  if (!perf_reader_peek(reader, 0, HEADER_BYTES, buffer))
    return false;
  if (buffer->count < HEADER_BYTES)
    return fail_as_unfinished(reader);
  source->register_mask = word_get(buffer->items + 4 * WORD) == NEEDED_REGISTERS ? NEEDED_REGISTERS : 0;
  // The profiler takes at least one sample a second.
  uint64_t microseconds = word_get(buffer->items + 3 * WORD);
  source->period = microseconds * 1000;
  return (microseconds && microseconds <= 1000000) ||
         profiler_fail(reader->error, reader->input, 3 * WORD,
                       "gperftools' profile is damaged: its period is %" PRIu64 " microseconds; record again",
                       microseconds);
}

// Goes from record to record, and sets `end` to the offset after the trailer.
static bool scan_records(GperftoolsSource *source, Bytes *buffer, uint64_t *end) {
  PerfReader *reader = source->base.reader;
  buffer->count = 0;
  for (uint64_t offset = HEADER_BYTES, buffered = offset;; offset = *end) {
    // Both a record and the trailer have at least three words.
    if (offset + 3 * WORD > buffered + buffer->count) {
      buffered = offset;
      if (!perf_reader_peek(reader, offset, BATCH_BYTES, buffer))
        return false;
      if (buffer->count < 3 * WORD)
        return fail_as_unfinished(reader);
    }
    const uint8_t *record = buffer->items + (offset - buffered);
    uint64_t count = word_get(record), depth = word_get(record + WORD);
    *end = offset + (2 + depth) * WORD;
    if (!count && depth == 1 && !word_get(record + 2 * WORD))
      return true;
    *end += registers_bytes(source->register_mask);
    if (!count || count > UINT32_MAX || !depth || depth > MAX_STACK_DEPTH)
      return profiler_fail(reader->error, reader->input, offset,
                           "gperftools' profile is damaged: a record has a count of %" PRIu64 " and %" PRIu64
                           " frames; record again, with a file for each process",
                           count, depth);
    if (!profiler_add_sample(&source->base, offset, *end))
      return false;
  }
}

// Parses `START-END PERMISSIONS OFFSET DEVICE INODE PATH`. Fails if the line is anything else, or if the memory is not
// executable. The path may have spaces, and anonymous memory gets the name that perf gives it.
static bool parse_mapping(Span line, MmapEvent *event) {
  Mapping *mapping = &event->mapping;
  if (!take_hex(&line, &mapping->start) || !take_text(&line, "-") || !take_hex(&line, &mapping->end))
    return false;
  Span permissions, offset, device, inode;
  Span *const words[] = {&permissions, &offset, &device, &inode};
  for (size_t i = 0; i < sizeof words / sizeof(Span *); i++) {
    take_blanks(&line);
    *words[i] = take_word(&line);
  }
  take_blanks(&line);
  event->path = span_length(line) ? line : span_of("//anon");
  return span_find(permissions, "x") && take_hex(&offset, &mapping->offset) && mapping->start < mapping->end;
}

// A line `build=PATH` defines `$build` for the paths that follow. This function replaces that word at the start of a
// path, with the result in `text`. Returns false when memory runs out.
static bool expand_build(Span *path, Span build, Text *text) {
  Span rest = *path;
  if (!span_length(build) || !take_text(&rest, "$build") ||
      (span_length(rest) && (isalnum((unsigned char)*rest.at) || *rest.at == '_')))
    return true;
  text->count = 0;
  if (!vec_append(text, build.at, count_min(span_length(build), PATH_MAX)) ||
      !vec_append(text, rest.at, span_length(rest)))
    return false;
  *path = (Span){text->items, text->items + text->count};
  return true;
}

// Returns false when memory runs out.
static bool add_mapping(GperftoolsSource *source, MmapEvent *event) {
  if (!mapped_files_identify(&source->base.reader->files, event))
    return false;
  source->has_program |= event->is_program;
  return address_space_map(&source->space, event->mapping) &&
         (!event->may_be_copy || vec_push(&source->nameless, event->mapping));
}

// Adds the mappings that the text lists, and ignores its other lines, as the format asks. Returns false when memory
// runs out.
static bool add_mappings(GperftoolsSource *source, Span text) {
  Span build = span_of("");
  Text expanded = {0};
  BuildId next_id = {0};
  bool ok = true;
  while (ok && span_length(text)) {
    Span line = take_line(&text);
    MmapEvent event = {.pid = PROFILER_PID, .id = next_id};
    next_id = (BuildId){0};
    take_blanks(&line);
    if (take_text(&line, "build="))
      build = line;
    else if (take_text(&line, "build-id="))
      next_id = take_build_id(&line);
    else if (span_equals(line, span_of("stacks=frame-pointers")))
      source->follows_frame_pointers = true;
    else if (parse_mapping(line, &event))
      ok = expand_build(&event.path, build, &expanded) && add_mapping(source, &event);
  }
  vec_free(&expanded);
  for (size_t i = 0; ok && i < source->nameless.count; i++) {
    Mapping copy =
        moved_code_find(source->base.reader->options, &source->space, source->has_program, &source->nameless.items[i]);
    source->has_copies |= copy.kind == MAPPING_COPY;
    ok = copy.kind != MAPPING_COPY || address_space_map(&source->space, copy);
  }
  return ok;
}

static bool read_mappings(GperftoolsSource *source, Bytes *buffer, uint64_t offset) {
  PerfReader *reader = source->base.reader;
  if (!perf_reader_peek(reader, offset, MAX_MAPS_BYTES, buffer))
    return false;
  Span text = span_of_bytes(buffer);
  size_t length = strnlen(text.at, buffer->count);
  if (length < buffer->count || length == MAX_MAPS_BYTES)
    return profiler_fail(reader->error, reader->input, offset + length,
                         "more data follows the end of gperftools' profile; give each profile as a file of its own");
  if (!length)
    return profiler_fail(reader->error, reader->input, offset,
                         "gperftools' profile lists no mappings; record again, where /proc is mounted");
  if (!span_ends_with(text, "\n"))
    return fail_as_unfinished(reader);
  return add_mappings(source, text) || fail_memory(reader->error);
}

static bool open_source(void *opaque, PerfReader *reader) {
  GperftoolsSource *source = opaque;
  Bytes buffer = {0};
  uint64_t records_end = 0;
  reader->facts->stack_limit = GPERFTOOLS_STACK_LIMIT;
  bool ok = profiler_open(&source->base, reader) && read_header(source, &buffer) &&
            scan_records(source, &buffer, &records_end) && read_mappings(source, &buffer, records_end);
  vec_free(&buffer);
  return ok;
}

// Reads a record's frames into `stack`, and returns their number. Old versions of the profiler give the sampled address
// twice. The repeat is dropped wherever it occurs, as pprof does, so that a file gives the same profile after pprof has
// converted it. That takes one level from a recursive call which has just returned.
static size_t read_stack(ByteCursor *record, uint64_t *stack) {
  uint64_t frames = count_min(cursor_fixed(record, WORD), MAX_STACK_DEPTH);
  size_t depth = 0;
  for (size_t i = 0; i < frames; i++) {
    stack[depth] = cursor_fixed(record, WORD);
    depth += i != 1 || stack[1] != stack[0];
  }
  return depth;
}

static bool parse_batch(PerfWorker *worker) {
  const GperftoolsSource *source = worker->reader->source;
  ProfilerBatch *batch = worker->batch;
  size_t size = batch->range.end - batch->range.start;
  if (!vec_reserve(&batch->bytes, size))
    return fail_memory(&worker->error);
  if (!input_copy_at(worker->reader->input, batch->range.start, batch->bytes.items, size, &worker->error))
    return false;
  PerfSample sample = {.stack = worker->stack,
                       .period = source->period,
                       .unit = PERIOD_NANOSECONDS,
                       .space = &source->space,
                       .is_unwound = !source->follows_frame_pointers,
                       .may_be_in_copy = source->has_copies};
  for (ByteCursor records = cursor_over(batch->bytes.items, size, false); cursor_left(records);) {
    sample.count = cursor_fixed(&records, WORD);
    sample.depth = read_stack(&records, worker->stack);
    sample.address = worker->stack[0];
    sample.registers = (Registers){source->register_mask, records.at};
    cursor_take(&records, registers_bytes(source->register_mask));
    // The first pass found these records whole.
    if (records.damaged || !sample.count)
      return fail(&worker->error, "%s: " INPUT_CHANGED, worker->reader->input->name);
    if (!perf_worker_deliver(worker, &sample, (SampleOrigin){.pid = PROFILER_PID}))
      return false;
  }
  return true;
}

static void close_source(void *opaque) {
  GperftoolsSource *source = opaque;
  vec_free(&source->base.batches);
  vec_free(&source->space);
  vec_free(&source->nameless);
}

const SourceFormat GPERFTOOLS_READER = {sizeof(GperftoolsSource), open_source,         profiler_take_batch, parse_batch,
                                        profiler_finish,          profiler_free_batch, close_source};
