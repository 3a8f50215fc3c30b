// One ELF file. It is read and never mapped, since a mapping raises SIGBUS once the file is cut.
#ifndef PREINLINE_ELF_ELF_FILE_H
#define PREINLINE_ELF_ELF_FILE_H

#include <gelf.h>
#include <sys/stat.h>

#include "base/error.h"

// A zeroed one is closed.
typedef struct {
  Elf *elf;
  char *path;
  int descriptor; // Negative once released.
  struct stat status;
  unsigned type, machine;
  bool big_endian;
} ElfFile;

typedef struct {
  const uint8_t *start;
  size_t size;
} SectionBytes;

// `size` bytes from `offset` in the file are loaded at `address`.
typedef struct {
  uint64_t offset, address, size;
} CodeSegment;

typedef VEC(CodeSegment) CodeSegments;

// Leaves `file` closed after a failure.
bool elf_file_open(ElfFile *file, const char *path, Error *error);
// Fails for an object file or a core dump.
bool elf_file_check_linked(const ElfFile *file, Error *error);
// Gives up the descriptor and libelf's tables, for a program may have thousands of .dwo files. Only elf_file_read and
// elf_file_close may follow.
void elf_file_release(ElfFile *file);
void elf_file_close(ElfFile *file);

// Fails if the file has changed since it was opened.
bool elf_file_read(const ElfFile *file, uint64_t offset, size_t size, uint8_t *out, Error *error);
// Whether libelf's latest failure was for lack of memory. `errno` must have been cleared before the call that failed.
bool elf_ran_out_of_memory(void);

// Also reads its header. NULL if either is damaged.
const char *elf_file_section_name(const ElfFile *file, Elf_Scn *section, GElf_Shdr *header);
// The next section of that name that has contents, after `previous` or from the start; NULL at the end.
Elf_Scn *elf_file_section(const ElfFile *file, const char *name, Elf_Scn *previous);
// The same for a section of DWARF, which may have GNU's name for a compressed one.
Elf_Scn *elf_file_dwarf_section(const ElfFile *file, const char *name, Elf_Scn *previous);
// The bytes last until the file is closed, and libelf's own calls on the section cannot fail to read it after this.
bool elf_file_bytes(const ElfFile *file, Elf_Scn *section, SectionBytes *out, Error *error);
// Reads a table of symbols or of relocations, and the tables that it refers to.
bool elf_file_load_table(const ElfFile *file, Elf_Scn *section, Error *error);

bool elf_file_has_dwarf(const ElfFile *file);
// Empty if it has none.
SectionBytes elf_file_build_id(const ElfFile *file);
// Appends the executable segments.
bool elf_file_code_segments(const ElfFile *file, CodeSegments *out);
// Linkers give discarded functions an address below this one.
uint64_t elf_file_lowest_code_address(const ElfFile *file);

#endif
