// x
#ifndef PREINLINE_MATCH_MISMATCH_H
#define PREINLINE_MATCH_MISMATCH_H

#include "match/match.h"

bool mismatch_check(const BinaryMatch *match, Profile *profile, Error *error);

#endif
