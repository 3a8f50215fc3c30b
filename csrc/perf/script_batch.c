#include "perf/script_batch.h"

#include "base/number.h"
#include "perf/script_lines.h"
#include "perf/script_quick.h"

// Processors record at least this many branches, and fill all the places.
enum { FEWEST_HARDWARE_BRANCHES = 16 };

// One space holds those of every process, and each new one moves half of it.
enum { MAX_MAPPINGS = 50000 };

typedef struct {
  ScriptBatch *batch;
  Hand *hand;
  SampleConsumer *consume;
  PerfSample sample; // So far.
  size_t previous_branch_count;
  const char *line;
  uint64_t event_key; // Of the sample, or 0.
  NamedEvent latest_event;
} Parser;

static uint64_t line_offset(const Parser *parser) {
  return parser->batch->offset + (uint64_t)(parser->line - (const char *)parser->batch->text.items);
}

// The assumed mappings come first in the list. Each is withdrawn when its file's first true one comes.
static void forget_assumed(ScriptBatch *batch, uint32_t file) {
  bool is_first = false;
  for (size_t i = 0; i < batch->assumed_count; i++) {
    Mapping *assumed = &batch->mappings.items[i].mapping;
    is_first |= assumed->file == file && assumed->kind == MAPPING_ASSUMED;
    assumed->kind = assumed->file == file ? MAPPING_UNRELATED : assumed->kind;
  }
  if (!is_first)
    return;
  AddressSpace *space = &batch->space;
  size_t kept = 0;
  for (size_t i = 0; i < space->count; i++)
    if (space->items[i].kind != MAPPING_ASSUMED || space->items[i].file != file)
      space->items[kept++] = space->items[i];
  space->count = kept;
}

static bool apply_mapping(ScriptBatch *batch, Mapping mapping, Error *error) {
  if (mapping.kind == MAPPING_ASSUMED)
    batch->assumed_count++;
  else
    forget_assumed(batch, mapping.file);
  batch->has_copies |= mapping.kind == MAPPING_COPY;
  bool yields = mapping.kind == MAPPING_ASSUMED || mapping.kind == MAPPING_OTHER_PROCESS;
  if (yields && space_overlaps(&batch->space, &mapping))
    return true;
  if (batch->space.count > MAX_MAPPINGS)
    return fail(error, "%s: text may map the binaries at up to %d places; give perf.data itself", batch->name,
                MAX_MAPPINGS);
  return space_cover(&batch->space, mapping) || fail_memory(error);
}

static void start_sample(Parser *parser) {
  parser->sample.count = 1;
  parser->sample.depth = parser->sample.branch_count = 0;
}

static void take_heading(Parser *parser, Span line) {
  Span name = script_event_name(line);
  if (!name.at)
    return;
  EventKind event = event_recall(&parser->latest_event, name);
  parser->sample.is_outranked = event.rank < parser->batch->best_rank;
  parser->sample.unit = event.rank == RANK_MISSES ? PERIOD_NO_TIME : PERIOD_CYCLES;
  parser->event_key = parser->sample.is_outranked ? 0 : event.key;
}

static bool finish_sample(Parser *parser) {
  ScriptBatch *batch = parser->batch;
  Hand *hand = parser->hand;
  PerfSample *sample = &parser->sample;
  for (; batch->applied < batch->mappings.count && batch->mappings.items[batch->applied].offset <= line_offset(parser);
       batch->applied++)
    if (!apply_mapping(batch, batch->mappings.items[batch->applied].mapping, &hand->error))
      return false;
  bool ok = true;
  sample->address = sample->depth ? hand->stack[0] : 0;
  if (sample->depth > MAX_STACK_DEPTH) {
    hand->unread.malformed = count_sum(hand->unread.malformed, sample->count);
    hand_note_damage(hand, line_offset(parser));
  } else if (sample->count) {
    sample->may_be_in_copy = batch->has_copies;
    ok = (!parser->event_key || !sample->branch_count || map_add(&batch->events, parser->event_key, sample->count) ||
          fail_memory(&hand->error)) &&
         hand_over(hand, parser->consume, sample, (Origin){0}, (Span){0});
  }
  parser->event_key = 0;
  sample->is_outranked = false;
  sample->unit = PERIOD_CYCLES;
  parser->previous_branch_count = sample->branch_count;
  start_sample(parser);
  return ok;
}

static void add_frame(Parser *parser, uint64_t address) {
  if (parser->sample.depth < MAX_STACK_DEPTH)
    parser->hand->stack[parser->sample.depth] = address;
  parser->sample.depth++;
}

static size_t count_fields(const char *at, const char *end) {
  size_t count = 0;
  for (; at < end && !is_blank(*at); at++)
    count += *at == '/';
  return count;
}

// An editor may drop the last line feed, so its lack alone shows no cut.
static bool is_cut(const Parser *parser, Span list, Span rest) {
  const char *last = list.end;
  while (last > list.at && !is_blank(last[-1]))
    last--;
  size_t usual = parser->previous_branch_count;
  return rest.at != rest.end || count_fields(last, list.end) < count_fields(list.at, list.end) ||
         (usual >= FEWEST_HARDWARE_BRANCHES && parser->sample.branch_count < usual);
}

static bool parse_branches(Parser *parser, Span list, bool has_line_feed) {
  Hand *hand = parser->hand;
  Span rest = list;
  parser->sample.branch_count = script_take_branches(&rest, parser->batch->branches);
  if (!has_line_feed && is_cut(parser, list, rest)) {
    hand->unread.cut_short = parser->sample.count;
    start_sample(parser);
    return true;
  }
  if (rest.at != rest.end)
    hand_note_damage(hand, line_offset(parser));
  if (parser->sample.branch_count)
    return finish_sample(parser);
  hand->unread.malformed = count_sum(hand->unread.malformed, parser->sample.count);
  start_sample(parser);
  return true;
}

static bool parse_line(Parser *parser, Span text, bool has_line_feed) {
  Line line = script_classify(text, parser->sample.depth > 0);
  switch (line.kind) {
  case LINE_COUNT:
    parser->sample.count = line.number;
    return true;
  case LINE_FRAME:
    add_frame(parser, line.number);
    return true;
  case LINE_BRANCHES:
    take_heading(parser, (Span){text.at, line.branches.at});
    return parse_branches(parser, line.branches, has_line_feed);
  default:
    if (!has_line_feed)
      return true;
    if (parser->sample.depth && !finish_sample(parser))
      return false;
    start_sample(parser);
    take_heading(parser, text);
    return true;
  }
}

bool script_batch_parse(ScriptBatch *batch, Hand *hand, SampleConsumer *consume) {
  Parser parser = {.batch = batch, .hand = hand, .consume = consume};
  parser.sample = (PerfSample){.count = 1, .stack = hand->stack, .branches = batch->branches, .space = &batch->space};
  parser.sample.stack_has_offsets = batch->stack_has_offsets;
  parser.sample.is_from_text = true;
  const char *at = (const char *)batch->text.items, *end = at + batch->text.count;
  for (const char *next; at < end; at = next) {
    if (*at == '\t')
      at = script_quick_frames(at, hand->stack, &parser.sample.depth);
    parser.line = at;
    size_t branch_count;
    bool ok = true;
    if (*at == ' ' && (next = script_quick_branches(at, batch->branches, &branch_count))) {
      parser.sample.branch_count = branch_count;
      ok = finish_sample(&parser);
    } else if (*at == '\n' && !parser.sample.depth) {
      start_sample(&parser);
      next = at + 1;
    } else {
      const char *line_feed = memchr(at, '\n', (size_t)(end - at));
      ok = parse_line(&parser, (Span){at, line_feed ? line_feed : end}, line_feed != NULL);
      next = line_feed ? line_feed + 1 : end;
    }
    if (!ok)
      return false;
  }
  if (parser.sample.depth)
    hand->unread.cut_short = parser.sample.count;
  return true;
}
