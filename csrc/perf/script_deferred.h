// `perf script --no-merge-callchains` prints a deferred call chain (deferred_chains.h) apart from its samples:
//
//   app 71 12.500000: 250000 cpu-clock:u:
//           b00000006 (cookie) ([unknown])
//
//   app 71 12.500010: DEFERRED CALLCHAIN [cookie: b00000006]
//           11a7 main+0xa7 (/bin/app)
//
// This rewrites such text as perf would have merged it, before any parser sees it.
#ifndef PREINLINE_PERF_SCRIPT_DEFERRED_H
#define PREINLINE_PERF_SCRIPT_DEFERRED_H

#include "base/map.h"
#include "base/span.h"

#define COOKIE_MARK " (cookie)"
#define DEFERRED_MARK "DEFERRED CALLCHAIN [cookie: "

typedef struct {
  Bytes text;      // Without the cookie's line. Empty once it has been merged.
  size_t split;    // Where that line stood.
  uint64_t others; // The previous sample with the same cookie, plus 1.
} WaitingSample;

// A zeroed one is ready.
typedef struct {
  VEC(WaitingSample) waiting;
  size_t merged_count;
  Map by_cookie; // The latest position plus 1, by thread and cookie.
  Bytes spare;
} ChainMerger;

// Takes text that ends between samples. A sample whose chain has not come is kept for a later call, or with `is_last`
// goes without. Fails only when memory runs out.
bool chain_merger_rewrite(ChainMerger *merger, Bytes *text, bool is_last);
void chain_merger_free(ChainMerger *merger);

#endif
