#include "perf/plain_findings.h"

#include <inttypes.h>

#include "base/number.h"
#include "perf/periods.h"

#define PLAIN_SCRIPT "`perf script --show-mmap-events`"

// Each follows "in N samples".
static const char *const WARNINGS[DOUBTS] = {
    [DOUBT_NO_MAPPING] = "a frame counts as outside the binary that it names, since no line says where that was "
                         "loaded; give the whole text of " PLAIN_SCRIPT ", or perf.data itself",
    [DOUBT_MAPPING] =
        "the mappings of several processes fit, and the likeliest was taken; print them with `perf script "
        "--show-mmap-events --show-task-events`, or give perf.data itself",
    [DOUBT_FORM] = "nothing shows whether frames are addresses or file offsets, and they were read as addresses; give "
                   "perf.data itself",
    [DOUBT_FILE] = "the stack holds file offsets and names no files, so a library's frame can pass for the binary's; "
                   "print them with " PLAIN_SCRIPT " and no -F",
    [DOUBT_THREAD] =
        "the text names a thread and not its process, so --pid left them out; print them with `perf script "
        "-F +pid --show-mmap-events`",
};

bool findings_add(PlainFindings *sum, const PlainFindings *part) {
  sum->has_samples |= part->has_samples;
  sum->has_addresses |= part->has_addresses;
  for (size_t i = 0; i < DOUBTS; i++)
    sum->doubts[i] = count_sum(sum->doubts[i], part->doubts[i]);
  return map_add_all(&sum->time_events, &part->time_events);
}

static const char *find_problem(const PlainFindings *findings, const RecordingFacts *facts) {
  if (findings->has_samples && !findings->has_addresses)
    return "its samples have no addresses; print them with " PLAIN_SCRIPT " and no -F";
  if (findings->doubts[DOUBT_NO_MAPPING] && !facts->has_mappings)
    return "it holds run-time addresses, and no line says where the binary was loaded; print it with " PLAIN_SCRIPT;
  if (findings->doubts[DOUBT_PROCESS])
    return "its samples do not name their process, which --pid needs; print them with `perf script -F +pid "
           "--show-mmap-events`";
  return NULL;
}

bool findings_report(const PlainFindings *findings, Reading *reading) {
  const char *problem = find_problem(findings, reading->facts);
  if (problem)
    return fail(reading->error, "%s: %s", reading->input->name, problem);
  for (size_t i = 0; i < DOUBTS; i++) {
    uint64_t count = findings->doubts[i];
    if (count && WARNINGS[i] &&
        !reading_warn(reading, "in %" PRIu64 " sample%s %s", count, count == 1 ? "" : "s", WARNINGS[i]))
      return false;
  }
  return warn_of_time_events(reading, &findings->time_events);
}
