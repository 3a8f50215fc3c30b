// Pairs the call sites that a function had when it was profiled with those that it has now.
#ifndef PREINLINE_VERIFY_ANCHORS_H
#define PREINLINE_VERIFY_ANCHORS_H

#include "match/catalog.h"
#include "profile/body.h"

typedef struct Anchor {
  Site site;
  FunctionId callee; // NO_FUNCTION if it is unknown, or one of several.
  NameId missing;    // In the profile: the callee, if the binary has no trace of it.
  bool is_indirect;
  bool is_inlined; // In some copy; for the profile, marked in some context.
  struct Anchor *partner;
} Anchor;

// By rising site, one for each.
typedef VEC(Anchor) Anchors;

// NULL if there is none.
Anchor *anchors_find(const Anchors *anchors, Site site);

static inline void anchors_join(Anchor *before, Anchor *now) {
  before->partner = now;
  now->partner = before;
}

// Pairs by callee: first the longest common subsequence, as the compiler does, and then calls that changed places.
// Fails only when memory runs out.
bool anchors_pair(Anchors *before, Anchors *now);

#endif
