// Code with neither DWARF nor probes shows nothing of what was inlined into it, so a function that the binary seems to
// lack may be there after all.
#ifndef PREINLINE_MATCH_OPAQUE_INLINEES_H
#define PREINLINE_MATCH_OPAQUE_INLINEES_H

#include "match/match.h"

// By NameId: whether the function is absent, and the profile has it where it could be inlined into such code. The
// caller frees it. NULL when memory runs out.
bool *find_unseen_inlinees(const BinaryMatch *match, const Profile *profile);

#endif
