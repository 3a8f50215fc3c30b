// The steps from a ledger that has all its counts to a whole profile.
#ifndef PREINLINE_GENERATE_FINISH_H
#define PREINLINE_GENERATE_FINISH_H

#include "records/records.h"

// Leaves the result in the ledger's profile.
bool finish_profile(ContextCounters *counters, RecordStats *stats, Error *error);

#endif
