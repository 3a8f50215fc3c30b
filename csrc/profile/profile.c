#include "profile/profile.h"

#include <inttypes.h>

Profile *profile_new(Layout layout) {
  Profile *profile = calloc(1, sizeof *profile);
  if (!profile)
    return NULL;
  profile->layout = layout;
  if (vec_push(&profile->nodes, (Node){.state = STATE_REMOVED}) && vec_push(&profile->nodes, (Node){0}))
    return profile;
  profile_free(profile);
  return NULL;
}

static bool copy_nodes(Profile *copy, const Profile *profile) {
  if (!vec_reserve(&copy->nodes, profile->nodes.count))
    return false;
  for (NodeId id = 0; id < profile->nodes.count; id++) {
    Node *node = &copy->nodes.items[copy->nodes.count++];
    *node = *node_at(profile, id);
    node->body = (Body){0};
    if (!body_merge(&node->body, &node_at(profile, id)->body, &copy->work))
      return false;
  }
  return true;
}

Profile *profile_clone(const Profile *profile) {
  Profile *copy = malloc(sizeof *copy);
  if (!copy)
    return NULL;
  *copy = (Profile){
      .layout = profile->layout,
      .probe_based = profile->probe_based,
      .preinlined = profile->preinlined,
      .partial = profile->partial,
      .fs_discriminators = profile->fs_discriminators,
      .md5 = profile->md5,
      .unique_names = profile->unique_names,
      .stored_summary = profile->stored_summary,
      .summary_pinned = profile->summary_pinned,
      .dropped_samples = profile->dropped_samples,
      .dropped_heads = profile->dropped_heads,
  };
  if (names_copy(&copy->names, &profile->names) && copy_nodes(copy, profile) &&
      index_copy(&copy->children, &profile->children) &&
      vec_append(&copy->symbols, profile->symbols.items, profile->symbols.count))
    return copy;
  profile_free(copy);
  return NULL;
}

void profile_free(Profile *profile) {
  if (!profile)
    return;
  for (NodeId id = 0; id < profile->nodes.count; id++)
    if (node_at(profile, id)->body.size > POOL_LARGEST / 2) // The pool frees the others at once.
      body_free(&node_at(profile, id)->body, &profile->work);
  vec_free(&profile->nodes);
  names_free(&profile->names);
  index_free(&profile->children);
  vec_free(&profile->symbols);
  vec_free(&profile->conflicts);
  notes_free(&profile->notes);
  workspace_free(&profile->work);
  free(profile);
}

size_t profile_record_count(const Profile *profile) {
  size_t count = 0;
  for (NodeId id = 0; id < profile->nodes.count; id++)
    count += node_has_record(node_at(profile, id));
  return count;
}

static int compare_conflicts(const void *left, const void *right, void *names) {
  const Conflict *a = left, *b = right;
  if (a->name != b->name)
    return strcmp(names_get(names, a->name)->text, names_get(names, b->name)->text);
  if (a->kept_checksum != b->kept_checksum)
    return COMPARE(a->kept_checksum, b->kept_checksum);
  return a->checksum != b->checksum ? COMPARE(a->checksum, b->checksum) : COMPARE(a->added, b->added);
}

// One note for each function and pair of checksums.
static bool note_conflicts(Profile *profile) {
  Conflict *conflicts = profile->conflicts.items;
  size_t count = profile->conflicts.count;
  profile->conflicts.count = 0;
  if (count)
    qsort_r(conflicts, count, sizeof *conflicts, compare_conflicts, &profile->names);
  for (size_t i = 0; i < count;) {
    Conflict sum = conflicts[i];
    while (++i < count && compare_conflicts(&sum, &conflicts[i], &profile->names) == 0) {
      sum.samples = count_sum(sum.samples, conflicts[i].samples);
      sum.head = count_sum(sum.head, conflicts[i].head);
    }
    if (!notes_add(&profile->notes,
                   "warning: %s has two checksums, %" PRIu64 " and %" PRIu64 ": %s %" PRIu64
                   " samples (head count %" PRIu64 ") of the second",
                   names_get(&profile->names, sum.name)->text, sum.kept_checksum, sum.checksum,
                   sum.added ? "as LLVM's flattening does, added the" : "dropped the", sum.samples, sum.head))
      return false;
  }
  return true;
}

static void count_drop(Profile *profile, const Drop *drop) {
  profile->dropped_samples = count_sum(profile->dropped_samples, drop->samples);
  profile->dropped_heads = count_sum(profile->dropped_heads, drop->heads);
}

static bool describe_drop(Profile *profile, const Drop *drop, const char *reason) {
  return !drop->contexts ||
         notes_add(&profile->notes, "dropped %" PRIu64 " samples (head count %" PRIu64 ") in %" PRIu64 " context%s %s",
                   drop->samples, drop->heads, drop->contexts, drop->contexts == 1 ? "" : "s", reason);
}

bool profile_note_drop(Profile *profile, const Drop *drop, const char *reason) {
  count_drop(profile, drop);
  return describe_drop(profile, drop, reason);
}

void profile_count_removal(Profile *profile, const Drop *drop) {
  Drop *removed = &profile->removed;
  count_drop(profile, drop);
  removed->contexts += drop->contexts;
  removed->samples = count_sum(removed->samples, drop->samples);
  removed->heads = count_sum(removed->heads, drop->heads);
}

bool profile_collect_notes(Profile *profile) {
  if (!describe_drop(profile, &profile->removed, "removed by a script"))
    return false;
  profile->removed = (Drop){0};
  if (!note_conflicts(profile))
    return false;
  if (profile->duplicates_removed &&
      !notes_add(&profile->notes,
                 "dropped %" PRIu64 " samples of inlinees that their bases already count (attribute 4)",
                 profile->duplicates_removed))
    return false;
  profile->duplicates_removed = 0;
  if (profile->work.saturated &&
      !notes_add(&profile->notes, "warning: a sum of counts was too large, and stops at %" PRIu64, UINT64_MAX))
    return false;
  profile->work.saturated = false;
  return true;
}
