// A binary's functions, and the inline trees that its DWARF and its probes both decode into.
#ifndef PREINLINE_BINARY_FUNCTIONS_H
#define PREINLINE_BINARY_FUNCTIONS_H

#include "base/hash.h"

typedef uint32_t FunctionId;
typedef uint32_t FrameId;

// Sizing a frame takes time in step with its depth, so the depth has a limit, far above what compilers produce.
enum { NO_FUNCTION = 0, NO_FRAME = 0, MAX_INLINE_DEPTH = 2048 };

// Symbols, DWARF and probes meet here, by GUID.
typedef struct {
  uint64_t guid;
  const char *text; // In the mapped file, with no NUL. NULL if only a probe names it.
  uint32_t length;
  FrameId probe_tree;      // Its last top-level probe record.
  uint64_t checksum;       // From its probe descriptor.
  uint64_t symbol_bytes;   // Its largest copy in the symbol table.
  uint64_t fragment_bytes; // Parts that were split from it, such as `f.cold`.
  bool has_descriptor;
  bool has_several_checksums; // Different functions share the name.
  bool has_symbol;
  bool is_imported;    // It has an undefined symbol.
  bool has_subprogram; // DWARF describes an out-of-line copy, if only one that the linker discarded.
  bool is_local;
  bool is_weak;
} Function;

// A zeroed table is empty. Once it holds a function, entry 0 is an empty placeholder.
typedef struct {
  VEC(Function) entries;
  Index by_guid;
} Functions;

// One copy of a function's body, out of line or inlined.
typedef struct {
  FunctionId function;
  FrameId parent, end;          // Parents come first, and a subtree runs up to `end`.
  uint32_t line, discriminator; // Where the parent calls it: a probe index, or DWARF's line offset and discriminator.
  union {
    struct {
      uint32_t bytes;  // DWARF: its code, less that of its inlinees.
      uint32_t module; // DWARF: the compilation unit of its source; 0 if unknown.
    };
    struct {
      uint32_t probe_count; // Probes: without sentinels.
      uint32_t first_call;  // Probes: where its call probes start in the list of all.
    };
  };
} Frame;

// Once it holds a frame, entry 0 is an empty placeholder.
typedef VEC(Frame) Frames;

FunctionId functions_find(const Functions *functions, uint64_t guid);
// These return NO_FUNCTION when memory runs out. The text must outlive the table.
FunctionId functions_add_guid(Functions *functions, uint64_t guid);
FunctionId functions_add_name(Functions *functions, const char *text, size_t length);
void functions_free(Functions *functions);

// The pointer lasts until the next function is added.
static inline Function *function_at(const Functions *functions, FunctionId id) { return &functions->entries.items[id]; }

// The length of a name without the suffixes that compilers give to copies and parts, such as `.llvm.123`.
size_t plain_name_length(const char *text, size_t length);

// Appends a frame with no inlinees yet. Returns NO_FRAME when memory runs out.
FrameId frames_add(Frames *frames, Frame frame);

#endif
