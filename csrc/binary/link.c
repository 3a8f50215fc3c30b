#include "binary/link.h"

#include <ctype.h>

#include "base/map.h"

static bool is_linked_by_lld(const ElfFile *file) {
  Elf_Scn *section = elf_file_section(file, ".comment", NULL);
  SectionBytes bytes = {0};
  Error ignored;
  return section && elf_file_bytes(file, section, &bytes, &ignored) && bytes.size &&
         memmem(bytes.start, bytes.size, " LLD ", strlen(" LLD "));
}

// ThinLTO keeps only the letters and digits of a file's name.
static uint64_t hash_as_suffix(const char *name) {
  uint64_t hash = 0;
  for (; *name; name++)
    hash = hash_pair(hash, isalnum((unsigned char)*name) ? (unsigned char)*name : '_');
  return hash | 1;
}

bool binary_link_facts(const Binary *binary, LinkFacts *out) {
  *out = (LinkFacts){.by_lld = is_linked_by_lld(&binary->file), .distinct_files = binary->has_dwarf};
  const Symbols *symbols = &binary->symbols;
  out->thin_lto =
      symbols->has_promoted_name || (out->by_lld && symbols->has_object_after_crtend && !symbols->has_lto_object);
  Map modules = {0};
  bool ok = map_reserve(&modules, binary->debug_info.units.count + 1);
  for (size_t i = 0; ok && i < binary->debug_info.units.count; i++) {
    SourceFile source = source_file_of(binary->debug_info.units.items[i].entries);
    if (!source.name)
      continue;
    uint64_t *known = map_claim(&modules, hash_as_suffix(source.name));
    // ThinLTO repeats a unit in each module that imports from it.
    out->thin_lto |= *known == source.module;
    out->distinct_files &= !*known || *known == source.module;
    *known = source.module;
  }
  out->lto = out->thin_lto || symbols->has_lto_object;
  map_free(&modules);
  return ok;
}
