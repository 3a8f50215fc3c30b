// Finds all the contexts of one function without a pass over the whole profile, since a script may ask that for every
// function. Each function has a linked list of its nodes, which is maintained lazily: a query first adds the nodes made
// since the last one, and unlinks dead or renamed nodes as it meets them.
//
// The lists are unordered, and nodes move. So a query follows parent links to collect the part of the trie that leads
// to its nodes, sorts the siblings in that part, and walks it from the root. That gives the nodes in context order (by
// call site and then by name, at each level), with their depths.
#include "query/lookup.h"

#include "base/map.h"

// Adds a node to the front of its function's list.
static bool list_node(FunctionLookup *lookup, const Profile *profile, NodeId id) {
  NameId name = node_at(profile, id)->name;
  while (lookup->heads.count <= name)
    if (!vec_push(&lookup->heads, 0))
      return false;
  // Index 0 ends a list, so the first entry is preceded by a placeholder.
  if ((!lookup->entries.count && !vec_push(&lookup->entries, (LookupEntry){0})) ||
      !vec_push(&lookup->entries, (LookupEntry){id, lookup->heads.items[name]}))
    return false;
  lookup->heads.items[name] = (uint32_t)lookup->entries.count - 1;
  lookup->by_guid |= node_name(profile, id)->hashed;
  return true;
}

// Brings the lists up to date, and appends the function's records in no particular order. A node that was renamed and
// then got its name back may come twice.
static bool gather_records(FunctionLookup *lookup, const Profile *profile, NameId name, Ranking *out) {
  for (; lookup->first_unlisted < profile->nodes.count; lookup->first_unlisted++)
    if (lookup->first_unlisted > ROOT && node_is_alive(node_at(profile, lookup->first_unlisted)) &&
        !list_node(lookup, profile, lookup->first_unlisted))
      return false;
  if (name >= lookup->heads.count)
    return true;
  for (uint32_t *link = &lookup->heads.items[name]; *link;) {
    LookupEntry *entry = &lookup->entries.items[*link];
    const Node *node = node_at(profile, entry->node);
    if (!node_is_alive(node) || node->name != name) {
      *link = entry->next;
      continue;
    }
    if (node_has_record(node) && !vec_push(out, (RankedNode){.id = entry->node}))
      return false;
    link = &entry->next;
  }
  return true;
}

// The part of the trie that leads to some records.
typedef struct {
  const Profile *profile;
  bool by_guid;
  NodeIds nodes; // Sorted by parent, and then in context order, so siblings lie together.
  Map ends;      // Maps a node to the index in `nodes` just past its last child.
} PathTree;

static int compare_nodes(const void *left, const void *right, void *data) {
  const PathTree *paths = data;
  NodeId a = *(const NodeId *)left, b = *(const NodeId *)right;
  NodeId first = node_at(paths->profile, a)->parent, second = node_at(paths->profile, b)->parent;
  return first != second ? COMPARE(first, second) : rank_siblings(paths->profile, a, b, paths->by_guid);
}

static bool collect_paths(PathTree *paths, const Ranking *records) {
  // Until the nodes are sorted, `ends` serves as the set of those already collected.
  enum { SEEN = UINT32_MAX };
  for (size_t i = 0; i < records->count; i++)
    for (NodeId id = records->items[i].id; id != ROOT && !map_get(&paths->ends, id);
         id = node_at(paths->profile, id)->parent)
      if (!map_put(&paths->ends, id, SEEN) || !vec_push(&paths->nodes, id))
        return false;
  map_clear(&paths->ends);
  if (paths->nodes.count)
    qsort_r(paths->nodes.items, paths->nodes.count, sizeof(NodeId), compare_nodes, paths);
  for (size_t i = 0; i < paths->nodes.count; i++)
    if (!map_put(&paths->ends, node_at(paths->profile, paths->nodes.items[i])->parent, i + 1))
      return false;
  return true;
}

// Replaces `out` with the function's records, by a preorder walk of the collected nodes.
static bool walk_paths(const PathTree *paths, NameId name, Ranking *out) {
  Ranking stack = {0};
  bool ok = vec_push(&stack, (RankedNode){.id = ROOT});
  out->count = 0;
  while (ok && stack.count) {
    RankedNode top = vec_pop(&stack);
    const Node *node = node_at(paths->profile, top.id);
    ok = node->name != name || !node_has_record(node) || vec_push(out, top);
    // The children are pushed last to first, so that the first is popped first.
    for (size_t i = map_get(&paths->ends, top.id);
         ok && i && node_at(paths->profile, paths->nodes.items[i - 1])->parent == top.id; i--)
      ok = vec_push(&stack, (RankedNode){.id = paths->nodes.items[i - 1], .depth = top.depth + 1});
  }
  vec_free(&stack);
  return ok;
}

bool lookup_function(FunctionLookup *lookup, const Profile *profile, NameId name, Ranking *out) {
  if (!gather_records(lookup, profile, name, out))
    return false;
  PathTree paths = {.profile = profile, .by_guid = lookup->by_guid};
  bool ok = collect_paths(&paths, out) && walk_paths(&paths, name, out);
  vec_free(&paths.nodes);
  map_free(&paths.ends);
  return ok;
}

// Lists a renamed node under its new name. A node that is not yet listed needs nothing, since the next query adds it.
bool lookup_note_new_name(FunctionLookup *lookup, const Profile *profile, NodeId id) {
  return id >= lookup->first_unlisted || list_node(lookup, profile, id);
}

void lookup_free(FunctionLookup *lookup) {
  vec_free(&lookup->entries);
  vec_free(&lookup->heads);
  *lookup = (FunctionLookup){0};
}
