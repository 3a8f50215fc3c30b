#include "perf/recording.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/task.h"
#include "perf/source.h"

// The comments of `perf script --header` come first, and are long on a large machine.
enum { DETECTION_BYTES = 1 << 20 };

typedef struct {
  Reading reading;
  const SourceFormat *format;
  void *source;
  pthread_mutex_t turn;
  bool ended, failed;
} Crew;

typedef struct {
  Crew *crew;
  Task task;
  Hand hand;
} Worker;

static const SourceFormat *format_of(const Input *input) {
  if (PERF_DATA.detect(input))
    return &PERF_DATA;
  return PERF_SCRIPT.detect(input) ? &PERF_SCRIPT : NULL;
}

bool recording_detect(Input *input, bool *found, Error *error) {
  *found = false;
  if (!input_fill(input, DETECTION_BYTES, error))
    return false;
  *found = format_of(input) != NULL;
  return true;
}

// `delivered` is false if the hand's last batch failed. Returns whether it has another.
static bool take_turn(Crew *crew, Hand *hand, bool delivered) {
  const Reading *reading = &crew->reading;
  pthread_mutex_lock(&crew->turn);
  if (!delivered && !crew->failed)
    *reading->error = hand->error;
  crew->failed |= !delivered;
  if (!crew->failed && !crew->ended) {
    crew->failed = !crew->format->take(crew->source, hand, &crew->ended);
    progress_report(reading->options->progress, reading->input->offset, reading->input->file_size);
  }
  bool goes_on = !crew->failed && !crew->ended;
  pthread_mutex_unlock(&crew->turn);
  return goes_on;
}

static bool work(void *argument) {
  Worker *worker = argument;
  Crew *crew = worker->crew;
  for (bool delivered = true; take_turn(crew, &worker->hand, delivered);)
    delivered = crew->format->deliver(&crew->reading, &worker->hand);
  return true;
}

static bool gather_hands(Reading *reading, const Worker *workers, size_t count) {
  UnreadSamples *unread = &reading->facts->unread;
  uint64_t damaged = 0, first_damage = UINT64_MAX;
  for (size_t i = 0; i < count; i++) {
    const Hand *hand = &workers[i].hand;
    unread->malformed = count_sum(unread->malformed, hand->unread.malformed);
    unread->cut_short = count_sum(unread->cut_short, hand->unread.cut_short);
    unread->other_process = count_sum(unread->other_process, hand->unread.other_process);
    damaged += hand->damaged;
    first_damage = hand->damaged ? count_min(first_damage, hand->first_damage) : first_damage;
    if (hand->unread.cut_short && !reading_warn(reading, "the text ends inside a sample; those before it were read"))
      return false;
  }
  return !damaged || reading_warn(reading, "%" PRIu64 " sample%s damaged, the first at byte %" PRIu64, damaged,
                                  damaged == 1 ? " is" : "s are", first_damage);
}

static bool take_census(Reading *reading, const Worker *workers, size_t count) {
  Census sum = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++)
    ok = census_add(&sum, &workers[i].hand.census);
  ok = ok && census_report(&sum, &reading->files);
  census_free(&sum);
  return ok || fail_memory(reading->error);
}

static bool run_crew(Crew *crew) {
  const RecordingOptions *options = crew->reading.options;
  size_t count = options->threads;
  Worker *workers = new_array(Worker, count);
  if (!workers)
    return fail_memory(crew->reading.error);
  // The caller's own thread comes last, since it works until the input ends.
  for (size_t i = count; i--;) {
    workers[i].crew = crew;
    workers[i].hand.consumer = options->consumers[i];
    task_start(&workers[i].task, work, &workers[i], i > 0);
  }
  for (size_t i = 0; i < count; i++)
    task_finish(&workers[i].task);
  bool ok = !crew->failed && take_census(&crew->reading, workers, count) && crew->format->finish(crew->source) &&
            gather_hands(&crew->reading, workers, count);
  for (size_t i = 0; i < count; i++) {
    if (workers[i].hand.batch)
      crew->format->free_batch(workers[i].hand.batch);
    census_free(&workers[i].hand.census);
  }
  free(workers);
  return ok;
}

bool recording_read(Input *input, const RecordingOptions *options, RecordingFacts *facts, Error *error) {
  if (!input_fill(input, DETECTION_BYTES, error))
    return false;
  if (!(facts->files = new_array(WantedFacts, options->file_count)))
    return fail_memory(error);
  for (size_t i = 0; i < options->file_count; i++)
    facts->files[i].is_kernel = wanted_is_kernel(&options->files[i]);
  // A turn is short, so a thread that waits for one had better spin than sleep.
  Crew crew = {.reading = {input, options, facts, .error = error}, .turn = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
  crew.reading.files = (MappedFiles){.options = options, .facts = facts};
  crew.format = format_of(input);
  if (!crew.format)
    return fail(error, "%s: this is neither perf.data nor the text of `perf script`", input->name);
  facts->is_text = crew.format == &PERF_SCRIPT;
  crew.source = crew.format->open(&crew.reading);
  bool ok = crew.source && run_crew(&crew) && mapped_files_check(&crew.reading.files, input->name, error);
  // One that was read to its end may only have grown, as perf went on recording.
  if (input_has_changed(input))
    ok = ok ? reading_warn(&crew.reading, INPUT_CHANGED) : fail(error, "%s: " INPUT_CHANGED, input->name);
  if (crew.source)
    crew.format->close(crew.source);
  mapped_files_free(&crew.reading.files);
  return ok;
}

void recording_facts_free(RecordingFacts *facts) {
  free(facts->files);
  for (size_t i = 0; i < facts->places.others.count; i++)
    free(facts->places.others.items[i].path);
  vec_free(&facts->places.others);
  notes_free(&facts->notes);
}
