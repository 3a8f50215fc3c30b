#include "profile/filter.h"

#include "profile/edit.h"
#include "profile/trie.h"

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

bool pattern_compile(Pattern *pattern, const char *text, Error *error) {
  if (expanded_length(text) > MAX_PATTERN_BYTES)
    return fail(error, "a pattern can have at most %d bytes, counting its repeats", MAX_PATTERN_BYTES);
  int status = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
  if (status) {
    char reason[128];
    regerror(status, &pattern->regex, reason, sizeof reason);
    return fail(error, "bad pattern '%.200s': %s", text, reason);
  }
  pattern->present = true;
  pattern->guid = guid_of(text, strlen(text));
  return true;
}

static bool matches(const Pattern *pattern, const Name *name, const char *context) {
  return (name->hashed && name->guid == pattern->guid) || regexec(&pattern->regex, context, 0, NULL, 0) == 0;
}

bool filter_records(Profile *profile, const Filter *filter, Drop *drop) {
  Text context = {0};
  bool ok = true;
  for (NodeId id = ROOT; ok && id < profile->nodes.count; id++) {
    if (!edit_is_top_record(profile, id))
      continue;
    ok = trie_format_context(profile, id, &context);
    const Name *name = node_name(profile, id);
    if (ok && ((filter->drop.present && matches(&filter->drop, name, context.items)) ||
               (filter->keep.present && !matches(&filter->keep, name, context.items))))
      edit_drop_top_record(profile, id, drop);
  }
  vec_free(&context);
  trie_prune(profile);
  return ok && account_note_drop(&profile->account, drop, "that the filter left out");
}

static void pattern_free(Pattern *pattern) {
  if (pattern->present)
    regfree(&pattern->regex);
  pattern->present = false;
}

void filter_free(Filter *filter) {
  pattern_free(&filter->keep);
  pattern_free(&filter->drop);
}
