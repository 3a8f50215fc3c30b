// Follows the edits that were made to the source between the profile and the rebuild.
#ifndef PREINLINE_VERIFY_STALE_MATCH_H
#define PREINLINE_VERIFY_STALE_MATCH_H

#include "verify/rebuilt.h"

// Finds the stale functions, and gives their calls the sites that the profile knows them by. Pairs the old name of a
// renamed function with its code. Fails only when memory runs out.
bool stale_match_run(RebuiltCode *rebuilt);

#endif
