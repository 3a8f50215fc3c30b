#include "binary/binary.h"

#include <inttypes.h>

#define TREES_SECTION ".pseudo_probe"
#define DESCRIPTORS_SECTION ".pseudo_probe_desc"

static bool has_probes(const ElfFile *file) {
  return elf_file_section(file, TREES_SECTION, NULL) && elf_file_section(file, DESCRIPTORS_SECTION, NULL);
}

static bool read_probe_sections(Binary *binary, const ElfFile *file, bool trees, Error *error) {
  const char *name = trees ? TREES_SECTION : DESCRIPTORS_SECTION;
  for (Elf_Scn *next = NULL; (next = elf_file_section(file, name, next));) {
    SectionBytes bytes;
    if (!elf_file_bytes(file, next, &bytes, error))
      return false;
    ProbeSection section = {file->path, bytes.start, bytes.size, file->big_endian};
    if (!(trees ? probes_read_records : probes_read_descriptors)(&binary->probes, section, error))
      return false;
  }
  return true;
}

static bool note_missing_descriptors(Binary *binary) {
  size_t count = binary->probes.undescribed.count;
  uint64_t first = count ? binary->probes.undescribed.items[0] : 0;
  if (count > 1)
    return notes_add(&binary->notes,
                     "warning: %s: the probes of GUID %" PRIu64
                     " and of %zu more have no descriptor, so their checksums are "
                     "not checked",
                     binary->file.path, first, count - 1);
  return !count ||
         notes_add(&binary->notes,
                   "warning: %s: the probes of GUID %" PRIu64 " have no descriptor, so its checksum is not checked",
                   binary->file.path, first);
}

static bool read_probes(Binary *binary, Error *error) {
  const ElfFile *file = has_probes(&binary->file) ? &binary->file : &binary->debug;
  binary->has_probes = has_probes(file);
  return !binary->has_probes ||
         (read_probe_sections(binary, file, false, error) && read_probe_sections(binary, file, true, error) &&
          (note_missing_descriptors(binary) || fail_memory(error)));
}

static bool read_dwarf(Binary *binary, Error *error) {
  const ElfFile *file = binary->debug.elf ? &binary->debug : &binary->file;
  binary->has_dwarf = elf_file_has_dwarf(file);
  return !binary->has_dwarf || debug_info_open(&binary->debug_info, file, &binary->notes, error);
}

Binary *binary_open(const char *path, const char *debug_file, Error *error) {
  Binary *binary = calloc(1, sizeof *binary);
  if (!binary) {
    (void)fail_memory(error);
    return NULL;
  }
  if (elf_file_open(&binary->file, path, error) &&
      debug_file_open(&binary->debug, &binary->file, debug_file, &binary->notes, error) &&
      elf_file_inflate(&binary->file, !binary->debug.elf, error) && elf_file_inflate(&binary->debug, true, error) &&
      read_probes(binary, error) && symbols_read(&binary->symbols, &binary->file, &binary->debug, error) &&
      read_dwarf(binary, error) && code_index(&binary->code, &binary->file, &binary->symbols, error))
    return binary;
  binary_close(binary);
  return NULL;
}

void binary_close(Binary *binary) {
  if (!binary)
    return;
  debug_info_close(&binary->debug_info);
  code_free(&binary->code);
  probes_free(&binary->probes);
  vec_free(&binary->symbols.list);
  notes_free(&binary->notes);
  elf_file_close(&binary->debug);
  elf_file_close(&binary->file);
  free(binary);
}
