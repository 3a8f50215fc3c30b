// One ELF file, opened through libelf: its sections by name, its executable segments and its build id. Every reader of
// a program, a separate debug file or a .dwo file starts here. The file is read and never memory-mapped, since a
// mapping raises SIGBUS if another process truncates the file. A file that changes while it is open is reported as an
// error.
#ifndef PREINLINE_ELF_ELF_FILE_H
#define PREINLINE_ELF_ELF_FILE_H

#include <gelf.h>
#include <sys/stat.h>

#include "base/error.h"

// A zeroed ElfFile is closed. Looking up a section in a closed file finds nothing.
typedef struct {
  Elf *elf;
  char *path;
  int descriptor;         // Negative after elf_file_release.
  struct stat status;     // The file's status when it was opened.
  unsigned type, machine; // The header's e_type and e_machine.
  bool big_endian;
} ElfFile;

// A borrowed view of some or all of a section's contents.
typedef struct {
  const uint8_t *start;
  size_t size;
} SectionBytes;

// An executable PT_LOAD segment: `size` bytes from `offset` in the file are loaded at `address`.
typedef struct {
  uint64_t offset, address, size;
} CodeSegment;

typedef VEC(CodeSegment) CodeSegments;

// Opens a file and checks its headers. Leaves `file` closed after a failure.
bool elf_file_open(ElfFile *file, const char *path, Error *error);
// Fails unless the file is an executable or a shared object.
bool elf_file_check_linked(const ElfFile *file, Error *error);
// Closes the descriptor and frees libelf's tables, since a program may have thousands of .dwo files. Only elf_file_read
// and elf_file_close may be called afterwards.
void elf_file_release(ElfFile *file);
void elf_file_close(ElfFile *file);

// Copies bytes from an offset in the file, which is reopened if it was released. Fails if the file has changed.
bool elf_file_read(const ElfFile *file, uint64_t offset, size_t size, uint8_t *out, Error *error);
// Whether libelf's latest failure was for lack of memory. `errno` must have been cleared before the call that failed.
bool elf_ran_out_of_memory(void);

// Returns a section's name, and reads its header. Returns NULL if either is damaged.
const char *elf_file_section_name(const ElfFile *file, Elf_Scn *section, GElf_Shdr *header);
// Returns the next section of that name after `previous`, or the first if `previous` is NULL. Returns NULL if there is
// none. Sections of type SHT_NOBITS are skipped, since they have no contents.
Elf_Scn *elf_file_section(const ElfFile *file, const char *name, Elf_Scn *previous);
// Finds a DWARF section as elf_file_section does, but skips empty ones. `.zdebug_info`, GNU's name for a compressed
// section, counts as `.debug_info`.
Elf_Scn *elf_file_dwarf_section(const ElfFile *file, const char *name, Elf_Scn *previous);
// Loads a whole section. The bytes last until the file is closed, and libelf's own calls on the section cannot fail to
// read it afterwards.
bool elf_file_bytes(const ElfFile *file, Elf_Scn *section, SectionBytes *out, Error *error);
// Loads a table of symbols or of relocations, with the tables that it refers to. `section` may be NULL.
bool elf_file_load_table(const ElfFile *file, Elf_Scn *section, Error *error);

bool elf_file_has_dwarf(const ElfFile *file);
// Returns the contents of the NT_GNU_BUILD_ID note, which are empty if the file has no such note.
SectionBytes elf_file_build_id(const ElfFile *file);
// Appends the executable segments. Fails only when memory runs out.
bool elf_file_code_segments(const ElfFile *file, CodeSegments *out);
// Returns the address of the first page of code, but at least 1. When a linker discards a function it keeps the DWARF,
// and gives the function an address below this one.
uint64_t elf_file_lowest_code_address(const ElfFile *file);

#endif
