// Verifies the invariants of a profile, much as LLVM's IR verifier does for a module. Every function that changes a
// profile must leave them true. Scripts run the check as `profile:check()`, and the randomised specs run it after each
// edit.
#ifndef PREINLINE_QUERY_CHECK_H
#define PREINLINE_QUERY_CHECK_H

#include "profile/profile.h"

// Checks the trie's links, index and depth, its nodes without records, the bodies, and the account of dropped samples,
// in linear time. Fails with the first fault. The sum of the samples must equal that at the previous check, apart from
// reported changes. `deciding` says that the pre-inliner is running, which suspends one rule: that every node
// without a record has a descendant with one.
bool profile_check(Profile *profile, bool deciding, Error *error);

#endif
