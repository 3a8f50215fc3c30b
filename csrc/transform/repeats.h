// Compressing the recursion of all contexts at once, with the result that context_shorten gives each alone.
// Contexts share their outer frames, so each step is taken once for a frame of the trie, however many lie below it.
#ifndef PREINLINE_TRANSFORM_REPEATS_H
#define PREINLINE_TRANSFORM_REPEATS_H

#include "profile/context.h"

// A list of callers, as its innermost frame and the list outside that. List 0 is the empty one.
typedef struct {
  Site site;
  NameId name;
  uint32_t outer, length;
  uint32_t leap; // A list further out, placed so that any is reached in a logarithmic number of steps.
  uint64_t hash;
} CallerList;

typedef struct {
  VEC(CallerList) lists; // Outer ones first. Two may be equal.
  uint32_t *list_of;     // By NodeId: what is left of the node's callers.
} Compression;

// Fails only when memory runs out. Free `out` even then.
bool repeats_compress(const Profile *profile, Compression *out);
void compression_free(Compression *compression);

#endif
