// Only clang's x86 back end gives calls their probes, and without them there are no contexts. A call's discriminator in
// the DWARF holds the same index, and so does that of each call that its function was inlined by.
#ifndef PREINLINE_GENERATE_CALL_PROBES_H
#define PREINLINE_GENERATE_CALL_PROBES_H

#include "generate/probe_map.h"

// If the map has no call probes, adds one for each of the ledger's calls. They come last, in frames of their own.
bool call_probes_restore(ProbeMap *map, ContextCounters *counters, const Functions *functions, Error *error);

#endif
