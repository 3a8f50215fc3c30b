// Holds a function's machine code against a probe-based profile's counts. A compiler that knows the counts moves cold
// blocks out of the hot path, so that a hot branch jumps to them and never over them.
#ifndef PREINLINE_VERIFY_BLOCK_ORDER_H
#define PREINLINE_VERIFY_BLOCK_ORDER_H

#include "verify/annotation.h"

// Numbers of hot conditional branches that lead forward, and that have a cold side.
typedef struct {
  uint64_t over_cold, to_cold;
} Jumps;

// One function's probes, and where its code is.
typedef struct {
  Binary *binary;
  const ProbeRecord *record;
  const ElfSymbol *symbol;
  StackId top;
} ProbedCode;

// Adds to `jumps` those from blocks of at least `hot`. Sets `peak` to a count that some machine block reaches, even
// after unrolling and vectorising. Fails only when memory runs out.
bool block_order_survey(Annotation *annotation, ProbedCode code, double hot, Jumps *jumps, double *peak);

#endif
