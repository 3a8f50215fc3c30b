// What a binary says about the functions and contexts of one profile.
#ifndef PREINLINE_MATCH_SIZES_H
#define PREINLINE_MATCH_SIZES_H

#include "binary/binary.h"
#include "profile/profile.h"

typedef struct BinarySizes BinarySizes;

typedef enum {
  SIZE_FROM_CONTEXT,  // The callee's bytes where it was inlined along (the inner part of) this context.
  SIZE_FROM_FUNCTION, // Its bytes out of line, or in some other context.
  SIZE_FROM_SYMBOL,   // Its size in the symbol table.
  SIZE_FROM_LINES,    // Its number of body lines: there is no binary, or it has no size at all for the function.
  SIZE_FROM_STAND_IN, // The size of an unrelated function, which is what llvm-profgen uses for one that owns no bytes.
} SizeSource;

typedef struct {
  uint64_t bytes; // Not set with SIZE_FROM_LINES, where the caller counts the lines.
  SizeSource source;
} ContextSize;

typedef struct {
  uint64_t symbol_bytes;   // The size of its out-of-line copy with all that was inlined into it; 0 if there is none.
  uint64_t checksum;       // From its probe descriptor; 0 if unknown.
  uint32_t module;         // Equal for functions of one compilation unit; 0 if unknown.
  uint32_t inlined_copies; // How many times the binary has it inlined.
  bool is_local;           // It has internal linkage.
} FunctionFacts;

// Gives hashed names their text, and adds notes to the profile about stale checksums and missing debug information.
// Fails if the binaries are not the profiled ones. The result does not refer to them.
BinarySizes *sizes_build(Binaries binaries, Profile *profile, Error *error);
// Sizes the node by its present path.
ContextSize sizes_of_context(const BinarySizes *sizes, const Profile *profile, NodeId id);
FunctionFacts sizes_of_function(const BinarySizes *sizes, NameId name);
void sizes_free(BinarySizes *sizes);

#endif
