// Undoes identical code folding in a profile, where all the counts at an address have gone to one of its twins.
//
// A context goes to the twin that its call site names, and its inlinees and callees become that twin's. Where no call
// site tells, as for an indirect call, the context joins the base record, which all the twins then share.
#ifndef PREINLINE_MEND_ICF_H
#define PREINLINE_MEND_ICF_H

#include "records/function_ranges.h"

bool icf_mend(ContextCounters *counters, const FunctionTable *functions, Error *error);

#endif
