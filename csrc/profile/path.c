#include "profile/path.h"

#include "profile/trie.h"

Span context_strip_brackets(const char *text) {
  Span whole = span_trim(span_of(text));
  bool bracketed = span_length(whole) >= 2 && *whole.at == '[' && whole.end[-1] == ']';
  return bracketed ? (Span){whole.at + 1, whole.end - 1} : span_of(text);
}

static bool check_frames(Span rest, Text *room, Error *error) {
  TextFrame frame = {0};
  for (size_t depth = 1; !frame.is_last; depth++) {
    Error problem;
    if (depth > MAX_DEPTH)
      return fail(error, "a context can have at most %d frames", MAX_DEPTH);
    if (!frame_take(&rest, &frame, &problem))
      return fail(error, "frame %zu has a bad site or name: %s", depth, problem.message);
    if (!name_unquote(&frame.name, room))
      return fail_memory(error);
    if (span_length(frame.name) > MAX_NAME_BYTES)
      return fail(error, "frame %zu has a name of over %d bytes", depth, MAX_NAME_BYTES);
  }
  return true;
}

bool context_check(const char *text, Error *error) {
  if (strpbrk(text, "\r\n"))
    return fail(error, "a context cannot hold a line break");
  if (*text == '[' && context_strip_brackets(text).at == text)
    return fail(error, "the context lacks its closing ']'");
  Text room = {0};
  bool ok = check_frames(context_strip_brackets(text), &room, error);
  vec_free(&room);
  return ok;
}

// Goes down the trie. What is missing is made if `growing` is given, which is then the same profile.
static bool follow(const Profile *profile, Profile *growing, const char *text, NodeId *out) {
  Span rest = context_strip_brackets(text);
  Text room = {0};
  Error unused;
  TextFrame frame = {0};
  bool ok = true;
  for (*out = ROOT; ok && *out && !frame.is_last;) {
    Site site = frame.site;
    ok = frame_take(&rest, &frame, &unused) && name_unquote(&frame.name, &room);
    if (ok && growing) {
      NameId name = names_intern(&growing->names, frame.name.at, span_length(frame.name));
      *out = name ? trie_child(growing, *out, site, name) : NO_NODE;
    } else if (ok) {
      NameId name = names_find(&profile->names, frame.name.at, span_length(frame.name));
      *out = name ? trie_find_child(profile, *out, site, name) : NO_NODE;
    }
  }
  vec_free(&room);
  return ok;
}

bool context_find(const Profile *profile, const char *text, NodeId *out) { return follow(profile, NULL, text, out); }

NodeId context_make(Profile *profile, const char *text) {
  NodeId id;
  return follow(profile, profile, text, &id) ? id : NO_NODE;
}

bool context_format_call(const Profile *profile, NodeId caller, Site site, const Name *callee, Elision elision,
                         Text *out) {
  NodeIds callers = {0};
  bool ok = true;
  size_t max_callers = elision == ELIDED ? MAX_UNELIDED_FRAMES - 1 : SIZE_MAX;
  for (; ok && caller > ROOT && callers.count < max_callers; caller = node_at(profile, caller)->parent)
    ok = vec_push(&callers, caller);
  bool is_elided = ok && caller > ROOT;
  // A bracket that starts the first name would pass for that of the context.
  bool bracketed = !is_elided && *(callers.count ? node_name(profile, vec_last(&callers)) : callee)->text == '[';
  out->count = 0;
  ok = ok && (!bracketed || vec_push(out, '['));
  if (is_elided) {
    callers.count = 1;
    ok = vec_append(out, ELIDED_FRAMES, strlen(ELIDED_FRAMES));
  }
  while (ok && callers.count) {
    const Name *name = node_name(profile, vec_pop(&callers));
    ok = frame_spell_caller(name_span(name), callers.count ? node_at(profile, vec_last(&callers))->site : site, out);
  }
  vec_free(&callers);
  if (!ok || !frame_spell_last(name_span(callee), out) || (bracketed && !vec_push(out, ']')) || !vec_reserve(out, 1))
    return false;
  out->items[out->count] = '\0';
  return true;
}

bool context_format(const Profile *profile, NodeId id, Elision elision, Text *out) {
  const Node *node = node_at(profile, id);
  return context_format_call(profile, node->parent, node->site, node_name(profile, id), elision, out);
}
