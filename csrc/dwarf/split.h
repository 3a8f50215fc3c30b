// Finds split DWARF, which describes the functions and inlined calls that samples are attributed to. With
// -gsplit-dwarf, the program keeps only a skeleton of each compilation unit, and the rest is in a split unit: in a .dwo
// file, in an object file, or in a .dwp package of many. A skeleton gives the path that its file had at build time, and
// a DWO id that the split unit repeats. debug_info.c calls split_find for each skeleton.
#ifndef PREINLINE_DWARF_SPLIT_H
#define PREINLINE_DWARF_SPLIT_H

#include "dwarf/die.h"
#include "elf/debug_file.h"

// An open file of split units.
typedef struct {
  ElfFile elf;
  DwarfFile dwarf;
  Map by_id;            // Maps a DWO id to an index of `dwarf.units`, plus 1.
  DebugPath *user_path; // The user's path that led to the file, or NULL. It is valid only during the search.
} SplitFile;

typedef VEC(SplitFile *) SplitFiles;

// A folder to search, by its real path.
typedef struct {
  char *path;
  DebugPath *user_path; // NULL unless the user named the folder.
} SearchFolder;

// The state of the search for all of a program's split units. Set the first four fields, and zero the rest.
typedef struct {
  const ElfFile *program, *debug; // `debug` holds the skeletons, and may be the program itself.
  DebugPaths *user_paths;
  SplitFiles *files; // Each file that is kept open is added here, and outlives the search.

  bool has_begun;
  size_t shared_count; // This many files, at the start of `files`, are packages or user-named, and may hold any unit.
  VEC(SearchFolder) folders;
  size_t missing_count;      // The number of units that were not found.
  const char *first_missing; // The file name that the skeleton of the first missing unit gives.
  Error obstacle;            // The reason why a candidate for the first missing unit was rejected, for the warning.
  bool has_failed;           // The search ended with `error`.
  Error *error;
} SplitSearch;

// Sets `out` to the split unit for a skeleton's unit DIE. A missing unit is no failure: it is counted, and `out` is
// NULL.
bool split_find(SplitSearch *search, const Die *skeleton, DwarfUnit **out, Error *error);
// Adds a warning if any unit was missing. Fails only when memory runs out.
bool split_note_missing(const SplitSearch *search, Notes *notes);
void split_search_free(SplitSearch *search);
void split_files_free(SplitFiles *files);

#endif
