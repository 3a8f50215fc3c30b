#include "perf/plain_batch.h"

#include "base/number.h"
#include "perf/periods.h"
#include "perf/script_words.h"

// With this lead, a few odd frames cannot have misled the survey.
enum { DECISIVE_VOTES = 16 };

size_t plain_whole_length(Span text) {
  bool precedes_heading = false;
  for (const char *end = memrchr(text.at, '\n', span_length(text)), *previous; end; end = previous) {
    previous = memrchr(text.at, '\n', (size_t)(end - text.at));
    PlainLine line;
    PlainKind kind = plain_classify((Span){previous ? previous + 1 : text.at, end}, &line);
    if (kind == PLAIN_BLANK || kind == PLAIN_REMARK || kind == PLAIN_UNKNOWN ||
        (precedes_heading && kind != PLAIN_COUNT))
      return (size_t)(end + 1 - text.at);
    precedes_heading |= kind == PLAIN_HEADING;
  }
  return 0;
}

static uint64_t offset_of(const PlainBatch *batch, const char *at) {
  return batch->offset + (uint64_t)(at - batch->text.at);
}

static bool is_settled(const FormSurvey *survey) {
  uint64_t addresses = survey->votes[FORM_ADDRESSES], offsets = survey->votes[FORM_OFFSETS];
  return survey->lacks_stacks || count_max(addresses, offsets) - count_min(addresses, offsets) >= DECISIVE_VOTES;
}

bool plain_survey(FormSurvey *survey, Loads *loads, const PlainBatch *batch, const RecordingOptions *options) {
  Locator locator = {.options = options, .loads = loads};
  bool is_in_stack = false, follows_address = false;
  for (const char *at = batch->text.at, *end = batch->text.end; at < end && !is_settled(survey);) {
    Span text = line_from(at, end);
    PlainLine line;
    PlainKind kind = plain_classify(text, &line);
    if (!loads_advance(loads, offset_of(batch, at)))
      return false;
    // Without its file, only the sampled address is sure to be code.
    if (kind == PLAIN_FRAME && text.end < end && (!is_in_stack || span_length(line.frame.path)))
      survey->votes[frames_evidence(&locator, &line.frame)]++;
    survey->lacks_stacks = follows_address && kind == PLAIN_HEADING;
    follows_address = kind == PLAIN_HEADING && line.heading.has_address;
    is_in_stack = kind == PLAIN_FRAME || kind == PLAIN_SOURCE;
    at = text.end + (text.end < end);
  }
  return true;
}

FrameForm plain_surveyed_form(const FormSurvey *survey) {
  if (survey->votes[FORM_ADDRESSES] == survey->votes[FORM_OFFSETS])
    return FORM_UNKNOWN;
  return survey->votes[FORM_ADDRESSES] > survey->votes[FORM_OFFSETS] ? FORM_ADDRESSES : FORM_OFFSETS;
}

// The sample whose lines are being read.
typedef struct {
  const char *start; // NULL between samples.
  PlainHeading heading;
  PlainFrame sampled; // The heading's if that has an address, and then the first of the stack.
  PlainFrame held;    // A frame that the next line may show to be no frame of its own.
  size_t depth;
  bool is_holding, has_named_frames, has_bare_frames, is_damaged;
} Draft;

typedef struct {
  PlainReader *reader;
  const PlainBatch *batch;
  const RecordingOptions *options;
  Hand *hand;
  Locator locator;
  Draft draft;
  uint64_t count;
  NamedEvent latest_event;
} Parser;

static bool start_sample(Parser *parser, const char *at, const PlainHeading *heading) {
  parser->draft = (Draft){.start = at, .heading = *heading};
  if (!loads_advance(&parser->reader->loads, offset_of(parser->batch, at)))
    return fail_memory(&parser->hand->error);
  frames_start_sample(&parser->locator, heading->task);
  return true;
}

static void add_frame(Parser *parser, const PlainFrame *frame) {
  Draft *draft = &parser->draft;
  FrameForm form = parser->batch->form;
  bool is_named = span_length(frame->path), is_bare = !is_named && !frame->is_inlined;
  draft->has_named_frames |= is_named;
  // A BPF program's frame has the program's name in place of a path.
  draft->has_bare_frames |= is_bare && !is_kernel_address(frame->number);
  if (!draft->depth)
    draft->sampled = *frame;
  if (draft->depth < MAX_STACK_DEPTH)
    parser->hand->stack[draft->depth] =
        is_bare && form == FORM_OFFSETS ? frame->number : frames_locate(&parser->locator, frame, form);
  draft->depth++;
}

static void release_held(Parser *parser) {
  if (parser->draft.is_holding)
    add_frame(parser, &parser->draft.held);
  parser->draft.is_holding = false;
}

// perf prints a line for each inlined function at an address, and then the real frame. It marks that one as inlined too
// if DWARF has another name for it than the symbol, and then only a line that repeats shows where recursion begins.
static void take_frame(Parser *parser, const PlainFrame *frame) {
  Draft *draft = &parser->draft;
  const PlainFrame *held = &draft->held;
  bool is_same_frame = draft->is_holding && held->is_inlined && held->number == frame->number &&
                       !span_equals(held->symbol, frame->symbol);
  bool is_real = span_length(frame->path) && !frame->is_inlined;
  if (!is_same_frame)
    release_held(parser);
  if (is_real)
    add_frame(parser, frame);
  else
    draft->held = *frame;
  draft->is_holding = !is_real;
}

static bool has_stack(const Draft *draft) { return draft->depth || draft->is_holding || draft->is_damaged; }

static bool is_of_other_process(Parser *parser, const PerfSample *sample) {
  Locator *locator = &parser->locator;
  Lineage lineage = locator->lineage;
  uint32_t pid = parser->options->pid;
  locator->doubts[DOUBT_PROCESS] |= pid && !lineage.has_loader && sample->stack_has_offsets;
  if (!pid || !lineage.has_loader || lineage.pid == pid)
    return false;
  memset(locator->doubts, 0, sizeof locator->doubts);
  locator->doubts[DOUBT_THREAD] = !lineage.has_pid && (locator->touches_wanted || sample->stack_has_offsets);
  return true;
}

static bool deliver_sample(Parser *parser, uint64_t count) {
  const Draft *draft = &parser->draft;
  Hand *hand = parser->hand;
  Locator *locator = &parser->locator;
  EventKind event =
      draft->heading.event.at ? event_recall(&parser->latest_event, draft->heading.event) : (EventKind){0};
  PerfSample sample = {
      .count = count,
      .stack = hand->stack,
      .depth = draft->depth,
      .period = draft->heading.period,
      .unit = event.unit,
      .stack_has_offsets = draft->has_bare_frames && parser->batch->form == FORM_OFFSETS,
      .is_from_text = true,
  };
  if (draft->depth)
    sample.address = hand->stack[0];
  else if (draft->heading.has_address)
    sample.address = frames_locate(locator, &draft->sampled, FORM_ADDRESSES);
  sample.space = locator->kinds & ~(1U << MAPPING_WANTED) ? &parser->reader->space : &parser->reader->usual_space;
  sample.may_be_in_copy = locator->kinds & 1U << MAPPING_COPY;
  locator->doubts[DOUBT_FILE] = sample.stack_has_offsets;

  bool is_other = is_of_other_process(parser, &sample);
  PlainFindings *findings = &parser->reader->findings;
  findings->has_addresses |= draft->depth || draft->heading.has_address;
  findings->has_samples = true;
  for (size_t i = 0; i < DOUBTS; i++)
    findings->doubts[i] = count_sum(findings->doubts[i], locator->doubts[i] ? count : 0);
  if (is_other) {
    hand->unread.other_process = count_sum(hand->unread.other_process, count);
    return true;
  }
  if (event.key && event.unit != PERIOD_NO_TIME && !map_add(&findings->time_events, event.key, count))
    return fail_memory(&hand->error);
  Span path = draft->sampled.path;
  if (frames_path_is_nameless(path))
    path = span_of(*path.at == '/' ? "//anon" : "");
  return hand_over(hand, parser->options->consume, &sample, (Origin){0}, path);
}

static bool finish_sample(Parser *parser) {
  Draft *draft = &parser->draft;
  Hand *hand = parser->hand;
  const PlainHeading *heading = &draft->heading;
  if (!draft->start)
    return true;
  release_held(parser);
  // A word and a colon, with nothing below, is more likely one of perf's messages than an event.
  bool is_sample =
      has_stack(draft) || heading->has_address || heading->has_time || heading->period || heading->task.has_tid;
  bool ok = true;
  if (draft->is_damaged || draft->depth > MAX_STACK_DEPTH || (draft->has_named_frames && draft->has_bare_frames)) {
    hand->unread.malformed = count_sum(hand->unread.malformed, parser->count);
    hand_note_damage(hand, offset_of(parser->batch, draft->start));
  } else if (is_sample && parser->count) {
    ok = deliver_sample(parser, parser->count);
  }
  draft->start = NULL;
  parser->count = 1;
  return ok;
}

static bool take_line(Parser *parser, const char *at, PlainKind kind, const PlainLine *line) {
  Draft *draft = &parser->draft;
  if (kind == PLAIN_FRAME || kind == PLAIN_DAMAGED_FRAME) {
    if (!draft->start && !start_sample(parser, at, &(PlainHeading){0}))
      return false;
    if (kind == PLAIN_FRAME)
      take_frame(parser, &line->frame);
    draft->is_damaged |= kind == PLAIN_DAMAGED_FRAME;
    return true;
  }
  if (kind == PLAIN_SOURCE) {
    draft->held.is_inlined |= line->frame.is_inlined;
    return true;
  }
  if (!finish_sample(parser))
    return false;
  if (kind != PLAIN_HEADING) {
    parser->count = kind == PLAIN_COUNT ? line->count : 1;
    return true;
  }
  if (!start_sample(parser, at, &line->heading))
    return false;
  if (line->heading.has_address)
    draft->sampled = line->frame;
  return true;
}

// Editors drop the blank line after the last stack, so a sample counts unless its last line is cut. A line with no line
// feed is whole if it names its file.
static bool end_text(Parser *parser, Span unended) {
  const Draft *draft = &parser->draft;
  PlainLine line;
  PlainKind kind = plain_classify(unended, &line);
  bool has_address = kind == PLAIN_FRAME || (kind == PLAIN_HEADING && line.heading.has_address);
  bool is_whole = kind == PLAIN_REMARK || (kind == PLAIN_BLANK && !span_starts_with(unended, "\t")) ||
                  (has_address && span_length(line.frame.path));
  if (kind == PLAIN_HEADING && !is_whole)
    kind = PLAIN_UNKNOWN;
  if (kind != PLAIN_BLANK && !take_line(parser, unended.at, kind, &line))
    return false;
  if (draft->start && (has_stack(draft) ? is_whole : draft->heading.has_address) && !finish_sample(parser))
    return false;
  if (draft->start || !is_whole)
    parser->hand->unread.cut_short = parser->count;
  return true;
}

static bool prepare_space(AddressSpace *space, MappingKind end, const PlainBatch *batch,
                          const RecordingOptions *options) {
  return (space->count || frames_make_space(space, options->file_count, end)) &&
         (batch->kernel.kind == MAPPING_UNRELATED || space_cover(space, batch->kernel));
}

bool plain_parse(PlainReader *reader, const PlainBatch *batch, const RecordingOptions *options, Hand *hand) {
  if (!prepare_space(&reader->space, MAPPING_KINDS, batch, options) ||
      !prepare_space(&reader->usual_space, MAPPING_WANTED + 1, batch, options))
    return fail_memory(&hand->error);
  Parser parser = {reader, batch, options, hand, .locator = {.options = options, .loads = &reader->loads}, .count = 1};
  Span text = line_from(batch->text.at, batch->text.end);
  for (; text.end < batch->text.end; text = line_from(text.end + 1, batch->text.end)) {
    PlainLine line;
    if (!take_line(&parser, text.at, plain_classify(text, &line), &line))
      return false;
  }
  return batch->is_last ? end_text(&parser, text) : finish_sample(&parser);
}

void plain_reader_free(PlainReader *reader) {
  loads_free(&reader->loads);
  vec_free(&reader->space);
  vec_free(&reader->usual_space);
  map_free(&reader->findings.time_events);
}
