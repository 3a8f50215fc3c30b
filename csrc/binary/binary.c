#include "binary/binary.h"

#include <inttypes.h>

#include "binary/symbols.h"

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
    if (!(trees ? probes_read_trees(section, &binary->functions, &binary->probes, error)
                : probes_read_descriptors(section, &binary->functions, error)))
      return false;
  }
  return true;
}

// Only probes have added functions so far.
static bool note_missing_descriptors(Binary *binary) {
  size_t count = 0;
  uint64_t first = 0;
  for (FunctionId id = 1; id < binary->functions.entries.count; id++) {
    const Function *function = function_at(&binary->functions, id);
    if (!function->has_descriptor && count++ == 0)
      first = function->guid;
  }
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

static bool read_dwarf(Binary *binary, Progress *progress, Error *error) {
  const ElfFile *file = binary->debug.elf ? &binary->debug : &binary->file;
  binary->has_dwarf = elf_file_has_dwarf(file);
  return !binary->has_dwarf ||
         subprograms_list(&binary->subprograms, file, &binary->functions, &binary->notes, progress, error);
}

Binary *binary_open(const char *path, const char *debug_file, Progress *progress, Error *error) {
  Binary *binary = calloc(1, sizeof *binary);
  if (!binary) {
    (void)fail_memory(error);
    return NULL;
  }
  if (elf_file_open(&binary->file, path, error) &&
      debug_file_open(&binary->debug, &binary->file, debug_file, &binary->notes, error) && read_probes(binary, error) &&
      symbols_read(&binary->file, &binary->debug, &binary->functions, error) && read_dwarf(binary, progress, error))
    return binary;
  binary_close(binary);
  return NULL;
}

void binary_close(Binary *binary) {
  if (!binary)
    return;
  subprograms_free(&binary->subprograms);
  probes_free(&binary->probes);
  functions_free(&binary->functions);
  notes_free(&binary->notes);
  elf_file_close(&binary->debug);
  elf_file_close(&binary->file);
  free(binary);
}
