// The last stage of `generate` for one binary: makes a finished profile from its counts of ranges and branches in each
// context, once all samples are counted or estimated. It runs the record generator (records/), then the corrections for
// code that the compiler or linker reshaped (mend/), and then llvm-profgen's final adjustments.
#ifndef PREINLINE_GENERATE_FINISH_H
#define PREINLINE_GENERATE_FINISH_H

#include "records/records.h"

// Leaves the result in `counters->profile`, and fills in `stats`.
bool finish_profile(ContextCounters *counters, RecordStats *stats, Error *error);

#endif
