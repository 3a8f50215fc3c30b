// Which of a profile's marks the compiler honoured, and why it refused the others.
#ifndef PREINLINE_VERIFY_MARKS_H
#define PREINLINE_VERIFY_MARKS_H

#include "verify/outcomes.h"

// The likely reason for a refusal. The first that applies is given.
typedef enum {
  REFUSED_NOT_GIVEN,     // The outermost function is in a binary that was not given.
  REFUSED_NO_CALLER,     // The binary has no code for the outermost function.
  REFUSED_WITH_CALLER,   // The context that makes the call was not inlined itself.
  REFUSED_STALE,         // The caller has changed, or the callee's name.
  REFUSED_CALL_GONE,     // Neither the call nor the callee's code is there.
  REFUSED_RECURSIVE,     // The callee is the outermost function.
  REFUSED_INDIRECT,      // The call is still indirect.
  REFUSED_EXTERNAL,      // The callee is not defined in the caller's binary.
  REFUSED_OTHER_MODULE,  // It is in another module, and the build shows no sign of LTO.
  REFUSED_NEVER_INLINED, // It is inlined nowhere, as with `noinline` and weak functions.
  REFUSED_BASE_MERGED,   // The compiler added a refused context to the outermost function, which voids its marks.
  REFUSED_UNKNOWN,
} RefusalCause;

typedef struct {
  uint64_t marks;
  uint64_t count;   // Calls.
  uint64_t samples; // In the callees' own lines.
} MarkSums;

typedef struct {
  NodeId node;
  RefusalCause cause;
  uint64_t count, samples;
  size_t order;      // Its place in context order, which breaks ties.
  size_t root;       // The place of the refusal that led to it, which is its own if none did.
  MarkSums entailed; // In a root: the other refusals that it led to.
} Refusal;

// What a mark asks of the build.
typedef enum {
  MARK_REPEATS,  // The profiled build had inlined the call too.
  MARK_ADDS,     // It had not.
  MARK_IMPORTS,  // Either way, the callee is in another module, so it takes LTO.
  MARK_PROMOTES, // The call is indirect, and the mark is duplicated, as a run does with those that clang will promote.
  MARK_KINDS,
} MarkKind;

// Numbers of marks whose fate may have depended on the build's flags.
typedef struct {
  uint64_t honoured, indirect, other_module, never_inlined, unknown;
} MarkCounts;

typedef struct {
  MarkCounts by_kind[MARK_KINDS];
} BinaryMarks;

typedef struct {
  MarkSums marked, honoured;
  BinaryMarks *by_binary;
  VEC(Refusal) refused;       // Hottest first.
  VEC(const Refusal *) roots; // Hottest first, with what they entailed.
} Marks;

// The profile's nodes in context order, and what is known of each by NodeId.
typedef struct {
  NodeIds order;
  CodeOwner *owners;
} LocatedNodes;

// `is_elsewhere` tells by NameId which functions are in a binary that was not given.
// Fails only when memory runs out. Free `out` even then.
bool marks_judge(const CallOutcomes *outcomes, const LocatedNodes *nodes, const bool *is_elsewhere, Marks *out);

// A base can carry a mark that it gained in a sum, where it asks for nothing.
static inline bool is_marked_call(const Node *node) {
  return node->parent != ROOT && node_has_record(node) && (node->attributes & ATTRIBUTE_SHOULD_INLINE);
}

#endif
