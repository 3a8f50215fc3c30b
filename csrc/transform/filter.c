// Implements `merge --function` and `--no-function`: deletes the records whose contexts fail to match one regular
// expression, or match another. A user can thus cut a profile down to the functions of interest. The matching is the C
// library's regcomp and regexec. A depth-first walk of the trie keeps the text of the current context, so each node
// only appends its own frame to its parent's text. regexec still reads each whole context, so the time is proportional
// to the contexts' total length: up to 1 s for 70,000 contexts of a C++ program.
#include "transform/filter.h"

#include <errno.h>
#include <stdio.h>

#include "profile/context.h"
#include "profile/trie.h"
#include "transform/edit.h"

// regcomp recurses on a pattern's nesting, and copies a group once for each repetition of it. This limit on the
// expanded length keeps a pattern from exhausting the stack or memory.
enum { MAX_PATTERN_BYTES = 8192 };

// Returns an upper bound on the pattern's length with its repetitions written out. For simplicity, each `{m,n}`, and
// each `+` after a group or another repetition, multiplies the length of the whole pattern.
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

static int compile(regex_t *regex, const char *before, const char *text, const char *after) {
  char whole[MAX_PATTERN_BYTES + sizeof "^.*()"];
  (void)snprintf(whole, sizeof whole, "%s%s%s", before, text, after);
  return regcomp(regex, whole, REG_EXTENDED | REG_NOSUB);
}

// glibc's regexec starts afresh at each byte of the text, so a pattern such as `.*malloc.*` takes time that is
// quadratic in a context's length. Written as `^.*(PATTERN)` it has one start, and is linear. That form is not used if
// the added group would change the meaning: it would renumber back-references, or pair with a lone `)`, which is a
// literal.
static bool should_anchor(const char *text) {
  for (const char *at = text; (at = strchr(at, '\\')); at++)
    if (is_digit(at[1]))
      return false;
  if (!strpbrk(text, "*+"))
    return false;
  // A leading `(` stays unmatched unless the pattern has a lone `)`.
  regex_t probe;
  int status = compile(&probe, "(", text, "");
  if (!status)
    regfree(&probe);
  return status == REG_EPAREN;
}

bool filter_compile_pattern(FilterPattern *pattern, const char *text, Error *error) {
  if (expanded_length(text) > MAX_PATTERN_BYTES)
    return fail(error, "a pattern can have at most %d bytes, counting its repeats", MAX_PATTERN_BYTES);
  // The pattern is first compiled as it was given, so that an error is about the user's text.
  int status = compile(&pattern->regex, "", text, "");
  if (!status && should_anchor(text)) {
    regfree(&pattern->regex);
    status = compile(&pattern->regex, "^.*(", text, ")");
  }
  if (status == REG_ESPACE)
    return fail_memory(error);
  if (status) {
    char reason[128];
    regerror(status, &pattern->regex, reason, sizeof reason);
    return fail(error, "bad pattern '%.200s': %s", text, reason);
  }
  pattern->present = true;
  pattern->guid = guid_of(text, strlen(text));
  return true;
}

// A node on the path from the root to the current node.
typedef struct {
  NodeId id;
  size_t end; // The length of the node's context as text.
} PathFrame;

typedef struct {
  VEC(PathFrame) path;
  // The current node's context. Names are never quoted here, since patterns are written for the plain names.
  Text context;
} ContextWalk;

// Moves the walk to a node whose parent is on its path. The context's text is left NUL-terminated.
static bool descend(ContextWalk *walk, const Profile *profile, NodeId id) {
  const Node *node = node_at(profile, id);
  while (vec_last(&walk->path).id != node->parent)
    walk->path.count--;
  Text *context = &walk->context;
  context->count = vec_last(&walk->path).end;
  const Name *name = node_name(profile, id);
  return (node->parent == ROOT || frame_format_site(node->site, context)) &&
         vec_append(context, name->text, (size_t)name->length + 1) &&
         vec_push(&walk->path, (PathFrame){id, context->count - 1});
}

// A function of an MD5 profile has no text to match, so it also matches a pattern that is exactly its name.
static bool matches(const FilterPattern *pattern, const Name *name, const char *context) {
  return (name->hashed && name->guid == pattern->guid) || regexec(&pattern->regex, context, 0, NULL, 0) == 0;
}

static bool is_left_out(const ContextFilter *filter, const Name *name, const char *context) {
  return (filter->drop.present && matches(&filter->drop, name, context)) ||
         (filter->keep.present && !matches(&filter->keep, name, context));
}

bool filter_records(Profile *profile, const ContextFilter *filter, DropTotals *drop) {
  ContextWalk walk = {0};
  bool ok = vec_push(&walk.path, (PathFrame){ROOT, 0});
  for (NodeId id = node_at(profile, ROOT)->first_child; ok && id;) {
    // Inlinees of a nested profile are not matched. The next node is found first, since this one may be deleted.
    NodeId next = (profile->layout == LAYOUT_NESTED ? trie_next_after_subtree : trie_next)(profile, id, ROOT);
    ok = descend(&walk, profile, id);
    errno = 0; // When memory runs out, regexec only reports that nothing matched.
    bool left_out = ok && node_is_top_record(profile, node_at(profile, id)) &&
                    is_left_out(filter, node_name(profile, id), walk.context.items);
    ok = ok && errno != ENOMEM;
    if (ok && left_out)
      edit_drop_top_record(profile, id, drop);
    id = next;
  }
  vec_free(&walk.path);
  vec_free(&walk.context);
  trie_prune(profile);
  return ok && account_note_drop(&profile->account, drop, "that the filter left out");
}

static void pattern_free(FilterPattern *pattern) {
  if (pattern->present)
    regfree(&pattern->regex);
  *pattern = (FilterPattern){0};
}

void filter_free(ContextFilter *filter) {
  pattern_free(&filter->keep);
  pattern_free(&filter->drop);
}
