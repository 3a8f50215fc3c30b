#include "profile/path.h"

#include "profile/trie.h"

static const char SEPARATOR[] = " @ ";

typedef struct {
  const char *at, *end; // `at` is NULL after the leaf.
  const char *name;
  size_t length;
  Site site;      // Where the previous frame calls this one.
  Site next_site; // Where this frame calls the next.
  bool bad_site;
} Frames;

static Frames frames_of(const char *text) {
  size_t length = strlen(text);
  bool bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
  return (Frames){.at = text + bracketed, .end = text + length - bracketed};
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool read_number(const char **at, const char *end, uint64_t limit, uint64_t *out) {
  const char *start = *at;
  for (*out = 0; *at < end && is_digit(**at) && *out <= limit; (*at)++)
    *out = *out * 10 + (uint64_t)(**at - '0');
  return *at > start && *out <= limit;
}

static bool read_site(const char *at, const char *end, Site *out) {
  uint64_t line, discriminator = 0;
  if (!read_number(&at, end, MAX_LINE_OFFSET, &line))
    return false;
  if (at < end && (*at++ != '.' || !read_number(&at, end, UINT32_MAX, &discriminator)))
    return false;
  *out = site_make((uint32_t)line, (uint32_t)discriminator);
  return at == end;
}

static bool next_frame(Frames *frames) {
  if (!frames->at)
    return false;
  const char *start = frames->at;
  const char *separator = memmem(start, (size_t)(frames->end - start), SEPARATOR, sizeof SEPARATOR - 1);
  const char *stop = separator ? separator : frames->end;
  frames->at = separator ? separator + sizeof SEPARATOR - 1 : NULL;
  frames->site = frames->next_site;
  frames->next_site = 0;
  // The leaf has no site, and `::` belongs to a C++ name.
  const char *colon = separator ? memrchr(start, ':', (size_t)(stop - start)) : NULL;
  if (colon && (colon == start || colon[-1] != ':' || is_digit(colon[1]))) {
    frames->bad_site = !read_site(colon + 1, stop, &frames->next_site);
    stop = colon;
  }
  frames->name = start;
  frames->length = (size_t)(stop - start);
  return true;
}

bool path_check(const char *text, Error *error) {
  if (strpbrk(text, "\r\n"))
    return fail(error, "a context cannot hold a line break");
  Frames frames = frames_of(text);
  if (*frames.at == '[' && frames.at == text)
    return fail(error, "the context lacks its closing ']'");
  for (size_t depth = 1; next_frame(&frames); depth++) {
    if (depth > MAX_DEPTH)
      return fail(error, "a context can have at most %d frames", MAX_DEPTH);
    if (frames.bad_site)
      return fail(error, "frame %zu has a bad site: write LINE or LINE.DISCRIMINATOR, with LINE at most %d", depth,
                  MAX_LINE_OFFSET);
    if (!frames.length || frames.length > MAX_NAME_BYTES)
      return fail(error, "frame %zu needs a name of 1 to %d bytes", depth, MAX_NAME_BYTES);
  }
  return true;
}

NodeId path_find(const Profile *profile, const char *text) {
  NodeId id = ROOT;
  for (Frames frames = frames_of(text); id && next_frame(&frames);) {
    NameId name = names_find(&profile->names, frames.name, frames.length);
    id = name ? trie_find_child(profile, id, frames.site, name) : NO_NODE;
  }
  return id;
}

NodeId path_make(Profile *profile, const char *text) {
  NodeId id = ROOT;
  for (Frames frames = frames_of(text); id && next_frame(&frames);) {
    NameId name = names_intern(&profile->names, frames.name, frames.length);
    id = name ? trie_child(profile, id, frames.site, name) : NO_NODE;
  }
  return id;
}
