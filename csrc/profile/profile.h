// One trie holds every kind of profile. A node's context is its path from the root, whose children are the bases.
// Unless a function takes an Error, returning false or NO_NODE means that memory ran out, or else that the profile
// is at its limit of nodes: profile_fail tells which.
#ifndef PREINLINE_PROFILE_PROFILE_H
#define PREINLINE_PROFILE_PROFILE_H

#include "profile/account.h"
#include "profile/body.h"

// Ids are never reused. They follow the order of the input, so no output may depend on them.
typedef uint32_t NodeId;
typedef VEC(NodeId) NodeIds;

enum { NO_NODE = 0, ROOT = 1, MAX_DEPTH = 32768 };
// Gaps and dead nodes count too. So many take over 100 GB, and leave ids and the indexes of them room in 32 bits.
enum { MAX_NODES = 1000000000 };

// A few siblings lie close in memory, so they are quicker to scan than to look up.
enum { CHILDREN_INDEXED = 9 };

enum { ATTRIBUTE_WAS_INLINED = 1, ATTRIBUTE_SHOULD_INLINE = 2, ATTRIBUTE_DUPLICATED = 4 };

enum {
  STATE_RAW = 1,        // Has a record. A node without one is a gap on the path to others.
  STATE_SYNTHETIC = 2,  // Samples of another context were added to it.
  STATE_INLINED = 4,    // Chosen by the policy in the current or latest run.
  STATE_MERGED = 8,     // Dead: its samples went to the node that `parent` now names.
  STATE_RELOCATED = 16, // With STATE_MERGED: that node was a gap, so the record lives on there unchanged.
  STATE_REMOVED = 32,   // Dead: it was deleted.
  STATE_PROMOTED = 64,  // It moved with its subtree, which makes all of that synthetic.
};

typedef struct {
  uint64_t total, head, checksum;
  Site site; // Where its parent calls it; 0 in a base.
  Body body;
  NameId name;
  NodeId parent, first_child, next_sibling, previous_sibling; // Siblings are in no particular order.
  uint32_t attributes;
  uint8_t state;
  uint8_t child_count; // Their number, or CHILDREN_INDEXED.
} Node;

typedef VEC(Node) Nodes;

typedef enum {
  // A total covers the node's own lines, and a caller's line counts its calls.
  LAYOUT_CONTEXTS,
  // Nested or plain. A total includes the inlinees, only a base's head is stored in files, and there are no gaps.
  LAYOUT_NESTED,
} Layout;

typedef struct {
  uint64_t cutoff, min_count, num_counts;
} Cutoff;

enum { MAX_CUTOFFS = 64 };

typedef struct {
  uint64_t total, max_count, max_head, num_counts, num_functions;
  size_t cutoff_count; // 0 if there is no summary.
  Cutoff cutoffs[MAX_CUTOFFS];
} Summary;

// stored_summary.h says what edits do to each.
typedef enum {
  SUMMARY_UNEXAMINED, // None, or a file's, which may be either of the next two.
  SUMMARY_PLAIN,      // It follows from the records.
  SUMMARY_STEERED,    // A policy, or whoever wrote the file, chose it for these counts.
  SUMMARY_PINNED,     // A script asked for it, or the records are a part of the profile that it describes.
} SummaryKind;

// The weighted sums over the steered profiles that a profile was added up from.
typedef struct {
  uint64_t hot, cold; // The thresholds that they told clang.
  uint64_t own_hot,
      own_total; // The hot threshold and the total of their own records. The total is 0 if there are none.
} SteeredParts;

// An estimate from timer samples and a count of branch records have different units. Files store these numbers.
typedef enum {
  COUNTS_UNKNOWN = 0,
  COUNTS_FROM_BRANCHES = 1,
  COUNTS_FROM_STACKS = 2,
  COUNTS_MIXED = COUNTS_FROM_BRANCHES | COUNTS_FROM_STACKS, // The user weighted the two, and had them added up.
} CountSource;

// How the counts were obtained. Other tools' profiles do not say, and then it is zeroed.
typedef struct {
  CountSource source;
  uint64_t samples_used; // The profiler's samples behind the counts, which tell how well the counts can be trusted.
} Provenance;

typedef struct {
  Names names;
  Nodes nodes;
  uint32_t max_nodes;  // MAX_NODES, unless a test lowers it.
  bool hit_node_limit; // A node was refused for that limit.
  Index children;      // By parent, site and name, for the parents that have many.
  Layout layout;
  bool probe_based, preinlined, partial, fs_discriminators;
  bool md5;               // An input had an MD5 name table.
  bool unique_names;      // An input's flag said that some name holds `.__uniq.`, which hashed names cannot show.
  NameIds symbols;        // The profiled binary's functions, in any order and perhaps repeated.
  Summary stored_summary; // As read from a binary file, or chosen since.
  SummaryKind summary_kind;
  SteeredParts steered_parts; // Kept from one merge to the next, so that the order of the parts does not matter.
  Provenance provenance;
  bool from_binary_file; // An input was in a binary format, so a tool wrote it.
  bool from_plain_text;  // An input was text with no provenance, which is how counts of branch records are written.
  BodyStore bodies;
  Account account;
} Profile;

Profile *profile_new(Layout layout);
// Node and name ids are kept. Notes are not copied.
Profile *profile_clone(const Profile *profile);
void profile_free(Profile *profile);

// Fills in why a function that makes nodes failed, and returns false. `profile` may be NULL.
bool profile_fail(const Profile *profile, Error *error);

// Turns pending conflicts and saturation into notes. Call it before reading `account.notes`.
bool profile_collect_notes(Profile *profile);
// The number of nodes with a record.
size_t profile_record_count(const Profile *profile);
uint64_t profile_sample_sum(const Profile *profile);
uint64_t profile_head_sum(const Profile *profile);

static inline bool profile_summary_is_chosen(const Profile *profile) {
  return profile->summary_kind >= SUMMARY_STEERED;
}

// After any edit, a summary that only followed from the records is no longer true.
static inline void profile_forget_summary(Profile *profile) {
  if (!profile_summary_is_chosen(profile))
    profile->stored_summary.cutoff_count = 0;
}

// The pointer lasts until the next node is made.
static inline Node *node_at(const Profile *profile, NodeId id) { return &profile->nodes.items[id]; }
static inline bool profile_is_empty(const Profile *profile) { return !node_at(profile, ROOT)->first_child; }
static inline const Name *node_name(const Profile *profile, NodeId id) {
  return names_get(&profile->names, node_at(profile, id)->name);
}
static inline bool node_is_alive(const Node *node) { return !(node->state & (STATE_MERGED | STATE_REMOVED)); }
// False for gaps, dead nodes and the root, so a plain loop over all ids may use it as its only test.
static inline bool node_has_record(const Node *node) { return node->state & STATE_RAW; }
static inline bool node_is_top_record(const Profile *profile, const Node *node) {
  return node_has_record(node) && (profile->layout == LAYOUT_CONTEXTS || node->parent == ROOT);
}

// Large profiles are reached in orders that memory does not follow, so loops ask for what they will need next.
static inline void node_prefetch(const Profile *profile, NodeId id) {
  __builtin_prefetch(node_at(profile, id));
  __builtin_prefetch((const char *)(node_at(profile, id) + 1) - 1);
}

enum { PREFETCH_DISTANCE = 8 };

static inline void node_prefetch_body(const Profile *profile, size_t id) {
  if (id < profile->nodes.count)
    __builtin_prefetch(node_at(profile, (NodeId)id)->body.bytes);
}

// For a loop that has come to ids[0], with `left` to go.
static inline void nodes_prefetch(const Profile *profile, const NodeId *ids, size_t left) {
  if (left > (size_t)2 * PREFETCH_DISTANCE) {
    node_prefetch(profile, ids[(size_t)2 * PREFETCH_DISTANCE]);
    node_prefetch_body(profile, ids[PREFETCH_DISTANCE]);
  }
}

// Makes the node a gap.
static inline void node_clear_record(Profile *profile, Node *node) {
  body_free(&node->body, &profile->bodies);
  node->total = node->head = node->checksum = node->attributes = node->state = 0;
}

static inline bool node_load(Profile *profile, NodeId id, Samples *out) {
  return body_load(&node_at(profile, id)->body, out, &profile->bodies);
}

#endif
