// Cuts the text of `perf script` into batches, and follows its mappings. A text is plain (plain_batch.h) until it shows
// a list of branches (script_batch.h).
#include <inttypes.h>

#include "base/number.h"
#include "perf/moved_code.h"
#include "perf/plain_batch.h"
#include "perf/script_batch.h"
#include "perf/script_deferred.h"
#include "perf/script_preview.h"
#include "perf/script_quick.h"
#include "perf/script_words.h"

// In the comments of `perf script --header`.
#define STACK_LIMIT_MARK "sample_max_stack = "

// The longest stack with its symbols, and the longest list of branches, are far shorter.
enum { MAX_SAMPLE_BYTES = 16 << 20 };

// A sample is taken a few instructions after its newest branch.
enum { NEAR_BYTES = 4096 };

// What the first samples show about the whole text.
typedef struct {
  bool has_branches, has_stacks;
  size_t address_votes, offset_votes;
} Survey;

// A hand's batch, with what each parser keeps from one to the next. `script` owns the text.
typedef struct {
  ScriptBatch script;
  PlainBatch plain;
  PlainReader plain_reader;
  bool is_plain;
} TextBatch;

typedef struct {
  Reading *reading;
  Bytes unfinished; // The start of a sample.
  bool defers_stacks;
  ChainMerger merger;
  uint64_t merged_end; // The offset after the latest merged text, which can be longer than its input.
  EventRank best_rank;
  PlacedMappings mappings;
  Map latest_mappings; // Positions plus 1, by process and wanted file.
  Map has_program;     // By process plus 1.
  Mapping kernel;
  Survey survey;
  Hand surveyor;
  bool is_surveyed;

  bool has_branches;
  Loads loads;
  FormSurvey form_survey;
  VEC(TextBatch *) batches; // The hands own them.
} ScriptSource;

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
    PlainLine plain;
    if (plain_classify(rest, &plain) == PLAIN_HEADING &&
        (plain.heading.has_address || (plain.heading.has_time && plain.heading.task.has_tid)))
      return true;
    Line found = script_classify(rest, false);
    if ((found.kind == LINE_BRANCHES && memchr(found.branches.at, '/', span_length(found.branches))) ||
        (found.kind == LINE_FRAME && is_blank(*rest.at)) ||
        memmem(at, span_length(line), RECORD_MARK, strlen(RECORD_MARK)))
      return true;
  }
  return false;
}

static void free_batch(void *opaque) {
  TextBatch *batch = opaque;
  vec_free(&batch->script.text);
  vec_free(&batch->script.mappings);
  vec_free(&batch->script.space);
  map_free(&batch->script.events);
  plain_reader_free(&batch->plain_reader);
  free(batch);
}

static void close_source(void *opaque) {
  ScriptSource *source = opaque;
  if (source->surveyor.batch)
    free_batch(source->surveyor.batch);
  census_free(&source->surveyor.census);
  chain_merger_free(&source->merger);
  map_free(&source->latest_mappings);
  map_free(&source->has_program);
  vec_free(&source->unfinished);
  vec_free(&source->mappings);
  vec_free(&source->batches);
  loads_free(&source->loads);
  free(source);
}

static bool pad(Bytes *text) {
  if (!vec_reserve(text, SCRIPT_PADDING))
    return false;
  memset(text->items + text->count, 0, SCRIPT_PADDING);
  return true;
}

// The length of the text up to the last line that ends a sample or stands between two.
static size_t whole_length(const Bytes *text) {
  const char *start = (const char *)text->items;
  bool has_passed_heading = false;
  for (const char *end = memrchr(start, '\n', text->count), *previous; end; end = previous) {
    previous = memrchr(start, '\n', (size_t)(end - start));
    Span line = {previous ? previous + 1 : start, end};
    LineKind kind = script_classify(line, false).kind;
    // The last heading stays with the stack below it.
    if (kind == LINE_OTHER && !has_passed_heading && memchr(line.at, ':', span_length(line)))
      has_passed_heading = true;
    else if (kind != LINE_FRAME && kind != LINE_COUNT)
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
      return fail(error, "%s: byte %" PRIu64 ": no sample ends within %d MiB; print them with `perf script %s`",
                  input->name, batch->offset, MAX_SAMPLE_BYTES >> 20,
                  source->has_branches ? "-F ip,brstack" : "--show-mmap-events");
    if (!input_take(input, count_max(text->count, BATCH_BYTES), text, error))
      return false;
    if (!pad(text))
      return fail_memory(error);
    source->has_branches = source->has_branches || script_shows_branches(span_of_bytes(text));
    ended = input->ended && !input->size;
    if (ended)
      whole = text->count;
    else
      whole = source->has_branches ? whole_length(text) : plain_whole_length(span_of_bytes(text));
  }
  unfinished->count = 0;
  if (!vec_append(unfinished, text->items + whole, text->count - whole))
    return fail_memory(error);
  text->count = whole;
  return pad(text) || fail_memory(error);
}

// Reads on until some samples are whole, since all those of one text can be waiting for their chains.
static bool read_merged_text(ScriptSource *source, ScriptBatch *batch) {
  const Input *input = source->reading->input;
  for (bool is_last = false; !is_last;) {
    if (!read_text(source, batch))
      return false;
    is_last = input->ended && !input->size;
    if (!chain_merger_rewrite(&source->merger, &batch->text, is_last) || !pad(&batch->text))
      return fail_memory(source->reading->error);
    if (batch->text.count)
      break;
  }
  batch->offset = count_max(batch->offset, source->merged_end);
  source->merged_end = batch->offset + batch->text.count;
  return true;
}

static Mapping find_copy(const ScriptSource *source, const MappingLine *line) {
  const RecordingOptions *options = source->reading->options;
  Mapping copy = {.kind = MAPPING_UNRELATED};
  for (uint32_t file = 0; file < options->file_count && copy.kind == MAPPING_UNRELATED; file++) {
    uint64_t known = map_get(&source->latest_mappings, map_key(line->pid, file + 1));
    if (known)
      copy = moved_code_near(options, &source->mappings.items[known - 1].mapping, &line->mapping);
  }
  bool is_settled = copy.kind == MAPPING_COPY || map_get(&source->has_program, line->pid + UINT64_C(1));
  return is_settled ? copy : moved_code_alone(options, &line->mapping);
}

// Takes a line whose mapping has been identified. It holds for the samples from that offset on.
static bool follow_mapping(ScriptSource *source, const MappingLine *line, uint64_t offset) {
  const RecordingOptions *options = source->reading->options;
  Mapping mapping = line->mapping;
  if (line->pid == KERNEL_PID) {
    if (mapping.kind == MAPPING_UNRELATED || !is_kernel_address(mapping.start))
      return true;
    source->kernel = mapping;
    return vec_push(&source->mappings, (PlacedMapping){offset, mapping});
  }
  Span path = mapped_path_trim(line->path);
  bool may_be_copy = mapping.kind == MAPPING_UNRELATED && mapped_path_may_be_copy(line->path);
  // llvm-profgen heeds only the mappings of its binary.
  if (may_be_copy && (options->mends || !source->has_branches))
    mapping = find_copy(source, line);
  bool is_program = may_be_copy ? mapping.kind == MAPPING_COPY : mapped_path_is_program(path);
  if (is_program && !map_put(&source->has_program, line->pid + UINT64_C(1), true))
    return false;

  // Another program can lie at a wanted file's addresses, which matters for frames that name no file.
  Load load = {offset,           hash_bytes(path.at, span_length(path)),
               mapping,          line->mapping.start - line->mapping.offset,
               .pid = line->pid, .tid = line->pid};
  if (!source->has_branches && (is_program || mapping.kind != MAPPING_UNRELATED) &&
      !vec_push(&source->loads.list, load))
    return false;
  if (mapping.kind == MAPPING_UNRELATED)
    return true;
  if (options->pid && line->pid != options->pid)
    mapping.kind = MAPPING_OTHER_PROCESS;
  return vec_push(&source->mappings, (PlacedMapping){offset, mapping}) &&
         map_put(&source->latest_mappings, map_key(line->pid, mapping.file + 1), source->mappings.count);
}

static bool follow_record(ScriptSource *source, Span record, uint64_t offset) {
  Reading *reading = source->reading;
  reading->facts->lost = count_sum(reading->facts->lost, script_parse_lost(record));
  ForkLine fork;
  if (!source->has_branches && script_parse_fork(record, &fork))
    return vec_push(&source->loads.list,
                    (Load){offset, .pid = fork.pid, .tid = fork.tid, .parent = fork.parent, .is_fork = true});
  MappingLine line;
  if (!script_parse_mapping(record, &line))
    return true;
  return mapped_files_identify(&reading->files, line.path, line.id, (Origin){.pid = line.pid}, &line.mapping) &&
         follow_mapping(source, &line, offset);
}

static int compare_regions(const void *left, const void *right) {
  const Region *a = left, *b = right;
  return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->pid, b->pid);
}

// Any two programs that are not position-independent lie at the same addresses.
static bool warn_of_shared_addresses(ScriptSource *source) {
  MappedFiles *files = &source->reading->files;
  uint32_t pid = source->reading->options->pid;
  vec_sort(&files->regions, compare_regions);
  Region furthest[2] = {0}; // Of the others, and of the wanted.
  for (size_t i = 0; i < files->regions.count; i++) {
    Region claim = files->regions.items[i];
    // A process that has copied its code to the place of the file is no rival of its siblings.
    if (!claim.is_wanted && mapped_path_may_be_copy(span_of(files->list.items[claim.file].path)))
      continue;
    claim.is_wanted &= !pid || claim.pid == pid;
    Region rival = furthest[!claim.is_wanted];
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

static bool follow_records(ScriptSource *source, const ScriptBatch *batch) {
  Span text = span_of_bytes(&batch->text), rest = text;
  for (const char *mark; (mark = script_find_record(rest));) {
    Span record = line_from(mark + strlen(RECORD_MARK), text.end);
    if (!follow_record(source, record, batch->offset + (uint64_t)(mark - text.at)))
      return fail_memory(source->reading->error);
    rest.at = record.end;
  }
  return true;
}

static bool assume_linked_places(ScriptSource *source) {
  const RecordingOptions *options = source->reading->options;
  for (uint32_t file = 0; file < options->file_count; file++) {
    const AddressSpace *linked = &options->files[file].linked;
    for (size_t i = 0; i < linked->count; i++) {
      Mapping mapping = {linked->items[i].start, linked->items[i].end, linked->items[i].offset, file, MAPPING_ASSUMED};
      if (!vec_push(&source->mappings, (PlacedMapping){0, mapping}))
        return fail_memory(source->reading->error);
    }
  }
  return true;
}

static const char *find_at_start(const Input *input, const char *mark) {
  return memmem(input->bytes, input->size, mark, strlen(mark));
}

// Takes what the start of the text, which the input holds, says about all of it.
static bool inspect_start(ScriptSource *source) {
  Reading *reading = source->reading;
  const Input *input = reading->input;
  if (!memchr(input->bytes, '\n', input->size) && memchr(input->bytes, '\r', input->size))
    return fail(reading->error, "%s:1: a carriage return inside the line; lines end with LF or CRLF", input->name);
  const char *limit = memchr(input->bytes, '#', input->size) ? find_at_start(input, STACK_LIMIT_MARK) : NULL;
  if (limit)
    take_number(&(Span){limit + strlen(STACK_LIMIT_MARK), (const char *)input->bytes + input->size},
                &reading->facts->stack_limit);
  source->defers_stacks = find_at_start(input, COOKIE_MARK);
  return source->defers_stacks || !find_at_start(input, DEFERRED_MARK) ||
         fail(reading->error,
              "%s: its deferred call chains are printed apart, and nothing marks their cookies; print it without "
              "--no-merge-callchains, or give perf.data itself",
              input->name);
}

static bool follow_preview(ScriptSource *source) {
  Preview preview = {0};
  bool ok = script_preview(source->reading, &preview);
  for (size_t i = 0; ok && i < preview.mappings.count; i++)
    ok = follow_mapping(source, &preview.mappings.items[i], 0) || fail_memory(source->reading->error);
  source->best_rank = preview.best_rank;
  preview_free(&preview);
  return ok;
}

static void *open_source(Reading *reading) {
  ScriptSource *source = calloc(1, sizeof *source);
  if (!source) {
    (void)fail_memory(reading->error);
    return NULL;
  }
  source->reading = reading;
  source->surveyor.consumer = &source->survey;
  if (inspect_start(source) && assume_linked_places(source) && follow_preview(source))
    return source;
  close_source(source);
  return NULL;
}

static TextBatch *batch_of(ScriptSource *source, Hand *hand) {
  if (!hand->batch && vec_reserve(&source->batches, 1) && (hand->batch = calloc(1, sizeof(TextBatch))))
    source->batches.items[source->batches.count++] = hand->batch;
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
  if (!sample->branch_count || sample->is_outranked)
    return true;
  if (!survey->has_branches)
    survey->has_stacks = sample->depth > 0;
  survey->has_branches = true;
  uint64_t target = sample->branches[0].target;
  const Mapping *mapping = sample->depth ? address_space_find(sample->space, target) : NULL;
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
  TextBatch *spare = batch_of(source, &source->surveyor);
  ScriptBatch *copy = spare ? &spare->script : NULL;
  if (!copy || !copy_new_mappings(source, copy))
    return fail_memory(reading->error);
  copy->name = batch->name;
  copy->text = batch->text;
  copy->offset = batch->offset;
  copy->best_rank = batch->best_rank;
  bool ok = script_batch_parse(copy, &source->surveyor, survey_sample);
  copy->text = (Bytes){0};
  map_clear(&copy->events);
  if (!ok)
    return *reading->error = source->surveyor.error, false;
  source->is_surveyed = survey->has_branches && (!survey->has_stacks || survey->address_votes || survey->offset_votes);
  return (!survey->has_branches || reading_begin(reading, survey->has_stacks)) &&
         (survey->offset_votes <= survey->address_votes ||
          reading_warn(reading, "its stacks hold file offsets, as perf 6.1 prints them. They were read as such, but a "
                                "library's frame can then pass for the binary's, so give perf.data itself"));
}

static bool prepare_branches(ScriptSource *source, ScriptBatch *batch) {
  batch->best_rank = source->best_rank;
  if (!source->is_surveyed && !survey_batch(source, batch))
    return false;
  batch->stack_has_offsets = source->survey.offset_votes > source->survey.address_votes;
  return copy_new_mappings(source, batch) || fail_memory(source->reading->error);
}

static bool prepare_plain(ScriptSource *source, TextBatch *batch) {
  const Reading *reading = source->reading;
  const LoadList *all = &source->loads.list;
  LoadList *own = &batch->plain_reader.loads.list;
  size_t known = own->count;
  batch->plain = (PlainBatch){.text = span_of_bytes(&batch->script.text),
                              .offset = batch->script.offset,
                              .kernel = source->kernel,
                              .is_last = reading->input->ended && !reading->input->size};
  if (!plain_survey(&source->form_survey, &source->loads, &batch->plain, reading->options) ||
      !vec_append(own, all->items + known, all->count - known))
    return fail_memory(reading->error);
  batch->plain.form = plain_surveyed_form(&source->form_survey);
  return true;
}

static bool take_batch(void *opaque, Hand *hand, bool *ended) {
  ScriptSource *source = opaque;
  TextBatch *batch = batch_of(source, hand);
  if (!batch)
    return fail_memory(source->reading->error);
  if (!(source->defers_stacks ? read_merged_text : read_text)(source, &batch->script) ||
      !follow_records(source, &batch->script))
    return false;
  *ended = !batch->script.text.count;
  batch->is_plain = !source->has_branches;
  return batch->is_plain ? prepare_plain(source, batch) : prepare_branches(source, &batch->script);
}

static bool deliver(const Reading *reading, Hand *hand) {
  TextBatch *batch = hand->batch;
  return batch->is_plain ? plain_parse(&batch->plain_reader, &batch->plain, reading->options, hand)
                         : script_batch_parse(&batch->script, hand, reading->options->consume);
}

static bool warn_of_events(ScriptSource *source) {
  Map sum = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < source->batches.count; i++)
    ok = map_add_all(&sum, &source->batches.items[i]->script.events) || fail_memory(source->reading->error);
  ok = ok && warn_of_branch_events(source->reading, &sum);
  map_free(&sum);
  return ok;
}

static bool finish(void *opaque) {
  ScriptSource *source = opaque;
  if (source->has_branches)
    return warn_of_events(source) && warn_of_shared_addresses(source);
  PlainFindings sum = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < source->batches.count; i++)
    ok = findings_add(&sum, &source->batches.items[i]->plain_reader.findings) || fail_memory(source->reading->error);
  ok = ok && findings_report(&sum, source->reading) && (!sum.doubts[DOUBT_PROGRAM] || warn_of_shared_addresses(source));
  map_free(&sum.time_events);
  return ok;
}

const SourceFormat PERF_SCRIPT = {detect, open_source, take_batch, deliver, finish, free_batch, close_source};
