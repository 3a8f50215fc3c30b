// Follows the edits that were made to the source between the profile and the rebuild.
#ifndef PREINLINE_MATCH_EDITS_H
#define PREINLINE_MATCH_EDITS_H

#include "match/profiled_calls.h"
#include "match/rebuilt.h"

// Finds the stale functions, and gives their calls the sites that the profile knows them by. Pairs the old name of a
// renamed function with its code. Fails only when memory runs out.
bool edits_follow(Rebuilt *rebuilt, const ProfiledCalls *profiled);

#endif
