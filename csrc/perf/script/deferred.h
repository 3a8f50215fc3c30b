// Joins the deferred callchains (`--call-graph fp,defer`) in a text with their samples. The kernel writes such a chain
// later than its sample, and `perf script --no-merge-callchains` prints it apart, with a cookie to connect the two:
//
//   app 71 12.500000: 250000 cpu-clock:u:
//           b00000006 (cookie) ([unknown])
//
//   app 71 12.500010: DEFERRED CALLCHAIN [cookie: b00000006]
//           11a7 main+0xa7 (/bin/app)
//
// The merger rewrites such text as perf would have merged it, before the assembler of samples sees it.
#ifndef PREINLINE_PERF_SCRIPT_DEFERRED_H
#define PREINLINE_PERF_SCRIPT_DEFERRED_H

#include "perf/common/source.h"

#define COOKIE_SYMBOL " (cookie)"
#define DEFERRED_HEADING "DEFERRED CALLCHAIN [cookie: "

typedef struct {
  Bytes text;      // The sample's lines, without the cookie's. The text is empty once it has been merged.
  size_t split;    // The position in the text at which the cookie's line stood.
  uint64_t others; // The position plus 1 of the previous sample that has the same cookie, or 0.
} WaitingSample;

// A zeroed merger is ready.
typedef struct {
  VEC(WaitingSample) waiting;
  size_t merged_count; // This many of those samples have been merged.
  Map by_cookie;       // From a deferred_callchain_key to the position of its latest sample, plus 1.
  Bytes output;
} ChainMerger;

// Rewrites a text that ends between samples. A sample whose chain has not come is kept for a later call or, with
// `is_last`, is written without the chain. Fails only when memory runs out.
bool chain_merger_rewrite(ChainMerger *merger, Bytes *text, bool is_last);
void chain_merger_free(ChainMerger *merger);

#endif
