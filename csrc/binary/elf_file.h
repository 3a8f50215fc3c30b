// One mapped ELF file, and the search for the separate file that holds its debug information.
#ifndef PREINLINE_BINARY_ELF_FILE_H
#define PREINLINE_BINARY_ELF_FILE_H

#include <gelf.h>

#include "base/error.h"

// A zeroed one is closed.
typedef struct {
  Elf *elf;
  char *path;
  int descriptor;
  unsigned machine;
  bool big_endian;
  VEC(uint8_t *) inflated;
} ElfFile;

typedef struct {
  const uint8_t *start;
  size_t size;
} SectionBytes;

// `size` bytes from `offset` in the file are loaded at `address`.
typedef struct {
  uint64_t offset, address, size;
} Segment;

typedef VEC(Segment) Segments;

// Accepts linked files alone. Leaves `file` closed after a failure.
bool elf_file_open(ElfFile *file, const char *path, Error *error);
void elf_file_close(ElfFile *file);
// Makes the compressed sections plain, for libdw too. Those that nothing reads become empty, and without
// `with_dwarf` that is all of the DWARF. A closed file has none.
bool elf_file_inflate(ElfFile *file, bool with_dwarf, Error *error);

// Also reads its header. NULL if either is damaged.
const char *elf_file_section_name(const ElfFile *file, Elf_Scn *section, GElf_Shdr *header);
// The next section of that name that has contents, after `previous` or from the start; NULL at the end.
Elf_Scn *elf_file_section(const ElfFile *file, const char *name, Elf_Scn *previous);
// The bytes last until the file is closed.
bool elf_file_bytes(const ElfFile *file, Elf_Scn *section, SectionBytes *out, Error *error);
bool elf_file_has_dwarf(const ElfFile *file);
// Empty if it has none.
SectionBytes elf_file_build_id(const ElfFile *file);
// Appends the executable segments.
bool elf_file_code_segments(const ElfFile *file, Segments *out);
// What the file puts from that address to the end of its segment. Empty if it puts nothing there.
SectionBytes elf_file_bytes_at(const ElfFile *file, uint64_t address);
// Linkers give discarded functions an address below this one.
uint64_t elf_file_lowest_code_address(const ElfFile *file);

// `given` is a debug file, a folder laid out like /usr/lib/debug, or NULL to look in the usual places.
// Finding nothing leaves `debug` closed, and is a failure only if something was given.
bool debug_file_open(ElfFile *debug, const ElfFile *program, const char *given, Notes *notes, Error *error);

#endif
