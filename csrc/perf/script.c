// Cuts the text of `perf script` into batches, and follows its mappings.
#include <inttypes.h>

#include "base/number.h"
#include "perf/script_batch.h"
#include "perf/script_lines.h"
#include "perf/script_quick.h"

// The longest stack with its symbols, and the longest list of branches, are far shorter.
enum { MAX_SAMPLE_BYTES = 16 << 20 };

// A sample is taken a few instructions after its newest branch.
enum { NEAR_BYTES = 4096 };

// What the first samples show about the whole text.
typedef struct {
  bool has_branches, has_stacks;
  size_t address_votes, offset_votes;
} Survey;

// A mapping of any file.
typedef struct {
  uint64_t start, end;
  uint32_t pid;
  bool is_wanted;
} Claim;

typedef struct {
  Reading *reading;
  VEC(Claim) claims;
  Bytes unfinished; // The start of a sample.
  PlacedMappings mappings;
  Survey survey;
  Hand surveyor;
  bool is_surveyed;
} ScriptSource;

static Span line_from(const char *at, const char *end) {
  const char *line_feed = memchr(at, '\n', (size_t)(end - at));
  return (Span){at, line_feed ? line_feed : end};
}

// A profile starts with a line such as `main:100:1`.
static bool is_profile_header(Span line) {
  line = span_trim((Span){line.at, line.end - (line.end > line.at && line.end[-1] == '\r')});
  for (int i = 0; i < 2; i++) {
    const char *end = line.end;
    while (line.end > line.at && is_digit(line.end[-1]))
      line.end--;
    if (line.end == end || line.end == line.at || *--line.end != ':')
      return false;
  }
  return true;
}

static bool detect(const Input *input) {
  const char *at = (const char *)input->bytes, *end = at + input->size;
  if (memchr(at, '\0', count_min(input->size, NEAR_BYTES)))
    return false;
  for (Span line; at < end; at = line.end + (line.end < end)) {
    line = line_from(at, end);
    Span rest = line;
    take_text(&rest, BYTE_ORDER_MARK);
    if (span_starts_with(rest, "#"))
      continue;
    if (is_profile_header(rest))
      return false;
    Line found = script_classify(rest, false);
    if ((found.kind == LINE_BRANCHES && memchr(found.branches.at, '/', span_length(found.branches))) ||
        (found.kind == LINE_FRAME && is_blank(*rest.at)) ||
        memmem(at, span_length(line), RECORD_MARK, strlen(RECORD_MARK)))
      return true;
  }
  return false;
}

static void free_batch(void *opaque) {
  ScriptBatch *batch = opaque;
  vec_free(&batch->text);
  vec_free(&batch->mappings);
  vec_free(&batch->space);
  free(batch);
}

static void close_source(void *opaque) {
  ScriptSource *source = opaque;
  if (source->surveyor.batch)
    free_batch(source->surveyor.batch);
  vec_free(&source->claims);
  vec_free(&source->unfinished);
  vec_free(&source->mappings);
  free(source);
}

static void *open_source(Reading *reading) {
  const Input *input = reading->input;
  if (!memchr(input->bytes, '\n', input->size) && memchr(input->bytes, '\r', input->size)) {
    error_set(reading->error, "%s:1: a carriage return inside the line; lines end with LF or CRLF", input->name);
    return NULL;
  }
  ScriptSource *source = calloc(1, sizeof *source);
  bool ok = source;
  for (uint32_t file = 0; file < reading->options->file_count; file++) {
    const AddressSpace *linked = &reading->options->files[file].linked;
    for (size_t i = 0; ok && i < linked->count; i++) {
      Mapping mapping = {linked->items[i].start, linked->items[i].end, linked->items[i].offset, file, MAPPING_ASSUMED};
      ok = vec_push(&source->mappings, (PlacedMapping){0, mapping});
    }
  }
  if (ok) {
    source->reading = reading;
    source->surveyor.consumer = &source->survey;
    return source;
  }
  if (source)
    close_source(source);
  (void)fail_memory(reading->error);
  return NULL;
}

// The length of the text up to the last line that ends a sample or stands between two.
static size_t whole_length(const Bytes *text) {
  const char *start = (const char *)text->items;
  for (const char *end = memrchr(start, '\n', text->count), *previous; end; end = previous) {
    previous = memrchr(start, '\n', (size_t)(end - start));
    LineKind kind = script_classify((Span){previous ? previous + 1 : start, end}, false).kind;
    if (kind != LINE_FRAME && kind != LINE_COUNT)
      return (size_t)(end + 1 - start);
  }
  return 0;
}

static bool read_text(ScriptSource *source, ScriptBatch *batch) {
  Input *input = source->reading->input;
  Error *error = source->reading->error;
  Bytes *text = &batch->text, *unfinished = &source->unfinished;
  batch->name = input->name;
  batch->offset = input->offset - unfinished->count;
  text->count = 0;
  if (!vec_reserve(text, 2 * BATCH_BYTES) || !vec_append(text, unfinished->items, unfinished->count))
    return fail_memory(error);
  size_t whole = 0;
  for (bool ended = false; !whole && !ended;) {
    if (text->count > MAX_SAMPLE_BYTES)
      return fail(error,
                  "%s: byte %" PRIu64 ": no sample ends within %d MiB; print them with `perf script -F ip,brstack`",
                  input->name, batch->offset, MAX_SAMPLE_BYTES >> 20);
    if (!input_take(input, count_max(text->count, BATCH_BYTES), text, error))
      return false;
    ended = input->ended && !input->size;
    whole = ended ? text->count : whole_length(text);
  }
  unfinished->count = 0;
  if (!vec_append(unfinished, text->items + whole, text->count - whole) || !vec_reserve(text, SCRIPT_PADDING))
    return fail_memory(error);
  text->count = whole;
  memset(text->items + whole, 0, SCRIPT_PADDING);
  return true;
}

static bool follow_record(ScriptSource *source, Span record, uint64_t offset) {
  Reading *reading = source->reading;
  reading->facts->lost = count_sum(reading->facts->lost, script_parse_lost(record));
  MappingLine line;
  if (!script_parse_mapping(record, &line))
    return true;
  if (!mapped_files_identify(&reading->files, line.path, line.id, &line.mapping))
    return false;
  Mapping mapping = line.mapping;
  if (mapping.kind != MAPPING_UNRELATED && reading->options->pid && line.pid != reading->options->pid)
    mapping.kind = MAPPING_OTHER_PROCESS;
  return vec_push(&source->claims, (Claim){mapping.start, mapping.end, line.pid, mapping.kind == MAPPING_WANTED}) &&
         (mapping.kind == MAPPING_UNRELATED || vec_push(&source->mappings, (PlacedMapping){offset, mapping}));
}

static int compare_claims(const void *left, const void *right) {
  const Claim *a = left, *b = right;
  return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->pid, b->pid);
}

// Any two programs that are not position-independent lie at the same addresses.
static bool warn_of_shared_addresses(ScriptSource *source) {
  vec_sort(&source->claims, compare_claims);
  Claim furthest[2] = {0}; // Of the others, and of the wanted.
  for (size_t i = 0; i < source->claims.count; i++) {
    Claim claim = source->claims.items[i], rival = furthest[!claim.is_wanted];
    if (rival.end > claim.start && rival.pid != claim.pid)
      return reading_warn(source->reading,
                          "process %" PRIu32
                          " has code at the binary's addresses, and text does not say which process a "
                          "sample is from, so its samples count too; give perf.data itself",
                          claim.is_wanted ? rival.pid : claim.pid);
    if (claim.end > furthest[claim.is_wanted].end)
      furthest[claim.is_wanted] = claim;
  }
  return true;
}

// Bare samples hold no underscore, and no search is quicker than one for a single byte.
static bool follow_records(ScriptSource *source, const ScriptBatch *batch) {
  const char *start = (const char *)batch->text.items, *end = start + batch->text.count;
  const size_t lead = strlen("PERF");
  for (const char *at = start; (at = memchr(at, '_', (size_t)(end - at))); at++) {
    Span record = {at - start >= (ptrdiff_t)lead ? at - lead : at, end};
    if (!take_text(&record, RECORD_MARK))
      continue;
    record = line_from(record.at, end);
    if (!follow_record(source, record, batch->offset + (uint64_t)(at - start)))
      return fail_memory(source->reading->error);
    at = record.end - 1;
  }
  return true;
}

static ScriptBatch *batch_of(Hand *hand) {
  if (!hand->batch)
    hand->batch = calloc(1, sizeof(ScriptBatch));
  return hand->batch;
}

static bool copy_new_mappings(const ScriptSource *source, ScriptBatch *batch) {
  size_t known = batch->mappings.count;
  return vec_append(&batch->mappings, source->mappings.items + known, source->mappings.count - known);
}

static bool is_near(uint64_t a, uint64_t b) { return a - b + NEAR_BYTES < 2 * NEAR_BYTES; }

static bool survey_sample(void *opaque, const PerfSample *sample, Error *error) {
  (void)error;
  Survey *survey = opaque;
  if (!sample->branch_count)
    return true;
  if (!survey->has_branches)
    survey->has_stacks = sample->depth > 0;
  survey->has_branches = true;
  uint64_t target = sample->branches[0].target;
  const Mapping *mapping = sample->depth ? space_find(sample->space, target) : NULL;
  if (mapping && is_near(sample->address, target))
    survey->address_votes++;
  else if (mapping && is_near(sample->address, target - mapping->start + mapping->offset))
    survey->offset_votes++;
  return true;
}

// Parses the batch once more, until its samples have shown whether they have stacks, and what those hold.
static bool survey_batch(ScriptSource *source, const ScriptBatch *batch) {
  Reading *reading = source->reading;
  const Survey *survey = &source->survey;
  ScriptBatch *copy = batch_of(&source->surveyor);
  if (!copy || !copy_new_mappings(source, copy))
    return fail_memory(reading->error);
  copy->name = batch->name;
  copy->text = batch->text;
  copy->offset = batch->offset;
  bool ok = script_batch_parse(copy, &source->surveyor, survey_sample);
  copy->text = (Bytes){0};
  if (!ok)
    return fail(reading->error, "%s", source->surveyor.error.message);
  source->is_surveyed = survey->has_branches && (!survey->has_stacks || survey->address_votes || survey->offset_votes);
  return (!survey->has_branches || reading_begin(reading, survey->has_stacks)) &&
         (survey->offset_votes <= survey->address_votes ||
          reading_warn(reading, "its stacks hold file offsets, as perf 6.1 prints them. They were read as such, but a "
                                "library's frame can then pass for the binary's, so give perf.data itself"));
}

static bool take_batch(void *opaque, Hand *hand, bool *ended) {
  ScriptSource *source = opaque;
  ScriptBatch *batch = batch_of(hand);
  if (!batch)
    return fail_memory(source->reading->error);
  if (!read_text(source, batch) || !follow_records(source, batch) ||
      (!source->is_surveyed && !survey_batch(source, batch)))
    return false;
  *ended = !batch->text.count;
  if (*ended)
    return warn_of_shared_addresses(source);
  batch->stack_has_offsets = source->survey.offset_votes > source->survey.address_votes;
  return copy_new_mappings(source, batch) || fail_memory(source->reading->error);
}

static bool deliver(const Reading *reading, Hand *hand) {
  return script_batch_parse(hand->batch, hand, reading->options->consume);
}

const SourceFormat PERF_SCRIPT = {detect, open_source, take_batch, deliver, free_batch, close_source};
