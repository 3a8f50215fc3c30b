// The building blocks of the perf.data format, for the files of this folder: the record types that
// <linux/perf_event.h> does not define, and readers of the little-endian fields that records are made of. The readers
// extend io/cursor.h: past the end of its record, a cursor gives zeros and is marked as damaged.
#ifndef PREINLINE_PERF_DATA_WIRE_H
#define PREINLINE_PERF_DATA_WIRE_H

#include <linux/perf_event.h>

#include "io/cursor.h"

#define DATA_MAGIC "PERFILE2"

enum { RECORD_HEADER_BYTES = sizeof(struct perf_event_header) };

// These are perf's PERF_RECORD_ constants. Older kernel headers lack the first, and the rest come from the perf
// command, not the kernel.
enum {
  RECORD_CALLCHAIN_DEFERRED = 22,
  RECORD_HEADER_ATTR = 64,
  RECORD_HEADER_TRACING_DATA = 66,
  RECORD_HEADER_BUILD_ID = 67,
  RECORD_FINISHED_ROUND = 68,
  RECORD_AUXTRACE = 71,
  RECORD_COMPRESSED = 81,
  RECORD_COMPRESSED2 = 83,
};

// Moves past `count` items of `size` bytes, and returns a cursor over them, which is empty if they lead past the end.
static inline ByteCursor wire_array(ByteCursor *cursor, uint64_t count, size_t size) {
  const uint8_t *start = cursor->at;
  cursor_take(cursor, count > UINT32_MAX ? UINT64_MAX : count * size);
  return (ByteCursor){start, .end = cursor->at};
}

static inline uint64_t wire_u64(ByteCursor *cursor) { return cursor_fixed(cursor, sizeof(uint64_t)); }
static inline uint32_t wire_u32(ByteCursor *cursor) { return (uint32_t)cursor_fixed(cursor, sizeof(uint32_t)); }

#endif
