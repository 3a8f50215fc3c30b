// The in-memory form of an LLVM sample profile, on which all other modules work. One trie holds every kind of profile:
// context-sensitive, nested and plain. A node is a calling context, given by its path from the root, as with LLVM's
// ContextTrieNode. Its record, like a FunctionSamples, is its total, its head count and its body of line counts.
//
//   - A base is a child of the root: a function's record with no caller, which describes its out-of-line copy.
//   - A gap is a node without a record, on the path to nodes that have one.
//   - A mark is the attribute that asks clang to inline a context.
//
// Unless a function takes an Error, a result of false or NO_NODE means that memory ran out or that the profile reached
// its limit of nodes. profile_fail reports which of the two it was.
#ifndef PREINLINE_PROFILE_PROFILE_H
#define PREINLINE_PROFILE_PROFILE_H

#include "profile/account.h"
#include "profile/body.h"

// An index into `Profile.nodes`. Ids are never reused, so a stale one can be detected. They follow the order of the
// input, so no output may depend on their order.
typedef uint32_t NodeId;
typedef VEC(NodeId) NodeIds;

// MAX_DEPTH is the most frames that a context may have.
enum { NO_NODE = 0, ROOT = 1, MAX_DEPTH = 32768 };
// The limit on nodes includes gaps and dead nodes (those merged into another or deleted). So many nodes need more than
// 100 GB, and their ids and hash indexes still fit in 32 bits.
enum { MAX_NODES = 1000000000 };

// Once a node has this many children, they are entered in a hash index. Fewer siblings lie close together in memory,
// and are quicker to scan than to look up.
enum { CHILDREN_INDEXED = 9 };

// The attributes that files store, with LLVM's values. The first says that the context was inlined in the profiled
// binary (ContextWasInlined). The second is the mark (ContextShouldBeInlined). The third says that the function's base
// counts the same samples too (ContextDuplicatedIntoBase).
enum { ATTRIBUTE_WAS_INLINED = 1, ATTRIBUTE_SHOULD_INLINE = 2, ATTRIBUTE_DUPLICATED = 4 };

// The bits of `Node.state`, which exist only in memory.
enum {
  STATE_HAS_RECORD = 1, // LLVM's RawContext, and `raw` in Lua. A living node without a record is a gap.
  STATE_SYNTHETIC = 2,  // Another context's samples were added to the node.
  STATE_INLINED = 4,    // The latest run of the pre-inliner, or of the model of clang's loader, inlined it.
  STATE_MERGED = 8,     // The node is dead. Its samples went to the node that `parent` names.
  STATE_RELOCATED = 16, // With STATE_MERGED: the receiving node was a gap, so it holds the record unchanged.
  STATE_REMOVED = 32,   // The node is dead, because it was deleted.
  STATE_PROMOTED = 64,  // The node was moved with its subtree. See trie_is_synthetic.
};

// One calling context.
typedef struct {
  uint64_t total, head, checksum; // The total samples, the entries recorded, and the CFG checksum or 0.
  Site site;                      // Where the parent calls this function. A base has 0.
  Body body;
  uint8_t state;
  uint8_t child_count; // The number of children, until it reaches CHILDREN_INDEXED. Then it never changes.
  NameId name;
  NodeId parent, first_child, next_sibling, previous_sibling; // Siblings are in no particular order.
  uint32_t attributes;
} Node;

typedef VEC(Node) Nodes;

// What the counts in the trie mean.
typedef enum {
  // Each context is a record of its own. A total covers only the node's own lines, and a caller's line counts its
  // calls.
  LAYOUT_CONTEXTS,
  // Each node below a base is an inlinee, a part of its caller's record. Plain AutoFDO profiles have this layout too. A
  // total includes the inlinees' totals, files store a head count only for a base, and there are no gaps.
  LAYOUT_NESTED,
} Layout;

// One entry of a summary, as LLVM's ProfileSummaryEntry: the `num_counts` largest line counts, the smallest of which is
// `min_count`, make up `cutoff` millionths of all samples.
typedef struct {
  uint64_t cutoff, min_count, num_counts;
} Cutoff;

enum { MAX_CUTOFFS = 64 };

// LLVM's profile summary, from which clang takes its hot and cold thresholds. See summary.h.
typedef struct {
  uint64_t total, max_count, max_head, num_counts, num_functions;
  size_t cutoff_count; // 0 means that there is no summary.
  Cutoff cutoffs[MAX_CUTOFFS];
} Summary;

// Where a profile's stored summary came from. summary.h says what edits do to each kind. A policy is the script that
// makes the pre-inliner's decisions.
typedef enum {
  SUMMARY_UNEXAMINED, // There is none, or it came from a file and was not yet compared with the records.
  SUMMARY_PLAIN,      // It equals the summary that is computed from the records.
  SUMMARY_STEERED,    // A policy, or whoever wrote the file, chose it to steer clang's thresholds for these counts.
  SUMMARY_PINNED,     // A script asked to keep it, or the records are only a part of the profile that it describes.
} SummaryKind;

// Weighted sums over the inputs of a merge that had steered summaries. The merged profile's thresholds come from these.
typedef struct {
  uint64_t hot, cold; // The thresholds in the inputs' stored summaries.
  // The hot thresholds and the totals, as computed from the inputs' records. `own_total` is 0 if there were no such
  // inputs.
  uint64_t own_hot, own_total;
} SteeredParts;

// What a profile's counts measure. An estimate from timer samples and a count of branch records (LBR) have different
// units. Files store these numbers.
typedef enum {
  COUNTS_UNKNOWN = 0,
  COUNTS_FROM_BRANCHES = 1,
  COUNTS_FROM_STACKS = 2,
  COUNTS_MIXED = COUNTS_FROM_BRANCHES | COUNTS_FROM_STACKS, // The user weighted the two kinds and had them added up.
} CountSource;

// How the counts were obtained. It is zeroed for the profiles of other tools, which do not say.
typedef struct {
  CountSource source;
  uint64_t samples_used; // The number of profiler samples behind the counts, which tells how far to trust them.
} Provenance;

typedef struct {
  Names names;
  Nodes nodes;         // Indexed by NodeId.
  uint32_t max_nodes;  // MAX_NODES, unless a test lowers it.
  bool hit_node_limit; // The last attempt to make a node failed because of `max_nodes`.
  Index children;      // Finds a node by parent, site and name, for the parents that have many children.
  Layout layout;
  bool probe_based, preinlined, partial, fs_discriminators; // The flags of LLVM's files.
  bool md5;                                                 // An input had an MD5 name table.
  bool unique_names;      // An input was flagged as having `.__uniq.` names, which hashed names cannot show.
  NameIds symbols;        // The profile symbol list: the binary's functions, in any order and perhaps repeated.
  Summary stored_summary; // The summary that was read from a binary file, or chosen since.
  SummaryKind summary_kind;
  SteeredParts steered_parts; // Kept between merges, so that the order of the inputs does not matter.
  Provenance provenance;
  bool from_binary_file; // An input was in a binary format, so a tool wrote it.
  bool from_plain_text;  // An input was text with no provenance, as counts of branch records are written.
  BodyStore bodies;
  BodyStore forked_bodies; // The memory of the bodies that a second thread made. See profile_fork.
  Account account;
} Profile;

// Returns an empty profile, or NULL when memory runs out.
Profile *profile_new(Layout layout);
// Returns a deep copy with the same node and name ids, but without the notes for the user (`account.notes`).
Profile *profile_clone(const Profile *profile);
void profile_free(Profile *profile);

// Returns a view through which a second thread can change the records of some nodes, while the first changes those of
// others. Until profile_join, neither may add a node or a name. The view shares those with the profile, and has its own
// memory for bodies. A body that came from one of the two stores may be changed or freed through the other.
Profile profile_fork(const Profile *profile);
void profile_join(Profile *profile, const Profile *view);

// Fills in why a function that makes nodes failed, and returns false. `profile` may be NULL.
bool profile_fail(const Profile *profile, Error *error);

// Turns deferred events, such as checksum conflicts and overflows, into notes. Call it before reading `account.notes`.
bool profile_collect_notes(Profile *profile);
// Returns the number of nodes that have a record.
size_t profile_record_count(const Profile *profile);
// Returns the sum of the line counts of all records.
uint64_t profile_sample_sum(const Profile *profile);
// Returns the sum of the head counts that a file would store, which leaves out those of inlinees.
uint64_t profile_head_sum(const Profile *profile);

// Returns whether the stored summary is steered or pinned, and so cannot be computed again from the records.
static inline bool profile_summary_is_chosen(const Profile *profile) {
  return profile->summary_kind >= SUMMARY_STEERED;
}

// Discards the stored summary unless it is steered or pinned. Any other summary only describes the records, so an edit
// makes it stale.
static inline void profile_forget_summary(Profile *profile) {
  if (!profile_summary_is_chosen(profile))
    profile->stored_summary.cutoff_count = 0;
}

// The pointer is valid until the next node is made.
static inline Node *node_at(const Profile *profile, NodeId id) { return &profile->nodes.items[id]; }
static inline bool profile_is_empty(const Profile *profile) { return !node_at(profile, ROOT)->first_child; }
// Whether a pass over the profile takes long enough to be worth starting a thread for.
static inline bool profile_is_large(const Profile *profile) { return profile->nodes.count >= 5000; }
static inline const Name *node_name(const Profile *profile, NodeId id) {
  return names_get(&profile->names, node_at(profile, id)->name);
}
static inline bool node_is_alive(const Node *node) { return !(node->state & (STATE_MERGED | STATE_REMOVED)); }
// The result is false for gaps, dead nodes and the root, so a loop over all ids needs no other test.
static inline bool node_has_record(const Node *node) { return node->state & STATE_HAS_RECORD; }
// Returns whether a file holds the node as a record of its own. An inlinee is only a part of its base's record.
static inline bool node_is_top_record(const Profile *profile, const Node *node) {
  return node_has_record(node) && (profile->layout == LAYOUT_CONTEXTS || node->parent == ROOT);
}

// Large profiles are visited in orders that jump about in memory, so loops prefetch the nodes that they will need next.
// These functions must be inlined early, since GCC deletes a call to a function that does nothing but prefetch.
#define PREFETCHER __attribute__((always_inline)) static inline void

PREFETCHER node_prefetch(const Profile *profile, NodeId id) {
  __builtin_prefetch(node_at(profile, id));
  // A node can span two cache lines, so its last byte is fetched too.
  __builtin_prefetch((const char *)(node_at(profile, id) + 1) - 1);
}

// How many iterations ahead a loop prefetches.
enum { PREFETCH_DISTANCE = 8 };

PREFETCHER node_prefetch_body(const Profile *profile, size_t id) {
  if (id >= profile->nodes.count)
    return;
  // Most bodies lie within two cache lines. The address may be NULL, so it is added to as a number.
  const Body *body = &node_at(profile, (NodeId)id)->body;
  __builtin_prefetch(body->bytes);
  __builtin_prefetch((const void *)((uintptr_t)body->bytes + count_min(body->size, CACHE_LINE_BYTES)));
}

// Prefetches for a loop that has reached ids[0] and has `left` ids to go. A node is fetched twice as far ahead as its
// body, since the node holds the body's address.
PREFETCHER nodes_prefetch(const Profile *profile, const NodeId *ids, size_t left) {
  if (left > (size_t)2 * PREFETCH_DISTANCE) {
    node_prefetch(profile, ids[(size_t)2 * PREFETCH_DISTANCE]);
    node_prefetch_body(profile, ids[PREFETCH_DISTANCE]);
  }
}

// Deletes the node's record, which makes it a gap. The caller must report the lost samples to the profile's account.
static inline void node_clear_record(Profile *profile, Node *node) {
  body_free(&node->body, &profile->bodies);
  node->total = node->head = node->checksum = node->attributes = node->state = 0;
}

// Replaces `out` with the node's samples, sorted.
static inline bool node_load(Profile *profile, NodeId id, Samples *out) {
  return body_load(&node_at(profile, id)->body, out, &profile->bodies);
}

#endif
