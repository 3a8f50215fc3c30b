// Measures the code size of a profile's contexts in the profiled binaries. A context is a function with a chain of
// callers, and its size is the cost that the pre-inliner weighs for inlining it. A callee's size depends on its
// context, since an inlined copy is optimised for its caller. The results equal those of llvm-profgen's
// BinarySizeContextTracker. A function's own bytes are the instructions that the DWARF attributes to it and not to one
// of its inlinees.
#ifndef PREINLINE_MATCH_SIZES_H
#define PREINLINE_MATCH_SIZES_H

#include "binary/binary.h"
#include "profile/profile.h"

typedef struct BinarySizes BinarySizes;

// Where a size came from, from the most exact source to the least.
typedef enum {
  SIZE_FROM_CONTEXT,  // The callee's own bytes where it is inlined into one or more of the context's last callers.
  SIZE_FROM_FUNCTION, // The callee's own bytes out of line, or in some other context.
  SIZE_FROM_SYMBOL,   // The callee's size in the symbol table.
  SIZE_FROM_LINES,    // The number of its profiled lines, used when no binary has a size for the function.
  SIZE_FROM_STAND_IN, // An unrelated function's size, which llvm-profgen uses for a callee with no bytes of its own.
} SizeSource;

typedef struct {
  uint64_t bytes; // With SIZE_FROM_LINES it is left 0, and the caller counts the lines.
  SizeSource source;
} ContextSize;

// What the binaries say about a function, whatever its context.
typedef struct {
  uint64_t symbol_bytes;   // The size of its out-of-line copy with all its inlinees, or 0 if it has none.
  uint64_t checksum;       // The checksum in its probe descriptor, or 0 if unknown.
  uint32_t module;         // A number that the functions of one compilation unit share, or 0 if unknown.
  uint32_t inlined_copies; // How many times the binary has it inlined.
  bool is_local;           // The function has internal linkage.
} FunctionFacts;

// Reads the sizes for the profile's functions. If the profile has only the MD5 hash of a name, also fills in the name
// from the binaries. Adds notes to the profile about stale checksums and missing debug information. Returns NULL on
// failure, as when the binaries are not the profiled ones. The result may outlive the binaries.
BinarySizes *sizes_build(Binaries binaries, Profile *profile, Error *error);
// Returns the size of a node's function under the callers that the node has at this moment. The result can therefore
// change when the pre-inliner moves the node in the profile's trie.
ContextSize sizes_of_context(const BinarySizes *sizes, const Profile *profile, NodeId id);
// Returns zeroes for a function that the binaries lack.
FunctionFacts sizes_of_function(const BinarySizes *sizes, NameId name);
void sizes_free(BinarySizes *sizes);

#endif
