// Parses and prints calling contexts such as `main:2 @ parse`, finds their nodes in the profile's trie, and compresses
// recursion in lists of frames. The text reader, the Lua binding and the profile generator all use it, so they agree on
// what a context is. A site is the place of a call, as `offset` or `offset.discriminator`. context.h has the grammar.
//
// Function names may themselves hold `@` and `:`, so the parser tells separators from names by what stands around them.
// The printer quotes any name for which that would go wrong.
#include "profile/context.h"

#include "profile/trie.h"

// Room for this many frames saves most contexts from growing their list.
enum { USUAL_FRAMES = 64 };

static const char HEX_DIGITS[] = "0123456789abcdef";

bool site_fail(Span text, Error *error) {
  return fail(error, "'%s' is not a site: expected an offset up to %d, then perhaps a dot and a 32-bit discriminator",
              excerpt(text).text, MAX_LINE_OFFSET);
}

// Returns whether the `@` comes straight after a site, as in `main:2@`.
static bool follows_site(const char *start, const char *at_sign) {
  const char *at = at_sign;
  while (at > start && (is_digit(at[-1]) || at[-1] == '.'))
    at--;
  return at < at_sign && at > start && at[-1] == ':';
}

// Returns the first `@` that separates frames or looks as if it was meant to, or NULL. The `@` in `f@plt` and those in
// `?f@@YAXXZ` belong to the name.
static inline const char *find_separator(Span context) {
  for (const char *at_sign = context.at; (at_sign = memchr(at_sign, '@', (size_t)(context.end - at_sign))); at_sign++) {
    bool beside_blank =
        (at_sign > context.at && is_blank(at_sign[-1])) || (at_sign + 1 < context.end && is_blank(at_sign[1]));
    if (beside_blank || follows_site(context.at, at_sign))
      return at_sign;
  }
  return NULL;
}

// Returns the colon before a frame's site, or before what was meant as one. Returns NULL if the whole frame is a name.
// `::` belongs to a name. So does a colon in the last frame that no number follows, as in `file.c:f` and `-[View
// draw:]`.
static inline const char *find_site(Span frame, bool is_last) {
  const char *colon = frame_last_colon(frame);
  if (!colon || (colon > frame.at && colon[-1] == ':'))
    return NULL;
  return !is_last || colon + 1 == frame.end || is_digit(colon[1]) || colon[1] == '-' ? colon : NULL;
}

// Fails with a message that quotes the start of `text`.
__attribute__((cold, noinline)) static bool fail_quoting(Error *error, const char *before, Span text,
                                                         const char *after) {
  return fail(error, "%s'%s'%s", before, excerpt(text).text, after);
}

// Trims and checks a frame's name. Blanks between a name and its site are dropped, since a name that ended in blanks
// could not be written in a last frame. A quoted name's length is checked later, once it is decoded.
static bool check_name(Span *name, Error *error) {
  *name = span_trim(*name);
  if (name->at == name->end)
    return fail(error, "a function's name is missing");
  if (name->end[-1] == ':')
    return fail_quoting(error, "the name ", *name, " ends with a colon");
  return span_length(*name) <= MAX_NAME_BYTES || name_is_quoted(*name) ||
         fail(error, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
}

// A quick test that lets nearly every name skip check_name. A length of 0 wraps around in the subtraction, and so
// fails.
static inline bool is_plainly_valid(Span name) {
  return span_length(name) - 1 < MAX_NAME_BYTES && name.end[-1] > ' ' && name.end[-1] != ':';
}

// Parses one frame of a context, `name:site @ ` or a last `name`, and moves `rest` past it.
bool frame_take(Span *rest, TextFrame *out, Error *error) {
  Span text = *rest;
  const char *at_sign = find_separator(text);
  if (at_sign && (at_sign == text.at || !is_blank(at_sign[-1]) || at_sign + 1 == text.end || !is_blank(at_sign[1])))
    return fail_quoting(error, "expected ' @ ', with its spaces, between the frames of ", text, "");
  rest->at = at_sign ? at_sign + 2 : text.end;
  Span frame = span_trim((Span){text.at, at_sign ? at_sign - 1 : text.end});
  const char *colon = find_site(frame, !at_sign);
  Site site = 0;
  if (colon && !site_parse((Span){colon + 1, frame.end}, &site))
    return site_fail((Span){colon + 1, frame.end}, error);
  if (!at_sign && site)
    return fail_quoting(error, "the last frame, ", frame, ", calls nothing and takes no site");
  Span name = {frame.at, colon ? colon : frame.end};
  *out = (TextFrame){name, site, .has_site = colon, .is_last = !at_sign};
  return is_plainly_valid(name) || check_name(&out->name, error);
}

static int hex_value(char digit) {
  const char *found = memchr(HEX_DIGITS, digit, sizeof HEX_DIGITS - 1);
  return found ? (int)(found - HEX_DIGITS) : -1;
}

// Decodes one byte of a quoted name. A malformed escape, or one that would give a NUL, stands for itself.
static char take_byte(Span *text) {
  bool is_escape = span_length(*text) >= 4 && span_starts_with(*text, "\\x");
  int high = is_escape ? hex_value(text->at[2]) : -1, low = is_escape ? hex_value(text->at[3]) : -1;
  if (high < 0 || low < 0 || high + low == 0)
    return *text->at++;
  text->at += 4;
  return (char)(high * 16 + low);
}

bool name_unquote(Span *name, Text *buffer) {
  if (!name_is_quoted(*name))
    return true;
  buffer->count = 0;
  if (!vec_reserve(buffer, span_length(*name)))
    return false;
  for (Span rest = {name->at + 2, name->end - 1}; rest.at < rest.end;)
    buffer->items[buffer->count++] = take_byte(&rest);
  *name = text_span(buffer);
  return true;
}

bool name_needs_quotes(Span name) {
  size_t length = span_length(name);
  return !length || is_blank(*name.at) || is_blank(name.end[-1]) || name.end[-1] == ':' || name_is_quoted(name) ||
         find_separator(name) || memchr(name.at, '\n', length) || memchr(name.at, '\r', length);
}

static bool append(Text *out, const char *text) { return vec_append(out, text, strlen(text)); }

static bool format_quoted(Span name, Text *out) {
  bool ok = append(out, "@\"");
  for (; ok && name.at < name.end; name.at++) {
    uint8_t byte = (uint8_t)*name.at;
    char escape[] = {'\\', 'x', HEX_DIGITS[byte / 16], HEX_DIGITS[byte % 16], '\0'};
    ok = byte < ' ' || strchr("@:\"\\", byte) ? append(out, escape) : vec_push(out, *name.at);
  }
  return ok && append(out, "\"");
}

bool frame_format_site(Site site, Text *out) {
  if (!vec_reserve(out, strlen(":") + SITE_TEXT_BYTES + strlen(FRAME_SEPARATOR)))
    return false;
  out->items[out->count++] = ':';
  out->count += site_format(site, out->items + out->count);
  return append(out, FRAME_SEPARATOR);
}

// Appends a frame's name. A last name whose end looks like a site gets `:0`, so that the parser takes that for the
// site.
static bool frame_format_name(const Name *name, bool is_last, Text *out) {
  if (!name->is_plain && name_needs_quotes(name_span(name)))
    return format_quoted(name_span(name), out);
  return vec_append(out, name->text, name->length) &&
         (name->is_plain || !is_last || !find_site(name_span(name), true) || append(out, ":0"));
}

// Makes input safe to quote in an error message: short, and printable ASCII only.
Excerpt excerpt(Span span) {
  Excerpt quoted = {{0}};
  size_t length = count_min(span_length(span), EXCERPT_BYTES);
  for (size_t i = 0; i < length; i++) {
    quoted.text[i] = span.at[i];
    if (span.at[i] < ' ' || span.at[i] > '~')
      quoted.text[i] = '?';
  }
  if (length < span_length(span))
    memcpy(quoted.text + length, "...", sizeof "...");
  return quoted;
}

static Span without_brackets(Span text) {
  Span whole = span_trim(text);
  bool bracketed = span_length(whole) >= 2 && *whole.at == '[' && whole.end[-1] == ']';
  return bracketed ? (Span){whole.at + 1, whole.end - 1} : text;
}

Span context_strip_brackets(const char *text) { return without_brackets(span_of(text)); }

bool context_open(Span *text, Error *error) {
  size_t length = span_length(*text);
  if (memchr(text->at, '\0', length))
    return fail(error, "a context cannot hold a NUL");
  if (memchr(text->at, '\n', length) || memchr(text->at, '\r', length))
    return fail(error, "a context cannot hold a line break");
  if (span_starts_with(*text, "[") && without_brackets(*text).at == text->at)
    return fail(error, "the context lacks its closing ']'");
  *text = without_brackets(*text);
  return true;
}

bool context_take_frame(Span *rest, size_t depth, Text *buffer, TextFrame *out, Error *error) {
  Error problem;
  if (depth > MAX_DEPTH)
    return fail(error, "a context can have at most %d frames", MAX_DEPTH);
  if (!frame_take(rest, out, &problem))
    return fail(error, "frame %zu has a bad site or name: %s", depth, problem.message);
  if (!name_unquote(&out->name, buffer))
    return fail_memory(error);
  return span_length(out->name) <= MAX_NAME_BYTES ||
         fail(error, "frame %zu has a name of over %d bytes", depth, MAX_NAME_BYTES);
}

// Parses every frame and discards it, to find the first error.
bool context_check(Span text, Error *error) {
  Text buffer = {0};
  TextFrame frame = {0};
  bool ok = context_open(&text, error);
  for (size_t depth = 1; ok && !frame.is_last; depth++)
    ok = context_take_frame(&text, depth, &buffer, &frame, error);
  vec_free(&buffer);
  return ok;
}

// Walks down the trie along the context's frames. `growing` is NULL to find a node, or the same profile as `profile` to
// make the missing ones.
static bool descend(const Profile *profile, Profile *growing, const char *text, NodeId *out) {
  Span rest = context_strip_brackets(text);
  Text buffer = {0};
  Error unused;
  TextFrame frame = {0};
  bool ok = true;
  for (*out = ROOT; ok && *out && !frame.is_last;) {
    // A node is keyed by the site in its caller, which is the previous frame's site.
    Site site = frame.site;
    ok = frame_take(&rest, &frame, &unused) && name_unquote(&frame.name, &buffer);
    if (ok && growing) {
      NameId name = names_intern(&growing->names, frame.name.at, span_length(frame.name));
      *out = name ? trie_child(growing, *out, site, name) : NO_NODE;
    } else if (ok) {
      NameId name = names_find(&profile->names, frame.name.at, span_length(frame.name));
      *out = name ? trie_find_child(profile, *out, site, name) : NO_NODE;
    }
  }
  vec_free(&buffer);
  return ok;
}

bool context_find(const Profile *profile, const char *text, NodeId *out) { return descend(profile, NULL, text, out); }

NodeId context_make(Profile *profile, const char *text) {
  NodeId id;
  return descend(profile, profile, text, &id) ? id : NO_NODE;
}

bool context_format_frames(const Names *names, const CallerFrames *inside_out, Elision elision, Text *out) {
  bool is_elided = inside_out->count > elision.max_frames;
  size_t count = is_elided ? elision.kept_frames : inside_out->count;
  // A `[` at the start of the first name would be read as the context's own bracket, so that context gets brackets.
  bool bracketed = !is_elided && *names_get(names, vec_last(inside_out).name)->text == '[';
  out->count = 0;
  bool ok = append(out, is_elided ? ELIDED_FRAMES : bracketed ? "[" : "");
  while (ok && count--) {
    CallerFrame frame = inside_out->items[count];
    ok = frame_format_name(names_get(names, frame.name), !count, out) && (!count || frame_format_site(frame.site, out));
  }
  if (!ok || (bracketed && !vec_push(out, ']')) || !vec_reserve(out, 1))
    return false;
  out->items[out->count] = '\0';
  return true;
}

bool context_format_call(const Profile *profile, NodeId caller, Site site, NameId callee, Elision elision, Text *out) {
  CallerFrames frames = {0};
  bool ok = vec_reserve(&frames, USUAL_FRAMES) && vec_push(&frames, (CallerFrame){.name = callee});
  while (ok && caller > ROOT && frames.count <= elision.max_frames) {
    const Node *node = node_at(profile, caller);
    ok = vec_push(&frames, (CallerFrame){site, node->name});
    caller = node->parent;
    site = node->site;
  }
  ok = ok && context_format_frames(&profile->names, &frames, elision, out);
  vec_free(&frames);
  return ok;
}

bool context_format(const Profile *profile, NodeId id, Elision elision, Text *out) {
  const Node *node = node_at(profile, id);
  return context_format_call(profile, node->parent, node->site, node->name, elision, out);
}

static bool same_caller(CallerFrame a, CallerFrame b) { return a.site == b.site && a.name == b.name; }

// Returns whether some `length` frames in a row each equal the frame `length` later. Such a sequence must include an
// index that is a multiple of `length`, so the search starts only from those, and extends the match [low, high) in both
// directions. All lengths together then take O(n log n) steps on n frames.
static bool has_repeat(const CallerFrames *callers, size_t length) {
  const CallerFrame *frames = callers->items;
  for (size_t anchor = 0; anchor + length < callers->count; anchor += length) {
    size_t low = anchor, high = anchor;
    while (high - low < length && high + length < callers->count && same_caller(frames[high], frames[high + length]))
      high++;
    while (high > anchor && high - low < length && low && same_caller(frames[low - 1], frames[low - 1 + length]))
      low--;
    if (high - low == length)
      return true;
  }
  return false;
}

// Removes, in place, each sequence of `length` frames that repeats the `length` frames kept just before it.
static void drop_repeats(CallerFrames *callers, size_t length) {
  CallerFrame *frames = callers->items;
  size_t kept = 0, matched = 0;
  for (size_t i = 0; i < callers->count; i++) {
    matched = kept >= length && same_caller(frames[i], frames[kept - length]) ? matched + 1 : 0;
    frames[kept++] = frames[i];
    if (matched == length) {
      kept -= length;
      matched = 0;
    }
  }
  callers->count = kept;
}

void context_shorten(CallerFrames *callers, ContextLimits limits) {
  for (size_t length = 1; length <= limits.max_cycle_length && 2 * length <= callers->count; length++)
    if (has_repeat(callers, length))
      drop_repeats(callers, length);
  if (callers->count <= limits.max_callers)
    return;
  memmove(callers->items, callers->items + callers->count - limits.max_callers,
          limits.max_callers * sizeof *callers->items);
  callers->count = limits.max_callers;
}

void context_reverse(CallerFrames *callers, size_t first) {
  for (size_t end = callers->count; first + 1 < end; first++, end--) {
    CallerFrame outer = callers->items[end - 1];
    callers->items[end - 1] = callers->items[first];
    callers->items[first] = outer;
  }
}

// Descends from the root, one frame at a time. While the frames match `last_path`, the nodes of the previous call, no
// child has to be looked up. The first mismatch cuts `last_path` off there.
NodeId context_from_frames(Profile *profile, const CallerFrames *callers, NameId leaf, NodeIds *last_path) {
  NodeId id = ROOT;
  for (size_t i = 0; i <= callers->count; i++) {
    NameId name = i < callers->count ? callers->items[i].name : leaf;
    Site site = i ? callers->items[i - 1].site : 0;
    const Node *known = i < last_path->count ? node_at(profile, last_path->items[i]) : NULL;
    if (known && known->name == name && known->site == site) {
      id = last_path->items[i];
      continue;
    }
    last_path->count = i;
    id = trie_child(profile, id, site, name);
    if (!id || !vec_push(last_path, id))
      return NO_NODE;
  }
  return id;
}
