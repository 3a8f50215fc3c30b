// libelf could inflate the sections, but it takes three times as long, and knows zstd only from elfutils 0.189 on.
#include <libdeflate.h>
#include <zstd.h>

#include "binary/elf_file.h"

// The system's headers may lack it.
enum { COMPRESSED_WITH_ZSTD = 2 };

// Neither method can do better, so a greater size is damage, and is not allocated.
enum { BEST_RATIO = 1 << 15 };

static bool is_unread(const char *name, bool with_dwarf) {
  if (!with_dwarf)
    return strncmp(name, ".debug_", strlen(".debug_")) == 0;
  static const char *const NAMES[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                      ".debug_macinfo", ".debug_frame",    ".debug_names",
                                      ".debug_aranges", ".debug_pubnames", ".debug_pubtypes"};
  for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
    if (strcmp(name, NAMES[i]) == 0)
      return true;
  return false;
}

static bool fail_damaged(const ElfFile *file, const char *name, Error *error) {
  return fail(error, "%s: cannot inflate section %s: it is damaged", file->path, name);
}

static bool inflate_bytes(ElfFile *file, Elf_Scn *section, const char *name, SectionBytes *out, Error *error) {
  GElf_Chdr header;
  const Elf_Data *stored = elf_rawdata(section, NULL);
  size_t header_size = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
  if (!stored || stored->d_size < header_size || !gelf_getchdr(section, &header) ||
      header.ch_size / BEST_RATIO > stored->d_size)
    return fail_damaged(file, name, error);
  if (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != COMPRESSED_WITH_ZSTD)
    return fail(error, "%s: cannot inflate section %s: its method is neither zlib nor zstd", file->path, name);

  uint8_t *bytes = malloc(header.ch_size + 1);
  if (!bytes || !vec_push(&file->inflated, bytes)) {
    free(bytes);
    return fail_memory(error);
  }
  prefer_huge_pages(bytes, header.ch_size);
  *out = (SectionBytes){bytes, header.ch_size};

  SectionBytes stream = {(const uint8_t *)stored->d_buf + header_size, stored->d_size - header_size};
  if (header.ch_type == COMPRESSED_WITH_ZSTD)
    return ZSTD_decompress(bytes, out->size, stream.start, stream.size) == out->size || fail_damaged(file, name, error);
  struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
  if (!decompressor)
    return fail_memory(error);
  bool ok =
      libdeflate_zlib_decompress(decompressor, stream.start, stream.size, bytes, out->size, NULL) == LIBDEFLATE_SUCCESS;
  libdeflate_free_decompressor(decompressor);
  return ok || fail_damaged(file, name, error);
}

// libdw asks for a section's raw data or for its converted data, depending on its version.
static bool replace_contents(Elf_Scn *section, GElf_Shdr *header, SectionBytes bytes) {
  Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
  for (size_t i = 0; i < sizeof views / sizeof(Elf_Data *); i++) {
    if (!views[i])
      return false;
    views[i]->d_buf = (void *)bytes.start;
    views[i]->d_size = bytes.size;
    views[i]->d_type = ELF_T_BYTE;
  }
  header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
  header->sh_size = bytes.size;
  return gelf_update_shdr(section, header);
}

bool elf_file_inflate(ElfFile *file, bool with_dwarf, Error *error) {
  for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
    GElf_Shdr header;
    const char *name = elf_file_section_name(file, section, &header);
    // libelf reads string and symbol tables through its own pointers, which cannot be replaced.
    if (!name || header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_COMPRESSED))
      continue;
    SectionBytes bytes = {0};
    if (!is_unread(name, with_dwarf) && !inflate_bytes(file, section, name, &bytes, error))
      return false;
    if (!replace_contents(section, &header, bytes))
      return fail_damaged(file, name, error);
  }
  return true;
}
