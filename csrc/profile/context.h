// Calling contexts, and conversions between their three forms: text, a list of frames, and a node of the profile's
// trie. A context is a function with a chain of callers, outermost first, as in `main:2 @ parse:3.1 @ next`. LLVM's
// counterpart is SampleContext.
//
// Text profiles and Lua scripts share this one grammar:
//
//   context = { name [":" site] " @ " } name [":0"]
//   site    = offset ["." discriminator]
//
// Blanks around a frame are ignored. A name that would not read back as itself is written between `@"` and `"`, with
// `\xNN` for each byte that the grammar gives a meaning.
#ifndef PREINLINE_PROFILE_CONTEXT_H
#define PREINLINE_PROFILE_CONTEXT_H

#include "base/error.h"
#include "base/span.h"
#include "profile/body.h"
#include "profile/profile.h"

#define FRAME_SEPARATOR " @ "

// Parses a site, `3` or `3.1`, and moves the span past it. Fails if there is none, or if either part is too large.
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

// Parses text that holds a site and nothing else.
static inline bool site_parse(Span text, Site *out) { return site_take(&text, out) && text.at == text.end; }
// Fills in the error for text that site_parse rejected, and returns false.
bool site_fail(Span text, Error *error);

// Returns the last colon in the span, or NULL. A frame's colon is near its end, so a loop is faster than memrchr.
static inline const char *frame_last_colon(Span span) {
  while (span.end > span.at)
    if (*--span.end == ':')
      return span.end;
  return NULL;
}

// One frame of a context's text.
typedef struct {
  Span name; // The name as it is written, which may be quoted.
  Site site; // Where the frame calls the next one, or 0 if that is not written.
  bool has_site, is_last;
} TextFrame;

// Parses the first frame of `rest`, and moves `rest` past the frame and its separator.
bool frame_take(Span *rest, TextFrame *out, Error *error);

// Returns whether a frame's name, which must not be empty, is in the `@"..."` form.
static inline bool name_is_quoted(Span text) {
  return *text.at == '@' && span_length(text) > 3 && text.at[1] == '"' && text.end[-1] == '"';
}

// Decodes a frame's name if it is quoted. `*name` then points into `buffer`. Fails only when memory runs out.
bool name_unquote(Span *name, Text *buffer);
// Returns whether a function's name would be misread if it were written as it is.
bool name_needs_quotes(Span name);

// Appends what follows a caller's name, such as `:3 @ `. Fails only when memory runs out.
bool frame_format_site(Site site, Text *out);

// The most bytes of input that an error message quotes.
enum { EXCERPT_BYTES = 64 };

typedef struct {
  char text[EXCERPT_BYTES + sizeof "..."];
} Excerpt;

// Returns the start of the span for an error message, with `?` for each byte that is not printable ASCII.
Excerpt excerpt(Span span);

// Checks the text of a context that a script gave. Square brackets around it, as in a text profile, are optional.
bool context_check(Span text, Error *error);
// These are the two steps of context_check, for a caller that wants the frames. The first checks the text as a whole,
// and drops its brackets. The second takes frame number `depth`, and decodes a quoted name into `buffer`.
bool context_open(Span *text, Error *error);
bool context_take_frame(Span *rest, size_t depth, Text *buffer, TextFrame *out, Error *error);

// The next three functions take text that context_check accepted.

// Returns the text without its square brackets, ready for frame_take.
Span context_strip_brackets(const char *text);
// Sets `*out` to the context's node, or to NO_NODE if there is none. Fails only when memory runs out.
bool context_find(const Profile *profile, const char *text, NodeId *out);
// Returns the context's node. Any missing node on its path is made as a gap, which is a node without a record.
NodeId context_make(Profile *profile, const char *text);

// How a very deep context is shortened: one of more than `max_frames` frames is printed as `... @ ` and its innermost
// `kept_frames`. Listing every context of a deep chain in full would take quadratic time and space.
typedef struct {
  size_t max_frames, kept_frames;
} Elision;

static const Elision WHOLE = {SIZE_MAX, SIZE_MAX};
// Decision logs, verdicts and reports share one rule, since their rows are joined by the context's text.
static const Elision ELIDED = {1000, 2};
// `imports` prints a context for each event, and `diff` for each change, so they shorten sooner.
static const Elision ELIDED_IN_IMPORTS = {64, 64}, ELIDED_IN_DIFF = {128, 2};

#define ELIDED_FRAMES "..." FRAME_SEPARATOR

// Replaces `out` with the text of the context in which `caller` calls `callee` at `site`. That context need not be a
// node. A `caller` of ROOT gives the bare name. The text is followed by a NUL, which `out->count` leaves out.
bool context_format_call(const Profile *profile, NodeId caller, Site site, NameId callee, Elision elision, Text *out);
// Replaces `out` with the text of a node's context, in the same way.
bool context_format(const Profile *profile, NodeId id, Elision elision, Text *out);

// A function and the site at which it calls the next frame, as LLVM's SampleContextFrame.
typedef struct {
  Site site;
  NameId name;
} CallerFrame;

// The callers of a context, outermost first. The context's own function, the leaf, is not among them.
typedef VEC(CallerFrame) CallerFrames;

// Replaces `out` with the text of a context, as context_format does. The frames start with the leaf, and may stop once
// there are more than `elision.max_frames`.
bool context_format_frames(const Names *names, const CallerFrames *inside_out, Elision elision, Text *out);

// How context_shorten shortens a list of callers.
typedef struct {
  size_t max_cycle_length; // The longest recursive cycle to compress, in frames. 0 compresses none.
  size_t max_callers;      // The number of innermost callers to keep.
} ContextLimits;

// Compresses recursion, as llvm-profgen's compressRecursionContext does: it drops each sequence of frames that repeats
// the sequence just before it, shorter sequences first. Then it keeps only the innermost callers.
void context_shorten(CallerFrames *callers, ContextLimits limits);
// Reverses the frames from index `first` on, for a caller that appended them from the inside out.
void context_reverse(CallerFrames *callers, size_t first);
// Returns the node of `leaf` under these callers, and makes any missing node as a gap. `last_path` starts empty and
// caches the nodes of the previous call, since consecutive contexts mostly share their outer frames.
NodeId context_from_frames(Profile *profile, const CallerFrames *callers, NameId leaf, NodeIds *last_path);

#endif
