// A context as a list of frames, outermost first.
#ifndef PREINLINE_PROFILE_CALLERS_H
#define PREINLINE_PROFILE_CALLERS_H

#include "profile/profile.h"

// A function and the site at which it calls the next frame.
typedef struct {
  Site site;
  NameId name;
} CallerFrame;

typedef VEC(CallerFrame) CallerFrames;

typedef struct {
  size_t max_cycle_length; // In frames.
  size_t max_callers;
} ContextLimits;

// Drops each run of frames that repeats the run before it, shorter runs first. Then keeps the innermost.
void context_shorten(CallerFrames *callers, ContextLimits rule);
// Turns round the frames from `first` on, which were added from the inside out.
void context_reverse(CallerFrames *callers, size_t first);
// Finds the node, or makes it as a gap. `trail` keeps the path of the last call, which mostly starts like the next.
NodeId context_from_frames(Profile *profile, const CallerFrames *callers, NameId leaf, NodeIds *trail);

#endif
