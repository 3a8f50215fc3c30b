// Finds which of a profile's marks clang honoured, and the likely cause of each refusal. A mark is the attribute
// ContextShouldBeInlined, which asks clang's sample loader to inline a context. These are the main results of `verify`.
#ifndef PREINLINE_VERIFY_MARKS_H
#define PREINLINE_VERIFY_MARKS_H

#include "verify/outcomes.h"

// The likely cause of a refusal, as inferred from the binary. The first that applies is given. The outermost function
// is the first frame of the marked context, and a function's base is its record with no caller.
typedef enum {
  REFUSED_NOT_GIVEN,     // The outermost function is in a binary that was not given.
  REFUSED_NO_CALLER,     // The binary has no code for the outermost function.
  REFUSED_WITH_CALLER,   // The context that makes the call was not inlined itself.
  REFUSED_STALE,         // The caller was edited, or the callee was renamed.
  REFUSED_CALL_GONE,     // Neither the call nor the callee's code is there.
  REFUSED_RECURSIVE,     // The callee is the outermost function.
  REFUSED_INDIRECT,      // The call is still indirect.
  REFUSED_EXTERNAL,      // The callee is not defined in the caller's binary.
  REFUSED_OTHER_MODULE,  // The callee is in another module, and the build shows no sign of LTO.
  REFUSED_NEVER_INLINED, // The callee is inlined nowhere, as with `noinline` and weak functions.
  REFUSED_BASE_MERGED,   // clang merged a refused context into the outermost base, and so ignored its marks.
  REFUSED_UNKNOWN,
} RefusalCause;

typedef struct {
  uint64_t marks;
  uint64_t count;   // The sum of the marked calls' counts.
  uint64_t samples; // The samples in the callees' own lines.
} MarkSums;

// A mark that clang did not honour. One refusal can entail others, such as those of the marks below it.
typedef struct {
  NodeId node;
  RefusalCause cause;
  uint64_t count, samples;
  size_t order;      // The node's position in context order, which breaks ties.
  size_t root;       // The index in Marks.refused of the root cause: the refusal, perhaps this one, that began it.
  MarkSums entailed; // In a root cause: the sums over the other refusals that it led to.
} Refusal;

// What a mark asks of the build. The kinds that clang refused show which compiler flag the build lacks.
typedef enum {
  MARK_REPEATS,  // The profiled build had inlined the call too.
  MARK_ADDS,     // The profiled build had not inlined it.
  MARK_IMPORTS,  // The callee is in another module, so inlining it takes LTO.
  MARK_PROMOTES, // The call is indirect, and has ATTRIBUTE_DUPLICATED, as the calls that clang is to promote do.
  MARK_KINDS,
} MarkKind;

// How many marks were honoured, and how many were refused for each cause that the build's flags can explain.
typedef struct {
  uint64_t honoured, indirect, other_module, never_inlined, unknown;
} MarkCounts;

typedef struct {
  MarkCounts by_kind[MARK_KINDS];
} BinaryMarks;

typedef struct {
  MarkSums marked, honoured;
  BinaryMarks *by_binary;     // A mark counts for the binary of its outermost function.
  VEC(Refusal) refused;       // Hottest first.
  VEC(const Refusal *) roots; // The root causes, hottest first when counted with what they entailed.
} Marks;

// The profile's nodes, and where the code of each runs in the binaries.
typedef struct {
  NodeIds order;     // In context order, so parents come first.
  CodeOwner *owners; // By NodeId.
} LocatedNodes;

// Fills a zeroed `out`. `is_elsewhere` tells by NameId which functions are in a binary that was not given. Fails only
// when memory runs out. The caller frees the arrays of `out` even then.
bool marks_judge(const CallOutcomes *outcomes, const LocatedNodes *nodes, const bool *is_elsewhere, Marks *out);

// Whether a node asks for a call to be inlined. A base, which has no caller, can gain a mark when records are added up,
// but there the mark means nothing.
static inline bool marks_is_request(const Node *node) {
  return node->parent != ROOT && node_has_record(node) && (node->attributes & ATTRIBUTE_SHOULD_INLINE);
}

#endif
