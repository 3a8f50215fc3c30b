// A section whose pages are read when they are first needed, so that large DWARF costs only what is used of it. A
// compressed one is inflated whole at its first use. Bytes that have been read never move or change.
#ifndef PREINLINE_ELF_SECTION_H
#define PREINLINE_ELF_SECTION_H

#include "elf/elf_file.h"
#include "io/cursor.h"

typedef enum { STORED_PLAIN, STORED_WITH_ZLIB, STORED_WITH_ZSTD } SectionStorage;

typedef struct {
  const ElfFile *file;
  const char *name;
  uint64_t size; // Once inflated. 0 if the file lacks the section.
  uint64_t stored_at, stored_size;
  SectionStorage storage;
  uint8_t *bytes;
  bool *has_page;
  bool is_whole;
} ElfSection;

// `found` may be NULL. `file` and `name` must outlive the section.
bool section_open(ElfSection *section, const ElfFile *file, Elf_Scn *found, const char *name, Error *error);
void section_close(ElfSection *section);

bool section_read_whole(ElfSection *section, Error *error);
// A cursor over `size` bytes, or as many as there are. Fails if there is none at the offset.
bool section_read(ElfSection *section, uint64_t offset, uint64_t size, ByteCursor *out, Error *error);
bool section_number(ElfSection *section, uint64_t offset, size_t size, uint64_t *out, Error *error);
bool section_string(ElfSection *section, uint64_t offset, const char **out, Error *error);

// Both yield false, and name the section.
bool section_fail(const ElfSection *section, uint64_t offset, const char *problem, Error *error);
// For something that starts at the offset and does not end within the section.
bool section_fail_short(const ElfSection *section, uint64_t offset, Error *error);

#endif
