// A binary's functions and their address ranges, as llvm-profgen sees them: from the DWARF and, with probes, from
// the symbols too. Of large DWARF only the units that the counts touch are read.
#ifndef PREINLINE_GENERATE_FUNCTION_RANGES_H
#define PREINLINE_GENERATE_FUNCTION_RANGES_H

#include "base/span.h"
#include "counters/context_counters.h"

// 0 for none.
typedef uint32_t FunctionId;

typedef struct {
  Span name;
  Span callee_name; // The same, unless its probes know better.
  uint32_t range_count;
  bool is_added;   // Only a symbol describes it.
  bool is_renamed; // A symbol of another name lies in it.
  bool is_touched; // By a counted range, branch or call.
  bool has_ranges; // A counted range starts in it.
} Function;

typedef struct {
  uint64_t start, end;
  FunctionId function;
  uint32_t order; // Of two with one start, the earlier holds the addresses.
  bool is_entry;
} FunctionRange;

// A zeroed table is empty.
typedef struct {
  VEC(Function) list;
  Index by_name;
  VEC(FunctionRange) ranges; // By start.
} Functions;

// The ledger is closed. Free the table even after a failure.
bool functions_list(Functions *functions, const ContextCounters *counters, Error *error);
void functions_free(Functions *functions);

// NULL if no range holds the address.
FunctionRange *functions_range_at(const Functions *functions, uint64_t address);

static inline FunctionId functions_at(const Functions *functions, uint64_t address) {
  const FunctionRange *range = functions_range_at(functions, address);
  return range ? range->function : 0;
}

// Returns the name of each edge's callee, or NO_NAME, in an array that the caller frees. NULL when memory runs out.
NameId *functions_name_callees(const Functions *functions, const ContextCounters *counters);
// Fails only when memory runs out.
bool functions_fill_symbol_list(const Functions *functions, Profile *profile);

#endif
