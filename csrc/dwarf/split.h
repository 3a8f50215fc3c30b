// Finds the split unit of each skeleton, in a .dwp package, a .dwo file or an object file. Its id decides.
#ifndef PREINLINE_DWARF_SPLIT_H
#define PREINLINE_DWARF_SPLIT_H

#include "dwarf/die.h"
#include "elf/debug_file.h"

typedef struct {
  ElfFile elf;
  DwarfFile dwarf;
  Map by_id;            // Positions among the units, plus 1.
  DebugPath *user_path; // What led to it, if anything. Only for the search.
} SplitFile;

typedef VEC(SplitFile *) SplitFiles;

typedef struct {
  char *path;
  DebugPath *user_path;
} SearchFolder;

// Set the first four, and zero the rest.
typedef struct {
  const ElfFile *program, *debug; // They may be the same.
  DebugPaths *user_paths;
  SplitFiles *files; // Takes each file that is opened.

  bool has_begun;
  size_t shared_count; // The first so many files are tried for every unit.
  VEC(SearchFolder) folders;
  size_t missing_count;
  const char *first_missing;
  Error obstacle; // Why a file that could have held the first missing unit was of no use.
  bool has_failed;
  Error *error;
} SplitSearch;

// Sets `out` to NULL if the unit is missing.
bool split_find(SplitSearch *search, const DwarfEntry *skeleton, DwarfUnit **out, Error *error);
// Warns of the missing units. Fails only when memory runs out.
bool split_note_missing(const SplitSearch *search, Notes *notes);
void split_search_free(SplitSearch *search);
void split_files_free(SplitFiles *files);

#endif
