#ifndef PREINLINE_PROFILE_CONTEXT_H
#define PREINLINE_PROFILE_CONTEXT_H

#include "base/error.h"
#include "base/span.h"
#include "profile/body.h"
#include "profile/profile.h"

// The one grammar of sites and contexts, for text profiles and for scripts alike.
//
//   context = { name [":" site] " @ " } name [":0"]
//   site    = offset ["." discriminator]
//
// Blanks around a frame do not count. A name that would not read back as itself is put in `@"` and `"`, with `\xNN`
// for the bytes that mean something here.

#define FRAME_SEPARATOR " @ "

// `3` or `3.1`. Fails if either part is too large.
__attribute__((always_inline)) static inline bool site_take(Span *span, Site *out) {
  Span rest = *span;
  uint64_t line;
  uint64_t discriminator = 0;
  if (!take_number(&rest, &line) || (take_text(&rest, ".") && !take_number(&rest, &discriminator)))
    return false;
  if (line > MAX_LINE_OFFSET || discriminator > UINT32_MAX)
    return false;
  *span = rest;
  *out = site_make((uint32_t)line, (uint32_t)discriminator);
  return true;
}

// The same, but nothing may follow it.
static inline bool site_parse(Span text, Site *out) { return site_take(&text, out) && text.at == text.end; }
// Says why site_parse failed, and returns false.
bool site_fail(Span text, Error *error);

// NULL if there is none. Colons are near the end, so a loop beats memrchr.
static inline const char *frame_last_colon(Span span) {
  while (span.end > span.at)
    if (*--span.end == ':')
      return span.end;
  return NULL;
}

typedef struct {
  Span name; // As text, so perhaps in quotes.
  Site site; // Where it calls the next frame; 0 if that is not written.
  bool has_site, is_last;
} TextFrame;

// Takes the first frame of `rest`, and the separator after it.
bool frame_take(Span *rest, TextFrame *out, Error *error);

static inline bool name_is_quoted(Span text) {
  return *text.at == '@' && span_length(text) > 3 && text.at[1] == '"' && text.end[-1] == '"';
}

// Turns a frame's name into the function's, which may then lie in `buffer`. Fails only when memory runs out.
bool name_unquote(Span *name, Text *buffer);
bool name_needs_quotes(Span name);

// These append to `out`, and fail only when memory runs out. The first gives `:3 @ `, with which the second ends.
bool frame_format_site(Site site, Text *out);

enum { EXCERPT_BYTES = 64 };

typedef struct {
  char text[EXCERPT_BYTES + sizeof "..."];
} Excerpt;

// The start of the span, fit to be quoted on a terminal.
Excerpt excerpt(Span span);

// From the text of a context to a node, and back. grammar.h has the syntax; brackets around it are optional here.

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

// A context as a list of frames, outermost first.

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
void context_shorten(CallerFrames *callers, ContextLimits limits);
// Turns round the frames from `first` on, which were added from the inside out.
void context_reverse(CallerFrames *callers, size_t first);
// Finds the node, or makes it as a gap. `last_path` keeps the path of the last call, which mostly starts like the next.
NodeId context_from_frames(Profile *profile, const CallerFrames *callers, NameId leaf, NodeIds *last_path);

#endif
