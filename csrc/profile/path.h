// From the text of a context to a node, and back. grammar.h has the syntax; brackets around it are optional here.
#ifndef PREINLINE_PROFILE_PATH_H
#define PREINLINE_PROFILE_PATH_H

#include "profile/grammar.h"
#include "profile/profile.h"

// `text` ends with a NUL and holds no other.
bool context_check(const char *text, Error *error);

// These take text that context_check accepted, and fail only when memory runs out.

// The text without its brackets, for frame_take.
Span context_strip_brackets(const char *text);
// Sets `*out` to NO_NODE if there is no such node.
bool context_find(const Profile *profile, const char *text, NodeId *out);
// Makes the node, and what leads to it, as gaps.
NodeId context_make(Profile *profile, const char *text);

// Whether a very deep context is printed in full.
typedef enum { WHOLE, ELIDED } Elision;

// An ELIDED context of more than this many frames is printed as `... @ ` and its last two. A list of every context of
// a deep chain would otherwise take quadratic time and space.
enum { MAX_UNELIDED_FRAMES = 1000 };
#define ELIDED_FRAMES "..." FRAME_SEPARATOR

// Replaces `out` with the context of a call, which need not be a node, and a NUL that is not counted. The caller of
// a base is ROOT.
bool context_format_call(const Profile *profile, NodeId caller, Site site, const Name *callee, Elision elision,
                         Text *out);
// The same for the context of a node.
bool context_format(const Profile *profile, NodeId id, Elision elision, Text *out);

#endif
