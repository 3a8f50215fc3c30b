// An ELF section that is read on demand, a page at a time, so that large DWARF costs only as much as is used of it. A
// compressed section is inflated whole at its first use. Bytes that have been read never move or change, so pointers
// into them last until the section is closed. Reads are bounds-checked, and their errors name the section and offset.
#ifndef PREINLINE_ELF_SECTION_H
#define PREINLINE_ELF_SECTION_H

#include "elf/elf_file.h"
#include "io/cursor.h"

typedef enum { STORED_PLAIN, STORED_WITH_ZLIB, STORED_WITH_ZSTD } SectionStorage;

// A section is not thread-safe, since a read may load pages.
typedef struct {
  const ElfFile *file;
  const char *name;
  uint64_t size;                   // The size once inflated, or 0 if the file lacks the section.
  uint64_t stored_at, stored_size; // The place of the data in the file, after any compression header.
  SectionStorage storage;
  uint8_t *bytes; // Room for the whole section, which is allocated at the first read.
  bool *has_page; // Says for each page of `bytes` whether it has been loaded.
  bool is_whole;  // Every byte has been loaded.
} ElfSection;

// Prepares to read the section `found`, which is NULL if the file lacks it. `file` and `name` must outlive the section.
bool section_open(ElfSection *section, const ElfFile *file, Elf_Scn *found, const char *name, Error *error);
void section_close(ElfSection *section);

// Loads all of the section into `bytes`.
bool section_read_whole(ElfSection *section, Error *error);
// Sets `out` to a cursor over `size` bytes at the offset, or fewer if the section ends first. Fails if the offset is at
// or past the section's end.
bool section_read(ElfSection *section, uint64_t offset, uint64_t size, ByteCursor *out, Error *error);
// Reads an unsigned number of `size` bytes at the offset.
bool section_number(ElfSection *section, uint64_t offset, size_t size, uint64_t *out, Error *error);
// Sets `out` to the NUL-terminated string at the offset.
bool section_string(ElfSection *section, uint64_t offset, const char **out, Error *error);

// Reports a problem at an offset of the section, and returns false.
bool section_fail(const ElfSection *section, uint64_t offset, const char *problem, Error *error);
// Reports that something which starts at the offset does not end within the section, and returns false.
bool section_fail_short(const ElfSection *section, uint64_t offset, Error *error);

#endif
