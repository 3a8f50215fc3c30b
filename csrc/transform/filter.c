#include "transform/filter.h"

#include <errno.h>

#include "profile/context.h"
#include "profile/trie.h"
#include "transform/edit.h"

// regcomp recurses on a pattern's nesting, and copies a group once for each repeat of it.
enum { MAX_PATTERN_BYTES = 8192 };

// An upper bound on the pattern's length with its repeats written out.
static uint64_t expanded_length(const char *text) {
  uint64_t length = strlen(text);
  for (const char *at = text; *at && length <= MAX_PATTERN_BYTES; at++) {
    if (*at == '+' && at > text && strchr(")+*?}", at[-1]))
      length *= 2;
    if (*at != '{')
      continue;
    char *end;
    uint64_t repeats = strtoull(at + 1, &end, 10);
    if (*end == ',')
      repeats = count_max(count_sum(repeats, 1), strtoull(end + 1, NULL, 10));
    length *= count_min(count_max(repeats, 1), MAX_PATTERN_BYTES);
  }
  return length;
}

bool filter_compile_pattern(FilterPattern *pattern, const char *text, Error *error) {
  if (expanded_length(text) > MAX_PATTERN_BYTES)
    return fail(error, "a pattern can have at most %d bytes, counting its repeats", MAX_PATTERN_BYTES);
  int status = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
  if (status == REG_ESPACE)
    return fail_memory(error);
  if (status) {
    char reason[128];
    regerror(status, &pattern->regex, reason, sizeof reason);
    return fail(error, "bad pattern '%.200s': %s", text, reason);
  }
  pattern->present = true;
  pattern->guid = guid_of(text, strlen(text));
  return automaton_make(text, &pattern->automaton) || fail_memory(error);
}

// A node on the way down the trie.
typedef struct {
  NodeId id;
  size_t end; // Of its context.
  SearchState keep, drop;
} Descent;

typedef struct {
  VEC(Descent) path;
  Text context; // Names are left as they are, since that is how patterns are written.
} Trail;

static bool advance(const FilterPattern *pattern, Span text, SearchState *state) {
  return !pattern->automaton || automaton_read(pattern->automaton, text, state);
}

// Makes the trail end at a node whose parent is on it.
static bool descend(Trail *trail, const Profile *profile, const ContextFilter *filter, NodeId id) {
  const Node *node = node_at(profile, id);
  while (vec_last(&trail->path).id != node->parent)
    trail->path.count--;
  Descent above = vec_last(&trail->path);
  Text *context = &trail->context;
  context->count = above.end;
  const Name *name = node_name(profile, id);
  if ((node->parent != ROOT && !frame_spell_site(node->site, context)) ||
      !vec_append(context, name->text, (size_t)name->length + 1))
    return false;
  Descent next = {id, context->count - 1, above.keep, above.drop};
  Span added = {context->items + above.end, context->items + next.end};
  return advance(&filter->keep, added, &next.keep) && advance(&filter->drop, added, &next.drop) &&
         vec_push(&trail->path, next);
}

static bool matches(const FilterPattern *pattern, const Name *name, SearchState state, const char *context) {
  if (name->hashed && name->guid == pattern->guid)
    return true;
  return pattern->automaton ? automaton_accepts(pattern->automaton, state)
                            : regexec(&pattern->regex, context, 0, NULL, 0) == 0;
}

static bool is_left_out(const Trail *trail, const Profile *profile, const ContextFilter *filter) {
  Descent last = vec_last(&trail->path);
  const Name *name = node_name(profile, last.id);
  return (filter->drop.present && matches(&filter->drop, name, last.drop, trail->context.items)) ||
         (filter->keep.present && !matches(&filter->keep, name, last.keep, trail->context.items));
}

bool filter_records(Profile *profile, const ContextFilter *filter, DropTotals *drop) {
  Trail trail = {0};
  bool ok = vec_push(&trail.path, (Descent){ROOT, 0, AUTOMATON_START, AUTOMATON_START});
  for (NodeId id = node_at(profile, ROOT)->first_child; ok && id;) {
    NodeId next = (profile->layout == LAYOUT_NESTED ? trie_skip : trie_next)(profile, id, ROOT);
    ok = descend(&trail, profile, filter, id);
    errno = 0; // When memory runs out, regexec says only that nothing matched.
    bool left_out = ok && edit_is_top_record(profile, id) && is_left_out(&trail, profile, filter);
    ok = ok && errno != ENOMEM;
    if (ok && left_out)
      edit_drop_top_record(profile, id, drop);
    id = next;
  }
  vec_free(&trail.path);
  vec_free(&trail.context);
  trie_prune(profile);
  return ok && account_note_drop(&profile->account, drop, "that the filter left out");
}

static void pattern_free(FilterPattern *pattern) {
  if (pattern->present)
    regfree(&pattern->regex);
  automaton_free(pattern->automaton);
  *pattern = (FilterPattern){0};
}

void filter_free(ContextFilter *filter) {
  pattern_free(&filter->keep);
  pattern_free(&filter->drop);
}
