// Undoes identical code folding in a profile, where all the counts at an address have gone to one of its twins.
//
// A context goes to the twin that its call site names, and its inlinees and callees become that twin's. Where no call
// site tells, as for an indirect call, the context joins the base record, which all the twins then share.
#ifndef PREINLINE_GENERATE_UNFOLDING_H
#define PREINLINE_GENERATE_UNFOLDING_H

#include "generate/function_ranges.h"

bool unfolding_mend(ContextCounters *counters, const Functions *functions, Error *error);

#endif
