// The files that hold a program's debug information in its place. Only local files are tried.
#ifndef PREINLINE_ELF_DEBUG_FILE_H
#define PREINLINE_ELF_DEBUG_FILE_H

#include <limits.h>

#include "elf/elf_file.h"

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

typedef enum { GIVEN_DEBUG_FILE, GIVEN_SPLIT_FILE, GIVEN_FOLDER } GivenKind;

// A path that the user named. One that turns out to be of no use is an error.
typedef struct {
  const char *path;
  GivenKind kind;
  bool is_used;
} Given;

typedef VEC(Given) Givens;

// `paths` is NULL, or ends with NULL. They must outlive the list.
bool givens_sort_out(Givens *givens, const char *const *paths, Error *error);
bool givens_check_used(const Givens *givens, const ElfFile *program, Error *error);

// Finding nothing leaves `debug` closed, and is no failure.
bool debug_file_open(ElfFile *debug, const ElfFile *program, Givens *givens, Notes *notes, Error *error);
// Opens the file into which dwz moved what several files share. Sets `is_named` if `debug` has one. A missing one is
// left closed, with a note.
bool supplement_open(ElfFile *supplement, const ElfFile *debug, const Givens *givens, bool *is_named, Notes *notes,
                     Error *error);

// These return false if there is no such path, or it is too long.
__attribute__((format(printf, 2, 3))) bool format_file_path(char out[PATH_MAX], const char *format, ...);
// The folder in which the file really is. It is empty for the root.
bool find_real_folder(char out[PATH_MAX], const char *path);
// Where a folder like /usr/lib/debug keeps the files of a build.
bool format_build_id_path(char out[PATH_MAX], const char *root, SectionBytes id, const char *suffix);

#endif
