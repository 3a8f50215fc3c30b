// Loads the ELF sections of DWARF and pseudo-probes on demand, since samples touch little of a large program's DWARF. A
// plain section is loaded by 4 KiB pages, and a compressed one (SHF_COMPRESSED with zlib or zstd, or GNU's .zdebug) all
// at once.
//
// libelf could inflate the sections, but it uses zlib, which takes up to three times as long as libdeflate, and
// inflating is most of the time of opening a distribution's debug file. The program still needs zlib as well: profiles
// must be deflated to the same bytes as LLVM's, and libelf links zlib anyway.
#include "elf/section.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <zstd.h>

enum { PAGE_BYTES = 4096 };

// The value of ELFCOMPRESS_ZSTD, which the system's headers may lack.
enum { COMPRESSED_WITH_ZSTD = 2 };

// Neither method can compress better than this, so a header that claims more is damaged, and its size is not allocated.
enum { MAX_COMPRESSION_RATIO = 1 << 15 };

bool section_fail(const ElfSection *section, uint64_t offset, const char *problem, Error *error) {
  return fail(error, "%s: section %s, byte %" PRIu64 ": %s", section->file->path, section->name, offset, problem);
}

bool section_fail_short(const ElfSection *section, uint64_t offset, Error *error) {
  if (!section->size)
    return fail(error, "%s: section %s is missing, but the DWARF needs it", section->file->path, section->name);
  return section_fail(section, offset, "the section is cut short, or what refers to it is damaged", error);
}

static bool fail_to_inflate(const ElfSection *section, const char *cause, Error *error) {
  return fail(error, "%s: cannot inflate section %s: %s", section->file->path, section->name, cause);
}

// Reads the method and the inflated size from an Elf32_Chdr or Elf64_Chdr. GNU's older header is `ZLIB` followed by a
// big-endian size.
static bool read_compression_header(ElfSection *section, bool is_gnu, Error *error) {
  uint8_t header[sizeof(Elf64_Chdr)];
  size_t size = count_min(sizeof header, section->stored_size);
  if (!elf_file_read(section->file, section->stored_at, size, header, error))
    return false;
  ByteCursor cursor = {header, header + size, .big_endian = is_gnu || section->file->big_endian};
  size_t word = gelf_getclass(section->file->elf) == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
  uint64_t method = cursor_fixed(&cursor, sizeof(uint32_t));
  cursor_take(&cursor, is_gnu ? 0 : word - sizeof(uint32_t)); // The reserved field of Elf64_Chdr.
  section->size = cursor_fixed(&cursor, is_gnu ? sizeof(uint64_t) : word);
  cursor_take(&cursor, is_gnu ? 0 : word); // The alignment.
  if (cursor.damaged || section->size / MAX_COMPRESSION_RATIO > section->stored_size)
    return fail_to_inflate(section, "it is damaged", error);
  if (!is_gnu && method != ELFCOMPRESS_ZLIB && method != COMPRESSED_WITH_ZSTD)
    return fail_to_inflate(section, "its method is neither zlib nor zstd", error);
  section->storage = method == COMPRESSED_WITH_ZSTD ? STORED_WITH_ZSTD : STORED_WITH_ZLIB;
  section->stored_at += (size_t)(cursor.at - header);
  section->stored_size -= (size_t)(cursor.at - header);
  return true;
}

bool section_open(ElfSection *section, const ElfFile *file, Elf_Scn *found, const char *name, Error *error) {
  *section = (ElfSection){.file = file, .name = name};
  GElf_Shdr header;
  const char *stored_name = found ? elf_file_section_name(file, found, &header) : NULL;
  if (!stored_name)
    return true;
  if (count_sum(header.sh_offset, header.sh_size) > (uint64_t)file->status.st_size)
    return fail(error, "%s: section %s runs past the end of the file", file->path, name);
  section->stored_at = header.sh_offset;
  section->size = section->stored_size = header.sh_size;
  bool is_gnu = strncmp(stored_name, ".z", strlen(".z")) == 0;
  return !(is_gnu || header.sh_flags & SHF_COMPRESSED) || read_compression_header(section, is_gnu, error);
}

void section_close(ElfSection *section) {
  free(section->bytes);
  free(section->has_page);
  *section = (ElfSection){0};
}

static bool inflate_zstd(const ElfSection *section, const uint8_t *stored, Error *error) {
  ZSTD_DCtx *context = ZSTD_createDCtx();
  if (!context)
    return fail_memory(error);
  size_t size = ZSTD_decompressDCtx(context, section->bytes, section->size, stored, section->stored_size);
  ZSTD_freeDCtx(context);
  return size == section->size || fail_to_inflate(section, "it is damaged", error);
}

static bool inflate_zlib(const ElfSection *section, const uint8_t *stored, Error *error) {
  struct libdeflate_decompressor *context = libdeflate_alloc_decompressor();
  if (!context)
    return fail_memory(error);
  enum libdeflate_result result =
      libdeflate_zlib_decompress(context, stored, section->stored_size, section->bytes, section->size, NULL);
  libdeflate_free_decompressor(context);
  return result == LIBDEFLATE_SUCCESS || fail_to_inflate(section, "it is damaged", error);
}

static bool inflate_whole(ElfSection *section, Error *error) {
  uint8_t *stored = malloc(section->stored_size + 1); // malloc(0) may return NULL.
  if (!stored)
    return fail_memory(error);
  prefer_huge_pages(stored, section->stored_size);
  prefer_huge_pages(section->bytes, section->size);
  section->is_whole = elf_file_read(section->file, section->stored_at, section->stored_size, stored, error) &&
                      (section->storage == STORED_WITH_ZSTD ? inflate_zstd : inflate_zlib)(section, stored, error);
  free(stored);
  return section->is_whole;
}

// Loads the missing pages between two offsets, with one read for each group of consecutive ones.
static bool read_pages(ElfSection *section, uint64_t start, uint64_t end, Error *error) {
  size_t limit = (end + PAGE_BYTES - 1) / PAGE_BYTES;
  for (size_t page = start / PAGE_BYTES; page < limit;) {
    const bool *absent = memchr(section->has_page + page, false, limit - page);
    if (!absent)
      break;
    size_t first = page = (size_t)(absent - section->has_page);
    while (page < limit && !section->has_page[page])
      page++;
    size_t at = first * PAGE_BYTES;
    size_t size = count_min(page * PAGE_BYTES, section->size) - at;
    if (!elf_file_read(section->file, section->stored_at + at, size, section->bytes + at, error))
      return false;
    memset(section->has_page + first, true, page - first);
  }
  section->is_whole = end - start == section->size;
  return true;
}

// Makes sure that the bytes between two offsets are loaded. The buffer is allocated at the section's whole size at the
// first call, so that loaded bytes never move. That is cheap because pages that are never written take no memory.
static bool fetch(ElfSection *section, uint64_t start, uint64_t end, Error *error) {
  if (section->is_whole)
    return true;
  if (!section->bytes)
    section->bytes = malloc(section->size + 1);
  if (!section->has_page)
    section->has_page = new_array(bool, section->size / PAGE_BYTES);
  if (!section->bytes || !section->has_page)
    return fail_memory(error);
  return section->storage == STORED_PLAIN ? read_pages(section, start, end, error) : inflate_whole(section, error);
}

bool section_read_whole(ElfSection *section, Error *error) {
  return !section->size || fetch(section, 0, section->size, error);
}

bool section_read(ElfSection *section, uint64_t offset, uint64_t size, ByteCursor *out, Error *error) {
  *out = (ByteCursor){.damaged = true};
  if (offset >= section->size)
    return section_fail_short(section, offset, error);
  uint64_t end = offset + count_min(size, section->size - offset);
  if (!fetch(section, offset, end, error))
    return false;
  *out = (ByteCursor){section->bytes + offset, section->bytes + end, .big_endian = section->file->big_endian};
  return true;
}

bool section_number(ElfSection *section, uint64_t offset, size_t size, uint64_t *out, Error *error) {
  ByteCursor cursor;
  if (!section_read(section, offset, size, &cursor, error))
    return false;
  *out = cursor_fixed(&cursor, size);
  return !cursor.damaged || section_fail_short(section, offset, error);
}

// Loads one page after another until the string's NUL is found.
bool section_string(ElfSection *section, uint64_t offset, const char **out, Error *error) {
  ByteCursor cursor;
  for (uint64_t at = offset; section_read(section, at, PAGE_BYTES - at % PAGE_BYTES, &cursor, error);) {
    size_t size = cursor_left(cursor);
    if (memchr(cursor.at, '\0', size)) {
      *out = (const char *)section->bytes + offset;
      return true;
    }
    at += size;
  }
  return false;
}
