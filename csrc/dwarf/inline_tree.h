// The functions that the DWARF describes, and what the compiler inlined into each. A subprogram is an out-of-line copy
// of a function. Its inline tree has a frame for that copy, and one for each DW_TAG_inlined_subroutine below it. The
// path from the root to a frame is the inline stack of the frame's code, and so a part of a profile's calling context.
//
// The functions here neither lock nor cache trees. Other folders call them through debug_info.h, which does both.
#ifndef PREINLINE_DWARF_INLINE_TREE_H
#define PREINLINE_DWARF_INLINE_TREE_H

#include "base/pool.h"
#include "dwarf/die.h"

// What the DWARF says about a source function. All copies whose DIEs share a DW_AT_abstract_origin share one of these.
typedef struct {
  const char *name;          // The linkage name if there is one, or else DW_AT_name, or else NULL.
  size_t unsuffixed_length;  // The length of `name` without the suffixes of clones and split parts.
  uint64_t unsuffixed_guid;  // The GUID of that shorter name.
  const char *file;          // The main source file of the function's unit. NULL if unknown.
  DwarfUnit *declaring_unit; // The unit whose list of files `declared_file` is an index of. NULL if unknown.
  uint32_t declared_file;
  uint32_t first_line; // DW_AT_decl_line, from which a profile counts its line offsets.
  uint32_t module;     // A hash that identifies the unit's source file, as in SourceFile.
  bool is_static;      // The function is known to have internal linkage.
} AbstractOrigin;

// A node of an inline tree: one copy of a function's body, out of line or inlined.
typedef struct {
  const AbstractOrigin *origin;
  uint32_t parent, end;         // The index of the caller's frame, and the index that follows this frame's subtree.
  uint32_t line, discriminator; // The call site in the parent. The line is an offset from the parent's first line.
  uint32_t bytes;               // The size of the frame's code, without that of its inlinees.
} InlineFrame;

typedef struct {
  VEC(InlineFrame) frames; // The frames are in preorder, so frame 0 is the out-of-line function.
  AddressRanges ranges;    // A range's owner is its frame. The ranges are in the order of the frames.
} InlineTree;

// An out-of-line copy of a function that has a name.
typedef struct {
  DieRef die;
  const AbstractOrigin *origin;
  uint64_t start;  // The start of the first range, or 0 if the linker discarded the code.
  InlineTree tree; // The cache of debug_info_tree, which is empty until that is called.
} Subprogram;

// The subprograms of one unit.
typedef struct {
  VEC(Subprogram) list;
  AddressRanges ranges; // The ranges are sorted, and a range's owner is an index of `list`.
} Subprograms;

// A call whose callee the DWARF names: an inlined subroutine, or a call site DIE.
typedef struct {
  const AbstractOrigin *callee;
  uint64_t address; // Some byte of the call instruction. 0 if the call was inlined, or the caller was discarded.
} NamedCall;

typedef VEC(NamedCall) NamedCalls;

// The state that all units of a binary share. Set `lowest_address`, and zero the rest.
typedef struct {
  uint64_t lowest_address; // Code below this address was discarded by the linker.
  Pool pool;               // The storage of every AbstractOrigin.
  Map origins;             // Maps the address in memory of an abstract DIE to that of its AbstractOrigin.
} SubprogramReader;

// LLVM keeps 16 bits of a line offset.
enum { LINE_OFFSET_MASK = 0xffff };

// The main source file of a unit.
typedef struct {
  const char *name; // The path as it was given to the compiler. NULL if unknown.
  uint32_t module;  // A hash of the path and the compiler's working folder. 0 if unknown.
} SourceFile;

// Returns the source file of a unit whose first DIE has been read. Units are compared by their source files, since
// ThinLTO repeats a unit in each object that imports a function from it.
SourceFile source_file_of(const DwarfUnit *unit);

// Lists the unit's named subprograms that have code, or had it before linking. Leaves `out` empty after a failure.
bool subprograms_list(SubprogramReader *reader, DwarfUnit *unit, Subprograms *out, Error *error);
// Decodes a subprogram's inline tree into the empty `tree`, and leaves that empty after a failure.
bool subprogram_decode_tree(SubprogramReader *reader, const Subprogram *subprogram, InlineTree *tree, Error *error);
// Replaces `out` with the named calls in a subprogram and in its inlinees, in the DWARF's order.
bool subprogram_list_calls(SubprogramReader *reader, const Subprogram *subprogram, NamedCalls *out, Error *error);
// Frees the subprograms and their trees.
void subprograms_free(Subprograms *subprograms);
void subprogram_reader_free(SubprogramReader *reader);

#endif
