#include "profile/grammar.h"

static const char HEX_DIGITS[] = "0123456789abcdef";

bool site_fail(Span text, Error *error) {
  return fail(error, "'%s' is not a site: expected an offset up to %d, then perhaps a dot and a 32-bit discriminator",
              excerpt(text).text, MAX_LINE_OFFSET);
}

static bool follows_site(const char *start, const char *mark) {
  const char *at = mark;
  while (at > start && (is_digit(at[-1]) || at[-1] == '.'))
    at--;
  return at < mark && at > start && at[-1] == ':';
}

// The first `@` that parts frames, or looks as if it was meant to; those of `f@plt` and `?f@@YAXXZ` do not.
static inline const char *find_mark(Span context) {
  for (const char *mark = context.at; (mark = memchr(mark, '@', (size_t)(context.end - mark))); mark++) {
    bool beside_blank = (mark > context.at && is_blank(mark[-1])) || (mark + 1 < context.end && is_blank(mark[1]));
    if (beside_blank || follows_site(context.at, mark))
      return mark;
  }
  return NULL;
}

// The colon before a frame's site, or what was meant as one; NULL if the frame is all name. `::` belongs to a name,
// and so does a colon of the last frame that no number follows, as in `file.c:f` and `-[View draw:]`.
static inline const char *find_site(Span frame, bool is_last) {
  const char *colon = frame_last_colon(frame);
  if (!colon || (colon > frame.at && colon[-1] == ':'))
    return NULL;
  return !is_last || colon + 1 == frame.end || is_digit(colon[1]) || colon[1] == '-' ? colon : NULL;
}

__attribute__((cold, noinline)) static bool refuse(Error *error, const char *before, Span text, const char *after) {
  return fail(error, "%s'%s'%s", before, excerpt(text).text, after);
}

// Blanks before a site go, since such a name could not be written where no site follows it.
static bool check_name(Span *name, Error *error) {
  *name = span_trim(*name);
  if (name->at == name->end)
    return fail(error, "a function's name is missing");
  if (name->end[-1] == ':')
    return refuse(error, "the name ", *name, " ends with a colon");
  return span_length(*name) <= MAX_NAME_BYTES || name_is_quoted(*name) ||
         fail(error, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
}

// Spares nearly every name that check.
static inline bool is_usual(Span name) {
  return span_length(name) - 1 < MAX_NAME_BYTES && name.end[-1] > ' ' && name.end[-1] != ':';
}

bool frame_take(Span *rest, TextFrame *out, Error *error) {
  Span text = *rest;
  const char *mark = find_mark(text);
  if (mark && (mark == text.at || !is_blank(mark[-1]) || mark + 1 == text.end || !is_blank(mark[1])))
    return refuse(error, "expected ' @ ', with its spaces, between the frames of ", text, "");
  rest->at = mark ? mark + 2 : text.end;
  Span frame = span_trim((Span){text.at, mark ? mark - 1 : text.end});
  const char *colon = find_site(frame, !mark);
  Site site = 0;
  if (colon && !site_parse((Span){colon + 1, frame.end}, &site))
    return site_fail((Span){colon + 1, frame.end}, error);
  if (!mark && site)
    return refuse(error, "the last frame, ", frame, ", calls nothing and takes no site");
  Span name = {frame.at, colon ? colon : frame.end};
  *out = (TextFrame){name, site, .has_site = colon, .is_last = !mark};
  return is_usual(name) || check_name(&out->name, error);
}

static int hex_value(char digit) {
  const char *found = memchr(HEX_DIGITS, digit, sizeof HEX_DIGITS - 1);
  return found ? (int)(found - HEX_DIGITS) : -1;
}

// What is no escape, or would give a NUL, stands for itself.
static char take_byte(Span *text) {
  bool is_escape = span_length(*text) >= 4 && span_starts_with(*text, "\\x");
  int high = is_escape ? hex_value(text->at[2]) : -1, low = is_escape ? hex_value(text->at[3]) : -1;
  if (high < 0 || low < 0 || high + low == 0)
    return *text->at++;
  text->at += 4;
  return (char)(high * 16 + low);
}

bool name_unquote(Span *name, Text *room) {
  if (!name_is_quoted(*name))
    return true;
  room->count = 0;
  if (!vec_reserve(room, span_length(*name)))
    return false;
  for (Span rest = {name->at + 2, name->end - 1}; rest.at < rest.end;)
    room->items[room->count++] = take_byte(&rest);
  *name = (Span){room->items, room->items + room->count};
  return true;
}

bool name_needs_quotes(Span name) {
  size_t length = span_length(name);
  return !length || is_blank(*name.at) || is_blank(name.end[-1]) || name.end[-1] == ':' || name_is_quoted(name) ||
         find_mark(name) || memchr(name.at, '\n', length) || memchr(name.at, '\r', length);
}

static bool append(Text *out, const char *text) { return vec_append(out, text, strlen(text)); }

static bool spell_quoted(Span name, Text *out) {
  bool ok = append(out, "@\"");
  for (; ok && name.at < name.end; name.at++) {
    uint8_t byte = (uint8_t)*name.at;
    char escape[] = {'\\', 'x', HEX_DIGITS[byte / 16], HEX_DIGITS[byte % 16], '\0'};
    ok = byte < ' ' || strchr("@:\"\\", byte) ? append(out, escape) : vec_push(out, *name.at);
  }
  return ok && append(out, "\"");
}

bool frame_spell_site(Site site, Text *out) {
  char digits[SITE_TEXT_BYTES];
  site_format(site, digits);
  return append(out, ":") && append(out, digits) && append(out, FRAME_SEPARATOR);
}

bool frame_spell_caller(Span name, Site site, Text *out) {
  return (name_needs_quotes(name) ? spell_quoted(name, out) : vec_append(out, name.at, span_length(name))) &&
         frame_spell_site(site, out);
}

bool frame_spell_last(Span name, Text *out) {
  if (name_needs_quotes(name))
    return spell_quoted(name, out);
  return vec_append(out, name.at, span_length(name)) && (!find_site(name, true) || append(out, ":0"));
}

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
