#include "query/lookup.h"

#include "base/map.h"

static bool list_node(FunctionLookup *lookup, const Profile *profile, NodeId id) {
  NameId name = node_at(profile, id)->name;
  while (lookup->heads.count <= name)
    if (!vec_push(&lookup->heads, 0))
      return false;
  if ((!lookup->entries.count && !vec_push(&lookup->entries, (LookupEntry){0})) ||
      !vec_push(&lookup->entries, (LookupEntry){id, lookup->heads.items[name]}))
    return false;
  lookup->heads.items[name] = (uint32_t)lookup->entries.count - 1;
  lookup->by_guid |= node_name(profile, id)->hashed;
  return true;
}

// Unlinks the nodes that died or were renamed. One that got its name back may come twice.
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
  NodeIds nodes; // Siblings lie together, in context order.
  Map ends;      // By node, the end of its children in `nodes`.
} PathTree;

static int compare_nodes(const void *left, const void *right, void *data) {
  const PathTree *paths = data;
  NodeId a = *(const NodeId *)left, b = *(const NodeId *)right;
  NodeId first = node_at(paths->profile, a)->parent, second = node_at(paths->profile, b)->parent;
  return first != second ? COMPARE(first, second) : rank_siblings(paths->profile, a, b, paths->by_guid);
}

static bool collect_paths(PathTree *paths, const Ranking *records) {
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

static bool walk_paths(const PathTree *paths, NameId name, Ranking *out) {
  Ranking stack = {0};
  bool ok = vec_push(&stack, (RankedNode){.id = ROOT});
  out->count = 0;
  while (ok && stack.count) {
    RankedNode top = vec_pop(&stack);
    const Node *node = node_at(paths->profile, top.id);
    ok = node->name != name || !node_has_record(node) || vec_push(out, top);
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

bool lookup_note_new_name(FunctionLookup *lookup, const Profile *profile, NodeId id) {
  return id >= lookup->first_unlisted || list_node(lookup, profile, id);
}

void lookup_free(FunctionLookup *lookup) {
  vec_free(&lookup->entries);
  vec_free(&lookup->heads);
  *lookup = (FunctionLookup){0};
}
