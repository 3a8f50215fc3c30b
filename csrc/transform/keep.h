// Keeping a number of the hottest records. In the nested layout only bases are records in this sense.
#ifndef PREINLINE_TRANSFORM_KEEP_H
#define PREINLINE_TRANSFORM_KEEP_H

#include "profile/profile.h"

// Deletes all but the first `count` in the order of a file: by falling total, then in context order.
bool prune_to_hottest(Profile *profile, size_t count, DropTotals *drop);

#endif
