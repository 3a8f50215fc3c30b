// Checking what every function that changes a profile must leave true.
#ifndef PREINLINE_QUERY_CHECK_H
#define PREINLINE_QUERY_CHECK_H

#include "profile/profile.h"

// Fails with the first fault in the links, the index, the depth, the gaps, the bodies or the accounts, in linear time.
// Samples are balanced against the previous check. Gaps may lead nowhere while a run is `deciding`.
bool profile_check(Profile *profile, bool deciding, Error *error);

#endif
