// A context as a list of frames, outermost first.
#ifndef PREINLINE_PROFILE_CALLERS_H
#define PREINLINE_PROFILE_CALLERS_H

#include "profile/profile.h"

// A function and the site at which it calls the next frame.
typedef struct {
  Site site;
  NameId name;
} Caller;

typedef VEC(Caller) Callers;

typedef struct {
  size_t longest_repeat; // In frames.
  size_t most_callers;
} Shortening;

// Drops each run of frames that repeats the run before it, shorter runs first. Then keeps the innermost.
void callers_shorten(Callers *callers, Shortening rule);
// Turns round the frames from `first` on, which were added from the inside out.
void callers_reverse(Callers *callers, size_t first);
// Finds the node, or makes it as a gap. `trail` keeps the path of the last call, which mostly starts like the next.
NodeId callers_make_context(Profile *profile, const Callers *callers, NameId leaf, NodeIds *trail);

#endif
