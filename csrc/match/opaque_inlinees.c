// Every program has a `main`, and much else may hang below a function that two programs share. So where the profile
// shows a real call, the callee is excused only if the caller is in the binary and is not `main`.
#include "match/opaque_inlinees.h"

typedef struct {
  uint64_t caller;
  NameId callee;
  bool is_real; // The callee was entered, and the caller names it as a target.
} AbsentCall;

typedef struct {
  const BinaryMatch *match;
  const Profile *profile;
  VEC(AbsentCall) calls;
  bool *is_entered; // By NameId: some record of it has head samples.
  NodeId *named_by; // By NameId: the latest node that has it as a target.
  bool is_flat;     // Flattening gives inlinees heads and targets, as if they were called.
} Finder;

static bool is_absent(const BinaryMatch *match, NameId name) {
  return !match->matched[match->function_of[name]].is_present;
}

static bool is_opaque(const BinaryMatch *match, NameId name) {
  const Function *function = function_at(&match->catalog, match->function_of[name]);
  return function->has_symbol && !function->has_subprogram && !function->has_descriptor;
}

static bool was_entered(const Node *node) { return node->head && !(node->attributes & ATTRIBUTE_WAS_INLINED); }

static bool add_calls_of(Finder *finder, NodeId id) {
  const Node *node = node_at(finder->profile, id);
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);) {
    if (sample.kind != SAMPLE_TARGET || !is_absent(finder->match, sample.name))
      continue;
    finder->named_by[sample.name] = id;
    if (!vec_push(&finder->calls, (AbsentCall){node->name, sample.name, finder->is_entered[sample.name]}))
      return false;
  }
  for (NodeId next = node->first_child; next; next = node_at(finder->profile, next)->next_sibling) {
    const Node *child = node_at(finder->profile, next);
    bool is_real = was_entered(child) && finder->named_by[child->name] == id;
    if (is_absent(finder->match, child->name) &&
        !vec_push(&finder->calls, (AbsentCall){node->name, child->name, is_real}))
      return false;
  }
  return true;
}

static int compare_callers(const void *left, const void *right) {
  return COMPARE(((const AbsentCall *)left)->caller, ((const AbsentCall *)right)->caller);
}

static bool list_calls(Finder *finder) {
  const Profile *profile = finder->profile;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (node_is_alive(node)) {
      finder->is_entered[node->name] |= was_entered(node);
      finder->is_flat &= node->parent == ROOT;
    }
  }
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (node_is_alive(node) && (is_opaque(finder->match, node->name) || is_absent(finder->match, node->name)) &&
        !add_calls_of(finder, id))
      return false;
  }
  vec_sort(&finder->calls, compare_callers);
  return true;
}

// `queue` has room for every name.
static void spread(const Finder *finder, NameId *queue, bool *is_unseen) {
  const Names *names = &finder->profile->names;
  size_t count = 0;
  for (NameId name = 1; name < names_limit(names); name++)
    if (is_opaque(finder->match, name))
      queue[count++] = name;
  uint64_t main_guid = guid_of("main", strlen("main"));
  while (count) {
    NameId caller = queue[--count];
    bool excuses_real = is_unseen[caller] ? finder->is_flat : names_get(names, caller)->guid != main_guid;
    for (size_t i = vec_count_up_to(&finder->calls, caller, caller - 1);
         i < finder->calls.count && finder->calls.items[i].caller == caller; i++) {
      const AbsentCall *call = &finder->calls.items[i];
      if (!is_unseen[call->callee] && (!call->is_real || excuses_real)) {
        is_unseen[call->callee] = true;
        queue[count++] = call->callee;
      }
    }
  }
}

bool *find_unseen_inlinees(const BinaryMatch *match, const Profile *profile) {
  size_t limit = names_limit(&profile->names);
  Finder finder = {match, profile, .is_entered = new_array(bool, limit), .named_by = new_array(NodeId, limit),
                   .is_flat = true};
  NameId *queue = new_array(NameId, limit);
  bool ok = finder.is_entered && finder.named_by && queue && list_calls(&finder);
  bool *is_unseen = ok ? new_array(bool, limit) : NULL;
  if (is_unseen)
    spread(&finder, queue, is_unseen);
  vec_free(&finder.calls);
  free(finder.is_entered);
  free(finder.named_by);
  free(queue);
  return is_unseen;
}
