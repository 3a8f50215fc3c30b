// Finds the files that hold a stripped program's DWARF, without which its samples cannot be given source lines. They
// are its separate debug file, and the supplementary file into which dwz moves what several programs share. The paths
// that the user gave with --debug-file are classified here too, and dwarf/split.c uses them and the path helpers to
// find .dwo and .dwp files. Only local files are tried.
#ifndef PREINLINE_ELF_DEBUG_FILE_H
#define PREINLINE_ELF_DEBUG_FILE_H

#include <limits.h>

#include "elf/elf_file.h"

// Distributions install their debug files under this folder.
#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

// What a path from the user names: a separate debug file, a .dwo or .dwp file, or a folder to search.
typedef enum { DEBUG_PATH_FILE, DEBUG_PATH_SPLIT_FILE, DEBUG_PATH_FOLDER } DebugPathKind;

// A path that the user gave with --debug-file.
typedef struct {
  const char *path;
  DebugPathKind kind;
  bool is_used; // The path led to a file whose DWARF belongs to the program.
} DebugPath;

typedef VEC(DebugPath) DebugPaths;

// Appends each path with its kind, which is found by opening it. Fails for a file that cannot be read or has no DWARF.
// `paths` is NULL or ends with NULL, and must outlive the list.
bool debug_paths_classify(DebugPaths *user_paths, const char *const *paths, Error *error);
// Fails if `is_used` is still unset for any path, and is called once all DWARF has been found. The user expects each
// path to supply DWARF, so one that supplied none is reported and not ignored.
bool debug_paths_check_used(const DebugPaths *user_paths, const ElfFile *program, Error *error);

// Opens the program's separate debug file. Finding none leaves `debug` closed, and is no failure. A debug file that was
// made from another build of the program is an error if the user named that file, and otherwise adds a warning to
// `notes`.
bool debug_file_open(ElfFile *debug, const ElfFile *program, DebugPaths *user_paths, Notes *notes, Error *error);
// Opens the supplementary file of `debug`. Sets `has_link` to whether `debug` refers to such a file, found or not. If
// the file is not found, `supplement` stays closed and a warning is added to `notes`.
bool debug_file_open_supplement(ElfFile *supplement, const ElfFile *debug, const DebugPaths *user_paths, bool *has_link,
                                Notes *notes, Error *error);

// Formats a path as printf would. Returns false if it is too long.
__attribute__((format(printf, 2, 3))) bool debug_path_format(char out[PATH_MAX], const char *format, ...);
// Sets `out` to the folder that holds a file once symbolic links are resolved, as "" for the root. Fails if there is no
// file.
bool debug_path_real_folder(char out[PATH_MAX], const char *path);
// Sets `out` to ROOT/.build-id/ab/cdef followed by the suffix, for the build id abcdef. Fails if the id is empty or too
// long.
bool debug_path_by_build_id(char out[PATH_MAX], const char *root, SectionBytes id, const char *suffix);

#endif
