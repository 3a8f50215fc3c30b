// A binary's functions and their address ranges, as llvm-profgen sees them: from the DWARF and, with probes, from
// the symbols too. Of large DWARF only the units that the counts touch are read.
#ifndef PREINLINE_RECORDS_FUNCTION_RANGES_H
#define PREINLINE_RECORDS_FUNCTION_RANGES_H

#include "base/span.h"
#include "counters/context_counters.h"

// 0 for none.
typedef uint32_t BinaryFunctionId;

typedef struct {
  Span name;
  Span callee_name; // The same, unless its probes know better.
  uint32_t range_count;
  bool is_symbol_only; // Only a symbol describes it.
  bool is_renamed;     // A symbol of another name lies in it.
  bool is_touched;     // By a counted range, branch or call.
  bool is_executed;    // A counted range starts in it.
} BinaryFunction;

typedef struct {
  uint64_t start, end;
  BinaryFunctionId function;
  uint32_t order; // Of two with one start, the earlier holds the addresses.
  bool is_entry;
} FunctionRange;

// A zeroed table is empty.
typedef struct {
  VEC(BinaryFunction) list;
  Index by_name;
  VEC(FunctionRange) ranges; // By start.
} FunctionTable;

// The ledger is closed. Free the table even after a failure.
bool function_table_build(FunctionTable *functions, const ContextCounters *counters, Error *error);
void function_table_free(FunctionTable *functions);

// NULL if no range holds the address.
FunctionRange *function_range_at(const FunctionTable *functions, uint64_t address);

static inline BinaryFunctionId function_id_at(const FunctionTable *functions, uint64_t address) {
  const FunctionRange *range = function_range_at(functions, address);
  return range ? range->function : 0;
}

// Returns the name of each edge's callee, or NO_NAME, in an array that the caller frees. NULL when memory runs out.
NameId *function_table_callees(const FunctionTable *functions, const ContextCounters *counters);
// Fails only when memory runs out.
bool function_table_list_symbols(const FunctionTable *functions, Profile *profile);

#endif
