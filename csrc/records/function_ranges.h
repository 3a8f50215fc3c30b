// The table of a binary's functions and their address ranges, built by llvm-profgen's rules: from the DWARF's
// subprograms and, if the binary has pseudo-probes, from its symbols too. The rest of records/ asks it which function
// holds an address, and whether a branch enters a function, which makes the branch a call.
//
// Two other tables of functions serve other ends. match/catalog.h finds the functions that a finished profile names,
// and estimate/function_cfg.h holds the control flow graphs of sampled functions. This table decides the names in a new
// profile, so it must agree with llvm-profgen. If the DWARF is large, only the units that hold an address with a count
// are read.
#ifndef PREINLINE_RECORDS_FUNCTION_RANGES_H
#define PREINLINE_RECORDS_FUNCTION_RANGES_H

#include "base/span.h"
#include "counters/context_counters.h"

// An index into a FunctionTable's `list`, where 0 stands for no function.
typedef uint32_t BinaryFunctionId;

// All code that has one name counts as one function, even in different compilation units.
typedef struct {
  Span name;
  Span callee_name; // The name as a call target. probe_map_build sets it from the probes if `is_renamed`.
  uint32_t range_count;
  bool is_symbol_only; // A symbol added a range that the DWARF does not describe.
  bool is_renamed;     // A symbol with another name lies in the function.
  bool is_touched;     // A counted range, branch or stack frame lies in the function.
  bool is_executed;    // A counted range starts in the function.
} BinaryFunction;

typedef struct {
  uint64_t start, end; // The range excludes `end`.
  BinaryFunctionId function;
  uint32_t order; // Of two ranges with the same start, the one that was added first holds the addresses.
  bool is_entry;  // A branch to `start` calls the function. That is not so for a part such as `f.cold`.
} FunctionRange;

// A zeroed table is empty.
typedef struct {
  VEC(BinaryFunction) list;
  Index by_name;
  VEC(FunctionRange) ranges; // Sorted by start.
} FunctionTable;

// Fills a zeroed table, after counters_finish. The table must be freed even after a failure.
bool function_table_build(FunctionTable *functions, const ContextCounters *counters, Error *error);
void function_table_free(FunctionTable *functions);

// Returns the range that holds the address, or NULL.
FunctionRange *function_range_at(const FunctionTable *functions, uint64_t address);

// Returns the function that holds the address, or 0.
static inline BinaryFunctionId function_id_at(const FunctionTable *functions, uint64_t address) {
  const FunctionRange *range = function_range_at(functions, address);
  return range ? range->function : 0;
}

// Returns an array, which the caller frees, with the callee's name for each of the counters' address pairs. A pair that
// is not a branch to a function's entry gets NO_NAME. Returns NULL when memory runs out.
NameId *function_table_callees(const FunctionTable *functions, const ContextCounters *counters);
// Adds every function to the profile's symbol list, by which clang tells a cold function from a new one. Fails only
// when memory runs out.
bool function_table_list_symbols(const FunctionTable *functions, Profile *profile);

#endif
