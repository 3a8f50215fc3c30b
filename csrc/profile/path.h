// From the text of a context to a node, and back. grammar.h has the syntax; brackets around it are optional here.
#ifndef PREINLINE_PROFILE_PATH_H
#define PREINLINE_PROFILE_PATH_H

#include "profile/grammar.h"
#include "profile/profile.h"

// `text` ends with a NUL and holds no other.
bool path_check(const char *text, Error *error);

// These take text that path_check accepted, and fail only when memory runs out.

// The text without its brackets, for frame_take.
Span path_frames(const char *text);
// Sets `*out` to NO_NODE if there is no such node.
bool path_find(const Profile *profile, const char *text, NodeId *out);
// Makes the node, and what leads to it, as gaps.
NodeId path_make(Profile *profile, const char *text);

// Replaces `out` with the context of a call, which need not be a node, and a NUL that is not counted. The caller of
// a base is ROOT.
bool path_format(const Profile *profile, NodeId caller, Site site, const Name *callee, Text *out);

#endif
