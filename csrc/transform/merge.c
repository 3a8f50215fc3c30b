// Adds profile records together, within one profile's trie or from another profile. That is how several recordings
// become one profile, and how the samples of a call that is not inlined reach the callee's own record. Both cases walk
// two trees in step, with a stack of node pairs in place of recursion.
//
// Within a profile, as when the pre-inliner moves a context to its function's own record, a subtree that has no
// counterpart at its destination is relinked whole. A node that is added to another is marked dead, and its `parent`
// then names the receiver, so that its samples can be traced. Another profile is copied instead, with its name ids
// translated and its counts weighted.
//
// In the context layout every node's record stands alone. In the nested layout the nodes below a record are its
// inlinees. Records with different CFG checksums come from different versions of a function, so the incoming one is
// dropped, with a note, except under MERGE_FLATTEN.
#include "transform/merge.h"

#include "base/task.h"
#include "profile/summary.h"
#include "profile/trie.h"
#include "transform/provenance.h"

typedef struct {
  NodeId from, into;
} NodePair;
typedef VEC(NodePair) NodePairs;

// Some nested profiles give checksums only at the top level, so in that layout a checksum of 0 in `from` means unknown.
static bool checksums_differ(const Profile *profile, const Node *into, const Node *from) {
  return node_has_record(into) && node_has_record(from) && into->checksum && into->checksum != from->checksum &&
         (from->checksum || profile->layout == LAYOUT_CONTEXTS);
}

// Returns the samples that are lost if the record is dropped. In the nested layout its inlinees go with it.
static uint64_t samples_with_record(const Profile *profile, NodeId id) {
  return profile->layout == LAYOUT_NESTED ? trie_sample_sum(profile, id) : body_sum(&node_at(profile, id)->body);
}

static uint32_t sum_attributes(const Profile *profile, uint32_t into, uint32_t from, MergeRule rule) {
  uint32_t sum = into | (rule == MERGE_FOLD ? from & ATTRIBUTE_SHOULD_INLINE : from);
  // ATTRIBUTE_DUPLICATED says that the function's top-level record counts the same samples, so that this record can be
  // deleted without loss. A sum therefore keeps it only if both parts have it. The exception is MERGE_FOLD on contexts,
  // which follows LLVM and keeps the receiver's attributes.
  bool may_stay_duplicated =
      (into & from & ATTRIBUTE_DUPLICATED) || (rule == MERGE_FOLD && profile->layout == LAYOUT_CONTEXTS);
  return may_stay_duplicated ? sum : sum & ~(uint32_t)ATTRIBUTE_DUPLICATED;
}

// Adds a record's total, head count, attributes and checksum to `into`, but not its body of samples.
static void add_header(Profile *profile, Node *into, const Node *from, uint64_t weight, MergeRule rule) {
  bool *saturated = &profile->account.saturated;
  into->attributes =
      node_has_record(into) ? sum_attributes(profile, into->attributes, from->attributes, rule) : from->attributes;
  into->total = count_add(into->total, count_multiply(from->total, weight, saturated), saturated);
  into->head = count_add(into->head, count_multiply(from->head, weight, saturated), saturated);
  if (!into->checksum)
    into->checksum = from->checksum;
  into->state |= STATE_HAS_RECORD;
}

// Adds one node's record to another node, or drops it for its checksum. Sets `*final_state` to the state that
// `pair.from` must get if the caller then deletes it.
static bool move_record(Profile *profile, NodePair pair, MergeRule rule, uint8_t *final_state) {
  Node *into = node_at(profile, pair.into), *from = node_at(profile, pair.from);
  *final_state = STATE_MERGED;
  if (!node_has_record(from))
    return true;
  if (checksums_differ(profile, into, from)) {
    bool added = rule == MERGE_FLATTEN;
    uint64_t samples = added ? body_sum(&from->body) : samples_with_record(profile, pair.from);
    uint64_t head = profile->layout == LAYOUT_NESTED ? trie_head_sum(profile, pair.from) : from->head;
    // While flattening, a checksum of 0 only means that an inlinee stored none, so it is not reported as a conflict.
    if ((!added || from->checksum) &&
        !account_count_conflict(&profile->account,
                                (ChecksumConflict){from->name, into->checksum, from->checksum, samples, head, added}))
      return false;
    if (!added) {
      *final_state = STATE_REMOVED;
      stored_summary_after_drop(profile);
    }
  }
  if (*final_state == STATE_MERGED) {
    if (!node_has_record(into))
      *final_state |= STATE_RELOCATED;
    add_header(profile, into, from, 1, rule);
    into->state |= STATE_SYNTHETIC;
    if (!body_merge(&into->body, &from->body, &profile->bodies))
      return false;
  }
  node_clear_record(profile, from);
  return true;
}

bool merge_record(Profile *profile, NodeId into, NodeId from, MergeRule rule) {
  uint8_t final_state;
  return move_record(profile, (NodePair){from, into}, rule, &final_state);
}

// Attaches `from` under `parent` if that position is free, and otherwise queues it to be added to the node that is
// there. Returns the node in that position.
static NodeId attach_or_queue(Profile *profile, NodeId from, NodeId parent, Site site, NodePairs *pending) {
  trie_detach(profile, from);
  NodeId there = trie_find_child(profile, parent, site, node_at(profile, from)->name);
  if (there) {
    node_prefetch_body(profile, from);
    node_prefetch_body(profile, there);
    return vec_push(pending, (NodePair){from, there}) ? there : NO_NODE;
  }
  node_at(profile, from)->state |= STATE_PROMOTED;
  return trie_attach(profile, from, parent, site) ? from : NO_NODE;
}

// Adds one detached node to another, moves its children to the receiver, and marks it dead.
static bool merge_pair(Profile *profile, NodePair pair, MergeRule rule, NodePairs *pending) {
  uint8_t final_state;
  if (!move_record(profile, pair, rule, &final_state))
    return false;
  if (final_state == STATE_REMOVED && profile->layout == LAYOUT_NESTED) {
    trie_remove(profile, pair.from);
    return true;
  }
  Node *from = node_at(profile, pair.from);
  while (from->first_child)
    if (!attach_or_queue(profile, from->first_child, pair.into, node_at(profile, from->first_child)->site, pending))
      return false;
  from->state = final_state;
  from->parent = pair.into;
  return true;
}

NodeId merge_subtree(Profile *profile, NodeId from, NodeId parent, Site site, MergeRule rule) {
  NodePairs pending = {0};
  NodeId result = attach_or_queue(profile, from, parent, site, &pending);
  while (result && pending.count)
    if (!merge_pair(profile, vec_pop(&pending), rule, &pending))
      result = NO_NODE;
  vec_free(&pending);
  return result;
}

NodeId merge_copy_subtree(Profile *profile, NodeId top) {
  NodePairs pending = {0};
  NodeId copy = trie_new_node(profile, node_at(profile, top)->name);
  bool ok = copy && vec_push(&pending, (NodePair){top, copy});
  while (ok && pending.count) {
    NodePair pair = vec_pop(&pending);
    Node *into = node_at(profile, pair.into), *from = node_at(profile, pair.from);
    if (node_has_record(from))
      add_header(profile, into, from, 1, MERGE_UNITE);
    into->state |= from->state & STATE_INLINED;
    if (profile->account.has_balance)
      account_credit(&profile->account, body_sum(&from->body));
    ok = body_merge(&into->body, &from->body, &profile->bodies);
    for (NodeId id = from->first_child; ok && id; id = node_at(profile, id)->next_sibling) {
      NodeId child = trie_child(profile, pair.into, node_at(profile, id)->site, node_at(profile, id)->name);
      ok = child && vec_push(&pending, (NodePair){id, child});
    }
  }
  vec_free(&pending);
  return ok ? copy : NO_NODE;
}

// The state of adding `other` to `profile`.
typedef struct {
  Profile *profile, *other;
  uint64_t weight;
  NameId *names;     // The name ids of `profile`, indexed by those of `other`.
  bool same_bodies;  // The name ids agree and the weight is 1, so packed bodies can be added as they are.
  NodePairs waiting; // The records whose bodies are yet to be added.
} ProfileImport;

// Adding bodies is most of the work, and each lies at a random place in memory. So they are added in batches, in which
// they can be prefetched, and shared between two threads.
enum { BODY_BATCH = 1 << 15, MIN_BODIES_FOR_THREAD = 1 << 11, BODIES_AT_A_TIME = 1 << 9 };

// One of the two threads that add a batch.
typedef struct {
  const ProfileImport *import;
  Profile *profile;
  SharedRange *batch;
} BodyAdder;

static bool import_names(ProfileImport *import) {
  const Names *foreign = &import->other->names;
  import->names = new_array(NameId, names_limit(foreign));
  if (!import->names)
    return false;
  import->same_bodies = import->weight == 1;
  for (NameId id = 1; id < names_limit(foreign); id++) {
    import->names[id] = names_import(&import->profile->names, names_get(foreign, id));
    if (!import->names[id])
      return false;
    import->same_bodies &= import->names[id] == id;
  }
  return true;
}

// Unites the symbol lists. Repeats are left out, or the list would grow with each of a thousand inputs.
static bool import_symbols(ProfileImport *import) {
  NameIds *ours = &import->profile->symbols;
  bool *listed = new_array(bool, names_limit(&import->profile->names));
  bool ok = listed;
  for (size_t i = 0; ok && i < ours->count; i++)
    listed[ours->items[i]] = true;
  for (size_t i = 0; ok && i < import->other->symbols.count; i++) {
    NameId name = import->names[import->other->symbols.items[i]];
    ok = listed[name] || vec_push(ours, name);
    listed[name] = true;
  }
  free(listed);
  return ok;
}

static bool import_body(const ProfileImport *import, Body *into, const Body *from, Samples *samples, BodyStore *store) {
  if (import->same_bodies)
    return body_merge(into, from, store);
  if (!body_load(from, samples, store))
    return false;
  for (size_t i = 0; i < samples->count; i++) {
    Sample *sample = &samples->items[i];
    sample->name = import->names[sample->name];
    sample->count = count_multiply(sample->count, import->weight, &store->saturated);
  }
  return body_add(into, samples, store);
}

static bool import_bodies(void *argument) {
  const BodyAdder *adder = argument;
  const NodePair *pairs = adder->import->waiting.items;
  const Profile *other = adder->import->other;
  Profile *profile = adder->profile;
  Samples samples = {0};
  bool ok = true;
  for (size_t i, end; ok && shared_range_claim(adder->batch, BODIES_AT_A_TIME, &i, &end);)
    for (; ok && i < end; i++) {
      if (i + 2 * PREFETCH_DISTANCE < end) {
        node_prefetch(profile, pairs[i + 2 * PREFETCH_DISTANCE].into);
        node_prefetch(other, pairs[i + 2 * PREFETCH_DISTANCE].from);
        node_prefetch_body(profile, pairs[i + PREFETCH_DISTANCE].into);
        node_prefetch_body(other, pairs[i + PREFETCH_DISTANCE].from);
      }
      ok = import_body(adder->import, &node_at(profile, pairs[i].into)->body, &node_at(other, pairs[i].from)->body,
                       &samples, &profile->bodies);
    }
  vec_free(&samples);
  return ok;
}

static bool import_waiting_bodies(ProfileImport *import) {
  Profile view = profile_fork(import->profile);
  SharedRange batch = {.count = import->waiting.count};
  BodyAdder first = {import, import->profile, &batch}, second = {import, &view, &batch};
  bool ok = task_run_both(import_bodies, &first, &second, batch.count >= MIN_BODIES_FOR_THREAD);
  profile_join(import->profile, &view);
  import->waiting.count = 0;
  return ok;
}

// Adds one record of the other profile, and queues its children.
static bool import_node(ProfileImport *import, NodePair pair, NodePairs *pending) {
  Profile *profile = import->profile;
  Node *into = node_at(profile, pair.into);
  const Node *from = node_at(import->other, pair.from);
  if (checksums_differ(profile, into, from)) {
    bool *saturated = &profile->account.saturated;
    uint64_t samples = count_multiply(samples_with_record(import->other, pair.from), import->weight, saturated);
    uint64_t head = count_multiply(from->head, import->weight, saturated);
    if (!account_count_conflict(&profile->account,
                                (ChecksumConflict){into->name, into->checksum, from->checksum, samples, head, false}))
      return false;
    if (profile->layout == LAYOUT_NESTED)
      return true;
  } else if (node_has_record(from)) {
    add_header(profile, into, from, import->weight, MERGE_UNITE);
    if (!vec_push(&import->waiting, pair) || (import->waiting.count == BODY_BATCH && !import_waiting_bodies(import)))
      return false;
  }
  for (NodeId id = from->first_child; id; id = node_at(import->other, id)->next_sibling) {
    const Node *child = node_at(import->other, id);
    NodeId ours = trie_child(profile, pair.into, child->site, import->names[child->name]);
    if (!ours || !vec_push(pending, (NodePair){id, ours}))
      return false;
  }
  return true;
}

bool merge_is_possible(const Profile *profile, const Profile *other, bool mixes_units, Error *error) {
  if (profile_is_empty(profile) || profile_is_empty(other))
    return true;
  if (!mixes_units && !provenance_check_units(profile, other, error))
    return false;
  // A raw profile is one that was not pre-inlined. If the sum were flagged as pre-inlined, clang would inline none of
  // the raw profile's calls, since none is marked. Without the flag, clang would ignore the pre-inlined profile's
  // decisions. Nor can those decisions be undone, since the contexts that were not inlined have been added to their
  // functions' own records.
  if (profile->preinlined != other->preinlined)
    return fail(
        error,
        "cannot merge a %s profile with a %s one; merge the raw profiles and run the policy on their sum, or run "
        "it on the raw one first",
        profile->preinlined ? "pre-inlined" : "raw", other->preinlined ? "pre-inlined" : "raw");
  if (profile->layout != other->layout)
    return fail(error, "cannot merge a profile of contexts with a nested or plain one; convert one of them first");
  if (profile->probe_based != other->probe_based)
    return fail(error, "cannot merge a probe-based profile with a line-based one");
  return true;
}

static void unite_flags(Profile *profile, const Profile *other) {
  // If only one profile has records, its flag alone decides whether the sum is pre-inlined.
  if (profile_is_empty(profile) == profile_is_empty(other))
    profile->preinlined |= other->preinlined;
  else if (profile_is_empty(profile))
    profile->preinlined = other->preinlined;
  if (profile_is_empty(profile)) {
    profile->layout = other->layout;
    profile->probe_based = other->probe_based;
  } else if (!profile_is_empty(other) && profile->fs_discriminators != other->fs_discriminators) {
    account_defer(&profile->account, NOTE_MIXED_DISCRIMINATORS);
  }
  profile->partial |= other->partial;
  profile->fs_discriminators |= other->fs_discriminators;
  profile->from_binary_file |= other->from_binary_file;
  profile->md5 |= other->md5;
  profile->unique_names |= other->unique_names;
}

bool merge_profiles(Profile *profile, Profile *other, uint64_t weight, Error *error) {
  if (!merge_is_possible(profile, other, true, error))
    return false;
  if (!stored_summary_begin_merge(profile, other, weight))
    return fail_memory(error);
  unite_flags(profile, other);
  provenance_merge(profile, other);
  if (profile->account.has_balance)
    account_credit(&profile->account, count_multiply(profile_sample_sum(other), weight, &profile->account.saturated));
  ProfileImport import = {.profile = profile, .other = other, .weight = weight};
  NodePairs pending = {0};
  bool ok = import_names(&import) && import_symbols(&import) && vec_push(&pending, (NodePair){ROOT, ROOT});
  while (ok && pending.count)
    ok = import_node(&import, vec_pop(&pending), &pending);
  ok = ok && import_waiting_bodies(&import);
  vec_free(&pending);
  vec_free(&import.waiting);
  free(import.names);
  return (ok && stored_summary_end_merge(profile)) || profile_fail(profile, error);
}
